#include "sched/core/runtime.h"

#include <math.h>

#include "sched/core/edit.h"
#include "sched/core/user_config.h"

static bool is_under_way(const Job *job)
{
    if (!job->claim)
        return job_state_is_active(job->state); /* a DAG */
    return (job_slot(job) || job_flag(job, ATTR_Parked)) && job_expr(job, NOTE_STARTED_US) &&
           !(job->run && job->run->has_ended);
}

bool runtime_is_read_by(const Job *job, const References *references)
{
    return is_under_way(job) && (references_contain(references, ATTR_RemoteWallClockTime) ||
                                 references_contain(references, ATTR_CumulativeSuspensionTime) ||
                                 references_contain(references, ATTR_CpusUsage));
}

/* To the millisecond. */
static double plus(const Job *job, const char *name, gint64 time_us)
{
    return round(ad_real(job->ad, name, 0) * 1000 + (double)MAX(time_us, 0) / 1000) / 1000;
}

static gint64 suspended_s(const Job *job)
{
    gint64 seconds = sched_now_us(job_sched(job)) / G_USEC_PER_SEC -
                     job_int(job, NOTE_ENTERED_US) / G_USEC_PER_SEC;

    return job_int(job, ATTR_CumulativeSuspensionTime) +
           (job->state == JOB_SUSPENDED ? MAX(seconds, 0) : 0);
}

Ad *job_current_ad(const Job *job)
{
    if (!is_under_way(job))
        return ad_ref(job->ad);

    Ad *ad = ad_copy(job->ad);
    gint64 wall_us = sched_now_us(job_sched(job)) - job_int(job, NOTE_STARTED_US);
    gint64 user_us = job->run ? MAX(job->run->usage.user_cpu_us, 0) : 0;
    gint64 system_us = job->run ? MAX(job->run->usage.system_cpu_us, 0) : 0;

    ad_set_real(ad, ATTR_RemoteWallClockTime, plus(job, ATTR_RemoteWallClockTime, wall_us));
    ad_set_int(ad, ATTR_CumulativeSuspensionTime, suspended_s(job));
    ad_set_real(ad, ATTR_CumulativeRemoteUserCpu, plus(job, ATTR_CumulativeRemoteUserCpu, user_us));
    ad_set_real(ad, ATTR_CumulativeRemoteSysCpu, plus(job, ATTR_CumulativeRemoteSysCpu, system_us));
    ad_set_real(ad, ATTR_CpusUsage,
                round((double)(user_us + system_us) * 100 / (double)MAX(wall_us, 1)) / 100);
    return ad;
}

static void add(Job *job, const char *name, gint64 time_us)
{
    job_set_real(job, name, plus(job, name, time_us));
}

void runtime_add_run(Job *job, const Usage *usage, gint64 wall_us, bool is_committed)
{
    const char *share = is_committed ? ATTR_CommittedSuspensionTime : NOTE_LOST_SUSPENSION;
    const char *other = is_committed ? NOTE_LOST_SUSPENSION : ATTR_CommittedSuspensionTime;
    gint64 suspension_s = suspended_s(job) - job_int(job, other);

    job->run->has_ended = true;
    add(job, ATTR_RemoteWallClockTime, wall_us);
    add(job, ATTR_CumulativeRemoteUserCpu, usage->user_cpu_us);
    add(job, ATTR_CumulativeRemoteSysCpu, usage->system_cpu_us);
    job_set_real(job, ATTR_LastRemoteWallClockTime, round((double)MAX(wall_us, 0) / 1000) / 1000);
    if (!is_committed)
        add(job, ATTR_UncommittedTime, wall_us);
    if (suspension_s > 0)
        job_set_int(job, share, suspension_s);
}

void runtime_add_suspension(Job *job)
{
    job_set_int(job, ATTR_CumulativeSuspensionTime, suspended_s(job));
}

/* A stopwatch is two notes: since when it has been running, and its total before that. */
static gint64 stopwatch_us(const Job *job, const char *since, const char *total)
{
    gint64 since_us = job_int(job, since);

    return job_int(job, total) + (since_us ? MAX(sched_now_us(job_sched(job)) - since_us, 0) : 0);
}

static void set_stopwatch(Job *job, const char *since, const char *total, bool runs)
{
    if (runs && !job_int(job, since)) {
        job_set_int(job, since, sched_now_us(job_sched(job)));
    } else if (!runs && job_int(job, since)) {
        job_set_int(job, total, stopwatch_us(job, since, total));
        job_unset(job, since);
    }
}

void runtime_note_waiting(Job *job, bool is_waiting)
{
    set_stopwatch(job, NOTE_WAITING_US, NOTE_WAITED_US, is_waiting);
}

void runtime_note_parked(Job *job, bool is_parked)
{
    set_stopwatch(job, NOTE_PARKED_AT_US, NOTE_PARKED_US, is_parked);
}

gint64 runtime_parked_us(const Job *job)
{
    return stopwatch_us(job, NOTE_PARKED_AT_US, NOTE_PARKED_US);
}

TimeLimit runtime_own_limit(const Job *job)
{
    TimeLimit limits[] = {{ATTR_AllowedJobDuration, HOLD_JOB_DURATION, 0},
                          {ATTR_AllowedExecuteDuration, HOLD_EXECUTE_DURATION, 0}};

    for (guint i = 0; i < G_N_ELEMENTS(limits); i++) {
        gint64 seconds = job_number(job, limits[i].attribute, NULL, 0);
        limits[i].seconds = CLAMP(seconds, 0, G_MAXINT32);
    }
    return limits[!limits[0].seconds ||
                  (limits[1].seconds && limits[1].seconds < limits[0].seconds)];
}

TimeLimit runtime_limit(const Job *job)
{
    const UserConfig *user = owner_config(job->owner);
    TimeLimit limit = runtime_own_limit(job);

    if (!limit.seconds && user->default_run_time_s != USER_UNLIMITED)
        limit = (TimeLimit){"default_run_time", HOLD_EXECUTE_DURATION, user->default_run_time_s};
    if ((limit.seconds ?: USER_UNLIMITED) > user->max_run_time_s)
        limit = (TimeLimit){"max_run_time", HOLD_EXECUTE_DURATION, user->max_run_time_s};
    return limit;
}
