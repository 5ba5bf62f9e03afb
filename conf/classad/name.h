/* Attribute names. Each spelling is stored once, for as long as something uses it. */
#pragma once

#include <glib.h>

/* The shared copy of `text`. The other two take only what this gave. */
const char *name_new(const char *text);
const char *name_ref(const char *name);
void name_unref(const char *name);

/* For hash tables whose keys are any strings. Both ignore case. */
guint name_hash(gconstpointer text);
gboolean name_equal(gconstpointer a, gconstpointer b);
/* One that does not, to go with g_str_equal(). */
guint name_hash_spelling(gconstpointer text);
