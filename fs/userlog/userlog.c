/* Entries are printed as they are committed, so they outlast a job that is deleted. The scheduler
 * hears of each only once it is in the file: a crash may repeat an entry, and never loses one of a
 * job that is still in the queue. */
#include "fs/userlog/userlog.h"

#include "conf/attributes.h"
#include "conf/backport.h"
#include "fs/userlog/appender.h"
#include "sched/job.h"
#include "sched/queue.h"

#define STOP_PATIENCE_US 300000

typedef struct {
    JobId job; /* first, as the key */
    guint count;
} InHand;

typedef struct {
    gint64 time_us;
    JobId job;
    Context *user;
    char *path;
    char *text;
} Printed;

struct UserLogs {
    Sched *sched;
    Appender *appender;   /* NULL once stopped */
    GHashTable *in_hand;  /* how many of a job's unwritten entries have been printed */
    GHashTable *contexts; /* each uid's latest, since a deleted job no longer has its own */
    GArray *printed;      /* in this commit */
    bool recovered;
};

static char *log_path(const Ad *ad)
{
    const char *path = ad_string(ad, ATTR_UserLog);
    const char *directory = ad_string(ad, ATTR_Iwd);

    if (!path || !*path)
        return g_strdup("/dev/null");
    return g_path_is_absolute(path) ? g_strdup(path) : g_build_filename("/", directory, path, NULL);
}

static void print(UserLogs *logs, const LogEntry *entry, Printed printed, const Ad *ad)
{
    GString *text = g_string_new(NULL);

    log_entry_print(entry, printed.job, text);
    printed.user = context_ref(printed.user);
    printed.path = log_path(ad);
    printed.text = g_string_free(text, FALSE);
    g_array_append_val(logs->printed, printed);
}

static void print_new_entries(UserLogs *logs, const Job *job, guint unwritten)
{
    Printed printed = {.job = job_id(job), .user = (Context *)job_identity(job)};
    InHand *in_hand = g_hash_table_lookup(logs->in_hand, &printed.job);

    if (!in_hand) {
        in_hand = memory_dup(&(InHand){printed.job, 0}, sizeof *in_hand);
        g_hash_table_add(logs->in_hand, in_hand);
    }
    if (unwritten <= in_hand->count)
        return;

    guint64 length = job_log_length(job);
    g_autoptr(GArray) entries = job_log_from(job, length - MIN(unwritten - in_hand->count, length));
    guint count = MIN(unwritten - in_hand->count, entries->len);
    for (guint i = entries->len - count; i < entries->len; i++) {
        const LogEntry *entry = &g_array_index(entries, LogEntry, i);

        /* A clock that was set back must not reorder one job's entries. */
        printed.time_us = MAX(printed.time_us, entry->time_us);
        print(logs, entry, printed, job_ad(job));
    }
    in_hand->count += count;
}

static void examine(UserLogs *logs, const Job *job)
{
    guint unwritten = job_log_unwritten(job);

    if (ad_string(job_ad(job), ATTR_UserLog))
        g_hash_table_insert(logs->contexts, GUINT_TO_POINTER(job_owner(job)),
                            context_ref((Context *)job_identity(job)));
    if (unwritten > 0)
        print_new_entries(logs, job, unwritten);
}

/* The commit that removed it also took its log out of the store. */
static void print_deletion(UserLogs *logs, const JobChange *change)
{
    Context *user = g_hash_table_lookup(logs->contexts, GUINT_TO_POINTER(change->owner));

    if (!user || !change->old_ad || !ad_string(change->old_ad, ATTR_UserLog) ||
        change->old_state == JOB_DRAFT || job_state_is_finished(change->old_state))
        return;

    g_autoptr(Ad) facts = ad_new(NULL);
    LogEntry entry = {LOG_ABORTED, sched_date_us(logs->sched), facts};
    ad_set_string(facts, ATTR_Reason, "its directory was deleted");
    print(logs, &entry, (Printed){.time_us = entry.time_us, .job = change->id, .user = user},
          change->old_ad);
}

static void job_changed(void *data, const JobChange *change)
{
    UserLogs *logs = data;

    if (!logs->appender)
        return;
    if (change->job) {
        examine(logs, change->job);
    } else {
        g_hash_table_remove(logs->in_hand, &change->id);
        print_deletion(logs, change);
    }
}

static int compare_times(const void *a, const void *b)
{
    gint64 left = ((const Printed *)a)->time_us;
    gint64 right = ((const Printed *)b)->time_us;

    return (left > right) - (left < right);
}

static void recover(UserLogs *logs)
{
    JobId after = JOB_ID_NONE;

    for (Job *job; (job = queue_next(logs->sched, after, ANY_STATE, ANY_OWNER));) {
        examine(logs, job);
        after = job_id(job);
    }
    logs->recovered = true;
}

static void committed(void *data)
{
    UserLogs *logs = data;

    if (logs->appender && !logs->recovered)
        recover(logs);
    if (logs->printed->len == 0)
        return;

    /* A fresh array, so that one huge commit does not keep its memory. */
    g_autoptr(GArray) all = logs->printed;
    logs->printed = g_array_new(FALSE, FALSE, sizeof(Printed));
    g_array_sort(all, compare_times);
    for (guint i = 0; i < all->len; i++) {
        Printed *printed = &g_array_index(all, Printed, i);

        appender_add(logs->appender, printed->user, printed->path, printed->job, printed->text);
        context_unref(printed->user);
        g_free(printed->path);
    }
}

static void appended(void *data, JobId id, const char *problem)
{
    UserLogs *logs = data;
    InHand *in_hand = g_hash_table_lookup(logs->in_hand, &id);
    Job *job = queue_find(logs->sched, id);

    if (in_hand && --in_hand->count == 0)
        g_hash_table_remove(logs->in_hand, &id);
    if (job)
        job_log_written(job, 1, problem);
}

UserLogs *user_logs_start(Sched *sched)
{
    static const SchedObserver observer = {.job_changed = job_changed, .committed = committed};
    UserLogs *logs = g_new(UserLogs, 1);

    *logs = (UserLogs){
        .sched = sched,
        .appender = appender_new(appended, logs),
        .in_hand = g_hash_table_new_full(job_id_hash, g_int64_equal, g_free, NULL),
        .contexts = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)context_unref),
        .printed = g_array_new(FALSE, FALSE, sizeof(Printed)),
    };
    sched_observe(sched, &observer, logs);
    /* Otherwise jobs count entries that the store does not have yet. */
    if (!sched_store_problem(sched))
        committed(logs);
    return logs;
}

void user_logs_stop(UserLogs *logs)
{
    appender_close(g_steal_pointer(&logs->appender), STOP_PATIENCE_US);
    /* Stores what has been written, or the next daemon would write it again. */
    if (sched_begin(logs->sched, NULL) == 0)
        sched_finish(logs->sched, 0, NULL);
}

void user_logs_free(UserLogs *logs)
{
    if (!logs)
        return;
    g_hash_table_destroy(logs->in_hand);
    g_hash_table_destroy(logs->contexts);
    g_array_unref(logs->printed);
    g_free(logs);
}
