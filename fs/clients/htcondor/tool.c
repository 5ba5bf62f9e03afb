#include "fs/clients/htcondor/tool.h"

#include "conf/text.h"

int flag_switch(FlagUse *use G_GNUC_UNUSED, void *boolean, GError **error G_GNUC_UNUSED)
{
    *(bool *)boolean = true;
    return 0;
}

int flag_always_so(FlagUse *use G_GNUC_UNUSED, void *unused G_GNUC_UNUSED,
                   GError **error G_GNUC_UNUSED)
{
    return 0;
}

int flag_text(FlagUse *use, void *string, GError **error)
{
    if (!*use->rest)
        return refuse(error, EINVAL, "-%s requires another argument", use->name);
    *(char **)string = *use->rest++;
    return 0;
}

int flag_list(FlagUse *use, void *array, GError **error)
{
    char *word = NULL;
    int result = flag_text(use, &word, error);

    if (result == 0)
        g_ptr_array_add(array, word);
    return result;
}

int flag_count(FlagUse *use, void *number, GError **error)
{
    char *word = NULL;
    int result = flag_text(use, &word, error);

    if (result == 0 && !g_ascii_string_to_signed(word, 10, 0, G_MAXINT32, number, NULL))
        return refuse(error, EINVAL, "-%s takes a whole number, not \"%s\"", use->name, word);
    return result;
}

static bool abbreviates(const char *word, gsize length, const char *name, guint shortest)
{
    return length >= shortest && length <= strlen(name) &&
           g_ascii_strncasecmp(word, name, length) == 0;
}

static const Flag *find_flag(const Flag *flags, const char *word)
{
    gsize length = strcspn(word, ":");

    for (; flags->name; flags++)
        if (abbreviates(word, length, flags->name, flags->shortest) &&
            (!word[length] || g_str_has_prefix(flags->arguments, "[:")))
            return flags;
    return NULL;
}

static void print_help(const char *tool, const char *usage, const Flag *flags)
{
    printf("Usage: %s [FLAG...] %s\nThis is jobfs's %s. Its flags, which may be cut short:\n", tool,
           usage, tool);
    for (; flags->name; flags++)
        printf("  -%s%s%s\n", flags->name, g_ascii_isalpha(*flags->arguments) ? " " : "",
               flags->arguments);
}

static void answer_if_question(const char *word, const char *tool, const char *usage,
                               const Flag *flags)
{
    if (abbreviates(word, strlen(word), "help", 1))
        print_help(tool, usage, flags);
    else if (abbreviates(word, strlen(word), "version", 1))
        puts("jobfs " JOBFS_VERSION);
    else
        return;
    exit(0);
}

/* A lone dash is standard input, and a negative number is a value. */
static bool is_flag(const char *word)
{
    return word[0] == '-' && word[1] && !g_ascii_isdigit(word[1]);
}

int flags_parse(char **argv, const char *usage, const Flag *flags, GPtrArray *operands,
                GError **error)
{
    for (FlagUse use = {.rest = argv + 1}; *use.rest;) {
        char *word = *use.rest++;
        if (!is_flag(word)) {
            g_ptr_array_add(operands, word);
            continue;
        }

        const char *name = word + (word[1] == '-' ? 2 : 1);
        const Flag *flag = find_flag(flags, name);
        if (!flag) {
            answer_if_question(name, argv[0], usage, flags);
            g_autofree char *cure = g_strdup_printf("%s -help lists those that are", argv[0]);
            return refuse_with_cure(error, EINVAL, cure, "the flag %s is not supported", word);
        }
        use.name = flag->name;
        use.modifiers = strchr(name, ':') ? strchr(name, ':') + 1 : "";
        int result = flag->take(&use, flag->target, error);
        if (result < 0)
            return result;
    }
    return 0;
}

void tool_say(FILE *stream, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    g_autofree char *line = g_strdup_vprintf(format, arguments);
    va_end(arguments);

    g_autofree char *safe = text_safe(line);
    fprintf(stream, "%s\n", safe);
}

void tool_report(const GError *error)
{
    tool_say(stderr, "ERROR: %s", error->message);
    if (refusal_cure(error))
        tool_say(stderr, "       %s", refusal_cure(error));
}

int tool_run(Tool tool, char **argv, void (*report)(const GError *))
{
    g_autoptr(GError) error = NULL;
    int result = tool(argv, &error);

    if ((fflush(stdout) != 0 || ferror(stdout)) && result >= 0)
        result = refuse(&error, EIO, "standard output could not be written");
    if (result < 0)
        report(error);
    return result < 0 ? 1 : result;
}
