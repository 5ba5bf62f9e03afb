/* What stuck/SELECTOR has to tell: which of a waiter's jobs need a person. */
#pragma once

#include "fs/files/wait_set.h"
#include "fs/tree/handle.h"

typedef struct StuckReaders StuckReaders;
typedef struct StuckReader StuckReader;

StuckReaders *stuck_readers_new(Sched *sched);
void stuck_readers_free(StuckReaders *readers);

/* It wakes `handle` when there is more to take. */
StuckReader *stuck_reader_new(StuckReaders *readers, Handle *handle, Span span);
void stuck_reader_free(StuckReader *reader);
/* The jobs are at rest. It looks once more if `some_stopped`, and then ends. */
void stuck_reader_finish(StuckReader *reader, bool some_stopped);
/* As a Source's `more`. */
int stuck_reader_take(StuckReader *reader, GString *out);
