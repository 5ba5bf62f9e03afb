/* Reads a command as a shell roughly would. A misreading costs no more than a poorer guess. */
#include "sched/learn/command_key.h"

#include <stdbool.h>

#include "conf/backport.h"

#define OPERATORS ";&|()\n"
#define SHELL_DEPTH_MAX 4
#define WORD_END '\x1f'

typedef enum {
    ROLE_PROGRAM,
    ROLE_SETUP,       /* prepares the shell, and needs no memory to speak of */
    ROLE_WRAPPER,     /* runs its operand, and changes nothing */
    ROLE_INTERPRETER, /* what it needs depends on its operand */
    ROLE_SHELL,       /* a wrapper of a script, or of the commands after -c */
} Role;

typedef struct {
    const char *names; /* each between blanks, without a version number */
    Role role;
    const char *skipped_with_next; /* options whose value is the next word */
} Program;

static const Program programs[] = {
    {" cd pushd popd export unset set source . umask ulimit module echo printf mkdir true : exit"
     " wait trap for done fi } [ test ",
     ROLE_SETUP, ""},
    {" nice ionice nohup setsid stdbuf taskset chrt exec command if then else elif while until do"
     " { ! ",
     ROLE_WRAPPER, ""},
    {" env ", ROLE_WRAPPER, " -u -C "},
    {" time ", ROLE_WRAPPER, " -o -f "},
    {" srun ", ROLE_WRAPPER,
     " -J -o -e -i -p -A -t -D --job-name --output --error --mem --time --partition "},
    {" timeout ", ROLE_WRAPPER, " -s "},
    {" sh bash dash zsh ksh ", ROLE_SHELL, " -o -eo -euo -euxo -O "},
    {" python pypy ", ROLE_INTERPRETER, " -W -X "},
    {" java ", ROLE_INTERPRETER, " -cp -classpath -p "},
    {" perl ruby ", ROLE_INTERPRETER, " -I -r "},
    {" awk gawk mawk ", ROLE_INTERPRETER, " -v -F "},
    {" conda mamba micromamba uv poetry pixi apptainer singularity ", ROLE_INTERPRETER,
     " -n --name -p --prefix -B --bind "},
    {" Rscript R node julia php lua tclsh octave matlab dotnet mono mpirun mpiexec torchrun xargs ",
     ROLE_INTERPRETER, ""},
};

static bool is_listed(const char *list, const char *word, size_t length)
{
    for (const char *at = list; *word && *at && (at = strchr(at + 1, *word));)
        if (at[-1] == ' ' && strncmp(at, word, length) == 0 && at[length] == ' ')
            return true;
    return false;
}

static const Program *find_program(const char *path)
{
    static const Program plain = {"", ROLE_PROGRAM, ""};
    const char *slash = strrchr(path, '/');
    const char *name = slash ? slash + 1 : path;
    size_t length = strlen(name);

    while (length > 1 && strchr(G_CSET_DIGITS ".", name[length - 1]))
        length--;
    for (guint i = 0; i < G_N_ELEMENTS(programs); i++)
        if (is_listed(programs[i].names, name, length))
            return &programs[i];
    return &plain;
}

static const char *without_usual_folder(const char *path)
{
    static const char *const folders[] = {"./", "/bin/", "/usr/bin/", "/usr/local/bin/"};

    for (guint i = 0; i < G_N_ELEMENTS(folders); i++)
        if (g_str_has_prefix(path, folders[i]))
            return path + strlen(folders[i]);
    return path;
}

static void add_word(GString *text, const char *word)
{
    g_string_append_c(g_string_append(text, word), WORD_END);
}

static void add_without_numbers(GString *text, const char *word)
{
    while (*word) {
        if (g_ascii_isdigit(*word)) {
            g_string_append_c(text, '0');
            word += strspn(word, G_CSET_DIGITS ".");
        } else {
            g_string_append_c(text, *word++);
        }
    }
    g_string_append_c(text, WORD_END);
}

static void add_argument(CommandKeys *keys, const char *word)
{
    GString *shape = keys->text[KEY_SHAPE];
    const char *equals = strchr(word, '=');
    const char *value = equals ? equals + 1 : word;
    const char *dot = strrchr(value, '.');
    bool is_file = strchr(value, '/') || (dot && g_ascii_isalpha(dot[1]));

    add_word(keys->text[KEY_EXACT], word);
    g_string_append_len(shape, word, value - word);
    add_without_numbers(shape, is_file ? "/" : value);
}

/* Numbers tell step1.py from step2.py, but in code given on the line they are parameters. */
static void add_program(CommandKeys *keys, const char *word)
{
    bool is_code = strpbrk(word, " (;\n");

    word = without_usual_folder(word);
    add_word(keys->text[KEY_EXACT], word);
    for (KeyLevel level = KEY_SHAPE; level < KEY_LEVELS; level++)
        (is_code ? add_without_numbers : add_word)(keys->text[level], word);
}

static bool is_assignment(const char *word)
{
    size_t length = strspn(word, G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "_");

    return length > 0 && word[length] == '=';
}

static bool is_option_or_figure(const char *word)
{
    bool is_figure = g_ascii_isdigit(*word) && !word[strspn(word, G_CSET_DIGITS ".,-xsmhd")];

    return *word == '-' || is_figure || strcmp(word, "run") == 0 || strcmp(word, "exec") == 0;
}

/* Returns the operand of the wrapper or interpreter whose options start at `word`. */
static char **pass_options(CommandKeys *keys, const Program *program, char **word)
{
    for (bool is_value = false; *word && (is_value || is_option_or_figure(*word)); word++) {
        is_value = !is_value && is_listed(program->skipped_with_next, *word, strlen(*word));
        if (program->role == ROLE_INTERPRETER)
            add_argument(keys, *word);
    }
    return word;
}

static void add_script(CommandKeys *keys, const char *script, guint depth);

static void add_command(CommandKeys *keys, char **word, guint depth)
{
    const Program *program = NULL;

    while (*word && (!program || program->role != ROLE_PROGRAM)) {
        if (is_assignment(*word) && (!program || program->role != ROLE_INTERPRETER)) {
            add_word(keys->text[KEY_EXACT], *word++);
            continue;
        }
        program = find_program(*word);
        if (program->role == ROLE_SETUP)
            break;
        if (program->role == ROLE_PROGRAM || program->role == ROLE_INTERPRETER)
            add_program(keys, *word);
        word = program->role == ROLE_PROGRAM ? word + 1 : pass_options(keys, program, word + 1);
        if (program->role == ROLE_SHELL && *word && *word[-1] == '-' &&
            g_str_has_suffix(word[-1], "c") && depth < SHELL_DEPTH_MAX) {
            add_script(keys, *word++, depth + 1);
            break;
        }
    }
    for (; *word; word++) {
        if (program->role == ROLE_SETUP)
            add_word(keys->text[KEY_EXACT], *word);
        else
            add_argument(keys, *word);
    }
}

static const char *read_word(const char *at, GString *word)
{
    for (char quote = '\0'; *at && (quote || !strchr(OPERATORS "<> \t\r", *at)); at++) {
        if (*at == '\\' && at[1] && quote != '\'')
            g_string_append_c(word, *++at);
        else if (*at == quote)
            quote = '\0';
        else if (!quote && (*at == '\'' || *at == '"'))
            quote = *at;
        else
            g_string_append_c(word, *at);
    }
    return at;
}

/* Reads up to the next operator. Redirections count for an exact repeat only. */
static const char *read_command(CommandKeys *keys, const char *at, GPtrArray *words)
{
    g_autoptr(GString) word = g_string_new(NULL);

    while (*(at += strspn(at, " \t\r")) && !strchr(OPERATORS, *at)) {
        const char *sign = at + (g_ascii_isdigit(*at) ? 1 : 0);
        g_string_truncate(word, 0);
        if (*at == '#') {
            at += strcspn(at, "\n");
        } else if (g_str_has_prefix(at, "\\\n")) {
            at += 2;
        } else if (*sign == '<' || *sign == '>') {
            at = read_word(sign + strspn(sign, "<>& \t"), word);
            add_word(keys->text[KEY_EXACT], word->str);
        } else {
            at = read_word(at, word);
            g_ptr_array_add(words, g_strdup(word->str));
        }
    }
    return at;
}

static void add_script(CommandKeys *keys, const char *script, guint depth)
{
    g_autoptr(GPtrArray) words = strv_new();

    while (*(script += strspn(script, OPERATORS))) {
        script = read_command(keys, script, words);

        g_auto(GStrv) command = strv_end(words);
        if (*command)
            add_command(keys, command, depth);
    }
}

void command_keys_of(const char *command, CommandKeys *keys)
{
    for (KeyLevel level = 0; level < KEY_LEVELS; level++)
        keys->text[level] = g_string_sized_new(100);
    if (!g_str_has_prefix(command, KEY_NAMED))
        add_script(keys, command, 0);
    else
        for (KeyLevel level = 0; level < KEY_LEVELS; level++)
            g_string_assign(keys->text[level], command);
}

char *command_key_name(const char *command)
{
    g_auto(CommandKeys) keys;

    command_keys_of(command, &keys);

    char *name = keys.text[KEY_PROGRAM]->str;
    g_strstrip(g_strdelimit(name, (char[]){*KEY_NAMED, WORD_END, '\n', '\0'}, ' '));
    return g_strdup(*name ? name : "sh");
}

void command_keys_clear(CommandKeys *keys)
{
    for (KeyLevel level = 0; level < KEY_LEVELS; level++)
        g_string_free(keys->text[level], TRUE);
}
