/* A node's record as it is stored: an ad of the members that are not 0. */
#include "sched/dag/model.h"

static const struct {
    const char *name;
    gsize offset;
} numbers[] = {
    {"Phase", offsetof(NodeRecord, phase)},
    {"Step", offsetof(NodeRecord, step)},
    {"Attempt", offsetof(NodeRecord, attempt)},
    {"Cluster", offsetof(NodeRecord, cluster)},
    {"Count", offsetof(NodeRecord, count)},
    {"Value", offsetof(NodeRecord, value)},
    {"Culprit", offsetof(NodeRecord, culprit)},
    {"JobCluster", offsetof(NodeRecord, job_cluster)},
    {"JobCount", offsetof(NodeRecord, job_count)},
    {"JobReturn", offsetof(NodeRecord, job_return)},
    {"PreReturn", offsetof(NodeRecord, pre_return)},
    {"GrownMemory", offsetof(NodeRecord, grown_mib)},
};

NodeRecord record_initial(const DagNode *plan)
{
    return (NodeRecord){.phase = plan->is_done || plan->is_rescued ? PHASE_DONE : PHASE_WAITING};
}

bool record_is_untried(const NodeRecord *record)
{
    return record->phase <= PHASE_READY && !record->attempt && !record->cluster &&
           !record->problem && !record->grown_mib;
}

Ad *record_to_ad(const NodeRecord *record)
{
    Ad *ad = ad_new(NULL);

    for (guint i = 0; i < G_N_ELEMENTS(numbers); i++) {
        gint64 number = G_STRUCT_MEMBER(gint64, record, numbers[i].offset);
        if (number != 0)
            ad_set_int(ad, numbers[i].name, number);
    }
    if (record->problem)
        ad_set_string(ad, ATTR_Problem, record->problem);
    return ad;
}

bool record_from_ad(const Ad *ad, NodeRecord *record)
{
    for (guint i = 0; i < G_N_ELEMENTS(numbers); i++)
        G_STRUCT_MEMBER(gint64, record, numbers[i].offset) = ad_int(ad, numbers[i].name, 0);
    if (ad_string(ad, ATTR_Problem))
        record->problem = g_ref_string_new(ad_string(ad, ATTR_Problem));
    return (guint64)record->phase <= PHASE_FAILED && (guint64)record->step <= NODE_POST &&
           (guint64)record->count <= SUBMIT_JOBS_MAX;
}

void record_clear(NodeRecord *record)
{
    g_clear_pointer(&record->problem, g_ref_string_release);
}
