/* `jobfs run`: submits a command with no shell in between. The tree reads the environment, folder
 * and limits from this process, which has just been given the caller's. */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "conf/attributes.h"
#include "conf/refusal.h"
#include "conf/runline.h"
#include "conf/text.h"
#include "exec/keeper/command.h"
#include "fs/clients/cli/attach.h"
#include "fs/clients/cli/client.h"
#include "fs/clients/cli/submit.h"
#include "fs/common/command.h"

/* Does nothing for a NULL value. */
static void add_assignment(GPtrArray *assignments, const char *name, const char *value)
{
    if (value)
        g_ptr_array_add(assignments, g_strconcat(name, "=", value, NULL));
}

/* Signals wait, since only an attached job ends with its caller. */
static int submit_line(const char *tree, const GString *line, Attach *attach, char **id,
                       GError **error)
{
    g_autoptr(GString) answer = g_string_new(NULL);
    sigset_t all, before;

    sigfillset(&all);
    sigprocmask(SIG_BLOCK, attach ? &all : NULL, &before);

    int result = submit_exchange(tree, "run", line, answer, answer, error);
    *id = g_strndup(answer->str, strcspn(answer->str, "\n"));
    if (result == 0 && attach)
        result = attach_open(attach, *id, error);
    sigprocmask(SIG_SETMASK, &before, NULL);
    return result;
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
    g_auto(GStrv) given = NULL;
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
        {"attribute", 'a', 0, G_OPTION_ARG_FILENAME_ARRAY, &given,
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
    if (client_find_tree(&tree, &error) < 0 || (waits && attach_new(tree, &attach, &error) < 0))
        return fail(error, waits);

    g_autoptr(GPtrArray) assignments = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GString) line = g_string_new(NULL);
    g_autoptr(Ad) caller = ad_new(NULL);
    if (waits)
        attach_describe(attach, caller);
    add_assignment(assignments, ATTR_CallerSocket, ad_string(caller, ATTR_CallerSocket));
    add_assignment(assignments, ATTR_CallerJob, ad_string(caller, ATTR_CallerJob));
    add_assignment(assignments, ATTR_RequestMemory, memory);
    add_assignment(assignments, ATTR_RequestCpus, cpus);
    add_assignment(assignments, ATTR_Kind, kind);
    add_assignment(assignments, ATTR_ArrayRange, array);
    add_assignment(assignments, ATTR_StartAfter, time);
    for (char **each = given; each && *each; each++)
        g_ptr_array_add(assignments, g_strdup(*each));
    add_assignment(assignments, ATTR_Name, name);
    g_ptr_array_add(assignments, NULL);
    if (run_line_format((const char *const *)argv + 1, (const char *const *)assignments->pdata,
                        line, &error) < 0 ||
        submit_line(tree, line, attach, &id, &error) < 0)
        return fail(error, waits);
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
