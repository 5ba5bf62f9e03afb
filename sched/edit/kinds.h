/* What each kind of attribute takes, as text and as a value. */
#pragma once

#include "sched/edit/attributes.h"

/* `*expr` is NULL if the text unsets the attribute. */
int kind_parse(const Job *job, const Attribute *attribute, const char *text, Expr **expr,
               GError **error);
int kind_check(const Job *job, const Attribute *attribute, const Expr *expr, GError **error);
/* Whether it reads as today's number rather than as it was written. */
bool kind_is_evaluated(AttributeKind kind);
