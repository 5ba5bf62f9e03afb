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
#include "fs/clients/cli/client.h"
#include "fs/clients/cli/submit.h"
#include "fs/common/command.h"

#define ATTRIBUTE_LETTERS G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "_+"

typedef struct {
    char *memory;
    char *cpus;
    char *name;
    char *kind;
    char **assignments;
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
static int write_command(const char *tree, const char *id, char **words, GError **error)
{
    g_autofree char *arguments = arguments_join((const char *const *)words + 1);
    g_autoptr(GString) lines = g_string_new("Cmd = ");

    value_print(&(Value){.type = VALUE_STRING, .string = words[0]}, lines);
    g_string_append(lines, "\nArguments = ");
    value_print(&(Value){.type = VALUE_STRING, .string = arguments}, lines);
    return write_file(tree, id, "ad", lines->str, error);
}

static int submit_draft(const char *tree, const char *id, const RunOptions *options, char **words,
                        GError **error)
{
    if (write_command(tree, id, words, error) < 0 ||
        write_file(tree, id, ATTR_RequestMemory, options->memory, error) < 0 ||
        write_file(tree, id, ATTR_RequestCpus, options->cpus, error) < 0 ||
        write_file(tree, id, ATTR_Kind, options->kind, error) < 0)
        return -1;
    for (char **each = options->assignments; each && *each; each++)
        if (write_assignment(tree, id, *each, error) < 0)
            return -1;
    /* Last, because it takes the name from a finished job. */
    if (write_file(tree, id, ATTR_Name, options->name, error) < 0)
        return -1;
    return write_file(tree, id, "ctl", "submit", error);
}

static void drop_draft(const char *tree, const char *id)
{
    g_autofree char *path = g_build_filename(tree, "jobs", id, NULL);
    g_autofree char *folder = realpath(path, NULL);

    if (!folder || rmdir(folder) < 0)
        fprintf(stderr, "jobfs: the draft %s is left behind: %s\n", id, g_strerror(errno));
}

static int run_main(int argc, char **argv)
{
    g_autofree char *memory = NULL, *cpus = NULL, *name = NULL, *kind = NULL;
    g_auto(GStrv) assignments = NULL;
    const GOptionEntry entries[] = {
        {"memory", 'm', 0, G_OPTION_ARG_FILENAME, &memory,
         "Request this much memory, such as 2G (default: learned)", "SIZE"},
        {"cpus", 'c', 0, G_OPTION_ARG_FILENAME, &cpus, "Request this many CPUs", "CPUS"},
        {"name", 'n', 0, G_OPTION_ARG_FILENAME, &name, "Name the job", "NAME"},
        {"kind", 0, 0, G_OPTION_ARG_FILENAME, &kind,
         "Learn its memory from the jobs of this kind (default: from like commands)", "KIND"},
        {"attribute", 'a', 0, G_OPTION_ARG_FILENAME_ARRAY, &assignments,
         "Set any attribute; may be repeated", "ATTRIBUTE=VALUE"},
        {0},
    };
    g_autoptr(GError) error = NULL;
    g_autofree char *tree = NULL, *id = NULL;

    if (!command_parse_options(entries, TRUE, &argc, &argv))
        return EXIT_USAGE;
    if (argc < 2 || !*argv[1])
        return command_usage("run");
    if (client_find_tree(&tree, &error) < 0 || client_read_value(tree, "clone", &id, &error) < 0)
        return command_fail(error);
    if (submit_draft(tree, id, &(RunOptions){memory, cpus, name, kind, assignments}, argv + 1,
                     &error) < 0) {
        drop_draft(tree, id);
        return command_fail(error);
    }
    if (puts(id) < 0 || fflush(stdout) != 0) {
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

COMMAND(run_main, "run", "[-m SIZE] [-c CPUS] [-n NAME] [-a ATTRIBUTE=VALUE] COMMAND...",
        "Submits a command with exactly these arguments and this environment, and prints its id.")
