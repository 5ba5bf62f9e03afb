/* Jobs that get no further until a person acts. */
#pragma once

#include "sched/sched.h"

/* One look through the queue. It remembers its answers, so a long chain is followed once. */
typedef struct StuckSearch StuckSearch;

StuckSearch *stuck_search_new(void);
void stuck_search_free(StuckSearch *search);
/* `*culprit` is the job that a person must see to: this one, one that it waits for however
 * indirectly, or NULL. -EAGAIN after a little work: ask again, to go on from there. */
int stuck_search(StuckSearch *search, const Job *job, const Job **culprit);
/* The same at once. It gives up, with NULL, after some thousands of jobs. */
const Job *job_culprit(const Job *job);

/* The first line of the job's `why`. */
char *job_why_line(const Job *job);
/* Whether it has been submitted, and could not start as things stand even if it were released. */
bool job_never_starts(const Job *job);
/* Whether job_never_starts() is worth asking of a new job. Most of a large cluster are alike. */
bool job_stands_for_others(const Job *job);
/* Whether that is only because a slot's Start is plain `false`, as when a queue is paused. */
bool job_meets_closed_slot(const Job *job);
/* What to tell whoever submitted such a job. */
char *job_never_warning(const Job *job);
