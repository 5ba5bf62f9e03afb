/* A job's processes. Its keeper is a subreaper, so they are exactly the keeper's descendants; or,
 * once criu has restored them, those of the first process of their pid namespace. */
#pragma once

#include "exec/keeper/heap.h"

typedef struct {
    pid_t pid;
    pid_t thread; /* through which its memory is read */
    pid_t parent;
    clockid_t clock;
    int64_t cpu_us;
    int64_t share_kib; /* of anonymous and shared memory */
    int64_t unstored_kib;
    int64_t any_read_kib; /* with that of the children that it has waited for */
    int64_t mapped_kib;   /* of files, resident */
    bool is_leaf;
    bool has_locked;
    uint64_t fingerprint;
    int64_t fingerprint_cpu_us;
} Member;

/* Parents come before their children. */
typedef struct {
    Member *members;
    size_t count;
    size_t capacity;
    pid_t main_pid; /* the one that the keeper started; 0 once it is reaped */
} Family;

/* Counters that a parent inherits when it waits for a child. */
typedef struct {
    int64_t user_us;
    int64_t system_us;
    int64_t faults;
    int64_t read_kib;
    int64_t written_kib;
    int64_t largest_resident_kib; /* the peak of any one process, mapped files included */
    bool misses_io; /* of a process that hides it, or that ended after its parent was read */
} Totals;

typedef struct {
    int64_t memory_kib; /* anonymous and shared; a page counts once for each process that has it */
    int64_t shared_kib; /* the part of it that may be files in tmpfs */
    int64_t largest_memory_kib;
    int64_t largest_mapped_kib; /* of files */
    int64_t image_kib;
    int64_t resident_kib;
    int64_t kernel_kib; /* page tables and kernel stacks */
    Runtime runtime;
} Census;

typedef struct {
    int64_t memory_kib; /* anonymous and shared, each page once */
    int64_t proportional_kib;
} Shares;

/* Makes the family the descendants of `root`, but for `stranger` and its own. 0 is the keeper,
 * and nobody. */
void family_choose(pid_t root, pid_t stranger);
void family_list(Family *family);
void family_clear(Family *family);
/* Whether a member has used the CPU since the listing. If none has, nothing else has changed. */
bool family_has_run(const Family *family);
/* Changes when a member takes or frees memory, starts a child or ends. Cheaper than a census. */
uint64_t family_fingerprint(Family *family);

/* Adds the members' counters to `totals`. */
Census family_census(Family *family, Totals *totals);
/* Follows a census. The kernel walks the page tables for it, so it is slow for a large job. Shares
 * grow as others exit, so a sum read meanwhile is too high; that of a second call is not. */
Shares family_shares(Family *family);

/* These act on the processes of this moment. */
void family_each(PidVisitor visit, void *data);
void family_signal(int signal);
void family_stop(void);
