/* attach/JOB: a job that lasts only as long as its reader. */
#pragma once

#include "fs/tree/entry.h"

typedef struct Attachments Attachments;

Attachments *attachments_new(Sched *sched);
void attachments_free(Attachments *attachments);
/* Refuses a job that wants its caller's streams, and cannot have them. */
int attach_check(const Call *call, const Job *job, GError **error);

extern const Directory attach_directory;
