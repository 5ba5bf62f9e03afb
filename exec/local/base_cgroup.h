/* The cgroup that the daemon was started in, beneath which its jobs get theirs. */
#pragma once

#include "exec/keeper/protocol.h"

typedef struct {
    CgroupVersion version; /* of the memory controller; CGROUP_NONE if none is mounted */
    char *path;
    char *freezer; /* on v1, if it may be used; else NULL */
    char *pids;    /* likewise */
    char *cpu;     /* likewise */
    bool is_claimed;
    bool has_leaf;
} BaseCgroup;

void base_cgroup_find(BaseCgroup *base);
/* Makes it ready for jobs' cgroups, or says why it cannot be. */
int base_cgroup_claim(BaseCgroup *base, GError **error);
/* Undoes the claim as far as running jobs allow, and frees the rest. */
void base_cgroup_clear(BaseCgroup *base);

/* The bound that each job gets for policy.max_processes; 0 if there is no pids controller for it.
 */
gint64 base_cgroup_process_limit(const BaseCgroup *base, bool jobs_get_cgroups, gint64 configured);

/* The tightest limit on it or above it; G_MAXINT64 if there is none. */
gint64 base_cgroup_memory_kib(const BaseCgroup *base);
gint64 base_cgroup_cpus(const BaseCgroup *base);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(BaseCgroup, base_cgroup_clear)
