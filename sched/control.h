/* What administrators set for the whole queue: a pause or a drain, concurrency limits, and the size
 * of the machine. */
#pragma once

#include "sched/sched.h"

typedef struct {
    bool is_set;
    bool has_begun;     /* no job starts */
    gint64 from_s;      /* since 1970 */
    const char *reason; /* empty for a pause */
} Pause;

Pause queue_pause(const Sched *sched);

/* A row for each limit that is in use or waited for. */
void limits_print(const Sched *sched, GString *out);

/* Of the names of ConcurrencyLimits. The array owns them. */
GPtrArray *concurrency_names(const Sched *sched);
/* -1 if it has none of its own. */
gint64 concurrency_capacity(const Sched *sched, const char *name);
/* A NULL `text` removes it. */
int concurrency_write(Sched *sched, uid_t user, const char *name, const char *text, GError **error);

typedef enum {
    SIZE_CPUS,
    SIZE_MEMORY, /* in MiB */
} MachineSize;

/* As it was written, or else configured, or else found. */
gint64 machine_size(const Sched *sched, MachineSize size);
int machine_write_size(Sched *sched, uid_t user, MachineSize size, const char *text,
                       GError **error);
