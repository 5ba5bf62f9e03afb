#include "sched/policy/yield.h"

#include "sched/core/edit.h"
#include "sched/core/events.h"
#include "sched/core/placement.h"
#include "sched/match/claim.h"
#include "sched/match/match.h"
#include "sched/match/parked.h"

#define FASTEST_US 25000
#define SLOWEST_US 900000
#define FORESIGHT_US                                                                               \
    G_USEC_PER_SEC /* parking takes time, so it begins this long before it is needed */
#define CALM_US (2 * G_USEC_PER_SEC)
/* A pause frees nothing, so after this long the oldest job goes on, in order to end. */
#define LONGEST_PAUSE_US (30 * G_USEC_PER_SEC)

gint64 yield_next_us(const Sched *sched)
{
    const Host *host = &sched->matcher->host;
    bool is_busy = sched->machine->used.of[RESOURCE_MEMORY] > 0;

    if (!host->sampled_us || !(is_busy || host->is_awaited))
        return SCHED_NEVER;
    /* Often enough to see a program that takes 2 GiB a second several times before it is late. */
    return host->sampled_us +
           (is_busy ? CLAMP(host->free_mib * 125, FASTEST_US, SLOWEST_US) : 2 * HOST_FRESH_US);
}

/* What must be freed. */
static gint64 shortfall_mib(const Sched *sched)
{
    const Host *host = &sched->matcher->host;
    gint64 taken_mib = MAX(host->others_mib - host->doubt_mib - host->judged_others_mib, 0);
    gint64 span_us = MAX(host->sampled_us - host->judged_us, HOST_FRESH_US);

    if (!host_is_shared(sched))
        return 0;
    return host_reserve_mib(host) + MIN(taken_mib * FORESIGHT_US / span_us, host->total_mib / 8) -
           host->free_mib;
}

static int compare_youth(gconstpointer a, gconstpointer b)
{
    return started_later(*(Job *const *)a, *(Job *const *)b) ? -1 : 1;
}

/* Those that have memory here, youngest first. */
static GPtrArray *resident_jobs(const Sched *sched)
{
    GPtrArray *jobs = claim_holders(sched);

    for (guint i = jobs->len; i-- > 0;)
        if (((Job *)jobs->pdata[i])->claim->held.of[RESOURCE_MEMORY] == 0)
            g_ptr_array_remove_index_fast(jobs, i);
    g_ptr_array_sort(jobs, compare_youth);
    return jobs;
}

static void set_paused(Job *job, bool paused, const char *reason)
{
    if (paused == job_flag(job, NOTE_YIELDING))
        return;
    if (paused)
        job_set_bool(job, NOTE_YIELDING, true);
    else
        job_unset(job, NOTE_YIELDING);
    events_add(job, paused ? "yielded" : "resumed", paused ? reason : "");
}

static void make_way(Sched *sched, gint64 missing_mib)
{
    const Host *host = &sched->matcher->host;
    g_autoptr(GPtrArray) jobs = resident_jobs(sched);
    g_autofree char *reason = g_strdup_printf("other programs hold %" G_GINT64_FORMAT
                                              " MiB, and only %" G_GINT64_FORMAT " MiB are free",
                                              host->others_mib, host->free_mib);
    bool is_long = host->sampled_us - host->short_since_us >= LONGEST_PAUSE_US;
    Job *oldest = NULL;

    for (guint i = 0; i < jobs->len; i++)
        if (park_cause(jobs->pdata[i]) || !job_is_active(jobs->pdata[i]))
            missing_mib -= job_int(jobs->pdata[i], ATTR_CurrentMemoryUsage);
    for (guint i = 0; i < jobs->len; i++) {
        Job *job = jobs->pdata[i];
        gint64 used = job_int(job, ATTR_CurrentMemoryUsage);
        /* A small one frees less than parking it takes. */
        if (missing_mib > 0 && park_is_possible(job) && used >= host_reserve_mib(host) / 32 + 8) {
            park_begin(job, PARK_FOR_OTHERS, reason);
            missing_mib -= used;
        } else if (job->state == JOB_RUNNING && !park_cause(job)) {
            oldest = job;
        }
    }
    for (guint i = 0; i < jobs->len; i++) {
        Job *job = jobs->pdata[i];
        if (job->state == JOB_RUNNING && !park_cause(job))
            set_paused(job,
                       !(is_long && job == oldest) &&
                           (missing_mib > 0 || job_flag(job, NOTE_YIELDING)),
                       reason);
    }
}

static void resume_job(gpointer name G_GNUC_UNUSED, gpointer job, gpointer data G_GNUC_UNUSED)
{
    set_paused(job, false, "");
}

static void touch_job(gpointer name G_GNUC_UNUSED, gpointer job, gpointer data G_GNUC_UNUSED)
{
    job_touch(job);
}

static void judge(Sched *sched)
{
    Host *host = &sched->matcher->host;
    gint64 missing_mib = shortfall_mib(sched);
    bool was_short = host->short_until_us > host->judged_us;
    bool is_contested =
        host_is_shared(sched) && host->free_mib < host->total_mib / (host->is_contested ? 2 : 3);

    if (missing_mib > 0) {
        host->short_since_us = was_short ? host->short_since_us : host->sampled_us;
        host->short_until_us = host->sampled_us + CALM_US;
        make_way(sched, missing_mib);
    } else if (host->short_until_us <= host->sampled_us) {
        g_hash_table_foreach(sched->machine->claims, resume_job, NULL);
    }
    /* The commit passes it on to the executor. */
    if (is_contested != host->is_contested)
        g_hash_table_foreach(sched->machine->claims, touch_job, NULL);
    host->is_contested = is_contested;
    host->judged_us = host->sampled_us;
    host->judged_others_mib = host->others_mib;
    sched->matcher->is_due |= host->is_awaited || (sched->machine->paused_count > 0);
}

void yield_settle(Sched *sched)
{
    const Host *host = &sched->matcher->host;

    if (yield_next_us(sched) <= sched_now_us(sched))
        host_sample(sched, 0);
    else if (sched->matcher->is_due)
        host_sample(sched, HOST_FRESH_US);
    if (host->judged_us != host->sampled_us)
        judge(sched);
}
