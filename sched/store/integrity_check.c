#include "sched/store/integrity_check.h"

#include <glib.h>
#include <sqlite3.h>

#include "exec/worker.h"

struct IntegrityCheck {
    char *path;
    Worker *worker;
    int code;
    char *problem;
};

static int note_verdict(void *data, int count G_GNUC_UNUSED, char **row, char **names G_GNUC_UNUSED)
{
    IntegrityCheck *check = data;

    if (!check->problem && g_strcmp0(row[0], "ok") != 0) {
        check->code = SQLITE_CORRUPT;
        check->problem = g_strdup(row[0] ? row[0] : "");
    }
    return 0;
}

static void run(void *data)
{
    IntegrityCheck *check = data;
    sqlite3 *db = NULL;
    int code = sqlite3_open_v2(check->path, &db, SQLITE_OPEN_READONLY | SQLITE_OPEN_NOMUTEX, NULL);

    if (code == SQLITE_OK) {
        sqlite3_busy_timeout(db, 1000);
        code = sqlite3_exec(db, "PRAGMA quick_check(1)", note_verdict, check, NULL);
    }
    if (code != SQLITE_OK && !check->problem) {
        check->code = code;
        check->problem = g_strdup(sqlite3_errmsg(db));
    }
    sqlite3_close(db);
}

IntegrityCheck *integrity_check_start(const char *path)
{
    IntegrityCheck *check = g_new0(IntegrityCheck, 1);

    check->path = g_strdup(path);
    check->worker = worker_new(run, NULL, check);
    if (!worker_try_start(check->worker))
        run(check);
    return check;
}

int integrity_check_finish(IntegrityCheck *check, char **problem)
{
    worker_free(check->worker);

    int code = check->code;
    *problem = check->problem;
    g_free(check->path);
    g_free(check);
    return code;
}
