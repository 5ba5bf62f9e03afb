#include "sched/store/tamper.h"

#include <fcntl.h>
#include <stdbool.h>
#include <sys/stat.h>
#include <unistd.h>

#include "conf/refusal.h"

#define HEAD_BYTES 65536

typedef struct {
    char *path;
    int fd; /* keeps the inode's number from being reused */
} File;

struct TamperCheck {
    File database;
    File log;
    char *claim;

    GMutex lock; /* for those below */
    guint pauses;
    struct stat status; /* of the database, as the last checkpoint left it */
    GBytes *head;
};

static GBytes *read_head(const TamperCheck *tamper)
{
    char *head = g_malloc(HEAD_BYTES);
    ssize_t size = pread(tamper->database.fd, head, HEAD_BYTES, 0);

    return g_bytes_new_take(head, (gsize)MAX(size, 0));
}

static bool open_file(File *file, const char *path, const char *suffix)
{
    file->path = g_strconcat(path, suffix, NULL);
    file->fd = open(file->path, O_RDONLY | O_CLOEXEC);
    return file->fd >= 0;
}

static void close_file(File *file)
{
    if (file->path && file->fd >= 0)
        close(file->fd);
    g_free(file->path);
}

TamperCheck *tamper_new(const char *path, const char *claim)
{
    TamperCheck *tamper = g_new0(TamperCheck, 1);

    g_mutex_init(&tamper->lock);
    tamper->claim = g_strdup(claim);
    if (!open_file(&tamper->log, path, "-wal") || !open_file(&tamper->database, path, "")) {
        tamper_free(tamper);
        return NULL;
    }
    tamper_pause(tamper);
    tamper_resume(tamper);
    return tamper;
}

void tamper_free(TamperCheck *tamper)
{
    if (!tamper)
        return;
    close_file(&tamper->database);
    close_file(&tamper->log);
    g_mutex_clear(&tamper->lock);
    g_bytes_unref(tamper->head);
    g_free(tamper->claim);
    g_free(tamper);
}

void tamper_pause(TamperCheck *tamper)
{
    g_mutex_lock(&tamper->lock);
    tamper->pauses++;
    g_mutex_unlock(&tamper->lock);
}

void tamper_resume(TamperCheck *tamper)
{
    g_mutex_lock(&tamper->lock);
    tamper->pauses--;
    fstat(tamper->database.fd, &tamper->status);
    g_bytes_unref(tamper->head);
    tamper->head = read_head(tamper);
    g_mutex_unlock(&tamper->lock);
}

/* A new time alone, as from `touch`, is no change. */
static bool is_overwritten(TamperCheck *tamper)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&tamper->lock);
    struct stat *before = &tamper->status;
    struct stat now;

    if (tamper->pauses > 0)
        return false;
    if (fstat(tamper->database.fd, &now) < 0 || now.st_size != before->st_size)
        return true;
    if (!memcmp(&now.st_mtim, &before->st_mtim, sizeof now.st_mtim))
        return false;

    g_autoptr(GBytes) head = read_head(tamper);
    if (!g_bytes_equal(head, tamper->head))
        return true;
    *before = now;
    return false;
}

static int refuse_lost(const char *path, const char *how, GError **error)
{
    return refuse_with_cure(error, EIO, "put it back as it was, or unmount",
                            "nothing can be stored: %s has been %s", path, how);
}

/* Not its times: once they are read, Linux stamps the next write anew, which the sync pays for. */
static int check_file(const File *file, struct statx *named, GError **error)
{
    struct statx opened;

    if (statx(AT_FDCWD, file->path, 0, STATX_INO | STATX_SIZE, named) < 0 ||
        statx(file->fd, "", AT_EMPTY_PATH, STATX_INO, &opened) < 0)
        return errno == ENOENT ? refuse_lost(file->path, "deleted or moved", error)
                               : refuse(error, EIO, "cannot reach the store's file %s: %s",
                                        file->path, g_strerror(errno));
    if (named->stx_ino != opened.stx_ino || named->stx_dev_major != opened.stx_dev_major ||
        named->stx_dev_minor != opened.stx_dev_minor)
        return refuse_lost(file->path, "replaced", error);
    return 0;
}

int tamper_check(TamperCheck *tamper, gint64 log_bytes, GError **error)
{
    struct statx database;
    struct statx log;

    if (check_file(&tamper->database, &database, error) < 0 ||
        check_file(&tamper->log, &log, error) < 0)
        return -EIO;
    if (database.stx_size == 0 || is_overwritten(tamper))
        return refuse_lost(tamper->database.path, "emptied or overwritten", error);
    if ((gint64)log.stx_size < log_bytes)
        return refuse_lost(tamper->log.path, "cut short", error);
    if (tamper->claim && access(tamper->claim, F_OK) < 0)
        return refuse_with_cure(error, EIO, "unmount this tree",
                                "nothing can be stored: %s is gone, so another host may have "
                                "taken the state directory over",
                                tamper->claim);
    return 0;
}
