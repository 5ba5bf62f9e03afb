/* The members of ExecOps that are about runs. */
#pragma once

#include "exec/pool/core.h"

void pool_start(Executor *executor, const Launch *launch);
void pool_adopt(Executor *executor, RunId id);
void pool_sweep(Executor *executor);
RunStatus pool_status(Executor *executor, RunId id);
void pool_set_suspended(Executor *executor, RunId id, bool suspended);
void pool_signal(Executor *executor, RunId id, int signal);
void pool_stop(Executor *executor, RunId id, int signal, gint64 grace_us);
void pool_forget(Executor *executor, RunId id);
void pool_print_limits(Executor *executor, RunId id, GString *out);

/* Follows the runs of an earlier daemon's batch. Those that nobody adopts are cancelled. */
void pool_restore(Pool *pool, Batch *batch);
