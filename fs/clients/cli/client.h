/* For commands that are clients of the tree: finding it, and reading and writing its files.
 * Each `file` is a path from the tree's root, such as "jobs/1.0/state". */
#pragma once

#include "conf/classad/classad.h"

/* For a command whose exit status 1 is an answer, as with diff(1). */
#define EXIT_TROUBLE 2

/* The absolute path that $JOBFS names first, else that of the one jobfs mount in sight. */
int client_find_tree(char **tree, GError **error);
/* All that the colon-separated $JOBFS names, whether they answer or not; else all in sight. */
int client_find_trees(char ***trees, GError **error);
/* Refuses unless a tree answers there. */
int client_check_tree(const char *path, GError **error);

/* The whole file, which may hold NULs. Blocks where the file does. */
int client_read(const char *tree, const char *file, GString *out, GError **error);
/* Without its final newline. */
int client_read_value(const char *tree, const char *file, char **value, GError **error);
/* What follows `key` in `status`. */
int client_read_status(const char *tree, const char *key, char **value, GError **error);
/* An `ad` file. */
int client_read_ad(const char *tree, const char *file, Ad **ad, GError **error);
/* The names in a folder, in the tree's order. The array owns them. */
int client_list(const char *tree, const char *folder, GPtrArray **names, GError **error);

/* False with errno set. */
bool client_write_all(int fd, const char *text, gsize length);
/* Writes `text` and a newline, in one write. A refusal carries the tree's cause and cure. */
int client_write(const char *tree, const char *file, const char *text, GError **error);

/* Call it straight after a system call on `file` has failed. Refuses with errno, and with the cause
 * and cure that the tree's `error` file gives. */
int client_refusal(const char *tree, const char *file, GError **error);

/* "jobs/JOB", for an id or a name; NULL stands for `last`. ENOENT if there is no such job. */
int client_find_job(const char *tree, const char *job, char **folder, GError **error);
/* The names in jobs/ of a cluster, a batch, @USER or all. NULL for any other selector, and if there
 * are none. */
GPtrArray *client_list_selected(const char *tree, const char *selector);
