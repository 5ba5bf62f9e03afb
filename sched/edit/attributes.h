/* Finding a job's built-in attributes: the table's, and those of the machine's named resources. */
#pragma once

#include "sched/core/model.h"

/* By its exact name, in any case; NULL if it is not built in. */
const Attribute *attribute_named(const Sched *sched, const char *name);
/* By any spelling. */
const Attribute *attribute_spelt(const Sched *sched, const char *name);
const char *attribute_nearest(const char *name, guint *distance);

/* `*expr` is NULL if the text unsets the attribute. */
int kind_parse(const Job *job, const Attribute *attribute, const char *text, Expr **expr,
               GError **error);
int kind_check(const Job *job, const Attribute *attribute, const Expr *expr, GError **error);
/* Whether it reads as today's number rather than as it was written. */
bool kind_is_evaluated(AttributeKind kind);
