#include "sched/sched.h"

#include <fcntl.h>
#include <sqlite3.h>
#include <stdio.h>
#include <unistd.h>

#include "conf/refusal.h"

/* In one step, which reads one snapshot and does not hold up the daemon's commits. */
static int copy_pages(const char *from_path, const char *to_path, GError **error)
{
    sqlite3 *from = NULL;
    sqlite3 *to = NULL;
    int status = sqlite3_open_v2(from_path, &from, SQLITE_OPEN_READONLY, NULL);

    if (status == SQLITE_OK)
        status = sqlite3_open_v2(to_path, &to, SQLITE_OPEN_READWRITE, NULL);
    if (status == SQLITE_OK) {
        sqlite3_busy_timeout(from, 10000);
        sqlite3_backup *backup = sqlite3_backup_init(to, "main", from, "main");
        status = backup ? sqlite3_backup_step(backup, -1) : sqlite3_errcode(to);
        sqlite3_backup_finish(backup);
    }
    /* So that the copy is one file, which can be read where nothing can be written. */
    if (status == SQLITE_DONE)
        status = sqlite3_exec(to, "PRAGMA journal_mode = DELETE", NULL, NULL, NULL);
    sqlite3_close(to);
    sqlite3_close(from);
    if (status != SQLITE_OK)
        return refuse(error, EIO, "cannot copy %s: %s", from_path, sqlite3_errstr(status));
    return 0;
}

static int sync_directory_of(const char *path, GError **error)
{
    g_autofree char *name = g_path_get_dirname(path);
    int directory = open(name, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    int result =
        directory < 0 || fsync(directory) < 0 ? refuse_errno(error, "cannot sync %s", name) : 0;

    if (directory >= 0)
        close(directory);
    return result;
}

int store_backup(const char *store_path, const char *copy_path, GError **error)
{
    g_autofree char *partial = g_strconcat(copy_path, ".XXXXXX", NULL);

    if (access(store_path, R_OK) < 0)
        return refuse_errno(error, "cannot read %s", store_path);

    int file = g_mkstemp_full(partial, O_RDWR | O_CLOEXEC, 0600);
    if (file < 0)
        return refuse_errno(error, "cannot write %s", copy_path);
    close(file);

    int result = copy_pages(store_path, partial, error);
    if (result == 0 && rename(partial, copy_path) < 0)
        result = refuse_errno(error, "cannot write %s", copy_path);
    if (result < 0)
        unlink(partial);
    return result < 0 ? result : sync_directory_of(copy_path, error);
}
