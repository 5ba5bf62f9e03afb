/* The one way to touch a file as a user. A helper process does the work, because a user's path may
 * be a FIFO or lead into the tree, and a daemon with a thread stuck in its own mount cannot be
 * killed. It starts at the first call that needs it, and serves until the UserFiles is freed.
 *
 * The user_file_*() calls block: make them from a worker thread, one at a time. Paths and
 * directories are absolute. A refusal has the errno of the call that failed, and names the path. */
#pragma once

#include "conf/budget.h"
#include "conf/submit/submit.h"
#include "exec/context.h"

/* A call that takes longer fails with ETIMEDOUT. */
#define USER_FILE_SECONDS_MAX 300

typedef struct UserFiles UserFiles;

/* These never block, so the main loop may call them. */
UserFiles *user_files_new(Context *context);
/* From any thread: the call under way, and every later one, fails with ECANCELED. */
void user_files_cancel(UserFiles *files);
/* No call may be under way, for these two. From now on what is read is charged to `budget`, which
 * may be NULL, and fails with EDQUOT if it has no room. What was charged before is given back. */
void user_files_charge(UserFiles *files, Budget *budget);
void user_files_free(UserFiles *files);

/* `*text` ends in a NUL that `*length` does not count; `length` may be NULL. EFBIG past `most`. */
int user_file_read(UserFiles *files, const char *path, gsize most, char **text, gsize *length,
                   GError **error);

/* The sorted matches, spelt as the pattern spells them; directories end in a slash. */
int user_file_glob(UserFiles *files, const char *directory, const char *pattern, char ***paths,
                   GError **error);

/* Follows symlinks. False too if the helper fails. */
bool user_file_exists(UserFiles *files, const char *path);

/* Adds the text in one write, creating the file if need be, and syncs it. */
int user_file_append(UserFiles *files, const char *path, const char *text, gsize length,
                     GError **error);
/* Readers see the old content or the new, and so does a reboot. */
int user_file_replace(UserFiles *files, const char *path, const char *text, gsize length,
                      GError **error);
int user_file_rename(UserFiles *files, const char *path, const char *new_path, GError **error);

/* Runs a command with the user's environment and gives its standard output, as user_file_read()
 * gives a file. Unless it exits with 0: EINVAL, with the start of its standard error. */
int user_file_run(UserFiles *files, const char *directory, const char *const *argv, gsize most,
                  char **text, gsize *length, GError **error);

/* The callbacks for a submit reader, which must not outlive `files`. */
SubmitFiles user_files_for_submit(UserFiles *files);

/* Appends all that is left in `fd`, in this process: for commands, never for the daemon. */
int user_file_slurp(int fd, const char *name, gsize most, GString *text, GError **error);

/* The helper's main function, and the subcommand that must lead to it. */
#define USER_FILE_COMMAND "userfile"
int user_file_serve(int argc, char **argv);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(UserFiles, user_files_free)
