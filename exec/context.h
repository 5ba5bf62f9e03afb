/* What a job inherits from the process that submitted it: identity, environment, umask, rlimits.
 * Immutable and counted. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <sys/resource.h>
#include <sys/types.h>

typedef struct {
    uid_t uid;
    gid_t gid;
    gid_t *groups;
    guint group_count;
    mode_t umask;
    struct rlimit rlimits[RLIM_NLIMITS];
    char **environment;
    GBytes *encoded; /* private */
} Context;

#define DELETED_SUFFIX " (deleted)"

/* A process that has called into the tree. */
typedef struct {
    Context *context;
    char *directory; /* NULL if it cannot be told; it ends in DELETED_SUFFIX if it is gone */
    char *program;   /* its short name, such as "bash"; NULL if it cannot be told */
    char *warning;   /* for each job that it makes, or NULL */
    int shortage;    /* an errno if the rest may be wrong for want of descriptors or memory */
} Origin;

/* Reads the thread `pid`, which acts as `uid` and `gid`. Where /proc hides it, or shows another
 * user's secrets (as of a setuid program), the result has a login's plain environment instead.
 * Its group is the user's real one, whatever `gid` is. */
void origin_capture(pid_t pid, uid_t uid, gid_t gid, Origin *origin);
/* Refuses one that a shortage has spoilt. No job may be made of that. */
int origin_check(const Origin *origin, GError **error);
void origin_clear(Origin *origin);

Context *context_with_environment(const Context *context, const char *const *environment);
bool context_equal(const Context *one, const Context *other);
Context *context_ref(Context *context);
void context_unref(Context *context);

/* A stored format: equal contexts give equal bytes, and every later version reads them. */
GBytes *context_encode(Context *context);
int context_decode(GBytes *bytes, Context **context, GError **error);

/* `key value` lines: the umask, and each rlimit as `nofile SOFT HARD`. */
void context_print_limits(const Context *context, GString *out);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Context, context_unref)
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Origin, origin_clear)
