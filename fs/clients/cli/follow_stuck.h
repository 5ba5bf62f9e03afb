/* Reading wait/, while telling on stderr what stuck/ has to say. */
#pragma once

#include <glib.h>
#include <stdbool.h>

#define FOLLOW_STUCK 1

/* Appends each selector's answer to `states`. With `returns_if_stuck` it gives FOLLOW_STUCK as soon
 * as a job needs a person. */
int follow_waits(const char *tree, const char *const *selectors, bool returns_if_stuck,
                 GString *states, GError **error);
