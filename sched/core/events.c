#include "sched/core/events.h"

#include "sched/core/edit.h"
#include "sched/core/quota.h"
#include "sched/core/transaction.h"
#include "sched/store/store.h"

#define EVENT_DETAIL_MAX 1000
#define EVENTS_BETWEEN_TRIMS 64
/* Past this, a log loses its older half. */
#define LOG_BYTES_MAX ((gsize)256 * 1024)

typedef struct {
    JobId job;
    LogEntry entry;
} PendingEntry;

struct Events {
    GArray *pending;     /* Event */
    GArray *log_entries; /* PendingEntry */
    guint64 last;        /* the number of the last that was committed */
};

static void clear_event(gpointer data)
{
    g_free((char *)((Event *)data)->detail);
}

static void clear_pending_entry(gpointer data)
{
    ad_unref(((PendingEntry *)data)->entry.facts);
}

void events_init(Sched *sched)
{
    sched->events = g_new0(Events, 1);
    sched->events->pending = g_array_new(FALSE, FALSE, sizeof(Event));
    g_array_set_clear_func(sched->events->pending, clear_event);
    sched->events->log_entries = g_array_new(FALSE, FALSE, sizeof(PendingEntry));
    g_array_set_clear_func(sched->events->log_entries, clear_pending_entry);
}

void events_clear(Sched *sched)
{
    g_array_unref(sched->events->pending);
    g_array_unref(sched->events->log_entries);
    g_free(sched->events);
}

guint events_pending(const Sched *sched)
{
    return sched->events->pending->len;
}

void events_truncate(Sched *sched, guint count)
{
    g_array_set_size(sched->events->pending, count);
}

void events_add(const Job *job, const char *name, const char *detail)
{
    Sched *sched = job_sched(job);
    Event event = {sched->events->last + sched->events->pending->len + 1, sched_date_us(sched),
                   job->id, name, g_strndup(detail, MIN(strlen(detail), EVENT_DETAIL_MAX))};

    g_array_append_val(sched->events->pending, event);
}

static void copy_facts(const Job *job, const char *const *names, Ad *facts)
{
    for (; *names; names++) {
        Expr *expr = job_expr(job, *names);
        if (expr && expr_is_literal(expr))
            ad_set(facts, *names, expr_ref(expr));
        else if (expr)
            ad_set_int(facts, *names, job_number(job, *names, NULL, 0));
    }
}

/* The job's own attributes are peaks over all of its runs; a log entry is about one. */
static void add_run_usage(const Job *job, Ad *facts)
{
    if (!run_is_current(job))
        return;

    const Usage *usage = &job->run->usage;
    const struct {
        const char *name;
        gint64 value;
    } peaks[] = {
        {ATTR_MemoryUsage, usage->peak_memory_kib < 0 ? -1 : kib_to_mib(usage->peak_memory_kib)},
        {ATTR_ImageSize, usage->peak_image_kib},
        {ATTR_ResidentSetSize, usage->peak_resident_kib},
        {ATTR_ProportionalSetSizeKb, usage->peak_proportional_kib},
        {ATTR_DiskUsage, usage->peak_disk_kib},
    };
    for (guint i = 0; i < G_N_ELEMENTS(peaks); i++)
        if (peaks[i].value >= 0)
            ad_set_int(facts, peaks[i].name, peaks[i].value);
}

static Ad *gather_facts(const Job *job, LogKind kind)
{
    static const char *const of_hold[] = {ATTR_HoldReasonCode, ATTR_HoldReasonSubCode, NULL};
    static const char *const of_slot[] = {
        ATTR_NumJobStarts,      ATTR_RequestCpus,     ATTR_RequestMemory,
        ATTR_RequestDisk,       ATTR_CpusProvisioned, ATTR_DiskProvisioned,
        ATTR_MemoryProvisioned, ATTR_RemoteHost,      NULL};
    static const char *const of_end[] = {ATTR_ExitCode,
                                         ATTR_ExitSignal,
                                         ATTR_RemoteUserCpu,
                                         ATTR_RemoteSysCpu,
                                         ATTR_CumulativeRemoteUserCpu,
                                         ATTR_CumulativeRemoteSysCpu,
                                         NULL};
    bool ends_run = kind == LOG_EVICTED || kind == LOG_TERMINATED;
    Ad *facts = ad_new(NULL);

    if (kind == LOG_HELD)
        copy_facts(job, of_hold, facts);
    if (ends_run || kind == LOG_EXECUTING)
        copy_facts(job, of_slot, facts);
    if (ends_run)
        copy_facts(job, of_end, facts);
    if (ends_run && run_is_current(job))
        ad_set_real(facts, ATTR_RunSeconds,
                    job->run->has_ended
                        ? ad_real(job->ad, ATTR_LastRemoteWallClockTime, 0)
                        : (double)(sched_now_us(job_sched(job)) - job_int(job, NOTE_STARTED_US)) /
                              G_USEC_PER_SEC);
    if (ends_run || kind == LOG_IMAGE_SIZE)
        add_run_usage(job, facts);
    return facts;
}

void job_log_note_entry(Job *job)
{
    job_touch(job);
    job->before->logged = true;
    if (ad_string(job->ad, ATTR_UserLog))
        job_count(job, NOTE_UNWRITTEN);
}

void job_log_add(Job *job, LogKind kind, const char *reason)
{
    Sched *sched = job_sched(job);
    /* What follows from a run's end has that date, however late the daemon hears of it. */
    gint64 ended_us = run_is_current(job) ? job->run->ended_us : 0;
    PendingEntry pending = {job->id,
                            {kind, ended_us ?: sched_date_us(sched), gather_facts(job, kind)}};

    if (reason && *reason)
        ad_set_string(pending.entry.facts, ATTR_Reason, reason);
    g_array_append_val(sched->events->log_entries, pending);
    job_log_note_entry(job);
}

guint job_log_unwritten(const Job *job)
{
    return (guint)job_int(job, NOTE_UNWRITTEN);
}

void job_log_written(Job *job, guint count, const char *problem)
{
    if (count < job_log_unwritten(job))
        job_set_int(job, NOTE_UNWRITTEN, job_log_unwritten(job) - count);
    else
        job_unset(job, NOTE_UNWRITTEN);
    if (problem)
        job_set_string(job, NOTE_LOG_PROBLEM, problem);
    transaction_flush_soon(job_sched(job));
}

static void load_log(void *sched, JobId id, gsize bytes)
{
    Job *job = queue_find(sched, id);

    if (!job)
        return;
    job->log_bytes = (guint32)MIN(bytes, G_MAXINT32);
    quota_count(job);
    if (bytes > LOG_BYTES_MAX) {
        job_touch(job);
        job->before->logged = true;
    }
}

void events_load(Sched *sched)
{
    sched->events->last = store_last_event(sched->store);
    store_each_log(sched->store, load_log, sched);
}

/* Entries that have yet to reach UserLog are kept. */
static void bound_log(Job *job)
{
    Store *store = job_sched(job)->store;
    gsize bytes = store_log_bytes(store, job->id);

    if (bytes > LOG_BYTES_MAX) {
        store_trim_log(store, job->id, LOG_BYTES_MAX / 2, MAX(job_log_unwritten(job), 1));
        bytes = store_log_bytes(store, job->id);
    }
    job->log_bytes = (guint32)MIN(bytes, G_MAXINT32);
}

void events_save(Sched *sched)
{
    guint64 newest = sched->events->last + sched->events->pending->len;
    guint64 kept = (guint64)MAX(sched->config->events, 1);

    for (guint i = 0; i < sched->events->pending->len; i++)
        store_add_event(sched->store, &g_array_index(sched->events->pending, Event, i));
    if (newest > kept &&
        (kept < EVENTS_BETWEEN_TRIMS * 16 ||
         newest / EVENTS_BETWEEN_TRIMS != sched->events->last / EVENTS_BETWEEN_TRIMS))
        store_trim_events(sched->store, newest - kept);

    for (guint i = 0; i < sched->events->log_entries->len; i++) {
        const PendingEntry *pending = &g_array_index(sched->events->log_entries, PendingEntry, i);
        store_add_log_entry(sched->store, pending->job, &pending->entry);
    }
    for (guint i = 0; i < sched->transaction->jobs->len; i++) {
        Job *job = sched->transaction->jobs->pdata[i];
        if (job->before->logged && (sched->events->log_entries->len > 0 || job->log_bytes > 0))
            bound_log(job);
    }
}

void events_reset(Sched *sched, bool committed)
{
    guint64 last = sched->events->last + (committed ? events_pending(sched) : 0);

    /* Fresh arrays, so that one huge commit does not keep its memory. */
    events_clear(sched);
    events_init(sched);
    sched->events->last = last;
}

guint64 queue_last_event(const Sched *sched)
{
    return sched->events->last;
}

void queue_each_event(Sched *sched, guint64 after, guint most, EventVisitor visit, void *data)
{
    store_each_event(sched->store, after, most, visit, data);
}

static void clear_entry(gpointer data)
{
    ad_unref(((LogEntry *)data)->facts);
}

guint64 job_log_length(const Job *job)
{
    /* Every entry but the first comes with a change of state, or after one. */
    bool has_rows = job_expr(job, ATTR_LastJobStatus) || job->state != JOB_IDLE;

    if (job->state == JOB_DRAFT)
        return 0;
    return 1 + (has_rows ? store_last_log_entry(job_sched(job)->store, job->id) : 0);
}

GArray *job_log_from(const Job *job, guint64 from)
{
    GArray *entries = g_array_new(FALSE, FALSE, sizeof(LogEntry));

    g_array_set_clear_func(entries, clear_entry);
    /* The first entry follows from the ad, which saves a row for each queued job. */
    if (from == 0 && job_expr(job, ATTR_QDate)) {
        LogEntry submitted = {LOG_SUBMITTED, job_int(job, ATTR_QDate) * G_USEC_PER_SEC,
                              ad_new(NULL)};
        copy_facts(job, (const char *const[]){ATTR_DAGNodeName, NULL}, submitted.facts);
        g_array_append_val(entries, submitted);
    }

    guint place = entries->len;
    guint64 length = job_log_length(job);
    from = MAX(from, 1);
    if (from < length)
        store_read_log(job_sched(job)->store, job->id, from, entries);
    if (entries->len > place && from + entries->len - place < length) {
        g_autofree char *text = g_strdup_printf("%" G_GUINT64_FORMAT " older entries were dropped",
                                                length - from - (entries->len - place));
        LogEntry gap = {LOG_GENERIC, g_array_index(entries, LogEntry, place).time_us, ad_new(NULL)};
        ad_set_string(gap.facts, ATTR_Reason, text);
        g_array_insert_val(entries, place, gap);
    }
    return entries;
}
