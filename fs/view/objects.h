/* Jobs as the objects of a JSON array. What they inherit is printed once for a run of jobs with the
 * same parent ad, and comes first in each, which lets fs/clients/htcondor/listing.c parse it once
 * too. */
#pragma once

#include "sched/sched.h"

/* Starts as all zeroes. It must not outlast the ads that it has printed. */
typedef struct {
    const Ad *parent;
    bool shows_secrets;
    GString *text;     /* the parent's members */
    GArray *inherited; /* where each is in `text` */
    Ad *places;        /* by name, each one's index in `inherited` */
} Objects;

void objects_print(Objects *objects, JobId id, JobState state, const Ad *ad, bool shows_secrets,
                   GString *out);
void objects_clear(Objects *objects);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Objects, objects_clear)
