#include "sched/store/integrity_check.h"

#include <glib.h>
#include <sqlite3.h>

struct IntegrityCheck {
    char *path;
    GThread *thread;
    int code;
    char *problem;
};

static int note_verdict(void *data, int count G_GNUC_UNUSED, char **row, char **names G_GNUC_UNUSED)
{
    IntegrityCheck *integrity_check = data;

    if (!integrity_check->problem && g_strcmp0(row[0], "ok") != 0) {
        integrity_check->code = SQLITE_CORRUPT;
        integrity_check->problem = g_strdup(row[0] ? row[0] : "");
    }
    return 0;
}

static void *check(void *data)
{
    IntegrityCheck *integrity_check = data;
    sqlite3 *db = NULL;
    int code = sqlite3_open_v2(integrity_check->path, &db,
                               SQLITE_OPEN_READONLY | SQLITE_OPEN_NOMUTEX, NULL);

    if (code == SQLITE_OK) {
        sqlite3_busy_timeout(db, 1000);
        code = sqlite3_exec(db, "PRAGMA quick_check(1)", note_verdict, integrity_check, NULL);
    }
    if (code != SQLITE_OK && !integrity_check->problem) {
        integrity_check->code = code;
        integrity_check->problem = g_strdup(sqlite3_errmsg(db));
    }
    sqlite3_close(db);
    return NULL;
}

IntegrityCheck *integrity_check_start(const char *path)
{
    IntegrityCheck *integrity_check = g_new0(IntegrityCheck, 1);

    integrity_check->path = g_strdup(path);
    integrity_check->thread = g_thread_try_new("audit", check, integrity_check, NULL);
    if (!integrity_check->thread)
        check(integrity_check);
    return integrity_check;
}

int integrity_check_finish(IntegrityCheck *integrity_check, char **problem)
{
    if (integrity_check->thread)
        g_thread_join(integrity_check->thread);

    int code = integrity_check->code;
    *problem = integrity_check->problem;
    g_free(integrity_check->path);
    g_free(integrity_check);
    return code;
}
