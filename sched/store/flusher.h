/* The thread that waits for the disk in the loop's place: it syncs commits that answered nobody,
 * and copies SQLite's log into the database. Private to store/. */
#pragma once

#include <sqlite3.h>
#include <stdbool.h>

typedef struct Flusher Flusher;

/* Takes over the checkpoints of `db`, which is in WAL mode. NULL if it cannot. */
Flusher *flusher_new(sqlite3 *db, const char *path);
void flusher_free(Flusher *flusher);

/* After each commit. */
void flusher_note_commit(Flusher *flusher, bool synced);
/* Syncs on the caller's thread, if any commit still needs it. */
void flusher_sync_now(Flusher *flusher);
