/* The limits that a job is under. */
#include "conf/text.h"
#include "sched/core/batch.h"
#include "sched/core/edit.h"
#include "sched/core/placement.h"
#include "sched/match/concurrency.h"
#include "sched/match/limit.h"
#include "sched/match/pause.h"
#include "sched/match/user_limits.h"

typedef void Source(const Job *job, Takes **takes);

static char *raise_max_running(const Job *job, const Take *take)
{
    g_autofree char *more =
        g_strdup_printf("%.0f", MAX(take->capacity, limit_used(job_sched(job), take->name)) + 1);
    g_autofree char *path = g_build_filename(job_sched(job)->mount_path, "batches",
                                             strchr(take->name, '/') + 1, ATTR_MaxRunning, NULL);

    return shell_echo(more, path);
}

static void take_of_batch(const Job *job, Takes **takes)
{
    g_autofree char *key = batches_are_limited(job_sched(job)) ? batch_key_of(job) : NULL;
    gint64 most = key ? batch_limit(job_sched(job), key) : 0;

    if (most == 0)
        return;

    /* A cluster's key is its label, also before its first commit. */
    const char *label = batch_of(job) ? batch_of(job)->label : key;
    limit_take(takes,
               (Take){ATTR_MaxRunning, g_strconcat("the running jobs of batches/", label, NULL), 1,
                      (double)most, .cure = raise_max_running});
}

/* Only a pool's engine has a queue that idle jobs could flood. */
static void take_of_max_idle(const Job *job, Takes **takes)
{
    gint64 most = job_sched(job)->pool ? job_int(job, ATTR_JobMaterializeMaxIdle) : 0;

    if (most > 0 && placement_of(job)->is_remote && !job_slot(job))
        limit_take(takes, (Take){"max_idle",
                                 g_strdup_printf("the jobs of cluster %u that wait in the pool",
                                                 job_id_cluster(job->id)),
                                 1, .capacity = (double)most});
}

static Source *const sources[] = {take_of_batch, take_of_max_idle, concurrency_take,
                                  pause_take,    user_limits_take, NULL};

Takes *limits_of(const Job *job)
{
    Takes *takes = NULL;

    for (Source *const *source = sources; *source && !job_is_foreign(job); source++)
        (*source)(job, &takes);
    return takes;
}
