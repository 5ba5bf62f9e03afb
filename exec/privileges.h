/* The one way for a child of jobfs to become a user. It calls nothing but libc, so keepers use it.
 */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

/* For good: the real, effective and saved ids, and the groups, even if the user is root. An
 * unprivileged process that is the user already stays as it is. False with errno set, and then the
 * process must do nothing more for the user. */
bool privileges_drop(uid_t uid, gid_t gid, const gid_t *groups, size_t group_count);
