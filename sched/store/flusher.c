#include "sched/store/flusher.h"

#include <glib.h>
#include <sys/statvfs.h>

#define SYNC_DELAY_US (G_USEC_PER_SEC / 5)
#define LOG_PAGES_MAX 8000
/* A sync that makes the file longer takes nearly twice the time. So the log starts with room for
 * this many, and is then reused. */
#define LOG_SYNCS_MAX 160
#define LOG_FIRST_BYTES (1 << 20)

struct Flusher {
    sqlite3 *loops_db;
    sqlite3 *own_db;
    GThread *thread;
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
    bool ending;
};

/* `which` is SQLite's name for the log or for the database. NULL if it is not open. */
static sqlite3_file *file_of(sqlite3 *db, int which)
{
    sqlite3_file *file = NULL;

    sqlite3_file_control(db, "main", which, &file);
    return file && file->pMethods ? file : NULL;
}

static void sync_file(sqlite3 *db, int which)
{
    sqlite3_file *file = file_of(db, which);

    if (!file ||
        file->pMethods->xSync(file, SQLITE_SYNC_NORMAL | SQLITE_SYNC_DATAONLY) != SQLITE_OK)
        g_message("the store could not be synced");
}

static void checkpoint(sqlite3 *db)
{
    sqlite3_wal_checkpoint_v2(db, "main", SQLITE_CHECKPOINT_PASSIVE, NULL, NULL);
}

/* SQLite syncs the database only when it has copied the whole log, which would leave that to the
 * loop. The second round takes what was committed during the first. */
static void copy_bulk(sqlite3 *db)
{
    for (int round = 0; round < 2; round++) {
        checkpoint(db);
        sync_file(db, SQLITE_FCNTL_FILE_POINTER);
    }
}

/* With the lock held, which it gives up meanwhile. */
static void sync_commits(Flusher *flusher, sqlite3 *db)
{
    guint64 commits = flusher->commits;

    flusher->sync_at_us = 0;
    if (flusher->synced_commits == commits)
        return;
    g_mutex_unlock(&flusher->lock);
    sync_file(db, SQLITE_FCNTL_JOURNAL_POINTER);
    g_mutex_lock(&flusher->lock);
    flusher->synced_commits = MAX(flusher->synced_commits, commits);
}

static void *work(void *data)
{
    Flusher *flusher = data;

    g_mutex_lock(&flusher->lock);
    while (!flusher->ending) {
        if (flusher->copy == COPY_WANTED) {
            g_mutex_unlock(&flusher->lock);
            copy_bulk(flusher->own_db);
            g_mutex_lock(&flusher->lock);
            flusher->copy = COPY_DONE;
        } else if (flusher->sync_at_us == 0) {
            g_cond_wait(&flusher->wake, &flusher->lock);
        } else if (!g_cond_wait_until(&flusher->wake, &flusher->lock, flusher->sync_at_us)) {
            sync_commits(flusher, flusher->own_db);
        }
    }
    g_mutex_unlock(&flusher->lock);
    return NULL;
}

/* The log starts afresh only if all of it has been copied when a commit begins. So the loop itself
 * copies the little that it wrote while the thread copied the bulk. */
static int on_log_grown(void *data, sqlite3 *db, const char *name G_GNUC_UNUSED, int pages)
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
        flusher->copy = COPY_WANTED;
        g_cond_signal(&flusher->wake);
    }
    g_mutex_unlock(&flusher->lock);
    if (finishes)
        checkpoint(db);
    return SQLITE_OK;
}

/* On a disk that is nearly full, the room is worth more than the time. */
static bool has_room_to_spare(const char *path)
{
    struct statvfs disk;

    return statvfs(path, &disk) == 0 && disk.f_bavail * disk.f_frsize / LOG_FIRST_BYTES >= 1000;
}

/* Zeros are no frame to SQLite. */
static void lengthen_log(sqlite3 *db)
{
    static const char zeros[4096];
    sqlite3_file *file = file_of(db, SQLITE_FCNTL_JOURNAL_POINTER);
    sqlite3_int64 size;

    if (!file || file->pMethods->xFileSize(file, &size) != SQLITE_OK)
        return;
    for (sqlite3_int64 at = size; at < LOG_FIRST_BYTES; at += (sqlite3_int64)sizeof zeros) {
        if (file->pMethods->xWrite(file, zeros, sizeof zeros, at) != SQLITE_OK) {
            file->pMethods->xTruncate(file, size);
            return;
        }
    }
}

Flusher *flusher_new(sqlite3 *db, const char *path)
{
    Flusher *flusher = g_new0(Flusher, 1);

    flusher->loops_db = db;
    g_mutex_init(&flusher->lock);
    g_cond_init(&flusher->wake);
    /* Reading opens the log. */
    if (sqlite3_open_v2(path, &flusher->own_db, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX,
                        NULL) == SQLITE_OK &&
        sqlite3_exec(flusher->own_db, "PRAGMA user_version", NULL, NULL, NULL) == SQLITE_OK)
        flusher->thread = g_thread_try_new("flusher", work, flusher, NULL);
    if (!flusher->thread) {
        flusher_free(flusher);
        return NULL;
    }
    sqlite3_wal_hook(db, on_log_grown, flusher);
    if (has_room_to_spare(path))
        lengthen_log(db);
    flusher_note_commit(flusher, false);
    return flusher;
}

void flusher_free(Flusher *flusher)
{
    if (!flusher)
        return;
    if (flusher->thread) {
        flusher_sync_now(flusher);
        sqlite3_wal_hook(flusher->loops_db, NULL, NULL);
        g_mutex_lock(&flusher->lock);
        flusher->ending = true;
        g_cond_signal(&flusher->wake);
        g_mutex_unlock(&flusher->lock);
        g_thread_join(flusher->thread);
    }
    sqlite3_close(flusher->own_db);
    g_mutex_clear(&flusher->lock);
    g_cond_clear(&flusher->wake);
    g_free(flusher);
}

void flusher_note_commit(Flusher *flusher, bool synced)
{
    g_mutex_lock(&flusher->lock);
    flusher->commits++;
    if (synced) {
        flusher->log_syncs++;
        flusher->synced_commits = flusher->commits;
    } else if (flusher->sync_at_us == 0) {
        flusher->sync_at_us = g_get_monotonic_time() + SYNC_DELAY_US;
        g_cond_signal(&flusher->wake);
    }
    g_mutex_unlock(&flusher->lock);
}

void flusher_sync_now(Flusher *flusher)
{
    g_mutex_lock(&flusher->lock);
    sync_commits(flusher, flusher->loops_db);
    g_mutex_unlock(&flusher->lock);
}
