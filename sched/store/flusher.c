#include "sched/store/flusher.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#define SYNC_DELAY_US (G_USEC_PER_SEC / 5)
#define LOG_PAGES_MAX 8000
/* A sync that makes the file longer takes nearly twice the time, so the log is soon reused. */
#define LOG_SYNCS_MAX 160

/* What one thread works with. The kernel reports a failed write once to each open file. */
typedef struct {
    sqlite3 *db;
    int log;
} Access;

struct Flusher {
    Access loops;
    Access own;
    int database;
    TamperCheck *tamper;
    GThread *thread; /* without one, the loop does its work */
    GSourceFunc on_failure;
    void *data;
    int log_pages;
    int log_syncs;    /* since the last copy began */
    int copied_pages; /* the log's length then, unless it has started afresh */

    GMutex lock;
    GCond wake;
    guint64 commits;
    guint64 synced_commits;
    gint64 sync_at_us; /* 0 unless the thread has a sync to make */
    enum {
        COPY_NONE,
        COPY_WANTED,
        COPY_DONE,
    } copy;
    int failure;
    bool ending;
};

int flusher_failure(Flusher *flusher)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&flusher->lock);

    return flusher->failure;
}

static gboolean report_failure(void *data)
{
    const Flusher *flusher = data;

    return flusher->on_failure(flusher->data);
}

void flusher_fail(Flusher *flusher, int code)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&flusher->lock);

    if (flusher->failure)
        return;
    flusher->failure = code ? code : EIO;
    g_idle_add_full(G_PRIORITY_DEFAULT, report_failure, flusher, NULL);
}

static void sync_file(Flusher *flusher, int file)
{
    if (fdatasync(file) < 0)
        flusher_fail(flusher, errno);
}

/* Any other failure leaves the log as it was, for the next checkpoint. */
static int checkpoint(Flusher *flusher, sqlite3 *db, int mode)
{
    if (flusher_failure(flusher))
        return SQLITE_IOERR;
    tamper_pause(flusher->tamper);

    int status = sqlite3_wal_checkpoint_v2(db, "main", mode, NULL, NULL);
    if (sqlite3_extended_errcode(db) == SQLITE_IOERR_FSYNC)
        flusher_fail(flusher, EIO);
    tamper_resume(flusher->tamper);
    return status;
}

/* Syncing what has been copied leaves little for the loop's checkpoint to wait for. The second
 * round takes what was committed during the first. */
static void copy_most(Flusher *flusher)
{
    for (int round = 0; round < 2; round++) {
        checkpoint(flusher, flusher->own.db, SQLITE_CHECKPOINT_PASSIVE);
        sync_file(flusher, flusher->database);
    }
}

/* With the lock held, which it gives up meanwhile. */
static void sync_commits(Flusher *flusher, const Access *access)
{
    guint64 commits = flusher->commits;

    flusher->sync_at_us = 0;
    if (flusher->synced_commits == commits || flusher->failure)
        return;
    g_mutex_unlock(&flusher->lock);
    sync_file(flusher, access->log);
    g_mutex_lock(&flusher->lock);
    if (!flusher->failure)
        flusher->synced_commits = MAX(flusher->synced_commits, commits);
}

static void *work(void *data)
{
    Flusher *flusher = data;

    g_mutex_lock(&flusher->lock);
    while (!flusher->ending) {
        if (flusher->copy == COPY_WANTED) {
            g_mutex_unlock(&flusher->lock);
            copy_most(flusher);
            g_mutex_lock(&flusher->lock);
            flusher->copy = COPY_DONE;
        } else if (flusher->sync_at_us == 0) {
            g_cond_wait(&flusher->wake, &flusher->lock);
        } else if (!g_cond_wait_until(&flusher->wake, &flusher->lock, flusher->sync_at_us)) {
            sync_commits(flusher, &flusher->own);
        }
    }
    g_mutex_unlock(&flusher->lock);
    return NULL;
}

/* The log starts afresh only if all of it has been copied when a commit begins. So the loop itself
 * copies the little that it wrote while the thread copied the rest. */
static int on_log_grown(void *data, sqlite3 *db G_GNUC_UNUSED, const char *name G_GNUC_UNUSED,
                        int pages)
{
    Flusher *flusher = data;

    if (pages < flusher->log_pages)
        flusher->copied_pages = 0;
    flusher->log_pages = pages;

    bool is_due =
        pages - flusher->copied_pages >= LOG_PAGES_MAX || flusher->log_syncs >= LOG_SYNCS_MAX;
    g_mutex_lock(&flusher->lock);
    bool finishes = flusher->copy == COPY_DONE && flusher->copied_pages > 0;
    if (flusher->copy == COPY_DONE) {
        flusher->copy = COPY_NONE;
    } else if (flusher->copy == COPY_NONE && is_due) {
        flusher->copied_pages = pages;
        flusher->log_syncs = 0;
        flusher->copy = flusher->thread ? COPY_WANTED : COPY_DONE;
        g_cond_signal(&flusher->wake);
    }
    g_mutex_unlock(&flusher->lock);
    if (finishes)
        flusher_copy_now(flusher);
    return SQLITE_OK;
}

static void start_thread(Flusher *flusher, const char *path)
{
    sqlite3 **db = &flusher->own.db;

    /* Reading opens the log. */
    if (sqlite3_open_v2(path, db, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, NULL) == SQLITE_OK &&
        sqlite3_db_config(*db, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, NULL) == SQLITE_OK &&
        sqlite3_exec(*db, "PRAGMA user_version", NULL, NULL, NULL) == SQLITE_OK)
        flusher->thread = g_thread_try_new("flusher", work, flusher, NULL);
}

Flusher *flusher_new(sqlite3 *db, const char *path, TamperCheck *tamper, GSourceFunc on_failure,
                     void *data)
{
    const char *log = sqlite3_filename_wal(sqlite3_db_filename(db, "main"));
    Flusher *flusher = g_new(Flusher, 1);

    *flusher = (Flusher){.loops = {db, open(log, O_RDONLY | O_CLOEXEC)},
                         .own.log = open(log, O_RDONLY | O_CLOEXEC),
                         .database = -1,
                         .tamper = tamper,
                         .on_failure = on_failure,
                         .data = data};
    g_mutex_init(&flusher->lock);
    g_cond_init(&flusher->wake);
    if (flusher->loops.log < 0 || flusher->own.log < 0 ||
        (flusher->database = open(path, O_RDONLY | O_CLOEXEC)) < 0) {
        flusher_free(flusher);
        return NULL;
    }
    start_thread(flusher, path);
    sqlite3_wal_hook(db, on_log_grown, flusher);
    return flusher;
}

void flusher_stop(Flusher *flusher)
{
    g_mutex_lock(&flusher->lock);
    flusher->ending = true;
    g_cond_signal(&flusher->wake);
    g_mutex_unlock(&flusher->lock);
    g_clear_pointer(&flusher->thread, g_thread_join);
    g_clear_pointer(&flusher->own.db, sqlite3_close);
}

void flusher_free(Flusher *flusher)
{
    if (!flusher)
        return;

    const int files[] = {flusher->loops.log, flusher->own.log, flusher->database};
    for (guint i = 0; i < G_N_ELEMENTS(files); i++)
        if (files[i] >= 0)
            close(files[i]);
    g_idle_remove_by_data(flusher);
    g_mutex_clear(&flusher->lock);
    g_cond_clear(&flusher->wake);
    g_free(flusher);
}

void flusher_note_commit(Flusher *flusher, bool synced)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&flusher->lock);

    flusher->commits++;
    if (synced) {
        flusher->log_syncs++;
        flusher->synced_commits = flusher->commits;
    } else if (!flusher->thread) {
        sync_commits(flusher, &flusher->loops);
    } else if (flusher->sync_at_us == 0) {
        flusher->sync_at_us = g_get_monotonic_time() + SYNC_DELAY_US;
        g_cond_signal(&flusher->wake);
    }
}

int flusher_log_pages(const Flusher *flusher)
{
    return flusher->log_pages;
}

bool flusher_sync_now(Flusher *flusher)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&flusher->lock);

    sync_commits(flusher, &flusher->loops);
    return flusher->synced_commits == flusher->commits;
}

void flusher_copy_now(Flusher *flusher)
{
    checkpoint(flusher, flusher->loops.db, SQLITE_CHECKPOINT_PASSIVE);
}

int flusher_empty_log(Flusher *flusher)
{
    int status = checkpoint(flusher, flusher->loops.db, SQLITE_CHECKPOINT_TRUNCATE);

    /* A log that came back with a gap in it would undo a part of what was copied. */
    if (status == SQLITE_OK) {
        flusher->log_pages = 0;
        sync_file(flusher, flusher->loops.log);
    }
    return status == SQLITE_OK && flusher_failure(flusher) ? SQLITE_IOERR : status;
}

bool flusher_disk_answers(const Flusher *flusher)
{
    return fdatasync(flusher->loops.log) == 0;
}
