/* `jobfs ls`: the tables `queue` and `history`, or some of their rows. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "conf/refusal.h"
#include "fs/clients/cli/client.h"
#include "fs/common/command.h"

/* A row starts with ID NAME OWNER STATE. */
static bool is_chosen(const char *row, GHashTable *choices)
{
    char id[32], name[256], owner[256] = "@", state[16];

    if (sscanf(row, "%31s %255s %254s %15s", id, name, owner + 1, state) != 4)
        return false;

    g_autofree char *cluster = g_strndup(id, strcspn(id, "."));
    const char *const words[] = {id, cluster, name, owner, state};
    for (guint i = 0; i < G_N_ELEMENTS(words); i++)
        if (g_hash_table_contains(choices, words[i]))
            return true;
    return false;
}

/* NULL without words. No column names a batch, so its jobs stand for it. */
static GHashTable *read_choices(const char *tree, char **words)
{
    GHashTable *choices =
        *words ? g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL) : NULL;

    for (; *words; words++) {
        g_autoptr(GPtrArray) names = client_list_selected(tree, *words);
        g_hash_table_add(choices, g_strdup(*words));
        for (guint i = 0; names && i < names->len; i++)
            g_hash_table_add(choices, g_steal_pointer(&names->pdata[i]));
    }
    return choices;
}

/* Adds the rows that it prints to `*count`. With choices, a table without any is left out. */
static int print_table(const char *tree, const char *table, GHashTable *choices, guint *count,
                       GError **error)
{
    g_autofree char *path = g_build_filename(tree, table, NULL);
    g_autofree char *heading = NULL, *row = NULL;
    FILE *file = fopen(path, "re");
    size_t size = 0;

    if (!file)
        return refuse_errno(error, "%s", path);
    for (bool is_first = true; getline(&row, &size, file) > 0; is_first = false) {
        if (is_first && choices) {
            heading = g_strdup(row);
        } else if (!choices || is_chosen(row, choices)) {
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
    if (client_find_tree(&tree, &error) < 0)
        return command_fail(error);

    g_autoptr(GHashTable) choices = read_choices(tree, argv + 1);
    if (print_table(tree, "queue", choices, &count, &error) < 0 ||
        ((all || argc > 1) && print_table(tree, "history", choices, &count, &error) < 0))
        return command_fail(error);
    if (count == 0)
        refuse_with_cure(&error, ENOENT,
                         "give ids, names, cluster numbers, batches, @USER or states",
                         "there is no such job");
    else if (fflush(stdout) != 0)
        refuse_errno(&error, "cannot print the table");
    return error ? command_fail(error) : 0;
}

COMMAND(ls_main, "ls", "[-a] [SELECTOR|STATE...]",
        "Lists the jobs that have not finished, or those that are named.")
