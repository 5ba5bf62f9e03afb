
#include "conf/backport.h"
#include "sched/core/edit.h"
#include "sched/core/placement.h"
#include "sched/dag/hooks.h"
#include "sched/match/group.h"
#include "sched/match/limit.h"
#include "sched/policy/after.h"
#include "sched/policy/memory.h"
#include "sched/why/analysis.h"
#include "sched/why/clauses.h"
#include "sched/why/idle.h"
#include "sched/why/limited.h"
#include "sched/why/say.h"

#define AWAITED_MAX 10000
#define JOBS_AT_ONCE 64
#define ROUNDS_AT_ONCE 50
#define FIRST_OF_A_CLUSTER 16

typedef struct {
    JobId job; /* first, for job_id_hash() */
    JobId culprit;
} Answer;

struct StuckSearch {
    /* For the jobs in `ahead`, "none" holds only once all of them have been looked at. */
    GHashTable *answers;
    GArray *ahead; /* JobId: the job in hand, then those that it has been found to wait for */
    guint done;
};

StuckSearch *stuck_search_new(void)
{
    StuckSearch *search = g_new(StuckSearch, 1);

    *search = (StuckSearch){g_hash_table_new_full(job_id_hash, g_int64_equal, g_free, NULL),
                            g_array_new(FALSE, FALSE, sizeof(JobId)), 0};
    return search;
}

void stuck_search_free(StuckSearch *search)
{
    g_hash_table_unref(search->answers);
    g_array_unref(search->ahead);
    g_free(search);
}

static bool may_come_true(const Job *job, Expr *policy)
{
    return policy && condition_may_come_true(
                         (Condition){job->ad, job->ad, policy, sched_date_s(job_sched(job))});
}

static bool may_be_released_by_policy(const Job *job)
{
    gint64 code = job_int(job, ATTR_HoldReasonCode);

    if (code == HOLD_BY_USER || code == HOLD_SUBMITTED || code == HOLD_AFTER)
        return false;
    return (may_come_true(job, job_expr(job, ATTR_PeriodicRelease)) ||
            may_come_true(job, job_sched(job)->config->system_periodic_release)) &&
           memory_check_release(job, NULL) == 0;
}

/* For reasons of its own. */
static bool needs_person(const Job *job)
{
    if (job->state == JOB_HELD)
        return !dag_is_stuck(job) && !may_be_released_by_policy(job);
    if (job->state != JOB_IDLE)
        return job->state == JOB_DRAFT || job->state == JOB_SUSPENDED;
    if (job_is_dag(job))
        return false;
    return dag_holds_back(job) || limit_is_hopeless(job) || placement_of(job)->needs_person(job);
}

static GPtrArray *awaited_by(const Job *job)
{
    GPtrArray *jobs = after_waiting(job, AWAITED_MAX, NULL);

    dag_add_awaited(job, AWAITED_MAX, jobs);
    return jobs;
}

static void note(StuckSearch *search, JobId job, JobId culprit)
{
    g_hash_table_add(search->answers, memory_dup(&(Answer){job, culprit}, sizeof(Answer)));
}

/* Gives a culprit if one is known, and otherwise adds to what is ahead. */
static const Job *look_at(StuckSearch *search, const Job *job)
{
    if (needs_person(job))
        return job;

    g_autoptr(GPtrArray) awaited = awaited_by(job);
    for (guint i = 0; i < awaited->len; i++) {
        JobId id = job_id(awaited->pdata[i]);
        const Answer *known = g_hash_table_lookup(search->answers, &id);
        const Job *culprit = known ? queue_find(job_sched(job), known->culprit) : NULL;

        /* The answer may be from an earlier turn of the loop. */
        if (culprit && needs_person(culprit))
            return culprit;
        if (!known) {
            note(search, id, JOB_ID_NONE);
            g_array_append_val(search->ahead, id);
        }
    }
    return NULL;
}

static void start_over(StuckSearch *search, bool is_unfinished)
{
    for (guint i = 0; is_unfinished && i < search->ahead->len; i++)
        g_hash_table_remove(search->answers, &g_array_index(search->ahead, JobId, i));
    g_array_set_size(search->ahead, 0);
    search->done = 0;
}

int stuck_search(StuckSearch *search, const Job *job, const Job **culprit)
{
    *culprit = NULL;
    /* Nearly all of a long queue waits only for room. */
    if (job->state == JOB_IDLE && group_can_start(job->group))
        return 0;
    if (search->ahead->len == 0 || g_array_index(search->ahead, JobId, 0) != job->id) {
        start_over(search, true);
        g_array_append_val(search->ahead, job->id);
    }
    for (guint i = 0; !*culprit && search->done < search->ahead->len; i++) {
        if (i == JOBS_AT_ONCE)
            return -EAGAIN;

        const Job *next =
            queue_find(job_sched(job), g_array_index(search->ahead, JobId, search->done++));
        if (next && !job_state_is_finished(next->state))
            *culprit = look_at(search, next);
    }
    start_over(search, *culprit != NULL);
    if (job_expr(job, NOTE_WAITING))
        note(search, job->id, *culprit ? (*culprit)->id : JOB_ID_NONE);
    return 0;
}

const Job *job_culprit(const Job *job)
{
    StuckSearch *search = stuck_search_new();
    const Job *culprit = NULL;

    for (guint round = 0; round < ROUNDS_AT_ONCE; round++)
        if (stuck_search(search, job, &culprit) == 0)
            break;
    stuck_search_free(search);
    return culprit;
}

char *job_why_line(const Job *job)
{
    g_autoptr(GString) why = g_string_new(NULL);

    job_why_alone(job, why);
    return g_strndup(why->str, strcspn(why->str, "\n"));
}

void say_culprit(const Job *job, GString *out)
{
    const Job *culprit = job_expr(job, NOTE_WAITING) ? job_culprit(job) : NULL;

    if (!culprit || culprit == job)
        return;

    g_autofree char *label = job_label(culprit), *why = job_file(culprit, "why");
    say(out, "It waits behind job %s, which is %s and needs a person.", label,
        job_state_name(culprit->state));
    say_command(out, "To see what stops that job:", g_strconcat("cat ", why, NULL));
}

bool job_stands_for_others(const Job *job)
{
    return job_id_proc(job->id) < FIRST_OF_A_CLUSTER ||
           (job->group && job == group_head(job->group));
}

bool idle_never_starts(const Job *job)
{
    return analysis_of(job).verdict <= NEVER_AFTER;
}

bool job_never_starts(const Job *job)
{
    if (job->state != JOB_IDLE && job->state != JOB_HELD)
        return false;
    if (job_int(job, ATTR_HoldReasonCode) == HOLD_AFTER)
        return true;
    if (job_is_dag(job) || group_can_start(job->group))
        return false;
    return limit_is_hopeless(job) || placement_of(job)->never_starts(job);
}

bool job_meets_closed_slot(const Job *job)
{
    if (placement_of(job)->is_remote || job_is_dag(job))
        return false;

    Analysis analysis = analysis_of(job);
    return analysis.verdict == NEVER_START &&
           expr_is_literal(condition_start(job, analysis.slot, analysis.view).expr);
}

char *job_never_warning(const Job *job)
{
    g_autofree char *label = job_label(job), *why = job_file(job, "why");
    g_autofree char *reason = job_int(job, ATTR_HoldReasonCode) == HOLD_AFTER
                                  ? g_strdup(ad_string(job->ad, ATTR_HoldReason))
                                  : limited_describe(job) ?: placement_of(job)->describe_idle(job);

    return g_strdup_printf("job %s will never start as things stand: %s; see %s", label, reason,
                           why);
}
