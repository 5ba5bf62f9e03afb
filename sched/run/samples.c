/* A job's usage over time. */
#include "sched/core/edit.h"
#include "sched/run/run.h"
#include "sched/store/store.h"

/* A crash costs at most this much of the picture; the peaks are safe with the executor. */
#define SAVE_INTERVAL_US (300 * G_USEC_PER_SEC)

/* Merging the closest neighbours keeps the series evenly spaced. Attempts are merged only when
 * there is nothing else left. */
static void merge_closest(GArray *samples)
{
    guint best = 1;
    gint64 best_cost = G_MAXINT64;

    for (guint i = 1; i + 1 < samples->len; i++) {
        const Sample *at = &g_array_index(samples, Sample, i);
        gint64 cost = at[1].time_us - at[-1].time_us;
        if (at[-1].attempt != at[1].attempt)
            cost += G_MAXINT64 / 2;
        if (cost < best_cost) {
            best = i;
            best_cost = cost;
        }
    }

    Sample *gone = &g_array_index(samples, Sample, best);
    gone[1].memory_kib = MAX(gone[1].memory_kib, gone->memory_kib);
    g_array_remove_index(samples, best);
}

void samples_add(Job *job, gint64 time_us, gint64 memory_kib)
{
    Run *run = job->run;
    Sample sample = {
        .time_us = time_us,
        .attempt = (guint32)job_int(job, ATTR_NumJobStarts),
        .memory_kib = MAX(memory_kib, 0),
        .request_mib = request_memory_mib(job, NULL),
        .limit_mib = job_limit_mib(job),
        .cpu_us = MAX(run->usage.user_cpu_us, 0) + MAX(run->usage.system_cpu_us, 0),
    };

    if (run->samples->len > 0) {
        const Sample *last = &g_array_index(run->samples, Sample, run->samples->len - 1);
        sample.time_us = MAX(sample.time_us, last->time_us);
    }
    g_array_append_val(run->samples, sample);
    if (run->samples->len > JOB_SAMPLES_MAX)
        merge_closest(run->samples);

    job_touch(job);
    job->before->sampled = true;
    gint64 now_us = sched_now_us(job_sched(job));
    if (now_us - run->samples_saved_us > SAVE_INTERVAL_US) {
        run->samples_saved_us = now_us;
        run->samples_due = true;
    }
}

void samples_save(const Job *job)
{
    if (job->run && job->run->samples_due)
        store_put_samples(job_sched(job)->store, job->id, job->run->samples);
}

GArray *job_samples(Sched *sched, const Job *job)
{
    return job->run ? g_array_copy(job->run->samples) : store_read_samples(sched->store, job->id);
}
