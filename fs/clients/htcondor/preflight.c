#include "fs/clients/htcondor/preflight.h"

#include <unistd.h>

#include "conf/attributes.h"
#include "conf/backport.h"
#include "conf/refusal.h"
#include "fs/clients/cli/submit.h"
#include "fs/clients/htcondor/follow.h"

/* The cluster's number is not known yet. This one marks the paths that depend on it. */
#define UNKNOWN_CLUSTER 1987654321
#define UNKNOWN_CLUSTER_TEXT G_STRINGIFY(UNKNOWN_CLUSTER)

static bool is_knowable(const char *path)
{
    return path && g_path_is_absolute(path) && !strstr(path, UNKNOWN_CLUSTER_TEXT) &&
           !strstr(path, "$$(");
}

static int check_directory(const char *path, GError **error)
{
    if (is_knowable(path) && !g_file_test(path, G_FILE_TEST_IS_DIR))
        return refuse(error, ENOENT, "No such directory: %s", path);
    return 0;
}

static int check_log(const char *path, GError **error)
{
    g_autofree char *directory = g_path_get_dirname(path);
    int result = check_directory(directory, error);

    if (result == 0 && is_knowable(directory) &&
        access(access(path, F_OK) == 0 ? path : directory, W_OK) < 0)
        return refuse_errno(error, "Cannot write the log %s", path);
    return result;
}

/* A program that is not transferred need only exist where the job runs. */
static int check_files(const Ad *job, GError **error)
{
    const char *program = ad_string(job, ATTR_Cmd);
    const char *log = ad_string(job, ATTR_UserLog);
    int result = check_directory(ad_string(job, ATTR_Iwd), error);

    if (result < 0)
        return result;
    if (ad_bool(job, ATTR_TransferExecutable, true) && is_knowable(program) &&
        access(program, F_OK) < 0)
        return refuse(error, ENOENT, "Executable file %s does not exist", program);
    return log ? check_log(log, error) : 0;
}

static void planned_log_free(void *data)
{
    g_free(((PlannedLog *)data)->path);
    g_free(data);
}

static void plan_log(const SubmitJob *job, GHashTable *by_path, GPtrArray *logs)
{
    const char *path = ad_string(job->ad, ATTR_UserLog);

    if (!path)
        return;

    PlannedLog *log = g_hash_table_lookup(by_path, path);
    if (!log) {
        log = g_new(PlannedLog, 1);
        *log = (PlannedLog){.path = g_strdup(path), .offset = follow_end_of(path)};
        g_hash_table_insert(by_path, log->path, log);
        g_ptr_array_add(logs, log);
    }
    log->last_proc = job->proc;
}

static int check_jobs(SubmitReader *reader, bool checks_files, GPtrArray *logs, GError **error)
{
    g_autoptr(GHashTable) by_path = g_hash_table_new(g_str_hash, g_str_equal);
    SubmitJob job;
    int result = 0;

    while (result == 0 && submit_reader_next(reader, &job, NULL) > 0) {
        plan_log(&job, by_path, logs);
        if (checks_files)
            result = check_files(job.ad, error);
    }
    return result;
}

static bool has_own_queue(SubmitSetup setup, const GString *text)
{
    SubmitJob job;

    setup.queue = NULL;
    g_autoptr(SubmitReader) reader = submit_read_whole(&setup, text->str, text->len);
    return submit_reader_next(reader, &job, NULL) > 0;
}

int preflight(const SubmitHeader *header, const GString *text, bool checks_files, GPtrArray **logs,
              GError **error)
{
    g_auto(Origin) origin = {0};
    g_autoptr(UserFiles) files = NULL;
    SubmitSetup setup = submit_setup_here(header, UNKNOWN_CLUSTER, &origin, &files);

    /* A command in the description must run only once, so the check ends there. */
    setup.files.run = NULL;
    if (header->queue && has_own_queue(setup, text))
        return refuse(error, EINVAL, "-queue conflicts with the description's own queue statement");

    g_autoptr(SubmitReader) reader = submit_read_whole(&setup, text->str, text->len);
    *logs = g_ptr_array_new_with_free_func(planned_log_free);
    return check_jobs(reader, checks_files, *logs, error);
}

void preflight_await_logs(const GPtrArray *logs, guint32 cluster)
{
    g_autofree char *number = g_strdup_printf("%u", cluster);

    for (guint i = 0; i < logs->len; i++) {
        const PlannedLog *log = logs->pdata[i];
        g_autoptr(GString) path = g_string_new(log->path);

        string_replace(path, UNKNOWN_CLUSTER_TEXT, number);
        if (!follow_until_submitted(path->str, log->offset, job_id_make(cluster, log->last_proc)))
            return;
    }
}
