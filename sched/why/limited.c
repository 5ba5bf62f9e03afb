#include "sched/why/limited.h"

#include "conf/datetime.h"
#include "sched/control.h"
#include "sched/core/edit.h"
#include "sched/core/placement.h"
#include "sched/match/group.h"
#include "sched/match/limit.h"
#include "sched/why/say.h"

/* What the job waits for first, and what no slot would take, say more than a limit does. */
static const Take *find_take(const Job *job, Takes **takes)
{
    *takes = job->claim || job_expr(job, NOTE_WAITING) ? NULL : limits_of(job);

    const Take *take = limit_in_the_way(job_sched(job), *takes);
    bool has_slot = job->group && job->group->share > 0;
    return take && (has_slot || !placement_of(job)->never_starts(job)) ? take : NULL;
}

static char *describe(const Job *job, const Take *take)
{
    if (take->is_bound)
        return g_strdup_printf(
            "its time limit is %.10g s, but %s allows only %.10g s", take->amount,
            strcmp(take->kind, "drain") == 0 ? "the drain" : take->kind, take->capacity);
    if (take->amount > take->capacity)
        return g_strdup_printf("the limit on %s is %.10g (%s), and it would take %.10g", take->name,
                               take->capacity, take->kind, take->amount);
    return g_strdup_printf("the limit on %s is %.10g (%s), with %.10g in use, and it would take "
                           "%.10g",
                           take->name, take->capacity, take->kind,
                           limit_used(job_sched(job), take->name), take->amount);
}

char *limited_describe(const Job *job)
{
    g_autoptr(GArray) takes = NULL;
    const Take *take = find_take(job, &takes);

    return take ? describe(job, take) : NULL;
}

static void say_resume(const Job *job, GString *out)
{
    const Sched *sched = job_sched(job);
    g_autofree char *path = g_build_filename(sched->mount_path, "ctl", NULL);

    if (sched_is_administrator(sched, job->owner->uid))
        say_command(out, "To end that:", shell_echo("resume", path));
    else
        say(out, "An administrator can end that, with resume on the root ctl.");
}

/* `opening` comes before the date. */
static void say_pause(const Job *job, const char *opening, GString *out)
{
    Pause pause = queue_pause(job_sched(job));
    g_autofree char *date = datetime_text(pause.from_s);

    say(out, "%s %s%s%s.", opening, date, *pause.reason ? ": " : "", pause.reason);
    say_resume(job, out);
}

static bool waits_for_resume(const Job *job)
{
    return queue_pause(job_sched(job)).has_begun && !job_expr(job, NOTE_WAITING) &&
           (group_can_start(job->group) || !placement_of(job)->never_starts(job));
}

bool limited_explain(const Job *job, GString *out)
{
    g_autoptr(GArray) takes = NULL;
    const Take *take = find_take(job, &takes);

    if (waits_for_resume(job)) {
        say_pause(job, "idle, not yet started: the queue has been paused since", out);
        return true;
    }
    if (!take)
        return false;

    g_autofree char *reason = describe(job, take);
    if (take->amount > take->capacity)
        say(out, "idle, and will never start as things stand: %s.", reason);
    else
        say(out, "idle, not yet started: %s.", reason);

    char *cure = take->cure ? take->cure(job, take) : NULL;
    if (cure)
        say_command(out, "To let it start:", cure);
    if (queue_pause(job_sched(job)).is_set)
        say_pause(job, "The queue is drained from", out);
    return true;
}

bool limited_explain_briefly(const Job *job, GString *out)
{
    g_autoptr(GArray) takes = NULL;
    const Take *take = find_take(job, &takes);

    if (waits_for_resume(job)) {
        g_string_append(out, "not yet: queue paused");
        return true;
    }
    if (take)
        g_string_append_printf(out, "%s: %s", take->amount > take->capacity ? "never" : "not yet",
                               take->kind);
    return take != NULL;
}
