#include "fs/common/command.h"

#include <stdio.h>

#include "conf/refusal.h"
#include "conf/text.h"

#define HELP_COLUMNS 80
#define SUMMARY_INDENT "     "

static GSList *commands;

static int compare_names(gconstpointer a, gconstpointer b)
{
    return strcmp(((const Command *)a)->name, ((const Command *)b)->name);
}

void command_register(const Command *command)
{
    commands = g_slist_insert_sorted(commands, (gpointer)command, compare_names);
}

const Command *command_find(const char *name)
{
    GSList *found = g_slist_find_custom(commands, &(Command){.name = name}, compare_names);

    return found ? found->data : NULL;
}

static void append_wrapped(GString *out, const char *text)
{
    g_auto(GStrv) words = g_strsplit(text, " ", 0);
    size_t column = HELP_COLUMNS;

    for (char **word = words; *word; word++) {
        if (column + 1 + strlen(*word) >= HELP_COLUMNS) {
            g_string_append(out, "\n" SUMMARY_INDENT);
            column = strlen(SUMMARY_INDENT);
        }
        g_string_append_printf(out, " %s", *word);
        column += 1 + strlen(*word);
    }
    g_string_append_c(out, '\n');
}

void command_list(GString *out)
{
    for (GSList *each = commands; each; each = each->next) {
        const Command *command = each->data;
        if (!command->summary)
            continue;
        g_string_append_printf(out, "  jobfs %s%s%s", command->name, *command->arguments ? " " : "",
                               command->arguments);
        append_wrapped(out, command->summary);
    }
}

gboolean command_parse_options(const GOptionEntry *options, gboolean options_first, int *argc,
                               char ***argv)
{
    const Command *command = command_find((*argv)[0]);
    g_autofree char *program = g_strconcat("jobfs ", command->name, NULL);
    g_autoptr(GOptionContext) context = g_option_context_new(command->arguments);
    g_autoptr(GError) error = NULL;

    g_set_prgname(program);
    g_option_context_set_summary(context, command->summary);
    g_option_context_set_strict_posix(context, options_first);
    if (options)
        g_option_context_add_main_entries(context, options, NULL);
    if (!g_option_context_parse(context, argc, argv, &error)) {
        command_fail(error);
        command_usage(command->name);
        return FALSE;
    }
    /* GOption leaves the separator in when a word after it starts with a dash. */
    if (*argc > 1 && strcmp((*argv)[1], "--") == 0) {
        (*argv)[1] = (*argv)[0];
        ++*argv;
        --*argc;
    }
    return TRUE;
}

gboolean command_parse(const GOptionEntry *options, int operands, int *argc, char ***argv)
{
    if (!command_parse_options(options, FALSE, argc, argv))
        return FALSE;
    if (*argc != 1 + operands)
        command_usage(**argv);
    return *argc == 1 + operands;
}

int command_usage(const char *name)
{
    fprintf(stderr, "usage: jobfs %s %s\n", name, command_find(name)->arguments);
    return EXIT_USAGE;
}

int command_fail(const GError *error)
{
    g_autofree char *cause = text_safe(error->message);

    fprintf(stderr, "jobfs: %s\n", cause);
    if (refusal_cure(error)) {
        g_autofree char *cure = text_safe(refusal_cure(error));
        fprintf(stderr, "jobfs: %s\n", cure);
    }
    return 1;
}
