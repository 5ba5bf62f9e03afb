/* A keeper's side of parking, for the files of this folder. docs/parking.md has the method. */
#pragma once

#include <stdio.h>

#include "exec/keeper/run.h"

/* Puts the reason in run->park.why, and returns false. The text of `error_number` follows it,
 * unless that is 0. */
bool park_fail(KeeperRun *run, int error_number, const char *format, ...) G_GNUC_PRINTF(3, 4);
/* Waits for an order, a signal or input on `fd` (-1 for none). Orders are noted, not carried out.
 * Returns whether `fd` is ready. */
bool park_listen(KeeperRun *run, int fd, int timeout_ms);

/* False, with the reason, once an order has overtaken the one to park. */
bool park_is_wanted(KeeperRun *run);

/* swap.c */
bool swap_out(KeeperRun *run);

/* checkpoint.c: after a dump no process is left, and after a restore they are paused */
bool checkpoint_dump(KeeperRun *run);
bool checkpoint_restore(KeeperRun *run);

/* criu.c. `confirm` is called once the work is done but can still be undone, while criu holds the
 * job. True if it was called, and agreed. */
typedef bool Confirm(KeeperRun *run);
bool criu_is_permitted(void);
bool criu_dump(KeeperRun *run, Confirm *confirm);
bool criu_restore(KeeperRun *run, Confirm *confirm);

/* namespace.c */
bool namespace_create(KeeperRun *run);
/* As fork(), but the child is in the job's namespaces, if it has any. */
pid_t namespace_fork(const KeeperRun *run);
/* Makes the next pid in them a random one. */
void namespace_scatter_pids(const KeeperRun *run);
/* Ends every process in them. */
void namespace_destroy(KeeperRun *run);
/* The number by which a process or thread knows itself. */
pid_t namespace_own_pid(pid_t pid);

/* image.c: the folder images/RUN */
typedef struct {
    char text[sizeof(RunPath) + NAME_MAX + 1];
} ImagePath;

ImagePath image_path(const KeeperRun *run, const char *name);
bool image_create(KeeperRun *run);
bool image_write(KeeperRun *run, const char *name, const void *data, size_t size);
/* With a NUL after it; free it. NULL if it cannot be read. */
char *image_read(const KeeperRun *run, const char *name, size_t *size);
/* Starts writing it to the disk, and drops from the cache what is there already. */
void image_drop_cache(const KeeperRun *run);
/* From now on the image is the job. */
bool image_commit(KeeperRun *run);
/* Saves what orders have changed since. */
void image_update(KeeperRun *run);
void image_make_durable(KeeperRun *run);
/* From now on it is not, even after a loss of power. */
bool image_revoke(KeeperRun *run);
void image_remove(const KeeperRun *run);

/* files.c: what the job has open or mapped, and the image's own files */
bool files_can_be_parked(KeeperRun *run);
bool files_record(KeeperRun *run);
bool files_image_is_whole(const KeeperRun *run);
bool files_are_unchanged(KeeperRun *run);
/* Whether the restored processes have no file but those recorded. */
bool files_are_those_recorded(KeeperRun *run);

/* jvm.c: a JVM maps a file of counters in /tmp, which a reboot or the next JVM removes */
#define JVM_FOLDERS "/tmp/hsperfdata_"
bool jvm_save_counters(KeeperRun *run, const char *link, const char *path);
/* If it is missing. */
void jvm_put_back_counters(const KeeperRun *run, const char *path);

/* calls.c: the system calls in which the threads were stopped */
bool calls_save(KeeperRun *run);
void calls_restore(const KeeperRun *run);
