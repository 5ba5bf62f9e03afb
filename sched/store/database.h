/* The connection to SQLite: opening it safely, and running statements. Private to store/. */
#pragma once

#include <sqlite3.h>

#include "sched/store/flusher.h"
#include "sched/store/integrity_check.h"
#include "sched/store/store.h"

#define PAGE_BYTES 2048
#define SCHEMA_VERSION 2

struct Store {
    StoreSetup setup;
    sqlite3 *db;
    char *path;
    GHashTable *statements;          /* by the address of their text */
    GError *failure;                 /* the first since store_begin() */
    int failure_code;                /* SQLite's, of that */
    IntegrityCheck *integrity_check; /* until the store has been loaded */
    Sync sync;                       /* of the open transaction */
    const char *sync_level;          /* the connection's */
    bool is_old_format;              /* until the first commit */

    /* A store in memory has none of these. */
    Flusher *flusher;
    TamperCheck *tamper;
    char *reserve_path;
    bool is_full;    /* the reserve is not whole */
    int failed_sync; /* its errno, until the log has been written again */
    gint64 mark;     /* the number in the commit that followed the last failure */
    bool needs_mark;
    bool has_lost_commits;
    GError *problem; /* what store_problem() last gave */

    StoreFollower follower;
    void *follower_data;
};

/* `sql` is a literal. `types` has a letter for each value: i for gint64, s for a string, b for
 * GBytes, a for an Ad. Gives NULL after a failure. */
sqlite3_stmt *database_query(Store *store, const char *sql, const char *types, ...);
/* Steps to the next row; false at the end, or on a failure. */
bool database_next(Store *store, sqlite3_stmt *query);
void database_run(Store *store, const char *sql, const char *types, ...);
/* For statements that are not kept. */
void database_execute(Store *store, const char *sql);
gint64 database_number(Store *store, const char *sql, const char *types, ...);

/* Never NULL. */
const char *column_text(sqlite3_stmt *query, int column);
GBytes *column_bytes(sqlite3_stmt *query, int column);

/* Hands over the first failure, if any. */
int database_result(Store *store, GError **error);
int database_damaged(const Store *store, const char *detail, GError **error);
bool database_is_full(int system_code);
/* Waits for the check that opening began. What it finds is a failure. */
void database_await_integrity_check(Store *store);
/* The store has been read and found sound, so SQLite may write to it. */
void database_trust(Store *store);
/* Closes the store with no checkpoint, and opens it again. */
void database_reconnect(Store *store);
/* Copies all of the log into the database, and syncs both. */
bool database_empty_log(Store *store);
/* Syncs, and tells whether the files may be written to. */
bool database_is_sound(Store *store);
