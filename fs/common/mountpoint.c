#include "fs/common/mountpoint.h"

#include <fcntl.h>
#include <mntent.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "conf/refusal.h"
#include "fs/common/fusermount.h"

static const char *const guarded[] = {"run", "submit", "dag", "ctl", NULL};

/* realpath() fails on a dead mount, while O_PATH asks nothing of the filesystem. */
static char *resolve_existing(const char *path)
{
    int descriptor = open(path, O_PATH | O_CLOEXEC);

    if (descriptor < 0)
        return NULL;

    g_autofree char *link = g_strdup_printf("/proc/self/fd/%d", descriptor);
    char *resolved = g_file_read_link(link, NULL);
    close(descriptor);
    return resolved;
}

char *path_resolve(const char *path)
{
    char *resolved = resolve_existing(path);

    if (resolved)
        return resolved;

    g_autofree char *absolute = g_canonicalize_filename(path, NULL);
    g_autofree char *parent = g_path_get_dirname(absolute);
    g_autofree char *name = g_path_get_basename(absolute);
    if (strcmp(parent, absolute) == 0)
        return g_steal_pointer(&absolute);

    g_autofree char *resolved_parent = path_resolve(parent);
    return g_build_filename(resolved_parent, name, NULL);
}

bool path_is_within(const char *path, const char *folder)
{
    size_t length = strlen(folder);

    return strncmp(path, folder, length) == 0 && (path[length] == '/' || path[length] == '\0');
}

guint64 mountpoint_device(int directory, const char *path)
{
    struct statx status;

    if (statx(directory, path, AT_EMPTY_PATH | AT_STATX_DONT_SYNC, 0, &status) < 0)
        return 0;
    return makedev(status.stx_dev_major, status.stx_dev_minor);
}

static bool is_mounted(const char *path)
{
    FILE *table = setmntent("/proc/self/mounts", "re");
    bool is_ours = false;

    if (!table)
        return false;
    for (const struct mntent *mount; (mount = getmntent(table));)
        if (strcmp(mount->mnt_dir, path) == 0)
            is_ours = strcmp(mount->mnt_type, MOUNT_TYPE) == 0;
    endmntent(table);
    return is_ours;
}

MountState mountpoint_state(const char *path)
{
    struct statfs status;

    if (!is_mounted(path))
        return MOUNT_NONE;
    if (statfs(path, &status) < 0 && (errno == ENOTCONN || errno == ECONNABORTED))
        return MOUNT_DEAD;
    return MOUNT_LIVE;
}

int mountpoint_detach(const char *path, GError **error)
{
    const char *argv[] = {"fusermount3", "-u", "-z", "--", path, NULL};
    g_autofree char *complaint = NULL;

    if (umount2(path, MNT_DETACH | UMOUNT_NOFOLLOW) == 0)
        return 0;
    g_spawn_sync("/", (char **)argv, NULL, G_SPAWN_SEARCH_PATH, NULL, NULL, NULL, &complaint, NULL,
                 NULL);
    if (mountpoint_state(path) != MOUNT_DEAD)
        return 0;
    return fusermount_refuse(error, "cannot clear the dead mount at", path,
                             complaint ? complaint : "failed to exec fusermount3");
}

static int refuse_mounted(const char *path, GError **error)
{
    return refuse_with_cure(error, EBUSY, "use it as it is, or run `jobfs unmount` on it first",
                            "a tree is already mounted at %s", path);
}

/* The tree would take the directories that are made there for new jobs. */
static int check_outside_trees(const char *path, GError **error)
{
    g_autofree char *parent = g_path_get_dirname(path);

    if (strcmp(parent, path) == 0)
        return 0;
    if (is_mounted(parent))
        return refuse_with_cure(error, EINVAL, "choose a directory outside it",
                                "the mount point lies inside the tree at %s", parent);
    return check_outside_trees(parent, error);
}

static void warn_of_hidden_files(const char *path)
{
    g_autoptr(GDir) directory = g_dir_open(path, 0, NULL);
    const char *name = directory ? g_dir_read_name(directory) : NULL;

    while (name && g_strv_contains(guarded, name))
        name = g_dir_read_name(directory);
    if (name)
        g_printerr("jobfs: warning: %s is not empty; its files are hidden until you unmount\n",
                   path);
}

int mountpoint_prepare(const char *path, GError **error)
{
    MountState state = mountpoint_state(path);

    if (state == MOUNT_LIVE)
        return refuse_mounted(path, error);
    if (state == MOUNT_DEAD)
        return mountpoint_detach(path, error);

    int result = check_outside_trees(path, error);
    if (result < 0)
        return result;
    if (g_mkdir_with_parents(path, 0777) < 0)
        return refuse_errno(error, "cannot make the directory %s", path);
    warn_of_hidden_files(path);
    return 0;
}

int mountpoint_lock(const char *path, int *lock, GError **error)
{
    *lock = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (*lock < 0)
        return refuse_errno(error, "cannot open %s", path);
    if ((flock(*lock, LOCK_EX | LOCK_NB) < 0 && errno == EWOULDBLOCK) || is_mounted(path))
        return refuse_mounted(path, error);
    for (guint i = 0; guarded[i]; i++)
        mkdirat(*lock, guarded[i], 0555);
    return 0;
}
