/* A slot of condor_status as one of the pool's machines. */
#include "conf/attributes.h"
#include "conf/text.h"
#include "exec/pool/htcondor/htcondor.h"

/* Each daemon's figures about itself, which no job matches on and which never stop changing. */
static bool is_statistic(const char *name)
{
    static const char *const prefixes[] = {
        "Recent", "Monitor",   "Update",    "DaemonCore",  "DC",          "TotalTime", "Expected",
        "Child",  "LastHeard", "MyCurrent", "JobBusyTime", "JobDuration", NULL};

    return text_has_any_prefix(name, prefixes);
}

/* Its policies look at a job's ad in HTCondor, which is not ours, so they are left out. */
static void copy_attribute(const char *name, Expr *expr, void *machine)
{
    static const char *const policies[] = {ATTR_Start, ATTR_Rank, ATTR_Preempt, ATTR_Requirements,
                                           "WithinResourceLimits"};

    for (gsize i = 0; i < G_N_ELEMENTS(policies); i++)
        if (g_ascii_strcasecmp(name, policies[i]) == 0)
            return;
    if (!is_statistic(name))
        ad_set(machine, name, expr_ref(expr));
}

static void set_resource(Ad *machine, const Ad *slot, const char *name, bool is_claimed)
{
    g_autofree char *of_slot = g_strconcat("TotalSlot", name, NULL);
    g_autofree char *total = g_strconcat("Total", name, NULL);
    double free_now = ad_real(slot, name, 0);

    ad_set_int(machine, total, (gint64)ad_real(slot, of_slot, free_now));
    ad_set_int(machine, name, is_claimed ? 0 : (gint64)free_now);
}

Ad *htcondor_slot_as_machine(const Ad *slot)
{
    static const char *const resources[] = {ATTR_Cpus, ATTR_Memory, ATTR_GPUs, ATTR_Disk};
    static const char *const closed[] = {"Owner", "Drained", NULL};
    static const char *const taken[] = {"Claimed", "Matched", "Preempting", NULL};
    const char *state = ad_string(slot, ATTR_State) ?: "Owner";
    bool is_claimed = g_strv_contains(taken, state);
    Ad *machine = ad_new(NULL);

    ad_each(slot, copy_attribute, machine);
    for (gsize i = 0; i < G_N_ELEMENTS(resources); i++)
        set_resource(machine, slot, resources[i], is_claimed);
    ad_set_string(machine, ATTR_State,
                  g_strv_contains(closed, state)       ? "Drained"
                  : ad_int(machine, ATTR_Cpus, 0) == 0 ? "Claimed"
                                                       : "Unclaimed");
    return machine;
}
