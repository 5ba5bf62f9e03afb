/* The variables that HTCondor gives a job. */
#pragma once

#include "sched/core/model.h"

/* Adds them to `added` for a job from a submit file, except those that the file gave it. */
char **environment_add_htcondors(const Job *job, char **added);
/* For the ad that a cluster shares, since a new daemon may start jobs before it knows any account.
 */
void environment_note_home(const Owner *owner, Ad *common);
