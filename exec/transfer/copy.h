/* Copying files and directories, going on past those that fail. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <sys/stat.h>

typedef struct {
    const char *noun; /* "input" or "output" */
    bool is_leaving;  /* from the scratch directory, as opposed to into it */
    char *scratch;
    struct stat scratch_status;
    GHashTable *remaps;  /* a name to the path that it is to have */
    GHashTable *targets; /* what was written, to its source */
    GError *failure;     /* the first */
    guint failure_count;
} Copier;

void copier_init(Copier *copier, const char *scratch, bool is_leaving);
/* Frees what it holds, and refuses if anything failed. */
int copier_finish(Copier *copier, GError **error);

/* Takes over `failure`. */
void copier_fail(Copier *copier, GError *failure);

/* A directory's entries are added to those of `target`. `name` is what remaps know the source by,
 * and is empty if they know its entries by their own names. */
void copier_copy(Copier *copier, const char *source, const char *name, const char *target);

/* The names in a directory; none, and a failure, if it cannot be listed. */
GPtrArray *copier_list(Copier *copier, const char *directory);
