/* The connection to SQLite: opening it safely, and running statements. Private to store/. */
#pragma once

#include <sqlite3.h>

#include "sched/store/audit.h"
#include "sched/store/flusher.h"
#include "sched/store/store.h"

struct Store {
    sqlite3 *db;
    char *path;
    GHashTable *statements; /* by the address of their text */
    GError *failure;        /* the first since store_begin() */
    Audit *audit;           /* until the store has been loaded */
    Flusher *flusher;       /* without one, every commit is synced */
    Sync sync;
    StoreFollower follower;
    void *follower_data;
};

/* `sql` is a literal. `types` has a letter for each value: i for gint64, s for a string, b for
 * GBytes, a for an Ad. Gives NULL after a failure. */
sqlite3_stmt *database_query(Store *store, const char *sql, const char *types, ...);
/* Steps to the next row; false at the end, or on a failure. */
bool database_next(Store *store, sqlite3_stmt *query);
void database_run(Store *store, const char *sql, const char *types, ...);
gint64 database_number(Store *store, const char *sql);

/* Never NULL. */
const char *column_text(sqlite3_stmt *query, int column);
GBytes *column_bytes(sqlite3_stmt *query, int column);

/* Hands over the first failure, if any. */
int database_result(Store *store, GError **error);
int database_damaged(const Store *store, const char *detail, GError **error);
/* Waits for the check that opening began. What it finds is a failure. */
void database_await_audit(Store *store);
/* The store has been read and found sound, so SQLite may write to it. */
void database_trust(Store *store);
