/* Running a submit reader on a thread of its own, because it may wait for the submitter's files
 * and may make a million jobs. Everything here is called from the main loop. */
#pragma once

#include "fs/common/submit_header.h"
#include "fs/tree/input.h"
#include "sched/queue.h"

typedef struct SubmitWork SubmitWork;

/* `done` is called from the main loop when a run has ended. */
SubmitWork *submit_work_new(const SubmitHeader *header, const Origin *origin, guint32 cluster,
                            Budget *budget, WorkerFunction done, void *data);
/* Also while it runs; `done` is then not called. */
void submit_work_free(SubmitWork *work);

/* Only while it does not run. */
SubmitReader *submit_work_reader(SubmitWork *work);

/* Makes jobs of the text that the reader has been fed, a few thousand at most. */
int submit_work_start(SubmitWork *work, GError **error);
/* For text that reads no file: makes a few jobs on this thread. True if that was a whole run, which
 * is then to be finished. Otherwise submit_work_start() carries on. */
bool submit_work_try_here(SubmitWork *work);
Worker *submit_work_worker(const SubmitWork *work);
/* Makes the run under way end soon, with EINTR. */
void submit_work_interrupt(SubmitWork *work);

/* Once it has ended: the refusal, or an array of Description that owns its parts. Gives 1 if
 * another run may make more. */
int submit_work_finish(SubmitWork *work, GArray **jobs, GError **error);
