/* What a job is like: its Kind if it has one, else the programs of its command. */
#pragma once

#include "sched/job.h"

/* For people, and to group jobs by: such as "align", "python3 step1.py" or "sort xz". It is users'
 * text, never empty, and at most 200 bytes. It takes an ad, so that it serves for history too. */
char *job_kind_name(const Ad *ad);
/* What the estimator knows the job by, in place of a command. */
char *job_kind_key(const Ad *ad);
