/* The directories that list jobs: jobs/ itself, and the links of by-state/, by-owner/, where/. */
#pragma once

#include "fs/tree/entry.h"

extern const Directory jobs_directory;
extern const Directory by_state_directory;
extern const Directory by_owner_directory;
extern const Directory where_directory;

/* Appends the target for a link to `job`. ENOENT if that is NULL. */
int jobs_print_link(const Call *call, const Job *job, GString *out);

/* The `find` of a directory that has a `filter`. */
int jobs_find_link(const Call *call, const char *name, Node **node, GError **error);
JobFilter jobs_filter_of(const Call *directory);
/* 1 or 0, or a refusal. */
int jobs_filter_test(const Call *directory, const JobFilter *filter, const Job *job,
                     GError **error);

/* mkdir, rmdir and mv in jobs/, each in a transaction of its own. */
int jobs_make(const Call *directory, const char *name, GError **error);
int jobs_drop(const Call *call, GError **error);
int jobs_rename(const Call *call, const char *name, GError **error);
