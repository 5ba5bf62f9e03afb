/* `jobfs why`: a job's `why` file. */
#include <stdio.h>

#include "fs/clients/cli/client.h"
#include "fs/common/command.h"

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
        if (print_why(tree, argv[i], heading, &error) < 0)
            status = command_fail(error);
        g_clear_error(&error);
    }
    return status;
}

COMMAND(why_main, "why", "[JOB...]",
        "Says why a job is in its state, and what to type next. The default is your last job.")
