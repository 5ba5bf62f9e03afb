#include "sched/store/database.h"

#include <fcntl.h>
#include <unistd.h>

#define APPLICATION_ID 0x6a6f6266
#define SCHEMA_VERSION 1

/* clang-format off */
static const char schema[] =
    "BEGIN;"
    "PRAGMA application_id = " G_STRINGIFY(APPLICATION_ID) ";"
    "PRAGMA user_version = " G_STRINGIFY(SCHEMA_VERSION) ";"
    "CREATE TABLE jobs (id INTEGER PRIMARY KEY, state TEXT NOT NULL, listed INTEGER NOT NULL,"
    "  common INTEGER NOT NULL, context INTEGER NOT NULL, modified INTEGER NOT NULL,"
    "  ad TEXT NOT NULL);"
    "CREATE TABLE shared (id INTEGER PRIMARY KEY, kind INTEGER NOT NULL, content BLOB NOT NULL);"
    "CREATE TABLE records (key TEXT PRIMARY KEY, value NOT NULL) WITHOUT ROWID;"
    "CREATE TABLE events (number INTEGER PRIMARY KEY, time INTEGER NOT NULL,"
    "  job INTEGER NOT NULL, name TEXT NOT NULL, detail TEXT NOT NULL);"
    "CREATE TABLE log (job INTEGER, number INTEGER, time INTEGER NOT NULL, kind INTEGER NOT NULL,"
    "  facts TEXT NOT NULL, PRIMARY KEY (job, number)) WITHOUT ROWID;"
    "CREATE TABLE samples (job INTEGER PRIMARY KEY, series BLOB NOT NULL);"
    "CREATE TABLE history (number INTEGER PRIMARY KEY, job INTEGER NOT NULL, state TEXT NOT NULL,"
    "  ad TEXT NOT NULL);"
    "CREATE TABLE dags (job INTEGER PRIMARY KEY, plan BLOB NOT NULL);"
    "CREATE TABLE dag_nodes (job INTEGER, name TEXT, record TEXT NOT NULL,"
    "  PRIMARY KEY (job, name)) WITHOUT ROWID;"
    "COMMIT;";
/* clang-format on */

int database_damaged(const Store *store, const char *detail, GError **error)
{
    return refuse_with_cure(error, EIO,
                            "it has not been changed; put a backup in its place, or move it aside",
                            "the store %s is damaged: %s", store->path, detail);
}

static void note_problem(Store *store, int code, int system_code, const char *message)
{
    bool is_full = system_code == ENOSPC || system_code == EDQUOT || system_code == EFBIG;

    if (store->failure)
        return;
    if (code == SQLITE_CORRUPT || code == SQLITE_NOTADB)
        database_damaged(store, message, &store->failure);
    else if (is_full)
        refuse_with_cure(&store->failure, ENOSPC, "make room on that disk, then try again",
                         "the store %s cannot be written: %s", store->path,
                         g_strerror(system_code));
    else
        refuse(&store->failure, EIO, "the store %s cannot be used: %s", store->path, message);
}

static void note_failure(Store *store)
{
    int code = sqlite3_errcode(store->db) & 0xff;

    note_problem(store, code, code == SQLITE_FULL ? ENOSPC : sqlite3_system_errno(store->db),
                 sqlite3_errmsg(store->db));
}

int database_result(Store *store, GError **error)
{
    if (!store->failure)
        return 0;

    int result = -store->failure->code;
    g_propagate_error(error, g_steal_pointer(&store->failure));
    return result;
}

static int bind_value(sqlite3_stmt *query, int index, char type, va_list *values)
{
    if (type == 'i')
        return sqlite3_bind_int64(query, index, va_arg(*values, gint64));
    if (type == 's')
        return sqlite3_bind_text(query, index, va_arg(*values, const char *), -1, SQLITE_STATIC);
    if (type == 'b') {
        gsize size;
        gconstpointer data = g_bytes_get_data(va_arg(*values, GBytes *), &size);
        return sqlite3_bind_blob64(query, index, size ? data : "", size, SQLITE_STATIC);
    }

    GString *text = g_string_sized_new(200);
    ad_print(va_arg(*values, const Ad *), text);
    return sqlite3_bind_text(query, index, g_string_free(text, FALSE), -1, g_free);
}

static sqlite3_stmt *prepare(Store *store, const char *sql, const char *types, va_list *values)
{
    sqlite3_stmt *query = g_hash_table_lookup(store->statements, sql);

    if (!query) {
        if (sqlite3_prepare_v3(store->db, sql, -1, SQLITE_PREPARE_PERSISTENT, &query, NULL)) {
            note_failure(store);
            return NULL;
        }
        g_hash_table_insert(store->statements, (gpointer)sql, query);
    }
    sqlite3_reset(query);
    for (int i = 0; types[i]; i++) {
        if (bind_value(query, i + 1, types[i], values) != SQLITE_OK) {
            note_failure(store);
            return NULL;
        }
    }
    return query;
}

sqlite3_stmt *database_query(Store *store, const char *sql, const char *types, ...)
{
    va_list values;

    va_start(values, types);
    sqlite3_stmt *query = prepare(store, sql, types, &values);
    va_end(values);
    return query;
}

bool database_next(Store *store, sqlite3_stmt *query)
{
    if (!query)
        return false;

    int status = sqlite3_step(query);
    if (status == SQLITE_ROW)
        return true;
    if (status != SQLITE_DONE)
        note_failure(store);
    sqlite3_reset(query);
    return false;
}

void database_run(Store *store, const char *sql, const char *types, ...)
{
    va_list values;

    /* SQLite may have rolled back already, and would then commit each statement by itself. */
    if (store->failure)
        return;
    va_start(values, types);
    sqlite3_stmt *query = prepare(store, sql, types, &values);
    va_end(values);
    while (database_next(store, query))
        continue;
}

gint64 database_number(Store *store, const char *sql)
{
    sqlite3_stmt *query = database_query(store, sql, "");
    gint64 number = 0;

    while (database_next(store, query))
        number = sqlite3_column_int64(query, 0);
    return number;
}

const char *column_text(sqlite3_stmt *query, int column)
{
    const char *text = (const char *)sqlite3_column_text(query, column);

    return text ? text : "";
}

GBytes *column_bytes(sqlite3_stmt *query, int column)
{
    const void *data = sqlite3_column_blob(query, column);

    return g_bytes_new(data, (gsize)sqlite3_column_bytes(query, column));
}

static void finalize(gpointer query)
{
    sqlite3_finalize(query);
}

void database_await_audit(Store *store)
{
    g_autofree char *problem = NULL;
    int code = store->audit ? audit_finish(g_steal_pointer(&store->audit), &problem) : SQLITE_OK;

    if (code != SQLITE_OK)
        note_problem(store, code, 0, problem);
}

/* This pragma acts when it is compiled, so it cannot be kept as a statement. */
static void set_sync(Store *store, Sync sync)
{
    const char *sql =
        sync == SYNC_NOW ? "PRAGMA synchronous = FULL" : "PRAGMA synchronous = NORMAL";

    if (sqlite3_exec(store->db, sql, NULL, NULL, NULL) == SQLITE_OK)
        store->sync = sync;
    else
        note_failure(store);
}

static int check_or_create(Store *store, GError **error)
{
    gint64 application = database_number(store, "PRAGMA application_id");
    gint64 version = database_number(store, "PRAGMA user_version");
    gint64 tables = database_number(store, "SELECT count(*) FROM sqlite_schema");

    if (store->failure)
        return database_result(store, error);
    set_sync(store, SYNC_NOW);
    if (application == 0 && version == 0 && tables == 0) {
        /* Each commit writes whole pages. On smaller ones, a log entry would overflow. */
        database_run(store, "PRAGMA page_size = 2048", "");
        database_run(store, "PRAGMA journal_mode = WAL", "");
        if (!store->failure && sqlite3_exec(store->db, schema, NULL, NULL, NULL) != SQLITE_OK)
            note_failure(store);
    } else if (version > SCHEMA_VERSION) {
        return refuse_with_cure(error, EINVAL, "it has not been changed; use a newer jobfs",
                                "the store %s has format %" G_GINT64_FORMAT
                                ", which is newer than this version's %d",
                                store->path, version, SCHEMA_VERSION);
    } else if (application != APPLICATION_ID || version < 1) {
        return database_damaged(store, "it is not a jobfs store", error);
    } else {
        store->audit = audit_start(store->path);
    }
    return database_result(store, error);
}

int store_open(const char *path, Store **store, GError **error)
{
    Store *opened = g_new0(Store, 1);
    int result = 0;

    /* Counting its memory takes a lock for each allocation. Only the first call has an effect. */
    sqlite3_config(SQLITE_CONFIG_MEMSTATUS, false);
    opened->path = g_strdup(path ? path : ":memory:");
    opened->statements = g_hash_table_new_full(NULL, NULL, NULL, finalize);
    /* It holds users' environments. SQLite gives its other files the same mode. */
    if (path) {
        int file = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
        result = file < 0 ? refuse_errno(error, "cannot open the store %s", path) : close(file);
    }
    if (result == 0 && sqlite3_open_v2(opened->path, &opened->db,
                                       SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, NULL)) {
        note_failure(opened);
        result = database_result(opened, error);
    }
    if (result == 0) {
        sqlite3_db_config(opened->db, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, NULL);
        sqlite3_busy_timeout(opened->db, 1000);
        result = check_or_create(opened, error);
    }
    if (result < 0)
        store_close(opened);
    else
        *store = opened;
    return result;
}

void database_trust(Store *store)
{
    sqlite3_db_config(store->db, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 0, NULL);
    /* A restored backup is not in WAL mode. */
    database_run(store, "PRAGMA journal_mode = WAL", "");
    database_run(store, "PRAGMA journal_size_limit = 33554432", "");
    if (!store->failure && *sqlite3_db_filename(store->db, "main"))
        store->flusher = flusher_new(store->db, store->path);
}

void store_close(Store *store)
{
    if (!store)
        return;
    database_await_audit(store);
    flusher_free(store->flusher);
    g_hash_table_destroy(store->statements);
    sqlite3_close(store->db);
    g_clear_error(&store->failure);
    g_free(store->path);
    g_free(store);
}

void store_begin(Store *store, Sync sync)
{
    g_clear_error(&store->failure);
    if (sync != store->sync && store->flusher)
        set_sync(store, sync);
    database_run(store, "BEGIN IMMEDIATE", "");
}

/* Since it was last asked. */
static int pages_written(Store *store)
{
    int pages = 0;
    int most;

    sqlite3_db_status(store->db, SQLITE_DBSTATUS_CACHE_WRITE, &pages, &most, true);
    return pages;
}

int store_commit(Store *store, GError **error)
{
    database_run(store, "COMMIT", "");
    if (!sqlite3_get_autocommit(store->db))
        sqlite3_exec(store->db, "ROLLBACK", NULL, NULL, NULL);
    /* Emptying the log lets it be written from its start, without growing the file. */
    if (store->failure)
        sqlite3_wal_checkpoint_v2(store->db, NULL, SQLITE_CHECKPOINT_PASSIVE, NULL, NULL);
    else if (store->flusher) /* a commit that changes no page syncs nothing */
        flusher_note_commit(store->flusher, pages_written(store) > 0 && store->sync == SYNC_NOW);
    return database_result(store, error);
}

void store_sync(Store *store)
{
    if (store->flusher)
        flusher_sync_now(store->flusher);
}
