/* Where the rest of the scheduler calls on DAGs. Each function of a job takes any job, unless it
 * is named for a DAG's. */
#pragma once

#include "sched/core/state.h"
#include "sched/dag.h"

void dags_init(Sched *sched);
/* After the jobs have been loaded. */
int dags_load(Sched *sched, GError **error);
void dags_clear(Sched *sched);
/* After the jobs' changes have been undone. */
void dags_undo(Sched *sched);

/* Moves a DAG on as far as it can go. */
void dag_settle(Job *job);
/* Held by itself, because all that could run is held. */
bool dag_is_stuck(const Job *job);
/* Adds the jobs of its nodes that might be stuck, until there are about `most`. Takes any job. */
void dag_add_awaited(const Job *job, guint most, GPtrArray *jobs);
void dag_explain(const Job *job, GString *out);
void dag_explain_briefly(const Job *job, GString *out);

/* Lets the job's DAG, if it has one, know of the job's state. */
void dag_member_settle(Job *job);
bool dag_needs(const Job *job);
bool dag_holds_back(const Job *job);
void dag_explain_member(const Job *job, GString *out);

/* Before and after a person's verb. A refusal changes nothing. */
int dag_before_order(Job *job, JobEvent event, GError **error);
void dag_after_order(Job *job, JobEvent event);
void dag_before_drop(Job *job);
