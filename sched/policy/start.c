#include "sched/policy/start.h"

#include "conf/cron.h"
#include "conf/datetime.h"
#include "sched/core/edit.h"
#include "sched/core/index.h"
#include "sched/core/placement.h"
#include "sched/core/state.h"

/* Added to the window, which is 0 unless given, so that a busy daemon does not miss it. */
#define LATENESS_S 5
#define TIME_MAX_S 253402214400 /* in the year 9999 */

static void end_unrun(Job *job)
{
    gint64 signal =
        job_expr(job, ATTR_NoopJobExitCode) ? 0 : job_number(job, ATTR_NoopJobExitSignal, NULL, 0);
    gint64 code = job_number(job, ATTR_NoopJobExitCode, NULL, 0);
    bool succeeded = !signal && code == job_int(job, ATTR_JobSuccessExitCode);

    job_set_bool(job, ATTR_ExitBySignal, signal != 0);
    job_set_int(job, signal ? ATTR_ExitSignal : ATTR_ExitCode, signal ? signal : code);
    job_apply(job, succeeded ? EVENT_COMPLETE : EVENT_FAIL, (Cause){.reason = "IsNoopJob is true"});
}

/* The text of the attributes that give its time, or NULL if it has none. */
static char *schedule_of(const Job *job)
{
    GString *text = NULL;

    for (guint i = 0; i <= CRON_FIELDS; i++) {
        const char *name = i < CRON_FIELDS ? cron_attribute(i) : ATTR_DeferralTime;
        if (ad_get(job->ad, name) && job_expr(job, name)) {
            text = text ? g_string_append(text, ", ") : g_string_new(NULL);
            g_string_append_printf(text, "%s = ", name);
            expr_print(job_expr(job, name), text);
        }
    }
    return text ? g_string_free(text, FALSE) : NULL;
}

static int find_time(const Job *job, const char *schedule, gint64 *due_s, GError **error)
{
    if (g_str_has_prefix(schedule, "Cron"))
        return cron_next(job->ad, sched_date_s(job_sched(job)), due_s, error);
    *due_s = job_number(job, ATTR_DeferralTime, NULL, -1);
    if (*due_s < 0 || *due_s > TIME_MAX_S)
        return refuse(error, EINVAL, "its DeferralTime is not a time in seconds since 1970");
    return 0;
}

/* A step of the wall clock can bring a date nearer, so it is looked at each minute. */
static void wake_by(Job *job, gint64 date_s)
{
    Sched *sched = job_sched(job);

    job_wake_at(job, clock_time_of(sched, MIN(date_s, sched_date_s(sched) + 60) * G_USEC_PER_SEC));
}

static bool hold(Job *job, const char *reason)
{
    job_apply(job, EVENT_HOLD, (Cause){.reason = reason, .hold_code = HOLD_DEFERRAL});
    return false;
}

/* The time is worked out once for each start, or `time() + 60` would never come. */
static bool has_come(Job *job, const char *schedule)
{
    gint64 now_s = sched_date_s(job_sched(job));
    gint64 due_s = job_int(job, NOTE_DEFERRED_TO);
    g_autoptr(GError) error = NULL;

    if (g_strcmp0(schedule, ad_string(job->ad, NOTE_DEFERRED_BY)) != 0) {
        if (find_time(job, schedule, &due_s, &error) < 0)
            return hold(job, error->message);
        job_set_string(job, NOTE_DEFERRED_BY, schedule);
        job_set_int(job, NOTE_DEFERRED_TO, due_s);
    }

    gint64 window_s = CLAMP(job_number(job, ATTR_DeferralWindow, NULL, 0), 0, TIME_MAX_S);
    gint64 missed_s = due_s + window_s + LATENESS_S;
    if (now_s >= missed_s) {
        g_autofree char *date = datetime_text(due_s);
        g_autofree char *reason =
            g_strdup_printf("it missed its time to start, %s, by more than the %" G_GINT64_FORMAT
                            " s of DeferralWindow",
                            date, window_s);
        return hold(job, reason);
    }
    wake_by(job, now_s < due_s ? due_s : missed_s);
    return now_s >= due_s;
}

bool start_is_too_early(const Job *job)
{
    gint64 time_s = job_int(job, ATTR_StartAfter);

    return time_s > 0 && time_s > sched_date_s(job_sched(job));
}

bool start_is_due(Job *job)
{
    if (start_is_too_early(job)) {
        wake_by(job, job_int(job, ATTR_StartAfter));
        return false;
    }
    if (job_holds(job, ad_get(job->ad, ATTR_IsNoopJob))) {
        end_unrun(job);
        return false;
    }

    g_autofree char *schedule = schedule_of(job);
    if (schedule && !placement_is_htcondor(job))
        return has_come(job, schedule);
    if (ad_get_own(job->ad, NOTE_DEFERRED_BY))
        job_unset(job, NOTE_DEFERRED_BY);
    return true;
}

bool start_is_deferred(const Job *job)
{
    if (job->state == JOB_IDLE && start_is_too_early(job))
        return true;
    return job_expr(job, NOTE_DEFERRED_BY) &&
           job_int(job, NOTE_DEFERRED_TO) > sched_date_s(job_sched(job));
}
