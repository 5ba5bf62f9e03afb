/* The attributes that an expression depends on, directly or through other attributes. */
#pragma once

#include "conf/classad/classad.h"

/* Starts as all zeroes. */
typedef struct {
    GPtrArray *names; /* in lower case, each once; NULL while there are none */
    GHashTable *seen;
    guint followed;
    bool is_volatile;
    bool is_opaque;
} References;

/* Both follow names through `ad`, which may be NULL, as may `expr`. */
void references_add_expr(References *references, const Ad *ad, const Expr *expr);
void references_add_name(References *references, const Ad *ad, const char *name);
guint references_count(const References *references);
bool references_contain(const References *references, const char *name);
/* Whether it is a figure of the host, which like the time changes without any event. */
bool references_is_of_host(const char *name);
void references_clear(References *references);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(References, references_clear)
