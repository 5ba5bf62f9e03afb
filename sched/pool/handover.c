/* Giving a job to the engine, and keeping what the engine has in step with later edits. */
#include <signal.h>

#include "sched/control.h"
#include "sched/core/index.h"
#include "sched/core/job_kind.h"
#include "sched/core/runtime.h"
#include "sched/dag/hooks.h"
#include "sched/match/claim.h"
#include "sched/policy/memory.h"
#include "sched/pool/model.h"
#include "sched/run/report.h"
#include "sched/run/run.h"

static char *digest(const GString *text)
{
    return g_compute_checksum_for_data(G_CHECKSUM_MD5, (const guchar *)text->str, text->len);
}

static char *digest_process(const Job *job)
{
    g_autoptr(GString) text = g_string_new(NULL);

    for (const Attribute *const *row = attributes_with(IS_PROCESS); *row; row++) {
        const Expr *expr = ad_get(job->ad, (*row)->name);
        if (expr)
            expr_print(expr, text);
        g_string_append_c(text, '\n');
    }
    for (char **variable = job_context(job)->environment; *variable; variable++)
        g_string_append_len(text, *variable, (gssize)strlen(*variable) + 1);
    return digest(text);
}

/* What the job's ad would gain if it were handed over now. */
static Ad *provisions(const Job *job)
{
    g_autoptr(GPtrArray) custom = job_custom_attributes(job);
    g_autoptr(GString) names = g_string_new(NULL);
    Ad *ad = ad_new(job->ad);

    for (guint i = 0; i < custom->len; i++)
        g_string_append_printf(names, i ? ",%s" : "%s", (char *)custom->pdata[i] + 1);
    ad_set_string(ad, NOTE_POOL_CUSTOM, names->str);
    for (guint kind = 0; kind < NEED_COUNT; kind++) {
        gint64 amount = pool_need(job, kind);
        ad_set(ad, need_kinds[kind].provisioned,
               amount > 0 ? expr_new_int(amount) : expr_new_undefined());
    }
    return ad;
}

/* NULL if the engine cannot take it. */
static char *digest_request(const Job *job, const Ad *provided, GError **error)
{
    g_autoptr(GString) text = g_string_new(NULL);

    return pool_describe(job_sched(job)->pool->pool, provided, text, error) < 0 ? NULL
                                                                                : digest(text);
}

static char *digest_request_now(const Job *job)
{
    g_autoptr(Ad) provided = provisions(job);
    char *request = digest_request(job, provided, NULL);

    return request ? request : g_strdup("");
}

void pool_hold_refused(Job *job, const char *reason)
{
    const char *request = job->claim ? ad_string(job->ad, NOTE_POOL_REQUEST) : "";

    job_set_string(job, NOTE_POOL_REFUSED, request);
    job_apply(job, EVENT_HOLD, (Cause){.reason = reason, .hold_code = HOLD_CANNOT_RUN});
}

/* The engine keeps the job, so our run goes on, and no report of an end counts this time. */
static void count_lost_time(Job *job)
{
    Run *run = job->run;

    runtime_add_run(job, &run->usage, sched_now_us(job_sched(job)) - job_int(job, NOTE_STARTED_US),
                    false);
    report_add_run(job, true);
    run->has_ended = false;
    run->usage.user_cpu_us = run->usage.system_cpu_us = -1;
    job_unset(job, NOTE_STARTED_US);
}

void pool_make_wait(Job *job)
{
    g_autofree char *name = g_strdup_printf("%c%s", POOL_WAITING_MARK, job_id_text(job->id).text);

    if (job_slot(job) && run_is_current(job))
        count_lost_time(job);
    job_set_string(job, NOTE_SLOT, name);
    job_unset(job, ATTR_CurrentMemoryUsage);
    job_rename_attribute(job, ATTR_RemoteHost, ATTR_LastRemoteHost);
    job_reindex(job);
}

void pool_hand_over(Job *job)
{
    g_autoptr(Ad) provided = provisions(job);
    g_autoptr(GError) error = NULL;
    g_autofree char *request = digest_request(job, provided, &error);
    g_autofree char *process = digest_process(job);
    g_auto(GStrv) words = NULL;

    if (request) {
        g_autofree char *like = job_kind_name(job->ad);
        job_set_string(job, NOTE_POOL_NAME,
                       ad_string(job->ad, ATTR_Name) ?: ad_string(job->ad, ATTR_JobBatchName) ?: like);
        bundling_offer(job, like);
        job_set_string(job, NOTE_POOL_CUSTOM, ad_string(provided, NOTE_POOL_CUSTOM));
        for (guint kind = 0; kind < NEED_COUNT; kind++) {
            const char *name = need_kinds[kind].provisioned;
            if (ad_defined(provided, name))
                job_set_int(job, name, ad_int(provided, name, 0));
            else
                job_unset(job, name);
        }
        job_set_string(job, NOTE_POOL_REQUEST, request);
        job_set_string(job, NOTE_POOL_PROCESS, process);
        job_unset(job, ATTR_EngineJobId);
        job_count(job, ATTR_NumJobMatches);
        pool_make_wait(job);
        run_arguments(job, &words, &error);
    }
    if (error)
        pool_hold_refused(job, error->message);
}

static bool reads(const Job *job, const char *note, const char *text)
{
    return g_strcmp0(ad_string(job->ad, note), text) == 0;
}

bool pool_run_is_outdated(const Job *job)
{
    g_autofree char *process = digest_process(job);

    return job_flag(job, NOTE_FORGETTING) || job_expr(job, NOTE_WAITING) ||
           pool_runs_here(job->ad) || !reads(job, NOTE_POOL_PROCESS, process);
}

static bool must_stop(const Job *job)
{
    if (job->state != JOB_IDLE)
        return job->state != JOB_HELD || !job_flag(job, NOTE_POOL_HELD);
    return pool_run_is_outdated(job);
}

static bool must_withdraw(const Job *job)
{
    g_autofree char *request = digest_request_now(job);

    return dag_holds_back(job) || queue_pause(job_sched(job)).has_begun ||
           !reads(job, NOTE_POOL_REQUEST, request);
}

static void settle_waiting(Job *job)
{
    bool stops = must_stop(job);
    bool withdraws = !stops && job->state == JOB_IDLE && must_withdraw(job);

    Pause pause = queue_pause(job_sched(job));
    if (pause.is_set && !pause.has_begun)
        job_wake_at(job, clock_time_of(job_sched(job), pause.from_s * G_USEC_PER_SEC));
    if ((stops || withdraws) && !run_is_current(job))
        claim_give_up(job); /* handed over since the last commit, so the engine knows nothing */
    else if (stops)
        job_set_int(job, NOTE_STOPPING, SIGTERM);
    else if (withdraws)
        job_set_bool(job, NOTE_POOL_WITHDRAW, true);
    else if (job->state == JOB_IDLE && job_flag(job, NOTE_POOL_HELD))
        job_set_bool(job, NOTE_POOL_RELEASE, true);
    if (job->state != JOB_HELD)
        job_unset(job, NOTE_POOL_HELD);
}

static void forget_engine(Job *job)
{
    static const char *const notes[] = {NOTE_POOL_CUSTOM,   NOTE_POOL_PROCESS,  NOTE_POOL_REQUEST,
                                        NOTE_POOL_REASON,   NOTE_POOL_HELD,     NOTE_POOL_RELEASE,
                                        NOTE_POOL_HOPELESS, NOTE_POOL_WITHDRAW, NOTE_POOL_NAME,
                                        NOTE_POOL_SECONDS};

    for (guint i = 0; i < G_N_ELEMENTS(notes); i++)
        job_unset(job, notes[i]);
}

static void settle_refused(Job *job)
{
    g_autofree char *request = job->state == JOB_HELD ? digest_request_now(job) : NULL;

    if (request && reads(job, NOTE_POOL_REFUSED, request))
        return;
    job_unset(job, NOTE_POOL_REFUSED);
    if (request)
        job_apply(job, EVENT_RELEASE, (Cause){.reason = "what it asks for has changed"});
}

void pool_queue(Job *job, bool may_start)
{
    if (!job->claim && ad_string(job->ad, NOTE_POOL_CUSTOM))
        forget_engine(job);
    if (job_is_foreign(job)) {
        foreign_settle(job);
        return;
    }
    if (ad_string(job->ad, NOTE_POOL_REFUSED))
        settle_refused(job);

    if (may_start) {
        pool_refresh_machines(job_sched(job)->pool->pool);
        pending_join(job);
    } else {
        pending_leave(job);
    }
    if (job->claim && !job_slot(job) && !job_int(job, NOTE_STOPPING))
        settle_waiting(job);
}

int pool_check_order(const Job *job, JobEvent event, GError **error)
{
    PoolFacts facts = pool_facts_of(job);

    if (job_is_foreign(job) && foreign_check_order(job, event, error) < 0)
        return -EBUSY;
    if (job->state != JOB_RUNNING || job_is_dag(job) || bundling_facts(job).is_task ||
        (event == EVENT_SUSPEND ? facts.can_suspend : event != EVENT_SIGNAL || facts.can_signal))
        return 0;

    g_autofree char *hold = job_echo(job, "hold", "ctl");
    g_autofree char *cure = g_strdup_printf("to give up this run instead: %s", hold);
    return refuse_with_cure(error, EBUSY, cure, "job %s runs in %s, which lets no owner %s a job",
                            job_id_text(job->id).text, facts.title,
                            event == EVENT_SUSPEND ? "suspend" : "signal");
}

int pool_resize(Job *job, gint64 memory_mib, GError **error)
{
    if (pool_room_mib(job) > 0)
        return resize_in_place(job, memory_mib, error);

    g_autofree char *hold = job_echo(job, "hold", "ctl");
    g_autofree char *cure = g_strdup_printf("give up this run first: %s", hold);

    return refuse_with_cure(error, EBUSY, cure,
                            "RequestMemory: job %s is running, and %s cannot resize it in place",
                            job_id_text(job->id).text, pool_facts_of(job).title);
}
