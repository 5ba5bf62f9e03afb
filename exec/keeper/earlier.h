/* The ends of earlier attempts' output: output/JOB.earlier/ATTEMPT.out and .err, each its owner's.
 * Paths start from the directory `state`. A failure loses only that copy, and stops no job. */
#pragma once

#include "exec/keeper/protocol.h"

RunPath earlier_path(RunId run, Stream stream);
/* Before `next` starts: makes the file for the attempt before it, and copies the kept output there.
 * If `next` has a file of its own instead, the kept one goes. */
void earlier_set_aside(int state, RunId next, Stream stream, uid_t owner, bool is_named);
/* In the job's process: does the copying for a file of the job's own, before it is truncated. */
void earlier_copy_named(const char *state, RunId next, Stream stream, const char *path);
/* Their size in all. */
int64_t earlier_measure(int state, JobId job);
void earlier_discard(int state, JobId job);
