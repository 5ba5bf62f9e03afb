/* One run's memory cgroup. Only this file's code knows how v1 and v2 differ in their files. */
#pragma once

#include "exec/keeper/protocol.h"

typedef struct {
    const Confinement *where;
    int directory;
    int total; /* -1 until it is first read */
    int alarm; /* for poll(), with `alarm_events`; -1 until it is armed */
    short alarm_events;
    int64_t hard_kib;
    int64_t high_kib;
    bool limits_swap;
} Cgroup;

/* What the kernel charges to a cgroup. */
typedef struct {
    int64_t memory_kib; /* anonymous and shared, in RAM or swap */
    int64_t shared_kib;
    int64_t locked_kib;    /* of files */
    int64_t cache_kib;     /* the other pages of files */
    int64_t active_kib;    /* the part of the cache that has been used twice */
    int64_t refaulted_kib; /* ever read anew, after it was dropped from the cache */
    int64_t mapped_kib;    /* the part of the cache that processes have mapped */
    int64_t kernel_kib;
    int64_t unreclaimable_kib; /* the part of that which cannot be freed; v1 tells only a least */
    int64_t huge_faults_kib;   /* ever faulted in as huge pages; v1 tells only what is there now */
} Charge;

typedef enum {
    OOM_NONE,
    OOM_AT_OWN_LIMIT,
    OOM_FROM_OUTSIDE,
} OomKill;

#define CGROUP_CLOSED ((Cgroup){.directory = -1, .total = -1, .alarm = -1, .hard_kib = INT64_MAX})

typedef struct {
    char text[CGROUP_PATH_MAX + 32];
} CgroupFile;

CgroupFile cgroup_file(const char *directory, const char *name);

/* Those that return false set errno. This makes a new one, in place of an empty one of that name.
 */
bool cgroup_make(const char *path);
bool cgroup_create(Cgroup *cgroup, const Confinement *where, int64_t hard_kib);
void cgroup_close(Cgroup *cgroup);
/* Removes a cgroup and any beneath it, if they hold no process. */
void cgroup_remove(const char *path);

/* As fork(), but the child is born in the cgroup: on v2, moving it there can wait milliseconds for
 * a machine-wide lock. It fails on v1, and where a container forbids clone3(). */
pid_t cgroup_fork_into(const Cgroup *cgroup);
bool cgroup_join(const Cgroup *cgroup);

/* Past this the kernel kills. */
bool cgroup_set_hard_limit(Cgroup *cgroup, int64_t kib);
/* Past this v2 slows the job down and fires the alarm. v1 has no such thing. */
void cgroup_set_high(Cgroup *cgroup, int64_t kib);
/* Makes the alarm fire when the whole charge passes `kib` (v1) or memory.high (v2). On v1 this
 * takes milliseconds. */
bool cgroup_arm(Cgroup *cgroup, int64_t kib);
void cgroup_silence(const Cgroup *cgroup);

/* The whole charge, at a tenth of the cost of its parts. The file stays the cgroup's. */
int cgroup_total_file(Cgroup *cgroup);
int64_t cgroup_read_total_kib(int file);
Charge cgroup_charge(const Cgroup *cgroup);
/* The same from the text of v2's memory.stat, with memory.current and memory.swap.current. */
Charge cgroup_charge_v2(const char *text, int64_t total_kib, int64_t swap_kib);
/* Of the whole charge, cache included; -1 on v2 before Linux 5.19. */
int64_t cgroup_peak_kib(const Cgroup *cgroup);
/* 0 on v2, which does not record it. */
int64_t cgroup_kernel_peak_kib(const Cgroup *cgroup);
OomKill cgroup_oom_kill(const Cgroup *cgroup);
/* -1 if there is none. */
int64_t cgroup_hard_limit_at(CgroupVersion version, const char *path);

/* Whether the process is in it or beneath it. True of one that has ended. */
bool cgroup_contains(const Confinement *where, pid_t pid);
/* Not those beneath it. */
size_t cgroup_count_processes(const Confinement *where);

/* False if there is no freezer. */
bool cgroup_freeze(const Confinement *where);
void cgroup_thaw(const Confinement *where);
/* Sends SIGKILL to every process in it. Returns whether there was any. */
bool cgroup_kill(const Confinement *where);
