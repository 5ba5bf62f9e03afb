/* The memory that is really free, given that programs which are no jobs use the machine too. */
#pragma once

#include "sched/core/model.h"

#define HOST_FRESH_US 100000 /* a sample that will do for starting jobs */

typedef struct {
    gint64 sampled_us;
    gint64 total_mib; /* of the host, or the daemon's cgroup; 0 if that is not known */
    gint64 free_mib;
    gint64 others_mib;     /* what is neither free nor the jobs' */
    gint64 doubt_mib;      /* how much of that may be the jobs' after all */
    gint64 short_until_us; /* no job starts, grows or comes back before */
    bool is_awaited;       /* the last pass left a job waiting for it */

    /* Of policy/yield.c. */
    gint64 judged_us;
    gint64 judged_others_mib;
    gint64 short_since_us;
    bool is_contested; /* the kernel may soon have to choose between a job and another program */
} Host;

/* Takes a new sample, unless the last is that recent. */
void host_sample(Sched *sched, gint64 age_us);
/* What is always left free for other programs. */
gint64 host_reserve_mib(const Host *host);
/* False while they hold too little to speak of, or with memory.yield off. */
bool host_is_shared(const Sched *sched);

/* How much more all jobs together may be charged, for the sake of one that holds `own_mib`. It is
 * negative if they have too much, and huge if other programs make no difference. */
gint64 host_spare_mib(const Sched *sched, gint64 own_mib);
/* Whether other programs leave too little for this job, even if every other ends. */
bool host_lacks_room(const Job *job, gint64 need_mib);
/* A job that was parked for other programs is coming back. */
void host_note_return(Sched *sched);
