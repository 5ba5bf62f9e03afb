/* SQLite's check of a store, on a thread of its own while the queue loads. Private to store/. */
#pragma once

typedef struct IntegrityCheck IntegrityCheck;

IntegrityCheck *integrity_check_start(const char *path);
/* Waits for it, and frees it. Gives SQLITE_OK, or a code and a `*problem` to free. */
int integrity_check_finish(IntegrityCheck *integrity_check, char **problem);
