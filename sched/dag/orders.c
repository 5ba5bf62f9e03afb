/* Verbs on a DAG. Whoever changes its job's state, a person or a policy, the nodes follow when the
 * job is settled; a sub-DAG then passes it on in the same way. */
#include "sched/dag/model.h"
#include "sched/edit/order.h"
#include "sched/policy/memory.h"

#define HELD_WITH_DAG "its DAG was held"

static DagMode mode_of(const Job *job)
{
    static const DagMode modes[JOB_STATE_COUNT] = {[JOB_HELD] = MODE_HELD,
                                                   [JOB_SUSPENDED] = MODE_SUSPENDED,
                                                   [JOB_REMOVED] = MODE_REMOVED,
                                                   [JOB_FAILED] = MODE_ENDED,
                                                   [JOB_COMPLETED] = MODE_ENDED};

    return dag_is_stuck(job) ? MODE_STUCK : modes[job->state];
}

/* Jobs that the verb does not apply to stay as they are. `held_for` narrows it to one HoldReason.
 */
static void order_members(const Dag *dag, const char *verb, const char *argument,
                          const char *held_for)
{
    for (guint i = 0; i < dag_size(dag); i++) {
        for (Job *job = NULL; (job = members_next(&dag->nodes[i], job));) {
            job_unsettle(job);
            if (!job_state_is_finished(job->state) &&
                (!held_for || g_strcmp0(ad_string(job->ad, ATTR_HoldReason), held_for) == 0))
                verb_apply(verb_find(verb), job_owner(job), job, argument, NULL);
        }
    }
}

void dag_halt(Dag *dag, DagStatus cause, const char *reason)
{
    Job *job = dag_job(dag);

    job_set_bool(job, NOTE_DAG_HALTING, true);
    job_set_int(job, NOTE_DAG_CUT, cause);
    for (guint i = 0; i < dag_size(dag); i++)
        members_remove(&dag->nodes[i], reason);
    dag_derive_under_way(dag);
    for (const GList *each = dag->shown[SHOWN_READY].head; each; each = each->next)
        node_make_due(each->data);
}

static void reset(Node *node, bool from_start)
{
    NodeRecord *record = node_edit(node);

    members_remove(node, "its DAG was rerun");
    record_clear(record);
    *record = (NodeRecord){.phase = node->plan->is_done ? PHASE_DONE : PHASE_WAITING,
                           .grown_mib = from_start ? 0 : record->grown_mib};
}

/* As from a rescue file; but a DAG that has nothing left to do starts over. */
static void rerun(Dag *dag)
{
    static const char *const forgotten[] = {
        NOTE_DAG_RERUN,   NOTE_DAG_STAGE, NOTE_DAG_HALTING, NOTE_DAG_CUT,
        NOTE_DAG_ABORTER, NOTE_DAG_EXIT,  NOTE_DAG_RESCUE,  NOTE_DAG_RESCUE_PROBLEM,
    };
    Job *job = dag_job(dag);
    bool from_start = dag->shown[SHOWN_DONE].length == dag_total(dag);

    dag_unsettle_members(dag);
    for (guint i = 0; i < dag_size(dag); i++) {
        Node *node = &dag->nodes[i];
        gint64 phase = node->record.phase;
        bool was_stopped = phase == PHASE_WAITING && node->record.cluster;
        if (from_start || phase == PHASE_FAILED || was_stopped || node->plan == dag->plan->final ||
            node->plan->is_service)
            reset(node, from_start);
    }
    for (guint i = 0; i < G_N_ELEMENTS(forgotten); i++)
        job_unset(job, forgotten[i]);
    job_set_bool(job, NOTE_DAG_FORCE, from_start);
    order_members(dag, "rerun", "", NULL);
}

void dag_follow_state(Dag *dag)
{
    Job *job = dag_job(dag);
    DagMode before = (DagMode)job_int(job, NOTE_DAG_MODE);
    bool reruns = job_flag(job, NOTE_DAG_RERUN);

    if (job->state == JOB_IDLE)
        job_apply(job, EVENT_START, (Cause){0});

    DagMode mode = mode_of(job);
    if (mode == before && !reruns)
        return;
    dag_touch(dag);
    job_set_int(job, NOTE_DAG_MODE, mode);
    if (reruns)
        rerun(dag);
    if (mode == MODE_REMOVED)
        dag_halt(dag, DAG_REMOVED, "its DAG was removed");
    else if (mode == MODE_HELD)
        order_members(dag, "hold", HELD_WITH_DAG, NULL);
    else if (mode == MODE_SUSPENDED)
        order_members(dag, "suspend", "", NULL);
    else if (before == MODE_SUSPENDED)
        order_members(dag, "continue", "", NULL);
    else
        order_members(dag, "release", "", before == MODE_HELD ? HELD_WITH_DAG : NULL);
    (reruns ? dag_derive : dag_derive_under_way)(dag);
}

/* 0 if releasing the job would get something going. */
static int check_release(const Job *job, GError **error)
{
    const Dag *dag = dag_is_stuck(job) ? dag_find(job_sched(job), job->id) : NULL;
    g_autoptr(GError) first = NULL;

    if (job->state != JOB_HELD)
        return refuse(error, EBUSY, "job %s is suspended, not held", job_id_text(job->id).text);
    if (!dag)
        return job_is_dag(job) ? 0 : memory_check_release(job, error);
    for (const GList *each = dag->shown[SHOWN_HELD].head; each; each = each->next)
        for (const Job *member = NULL; (member = members_next(each->data, member));)
            if (!job_state_is_finished(member->state) &&
                check_release(member, first ? NULL : &first) == 0)
                return 0;
    if (!first)
        return 0;
    g_propagate_error(error, g_steal_pointer(&first));
    return -EBUSY;
}

/* The DAG has drawn its conclusions from the job's end, and would not see a second one. */
static int check_rerun_of_member(const Job *job, GError **error)
{
    const Node *node = node_of(job);

    if (!node || !job_state_is_finished(job->state))
        return 0;

    g_autofree char *command = job_echo(dag_job(node->dag), "rerun", "ctl");
    g_autofree char *cure = g_strconcat("once the DAG has stopped, rerun that: ", command, NULL);
    return refuse_with_cure(error, EBUSY, cure, "job %s ran for node %s of DAG %s",
                            job_id_text(job->id).text, node->plan->name,
                            job_id_text(node->dag->id).text);
}

int dag_before_order(Job *job, JobEvent event, GError **error)
{
    int result = event == EVENT_RERUN ? check_rerun_of_member(job, error) : 0;

    if (result < 0 || !job_is_dag(job))
        return result;
    if (event == EVENT_EVICT || event == EVENT_SIGNAL)
        return refuse_with_cure(error, EBUSY, "hold or suspend it, or give that order to a node",
                                "job %s is a DAG, which has no process of its own",
                                job_id_text(job->id).text);
    if (event == EVENT_RERUN && job->state == JOB_REMOVED && job_has_processes(job))
        return refuse_with_cure(error, EBUSY, "wait for it", "DAG %s is still being removed",
                                job_id_text(job->id).text);
    if (event == EVENT_RELEASE && dag_is_stuck(job))
        return check_release(job, error);
    /* A person's hold takes the place of the DAG's own, which would end by itself. */
    if (event == EVENT_HOLD && dag_is_stuck(job))
        job_apply(job, EVENT_RELEASE, (Cause){.reason = "it is to be held by hand"});
    return 0;
}

void dag_after_order(Job *job, JobEvent event)
{
    if (event != EVENT_RERUN || !job_is_dag(job))
        return;
    job_set_bool(job, NOTE_DAG_RERUN, true);
    job_set_int(job, ATTR_RequestMemory, 0);
}
