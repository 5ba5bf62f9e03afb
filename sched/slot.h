/* Slots, dynamic ones included, by name. */
#pragma once

#include "sched/job.h"

/* In the order to list them. The array owns them. */
GPtrArray *slot_names(Sched *sched);
bool slot_exists(Sched *sched, const char *slot);
/* The jobs that have one, those that are still stopping included. */
GPtrArray *slot_holders(Sched *sched);

/* These take the name of a slot that exists. */
const char *slot_state(Sched *sched, const char *slot);
/* NULL if it runs none, and for a partitionable slot that is not taken whole. */
Job *slot_job(Sched *sched, const char *slot);
/* A new ad. */
Ad *slot_public_ad(Sched *sched, const char *slot);

/* Its attribute files, "+Custom" ones too. The array owns them. */
GPtrArray *slot_attributes(Sched *sched, const char *slot);
/* These four are like their namesakes in job.h. */
int slot_attribute_find(Sched *sched, const char *slot, const char *name, AttributeFile *file,
                        GError **error);
void slot_attribute_read(Sched *sched, const char *slot, const char *name, GString *out);
int slot_attribute_write(Sched *sched, uid_t user, const char *slot, const char *name,
                         const char *text, GError **error);
int slot_attribute_unlink(Sched *sched, uid_t user, const char *slot, const char *name,
                          GError **error);

/* What is written to a slot's `ctl` or `state`: a verb, or the state wanted. */
int slot_order(Sched *sched, uid_t user, const char *slot, const char *line, GError **error);

/* What running and parked jobs have lent of their requests. */
gint64 queue_lent_mib(const Sched *sched);
/* How to have a waiting job started by lending, in a sentence or two; NULL if that would not help.
 */
char *queue_lending_advice(Sched *sched);
