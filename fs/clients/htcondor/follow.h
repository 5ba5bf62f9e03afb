/* Follows a job event log as it grows. It polls, since logs often lie on network filesystems. */
#pragma once

#include "conf/eventlog.h"

#define FOLLOW_FOR_EVER G_MAXINT64

typedef struct {
    int kind; /* a LogKind, or one of HTCondor's other numbers */
    JobId job;
    const char *text; /* whole, with its closing line */
} LoggedEvent;

typedef struct {
    const char *path;
    gint64 offset;
    gint64 deadline_us;  /* on the monotonic clock */
    bool may_be_missing; /* as yet */
    void (*visit)(const LoggedEvent *event, void *data);
    bool (*is_done)(void *data); /* asked each time that all there is has been read */
    void *data;
} Follow;

/* Returns 1 once it is done, and 0 if time runs out first. */
int follow_log(const Follow *follow, GError **error);

/* Where the next event will start; -1 if the path is no plain file and so cannot be followed. */
gint64 follow_end_of(const char *path);

/* The daemon writes logs a moment after it answers, but scripts read them straight after
 * submitting. Waits for the job's submit event, and if it is too long in coming, warns and
 * returns false. */
bool follow_until_submitted(const char *path, gint64 offset, JobId job);
