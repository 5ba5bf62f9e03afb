#include "fs/common/fusermount.h"

#include <stdbool.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "conf/refusal.h"

#define ELSEWHERE "mount on a local disk, such as in /tmp; jobs can still work in any directory"
#define IN_NAMESPACE                                                                               \
    "; or mount in a shell started by `unshare -Ucm --keep-caps`, which alone will see the tree"

static bool forbids_privileges(void)
{
    return prctl(PR_GET_NO_NEW_PRIVS, 0, 0, 0, 0) == 1;
}

static bool is_confined(void)
{
    return access("/etc/apparmor.d/fusermount3", F_OK) == 0;
}

/* The first that fits is taken. */
static const struct {
    const char *pattern;
    bool (*applies)(void);
    const char *cause;
    const char *cure;
} complaints[] = {
    {"device .*not found", NULL, "this machine has no /dev/fuse",
     "an administrator can run `modprobe fuse`; a container needs `--device /dev/fuse`"},
    {"failed to open /dev/fuse", NULL, "you may not open /dev/fuse",
     "an administrator can run `chmod 666 /dev/fuse`; a container needs `--device /dev/fuse`"},
    {"failed to exec fusermount|posix_spawn|Failed to (call|execute)", NULL,
     "fusermount3 cannot be run", "an administrator can install the package fuse3" IN_NAMESPACE},
    {"filesystem type .* forbidden", NULL,
     "fusermount3 allows no mount point on this kind of filesystem", ELSEWHERE},
    {"no write access|not owned by user", NULL, "the directory is not yours to write to",
     "choose a directory of your own"},
    {"too many FUSE", NULL, "this machine has as many FUSE mounts as it allows",
     "unmount one; or an administrator can raise mount_max in /etc/fuse.conf"},
    {"could not determine username", NULL, "your user id has no account on this machine",
     "an administrator can add one" IN_NAMESPACE},
    {"Operation not permitted", forbids_privileges,
     "this process may gain no privileges, and fusermount3 needs root's",
     "start jobfs outside the sandbox, or the unit with NoNewPrivileges=" IN_NAMESPACE},
    {"Operation not permitted", NULL,
     "fusermount3 is not setuid root, or a container forbids mounts",
     "an administrator can run `chmod u+s` on it; a container needs `--cap-add "
     "SYS_ADMIN`" IN_NAMESPACE},
    {"mount failed: Permission denied", is_confined,
     "AppArmor lets fusermount3 mount in a few places only",
     "mount in your home or in /tmp; or an administrator can add this place to "
     "/etc/apparmor.d/local/fusermount3"},
    {"Permission denied", NULL,
     "fusermount3 runs as root, and root is kept out of this path, as NFS does with a closed home",
     "run `chmod o+x` on the directories above it; or " ELSEWHERE},
};

int fusermount_refuse(GError **error, const char *attempt, const char *path, const char *complaint)
{
    g_autofree char *said = g_strdelimit(g_strchomp(g_utf8_make_valid(complaint, -1)), "\n", ' ');

    for (guint i = 0; i < G_N_ELEMENTS(complaints); i++)
        if (g_regex_match_simple(complaints[i].pattern, said, 0, 0) &&
            (!complaints[i].applies || complaints[i].applies()))
            return refuse_with_cure(error, EIO, complaints[i].cure, "%s %s: %s (%s)", attempt, path,
                                    complaints[i].cause, said);
    return refuse(error, EIO, "%s %s: %s", attempt, path, said);
}
