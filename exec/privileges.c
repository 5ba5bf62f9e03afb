#include "exec/privileges.h"

#include <grp.h>
#include <sys/prctl.h>
#include <unistd.h>

bool privileges_drop(uid_t uid, gid_t gid, const gid_t *groups, size_t group_count)
{
    if (uid != 0 && uid == geteuid())
        return true;
    /* Root of a user namespace may be denied setgroups(), and needs none for its own work. */
    if ((setgroups(group_count, groups) != 0 && uid != 0) || setresgid(gid, gid, gid) != 0 ||
        setresuid(uid, uid, uid) != 0)
        return false;
    /* Until its exec() it holds what root held, so whatever fs.suid_dumpable says, the user may not
     * trace it. */
    return uid == 0 || prctl(PR_SET_DUMPABLE, 0) == 0;
}
