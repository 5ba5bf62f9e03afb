/* The thread that waits for the disk in the loop's place: it syncs commits that answered nobody,
 * and has SQLite copy its log into the database. Private to store/. */
#pragma once

#include <sqlite3.h>
#include <stdbool.h>

#include "sched/store/tamper.h"

typedef struct Flusher Flusher;

/* Takes over the checkpoints of `db`, which is in WAL mode. If a sync fails on the thread, the main
 * loop calls `on_failure`. Gives NULL, with errno set, if the log cannot be opened. */
Flusher *flusher_new(sqlite3 *db, const char *path, TamperCheck *tamper, GSourceFunc on_failure,
                     void *data);
/* Only once `db` is closed: closing any descriptor of a file drops SQLite's locks. */
void flusher_free(Flusher *flusher);
/* Ends the thread, and closes its connection with no checkpoint. */
void flusher_stop(Flusher *flusher);

/* After each commit. */
void flusher_note_commit(Flusher *flusher, bool synced);
/* How many pages the log had then. */
int flusher_log_pages(const Flusher *flusher);
/* Syncs on the caller's thread, if any commit still needs it. False if one may not be on disk. */
bool flusher_sync_now(Flusher *flusher);
/* Copies what it can of the log now, so that its room can be used again. */
void flusher_copy_now(Flusher *flusher);
/* Copies all of the log, syncs the database, and empties the log. Gives SQLite's code. */
int flusher_empty_log(Flusher *flusher);

/* The errno of the first sync that failed, or 0. It lasts as long as the flusher: the kernel may
 * have dropped what it could not write, so a later sync proves nothing. */
int flusher_failure(Flusher *flusher);
void flusher_fail(Flusher *flusher, int code);
/* Whether the disk takes a sync at all just now. */
bool flusher_disk_answers(const Flusher *flusher);
