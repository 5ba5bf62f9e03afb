/* A job may get stuck through a change to another job or to a slot, so the readers' jobs are looked
 * at again after commits: in slices, and seldom enough to take a small part of the loop's time. */
#include "fs/files/stuck.h"

#include "conf/backport.h"
#include "conf/refusal.h"
#include "sched/job.h"
#include "sched/queue.h"

#define PAUSE_MIN_US 200000
#define PAUSE_PER_WORK 50
#define JOBS_NAMED_MAX 1000
#define UNREAD_BYTES_MAX (256 * 1024)

struct StuckReaders {
    Sched *sched;
    GHashTable *all;
    GQueue busy; /* those in the middle of a pass */
    guint working, pausing;
    gint64 work_us; /* since the last pause began */
};

struct StuckReader {
    StuckReaders *readers;
    Handle *handle;
    Span span;
    GString *unread;
    bool is_last_pass;
    GHashTable *told; /* the jobs that it has named, while they stay stuck */

    /* During a pass. */
    GList link;
    StuckSearch *search;
    guint found;
    JobId after;
};

static void stop_pass(StuckReader *reader)
{
    if (reader->search)
        g_queue_unlink(&reader->readers->busy, &reader->link);
    g_clear_pointer(&reader->search, stuck_search_free);
}

static void start_pass(StuckReader *reader)
{
    stop_pass(reader);
    reader->search = stuck_search_new();
    reader->found = 0;
    reader->after = reader->span.first - 1;
    g_queue_push_tail_link(&reader->readers->busy, &reader->link);
}

static void tell(StuckReader *reader, JobId id, const Job *culprit)
{
    reader->found++;
    if (g_hash_table_contains(reader->told, &id) || reader->unread->len > UNREAD_BYTES_MAX)
        return;

    g_autofree char *reason = job_why_line(culprit);
    g_hash_table_add(reader->told, memory_dup(&id, sizeof id));
    g_string_append_printf(reader->unread, "%s %s %s\n", job_id_text(id).text,
                           job_id_text(job_id(culprit)).text, reason);
}

/* False once the pass is over. */
static bool look_at_next(StuckReader *reader)
{
    const Job *job = queue_next(reader->readers->sched, reader->after, ANY_STATE, ANY_OWNER);
    const Job *culprit = NULL;

    if (!job || job_id(job) > reader->span.last || reader->found == JOBS_NAMED_MAX)
        return false;
    if (job_state(job) != JOB_DRAFT && !job_state_is_finished(job_state(job)) &&
        span_has(&reader->span, reader->readers->sched, job) &&
        stuck_search(reader->search, job, &culprit) == -EAGAIN)
        return true;
    reader->after = job_id(job);
    if (culprit)
        tell(reader, reader->after, culprit);
    else
        g_hash_table_remove(reader->told, &reader->after);
    return true;
}

static void take_turn(StuckReader *reader, gint64 until_us)
{
    bool goes_on;

    do
        goes_on = look_at_next(reader);
    while (goes_on && g_get_monotonic_time() < until_us);
    if (goes_on) {
        g_queue_unlink(&reader->readers->busy, &reader->link);
        g_queue_push_tail_link(&reader->readers->busy, &reader->link);
    } else {
        stop_pass(reader);
    }
    handle_wake(reader->handle);
}

static gboolean work(gpointer data);

static void work_soon(StuckReaders *readers)
{
    if (readers->busy.head && !readers->working)
        readers->working = g_idle_add_full(G_PRIORITY_DEFAULT, work, readers, NULL);
}

static gboolean work(gpointer data)
{
    StuckReaders *readers = data;
    gint64 started_us = g_get_monotonic_time();

    sched_commit_reports(readers->sched);
    while (readers->busy.head && g_get_monotonic_time() < started_us + SLICE_US)
        take_turn(readers->busy.head->data, started_us + SLICE_US);
    readers->work_us += g_get_monotonic_time() - started_us;
    readers->working = 0;
    work_soon(readers);
    return G_SOURCE_REMOVE;
}

static gboolean look_again(gpointer data)
{
    StuckReaders *readers = data;
    GHashTableIter each;

    if (readers->busy.head)
        return G_SOURCE_CONTINUE;
    readers->pausing = 0;
    g_hash_table_iter_init(&each, readers->all);
    for (void *reader; g_hash_table_iter_next(&each, &reader, NULL);)
        start_pass(reader);
    work_soon(readers);
    return G_SOURCE_REMOVE;
}

static void on_committed(void *data)
{
    StuckReaders *readers = data;
    gint64 pause_us = MAX(PAUSE_MIN_US, PAUSE_PER_WORK * readers->work_us);

    if (readers->pausing)
        return;
    readers->work_us = 0;
    if (g_hash_table_size(readers->all) > 0)
        readers->pausing = g_timeout_add((guint)(pause_us / 1000), look_again, readers);
}

StuckReaders *stuck_readers_new(Sched *sched)
{
    static const SchedObserver observer = {.committed = on_committed};
    StuckReaders *readers = g_new(StuckReaders, 1);

    *readers = (StuckReaders){.sched = sched, .all = g_hash_table_new(NULL, NULL)};
    sched_observe(sched, &observer, readers);
    return readers;
}

void stuck_readers_free(StuckReaders *readers)
{
    g_clear_handle_id(&readers->working, g_source_remove);
    g_clear_handle_id(&readers->pausing, g_source_remove);
    g_hash_table_unref(readers->all);
    g_free(readers);
}

StuckReader *stuck_reader_new(StuckReaders *readers, Handle *handle, Span span)
{
    StuckReader *reader = g_new(StuckReader, 1);

    *reader = (StuckReader){readers,
                            handle,
                            span,
                            g_string_new(NULL),
                            .told = g_hash_table_new_full(job_id_hash, g_int64_equal, g_free, NULL),
                            .link.data = reader};
    g_hash_table_add(readers->all, reader);
    start_pass(reader);
    take_turn(reader, g_get_monotonic_time() + SLICE_US);
    work_soon(readers);
    return reader;
}

void stuck_reader_free(StuckReader *reader)
{
    stop_pass(reader);
    g_hash_table_remove(reader->readers->all, reader);
    g_hash_table_unref(reader->told);
    g_string_free(reader->unread, TRUE);
    g_free(reader);
}

void stuck_reader_finish(StuckReader *reader, bool some_stopped)
{
    g_hash_table_remove(reader->readers->all, reader);
    reader->is_last_pass = true;
    (some_stopped ? start_pass : stop_pass)(reader);
    work_soon(reader->readers);
}

int stuck_reader_take(StuckReader *reader, GString *out)
{
    bool has_ended = reader->is_last_pass && !reader->search;

    if (reader->unread->len == 0 && !has_ended)
        return -EAGAIN;
    g_string_append(out, reader->unread->str);
    g_string_truncate(reader->unread, 0);
    reader->handle->exhausted = has_ended;
    return 0;
}
