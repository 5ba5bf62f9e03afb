/* A parked job's folder. Beside criu's files it has all that another keeper needs to take over. */
#include <sys/file.h>
#include <sys/mman.h>
#include <unistd.h>

#include "exec/park/park.h"

#define PLAN_FILE "plan"
#define CATALOG_FILE "catalog"
#define UNCOMMITTED_FILE "parking"

/* What the run's record lacks. */
typedef struct {
    char version[32];
    uint32_t head_bytes;
    BootId boot;
    bool is_durable; /* the files that the job had written are on their disks too */
    bool suspended;
    pid_t own_pid;
    int64_t since_us;
    int64_t left_us;
    Order deadline;
    Usage usage;
    Guard guard;
    char warning[WARNING_MAX + 1];
} Saved;

ImagePath image_path(const KeeperRun *run, const char *name)
{
    ImagePath path;

    snprintf(path.text, sizeof path.text, "%s/%s", run_path(IMAGES_FOLDER, run->id).text, name);
    return path;
}

static bool write_whole(int fd, const void *data, size_t size)
{
    errno = ENOSPC; /* what a short write means */
    return fd >= 0 && write(fd, data, size) == (ssize_t)size;
}

/* Over what is there, which then needs no room on the disk. */
bool image_write(KeeperRun *run, const char *name, const void *data, size_t size)
{
    int fd = open(image_path(run, name).text, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    bool is_written = (write_whole(fd, data, size) && fdatasync(fd) == 0) ||
                      park_fail(run, errno, "cannot write its image");

    close(fd);
    return is_written;
}

static char *read_whole(int fd, size_t *size)
{
    struct stat status;

    if (fstat(fd, &status) != 0)
        return NULL;
    *size = (size_t)status.st_size;
    char *data = must_resize(NULL, *size + 1, 1);
    data[*size] = '\0';
    if (pread(fd, data, *size, 0) == status.st_size)
        return data;
    free(data);
    return NULL;
}

char *image_read(const KeeperRun *run, const char *name, size_t *size)
{
    int fd = open(image_path(run, name).text, O_RDONLY | O_CLOEXEC);
    char *data = read_whole(fd, size);

    close(fd);
    return data;
}

bool image_create(KeeperRun *run)
{
    size_t size = 0;

    image_remove(run);
    run->park.is_durable = false;
    if (mkdir(image_path(run, "").text, 0700) != 0)
        return park_fail(run, errno, "cannot make a folder for its image");

    char *catalog = read_whole(run->catalog, &size);
    bool is_made = image_write(run, PLAN_FILE, run->plan->head, run->plan->bytes) &&
                   (!catalog || image_write(run, CATALOG_FILE, catalog, size));
    free(catalog);
    return is_made;
}

/* False with errno set, if it waits and a write fails. */
static bool write_out(const KeeperRun *run, bool waits)
{
    DIR *folder = opendir(image_path(run, "").text);
    int failure = folder ? 0 : errno;

    for (const struct dirent *entry; folder && (entry = readdir(folder));) {
        /* The others are small. */
        if (strncmp(entry->d_name, "pages-", 6) != 0 && strncmp(entry->d_name, "ghost-", 6) != 0)
            continue;
        int fd = openat(dirfd(folder), entry->d_name, O_RDONLY | O_CLOEXEC);
        if (waits && fdatasync(fd) != 0)
            failure = errno;
        posix_fadvise(fd, 0, 0, POSIX_FADV_DONTNEED);
        close(fd);
    }
    if (folder)
        closedir(folder);
    errno = failure;
    return !failure;
}

void image_drop_cache(const KeeperRun *run)
{
    write_out(run, false);
}

static bool save(KeeperRun *run, const char *name)
{
    const Parking *park = &run->park;
    Saved saved = {.version = JOBFS_VERSION,
                   .head_bytes = sizeof(PlanHead),
                   .boot = boot_id(),
                   .is_durable = park->is_durable,
                   .suspended = run->suspended,
                   .own_pid = park->own_pid,
                   .since_us = park->since_us,
                   .left_us = park->left_us,
                   .deadline = run->deadline,
                   .usage = run->meter.usage,
                   .guard = run->guard};

    memcpy(saved.warning, run->keeper->setup->message, WARNING_MAX);
    return image_write(run, name, &saved, sizeof saved);
}

bool image_commit(KeeperRun *run)
{
    if (!write_out(run, true))
        return park_fail(run, errno, "cannot write its image");
    return save(run, UNCOMMITTED_FILE) && (rename(image_path(run, UNCOMMITTED_FILE).text,
                                                  image_path(run, PARKED_FILE).text) == 0 ||
                                           park_fail(run, errno, "cannot write its image"));
}

void image_update(KeeperRun *run)
{
    if (run->park.method == PARKED_IN_IMAGE && access(image_path(run, PARKED_FILE).text, F_OK) == 0)
        save(run, PARKED_FILE);
}

/* The job may have written and closed files on any disk, and counts on them. */
void image_make_durable(KeeperRun *run)
{
    if (run->park.is_durable)
        return;
    sync();
    run->park.is_durable = true;
    image_update(run);
}

bool image_revoke(KeeperRun *run)
{
    int folder = open(image_path(run, "").text, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    bool is_revoked = (unlinkat(folder, PARKED_FILE, 0) == 0 && fsync(folder) == 0) ||
                      park_fail(run, errno, "cannot withdraw its image");

    close(folder);
    return is_revoked;
}

void image_remove(const KeeperRun *run)
{
    unlink(image_path(run, PARKED_FILE).text);
    scratch_remove(run_path(IMAGES_FOLDER, run->id));
}

PlanHead *park_read_plan(RunId id, size_t *size)
{
    const KeeperRun run = {.id = id};
    Saved *saved = (Saved *)image_read(&run, PARKED_FILE, size);
    bool is_ours = saved && *size == sizeof *saved && saved->head_bytes == sizeof(PlanHead) &&
                   strcmp(saved->version, JOBFS_VERSION) == 0;

    free(saved);
    return is_ours && files_image_is_whole(&run) ? (PlanHead *)image_read(&run, PLAN_FILE, size)
                                                 : NULL;
}

static void load_catalog(KeeperRun *run)
{
    size_t size;
    char *catalog = image_read(run, CATALOG_FILE, &size);

    if (catalog) {
        run->catalog = memfd_create("catalog", MFD_CLOEXEC);
        write_whole(run->catalog, catalog, size);
    }
    free(catalog);
}

bool park_take_over(KeeperRun *run)
{
    size_t size;
    Saved *saved = (Saved *)image_read(run, PARKED_FILE, &size);
    bool is_sound = saved && (saved->is_durable || strcmp(saved->boot.text, boot_id().text) == 0);

    if (is_sound) {
        run->park = (Parking){.method = PARKED_IN_IMAGE,
                              .request.order = PARK_ANYHOW,
                              .owes_answer = true,
                              .is_durable = saved->is_durable,
                              .own_pid = saved->own_pid,
                              .since_us = saved->since_us,
                              .left_us = saved->left_us};
        run->suspended = saved->suspended;
        run->deadline = saved->deadline;
        run->meter.usage = saved->usage;
        run->meter.reaped =
            (Totals){.user_us = saved->usage.user_cpu_us, .system_us = saved->usage.system_cpu_us};
        run->guard.highest_limit_kib = saved->guard.highest_limit_kib;
        run->guard.is_exposed = saved->guard.is_exposed;
        run->record.parked_us = saved->since_us;
        *run->keeper->setup = report_new();
        memcpy(run->keeper->setup->message, saved->warning, sizeof saved->warning);
        load_catalog(run);
    }
    free(saved);
    return is_sound;
}
