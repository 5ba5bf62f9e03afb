/* Making, measuring and removing a run's scratch directory. */
#include "exec/keeper/scratch.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#define ENTRIES_PER_STEP 500

static bool give_to(RunPath path, uid_t uid, gid_t gid)
{
    return uid == geteuid() || lchown(path.text, uid, gid) == 0;
}

bool scratch_create(RunPath path, uid_t uid, gid_t gid)
{
    return mkdir(path.text, 0700) == 0 && give_to(path, uid, gid);
}

bool scratch_take_spare(RunPath path, RunPath spare, uid_t uid, gid_t gid)
{
    return rename(spare.text, path.text) == 0 && utimensat(AT_FDCWD, path.text, NULL, 0) == 0 &&
           give_to(path, uid, gid);
}

RunPath scratch_link_path(int state, RunId run)
{
    struct stat status = {0};
    RunPath path;

    fstatat(state, SCRATCH_FOLDER, &status, 0);
    snprintf(path.text, sizeof path.text, "/tmp/jobfs-%x-%x-%.32s", (unsigned)status.st_dev,
             (unsigned)(status.st_ino ^ status.st_ino >> 16 >> 16), run_path(NULL, run).text);
    return path;
}

void scratch_link(RunId run, char **environment)
{
    static char variable[sizeof "TMPDIR=" + PATH_MAX] = "TMPDIR=";
    char *target = variable + strlen("TMPDIR=");
    RunPath link = scratch_link_path(AT_FDCWD, run);

    for (; *environment; environment++) {
        if (strncmp(*environment, "TMPDIR=", strlen("TMPDIR=")) != 0 ||
            strcmp(*environment + strlen("TMPDIR="), link.text) != 0)
            continue;
        unlink(link.text);
        if (realpath(run_path(SCRATCH_FOLDER, run).text, target) && symlink(target, link.text) != 0)
            *environment = variable;
    }
}

void scratch_refresh_link(RunId run)
{
    utimensat(AT_FDCWD, scratch_link_path(AT_FDCWD, run).text, NULL, AT_SYMLINK_NOFOLLOW);
}

void scratch_unlink(RunId run)
{
    unlink(scratch_link_path(AT_FDCWD, run).text);
}

/* NULL for a link, and for another filesystem mounted there. */
static DIR *open_folder(int parent, const char *name, dev_t device)
{
    int fd = openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    struct stat status;

    if (fd < 0)
        return NULL;
    DIR *folder = fstat(fd, &status) == 0 && status.st_dev == device ? fdopendir(fd) : NULL;
    if (!folder)
        close(fd);
    return folder;
}

static const char *next_name(DIR *folder)
{
    for (const struct dirent *entry; (entry = readdir(folder));) {
        if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0)
            return entry->d_name;
    }
    return NULL;
}

bool scratch_keep_as_spare(RunPath path, RunPath spare)
{
    DIR *folder = opendir(path.text);
    struct stat status;

    if (!folder)
        return false;
    bool is_as_new = fstat(dirfd(folder), &status) == 0 && (status.st_mode & ALLPERMS) == 0700 &&
                     flistxattr(dirfd(folder), NULL, 0) <= 0 && !next_name(folder);
    closedir(folder);
    return is_as_new && rename(path.text, spare.text) == 0;
}

static void enter(ScratchWalk *walk, int parent, const char *name)
{
    DIR *folder = walk->depth < SCRATCH_DEPTH_MAX ? open_folder(parent, name, walk->device) : NULL;

    if (folder)
        walk->open[walk->depth++] = folder;
}

static void count_next(ScratchWalk *walk)
{
    DIR *folder = walk->open[walk->depth - 1];
    const char *name = next_name(folder);
    struct stat status;

    if (!name) {
        closedir(walk->open[--walk->depth]);
    } else if (fstatat(dirfd(folder), name, &status, AT_SYMLINK_NOFOLLOW) == 0) {
        bool is_folder = S_ISDIR(status.st_mode);

        walk->bytes += status.st_blocks * 512 / (is_folder ? 1 : (int64_t)MAX(status.st_nlink, 1));
        if (is_folder)
            enter(walk, dirfd(folder), name);
    }
}

static dev_t scratch_device(void)
{
    struct stat status;

    return stat(SCRATCH_FOLDER, &status) == 0 ? status.st_dev : 0;
}

int64_t scratch_measure(ScratchWalk *walk, RunId run)
{
    if (walk->depth == 0) {
        walk->bytes = 0;
        walk->device = scratch_device();
        enter(walk, AT_FDCWD, run_path(SCRATCH_FOLDER, run).text);
    }
    for (int i = 0; i < ENTRIES_PER_STEP && walk->depth > 0; i++)
        count_next(walk);
    return walk->depth > 0 ? -1 : (walk->bytes + 1023) / 1024;
}

void scratch_abandon(ScratchWalk *walk)
{
    while (walk->depth > 0)
        closedir(walk->open[--walk->depth]);
}

typedef struct {
    dev_t device;
    int top;
    unsigned hoisted;
} Removal;

/* What lies too deep is moved to the top, for the next round. */
static void hoist(Removal *removal, int parent, const char *name)
{
    char new_name[32];

    snprintf(new_name, sizeof new_name, ".deep-%u", removal->hoisted);
    if (renameat(parent, name, removal->top, new_name) == 0)
        removal->hoisted++;
}

/* Before glibc 2.32, fchmodat() itself cannot be told to follow no link. */
static bool unlock_folder(int parent, const char *name)
{
    struct stat status;

    return fstatat(parent, name, &status, AT_SYMLINK_NOFOLLOW) == 0 && S_ISDIR(status.st_mode) &&
           (fchmodat(parent, name, 0700, 0) == 0 || errno == EPERM);
}

static void remove_entry(Removal *removal, int parent, const char *name, int depth)
{
    if (unlinkat(parent, name, 0) == 0 || unlinkat(parent, name, AT_REMOVEDIR) == 0)
        return;
    /* Root needs no permission, and for anyone else the job was their own. */
    if (geteuid() != 0 && !unlock_folder(parent, name))
        return;
    if (depth == SCRATCH_DEPTH_MAX) {
        hoist(removal, parent, name);
        return;
    }

    DIR *folder = open_folder(parent, name, removal->device);
    if (!folder)
        return;
    if (depth == 0)
        removal->top = dirfd(folder);
    for (const char *child; (child = next_name(folder));)
        remove_entry(removal, dirfd(folder), child, depth + 1);
    closedir(folder);
    unlinkat(parent, name, AT_REMOVEDIR);
}

void scratch_remove(RunPath path)
{
    Removal removal = {.device = scratch_device()};
    unsigned hoisted;

    do {
        hoisted = removal.hoisted;
        remove_entry(&removal, AT_FDCWD, path.text, 0);
    } while (removal.hoisted != hoisted);
}
