/* What a run was given stays on record when the job is edited afterwards: the first edit of an
 * attribute after a run keeps the old value in a note. So a job that nobody edits costs nothing. */
#pragma once

#include "sched/sched.h"

/* A copy of the ad for given_keep(), taken before an edit. NULL if no run lies behind the job. */
Ad *given_before_edit(const Job *job);
void given_keep(Job *job, const Ad *before);
void given_note_environment(Job *job);
