/* A waiter watches only the first of its jobs that is not at rest, so a change to a job costs one
 * table lookup however many wait and however many jobs each waits for. */
#include "fs/tree/wait.h"

#include "fs/tree/handle.h"
#include "fs/tree/tree.h"
#include "sched/queue.h"

typedef struct {
    Handle *handle;
    GArray *ids;    /* JobId, in order */
    guint8 *states; /* for each, its JobState as last seen */
    guint next;
    JobId watched;
} Waiter;

/* The id comes first, for g_int64_hash(). */
typedef struct {
    JobId job;
    GSList *waiters;
} Watch;

struct Waiters {
    GHashTable *all;
    GHashTable *watches;
    GSList *due; /* those whose watched job the commit in hand has brought to rest */
};

static void watch(Waiters *waiters, Waiter *waiter, JobId job)
{
    Watch *shared = g_hash_table_lookup(waiters->watches, &job);

    if (!shared) {
        shared = g_memdup2(&(Watch){.job = job}, sizeof *shared);
        g_hash_table_add(waiters->watches, shared);
    }
    shared->waiters = g_slist_prepend(shared->waiters, waiter);
    waiter->watched = job;
}

static void unwatch(Waiters *waiters, Waiter *waiter)
{
    Watch *shared = g_hash_table_lookup(waiters->watches, &waiter->watched);

    waiter->watched = JOB_ID_NONE;
    if (!shared)
        return;
    shared->waiters = g_slist_remove(shared->waiters, waiter);
    if (!shared->waiters)
        g_hash_table_remove(waiters->watches, shared);
}

/* Goes once round the jobs, because one that was at rest may have been released since. The answer
 * is made at once, so that it is true of one moment however late it is read. */
static void advance(Waiter *waiter)
{
    Handle *handle = waiter->handle;
    guint count = waiter->ids->len;

    for (guint seen = 0; seen < count; seen++, waiter->next = (waiter->next + 1) % count) {
        const Job *job =
            queue_find(handle->tree->sched, g_array_index(waiter->ids, JobId, waiter->next));
        if (job && !job_is_at_rest(job)) {
            watch(handle->tree->waiters, waiter, job_id(job));
            return;
        }
        if (job)
            waiter->states[waiter->next] = (guint8)job_state(job);
    }
    for (guint i = 0; i < count; i++)
        g_string_append_printf(handle->text, "%s\n", job_state_name(waiter->states[i]));
    sched_sync(handle->tree->sched);
    handle->exhausted = true;
    g_hash_table_remove(handle->tree->waiters->all, waiter);
    handle_wake(handle);
}

static int compare_ids(gconstpointer first, gconstpointer second)
{
    JobId a = *(const JobId *)first;
    JobId b = *(const JobId *)second;

    return (a > b) - (a < b);
}

static void note_departure(gpointer key, gpointer value G_GNUC_UNUSED, gpointer data)
{
    Waiter *waiter = key;
    const JobChange *change = data;
    guint index;

    if (g_array_binary_search(waiter->ids, &change->id, compare_ids, &index))
        waiter->states[index] =
            (guint8)(job_state_is_finished(change->old_state) ? change->old_state : JOB_REMOVED);
}

static void on_job_changed(void *data, const JobChange *change)
{
    Waiters *waiters = data;

    if (!change->job)
        g_hash_table_foreach(waiters->all, note_departure, (gpointer)change);

    Watch *shared = g_hash_table_lookup(waiters->watches, &change->id);
    if (shared && (!change->job || job_is_at_rest(change->job))) {
        waiters->due = g_slist_concat(shared->waiters, waiters->due);
        g_hash_table_remove(waiters->watches, shared);
    }
}

static void on_committed(void *data)
{
    Waiters *waiters = data;
    g_autoptr(GSList) due = g_steal_pointer(&waiters->due);

    for (GSList *each = due; each; each = each->next) {
        Waiter *waiter = each->data;
        waiter->watched = JOB_ID_NONE;
        advance(waiter);
    }
}

Waiters *waiters_new(Sched *sched)
{
    static const SchedObserver observer = {.job_changed = on_job_changed,
                                           .committed = on_committed};
    Waiters *waiters = g_new0(Waiters, 1);

    waiters->all = g_hash_table_new(NULL, NULL);
    waiters->watches = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);
    sched_observe(sched, &observer, waiters);
    return waiters;
}

void waiters_free(Waiters *waiters)
{
    g_hash_table_unref(waiters->all);
    g_hash_table_unref(waiters->watches);
    g_free(waiters);
}

static void leave_out_drafts(Sched *sched, GArray *ids)
{
    guint kept = 0;

    for (guint i = 0; i < ids->len; i++) {
        JobId id = g_array_index(ids, JobId, i);
        if (job_state(queue_find(sched, id)) != JOB_DRAFT)
            g_array_index(ids, JobId, kept++) = id;
    }
    g_array_set_size(ids, kept);
}

static int open_waiter(Handle *handle, const Call *call, GError **error)
{
    GArray *ids = NULL;
    int result = queue_select(call->sched, call->caller.user, call->node->name, &ids, error);

    if (result < 0)
        return result;
    leave_out_drafts(call->sched, ids);

    Waiter *waiter = g_new(Waiter, 1);
    *waiter = (Waiter){.handle = handle, .ids = ids, .states = g_new0(guint8, ids->len)};
    handle->state = waiter;
    g_hash_table_add(call->tree->waiters->all, waiter);
    advance(waiter);
    return 0;
}

/* advance() supplies the text. */
static int keep_waiting(Handle *handle G_GNUC_UNUSED, const Call *call G_GNUC_UNUSED,
                        GString *out G_GNUC_UNUSED)
{
    return -EAGAIN;
}

static void close_waiter(Handle *handle)
{
    Waiter *waiter = handle->state;

    if (!waiter)
        return;
    unwatch(handle->tree->waiters, waiter);
    g_hash_table_remove(handle->tree->waiters->all, waiter);
    g_array_unref(waiter->ids);
    g_free(waiter->states);
    g_free(waiter);
}

static int find_selector(const Call *call, const char *name, Node **node, GError **error)
{
    static const Source source = {true, open_waiter, keep_waiting, close_waiter};
    static const Entry entry = {NULL, MODE_READ_ONLY, ENTRY_EVICTABLE, .source = &source};
    g_autoptr(GArray) ids = NULL;
    guint64 after;
    bool is_events = events_parse_name(name, &after);
    int result = 0;

    if (!is_events && strcmp(name, "all") != 0)
        result = queue_select(call->sched, call->caller.user, name, &ids, error);
    if (result == 0)
        *node = node_get(call->node, is_events ? &events_entry : &entry, JOB_ID_NONE, name);
    return result;
}

const Directory wait_directory = {.find = find_selector};
