/* wait/SELECTOR. An answer is fixed at the moment when all its jobs are at rest, so that it is true
 * of one moment however late it is read. stuck/SELECTOR waits for the same moment, and until
 * then names the jobs that need a person. */
#include "fs/files/wait.h"

#include "conf/refusal.h"
#include "fs/files/stuck.h"
#include "fs/files/wait_set.h"
#include "fs/tree/handle.h"
#include "fs/tree/tree.h"
#include "sched/queue.h"

#define LINES_AT_ONCE 8192

typedef struct {
    Subscriber subscriber;
    WaitSet *set; /* until there is an answer */
    GBytes *answer;
    StuckReader *stuck_reader; /* for a file of stuck/ */
} Waiter;

struct Waiters {
    Sched *sched;
    GHashTable *sets;
    GHashTable *behind; /* those that have changed, or have more of the queue to read */
    bool has_more;      /* one of them need not wait for a commit */
    guint catching_up;
    StuckReaders *stuck_readers;
};

static Span span_of_job(JobId id)
{
    return (Span){ANY_OWNER, id, id, 0};
}

static Span span_of_cluster(guint32 cluster)
{
    return (Span){ANY_OWNER, job_id_make(cluster, 0), job_id_make(cluster, G_MAXUINT32), 0};
}

static Span span_of_owner(uid_t owner)
{
    return (Span){owner, job_id_make(1, 0), G_MAXUINT64, 0};
}

static Span span_of_batch(guint serial, JobId first)
{
    return (Span){ANY_OWNER, first, G_MAXUINT64, serial};
}

static guint hash_span(gconstpointer key)
{
    const Span *span = key;

    return span->owner + span->batch + job_id_cluster(span->last) * 1000003 +
           job_id_proc(span->last);
}

static gboolean same_span(gconstpointer first, gconstpointer second)
{
    const Span *a = first;
    const Span *b = second;

    if (a->batch || b->batch)
        return a->batch == b->batch;
    return a->owner == b->owner && a->first == b->first && a->last == b->last;
}

static bool has_state(const Waiter *waiter, JobState state)
{
    gsize count;
    const guint8 *states = g_bytes_get_data(waiter->answer, &count);

    return count > 0 && memchr(states, (int)state, count);
}

static void finish_stuck_reader(const Waiter *waiter)
{
    stuck_reader_finish(waiter->stuck_reader,
                        has_state(waiter, JOB_HELD) || has_state(waiter, JOB_SUSPENDED));
}

/* Waiters that joined one after another with nothing changed in between share an answer. False if
 * the answers must wait: for the disk, or for a release that may be on its way down a chain. */
static bool answer_due(WaitSet *set, Sched *sched)
{
    const Waiter *previous = NULL;

    for (Subscriber *subscriber; (subscriber = wait_set_due(set));) {
        if (sched_sync(sched) < 0)
            return false;

        Handle *handle = subscriber->link.data;
        Waiter *waiter = handle->state;
        bool is_alike = previous && previous->subscriber.last == subscriber->last &&
                        previous->subscriber.departures == subscriber->departures;

        waiter->answer =
            is_alike ? g_bytes_ref(previous->answer) : wait_set_states(set, subscriber);
        if (queue_is_following_after(sched) && has_state(waiter, JOB_HELD)) {
            g_clear_pointer(&waiter->answer, g_bytes_unref);
            return false;
        }
        wait_set_leave(g_steal_pointer(&waiter->set), subscriber);
        if (waiter->stuck_reader)
            finish_stuck_reader(waiter);
        handle_wake(handle);
        previous = waiter;
    }
    return true;
}

/* True if it is no longer behind, and then it may have been freed. */
static gboolean catch_up(gpointer key, gpointer value G_GNUC_UNUSED, gpointer data)
{
    Waiters *waiters = data;
    WaitSet *set = key;
    bool is_current = wait_set_catch_up(set, waiters->sched);

    if (!answer_due(set, waiters->sched))
        return FALSE;
    waiters->has_more |= !is_current && set->subscribers.length > 0;
    return set->subscribers.length == 0 ? g_hash_table_remove(waiters->sets, set) : is_current;
}

static gboolean go_on_catching_up(gpointer data);

static void catch_up_all(Waiters *waiters)
{
    waiters->has_more = false;
    g_hash_table_foreach_remove(waiters->behind, catch_up, waiters);
    g_clear_handle_id(&waiters->catching_up, g_source_remove);
    if (waiters->has_more)
        waiters->catching_up =
            g_idle_add_full(G_PRIORITY_DEFAULT, go_on_catching_up, waiters, NULL);
}

static gboolean go_on_catching_up(gpointer data)
{
    Waiters *waiters = data;

    waiters->catching_up = 0;
    sched_commit_reports(waiters->sched);
    catch_up_all(waiters);
    return G_SOURCE_REMOVE;
}

static void note_change(Waiters *waiters, Span span, const JobChange *change)
{
    WaitSet *set = g_hash_table_lookup(waiters->sets, &span);

    if (set) {
        wait_set_note(set, change);
        g_hash_table_add(waiters->behind, set);
    }
}

static void on_job_changed(void *data, const JobChange *change)
{
    note_change(data, span_of_job(change->id), change);
    note_change(data, span_of_cluster(job_id_cluster(change->id)), change);
    note_change(data, span_of_owner(change->owner), change);
    if (change->batch)
        note_change(data, span_of_batch(change->batch, 0), change);
    /* To leave a batch is like leaving the queue. */
    if (change->old_batch && change->old_batch != change->batch) {
        JobChange leaving = *change;
        leaving.job = NULL;
        note_change(data, span_of_batch(change->old_batch, 0), &leaving);
    }
}

static void on_committed(void *data)
{
    catch_up_all(data);
}

Waiters *waiters_new(Sched *sched)
{
    static const SchedObserver observer = {.job_changed = on_job_changed,
                                           .committed = on_committed};
    Waiters *waiters = g_new(Waiters, 1);

    *waiters = (Waiters){
        .sched = sched,
        .sets = g_hash_table_new_full(hash_span, same_span, (GDestroyNotify)wait_set_free, NULL),
        .behind = g_hash_table_new(NULL, NULL),
        .stuck_readers = stuck_readers_new(sched)};
    sched_observe(sched, &observer, waiters);
    return waiters;
}

void waiters_free(Waiters *waiters)
{
    g_clear_handle_id(&waiters->catching_up, g_source_remove);
    g_hash_table_unref(waiters->behind);
    g_hash_table_unref(waiters->sets);
    stuck_readers_free(waiters->stuck_readers);
    g_free(waiters);
}

static bool find_cluster(Sched *sched, const char *name, Span *span)
{
    JobId first;
    g_autofree char *id = g_strconcat(name, ".0", NULL);

    if (!job_id_parse(id, &first))
        return false;

    const Job *job = queue_next(sched, first - 1, ANY_STATE, ANY_OWNER);
    *span = span_of_cluster(job_id_cluster(first));
    return job && job_id(job) <= span->last;
}

static bool find_batch(const Call *call, const char *name, Span *span)
{
    const Batch *batch = batch_lookup(call->sched, call->caller.user, name);

    if (batch)
        *span = span_of_batch(batch_serial(batch), batch_first(batch));
    return batch != NULL;
}

static int find_span(const Call *call, const char *name, Span *span, GError **error)
{
    const Job *job = queue_lookup(call->sched, call->caller.user, name);
    uid_t owner = call->caller.user;

    if (job)
        *span = span_of_job(job_id(job));
    else if (*name == '@' ? queue_find_owner(call->sched, name + 1, &owner) : !strcmp(name, "all"))
        *span = span_of_owner(owner);
    else if (!find_cluster(call->sched, name, span) && !find_batch(call, name, span))
        return refuse_with_cure(error, ENOENT, "give an id, a name, a cluster number, @USER or all",
                                "there is no job or user \"%.100s\"", name);
    return 0;
}

static int open_waiter(Handle *handle, const Call *call, GError **error)
{
    Waiters *waiters = call->tree->waiters;
    Span span = {0};
    int result = find_span(call, call->node->name, &span, error);

    if (result < 0)
        return result;

    WaitSet *set = g_hash_table_lookup(waiters->sets, &span);
    if (!set) {
        set = wait_set_new(span);
        g_hash_table_add(waiters->sets, set);
    }

    Waiter *waiter = g_new(Waiter, 1);
    *waiter = (Waiter){.subscriber.link.data = handle, .set = set};
    handle->state = waiter;
    wait_set_join(set, &waiter->subscriber, span_of_cluster(queue_last_cluster(call->sched)).last);
    if (g_hash_table_add(waiters->behind, set))
        catch_up_all(waiters);
    return 0;
}

static int open_stuck(Handle *handle, const Call *call, GError **error)
{
    Span span = {0};
    int result = find_span(call, call->node->name, &span, error);

    if (result < 0 || (result = open_waiter(handle, call, error)) < 0)
        return result;

    Waiter *waiter = handle->state;
    span.last = waiter->subscriber.last;
    waiter->stuck_reader = stuck_reader_new(call->tree->waiters->stuck_readers, handle, span);
    if (waiter->answer)
        finish_stuck_reader(waiter);
    return 0;
}

static int more_stuck(Handle *handle, const Call *call G_GNUC_UNUSED, GString *out)
{
    return stuck_reader_take(((Waiter *)handle->state)->stuck_reader, out);
}

static int more_states(Handle *handle, const Call *call G_GNUC_UNUSED, GString *out)
{
    const Waiter *waiter = handle->state;
    gsize count;

    if (!waiter->answer)
        return -EAGAIN;

    const guint8 *states = g_bytes_get_data(waiter->answer, &count);
    for (guint i = 0; i < LINES_AT_ONCE && handle->cursor < count; i++)
        g_string_append_c(g_string_append(out, job_state_name(states[handle->cursor++])), '\n');
    handle->exhausted = handle->cursor == count;
    return 0;
}

static void close_waiter(Handle *handle)
{
    Waiters *waiters = handle->tree->waiters;
    g_autofree Waiter *waiter = handle->state;

    if (!waiter)
        return;
    g_bytes_unref(waiter->answer);
    g_clear_pointer(&waiter->stuck_reader, stuck_reader_free);
    if (!waiter->set)
        return;
    wait_set_leave(waiter->set, &waiter->subscriber);
    if (waiter->set->subscribers.length == 0) {
        g_hash_table_remove(waiters->behind, waiter->set);
        g_hash_table_remove(waiters->sets, waiter->set);
    }
}

static int find_selector(const Call *call, const char *name, Node **node, GError **error)
{
    static const Source source = {
        .blocks = true, .open = open_waiter, .more = more_states, .close = close_waiter};
    static const Entry entry = {NULL, MODE_READ_ONLY, ENTRY_EVICTABLE, .source = &source};
    guint64 after;
    Span span;
    bool is_events = events_parse_name(name, &after);
    /* A lookup cannot wait for the name service, but the open does. */
    bool is_user = *name == '@' && queue_may_be_owner(call->sched, name + 1);
    int result = is_events || is_user ? 0 : find_span(call, name, &span, error);

    if (result == 0)
        *node = node_get(call->node, is_events ? &events_entry : &entry, JOB_ID_NONE, name);
    return result;
}

const Directory wait_directory = {.find = find_selector};

static int find_stuck(const Call *call, const char *name, Node **node, GError **error)
{
    static const Source source = {
        .blocks = true, .open = open_stuck, .more = more_stuck, .close = close_waiter};
    static const Entry entry = {NULL, MODE_READ_ONLY, ENTRY_EVICTABLE, .source = &source};
    Span span;
    int result = find_span(call, name, &span, error);

    if (result == 0)
        *node = node_get(call->node, &entry, JOB_ID_NONE, name);
    return result;
}

const Directory stuck_directory = {.find = find_stuck};
