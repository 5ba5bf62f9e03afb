#include "sched/store/integrity_check.h"

#include <glib.h>
#include <sqlite3.h>

struct Audit {
    char *path;
    GThread *thread;
    int code;
    char *problem;
};

static int note_verdict(void *data, int count G_GNUC_UNUSED, char **row, char **names G_GNUC_UNUSED)
{
    Audit *audit = data;

    if (!audit->problem && g_strcmp0(row[0], "ok") != 0) {
        audit->code = SQLITE_CORRUPT;
        audit->problem = g_strdup(row[0] ? row[0] : "");
    }
    return 0;
}

static void *check(void *data)
{
    Audit *audit = data;
    sqlite3 *db = NULL;
    int code = sqlite3_open_v2(audit->path, &db, SQLITE_OPEN_READONLY | SQLITE_OPEN_NOMUTEX, NULL);

    if (code == SQLITE_OK) {
        sqlite3_busy_timeout(db, 1000);
        code = sqlite3_exec(db, "PRAGMA quick_check(1)", note_verdict, audit, NULL);
    }
    if (code != SQLITE_OK && !audit->problem) {
        audit->code = code;
        audit->problem = g_strdup(sqlite3_errmsg(db));
    }
    sqlite3_close(db);
    return NULL;
}

Audit *audit_start(const char *path)
{
    Audit *audit = g_new0(Audit, 1);

    audit->path = g_strdup(path);
    audit->thread = g_thread_try_new("audit", check, audit, NULL);
    if (!audit->thread)
        check(audit);
    return audit;
}

int audit_finish(Audit *audit, char **problem)
{
    if (audit->thread)
        g_thread_join(audit->thread);

    int code = audit->code;
    *problem = audit->problem;
    g_free(audit->path);
    g_free(audit);
    return code;
}
