/* condor_status: the slots of every tree. */
#include <time.h>

#include "conf/attributes.h"
#include "fs/clients/htcondor/output.h"
#include "fs/clients/htcondor/query.h"
#include "fs/clients/htcondor/rows.h"

#define USAGE "[SLOT|MACHINE...]"

static const struct {
    const char *heading;
    const char *state; /* NULL counts all */
} tallies[] = {
    {"Total", NULL},
    {"Owner", "Owner"},
    {"Claimed", "Claimed"},
    {"Unclaimed", "Unclaimed"},
    {"Matched", "Matched"},
    {"Preempting", "Preempting"},
    {" Drain", "Drained"},
    {"Backfill", "Backfill"},
    {"BkIdle", "BackfillIdle"},
};

static int flag_state(FlagUse *use, void *query, GError **error)
{
    return query_constrain(query,
                           strcmp(use->name, "available") == 0 ? "State == \"Unclaimed\""
                                                               : "State == \"Claimed\"",
                           error);
}

static bool is_named(const Ad *slot, const GPtrArray *names)
{
    for (guint i = 0; i < names->len; i++)
        if (g_ascii_strcasecmp(names->pdata[i], ad_string_or_empty(slot, ATTR_Name)) == 0 ||
            g_ascii_strcasecmp(names->pdata[i], ad_string_or_empty(slot, ATTR_Machine)) == 0)
            return true;
    return names->len == 0;
}

static void print_slots(const GPtrArray *slots)
{
    gint64 now = time(NULL);

    printf("%-34s %-10s %-8s %-9s %-8s %6s %6s %12s\n\n", "Name", "OpSys", "Arch", "State",
           "Activity", "LoadAv", "Mem", "ActvtyTime");
    for (guint i = 0; i < slots->len; i++) {
        const Ad *slot = slots->pdata[i];
        tool_say(stdout, "%-34s %-10s %-8s %-9s %-8s %6.3f %6.0f %s",
                 ad_string_or_empty(slot, ATTR_Name), ad_string_or_empty(slot, ATTR_OpSys),
                 ad_string_or_empty(slot, ATTR_Arch), ad_string_or_empty(slot, ATTR_State),
                 ad_string_or_empty(slot, ATTR_Activity), queued_number(slot, ATTR_LoadAvg, 0),
                 queued_number(slot, ATTR_Memory, 0),
                 rows_duration(now - ad_int(slot, ATTR_EnteredCurrentActivity, now)).text);
    }
}

static void print_tally(const char *label, const GPtrArray *slots)
{
    g_autoptr(GString) row = g_string_new(NULL);

    for (guint column = 0; column < G_N_ELEMENTS(tallies); column++) {
        const char *state = tallies[column].state;
        guint count = 0;

        for (guint i = 0; i < slots->len; i++)
            count += !state || strcmp(state, ad_string_or_empty(slots->pdata[i], ATTR_State)) == 0;
        g_string_append_printf(row, " %*u", (int)strlen(tallies[column].heading), count);
    }
    tool_say(stdout, "%14s%s", label, row->str);
}

static gboolean print_platform(gpointer platform, gpointer slots, gpointer data G_GNUC_UNUSED)
{
    print_tally(platform, slots);
    return FALSE;
}

static int compare_platforms(gconstpointer a, gconstpointer b, gpointer data G_GNUC_UNUSED)
{
    return strcmp(a, b);
}

static void print_summary(const GPtrArray *slots)
{
    g_autoptr(GTree) platforms =
        g_tree_new_full(compare_platforms, NULL, g_free, (GDestroyNotify)g_ptr_array_unref);

    for (guint i = 0; i < slots->len; i++) {
        Ad *slot = slots->pdata[i];
        g_autofree char *platform = g_strconcat(ad_string_or_empty(slot, ATTR_Arch), "/",
                                                ad_string_or_empty(slot, ATTR_OpSys), NULL);
        if (!g_tree_lookup(platforms, platform))
            g_tree_insert(platforms, g_strdup(platform), g_ptr_array_new());
        g_ptr_array_add(g_tree_lookup(platforms, platform), slot);
    }
    printf("\n%14s", "");
    for (guint column = 0; column < G_N_ELEMENTS(tallies); column++)
        printf(" %s", tallies[column].heading);
    puts("\n");
    g_tree_foreach(platforms, print_platform, NULL);
    putchar('\n');
    print_tally("Total", slots);
}

/* Returns 1 if a tree does not answer. */
static int gather(const Query *query, const GPtrArray *names, GPtrArray *slots, GError **error)
{
    g_autoptr(GPtrArray) all = ads_new();
    g_auto(GStrv) trees = NULL;
    int result = client_find_trees(&trees, error);

    for (char **tree = trees; tree && *tree; tree++) {
        g_autoptr(GError) refusal = NULL;
        if (client_check_tree(*tree, &refusal) < 0 || tree_slots(*tree, all, &refusal) < 0) {
            tool_report(refusal);
            result = 1;
        }
    }
    for (guint i = 0; i < all->len; i++)
        if (is_named(all->pdata[i], names) && query_constraints_hold(query, all->pdata[i]))
            g_ptr_array_add(slots, ad_ref(all->pdata[i]));
    return result;
}

static int condor_status(char **argv, GError **error)
{
    g_auto(Query) query = query_new();
    g_auto(Output) output = output_new();
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    g_autoptr(GPtrArray) slots = ads_new();
    bool totals = false;
    const Flag flags[] = {
        {"constraint", 3, "EXPR", flag_constraint, &query},
        {"available", 2, "", flag_state, &query},
        {"claimed", 2, "", flag_state, &query},
        {"totals", 1, "", flag_switch, &totals},
        {"slot", 2, "", flag_always_so, NULL},
        OUTPUT_FLAGS(output),
        {0},
    };
    int result = flags_parse(argv, USAGE, flags, names, error);

    if (result == 0)
        result = gather(&query, names, slots, error);
    if (output_is_chosen(&output) && result >= 0) {
        output_print(&output, slots);
    } else if (slots->len > 0) {
        if (!totals)
            print_slots(slots);
        print_summary(slots);
    }
    return result;
}

TOOL(condor_status)
