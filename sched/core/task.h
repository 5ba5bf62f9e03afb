/* Work that is too long for one turn of the loop. Each tick takes one step of one task, so that
 * requests are answered in between. A step should take about a millisecond. */
#pragma once

#include "sched/core/model.h"

/* The first member of the struct that holds the work. */
struct Task {
    Sched *sched;
    /* No transaction is open. False when the work is done. */
    bool (*step)(Task *task);
    void (*free)(Task *task); /* NULL for g_free() */
    void (*stop)(Task *task); /* if not NULL, for sched_answer_accepted() */
    bool asleep;              /* until task_wake() */
    GHashTable *paused;
};

void task_start(Task *task);
/* None of the owner's jobs starts until the task ends, or resumes its owners. */
void task_pause_owner(Task *task, Owner *owner);
void task_resume_owners(Task *task);
/* For orders that a restart has found half done, whose jobs are not known yet. */
void tasks_pause_all_owners(Sched *sched);

/* The one with that step, or NULL. Not the one whose step is under way. */
Task *task_find(const Sched *sched, bool (*step)(Task *task));
bool tasks_are_due(const Sched *sched);
void tasks_step(Sched *sched);
void tasks_clear(Sched *sched);
