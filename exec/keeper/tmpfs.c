/* The files that a job has been seen writing in tmpfs. Every doubt goes in the job's favour. */
#include "exec/keeper/tmpfs.h"

#include <fcntl.h>
#include <limits.h>
#include <mntent.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#define FILES_MAX 256

struct TmpfsFile {
    dev_t device;
    ino_t inode;
    ProcPath descriptor; /* finds it while it is open, even if it is deleted */
    char *name;
    int64_t inherited_kib; /* what the job cannot have written */
    int64_t written_kib;   /* by its writer, to any file */
};

typedef struct {
    Tmpfs *tmpfs;
    const Member *writer;
} Search;

static bool is_tmpfs(dev_t device)
{
    FILE *mounts = setmntent("/proc/self/mounts", "re");
    bool found = false;
    Inode root;

    if (!mounts)
        return false;
    for (const struct mntent *mount; !found && (mount = getmntent(mounts));)
        found = strcmp(mount->mnt_type, "tmpfs") == 0 && inode_at(mount->mnt_dir, &root) &&
                root.device == device;
    endmntent(mounts);
    return found;
}

static bool is_file(const TmpfsFile *file, const Inode *inode)
{
    return file->device == inode->device && file->inode == inode->number;
}

/* NULL if it is not one to follow. */
static TmpfsFile *file_for(Tmpfs *tmpfs, const Inode *inode, int64_t written_kib)
{
    for (size_t i = 0; i < tmpfs->count; i++) {
        if (is_file(&tmpfs->files[i], inode))
            return &tmpfs->files[i];
    }
    if (tmpfs->count == FILES_MAX || !is_tmpfs(inode->device))
        return NULL;
    tmpfs->files = must_resize(tmpfs->files, tmpfs->count + 1, sizeof *tmpfs->files);
    tmpfs->files[tmpfs->count] = (TmpfsFile){
        .device = inode->device,
        .inode = inode->number,
        .inherited_kib = MAX(0, inode->kib - written_kib),
    };
    return &tmpfs->files[tmpfs->count++];
}

static void note_descriptor(int fd, void *data)
{
    const Search *search = data;
    ProcPath descriptor = proc_descriptor(search->writer->pid, fd);
    char name[PATH_MAX] = "";
    struct stat link;
    Inode inode;

    /* The link's mode tells how the file was opened. */
    if (!inode_at(descriptor.text, &inode) || !S_ISREG(inode.mode) || inode.kib == 0 ||
        major(inode.device) != 0 || lstat(descriptor.text, &link) != 0 ||
        !(link.st_mode & S_IWUSR) || readlink(descriptor.text, name, sizeof name - 1) < 0)
        return;
    /* A writer that has just ended reads as having written nothing, and the whole file would pass
     * for inherited. */
    int64_t written_kib = proc_io(search->writer->pid).unstored_kib;
    TmpfsFile *file = written_kib >= MIB ? file_for(search->tmpfs, &inode, written_kib) : NULL;
    if (!file)
        return;
    free(file->name);
    file->name = strdup(name);
    file->descriptor = descriptor;
    file->written_kib = MAX(file->written_kib, written_kib);
}

void tmpfs_find_files(Tmpfs *tmpfs, const Family *family)
{
    for (size_t i = 0; i < family->count; i++) {
        const Member *member = &family->members[i];

        if (member->unstored_kib >= MIB)
            proc_each_number(member->pid, "fd", note_descriptor, &(Search){tmpfs, member});
    }
}

static bool is_at(const TmpfsFile *file, const char *path, Inode *inode)
{
    return path && inode_at(path, inode) && is_file(file, inode);
}

int64_t tmpfs_kib(Tmpfs *tmpfs)
{
    int64_t kib = 0;
    Inode inode;

    for (size_t i = tmpfs->count; i-- > 0;) {
        TmpfsFile *file = &tmpfs->files[i];

        if (is_at(file, file->descriptor.text, &inode) || is_at(file, file->name, &inode)) {
            kib += MIN(MAX(0, inode.kib - file->inherited_kib), file->written_kib);
        } else {
            free(file->name);
            *file = tmpfs->files[--tmpfs->count];
        }
    }
    return kib;
}

void tmpfs_clear(Tmpfs *tmpfs)
{
    for (size_t i = 0; i < tmpfs->count; i++)
        free(tmpfs->files[i].name);
    free(tmpfs->files);
    *tmpfs = (Tmpfs){0};
}
