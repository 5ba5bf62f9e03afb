/* The idle watcher: one process that reads the totals of all calm jobs' cgroups, so that their
 * keepers can sleep. Waking a process costs ten times as much as the reading. */
#pragma once

#include <stdint.h>

/* Forks it, and returns the socket that reaches it, or -1. It ends once nobody has that. */
int idle_watcher_start(void);
/* Returns a descriptor that hangs up when the cgroup's file `total` is more than a MiB away from
 * `kib`, or nobody is watching it any more; or -1. */
int idle_watcher_watch(int idle_watcher, int total, int64_t kib);
