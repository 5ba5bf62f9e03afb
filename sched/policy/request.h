/* A job's memory request: given, guessed or raised, and what is to happen past it. */
#pragma once

#include "sched/core/model.h"

bool request_follows_usage(const Ad *ad);
/* What OnMemoryExceeded is unless someone sets it. */
OnExceeded request_default_action(const Sched *sched, const Ad *ad);

/* Guesses a request for a job that has none. */
void request_settle(Job *job);
/* Has the guess made afresh, as after a change of command. */
void request_forget_guess(Job *job);
/* A job may have queued before its like had ever run. True if its guess has changed. */
bool request_refresh(Job *job);
/* `mib`, or less if no slot could give the job so much. */
gint64 request_within_reach(const Job *job, gint64 mib);
/* Keeps an expression working, with `mib` as its floor. */
void request_raise(Job *job, gint64 mib);

/* After a run that went to its end. */
void request_learn(Job *job);
/* Some workflow managers end every batch job by cancelling it. Its peak may not be the true one, so
 * it counts only if it is above what a like job would be given. */
void request_learn_from_cancelled(Job *job);
/* From the owner's history; 0 if there is none. */
gint64 request_predict(const Job *job);
