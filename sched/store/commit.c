/* Commits and syncs, and the way on after one has failed. */
#include <sys/statvfs.h>

#include "sched/store/database.h"
#include "sched/store/reserve.h"

#define LAST_FAILURE "last-failure"

/* This pragma acts when it is compiled, so it cannot be kept as a statement. */
static void set_sync(Store *store, const char *level)
{
    if (level == store->sync_level)
        return;

    g_autofree char *sql = g_strconcat("PRAGMA synchronous = ", level, NULL);
    database_execute(store, sql);
    store->sync_level = store->failure ? NULL : level;
}

/* A commit that failed at its sync is whole in the log, where the next start would find it. One
 * more commit takes its place. That one is not synced, or it would fail too. Finding its number
 * again also shows that nothing before it is missing. */
static void put_mark(Store *store)
{
    GError *failure = g_steal_pointer(&store->failure);
    gint64 mark = g_random_int_range(1, G_MAXINT32);

    set_sync(store, "OFF");
    database_run(store, "INSERT OR REPLACE INTO records VALUES ('" LAST_FAILURE "', ?)", "i", mark);
    store->mark = store->failure ? 0 : mark;
    store->needs_mark = store->failure != NULL;
    g_clear_error(&store->failure);
    store->failure = failure;
}

static void note_failed_sync(Store *store)
{
    int code = store->flusher ? flusher_failure(store->flusher) : 0;

    if (code && !store->failed_sync) {
        store->failed_sync = code;
        store->needs_mark = true;
    }
}

static int refuse_unsynced(const Store *store, GError **error)
{
    if (store->has_lost_commits)
        return refuse_with_cure(error, EIO, "unmount, and mount again",
                                "the store %s has lost its last changes in a failed sync",
                                store->path);
    return refuse_with_cure(error, database_is_full(store->failed_sync) ? ENOSPC : EIO,
                            "jobfs carries on once that disk works again",
                            "the store %s could not be synced: %s", store->path,
                            g_strerror(store->failed_sync));
}

static int refuse_full(const Store *store, GError **error)
{
    return refuse_with_cure(error, ENOSPC,
                            "make room on that disk: jobs can still be stopped, and dropping a job "
                            "deletes its kept output",
                            "the disk of the store %s is full: %s", store->path,
                            g_strerror(ENOSPC));
}

/* After a failed sync the kernel takes the pages for written, so they must all be written again. A
 * new connection reads the log back, checks it, and copies it from its start. */
static void rewrite(Store *store)
{
    if (store->has_lost_commits || store->needs_mark ||
        (store->flusher && !flusher_disk_answers(store->flusher)))
        return;
    database_reconnect(store);

    gint64 found =
        database_number(store, "SELECT value FROM records WHERE key = '" LAST_FAILURE "'", "");
    if (store->failure)
        return;
    store->has_lost_commits = found != store->mark;
    if (!store->has_lost_commits && database_empty_log(store))
        store->failed_sync = 0;
}

static int check_files(Store *store, GError **error)
{
    gint64 pages = store->flusher ? flusher_log_pages(store->flusher) : 0;

    return store->tamper ? tamper_check(store->tamper, pages * PAGE_BYTES, error) : 0;
}

bool store_needs_commit(Store *store)
{
    note_failed_sync(store);
    return store->failed_sync || store->needs_mark;
}

const char *store_problem(Store *store)
{
    g_clear_error(&store->problem);
    note_failed_sync(store);
    if (check_files(store, &store->problem) == 0 && store->failed_sync)
        refuse_unsynced(store, &store->problem);
    if (!store->problem && store->reserve_path &&
        (store->is_full || reserve_is_all_that_is_left(store->reserve_path)))
        refuse_full(store, &store->problem);
    return store->problem ? store->problem->message : NULL;
}

bool database_is_sound(Store *store)
{
    return store->flusher && store_sync(store, NULL) == 0 && !store_needs_commit(store) &&
           check_files(store, NULL) == 0;
}

/* Since it was last asked. */
static int pages_written(Store *store)
{
    int pages = 0;
    int most;

    sqlite3_db_status(store->db, SQLITE_DBSTATUS_CACHE_WRITE, &pages, &most, true);
    return pages;
}

void store_begin(Store *store, Sync sync)
{
    g_clear_error(&store->failure);
    if (check_files(store, &store->failure) < 0)
        return;
    note_failed_sync(store);
    if (store->needs_mark)
        put_mark(store);
    if (store->failed_sync)
        rewrite(store);
    if (store->failed_sync && !store->failure)
        refuse_unsynced(store, &store->failure);
    store->sync = sync;
    set_sync(store, sync == SYNC_NOW ? "FULL" : "NORMAL");
    pages_written(store);
    database_run(store, "BEGIN IMMEDIATE", "");
    /* Format 2 only adds to 1, so this is the whole migration. */
    if (store->is_old_format)
        database_execute(store, "PRAGMA user_version = " G_STRINGIFY(SCHEMA_VERSION));
}

static void give_up_commit(Store *store)
{
    int code = store->failure_code;

    if (code == SQLITE_IOERR_FSYNC)
        flusher_fail(store->flusher, store->failure->code);
    note_failed_sync(store);
    /* Unless it failed as it was being written. */
    if (code != SQLITE_FULL && code != SQLITE_IOERR_WRITE)
        put_mark(store);
}

int store_commit(Store *store, GError **error)
{
    bool is_tried = !store->failure;

    database_run(store, "COMMIT", "");
    if (!sqlite3_get_autocommit(store->db))
        sqlite3_exec(store->db, "ROLLBACK", NULL, NULL, NULL);
    store->is_old_format &= store->failure != NULL;
    if (!store->flusher)
        return database_result(store, error);
    if (store->failure && is_tried)
        give_up_commit(store);
    else if (!store->failure && pages_written(store) > 0)
        flusher_note_commit(store->flusher, store->sync == SYNC_NOW);
    else if (!store->failure && store->sync == SYNC_NOW)
        store_sync(store, &store->failure);
    if (store->failure && store->failure->code == ENOSPC && !store->failed_sync)
        flusher_copy_now(store->flusher);
    return database_result(store, error);
}

int store_sync(Store *store, GError **error)
{
    if (!store->failed_sync && (!store->flusher || flusher_sync_now(store->flusher)))
        return 0;
    note_failed_sync(store);
    return refuse_unsynced(store, error);
}

bool store_spend_reserve(Store *store)
{
    if (!store->reserve_path)
        return false;
    store->is_full = true;
    return reserve_spend(store->reserve_path);
}

bool store_is_full(const Store *store)
{
    return store->is_full;
}

gint64 store_disk_bytes(const Store *store)
{
    struct statvfs disk;

    return statvfs(store->path, &disk) == 0 ? (gint64)(disk.f_blocks * disk.f_frsize) : 0;
}

void store_look_for_room(Store *store)
{
    if (store->is_full)
        store->is_full = !reserve_refill(store->reserve_path);
    else if (store->reserve_path)
        store->is_full = reserve_is_all_that_is_left(store->reserve_path);
}

int store_check_room(const Store *store, GError **error)
{
    return store->is_full ? refuse_full(store, error) : 0;
}
