/* Naming the shared memory that outlasts a killed run, which had no chance to tidy up.
 *
 * Nothing is deleted. The kernel does not say whose a file in tmpfs is, only that its owner changed
 * it while the job ran, and even a job's own file may be meant for another. */
#include <dirent.h>
#include <linux/magic.h>
#include <mntent.h>
#include <stdio.h>
#include <sys/shm.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "exec/keeper/run.h"

#define ENTRIES_MAX 20000
#define DEPTH_MAX 8
#define NAMES_MAX 4

typedef struct {
    int64_t kib;
    char name[sizeof((RunFindings *)0)->left - 16];
} Leftover;

typedef struct {
    uid_t owner;
    int64_t since_us; /* by the wall clock */
    Inode state;      /* which has kept output */
    dev_t device;
    int entries;
    int64_t kib;
    Leftover largest[NAMES_MAX + 1]; /* the last is never named */
} Search;

static void add(Search *search, int64_t kib, const char *name)
{
    int at = NAMES_MAX;

    search->kib += kib;
    if (kib <= search->largest[at].kib)
        return;
    for (; at > 0 && kib > search->largest[at - 1].kib; at--)
        search->largest[at] = search->largest[at - 1];
    search->largest[at].kib = kib;
    snprintf(search->largest[at].name, sizeof search->largest[at].name, "%s", name);
}

/* Not nftw(), whose stat() would wait for any filesystem that is mounted beneath. */
static void search_folder(Search *search, char *path, int depth)
{
    int fd = open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    DIR *folder = fd < 0 ? NULL : fdopendir(fd);
    size_t length = strlen(path);
    struct statx file;

    if (!folder)
        return;
    for (const struct dirent *entry;
         search->entries++ < ENTRIES_MAX && (entry = readdir(folder));) {
        if (strcmp(entry->d_name, ".") == 0 || strcmp(entry->d_name, "..") == 0 ||
            length + NAME_MAX + 2 > PATH_MAX ||
            statx(fd, entry->d_name, AT_SYMLINK_NOFOLLOW | AT_STATX_DONT_SYNC | AT_NO_AUTOMOUNT,
                  STATX_BASIC_STATS, &file) != 0 ||
            makedev(file.stx_dev_major, file.stx_dev_minor) != search->device ||
            (search->device == search->state.device && file.stx_ino == search->state.number))
            continue;
        sprintf(path + length, "/%s", entry->d_name);
        /* Other users may read `why`, and root can look where the owner cannot. */
        if (S_ISDIR(file.stx_mode) && depth < DEPTH_MAX &&
            (file.stx_uid == search->owner || file.stx_mode & S_IROTH))
            search_folder(search, path, depth + 1);
        else if (S_ISREG(file.stx_mode) && file.stx_uid == search->owner &&
                 file.stx_ctime.tv_sec * 1000 * MS + file.stx_ctime.tv_nsec / 1000 >=
                     search->since_us)
            add(search, (int64_t)file.stx_blocks / 2, path);
    }
    closedir(folder);
}

static void search_files(Search *search)
{
    FILE *mounts = setmntent("/proc/self/mounts", "re");
    dev_t seen[64];
    size_t count = 0;
    char path[PATH_MAX];
    Inode root;

    if (!mounts)
        return;
    for (const struct mntent *mount; count < G_N_ELEMENTS(seen) && (mount = getmntent(mounts));) {
        size_t i = 0;

        if (strcmp(mount->mnt_type, "tmpfs") != 0 || !inode_at(mount->mnt_dir, &root))
            continue;
        while (i < count && seen[i] != root.device)
            i++;
        if (i < count)
            continue;
        search->device = seen[count++] = root.device;
        search->entries = 0;
        snprintf(path, sizeof path, "%s", mount->mnt_dir);
        search_folder(search, path, 0);
    }
    endmntent(mounts);
}

/* Those that no process has attached. */
static void search_segments(Search *search)
{
    struct shm_info all;
    struct shmid_ds segment;
    char name[64];

    for (int i = shmctl(0, SHM_INFO, (struct shmid_ds *)&all); i >= 0; i--) {
        int id = shmctl(i, SHM_STAT, &segment);

        if (id < 0 || segment.shm_perm.cuid != search->owner || segment.shm_nattch > 0 ||
            segment.shm_ctime < search->since_us / (1000 * MS))
            continue;
        snprintf(name, sizeof name, "System V segment %d", id);
        add(search, (int64_t)(segment.shm_segsz / 1024), name);
    }
}

static void list_names(const Search *search, char *text, size_t size)
{
    for (int i = 0; i <= NAMES_MAX && search->largest[i].kib > search->kib / 1000; i++) {
        size_t length = strlen(text);

        if (i == NAMES_MAX || length + strlen(search->largest[i].name) + 12 > size) {
            snprintf(text + length, size - length, " and more");
            return;
        }
        snprintf(text + length, size - length, "%s%s", i ? ", " : "", search->largest[i].name);
    }
}

static bool was_killed(KeeperRun *run)
{
    const Outcome *outcome = &run_report(run)->outcome;

    return run->stopping || outcome->cause != END_EXITED || outcome->exit_signal ||
           outcome->exit_code > 128;
}

void left_behind_find(KeeperRun *run)
{
    const Meter *meter = &run->meter;
    RunFindings *findings = &run->record.findings;
    struct statfs state;

    if (!was_killed(run) ||
        (meter->cgroup ? meter->charge.shared_kib : meter->most_shared_kib) < MIB)
        return;

    /* Files are stamped by a clock that lags by a tick. */
    Search search = {.owner = run->plan->head->uid,
                     .since_us = clock_us(CLOCK_REALTIME) - 20 * MS -
                                 (clock_us(CLOCK_MONOTONIC) - meter->started_us)};
    inode_at(".", &search.state);
    search_files(&search);
    search_segments(&search);

    /* A cgroup knows the amount, unless that includes what is in the state directory. */
    int64_t kib = meter->cgroup ? meter->charge.shared_kib : meter->most_shared_kib;
    if (!meter->cgroup || (statfs(".", &state) == 0 && state.f_type == TMPFS_MAGIC))
        kib = MIN(kib, search.kib);
    if (kib < MIB)
        return;
    findings->left_kib = kib;
    list_names(&search, findings->left, sizeof findings->left);
}
