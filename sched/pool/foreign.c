/* Jobs that were submitted to the pool without jobfs. The engine has the last word on their state:
 * what a person does to one here shows at once, goes to the engine as an order, and is put right by
 * the next report if the engine denies it. */
#include <unistd.h>

#include "conf/backport.h"
#include "sched/core/events.h"
#include "sched/core/index.h"
#include "sched/core/runtime.h"
#include "sched/core/transaction.h"
#include "sched/edit/write.h"
#include "sched/match/claim.h"
#include "sched/policy/advice.h"
#include "sched/policy/exit.h"
#include "sched/pool/model.h"
#include "sched/run/report.h"
#include "sched/run/run.h"

static void remember(const Job *job)
{
    GHashTable *known = job_sched(job)->pool->foreign;
    const char *id = ad_string(job->ad, ATTR_EngineJobId);
    const JobId *before = g_hash_table_lookup(known, id);

    if (!before || *before != job->id)
        g_hash_table_insert(known, g_strdup(id), memory_dup(&job->id, sizeof job->id));
}

static Job *find(Sched *sched, const char *engine_id)
{
    const JobId *id = g_hash_table_lookup(sched->pool->foreign, engine_id);
    Job *job = id ? queue_find(sched, *id) : NULL;

    return job && job->claim ? job : NULL;
}

static void copy_attribute(const char *name, Expr *expr, void *job)
{
    job_set(job, name, expr_ref(expr));
}

static void take_ad(Job *job, const Ad *ad)
{
    gint64 queued_s = job_int(job, ATTR_QDate);

    ad_each(ad, copy_attribute, job);
    /* Slurm dates a job anew when it requeues it. */
    if (queued_s)
        job_set_int(job, ATTR_QDate, queued_s);
    if (!job_expr(job, ATTR_RequestMemory))
        job_set_int(job, ATTR_RequestMemory, 0);
    for (guint kind = 0; kind < NEED_COUNT; kind++)
        if (kind <= NEED_MEMORY || pool_need(job, kind) > 0)
            job_set_int(job, need_kinds[kind].provisioned, pool_need(job, kind));
    job_reindex(job);
}

/* Such as slurm-123_4. A job that comes back to life takes the name from its earlier self. */
static void give_name(Job *job, const char *engine_id)
{
    g_autofree char *title = g_ascii_strdown(pool_facts_of(job).title, -1);
    g_autofree char *name = g_strconcat(title, "-", engine_id, NULL);
    g_autoptr(Expr) expr = expr_new_string(name);
    Job *earlier = queue_find_named(job_sched(job), job->owner->uid, name);

    if (earlier && job_is_foreign(earlier))
        write_expr(job_owner(earlier), earlier, ATTR_Name, NULL, NULL);
    write_expr(job_owner(job), job, ATTR_Name, expr, NULL);
}

static Job *add(Sched *sched, const ForeignReport *report)
{
    g_autoptr(Context) context = context_with_environment(
        &(Context){.uid = geteuid(), .gid = getegid(), .umask = 022}, NULL);
    Origin origin = {.context = context, .directory = "/"};
    g_autoptr(GError) error = NULL;
    Job *job = NULL;

    if (queue_add_clone(sched, &origin, &job, &error) < 0 && !job) {
        g_message("cannot show job %s of the pool: %s", report->place.id, error->message);
        return NULL;
    }
    give_name(job, report->place.id);
    job_set_bool(job, NOTE_POOL_FOREIGN, true);
    job_set_string(job, NOTE_POOL_ENGINE, pool_engine_name(sched->config->pool.engine));
    job_set_string(job, NOTE_POOL_CUSTOM, "");
    job_set_string(job, ATTR_Cmd, "unknown");
    job_set_string(job, ATTR_EngineJobId, report->place.id);
    job_set_string(job, ATTR_OnMemoryExceeded, on_exceeded_name(ON_EXCEEDED_HOLD));
    job_set_bool(job, NOTE_ACTION_CHOSEN, true);
    take_ad(job, report->ad);
    job_apply(job, EVENT_SUBMIT, (Cause){.reason = "without jobfs"});
    job_count(job, ATTR_NumJobMatches);
    pool_make_wait(job);
    remember(job);
    return job;
}

static void take_usage(Job *job, const Usage *usage)
{
    Sched *sched = job_sched(job);

    if (usage->peak_memory_kib < 0)
        return;
    if (job_slot(job) && run_is_current(job))
        sched->pool->started->usage(sched, job->run->id, usage);
    job_set_int(job, ATTR_MemoryUsage,
                MAX(job_int(job, ATTR_MemoryUsage), kib_to_mib(usage->peak_memory_kib)));
}

/* It came and went between two listings, so it has no Run. */
static void end_unseen(Job *job, const ForeignReport *report)
{
    gint64 started_us = report->place.started_us;
    gint64 run_us = started_us > 0 ? MAX(report->outcome->ended_us - started_us, 0) : 0;

    job_set_real(job, ATTR_RemoteWallClockTime, (double)run_us / G_USEC_PER_SEC);
    job_set_real(job, ATTR_LastRemoteWallClockTime, (double)run_us / G_USEC_PER_SEC);
    exit_apply(job, report->outcome);
    if (job_int(job, ATTR_NumJobStarts) == 1)
        report_add_run(job, false);
}

static void end(Job *job, const ForeignReport *report)
{
    Sched *sched = job_sched(job);
    Outcome outcome = *report->outcome;
    bool was_out_of_memory =
        job->state == JOB_HELD && job_int(job, ATTR_HoldReasonCode) == HOLD_MEMORY && !report->ad;

    if (was_out_of_memory)
        job_apply(job, EVENT_FAIL, (Cause){.reason = "it ran out of memory"});
    else if (report->place.state == PLACE_REMOVED)
        job_apply(job, EVENT_REMOVE, (Cause){.reason = report->place.reason});
    else
        pool_take_place(job, &report->place);
    if (report->place.reason && report->place.state != PLACE_REMOVED)
        job_set_string(job, ATTR_RunWarning, report->place.reason);
    if (outcome.cause != END_EXITED)
        job_apply(job, EVENT_FAIL, (Cause){.reason = report->place.reason});
    if (job_slot(job) && run_is_current(job)) {
        sched->pool->started->ended(sched, job->run->id, &outcome);
        return;
    }
    if (job_is_active(job))
        end_unseen(job, report);
    claim_give_up(job);
}

static bool denies(const ForeignReport *report, const char *verb)
{
    return report->refusal && g_str_has_prefix(report->refusal, verb);
}

/* No listing tells whether a job is suspended, so only a denial can put that right. */
static void take_denial(Job *job, const ForeignReport *report)
{
    job_set_string(job, NOTE_POOL_DENIAL, report->refusal);
    if (job->state == JOB_SUSPENDED && denies(report, "suspend"))
        job_apply(job, EVENT_CONTINUE, (Cause){.reason = report->refusal});
    else if (job->state == JOB_RUNNING && denies(report, "continue"))
        job_apply(job, EVENT_SUSPEND, (Cause){.reason = report->refusal});
    job_set_bool(job, NOTE_POOL_SUSPENDED, job->state == JOB_SUSPENDED);
}

void foreign_hear(void *data, const ForeignReport *report)
{
    Sched *sched = data;
    Job *job = find(sched, report->place.id);

    if (!job && (!report->ad || !(job = add(sched, report))))
        return;
    job_unset(job, NOTE_POOL_ORDERS);
    job_unset(job, NOTE_STOPPING);
    if (report->refusal)
        take_denial(job, report);
    if (report->ad)
        take_ad(job, report->ad);
    take_usage(job, &report->outcome->usage);
    if (report->has_ended || (job->state == JOB_REMOVED && report->lingers)) {
        end(job, report);
        g_hash_table_remove(sched->pool->foreign, report->place.id);
    } else if (job->state != JOB_REMOVED) {
        pool_take_place(job, &report->place);
    } else if (denies(report, "remove")) {
        /* It lives on, and so comes back as a new job. */
        claim_give_up(job);
        foreign_hear(sched, report);
    }
    if (!job_is_active(job))
        advice_update(job);
    transaction_flush_soon(sched);
}

static void add_order(Job *job, const char *line)
{
    g_autofree char *orders =
        g_strconcat(ad_string_or_empty(job->ad, NOTE_POOL_ORDERS), line, "\n", NULL);

    job_set_string(job, NOTE_POOL_ORDERS, orders);
    job_unset(job, NOTE_POOL_DENIAL);
}

/* Each case compares the job with a note of what the engine knows. */
void foreign_settle(Job *job)
{
    bool is_held = job->state == JOB_HELD;
    bool is_suspended = job->state == JOB_SUSPENDED;
    bool was_stopped = job_int(job, NOTE_STOPPING);
    g_autofree char *memory =
        g_strdup_printf("memory %" G_GINT64_FORMAT, pool_need(job, NEED_MEMORY));

    if (!job->claim || (job->state == JOB_REMOVED && job_flag(job, NOTE_POOL_WITHDRAW)))
        return;
    if (job->state == JOB_REMOVED) {
        add_order(job, "remove");
        job_set_bool(job, NOTE_POOL_WITHDRAW, true);
        return;
    }
    if (is_held && !job_flag(job, NOTE_POOL_HELD))
        add_order(job, "hold");
    else if (was_stopped)
        add_order(job, "evict");
    if (was_stopped) {
        job_unset(job, NOTE_STOPPING);
        pool_make_wait(job);
    }
    if (!job_is_active(job) && pool_need(job, NEED_MEMORY) != job_limit_mib(job)) {
        add_order(job, memory);
        job_set_int(job, ATTR_MemoryProvisioned, pool_need(job, NEED_MEMORY));
    }
    if (!is_held && job_flag(job, NOTE_POOL_HELD))
        add_order(job, "release");
    if (job_is_active(job) && is_suspended != job_flag(job, NOTE_POOL_SUSPENDED))
        add_order(job, is_suspended ? "suspend" : "continue");
    job_set_bool(job, NOTE_POOL_HELD, is_held);
    job_set_bool(job, NOTE_POOL_SUSPENDED, is_suspended);
}

void foreign_steer(const Job *job)
{
    remember(job);
    pool_follow(job_sched(job)->pool->pool, job->run->id, ad_string(job->ad, ATTR_EngineJobId),
                ad_string_or_empty(job->ad, NOTE_POOL_ORDERS));
}

int foreign_check_order(const Job *job, JobEvent event, GError **error)
{
    if (event != EVENT_RERUN)
        return 0;
    return refuse_with_cure(error, EBUSY, "submit it again",
                            "job %s was submitted to %s without jobfs, which has no copy of it",
                            job_id_text(job->id).text, pool_facts_of(job).title);
}

int pool_check_edit(const Job *job, const char *name, GError **error)
{
    const Attribute *row = attribute_find(name);

    /* An attribute that means nothing to us is only a label. */
    if (!job_is_foreign(job) || !row || row->effect == EFFECT_MEMORY || row->effect == EFFECT_NAME)
        return 0;
    /* `rm -r` unlinks these before its rmdir. */
    if (!job->claim && row->kind == KIND_CUSTOM && job_expr(job, row->name))
        return 0;
    return refuse_with_cure(error, EBUSY, "change it with the engine's own tools",
                            "%s: job %s was submitted to %s without jobfs, which can change only "
                            "its RequestMemory",
                            row->name, job_id_text(job->id).text, pool_facts_of(job).title);
}
