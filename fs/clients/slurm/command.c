#include "fs/clients/slurm/command.h"

#include <unistd.h>

#include "fs/clients/cli/client.h"

static void print_help(const Option *option, const char *usage)
{
    printf("Usage: %s [OPTION...] %s\nThis is jobfs's %s. Its options:\n", g_get_prgname(), usage,
           g_get_prgname());
    for (; option->name; option++) {
        const char *value = option->flags & OPTION_VALUE            ? "=VALUE"
                            : option->flags & OPTION_MAY_HAVE_VALUE ? "[=VALUE]"
                                                                    : "";
        if (option->flags & OPTION_UNSUPPORTED)
            continue;
        if (option->letter)
            printf("  -%c, --%s%s\n", option->letter, option->name, value);
        else
            printf("      --%s%s\n", option->name, value);
    }
}

void slurm_answer_questions(const Options *options, const char *usage)
{
    if (option_get(options, "help") || option_get(options, "usage"))
        print_help(options->table, usage);
    else if (option_get(options, "version"))
        puts("slurm " SLURM_VERSION);
    else
        return;
    exit(0);
}

int slurm_start(Options *options, char **argv, const char *usage, char **tree, GError **error)
{
    g_autofree char *upper = g_ascii_strup(argv[0], -1);
    g_autofree char *prefix = g_strconcat(upper, "_", NULL);
    g_auto(Options) variables = options_new(options->table);
    int result =
        options_parse(options, (const char *const *)argv + 1, false, error)
            ?: options_read_environment(&variables, prefix, (const char *const *)environ, error);

    if (result < 0)
        return result;
    for (guint i = 0; options->table[i].name; i++)
        if (!options->values[i])
            options->values[i] = g_steal_pointer(&variables.values[i]);
    slurm_answer_questions(options, usage);
    return tree ? client_find_tree(tree, error) : 0;
}

bool option_admits(const Options *options, const char *name, const char *value)
{
    g_auto(GStrv) items = g_strsplit(option_get(options, name) ?: "", ",", -1);

    return !*items || g_strv_contains((const char *const *)items, value);
}

static void slurm_report(const GError *error)
{
    fflush(stdout);
    tool_say(stderr, "%s: error: %s", g_get_prgname(), error->message);
    if (refusal_cure(error))
        tool_say(stderr, "%s: error: %s", g_get_prgname(), refusal_cure(error));
}

int slurm_fail(int status, GError **error)
{
    slurm_report(*error);
    g_clear_error(error);
    return status;
}

int slurm_tool_run(Tool tool, char **argv)
{
    g_set_prgname(argv[0]);
    return tool_run(tool, argv, slurm_report);
}
