/* jobfs report: prints a file of reports/PERIOD/. */
#include <stdio.h>

#include "conf/period.h"
#include "fs/clients/cli/client.h"
#include "fs/common/command.h"

static int run_report(int argc, char **argv)
{
    gboolean jobs = FALSE, json = FALSE;
    const GOptionEntry options[] = {
        {"jobs", 'j', 0, G_OPTION_ARG_NONE, &jobs, "List each job that ran, and why it ended",
         NULL},
        {"json", 0, 0, G_OPTION_ARG_NONE, &json, "Print JSON", NULL},
        {0},
    };

    if (!command_parse_options(options, FALSE, &argc, &argv))
        return EXIT_USAGE;
    if (argc > 2)
        return command_usage("report");

    const char *period = argc > 1 ? argv[1] : "all";
    g_autofree char *file =
        g_strconcat("reports/", period, jobs ? "/activity" : "/report", json ? ".json" : "", NULL);
    g_autofree char *tree = NULL;
    g_autoptr(GString) text = g_string_new(NULL);
    g_autoptr(GError) error = NULL;

    if (period_parse(period, g_get_real_time() / G_USEC_PER_SEC, &(Period){0}, &error) < 0 ||
        client_find_tree(&tree, &error) < 0 || client_read(tree, file, text, &error) < 0)
        return command_fail(error);
    return !client_write_all(fileno(stdout), text->str, text->len);
}

COMMAND(run_report, "report", "[--jobs] [--json] [PERIOD]",
        "Shows what ran in a period, such as 12h or yesterday, and what it used.")
