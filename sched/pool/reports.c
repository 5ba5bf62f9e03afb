/* What the engine reports of a job. Once it runs, it is a job like any other. */
#include <signal.h>

#include "sched/core/events.h"
#include "sched/core/transaction.h"
#include "sched/match/claim.h"
#include "sched/policy/periodic.h"
#include "sched/pool/model.h"
#include "sched/run/run.h"

static void start(Job *job, const RunPlace *place)
{
    const Sched *sched = job_sched(job);
    const char *machine =
        place->machine && *place->machine ? place->machine : pool_facts_of(job).title;
    g_autofree char *slot = pool_new_slot_name(sched, machine);
    g_autofree char *detail =
        g_strdup_printf("on %s with %" G_GINT64_FORMAT " MiB", machine, job_limit_mib(job));
    gint64 attempt = job_int(job, ATTR_NumJobMatches);

    job_set_string(job, NOTE_SLOT, slot);
    job_set_string(job, ATTR_RemoteHost, machine);
    job_apply(job, EVENT_START, (Cause){.reason = detail});
    /* It was counted at the hand-over, and names the run. */
    job_set_int(job, ATTR_NumJobMatches, attempt);
}

/* The time may become more exact with the job's end. */
static void date_start(Job *job, const RunPlace *place)
{
    if (job_is_active(job) && place->started_us > 0 &&
        place->started_us < sched_date_us(job_sched(job))) {
        job_set_int(job, NOTE_STARTED_US, clock_time_of(job_sched(job), place->started_us));
        job_set_int(job, ATTR_JobCurrentStartDate, place->started_us / G_USEC_PER_SEC);
    }
}

/* The engine has stopped it, and keeps it: so there is nothing for us to stop. */
static void apply_engines(Job *job, JobEvent event, Cause cause)
{
    job_apply(job, event, cause);
    job_unset(job, NOTE_STOPPING);
    pool_make_wait(job);
}

static void move(Job *job, const RunPlace *place)
{
    const char *title = pool_facts_of(job).title;
    const char *reason = place->reason ? place->reason : "no reason is given";
    g_autofree char *held = g_strdup_printf("%s holds it: %s", title, reason);
    g_autofree char *released = g_strdup_printf("it was released in %s", title);
    g_autofree char *evicted = g_strdup_printf("%s took it off its machine", title);

    if (place->state == PLACE_REMOVED) {
        job_apply(job, EVENT_REMOVE, (Cause){.reason = reason});
        return;
    }
    if (place->state == PLACE_HELD) {
        if (job_flag(job, NOTE_POOL_WITHDRAW) && job->state == JOB_IDLE)
            return;
        apply_engines(job, EVENT_HOLD,
                      (Cause){.reason = held,
                              .hold_code = place->hold_code ? place->hold_code : HOLD_BY_USER});
        job_set_bool(job, NOTE_POOL_HELD, true);
        return;
    }
    if (job_flag(job, NOTE_POOL_HELD)) {
        job_unset(job, NOTE_POOL_HELD);
        job_apply(job, EVENT_RELEASE, (Cause){.reason = released});
    }
    if (place->state == PLACE_RUNNING && job->state == JOB_IDLE)
        start(job, place);
    else if (place->state == PLACE_WAITING && job_is_active(job))
        apply_engines(job, EVENT_EVICT, (Cause){.reason = evicted});
    date_start(job, place);
}

static void set_or_unset(Job *job, const char *name, const char *text)
{
    if (text)
        job_set_string(job, name, text);
    else
        job_unset(job, name);
}

void pool_take_place(Job *job, const RunPlace *place)
{
    if (place->id && !job_expr(job, ATTR_EngineJobId)) {
        g_autofree char *detail =
            g_strdup_printf("as job %s of %s", place->id, pool_facts_of(job).title);
        job_set_string(job, ATTR_EngineJobId, place->id);
        events_add(job, "queued", detail);
    }
    set_or_unset(job, NOTE_POOL_REASON, place->reason);
    set_or_unset(job, NOTE_POOL_HOPELESS, place->is_hopeless ? "yes" : NULL);
    job_unset(job, NOTE_POOL_RELEASE);
    if (!job_int(job, NOTE_STOPPING)) {
        move(job, place);
    } else if (place->state == PLACE_RUNNING && !job_slot(job)) {
        /* For count_after_all(). */
        set_or_unset(job, ATTR_LastRemoteHost, place->machine);
        job_set_int(
            job, NOTE_STARTED_US,
            MIN(place->started_us ? clock_time_of(job_sched(job), place->started_us) : G_MAXINT64,
                sched_now_us(job_sched(job))));
    }
    /* Its time limits were not judged while it was unheard of. */
    job_unsettle(job);
    transaction_flush_soon(job_sched(job));
}

static void on_placed(void *data, RunId id, const RunPlace *place)
{
    Job *job = job_of_run(data, id);

    if (job)
        pool_take_place(job, place);
}

static void on_usage(void *data, RunId id, const Usage *usage)
{
    const Job *job = job_of_run(data, id);

    if (job && job_slot(job))
        ((Sched *)data)->pool->started->usage(data, id, usage);
}

static void on_exceeded(void *data, RunId id, const Usage *usage)
{
    ((Sched *)data)->pool->started->exceeded(data, id, usage);
}

static void end_unstarted(Job *job, const Outcome *outcome)
{
    bool is_wanted = job->state == JOB_IDLE && !job_int(job, NOTE_STOPPING) &&
                     !job_flag(job, NOTE_POOL_WITHDRAW);

    if (is_wanted && outcome->cause == END_SETUP_FAILED && !job_expr(job, ATTR_EngineJobId))
        pool_hold_refused(job, outcome->message);
    else if (is_wanted && outcome->cause == END_SETUP_FAILED)
        job_apply(job, EVENT_HOLD,
                  (Cause){.reason = outcome->message,
                          .hold_code = outcome->hold_code ? outcome->hold_code : HOLD_CANNOT_RUN});
    else if (is_wanted && outcome->cause == END_LOST && job_expr(job, ATTR_EngineJobId))
        periodic_evict(job, outcome->message ? outcome->message : "it was lost");
    if (is_wanted && outcome->cause == END_LOST && outcome->message)
        events_add(job, "lost", outcome->message);
    claim_give_up(job);
    transaction_flush_soon(job_sched(job));
}

/* An engine's figure may be from before the kill, and a write may have crossed with the start. */
static void mend_memory_kill(const Job *job, Outcome *outcome)
{
    gint64 given_mib = job_limit_mib(job);
    Usage *usage = &outcome->usage;

    usage->peak_memory_kib = MAX(usage->peak_memory_kib, (given_mib + 1) * 1024);
    if (job_flag(job, NOTE_POOL_WITHDRAW) &&
        request_memory_mib(job, NULL) >= kib_to_mib(usage->peak_memory_kib)) {
        outcome->cause = END_LOST;
        outcome->message = "it had started with its old request, and outgrew that";
    }
}

/* What was measured of this run missed its work, and would make bad advice. */
static void forget_figures(Job *job, const Outcome *outcome)
{
    for (const Attribute *const *row = attributes_with(IS_PEAK); *row; row++)
        job_unset(job, (*row)->name);
    job->run->usage = outcome->usage;
}

/* News from a pool lags, so a person's hold, or an eviction, may find the job done. Any signal but
 * SIGTERM goes ahead of the cancellation, and may have been what ended it. */
static bool ended_before_its_stop(const Job *job, const Outcome *outcome)
{
    bool would_run_again =
        job->state == JOB_IDLE ||
        (job->state == JOB_HELD && job_int(job, ATTR_HoldReasonCode) == HOLD_BY_USER);

    return outcome->cause == END_EXITED && job_int(job, NOTE_STOPPING) == SIGTERM &&
           would_run_again && job_expr(job, NOTE_STARTED_US) && !pool_run_is_outdated(job);
}

static void count_after_all(Job *job)
{
    g_autofree char *machine =
        g_strdup(ad_string(job->ad, job_slot(job) ? ATTR_RemoteHost : ATTR_LastRemoteHost));
    RunPlace place = {.machine = machine,
                      .started_us =
                          job_int(job, NOTE_STARTED_US) - clock_time_of(job_sched(job), 0)};
    gint64 starts = job_int(job, ATTR_NumJobStarts) + !job_slot(job);

    job_unset(job, NOTE_STOPPING);
    job_apply(job, EVENT_RELEASE, (Cause){.reason = "it had ended before the hold reached it"});
    start(job, &place);
    date_start(job, &place);
    job_set_int(job, ATTR_NumJobStarts, starts);
}

static void on_ended(void *data, RunId id, const Outcome *outcome)
{
    Job *job = job_of_run(data, id);
    Outcome mended = *outcome;

    if (job && ended_before_its_stop(job, outcome))
        count_after_all(job);
    if (job && !job_slot(job)) {
        end_unstarted(job, outcome);
    } else if (job) {
        if (outcome->cause == END_MEMORY)
            mend_memory_kill(job, &mended);
        if (outcome->cause == END_EXITED && outcome->message && outcome->usage.peak_memory_kib < 0)
            forget_figures(job, outcome);
        /* The two clocks are different machines'. */
        if (mended.ended_us > 0)
            mended.ended_us =
                MAX(mended.ended_us, job_int(job, NOTE_STARTED_US) - clock_time_of(data, 0));
        /* No daemon was there to stop it. */
        if (mended.cause == END_EXITED && mended.ended_us > 0 && run_deadline_us(job) &&
            MIN(clock_time_of(data, mended.ended_us), sched_now_us(data)) > run_deadline_us(job))
            mended.cause = END_TIME;
        ((Sched *)data)->pool->started->ended(data, id, &mended);
        if (mended.cause == END_EXITED)
            bundling_learn(job);
    }
}

static void on_machines_changed(void *data)
{
    pool_take_machines(data);
    transaction_flush_soon(data);
}

static bool awaits_machines(void *data)
{
    return g_hash_table_size(((Sched *)data)->pool->hopeless) > 0;
}

const PoolListener pool_listener = {{.usage = on_usage, .exceeded = on_exceeded, .ended = on_ended},
                                    on_placed,
                                    on_machines_changed,
                                    awaits_machines,
                                    foreign_hear};
