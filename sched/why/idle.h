/* Why an idle job is not running: never, or not yet. */
#pragma once

#include "sched/core/model.h"

void idle_explain(const Job *job, GString *out);
void idle_explain_briefly(const Job *job, GString *out);
/* What keeps it waiting, as a clause. */
char *idle_describe(const Job *job);
bool idle_never_starts(const Job *job);
/* Whether no slot will take it until someone changes the job or the slot. */
bool idle_needs_person(const Job *job);
/* Names the job at the root, if it waits behind one that needs a person. In stuck.c. */
void say_culprit(const Job *job, GString *out);
/* For a job that is not idle: each such cause with its cure, the first after `introduction`. */
void idle_say_obstacles(const Job *job, const char *introduction, GString *out);
/* For one that has started on this machine. In why.c. */
void why_explain_running(const Job *job, GString *out);
