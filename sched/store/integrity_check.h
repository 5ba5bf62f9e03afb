/* SQLite's check of a store, on a thread of its own while the queue loads. Private to store/. */
#pragma once

typedef struct Audit Audit;

Audit *audit_start(const char *path);
/* Waits for it, and frees it. Gives SQLITE_OK, or a code and a `*problem` to free. */
int audit_finish(Audit *audit, char **problem);
