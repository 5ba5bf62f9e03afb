/* HTCondor's $$(...), which stands for something known only once a job has its slot:
 * $$(Attribute), $$(Attribute:default) and $$([expression]). */
#pragma once

#include "conf/classad/classad.h"

/* An attribute is the slot's, or else the job's. EINVAL if one is undefined and has no default. */
int match_time_expand(const char *text, const Ad *job, const Ad *slot, gint64 now, GString *out,
                      GError **error);
