/* The rules for what is run: the program, its arguments, directory, environment and log. */
#include <fnmatch.h>
#include <signal.h>

#include "conf/arguments.h"
#include "conf/backport.h"
#include "conf/jobad.h"
#include "conf/submit/commands.h"
#include "conf/text.h"

#define SHELL "/bin/sh"

/* An image or a virtual machine may bring its own program. */
static int require_image(Build *build, GError **error)
{
    static const char *const commands[] = {"docker_image", "container_image", "vm_type"};

    for (gsize i = 0; i < G_N_ELEMENTS(commands); i++) {
        g_autofree char *value = NULL;
        int result = build_value(build, commands[i], &value, error);
        if (result < 0 || value)
            return result;
    }
    return refuse_with_cure(error, EINVAL, "add `executable = PROGRAM` before `queue`",
                            "no executable is given");
}

/* As in HTCondor, the program is found from the submitter's directory, not from `initialdir`. */
int rule_executable(Build *build, const SubmitCommand *command, const char *value, GError **error)
{
    g_autofree char *shell = NULL;
    g_autofree char *transfer = NULL;
    bool is_local = true;
    int result = build_value(build, "shell", &shell, error);

    if (result == 0 && !shell && !value)
        result = require_image(build, error);
    if (result == 0)
        result = build_value(build, "transfer_executable", &transfer, error);
    if (result == 0 && transfer)
        result = build_bool(build, transfer, &is_local, error);
    if (result < 0)
        return result;

    if (shell || !value) {
        ad_set_bool(build->ad, ATTR_TransferExecutable, false);
        return rule_string(build, command, shell ? SHELL : "", error);
    }
    g_autofree char *path = path_from(build->reading->macros.directory, value);
    return rule_string(build, command, is_local && !g_uri_peek_scheme(value) ? path : value, error);
}

/* The new syntax: all in double quotes, which are doubled inside; single quotes group. */
static int split_quoted(const char *value, char ***words, GError **error)
{
    g_autoptr(GString) inner = g_string_new(NULL);
    const char *c = value + 1;

    for (; *c && (*c != '"' || *++c == '"'); c++)
        g_string_append_c(inner, *c);
    if (*c)
        return refuse_with_cure(error, EINVAL, "write \"\" for a double quote inside the quotes",
                                "there is text after the closing double quote: %.80s", c);

    gsize quotes = 0;
    for (c = value; *c; c++)
        quotes += *c == '"';
    if (quotes % 2)
        return refuse(error, EINVAL, "the double quote is not closed");
    return arguments_split(inner->str, words, error);
}

/* The old syntax: blanks always part words, and a double quote needs a backslash. */
static int split_plain(const char *value, char ***words, GError **error)
{
    g_autoptr(GPtrArray) builder = strv_new();
    g_autoptr(GString) word = g_string_new(NULL);

    for (const char *c = value; *c; c++) {
        if (*c == '"')
            return refuse_with_cure(
                error, EINVAL,
                "write \\\" for the character; to group words, write arguments = \"a 'b c'\"",
                "a bare double quote is not allowed here: %.80s", c);
        c += c[0] == '\\' && c[1] == '"';
        if (!g_ascii_isspace(*c))
            g_string_append_c(word, *c);
        if (word->len > 0 && (!c[1] || g_ascii_isspace(c[1]))) {
            strv_add(builder, word->str);
            g_string_truncate(word, 0);
        }
    }
    *words = strv_end(builder);
    return 0;
}

int rule_arguments(Build *build, const SubmitCommand *command, const char *value, GError **error)
{
    g_autofree char *shell = NULL;
    g_auto(GStrv) words = NULL;
    int result = build_value(build, "shell", &shell, error);

    if (result == 0 && shell && value)
        build_warn(build, "shell takes the place of arguments");
    if (result == 0 && shell)
        words = g_strdupv((char *[]){"-c", shell, NULL});
    else if (result == 0)
        result = value && *value == '"' ? split_quoted(value, &words, error)
                                        : split_plain(value ? value : "", &words, error);
    if (result < 0)
        return result;

    g_autofree char *joined = arguments_join((const char *const *)words);
    return rule_string(build, command, joined, error);
}

/* Patterns with * in any case. A ! excludes, and exclusions alone leave everything else. */
static bool is_listed(char **patterns, const char *name)
{
    bool has_inclusions = false;
    bool included = false;

    for (char **pattern = patterns; *pattern; pattern++) {
        bool excludes = **pattern == '!';
        bool matches = fnmatch(*pattern + excludes, name, FNM_CASEFOLD) == 0;

        if (excludes && matches)
            return false;
        has_inclusions |= **pattern && !excludes;
        included |= matches;
    }
    return included || !has_inclusions;
}

static int inherit(Build *build, GHashTable *variables, GError **error)
{
    g_autofree char *wanted = NULL;
    bool all = false;
    int result = build_value(build, "getenv", &wanted, error);

    if (result < 0 || !wanted || (build_bool(build, wanted, &all, NULL) == 0 && !all))
        return result;

    g_auto(GStrv) patterns = g_strsplit_set(all ? "*" : wanted, ",; \t\n", -1);
    for (char **entry = build->reading->macros.environment; *entry; entry++) {
        g_autofree char *name = g_strndup(*entry, strcspn(*entry, "="));
        if (strchr(*entry, '=') && is_listed(patterns, name))
            g_hash_table_insert(variables, g_steal_pointer(&name), *entry);
    }
    if (g_hash_table_size(variables) == 0 && !all)
        build_warn(build, "getenv is not true or false, and names no variable that is set");
    return 0;
}

static void set_environment(Build *build, GHashTable *variables)
{
    g_autoptr(GList) sorted = g_list_sort(g_hash_table_get_values(variables), (GCompareFunc)strcmp);
    g_autoptr(GPtrArray) entries = strv_new();

    for (const GList *each = sorted; each; each = each->next) {
        strv_add(entries, each->data);
        build->bytes += strlen(each->data);
    }
    build->environment = strv_end(entries);
}

/* It sets no attribute, because anyone may read an ad. In the old syntax semicolons part the
 * variables, or bars if one comes first. */
int rule_environment(Build *build, G_GNUC_UNUSED const SubmitCommand *command, const char *value,
                     GError **error)
{
    g_autoptr(GHashTable) variables = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_auto(GStrv) entries = NULL;
    const Macro *written = build->blamed;
    int result = inherit(build, variables, error);

    if (result < 0)
        return result;
    build->blamed = written;
    if (value && *value == '"')
        result = split_quoted(value, &entries, error);
    else
        entries = g_strsplit_set(value ? value : "", value && *value == '|' ? "|\n" : ";\n", -1);
    if (result < 0)
        return result;

    for (char **entry = entries; entry && *entry; entry++) {
        const char *sign = strchr(g_strchug(*entry), '=');

        if (sign && sign > *entry)
            g_hash_table_insert(variables, g_strndup(*entry, (gsize)(sign - *entry)), *entry);
        else if (**entry)
            return refuse(error, EINVAL, "\"%.80s\" is not NAME=value", *entry);
    }
    set_environment(build, variables);
    if (build->reading->for_pool)
        jobad_note_host_variables(build->ad, entries);
    return 0;
}

static char *working_directory(const Build *build, const char *value)
{
    const char *submitter = build->reading->macros.directory;

    return value ? path_from(submitter, value) : g_strdup(submitter);
}

int rule_directory(Build *build, const SubmitCommand *command, const char *value, GError **error)
{
    g_autofree char *directory = working_directory(build, value);

    return rule_string(build, command, directory, error);
}

int rule_log(Build *build, const SubmitCommand *command, const char *value, GError **error)
{
    g_autofree char *initial = NULL;
    int result = build_value(build, "initialdir", &initial, error);

    if (result < 0)
        return result;
    g_autofree char *directory = working_directory(build, initial);
    g_autofree char *path = path_from(directory, value);
    return rule_string(build, command, path, error);
}

int rule_remote_directory(Build *build, G_GNUC_UNUSED const SubmitCommand *command,
                          const char *value, GError **error)
{
    const Macro *written = build->blamed;
    g_autofree char *initial = NULL;
    int result = build_value(build, "initialdir", &initial, error);
    g_autofree char *directory = working_directory(build, initial);
    g_autofree char *here = g_canonicalize_filename(".", directory);
    g_autofree char *remote = g_canonicalize_filename(value, directory);

    if (result < 0 || strcmp(here, remote) == 0)
        return result;
    build->blamed = written;
    return refuse_with_cure(error, EINVAL, "write `initialdir` instead",
                            "jobfs cannot start a job in one directory with its files in another");
}

int rule_signal(Build *build, const SubmitCommand *command, const char *value, GError **error)
{
    const char *bare = g_ascii_strncasecmp(value, "SIG", 3) == 0 ? value + 3 : value;
    gint64 number = 0;

    g_ascii_string_to_signed(value, 10, 1, NSIG, &number, NULL);
    for (int signal = 1; signal < NSIG; signal++) {
        const char *name = signal_abbreviation(signal);

        if (name && (signal == number || g_ascii_strcasecmp(name, bare) == 0)) {
            g_autofree char *full = g_strconcat("SIG", name, NULL);
            return rule_string(build, command, full, error);
        }
    }
    return refuse(error, EINVAL, "\"%.80s\" is not a signal, such as SIGTERM or 15", value);
}
