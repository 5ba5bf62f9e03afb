/* `jobfs ls`: the tables `queue` and `history`, or some of their rows. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "conf/refusal.h"
#include "fs/clients/cli/client.h"
#include "fs/common/command.h"

/* A row starts with ID NAME OWNER STATE. */
static bool is_chosen(const char *row, char **choices)
{
    char id[32], name[256], owner[256] = "@", state[16];

    if (sscanf(row, "%31s %255s %254s %15s", id, name, owner + 1, state) != 4)
        return false;

    g_autofree char *cluster = g_strndup(id, strcspn(id, "."));
    const char *const words[] = {id, cluster, name, owner, state, NULL};
    for (; *choices; choices++)
        if (g_strv_contains(words, *choices))
            return true;
    return false;
}

/* Adds the rows that it prints to `*count`. With choices, a table without any is left out. */
static int print_table(const char *tree, const char *table, char **choices, guint *count,
                       GError **error)
{
    g_autofree char *path = g_build_filename(tree, table, NULL);
    g_autofree char *heading = NULL, *row = NULL;
    FILE *file = fopen(path, "re");
    size_t size = 0;

    if (!file)
        return refuse_errno(error, "%s", path);
    for (bool is_first = true; getline(&row, &size, file) > 0; is_first = false) {
        if (is_first && *choices) {
            heading = g_strdup(row);
        } else if (!*choices || is_chosen(row, choices)) {
            printf("%s%s%s", *count && (heading || is_first) ? "\n" : "", heading ?: "", row);
            g_clear_pointer(&heading, g_free);
            ++*count;
        }
    }

    int result = ferror(file) ? refuse_errno(error, "%s", path) : 0;
    fclose(file);
    return result;
}

static int ls_main(int argc, char **argv)
{
    gboolean all = FALSE;
    const GOptionEntry entries[] = {
        {"all", 'a', 0, G_OPTION_ARG_NONE, &all, "List finished jobs too", NULL},
        {0},
    };
    g_autoptr(GError) error = NULL;
    g_autofree char *tree = NULL;
    guint count = 0;

    if (!command_parse_options(entries, FALSE, &argc, &argv))
        return EXIT_USAGE;
    if (client_find_tree(&tree, &error) < 0 ||
        print_table(tree, "queue", argv + 1, &count, &error) < 0 ||
        ((all || argc > 1) && print_table(tree, "history", argv + 1, &count, &error) < 0))
        return command_fail(error);
    if (count == 0)
        refuse_with_cure(&error, ENOENT, "give ids, names, cluster numbers, @USER or states",
                         "there is no such job");
    else if (fflush(stdout) != 0)
        refuse_errno(&error, "cannot print the table");
    return error ? command_fail(error) : 0;
}

COMMAND(ls_main, "ls", "[-a] [JOB|@USER|STATE...]",
        "Lists the jobs that have not finished, or those that are named.")
