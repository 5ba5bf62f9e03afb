/* attach/JOB: a job that lasts only as long as its reader. */
#pragma once

#include "fs/tree/entry.h"

typedef struct Attachments Attachments;

Attachments *attachments_new(Sched *sched);
void attachments_free(Attachments *attachments);

extern const Directory attach_directory;
