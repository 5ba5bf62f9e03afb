/* The pool's machines: which could fit a job, and how they show in slots/. */
#include "sched/match/claim.h"
#include "sched/match/machine.h"
#include "sched/pool/model.h"

#define SLOT_NAME_LETTERS G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "_.-@"
#define SLOT_NAME_MAX 200
/* Stands in for the largest machine while none is known: a petabyte. */
#define UNKNOWN_MIB ((gint64)1 << 30)

const NeedKind need_kinds[NEED_COUNT] = {
    [NEED_CPUS] = {ATTR_Cpus, ATTR_TotalCpus, ATTR_RequestCpus, ATTR_CpusProvisioned, ""},
    [NEED_MEMORY] = {ATTR_Memory, ATTR_TotalMemory, ATTR_RequestMemory, ATTR_MemoryProvisioned,
                     " MiB"},
    [NEED_GPUS] = {ATTR_GPUs, ATTR_TotalGPUs, ATTR_RequestGPUs, ATTR_GPUsProvisioned, ""},
    [NEED_DISK] = {ATTR_Disk, ATTR_TotalDisk, ATTR_RequestDisk, ATTR_DiskProvisioned, " KiB"},
};

gint64 pool_need(const Job *job, guint kind)
{
    if (kind == NEED_MEMORY)
        return request_memory_mib(job, NULL);
    return MAX(job_number(job, need_kinds[kind].request, NULL, 0), kind == NEED_CPUS);
}

gint64 pool_largest_mib(const Job *job)
{
    return MIN(job_sched(job)->pool->most[NEED_MEMORY], UNKNOWN_MIB);
}

/* Both are lists with commas. */
static bool is_in_partition(const Ad *machine, const char *wanted)
{
    if (!wanted || !ad_string(machine, ATTR_Partitions))
        return true;

    g_auto(GStrv) names = g_strsplit(wanted, ",", -1);
    g_auto(GStrv) offered = g_strsplit(ad_string(machine, ATTR_Partitions), ",", -1);
    for (char **name = names; *name; name++)
        if (g_strv_contains((const char *const *)offered, *name))
            return true;
    return false;
}

static bool is_large_enough(const Ad *machine, const gint64 *need)
{
    for (guint kind = 0; kind < NEED_COUNT; kind++)
        if (need[kind] > ad_int(machine, need_kinds[kind].total, G_MAXINT64))
            return false;
    return true;
}

Fitting pool_fit(const Job *job)
{
    const Sched *sched = job_sched(job);
    const GPtrArray *machines = pool_facts_of(job).machines;
    const char *partition = ad_string(job->ad, ATTR_Partition);
    Fitting closest = FITS_NO_PARTITION;
    gint64 need[NEED_COUNT];

    for (guint kind = 0; kind < NEED_COUNT; kind++) {
        need[kind] = pool_need(job, kind);
        if (need[kind] > sched->pool->most[kind])
            return FITS_NO_SIZE;
    }
    if (!partition)
        partition = ad_string(sched->config->pool.attributes, ATTR_Partition);
    for (guint i = 0; i < machines->len; i++) {
        if (!is_in_partition(machines->pdata[i], partition))
            continue;
        if (!is_large_enough(machines->pdata[i], need))
            closest = MAX(closest, FITS_NO_SIZE);
        else if (pool_machine_meets(machines->pdata[i], job->ad, sched_date_s(sched)))
            return FITS;
        else
            closest = FITS_NO_REQUIREMENTS;
    }
    return machines->len > 0 ? closest : FITS;
}

static char *slot_name(const char *name)
{
    char *safe = g_strcanon(g_strndup(name ? name : "", SLOT_NAME_MAX), SLOT_NAME_LETTERS, '_');

    if (*safe == '.' || *safe == POOL_WAITING_MARK)
        *safe = '_';
    return safe;
}

static bool ads_equal(const Ad *a, const Ad *b)
{
    g_autoptr(GString) left = g_string_new(NULL);
    g_autoptr(GString) right = g_string_new(NULL);

    ad_print(a, left);
    ad_print(b, right);
    return g_string_equal(left, right);
}

static guint note_differences(Sched *sched, GHashTable *these, GHashTable *those)
{
    GHashTableIter machines;
    gpointer name;
    gpointer ad;
    guint count = 0;

    g_hash_table_iter_init(&machines, these);
    while (g_hash_table_iter_next(&machines, &name, &ad)) {
        const Ad *other = g_hash_table_lookup(those, name);
        if (!other || !ads_equal(ad, other)) {
            slot_touch(sched, name);
            count++;
        }
    }
    return count;
}

static gboolean try_again(gpointer id, gpointer value G_GNUC_UNUSED, gpointer sched)
{
    Job *job = queue_find(sched, *(JobId *)id);

    if (job)
        job_unsettle(job);
    return TRUE;
}

void pool_take_machines(Sched *sched)
{
    PoolLink *link = sched->pool;
    const GPtrArray *ads = pool_facts(link->pool).machines;
    GHashTable *fresh =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)ad_unref);

    for (guint kind = 0; kind < NEED_COUNT; kind++) {
        link->most[kind] = ads->len > 0 ? 0 : G_MAXINT64;
        for (guint i = 0; i < ads->len; i++)
            link->most[kind] =
                MAX(link->most[kind], ad_int(ads->pdata[i], need_kinds[kind].total, G_MAXINT64));
    }
    for (guint i = 0; i < ads->len; i++)
        g_hash_table_insert(fresh, slot_name(ad_string(ads->pdata[i], ATTR_Name)),
                            ad_ref(ads->pdata[i]));
    if (note_differences(sched, fresh, link->machines) +
            note_differences(sched, link->machines, fresh) >
        0)
        g_hash_table_foreach_remove(link->hopeless, try_again, sched);
    g_hash_table_unref(link->machines);
    link->machines = fresh;
}

GHashTable *pool_machines(const Sched *sched)
{
    pool_refresh_machines(sched->pool->pool);
    return sched->pool->machines;
}

char *pool_new_slot_name(const Sched *sched, const char *machine)
{
    g_autofree char *stem = slot_name(machine);

    for (guint number = 1;; number++) {
        char *name = g_strdup_printf("%s_%u", stem, number);
        if (!g_hash_table_contains(sched->machine->claims, name) &&
            !g_hash_table_contains(pool_machines(sched), name))
            return name;
        g_free(name);
    }
}

Ad *pool_claim_ad(const Job *job)
{
    const char *host = ad_string(job->ad, ATTR_RemoteHost);
    Ad *ad = ad_new(host ? g_hash_table_lookup(pool_machines(job_sched(job)), host) : NULL);

    for (guint kind = 0; kind < NEED_COUNT; kind++)
        ad_set_int(ad, need_kinds[kind].name, job_int(job, need_kinds[kind].provisioned));
    if (host) {
        ad_set_string(ad, ATTR_Name, job_slot(job));
        ad_set_string(ad, ATTR_Machine, host);
    }
    ad_set_string(ad, ATTR_SlotType, "Dynamic");
    claim_describe_job(job, ad);
    return ad;
}
