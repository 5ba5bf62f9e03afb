#include "sched/why/limited.h"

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

bool limited_explain(const Job *job, GString *out)
{
    g_autoptr(GArray) takes = NULL;
    const Take *take = find_take(job, &takes);

    if (!take)
        return false;

    g_autofree char *reason = describe(job, take);
    if (take->amount > take->capacity)
        say(out, "idle, and will never start as things stand: %s.", reason);
    else
        say(out, "idle, not yet started: %s.", reason);
    if (take->cure)
        say_command(out, "To make room for it:", take->cure(job, take));
    return true;
}

bool limited_explain_briefly(const Job *job, GString *out)
{
    g_autoptr(GArray) takes = NULL;
    const Take *take = find_take(job, &takes);

    if (take)
        g_string_append_printf(out, "%s: %s", take->amount > take->capacity ? "never" : "not yet",
                               take->kind);
    return take != NULL;
}
