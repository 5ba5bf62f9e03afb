/* The one error convention. A function that can fail returns 0 or a negative errno, and fills a
 * GError whose code is that errno, whose message is the cause, and which may carry a cure. */
#pragma once

#include <errno.h>
#include <glib.h>

/* Returns -code. `error` may be NULL. */
int refuse(GError **error, int code, const char *format, ...) G_GNUC_PRINTF(3, 4);

/* Like refuse(), with what the user can do about it. */
int refuse_with_cure(GError **error, int code, const char *cure, const char *format, ...)
    G_GNUC_PRINTF(4, 5);

/* Refuses with errno, whose text follows the message. */
int refuse_errno(GError **error, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* NULL if it has none. */
const char *refusal_cure(const GError *error);
