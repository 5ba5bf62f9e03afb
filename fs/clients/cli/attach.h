/* `jobfs run --wait`: a job that stands in for this process, with its streams, its signals and its
 * exit status. In this order: attach_new(); make a job with what attach_describe() sets;
 * attach_open(); attach_wait(). */
#pragma once

#include "conf/classad/classad.h"

/* For jobfs's own failures, as env and timeout have it. */
#define EXIT_NOT_RUN 125

typedef struct Attach Attach;

int attach_new(const char *tree, Attach **attach, GError **error);
void attach_free(Attach *attach);

void attach_describe(const Attach *attach, Ad *ad);
/* From now on the job is removed if this process dies. */
int attach_open(Attach *attach, const char *id, GError **error);
/* Gives the exit status, or dies of the signal that ended the job. */
int attach_wait(Attach *attach);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Attach, attach_free)
