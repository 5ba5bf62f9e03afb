#include "fs/view/activity.h"

#include <math.h>
#include <stdio.h>
#include <time.h>

#include "conf/attributes.h"
#include "conf/jobad.h"

static bool is_under_way(JobState state, const Ad *ad)
{
    /* A job that was told to stop keeps its slot until it has. */
    return state == JOB_RUNNING || state == JOB_SUSPENDED || ad_string(ad, ATTR_RemoteHost);
}

static gint64 started_s(const Ad *ad)
{
    return ad_int(ad, ATTR_JobCurrentStartDate, 0);
}

static double length_s(JobState state, const Ad *ad, gint64 now_s)
{
    if (is_under_way(state, ad))
        return (double)MAX(now_s - started_s(ad), 0);
    /* A DAG has no run of its own. */
    return ad_real(ad, ATTR_LastRemoteWallClockTime,
                   (double)MAX(ad_int(ad, ATTR_EnteredCurrentStatus, 0) - started_s(ad), 0));
}

static gint64 ended_s(JobState state, const Ad *ad, gint64 now_s)
{
    return ad_int(ad, ATTR_CompletionDate, started_s(ad) + llround(length_s(state, ad, now_s)));
}

bool activity_is_in(Period period, JobState state, const Ad *ad, gint64 now_s)
{
    return jobad_has_started(ad) && ad_int(ad, ATTR_JobStartDate, 0) < period.to_s &&
           ended_s(state, ad, now_s) >= period.from_s;
}

static void add_date(Grid *grid, gint64 time_s)
{
    char text[64] = "";
    struct tm date;

    if (time_s > 0 && localtime_r(&(time_t){time_s}, &date))
        strftime(text, sizeof text, "%FT%T", &date);
    grid_add(grid, text);
}

static void add_length(Grid *grid, double seconds)
{
    char text[64] = "";
    long long whole = llround(seconds);

    if (seconds >= 0)
        snprintf(text, sizeof text, "%lld:%02lld:%02lld", whole / 3600, whole / 60 % 60,
                 whole % 60);
    grid_add(grid, text);
}

void activity_add_times(Grid *grid, JobState state, const Ad *ad, gint64 now_s)
{
    char runs[32];

    add_date(grid, started_s(ad));
    add_date(grid, is_under_way(state, ad) ? 0 : ended_s(state, ad, now_s));
    add_length(grid, length_s(state, ad, now_s));
    add_length(grid, ad_real(ad, ATTR_RemoteUserCpu, -1) + ad_real(ad, ATTR_RemoteSysCpu, 0));
    snprintf(runs, sizeof runs, "%" G_GINT64_FORMAT, ad_int(ad, ATTR_NumJobStarts, 0));
    grid_add(grid, runs);
}

char *activity_reason(JobState state, const Ad *ad)
{
    gint64 signal = ad_int(ad, ATTR_ExitSignal, 0);
    gint64 code = ad_int(ad, ATTR_ExitCode, -1);
    gint64 before = ad_int(ad, ATTR_LastJobStatus, 0);
    bool ran_until_now = before == STATUS_RUNNING || before == STATUS_SUSPENDED;

    if (state == JOB_RUNNING || state == JOB_SUSPENDED)
        return NULL;
    if (signal > 0)
        return g_strdup_printf("signal %" G_GINT64_FORMAT " (%s)", signal,
                               g_strsignal((int)signal));
    if (code >= 0)
        return g_strdup_printf("exit %" G_GINT64_FORMAT, code);
    if (ran_until_now && (state == JOB_HELD || state == JOB_REMOVED))
        return g_strdup(ad_string(ad, state == JOB_HELD ? ATTR_HoldReason : ATTR_RemoveReason));
    if (ad_int(ad, ATTR_LastVacateTime, -1) >= started_s(ad))
        return g_strdup(ad_string(ad, ATTR_VacateReason));
    if (before == STATUS_HELD)
        return g_strdup(ad_string(ad, ATTR_LastHoldReason));
    return g_strdup(ad_string(ad, state == JOB_REMOVED ? ATTR_RemoveReason : ATTR_HoldReason));
}
