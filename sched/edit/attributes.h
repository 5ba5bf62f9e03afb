/* Finding a job's built-in attributes: the table's, and those of the machine's named resources. */
#pragma once

#include "sched/core/model.h"

/* By its exact name, in any case; NULL if it is not built in. */
const Attribute *attribute_named(const Sched *sched, const char *name);
/* By any spelling. */
const Attribute *attribute_spelt(const Sched *sched, const char *name);
const char *attribute_nearest(const char *name, guint *distance);
