/* A context that differs from another, its base, only in its environment. A stored format: strings
 * that each end in a NUL. The first is the base's row. Each other is `+` and a variable, or
 * `FIRST COUNT` for so many of the base's. */
#pragma once

#include "exec/context.h"

/* NULL if they differ in more than that. */
GBytes *variant_encode(const Context *context, const Context *base, gint64 base_row);
gint64 variant_base_row(GBytes *variant);
/* NULL if the bytes make no sense. */
Context *variant_decode(GBytes *variant, const Context *base);
