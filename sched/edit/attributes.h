/* The attributes that jobfs knows, as a table. */
#pragma once

#include "sched/core/model.h"

typedef enum {
    KIND_MEASURED, /* set by jobfs alone */
    KIND_MEMORY,   /* these three are requests: a size or count, or an expression */
    KIND_DISK,
    KIND_COUNT,
    KIND_FIXED_MEMORY,
    KIND_INTEGER,
    KIND_SECONDS,
    KIND_BOOL,
    KIND_STRING,
    KIND_DIRECTORY,
    KIND_ARGUMENTS,
    KIND_SIGNAL,
    KIND_ACTION,
    KIND_EXPR,
    KIND_NAME,
    KIND_AFTER,
} AttributeKind;

typedef struct {
    const char *name;
    AttributeKind kind;
    bool fixed_while_running;
    const char *submit_name; /* if it is not just the name with underscores */
} Attribute;

/* By its exact name, in any case; NULL if it is not built in. */
const Attribute *attribute_named(const Sched *sched, const char *name);
/* By any spelling. */
const Attribute *attribute_spelt(const Sched *sched, const char *name);
const char *attribute_nearest(const char *name, guint *distance);
