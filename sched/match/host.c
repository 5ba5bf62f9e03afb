#include "sched/match/host.h"

#include "sched/core/edit.h"
#include "sched/match/claim.h"
#include "sched/match/match.h"
#include "sched/match/parked.h"

#define UNBOUNDED_MIB (G_MAXINT64 / 4)
/* For the memory of a job that has come back to show in a sample. */
#define RETURN_US 500000

static void count_job(gpointer name G_GNUC_UNUSED, gpointer data, gpointer sum)
{
    const Job *job = data;
    gint64 charged = job->claim->held.of[RESOURCE_MEMORY];
    gint64 used = job_int(job, ATTR_CurrentMemoryUsage);

    if (charged > 0) {
        ((Host *)sum)->others_mib -= used;
        ((Host *)sum)->doubt_mib += MAX(charged - used, 0);
    }
}

void host_sample(Sched *sched, gint64 age_us)
{
    Host *host = &sched->matcher->host;
    const GPtrArray *slots = sched->machine->slots;

    if (!sched->executor->ops->host_load ||
        (ad_get(((Slot *)slots->pdata[0])->facts, ATTR_FreeMemory) &&
         sched_now_us(sched) < host->sampled_us + age_us))
        return;

    HostLoad load = sched->executor->ops->host_load(sched->executor);
    host->sampled_us = sched_now_us(sched);
    host->total_mib = load.total_mib;
    host->free_mib = load.free_mib;
    host->others_mib = load.total_mib - load.free_mib;
    host->doubt_mib = 0;
    g_hash_table_foreach(sched->machine->claims, count_job, host);
    /* Reports lag, so the jobs' own growth can pass for that of others. */
    if (load.runs_mib >= 0) {
        host->others_mib = load.total_mib - load.free_mib - load.runs_mib;
        host->doubt_mib = 0;
    }
    host->others_mib = MAX(host->others_mib, 0);
    for (guint i = 0; i < slots->len; i++) {
        Ad *facts = ((Slot *)slots->pdata[i])->facts;
        ad_set_int(facts, ATTR_FreeMemory, load.free_mib);
        ad_set_real(facts, ATTR_LoadAvg, load.load_average);
        ad_set_real(facts, ATTR_TotalLoadAvg, load.load_average);
    }
}

gint64 host_reserve_mib(const Host *host)
{
    return CLAMP(host->total_mib / 32, 32, 1024);
}

bool host_is_shared(const Sched *sched)
{
    const Host *host = &sched->matcher->host;

    return sched->config->yield && host->others_mib >= 2 * host_reserve_mib(host);
}

static gint64 allowance_mib(const Sched *sched, bool is_alone)
{
    const Host *host = &sched->matcher->host;
    /* Requests on a machine that is configured larger than its host are not meant to be filled. */
    bool is_nominal = sched->machine->total.of[RESOURCE_MEMORY] > host->total_mib;

    /* The system always holds something, and a job that asks for everything must still start. */
    if (!host_is_shared(sched) || (is_alone && host->others_mib <= host->total_mib / 4) ||
        (is_nominal && host->others_mib <= host->total_mib / 2))
        return UNBOUNDED_MIB;
    return host->total_mib - host->others_mib - host_reserve_mib(host);
}

static bool is_short(const Sched *sched)
{
    return sched->matcher->host.short_until_us > sched->matcher->host.sampled_us;
}

gint64 host_spare_mib(const Sched *sched, gint64 own_mib)
{
    gint64 used = sched->machine->used.of[RESOURCE_MEMORY];
    gint64 spare = allowance_mib(sched, used == own_mib) - used;

    return is_short(sched) ? MIN(spare, 0) : spare;
}

bool host_lacks_room(const Job *job, gint64 need_mib)
{
    const Sched *sched = job_sched(job);
    const Host *host = &sched->matcher->host;
    gint64 had_mib = MIN(job_int(job, ATTR_MemoryUsage), need_mib);

    /* With less, it would be parked again at once. */
    if (park_cause(job) == PARK_FOR_OTHERS && host_is_shared(sched) &&
        host->free_mib < had_mib + host_reserve_mib(host) * 3 / 2)
        return true;
    return need_mib > allowance_mib(sched, true);
}

void host_note_return(Sched *sched)
{
    Host *host = &sched->matcher->host;

    if (host_is_shared(sched))
        host->short_until_us = MAX(host->short_until_us, sched_now_us(sched) + RETURN_US);
}
