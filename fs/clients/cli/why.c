/* `jobfs why`: a job's `why` file. */
#include <stdio.h>

#include "fs/clients/cli/client.h"
#include "fs/common/command.h"

#define JOBS_EXPLAINED_MAX 10

static int print_why(const char *tree, const char *job, const char *heading, GError **error)
{
    g_autofree char *folder = NULL, *text = NULL;
    int result = client_find_job(tree, job, &folder, error);

    if (result < 0)
        return result;

    g_autofree char *file = g_build_filename(folder, "why", NULL);
    result = client_read_value(tree, file, &text, error);
    if (result == 0)
        printf("%s%s\n", heading, text);
    return result;
}

/* Those that may need a person come first, and those that completed need no word. */
static int print_several(const char *tree, GPtrArray *names, GError **error)
{
    static const char *const states[] = {"held", "failed",  "suspended", "removed",
                                         "idle", "running", "draft"};
    g_autoptr(GHashTable) selected = g_hash_table_new(g_str_hash, g_str_equal);
    guint count = 0;
    int result = 0;

    for (guint i = 0; i < names->len; i++)
        g_hash_table_add(selected, names->pdata[i]);
    for (guint state = 0; result == 0 && state < G_N_ELEMENTS(states); state++) {
        g_autofree char *folder = g_build_filename("by-state", states[state], NULL);
        g_autoptr(GPtrArray) jobs = NULL;
        result = client_list(tree, folder, &jobs, error);
        for (guint i = 0; result == 0 && i < jobs->len; i++) {
            if (!g_hash_table_remove(selected, jobs->pdata[i]) || ++count > JOBS_EXPLAINED_MAX)
                continue;
            g_autofree char *heading = g_strconcat(jobs->pdata[i], ": ", NULL);
            result = print_why(tree, jobs->pdata[i], heading, error);
        }
    }
    if (result == 0 && count > JOBS_EXPLAINED_MAX)
        printf("%u more have not completed.\n", count - JOBS_EXPLAINED_MAX);
    if (result == 0)
        printf("%u of %u jobs completed.\n", names->len - count, names->len);
    return result;
}

static int why_main(int argc, char **argv)
{
    g_autoptr(GError) error = NULL;
    g_autofree char *tree = NULL;
    int status = 0;

    if (!command_parse_options(NULL, FALSE, &argc, &argv))
        return EXIT_USAGE;
    if (client_find_tree(&tree, &error) < 0)
        return command_fail(error);
    for (int i = 1; i < MAX(argc, 2); i++) {
        g_autofree char *heading = argc > 2 ? g_strconcat(argv[i], ": ", NULL) : g_strdup("");
        g_autoptr(GPtrArray) names = client_list_selected(tree, argv[i]);
        if ((names && names->len > 1
                 ? print_several(tree, names, &error)
                 : print_why(tree, names ? names->pdata[0] : argv[i], heading, &error)) < 0)
            status = command_fail(error);
        g_clear_error(&error);
    }
    return status;
}

COMMAND(why_main, "why", "[SELECTOR...]",
        "Says why a job is in its state, and what to type next. The default is your last job.")
