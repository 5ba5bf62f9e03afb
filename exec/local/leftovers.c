#include "exec/local/leftovers.h"

#include <fcntl.h>
#include <unistd.h>

#include "exec/keeper/protocol.h"

static guint64 cluster_of(int state, const char *folder, const char *name)
{
    RunFiles files = {0};
    Record record;

    if (strcmp(folder, RUNS_FOLDER) != 0)
        return g_ascii_strtoull(name, NULL, 10);
    g_snprintf(files.name, sizeof files.name, "%.*s", (int)strcspn(name, "."), name);
    return record_read(state, files, &record) ? job_id_cluster(record.run.job) : 0;
}

guint32 leftovers_last_cluster(const char *state_directory)
{
    static const char *const folders[] = {RUNS_FOLDER, OUTPUT_FOLDER, SCRATCH_FOLDER};
    int state = open(state_directory, O_PATH | O_CLOEXEC);
    guint64 last = 0;

    for (guint i = 0; i < G_N_ELEMENTS(folders); i++) {
        g_autofree char *path = g_build_filename(state_directory, folders[i], NULL);
        g_autoptr(GDir) entries = g_dir_open(path, 0, NULL);

        for (const char *name; entries && (name = g_dir_read_name(entries));) {
            guint64 cluster = cluster_of(state, folders[i], name);
            last = cluster < JOB_ID_PART_MAX ? MAX(last, cluster) : last;
        }
    }
    if (state >= 0)
        close(state);
    return (guint32)last;
}
