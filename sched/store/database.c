#include "sched/store/database.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "sched/store/reserve.h"

#define APPLICATION_ID 0x6a6f6266
#define BUSY_TIMEOUT_MS 1000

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
                            "it has not been changed; put a backup in its place, or move the whole "
                            "state directory aside",
                            "the store %s is damaged: %s", store->path, detail);
}

bool database_is_full(int system_code)
{
    return system_code == ENOSPC || system_code == EDQUOT || system_code == EFBIG;
}

static void note_problem(Store *store, int code, int system_code, const char *message)
{
    if (store->failure)
        return;
    if (code == SQLITE_CORRUPT || code == SQLITE_NOTADB)
        database_damaged(store, message, &store->failure);
    else if (database_is_full(system_code))
        refuse_with_cure(&store->failure, ENOSPC, "make room on that disk, then try again",
                         "the store %s cannot be written: %s", store->path,
                         g_strerror(system_code));
    else
        refuse(&store->failure, EIO, "the store %s cannot be used: %s", store->path, message);
}

static void note_failure(Store *store)
{
    int code = sqlite3_errcode(store->db) & 0xff;

    if (!store->failure)
        store->failure_code = sqlite3_extended_errcode(store->db);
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

gint64 database_number(Store *store, const char *sql, const char *types, ...)
{
    va_list values;
    gint64 number = 0;

    va_start(values, types);
    sqlite3_stmt *query = prepare(store, sql, types, &values);
    va_end(values);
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

void database_await_integrity_check(Store *store)
{
    g_autofree char *problem = NULL;
    int code = store->integrity_check
                   ? integrity_check_finish(g_steal_pointer(&store->integrity_check), &problem)
                   : SQLITE_OK;

    if (code != SQLITE_OK)
        note_problem(store, code, 0, problem);
}

void database_execute(Store *store, const char *sql)
{
    if (!store->failure && sqlite3_exec(store->db, sql, NULL, NULL, NULL) != SQLITE_OK)
        note_failure(store);
}

static int refuse_emptied(const Store *store, GError **error)
{
    return refuse_with_cure(
        error, EIO,
        "put a backup in its place; or, for a new queue, move the whole state "
        "directory aside",
        "the store %s is missing or empty, though its directory has held a queue", store->path);
}

static int check_or_create(Store *store, GError **error)
{
    gint64 application = database_number(store, "PRAGMA application_id", "");
    gint64 version = database_number(store, "PRAGMA user_version", "");
    gint64 tables = database_number(store, "SELECT count(*) FROM sqlite_schema", "");

    if (store->failure)
        return database_result(store, error);
    if (application == 0 && version == 0 && tables == 0) {
        if (store->setup.was_used)
            return refuse_emptied(store, error);
        /* Each commit writes whole pages. On smaller ones, a log entry would overflow. */
        database_run(store, "PRAGMA page_size = " G_STRINGIFY(PAGE_BYTES), "");
        database_run(store, "PRAGMA journal_mode = WAL", "");
        database_execute(store, schema);
    } else if (version > SCHEMA_VERSION) {
        return refuse_with_cure(error, EINVAL, "it has not been changed; use a newer jobfs",
                                "the store %s has format %" G_GINT64_FORMAT
                                ", which is newer than this version's %d",
                                store->path, version, SCHEMA_VERSION);
    } else if (application != APPLICATION_ID || version < 1) {
        return database_damaged(store, "it is not a jobfs store", error);
    } else {
        store->is_old_format = version < SCHEMA_VERSION;
        store->integrity_check = integrity_check_start(store->path);
    }
    return database_result(store, error);
}

/* Until database_trust(), SQLite leaves the files as they are. */
static void connect_store(Store *store)
{
    store->sync_level = NULL;
    if (sqlite3_open_v2(store->path, &store->db, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX,
                        NULL) != SQLITE_OK) {
        note_failure(store);
        return;
    }
    sqlite3_db_config(store->db, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, NULL);
    sqlite3_busy_timeout(store->db, BUSY_TIMEOUT_MS);
}

static void disconnect_store(Store *store)
{
    if (store->flusher)
        flusher_stop(store->flusher);
    g_hash_table_remove_all(store->statements);
    g_clear_pointer(&store->db, sqlite3_close);
    g_clear_pointer(&store->flusher, flusher_free);
}

static int make_file(Store *store, bool was_used, GError **error)
{
    struct stat status;

    /* Before SQLite sees it, which would delete the log of an empty database. */
    if (was_used && (stat(store->path, &status) < 0 ? errno == ENOENT : status.st_size == 0))
        return refuse_emptied(store, error);

    g_autofree char *directory = g_path_get_dirname(store->path);
    store->reserve_path = g_build_filename(directory, "reserve", NULL);
    /* Even reading takes a little room. */
    reserve_spend(store->reserve_path);

    /* It holds users' environments. SQLite gives its other files the same mode. */
    int file = open(store->path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    return file < 0 ? refuse_errno(error, "cannot open the store %s", store->path) : close(file);
}

int store_open(const StoreSetup *setup, Store **store, GError **error)
{
    Store *opened = g_new0(Store, 1);

    /* Counting its memory takes a lock for each allocation. Only the first call has an effect. */
    sqlite3_config(SQLITE_CONFIG_MEMSTATUS, false);
    opened->setup = *setup;
    opened->path = g_strdup(setup->path ? setup->path : ":memory:");
    opened->statements = g_hash_table_new_full(NULL, NULL, NULL, finalize);

    int result = setup->path ? make_file(opened, setup->was_used, error) : 0;
    if (result == 0) {
        connect_store(opened);
        result = opened->failure ? database_result(opened, error) : check_or_create(opened, error);
    }
    if (result < 0)
        store_close(opened);
    else
        *store = opened;
    return result;
}

static void start_flusher(Store *store)
{
    /* A restored backup is not in WAL mode. Reading then makes the log. */
    database_execute(store, "PRAGMA journal_mode = WAL; PRAGMA journal_size_limit = 33554432;"
                            "PRAGMA user_version");
    if (store->failure)
        return;
    if (!store->tamper)
        store->tamper = tamper_new(store->path, store->setup.claim_path);
    if (store->tamper)
        store->flusher = flusher_new(store->db, store->path, store->tamper, store->setup.on_failure,
                                     store->setup.data);
    if (!store->flusher)
        note_problem(store, SQLITE_CANTOPEN, errno, g_strerror(errno));
}

void database_reconnect(Store *store)
{
    disconnect_store(store);
    connect_store(store);
    start_flusher(store);
}

bool database_empty_log(Store *store)
{
    /* A backup may read for longer than the loop can wait. */
    sqlite3_busy_timeout(store->db, 0);

    int status = flusher_empty_log(store->flusher);
    sqlite3_busy_timeout(store->db, BUSY_TIMEOUT_MS);
    if (status == SQLITE_FULL)
        note_problem(store, status, ENOSPC, "");
    return status == SQLITE_OK;
}

void database_trust(Store *store)
{
    if (!store->reserve_path)
        return;
    start_flusher(store);
    if (store->failure)
        return;
    /* The last daemon may have left a log that it could not sync. A full disk can wait. */
    database_empty_log(store);
    g_clear_error(&store->failure);
    store->is_full = !reserve_refill(store->reserve_path);
}

void store_close(Store *store)
{
    if (!store)
        return;
    database_await_integrity_check(store);
    if (database_is_sound(store))
        sqlite3_db_config(store->db, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 0, NULL);
    disconnect_store(store);
    tamper_free(store->tamper);
    g_hash_table_destroy(store->statements);
    g_clear_error(&store->failure);
    g_clear_error(&store->problem);
    g_free(store->reserve_path);
    g_free(store->path);
    g_free(store);
}
