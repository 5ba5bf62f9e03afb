/* A job may get stuck through a change to another job or to a slot, so the watched jobs are looked
 * at again after commits: in slices, and seldom enough to take a small part of the loop's time. */
#include "fs/files/stuck.h"

#include "conf/refusal.h"
#include "sched/queue.h"
#include "sched/stuck.h"

#define PAUSE_MIN_US 200000
#define PAUSE_PER_WORK 50
#define JOBS_NAMED_MAX 1000
#define UNREAD_BYTES_MAX (256 * 1024)

struct Watches {
    Sched *sched;
    GHashTable *all;
    GQueue busy; /* those in the middle of a pass */
    guint working, pausing;
    gint64 work_us; /* since the last pause began */
};

struct Watch {
    Watches *watches;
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

static void stop_pass(Watch *watch)
{
    if (watch->search)
        g_queue_unlink(&watch->watches->busy, &watch->link);
    g_clear_pointer(&watch->search, stuck_search_free);
}

static void start_pass(Watch *watch)
{
    stop_pass(watch);
    watch->search = stuck_search_new();
    watch->found = 0;
    watch->after = watch->span.first - 1;
    g_queue_push_tail_link(&watch->watches->busy, &watch->link);
}

static void tell(Watch *watch, JobId id, const Job *culprit)
{
    watch->found++;
    if (g_hash_table_contains(watch->told, &id) || watch->unread->len > UNREAD_BYTES_MAX)
        return;

    g_autofree char *reason = job_why_line(culprit);
    JobId *key = g_new(JobId, 1);
    *key = id;
    g_hash_table_add(watch->told, key);
    g_string_append_printf(watch->unread, "%s %s %s\n", job_id_text(id).text,
                           job_id_text(job_id(culprit)).text, reason);
}

/* False once the pass is over. */
static bool look_at_next(Watch *watch)
{
    const Job *job = queue_next(watch->watches->sched, watch->after, ANY_STATE, ANY_OWNER);
    const Job *culprit = NULL;

    if (!job || job_id(job) > watch->span.last || watch->found == JOBS_NAMED_MAX)
        return false;
    if (job_state(job) != JOB_DRAFT && !job_state_is_finished(job_state(job)) &&
        (watch->span.owner == ANY_OWNER || watch->span.owner == job_owner(job)) &&
        stuck_search(watch->search, job, &culprit) == -EAGAIN)
        return true;
    watch->after = job_id(job);
    if (culprit)
        tell(watch, watch->after, culprit);
    else
        g_hash_table_remove(watch->told, &watch->after);
    return true;
}

static void take_turn(Watch *watch, gint64 until_us)
{
    bool goes_on;

    do
        goes_on = look_at_next(watch);
    while (goes_on && g_get_monotonic_time() < until_us);
    if (goes_on) {
        g_queue_unlink(&watch->watches->busy, &watch->link);
        g_queue_push_tail_link(&watch->watches->busy, &watch->link);
    } else {
        stop_pass(watch);
    }
    handle_wake(watch->handle);
}

static gboolean work(gpointer data);

static void work_soon(Watches *watches)
{
    if (watches->busy.head && !watches->working)
        watches->working = g_idle_add_full(G_PRIORITY_DEFAULT, work, watches, NULL);
}

static gboolean work(gpointer data)
{
    Watches *watches = data;
    gint64 started_us = g_get_monotonic_time();

    while (watches->busy.head && g_get_monotonic_time() < started_us + SLICE_US)
        take_turn(watches->busy.head->data, started_us + SLICE_US);
    watches->work_us += g_get_monotonic_time() - started_us;
    watches->working = 0;
    work_soon(watches);
    return G_SOURCE_REMOVE;
}

static gboolean look_again(gpointer data)
{
    Watches *watches = data;
    GHashTableIter each;

    if (watches->busy.head)
        return G_SOURCE_CONTINUE;
    watches->pausing = 0;
    g_hash_table_iter_init(&each, watches->all);
    for (void *watch; g_hash_table_iter_next(&each, &watch, NULL);)
        start_pass(watch);
    work_soon(watches);
    return G_SOURCE_REMOVE;
}

static void on_committed(void *data)
{
    Watches *watches = data;
    gint64 pause_us = MAX(PAUSE_MIN_US, PAUSE_PER_WORK * watches->work_us);

    if (watches->pausing)
        return;
    watches->work_us = 0;
    if (g_hash_table_size(watches->all) > 0)
        watches->pausing = g_timeout_add((guint)(pause_us / 1000), look_again, watches);
}

Watches *watches_new(Sched *sched)
{
    static const SchedObserver observer = {.committed = on_committed};
    Watches *watches = g_new(Watches, 1);

    *watches = (Watches){.sched = sched, .all = g_hash_table_new(NULL, NULL)};
    sched_observe(sched, &observer, watches);
    return watches;
}

void watches_free(Watches *watches)
{
    g_clear_handle_id(&watches->working, g_source_remove);
    g_clear_handle_id(&watches->pausing, g_source_remove);
    g_hash_table_unref(watches->all);
    g_free(watches);
}

Watch *watch_new(Watches *watches, Handle *handle, Span span)
{
    Watch *watch = g_new(Watch, 1);

    *watch = (Watch){watches,
                     handle,
                     span,
                     g_string_new(NULL),
                     .told = g_hash_table_new_full(job_id_hash, g_int64_equal, g_free, NULL),
                     .link.data = watch};
    g_hash_table_add(watches->all, watch);
    start_pass(watch);
    take_turn(watch, g_get_monotonic_time() + SLICE_US);
    work_soon(watches);
    return watch;
}

void watch_free(Watch *watch)
{
    stop_pass(watch);
    g_hash_table_remove(watch->watches->all, watch);
    g_hash_table_unref(watch->told);
    g_string_free(watch->unread, TRUE);
    g_free(watch);
}

void watch_finish(Watch *watch, bool some_stopped)
{
    g_hash_table_remove(watch->watches->all, watch);
    watch->is_last_pass = true;
    (some_stopped ? start_pass : stop_pass)(watch);
    work_soon(watch->watches);
}

int watch_take(Watch *watch, GString *out)
{
    bool has_ended = watch->is_last_pass && !watch->search;

    if (watch->unread->len == 0 && !has_ended)
        return -EAGAIN;
    g_string_append(out, watch->unread->str);
    g_string_truncate(watch->unread, 0);
    watch->handle->exhausted = has_ended;
    return 0;
}
