/* Making and removing files costs a short job more than its cgroup does, so a run's files go to the
 * next run of their owner. They never go from daemon to daemon: a keeper that has yet to notice
 * that its daemon is dead may still write to them. */
#include "exec/local/run_files.h"

#include <dirent.h>
#include <fcntl.h>
#include <unistd.h>

#include "conf/backport.h"
#include "exec/keeper/output.h"
#include "exec/keeper/scratch.h"

#define VACANT_MAX 64

typedef struct {
    RunId run;
    RunFiles files;
    uid_t owner;
    bool is_reusable;
} Entry;

struct RunFileTable {
    int state;
    guint64 stamp; /* tells this daemon's files from all others */
    guint64 count;
    bool has_looked;
    GHashTable *taken; /* RunId to Entry */
    GQueue vacant;     /* of Entry, the newest first */
};

guint run_id_hash(const void *id)
{
    const RunId *run = id;

    return (job_id_cluster(run->job) * 65599 + job_id_proc(run->job)) * 31 + run->attempt;
}

gboolean run_id_equal(const void *a, const void *b)
{
    const RunId *one = a;
    const RunId *other = b;

    return one->job == other->job && one->attempt == other->attempt;
}

RunFileTable *run_files_new(int state)
{
    RunFileTable *table = g_new(RunFileTable, 1);

    *table =
        (RunFileTable){.state = state,
                       .stamp = (guint64)g_random_int() << 32 | g_random_int(),
                       .taken = g_hash_table_new_full(run_id_hash, run_id_equal, NULL, g_free)};
    return table;
}

static void remove_files(const RunFileTable *table, RunFiles files)
{
    for (Stream stream = STREAM_OUT; stream <= STREAM_ERR; stream++)
        unlinkat(table->state, output_staged_path(files, stream).text, 0);
    unlinkat(table->state, run_file_path(files, SPARE_SUFFIX).text, AT_REMOVEDIR);
    unlinkat(table->state, run_file_path(files, RECORD_SUFFIX).text, 0);
}

static void trim_vacant(RunFileTable *table, guint most)
{
    while (table->vacant.length > most) {
        g_autofree Entry *oldest = g_queue_pop_tail(&table->vacant);

        remove_files(table, oldest->files);
    }
}

void run_files_free(RunFileTable *table)
{
    if (!table)
        return;
    trim_vacant(table, 0);
    g_hash_table_unref(table->taken);
    g_free(table);
}

static void take(RunFileTable *table, Entry *entry)
{
    g_hash_table_replace(table->taken, &entry->run, entry);
}

static void take_over(RunFileTable *table, const char *file)
{
    const char *dot = strchr(file, '.');
    Entry found = {0};
    Record record;

    if (!dot || dot == file)
        return;
    g_snprintf(found.files.name, sizeof found.files.name, "%.*s", (int)(dot - file), file);
    if (record_read(table->state, run_file_path(found.files, RECORD_SUFFIX).text, &record)) {
        found.run = record.run;
        take(table, memory_dup(&found, sizeof found));
    } else {
        remove_files(table, found.files);
    }
}

static GHashTable *taken(RunFileTable *table)
{
    if (table->has_looked)
        return table->taken;
    table->has_looked = true;

    DIR *folder = fdopendir(openat(table->state, RUNS_FOLDER, O_RDONLY | O_DIRECTORY | O_CLOEXEC));
    if (folder) {
        for (const struct dirent *entry; (entry = readdir(folder));)
            take_over(table, entry->d_name);
        closedir(folder);
    }
    return table->taken;
}

static Entry *take_vacant(RunFileTable *table, uid_t owner)
{
    for (GList *link = table->vacant.head; link; link = link->next) {
        Entry *entry = link->data;

        if (entry->owner == owner) {
            g_queue_delete_link(&table->vacant, link);
            return entry;
        }
    }
    return NULL;
}

RunFiles run_files_assign(RunFileTable *table, RunId run, uid_t owner)
{
    run_files_release(table, run);

    Entry *entry = take_vacant(table, owner);
    if (!entry) {
        entry = g_new0(Entry, 1);
        g_snprintf(entry->files.name, sizeof entry->files.name,
                   "%016" G_GINT64_MODIFIER "x-%" G_GUINT64_FORMAT, table->stamp, ++table->count);
    }
    *entry = (Entry){run, entry->files, owner, .is_reusable = true};
    take(table, entry);
    return entry->files;
}

const RunFiles *run_files_find(RunFileTable *table, RunId run)
{
    const Entry *entry = g_hash_table_lookup(taken(table), &run);

    return entry ? &entry->files : NULL;
}

GArray *run_files_list(RunFileTable *table)
{
    GArray *runs = g_array_new(FALSE, FALSE, sizeof(RunId));
    GHashTableIter each;
    void *run;

    for (g_hash_table_iter_init(&each, taken(table)); g_hash_table_iter_next(&each, &run, NULL);)
        g_array_append_vals(runs, run, 1);
    return runs;
}

void run_files_end_reuse(RunFileTable *table, RunId run)
{
    Entry *entry = g_hash_table_lookup(taken(table), &run);

    if (entry)
        entry->is_reusable = false;
}

void run_files_release(RunFileTable *table, RunId run)
{
    Entry *entry = g_hash_table_lookup(taken(table), &run);

    if (entry && entry->is_reusable) {
        g_hash_table_steal(table->taken, &run);
        g_queue_push_head(&table->vacant, entry);
        trim_vacant(table, VACANT_MAX);
    } else if (entry) {
        remove_files(table, entry->files);
        g_hash_table_remove(table->taken, &run);
    }
}
