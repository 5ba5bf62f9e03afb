/* jobfs backup: copies the store of a live queue. */
#include <unistd.h>

#include "conf/refusal.h"
#include "fs/clients/cli/client.h"
#include "fs/common/command.h"
#include "fs/common/mountpoint.h"
#include "fs/daemon/host.h"
#include "fs/daemon/state.h"
#include "sched/sched.h"

static int find_state_directory(char **directory, GError **error)
{
    g_autofree char *tree = NULL;
    int result = client_find_tree(&tree, error);

    return result != 0 ? result : client_read_status(tree, "state_directory", directory, error);
}

static int back_up(const char *state_directory, const char *file, GError **error)
{
    g_autofree char *state = path_resolve(state_directory);
    g_autofree char *store = g_build_filename(state, STATE_STORE, NULL);
    g_autofree char *copy = path_resolve(file);

    if (path_is_within(copy, state))
        return refuse_with_cure(error, EINVAL, "choose a place outside it",
                                "%s lies in the state directory", copy);
    if (g_file_test(copy, G_FILE_TEST_EXISTS) && !g_file_test(copy, G_FILE_TEST_IS_REGULAR))
        return refuse(error, EINVAL, "%s is not a regular file", copy);

    /* Another host's view of a live store may be torn. */
    int result = access(store, F_OK) == 0 ? host_check(state, error) : 0;
    return result < 0 ? result : store_backup(store, copy, error);
}

static int run_backup(int argc, char **argv)
{
    g_autofree char *state = NULL;
    g_autoptr(GError) error = NULL;
    const GOptionEntry options[] = {
        {"state", 0, 0, G_OPTION_ARG_FILENAME, &state, "Back up this state, mounted or not", "DIR"},
        {0},
    };

    if (!command_parse(options, 1, &argc, &argv))
        return EXIT_USAGE;
    if ((!state && find_state_directory(&state, &error) < 0) || back_up(state, argv[1], &error) < 0)
        return command_fail(error);
    return 0;
}

COMMAND(run_backup, "backup", "[--state DIR] FILE", "Copies the queue's store, while it is in use.")
