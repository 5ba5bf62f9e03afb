/* Making and removing files costs a short job more than its cgroup does, so a berth goes from run
 * to run of one owner. It never goes from daemon to daemon: a keeper that has yet to notice that
 * its daemon is dead may still write to it. */
#include "exec/local/run_files.h"

#include <dirent.h>
#include <fcntl.h>
#include <unistd.h>

#include "conf/backport.h"
#include "exec/keeper/output.h"

#define VACANT_MAX 64

typedef struct {
    RunId run;
    Berth berth;
    uid_t owner;
    bool is_reusable;
} Tenancy;

struct Berths {
    int state;
    guint64 stamp; /* tells this daemon's berths from all others */
    guint64 count;
    bool has_looked;
    GHashTable *taken; /* RunId to Tenancy */
    GQueue vacant;     /* of Tenancy, the newest first */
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

Berths *berths_new(int state)
{
    Berths *berths = g_new(Berths, 1);

    *berths = (Berths){.state = state,
                       .stamp = (guint64)g_random_int() << 32 | g_random_int(),
                       .taken = g_hash_table_new_full(run_id_hash, run_id_equal, NULL, g_free)};
    return berths;
}

static void remove_berth(const Berths *berths, Berth berth)
{
    for (Stream stream = STREAM_OUT; stream <= STREAM_ERR; stream++)
        unlinkat(berths->state, output_berth_path(berth, stream).text, 0);
    unlinkat(berths->state, berth_path(berth, RECORD_SUFFIX).text, 0);
}

static void trim_vacant(Berths *berths, guint most)
{
    while (berths->vacant.length > most) {
        g_autofree Tenancy *oldest = g_queue_pop_tail(&berths->vacant);

        remove_berth(berths, oldest->berth);
    }
}

void berths_free(Berths *berths)
{
    if (!berths)
        return;
    trim_vacant(berths, 0);
    g_hash_table_unref(berths->taken);
    g_free(berths);
}

static void take(Berths *berths, Tenancy *tenancy)
{
    g_hash_table_replace(berths->taken, &tenancy->run, tenancy);
}

static void take_over(Berths *berths, const char *file)
{
    const char *dot = strchr(file, '.');
    Tenancy found = {0};
    Record record;

    if (!dot || dot == file)
        return;
    g_snprintf(found.berth.name, sizeof found.berth.name, "%.*s", (int)(dot - file), file);
    if (record_read(berths->state, found.berth, &record)) {
        found.run = record.run;
        take(berths, memory_dup(&found, sizeof found));
    } else {
        remove_berth(berths, found.berth);
    }
}

static GHashTable *taken(Berths *berths)
{
    if (berths->has_looked)
        return berths->taken;
    berths->has_looked = true;

    DIR *folder = fdopendir(openat(berths->state, RUNS_FOLDER, O_RDONLY | O_DIRECTORY | O_CLOEXEC));
    if (folder) {
        for (const struct dirent *entry; (entry = readdir(folder));)
            take_over(berths, entry->d_name);
        closedir(folder);
    }
    return berths->taken;
}

static Tenancy *take_vacant(Berths *berths, uid_t owner)
{
    for (GList *link = berths->vacant.head; link; link = link->next) {
        Tenancy *tenancy = link->data;

        if (tenancy->owner == owner) {
            g_queue_delete_link(&berths->vacant, link);
            return tenancy;
        }
    }
    return NULL;
}

Berth berths_assign(Berths *berths, RunId run, uid_t owner)
{
    berths_release(berths, run);

    Tenancy *tenancy = take_vacant(berths, owner);
    if (!tenancy) {
        tenancy = g_new0(Tenancy, 1);
        g_snprintf(tenancy->berth.name, sizeof tenancy->berth.name,
                   "%016" G_GINT64_MODIFIER "x-%" G_GUINT64_FORMAT, berths->stamp, ++berths->count);
    }
    *tenancy = (Tenancy){run, tenancy->berth, owner, .is_reusable = true};
    take(berths, tenancy);
    return tenancy->berth;
}

const Berth *berths_find(Berths *berths, RunId run)
{
    const Tenancy *tenancy = g_hash_table_lookup(taken(berths), &run);

    return tenancy ? &tenancy->berth : NULL;
}

GArray *berths_list(Berths *berths)
{
    GArray *runs = g_array_new(FALSE, FALSE, sizeof(RunId));
    GHashTableIter each;
    void *run;

    for (g_hash_table_iter_init(&each, taken(berths)); g_hash_table_iter_next(&each, &run, NULL);)
        g_array_append_vals(runs, run, 1);
    return runs;
}

void berths_spoil(Berths *berths, RunId run)
{
    Tenancy *tenancy = g_hash_table_lookup(taken(berths), &run);

    if (tenancy)
        tenancy->is_reusable = false;
}

void berths_release(Berths *berths, RunId run)
{
    Tenancy *tenancy = g_hash_table_lookup(taken(berths), &run);

    if (tenancy && tenancy->is_reusable) {
        g_hash_table_steal(berths->taken, &run);
        g_queue_push_head(&berths->vacant, tenancy);
        trim_vacant(berths, VACANT_MAX);
    } else if (tenancy) {
        remove_berth(berths, tenancy->berth);
        g_hash_table_remove(berths->taken, &run);
    }
}
