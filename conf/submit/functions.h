/* The macro functions: $ENV(), $INT(), $Fnx() and the rest. */
#pragma once

#include "conf/submit/macros.h"

/* `*value` stays NULL if there is no such function. `body` is not yet expanded. */
int macros_call(Macros *macros, const char *name, const char *body, char **value, GError **error);

/* The trimmed parts between commas that are outside brackets and strings. At least one. */
char **split_at_commas(const char *text);
