#include "fs/clients/htcondor/trees.h"

#include "conf/attributes.h"
#include "conf/refusal.h"

static int add_slots(const char *tree, guint most, GPtrArray *ads, GError **error)
{
    g_autoptr(GPtrArray) names = NULL;
    int result = client_list(tree, "slots", &names, error);

    for (guint i = 0; result == 0 && i < names->len && ads->len < most; i++) {
        g_autofree char *file = g_build_filename("slots", names->pdata[i], "ad", NULL);
        Ad *ad = NULL;

        /* A dynamic slot may have gone since the listing. */
        if (client_read_ad(tree, file, &ad, NULL) == 0)
            g_ptr_array_add(ads, ad);
    }
    return result;
}

int tree_slots(const char *tree, GPtrArray *ads, GError **error)
{
    return add_slots(tree, G_MAXUINT, ads, error);
}

char *tree_machine(const char *tree)
{
    g_autoptr(GPtrArray) ads = ads_new();
    char *host = NULL;

    /* The slots of a pool are on other machines. */
    if (client_read_status(tree, "pool_submit_host", &host, NULL) == 0)
        return host;
    add_slots(tree, 1, ads, NULL);
    const char *machine = ads->len ? ad_string(ads->pdata[0], ATTR_Machine) : NULL;
    return g_strdup(machine ? machine : tree);
}

/* A host answers to its name without the domain too. */
static bool is_called(const char *tree, const char *name)
{
    g_autofree char *machine = tree_machine(tree);
    gsize length = strlen(name);

    return g_ascii_strncasecmp(machine, name, length) == 0 &&
           (machine[length] == '\0' || machine[length] == '.');
}

static int find_by_machine(const char *name, char **tree, GError **error)
{
    g_auto(GStrv) trees = NULL;
    const char *found = NULL;
    int result = client_find_trees(&trees, error);

    if (result < 0)
        return result;
    for (char **each = trees; *each; each++) {
        if (!is_called(*each, name))
            continue;
        if (found)
            return refuse_with_cure(error, EINVAL, "give -name the path of one",
                                    "both %s and %s are on %s", found, *each, name);
        found = *each;
    }
    if (!found)
        return refuse_with_cure(error, ENOENT, "list the trees in $JOBFS, with colons between",
                                "no tree that answers is on a machine called \"%s\"", name);
    *tree = g_strdup(found);
    return 0;
}

int tree_named(const char *name, char **tree, GError **error)
{
    if (!name)
        return client_find_tree(tree, error);
    if (!strchr(name, '/'))
        return find_by_machine(name, tree, error);

    int result = client_check_tree(name, error);
    if (result == 0)
        *tree = g_canonicalize_filename(name, NULL);
    return result;
}
