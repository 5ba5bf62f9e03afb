/* The commands that give jobs a verb: condor_hold, condor_rm and their like. */
#include "conf/attributes.h"
#include "conf/backport.h"
#include "fs/clients/htcondor/query.h"

#define USAGE "JOB|CLUSTER|USER..."

typedef struct {
    const char *verb;
    const char *done;
    const char *inapplicable; /* said of a job in the wrong state */
    guint statuses;           /* a bit for each that it applies to */
} Action;

#define BIT(status) (1U << STATUS_##status)
#define ACTIVE (BIT(RUNNING) | BIT(SUSPENDED))

static const Action hold = {"hold", "held", "already held", BIT(IDLE) | ACTIVE};
static const Action release = {"release", "released", "not held to be released", BIT(HELD)};
static const Action removal = {"remove", "marked for removal", NULL, G_MAXUINT};
static const Action forced_removal = {"remove", "removed locally (remote state unknown)",
                                      "not in `X' state to be forcibly removed",
                                      BIT(REMOVED) | BIT(COMPLETED)};
static const Action suspension = {"suspend", "suspended", "not running to be suspended",
                                  BIT(RUNNING)};
static const Action continuation = {"continue", "continued", "not suspended to be continued",
                                    BIT(SUSPENDED)};
static const Action vacation = {"evict", "vacated", "not running to be vacated", ACTIVE};

typedef struct {
    const Action *action;
    Query query;
    const char *tree;
    const char *reason;
    bool all;
    GHashTable *outcomes; /* JobId -> NULL if it was done, else what to say */
    GHashTable *closed_owners;
    bool was_refused;
} Act;

static void record(Act *act, const Ad *job, char *complaint)
{
    JobId id = queued_id(job);

    g_hash_table_insert(act->outcomes, memory_dup(&id, sizeof id), complaint);
}

static bool applies(const Action *action, const Ad *job)
{
    return action->statuses & 1U << queued_status(job);
}

/* A write of its own takes a reason, and tells why it is refused. */
static void act_on_one(Act *act, const Ad *job)
{
    g_autofree char *order = g_strjoin(" ", act->action->verb, act->reason, NULL);
    const char *owner = ad_string_or_empty(job, ATTR_Owner);
    JobIdText id = job_id_text(queued_id(job));
    g_autoptr(GError) refusal = NULL;
    /* Only its LeaveJobInQueue can have kept such a job in the queue. */
    bool lets_go = act->action == &forced_removal || queued_status(job) == STATUS_COMPLETED;
    int result = g_hash_table_contains(act->closed_owners, owner) ? -EACCES
                 : lets_go ? queued_write(act->tree, job, "ad", "LeaveJobInQueue = false", &refusal)
                           : queued_write(act->tree, job, "ctl", order, &refusal);

    if (result == 0) {
        record(act, job, NULL);
    } else if (result == -EACCES) {
        g_hash_table_add(act->closed_owners, g_strdup(owner));
        record(act, job,
               g_strdup_printf("Permission denied to %s job %s", act->action->verb, id.text));
    } else {
        tool_report(refusal);
        act->was_refused = true;
        record(act, job, g_strdup_printf("Couldn't %s job %s", act->action->verb, id.text));
    }
}

/* DAGs go first, so that they submit no more, and running jobs last, so that what they give up
 * starts none of the others. */
static int turn_of(const Ad *job)
{
    return queued_is_dag(job) ? 0 : queued_status(job) == STATUS_RUNNING ? 2 : 1;
}

static void act_on_each(Act *act, const GPtrArray *jobs)
{
    for (int turn = 0; turn <= 2; turn++)
        for (guint i = 0; i < jobs->len; i++)
            if (turn_of(jobs->pdata[i]) == turn)
                act_on_one(act, jobs->pdata[i]);
}

static int act_on_many(Act *act, const GPtrArray *jobs, GError **error)
{
    g_autoptr(GPtrArray) after = ads_new();

    jobs_order_all(act->tree, act->action->verb, jobs);
    int result = query_queue(&act->query, act->tree, after, error);
    for (guint i = 0; result == 0 && i < jobs->len; i++) {
        const Ad *job = jobs->pdata[i];
        Ad **now = after->len
                       ? bsearch(&job, after->pdata, after->len, sizeof job, queued_compare_ids)
                       : NULL;
        if (now && applies(act->action, *now) &&
            ad_int(*now, ATTR_NumHolds, 0) == ad_int(job, ATTR_NumHolds, 0) &&
            (act->action != &vacation ||
             ad_int(*now, ATTR_NumJobStarts, 0) == ad_int(job, ATTR_NumJobStarts, 0)))
            act_on_one(act, *now);
        else
            record(act, job, NULL);
    }
    return result;
}

/* Scripts raise RequestMemory and then release the job, which here the raise has done. */
static bool was_released_by_raise(const Act *act, const Ad *job)
{
    return act->action == &release && queued_status(job) != STATUS_REMOVED &&
           ad_int(job, ATTR_LastHoldReasonCode, 0) == HOLD_MEMORY;
}

static int count_those_finished_since(Act *act, GError **error)
{
    g_autoptr(GPtrArray) finished = ads_new();
    int result = query_history(&act->query, act->tree, finished, error);

    for (guint i = 0; i < finished->len; i++)
        if (was_released_by_raise(act, finished->pdata[i]) ||
            (act->action == &forced_removal && queued_status(finished->pdata[i]) == STATUS_REMOVED))
            record(act, finished->pdata[i], NULL);
    return result;
}

static int carry_out(Act *act, GError **error)
{
    g_autoptr(GPtrArray) jobs = ads_new();
    g_autoptr(GPtrArray) wanted = g_ptr_array_new();
    int result = query_queue(&act->query, act->tree, jobs, error);

    for (guint i = 0; result == 0 && i < jobs->len; i++) {
        Ad *job = jobs->pdata[i];
        if (applies(act->action, job))
            g_ptr_array_add(wanted, job);
        else if (was_released_by_raise(act, job))
            record(act, job, NULL);
        else
            record(act, job,
                   g_strdup_printf("Job %s %s", job_id_text(queued_id(job)).text,
                                   act->action->inapplicable));
    }
    if (result == 0 && act->action == &release && wanted->len == 0)
        return count_those_finished_since(act, error);
    /* A job that was removed leaves at once here, so there is seldom anything left to force. */
    if (result == 0 && act->action == &forced_removal)
        result = count_those_finished_since(act, error);
    if (result == 0 && wanted->len > 1 && !act->reason)
        return act_on_many(act, wanted, error);
    act_on_each(act, wanted);
    return result;
}

/* Whether it was done to each job that was named by its id. */
static bool report_ids(const Act *act)
{
    bool all_done = true;

    for (guint i = 0; i < act->query.ids->len; i++) {
        JobId id = g_array_index(act->query.ids, JobId, i);
        const char *complaint = g_hash_table_lookup(act->outcomes, &id);
        bool was_found = g_hash_table_contains(act->outcomes, &id);

        if (!was_found)
            tool_say(stderr, "Job %s not found", job_id_text(id).text);
        else if (complaint)
            tool_say(stderr, "%s", complaint);
        else
            printf("Job %s %s\n", job_id_text(id).text, act->action->done);
        all_done &= was_found && !complaint;
    }
    return all_done;
}

static char *describe_group(const Query *query)
{
    GString *text = g_string_new(NULL);

    for (guint i = 0; i < query->clusters->len; i++)
        g_string_append_printf(text, "%s in cluster %u", text->len ? "," : "",
                               g_array_index(query->clusters, guint32, i));
    for (guint i = 0; i < query->users->len; i++)
        g_string_append_printf(text, "%s of user \"%s\"", text->len ? "," : "",
                               (char *)query->users->pdata[i]);
    for (guint i = 0; i < query->constraints->len; i++) {
        g_string_append(text, i ? " && (" : " matching constraint (");
        expr_print(query->constraints->pdata[i], text);
        g_string_append_c(text, ')');
    }
    return g_string_free(text, FALSE);
}

static gboolean is_done(gpointer id G_GNUC_UNUSED, gpointer complaint, gpointer data)
{
    *(bool *)data |= !complaint;
    return !complaint;
}

static int report_group(const Act *act, GError **error)
{
    g_autofree char *group = describe_group(&act->query);
    bool any_done = false;

    g_hash_table_find(act->outcomes, is_done, &any_done);
    if (any_done && !act->was_refused) {
        tool_say(stdout, "All jobs%s have been %s", group, act->action->done);
        return 0;
    }

    g_auto(Query) everything = query_new();
    g_autoptr(GPtrArray) jobs = ads_new();
    int result = query_queue(&everything, act->tree, jobs, error);
    if (result < 0)
        return result;
    if (jobs->len == 0)
        tool_say(stderr, "There are no jobs in the queue");
    else
        tool_say(stderr, "Couldn't find/%s all jobs%s", act->action->verb, group);
    return jobs->len > 0;
}

static int read_arguments(char **argv, Act *act, GError **error)
{
    g_autoptr(GPtrArray) words = g_ptr_array_new();
    const char *force_flag = act->action == &removal    ? "forcex"
                             : act->action == &vacation ? "fast"
                                                        : NULL;
    bool forces = false;
    const Flag flags[] = {
        QUERY_FLAGS(act->query),
        {"all", 1, "", flag_switch, &act->all},
        {"reason", 1, "TEXT", flag_text, &act->reason},
        {force_flag, 1, "", flag_switch, &forces},
        {0},
    };
    int result = flags_parse(argv, USAGE, flags, words, error);

    if (result < 0)
        return result;
    if (act->all && words->len + act->query.constraints->len > 0)
        return refuse(error, EINVAL, "can't mix -all with other constraints");
    if (!act->all && words->len + act->query.constraints->len == 0)
        return refuse(error, EINVAL, "You did not specify any jobs");
    if (forces && act->action == &vacation)
        tool_say(stderr, "WARNING: -fast has no effect here: the job has its grace time");
    else if (forces)
        act->action = &forced_removal;
    if (act->reason &&
        (act->action == &release || act->action == &suspension || act->action == &continuation)) {
        tool_say(stderr, "WARNING: the reason for a %s is not recorded", act->action->verb);
        act->reason = NULL;
    }
    return query_add_each(&act->query, words, error);
}

static int act_and_report(Act *act, char **argv, GError **error)
{
    g_autofree char *tree = NULL;
    int result = read_arguments(argv, act, error);

    if (result == 0)
        result = tree_named(act->query.tree_name, &tree, error);
    act->tree = tree;
    if (result == 0)
        result = carry_out(act, error);
    if (result < 0)
        return result;

    bool ids_done = report_ids(act);
    if (act->query.ids->len == 0 || query_names(&act->query) > act->query.ids->len)
        result = report_group(act, error);
    return result != 0 ? result : !ids_done;
}

static int run_action(const Action *action, char **argv, GError **error)
{
    g_auto(Query) query = query_new();
    g_autoptr(GHashTable) outcomes =
        g_hash_table_new_full(job_id_hash, g_int64_equal, g_free, g_free);
    g_autoptr(GHashTable) owners = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    Act act = {.action = action, .query = query, .outcomes = outcomes, .closed_owners = owners};

    return act_and_report(&act, argv, error);
}

#define ACTION_TOOL(tool, action)                                                                  \
    static int tool(char **argv, GError **error)                                                   \
    {                                                                                              \
        return run_action(&(action), argv, error);                                                 \
    }                                                                                              \
    TOOL(tool)

ACTION_TOOL(condor_hold, hold)
ACTION_TOOL(condor_release, release)
ACTION_TOOL(condor_rm, removal)
ACTION_TOOL(condor_suspend, suspension)
ACTION_TOOL(condor_continue, continuation)
ACTION_TOOL(condor_vacate_job, vacation)
