#include "conf/slurm/script.h"

#include "conf/backport.h"
#include "conf/refusal.h"
#include "conf/text.h"

#define DIRECTIVE "#SBATCH"
#define UNDECIDED_BYTES_MAX 65536

const Option sbatch_options[] = {
#include "conf/slurm/options.def"
    {"array", 'a', OPTION_VALUE, "ARRAY_INX"},
    {"batch", 0, OPTION_VALUE | OPTION_FOR_POOL, "BATCH"},
    {"get-user-env", 0, OPTION_MAY_HAVE_VALUE, "GET_USER_ENV"},
    {"ignore-pbs", 0, 0, "IGNORE_PBS"},
    {"kill-on-invalid-dep", 0, OPTION_VALUE, NULL},
    {"no-requeue", 0, 0, "NO_REQUEUE"},
    {"parsable", 0, 0, NULL},
    {"requeue", 0, 0, "REQUEUE"},
    {"test-only", 0, 0, NULL},
    {"wait", 'W', 0, "WAIT"},
    {"wait-all-nodes", 0, OPTION_VALUE | OPTION_FOR_POOL, "WAIT_ALL_NODES"},
    {"wrap", 0, OPTION_VALUE, NULL},
    {"export-file", 0, OPTION_UNSUPPORTED, NULL},
    {0},
};

static const char *next_line(const char *line)
{
    const char *end = strchr(line, '\n');

    return end ? end + 1 : NULL;
}

static bool is_command(const char *line)
{
    while (*line != '\n' && text_blank_at(line))
        line += text_blank_at(line);
    return *line && *line != '\n' && *line != '#';
}

/* A submit file may start with #! too, and then it has no directive. */
TextKind batch_text_kind(const GString *text)
{
    const char *start = text_after_mark(text->str);

    if (!g_str_has_prefix(start, "#!"))
        return text->len < sizeof "\xef\xbb\xbf#!" - 1 && !strchr(start, '\n') ? TEXT_UNDECIDED
                                                                               : TEXT_OTHER;
    for (const char *line = start; line; line = next_line(line)) {
        if (g_str_has_prefix(line, DIRECTIVE))
            return TEXT_BATCH_SCRIPT;
        if (is_command(line) && next_line(line))
            return TEXT_OTHER;
    }
    return text->len > UNDECIDED_BYTES_MAX ? TEXT_OTHER : TEXT_UNDECIDED;
}

bool batch_directives_are_over(const GString *text)
{
    for (const char *line = text_after_mark(text->str); next_line(line); line = next_line(line))
        if (is_command(line))
            return true;
    return false;
}

int batch_script_tidy(GString *script, GError **error)
{
    if (script->len > BATCH_SCRIPT_MAX)
        return refuse(error, EFBIG, "A batch script is at most %d bytes", BATCH_SCRIPT_MAX);
    if (strlen(script->str) < script->len)
        return refuse_with_cure(error, EINVAL, "If it was saved as UTF-16, save it as UTF-8",
                                "A batch script cannot have a NUL character");
    g_string_erase(script, 0, text_after_mark(script->str) - script->str);
    if (!*text_after_blanks(script->str))
        return refuse(error, EINVAL, "Batch script is empty!");
    if (!g_str_has_prefix(script->str, "#!"))
        return refuse_with_cure(error, EINVAL, "Its first line must be like this one: #!/bin/sh",
                                "This does not look like a batch script");
    if (strstr(script->str, "\r\n")) {
        g_auto(GStrv) lines = g_strsplit(script->str, "\r\n", -1);
        g_autofree char *joined = g_strjoinv("\n", lines);
        g_string_assign(script, joined);
    }
    /* No #! line has a CR, so this file's lines end in one. Elsewhere it may be meant. */
    if (script->str[strcspn(script->str, "\r\n")] == '\r')
        g_strdelimit(script->str, "\r", '\n');
    return 0;
}

/* Not quite a shell's rules: # starts a comment within a word too, and \ works in any quotes. */
static int split_directive(const char *at, GPtrArray *words, GError **error)
{
    g_autoptr(GString) word = g_string_new(NULL);
    char quote = '\0';

    for (;; at++) {
        bool ends = !*at || *at == '\n' || (!quote && *at == '#');

        if (ends || (!quote && text_blank_at(at))) {
            if (word->len > 0)
                strv_add(words, word->str);
            if (ends)
                return quote ? refuse(error, ERANGE, "Unmatched `%c`", quote) : 0;
            g_string_truncate(word, 0);
            at += text_blank_at(at) - 1;
        } else if (*at == '\\') {
            if (at[1] && at[1] != '\n')
                g_string_append_c(word, *++at);
        } else if (quote ? *at == quote : *at == '"' || *at == '\'') {
            quote = (char)(quote ? '\0' : *at);
        } else {
            g_string_append_c(word, *at);
        }
    }
}

static int read_directives(const char *script, Options *options, GString *warnings, GError **error)
{
    g_autoptr(GPtrArray) list = strv_new();
    bool has_command = false;
    guint number = 1;

    for (const char *line = script; line; line = next_line(line), number++) {
        has_command |= is_command(line);
        if (!g_str_has_prefix(line, DIRECTIVE))
            continue;
        if (has_command) {
            g_string_append_printf(
                warnings, "line %u: " DIRECTIVE " has no effect after the first command\n", number);
            break;
        }
        if (split_directive(line + strlen(DIRECTIVE), list, error) < 0) {
            g_prefix_error(error, "line %u: ", number);
            return -ERANGE;
        }
    }

    g_auto(GStrv) words = strv_end(list);
    int result = options_parse(options, (const char *const *)words, true, error);
    if (result == 0 && options->operands->len > 0)
        return refuse(error, EINVAL, "Invalid directive found in batch script: %.80s",
                      (char *)options->operands->pdata[0]);
    return result;
}

/* The ways of asking for memory displace one another, so the layer's own way is the one to stay. */
static int overlay(Options *options, const Options *layer, GError **error)
{
    static const char *const ways[] = {"mem", "mem-per-cpu", "mem-per-gpu"};
    guint given = 0;

    for (guint i = 0; i < G_N_ELEMENTS(ways); i++)
        given += option_get(layer, ways[i]) != NULL;
    if (given > 1)
        return refuse(error, ERANGE,
                      "--mem, --mem-per-cpu, and --mem-per-gpu are mutually exclusive");
    for (guint i = 0; given && i < G_N_ELEMENTS(ways); i++)
        option_set(options, ways[i], NULL);
    if (option_get(layer, "requeue"))
        option_set(options, "no-requeue", NULL);
    for (guint i = 0; sbatch_options[i].name; i++)
        if (layer->values[i])
            option_set(options, sbatch_options[i].name, layer->values[i]);
    for (guint i = 0; i < layer->operands->len; i++)
        strv_add(options->operands, layer->operands->pdata[i]);
    return 0;
}

int batch_options_read(const char *script, const char *const *environment, const char *const *words,
                       Options *options, GString *warnings, GError **error)
{
    g_auto(Options) directives = options_new(sbatch_options);
    g_auto(Options) variables = options_new(sbatch_options);
    g_auto(Options) line = options_new(sbatch_options);
    int result = options_parse(&line, words, true, error)
                     ?: read_directives(script, &directives, warnings, error)
                     ?: options_read_environment(&variables, "SBATCH_", environment, error);

    *options = options_new(sbatch_options);
    /* A script has its commands already. */
    option_set(&directives, "wrap", NULL);
    return result ?: overlay(options, &directives, error)
                  ?: overlay(options, &variables, error)
                  ?: overlay(options, &line, error);
}
