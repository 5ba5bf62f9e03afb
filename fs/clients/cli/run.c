/* `jobfs run`: submits a command with no shell in between. The tree reads the environment, folder
 * and limits from this process, which has just been given the caller's. */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "conf/arguments.h"
#include "conf/attributes.h"
#include "conf/refusal.h"
#include "conf/text.h"
#include "exec/keeper/command.h"
#include "fs/clients/cli/attach.h"
#include "fs/clients/cli/client.h"
#include "fs/clients/cli/submit.h"
#include "fs/common/command.h"

#define ATTRIBUTE_LETTERS G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "_+"

typedef struct {
    char *memory;
    char *cpus;
    char *name;
    char *kind;
    char *array;
    char *time;
    char **assignments;
    Attach *attach; /* with --wait */
} RunOptions;

/* Does nothing for a NULL value. */
static int write_file(const char *tree, const char *id, const char *name, const char *value,
                      GError **error)
{
    g_autofree char *file = g_build_filename("jobs", id, name, NULL);

    return value ? client_write(tree, file, value, error) : 0;
}

static int write_assignment(const char *tree, const char *id, const char *assignment,
                            GError **error)
{
    static const char *const other_files[] = {"ad", "command", "ctl", "env", "state", NULL};
    size_t length = strspn(assignment, ATTRIBUTE_LETTERS);
    g_autofree char *name = g_strndup(assignment, length);

    if (length == 0 || assignment[length] != '=' || g_strv_contains(other_files, name))
        return refuse_with_cure(error, EINVAL, "write it as in -a JobPrio=5 or -a +Tag=blue",
                                "\"%s\" does not set an attribute", assignment);
    return write_file(tree, id, name, assignment + length + 1, error);
}

/* As literals in `ad`, where no blank, quote or newline in a word can be taken for anything else.
 */
static int write_command(const char *tree, const char *id, char **words, const Attach *attach,
                         GError **error)
{
    g_autofree char *arguments = arguments_join((const char *const *)words + 1);
    g_autoptr(GString) lines = g_string_new("Cmd = ");

    value_print(&(Value){.type = VALUE_STRING, .string = words[0]}, lines);
    g_string_append(lines, "\nArguments = ");
    value_print(&(Value){.type = VALUE_STRING, .string = arguments}, lines);
    if (attach)
        attach_ad_lines(attach, lines);
    return write_file(tree, id, "ad", lines->str, error);
}

static int submit_draft(const char *tree, const char *id, const RunOptions *options, char **words,
                        GError **error)
{
    if (write_command(tree, id, words, options->attach, error) < 0 ||
        write_file(tree, id, ATTR_RequestMemory, options->memory, error) < 0 ||
        write_file(tree, id, ATTR_RequestCpus, options->cpus, error) < 0 ||
        write_file(tree, id, ATTR_Kind, options->kind, error) < 0 ||
        write_file(tree, id, ATTR_ArrayRange, options->array, error) < 0 ||
        write_file(tree, id, ATTR_StartAfter, options->time, error) < 0)
        return -1;
    for (char **each = options->assignments; each && *each; each++)
        if (write_assignment(tree, id, *each, error) < 0)
            return -1;
    if (options->attach && attach_open(options->attach, id, error) < 0)
        return -1;
    /* Last, because it takes the name from a finished job. */
    if (write_file(tree, id, ATTR_Name, options->name, error) < 0)
        return -1;

    /* Only the root's takes an array of any size. */
    g_autofree char *order = options->array ? g_strconcat("submit ", id, NULL) : NULL;
    return order ? client_write(tree, "ctl", order, error)
                 : write_file(tree, id, "ctl", "submit", error);
}

static void drop_draft(const char *tree, const char *id)
{
    g_autofree char *path = g_build_filename(tree, "jobs", id, NULL);
    g_autofree char *folder = realpath(path, NULL);

    if (!folder || rmdir(folder) < 0)
        fprintf(stderr, "jobfs: the draft %s is left behind: %s\n", id, g_strerror(errno));
}

static const GOptionEntry *find_option(const GOptionEntry *entry, const char *word)
{
    for (; *word == '-' && entry->long_name; entry++)
        if (word[1] == '-' ? strcmp(word + 2, entry->long_name) == 0
                           : word[1] && word[1] == entry->short_name && !word[2])
            return entry;
    return NULL;
}

/* make gives its SHELL `-c LINE`, or `-ec LINE`. In the place of the command, that is for sh. */
static char **with_implied_shell(const GOptionEntry *entries, int *argc, char **argv)
{
    char **words = g_new0(char *, (gsize)*argc + 2);
    bool waits = false;
    int at = 1;

    for (; at < *argc - 2 && *argv[at] == '-' && strcmp(argv[at], "--") != 0; at++) {
        const GOptionEntry *option = find_option(entries, argv[at]);
        waits |= option && option->short_name == 'w';
        at += option && option->arg != G_OPTION_ARG_NONE;
    }
    memcpy(words, argv, (gsize)*argc * sizeof *words);
    if (waits && at == *argc - 2 && (!strcmp(argv[at], "-c") || !strcmp(argv[at], "-ec")) &&
        argv[at + 1][strspn(argv[at + 1], G_CSET_DIGITS)]) {
        words[at] = "/bin/sh";
        memcpy(words + at + 1, argv + at, 2 * sizeof *words);
        ++*argc;
    }
    return words;
}

static int fail(const GError *error, bool waits)
{
    int status = command_fail(error);

    return waits ? EXIT_NOT_RUN : status;
}

static int run_main(int argc, char **argv)
{
    g_autofree char *memory = NULL, *cpus = NULL, *name = NULL, *kind = NULL;
    g_autofree char *array = NULL, *time = NULL;
    g_auto(GStrv) assignments = NULL;
    gboolean waits = FALSE;
    const GOptionEntry entries[] = {
        {"wait", 'w', 0, G_OPTION_ARG_NONE, &waits,
         "Give it this input, output and terminal, and exit as it does", NULL},
        {"memory", 'm', 0, G_OPTION_ARG_FILENAME, &memory,
         "Request this much memory, such as 2G (default: learned)", "SIZE"},
        {"cpus", 'c', 0, G_OPTION_ARG_FILENAME, &cpus, "Request this many CPUs", "CPUS"},
        {"name", 'n', 0, G_OPTION_ARG_FILENAME, &name, "Name the job", "NAME"},
        {"kind", 0, 0, G_OPTION_ARG_FILENAME, &kind,
         "Learn its memory from the jobs of this kind (default: from like commands)", "KIND"},
        {"array", 0, 0, G_OPTION_ARG_FILENAME, &array,
         "Run it for each JOBFS_TASK; 1-500%4 runs four at a time", "TASKS"},
        {"at", 0, 0, G_OPTION_ARG_FILENAME, &time,
         "Start no sooner than this, such as 22:00 or +2h", "TIME"},
        {"attribute", 'a', 0, G_OPTION_ARG_FILENAME_ARRAY, &assignments,
         "Set any attribute; may be repeated", "ATTRIBUTE=VALUE"},
        {0},
    };
    g_autoptr(GError) error = NULL;
    g_autofree char *tree = NULL, *id = NULL;
    G_GNUC_UNUSED g_autofree char **words = argv = with_implied_shell(entries, &argc, argv);
    g_autoptr(Attach) attach = NULL;

    if (!command_parse_options(entries, TRUE, &argc, &argv))
        return EXIT_USAGE;
    if (argc < 2 || !*argv[1])
        return command_usage("run");
    if (waits && array) {
        refuse_with_cure(&error, EINVAL, "submit the array, and then use: jobfs wait",
                         "--wait is for one job");
        return fail(error, waits);
    }
    if (client_find_tree(&tree, &error) < 0 || (waits && attach_new(tree, &attach, &error) < 0) ||
        client_read_value(tree, "clone", &id, &error) < 0)
        return fail(error, waits);
    if (submit_draft(tree, id,
                     &(RunOptions){memory, cpus, name, kind, array, time, assignments, attach},
                     argv + 1, &error) < 0) {
        drop_draft(tree, id);
        return fail(error, waits);
    }
    if (waits)
        return attach_wait(attach);
    if (printf("%.*s\n", (int)strcspn(id, array ? "." : ""), id) < 0 || fflush(stdout) != 0) {
        refuse_errno(&error, "job %s is submitted, but its id cannot be printed", id);
        return command_fail(error);
    }

    g_autoptr(GString) warnings = g_string_new(NULL);
    char warning[256];
    command_check_script(argv + 1, warning, sizeof warning);
    if (*warning)
        text_append_line(warnings, "", warning);
    submit_warn_if_never(tree, id, warnings);
    submit_print_warnings("jobfs: warning: ", warnings);
    return 0;
}

COMMAND(run_main, "run",
        "[-w] [-m SIZE] [-c CPUS] [-n NAME] [--array TASKS] [--at TIME] [-a ATTRIBUTE=VALUE] "
        "COMMAND...",
        "Submits a command with exactly these arguments and this environment, and prints its id.")
