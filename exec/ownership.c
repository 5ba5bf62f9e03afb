#include "exec/ownership.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "conf/refusal.h"
#include "exec/keeper/protocol.h"
#include "exec/pool/core.h"

/* The paths of the files in `folder` whose names end so. */
static GPtrArray *list_files(const char *state_directory, const char *folder, const char *suffix)
{
    g_autofree char *directory = g_build_filename(state_directory, folder, NULL);
    g_autoptr(GDir) entries = g_dir_open(directory, 0, NULL);
    GPtrArray *paths = g_ptr_array_new_with_free_func(g_free);

    for (const char *name; entries && (name = g_dir_read_name(entries));)
        if (g_str_has_suffix(name, suffix))
            g_ptr_array_add(paths, g_build_filename(directory, name, NULL));
    return paths;
}

static bool has_pool_runs(const char *state_directory)
{
    g_autoptr(GPtrArray) batches = list_files(state_directory, POOL_FOLDER, BATCH_SUFFIX);

    return batches->len > 0;
}

/* A record that another host has made may not be all here yet. */
bool ownership_has_runs(const char *state_directory)
{
    g_autoptr(GPtrArray) paths = list_files(state_directory, RUNS_FOLDER, "." RECORD_SUFFIX);
    Record record;

    for (guint i = 0; i < paths->len; i++)
        if (!record_read(AT_FDCWD, paths->pdata[i], &record) || record.report.kind != REPORT_ENDED)
            return true;
    return has_pool_runs(state_directory);
}

/* A keeper works in its state directory, wherever that has been moved, and its socket is
 * named for its pid. Gives that directory if it has the same record, and is not this one. */
static char *keepers_other_directory(const char *state_directory, const char *path,
                                     const Record *record)
{
    int pid = atoi(record->keeper + strlen(KEEPERS_FOLDER "/"));
    g_autofree char *directory = g_strdup_printf("/proc/%d/cwd", pid);
    g_autofree char *twin = g_build_filename(directory, RUNS_FOLDER, strrchr(path, '/'), NULL);
    struct stat theirs;
    struct stat ours;

    if (access(twin, F_OK) < 0 || stat(directory, &theirs) < 0 ||
        stat(state_directory, &ours) < 0 ||
        (theirs.st_dev == ours.st_dev && theirs.st_ino == ours.st_ino))
        return NULL;
    return g_file_read_link(directory, NULL);
}

/* As a new file, since a copy may share the old one with the original. */
static int end_record(const char *path, Record *record, const char *original, GError **error)
{
    g_autoptr(GError) problem = NULL;

    record->report = report_new();
    report_explain(&record->report, END_SETUP_FAILED, 0,
                   "this state directory is a copy, and the job's run belongs to %s on %s",
                   original, g_get_host_name());
    report_end(&record->report);
    if (!g_file_set_contents_full(path, (const char *)record, sizeof *record,
                                  G_FILE_SET_CONTENTS_CONSISTENT, 0600, &problem))
        return refuse(error, EIO, "%s", problem->message);
    return 0;
}

int ownership_drop_foreign(const char *state_directory, const char *original, GError **error)
{
    g_autoptr(GPtrArray) paths = list_files(state_directory, RUNS_FOLDER, "." RECORD_SUFFIX);
    Record record;
    int result = 0;

    if (original && has_pool_runs(state_directory))
        return refuse_with_cure(error, EBUSY,
                                "mount the original; or delete the folder " POOL_FOLDER
                                " in the copy, which then submits those jobs again",
                                "%s is a copy of %s on %s, whose jobs are with the pool",
                                state_directory, original, g_get_host_name());
    for (guint i = 0; result == 0 && i < paths->len; i++) {
        if (!record_read(AT_FDCWD, paths->pdata[i], &record) ||
            record.report.kind == REPORT_ENDED || strcmp(record.boot.text, boot_id().text) != 0)
            continue;

        g_autofree char *other = keepers_other_directory(state_directory, paths->pdata[i], &record);
        if (other || original)
            result = end_record(paths->pdata[i], &record, other ? other : original, error);
    }
    return result;
}

bool ownership_was_used(const char *state_directory)
{
    g_autofree char *boot = g_build_filename(state_directory, RUNS_FOLDER, "boot", NULL);

    return access(boot, F_OK) == 0;
}

guint32 ownership_last_cluster(const char *state_directory)
{
    static const char *const folders[] = {RUNS_FOLDER, OUTPUT_FOLDER, SCRATCH_FOLDER};
    guint64 last = 0;
    Record record;

    for (guint i = 0; i < G_N_ELEMENTS(folders); i++) {
        bool has_records = i == 0;
        g_autoptr(GPtrArray) paths =
            list_files(state_directory, folders[i], has_records ? "." RECORD_SUFFIX : "");

        for (guint j = 0; j < paths->len; j++) {
            const char *path = paths->pdata[j];
            guint64 cluster = !has_records ? g_ascii_strtoull(basename(path), NULL, 10)
                              : record_read(AT_FDCWD, path, &record)
                                  ? job_id_cluster(record.run.job)
                                  : 0;

            last = cluster < JOB_ID_PART_MAX ? MAX(last, cluster) : last;
        }
    }
    return (guint32)last;
}
