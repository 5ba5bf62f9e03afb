/* `jobfs run --wait`: a job that stands in for this process, with its streams, its signals and its
 * exit status. In this order: attach_new(); write attach_ad_lines() to a draft's `ad`;
 * attach_open(); submit the draft; attach_wait(). */
#pragma once

#include <glib.h>

/* For jobfs's own failures, as env and timeout have it. */
#define EXIT_NOT_RUN 125

typedef struct Attach Attach;

int attach_new(const char *tree, Attach **attach, GError **error);
void attach_free(Attach *attach);

/* Each starts with a newline. */
void attach_ad_lines(const Attach *attach, GString *lines);
/* Adds each as NAME=VALUE. */
void attach_assignments(const Attach *attach, GPtrArray *assignments);
/* From now on the job is removed if this process dies. */
int attach_open(Attach *attach, const char *id, GError **error);
/* Gives the exit status, or dies of the signal that ended the job. */
int attach_wait(Attach *attach);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Attach, attach_free)
