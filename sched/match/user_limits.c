#include "sched/match/user_limits.h"

#include "sched/core/edit.h"
#include "sched/core/placement.h"
#include "sched/core/runtime.h"
#include "sched/core/user_config.h"
#include "sched/match/claim.h"
#include "sched/match/fit.h"

static const struct {
    guint kind;
    size_t offset;
    const char *key;
    const char *noun;
} resources[] = {
    {RESOURCE_CPUS, offsetof(UserConfig, cpus), "user's cpus", "CPUs"},
    {RESOURCE_MEMORY, offsetof(UserConfig, memory_mib), "user's memory", "MiB of memory"},
    {RESOURCE_GPUS, offsetof(UserConfig, gpus), "user's gpus", "GPUs"},
};

static gint64 capacity_of(const Owner *owner, guint resource)
{
    return G_STRUCT_MEMBER(gint64, owner_config(owner), resources[resource].offset);
}

static char *name_of(const Owner *owner, const char *noun)
{
    return g_strdup_printf("the %s of user %s", noun, owner->name);
}

/* Its limit, unless it is paused for more. */
static gint64 wanted_mib(const Job *job)
{
    gint64 used = job_int(job, NOTE_PAUSED_AT);
    gint64 given = job_limit_mib(job);
    gint64 most = owner_config(job->owner)->memory_mib;

    if (used < given || job->state != JOB_RUNNING)
        return given;
    return MAX(given, MIN(used + MAX(used / 16, 4), most));
}

static gint64 asked_of(const Job *job, guint kind, const Ad *slot)
{
    if (kind == RESOURCE_MEMORY)
        return request_memory_mib(job, slot);
    return MAX(job_number(job, job_sched(job)->machine->kinds[kind].request, slot, 0),
               kind == RESOURCE_CPUS);
}

static gint64 amount_of(const Job *job, guint kind)
{
    const Machine *machine = job_sched(job)->machine;
    bool is_here = !placement_of(job)->is_remote;

    /* What a paused job waits for is kept from its owner's new jobs. */
    if (job->claim && kind == RESOURCE_MEMORY)
        return wanted_mib(job);
    if (job->claim && is_here)
        return job_int(job, machine->kinds[kind].provisioned);
    if (is_here && job_flag(job, ATTR_RequiresWholeMachine))
        return machine->total.of[kind];
    return asked_of(job, kind,
                    is_here ? slot_view(machine, machine->slots->pdata[0], VIEW_EMPTY) : NULL);
}

static char *shorten(const Job *job, const Take *take)
{
    g_autofree char *seconds = g_strdup_printf("%.0f", take->capacity);

    return job_echo(job, seconds, runtime_own_limit(job).attribute);
}

void user_limits_take(const Job *job, Takes **takes)
{
    const Owner *owner = job->owner;
    const UserConfig *user = owner_config(owner);

    if (user->running_jobs != USER_UNLIMITED)
        limit_take(takes, (Take){"user's running_jobs", name_of(owner, "running jobs"), 1,
                                 .capacity = (double)user->running_jobs});
    for (guint i = 0; i < G_N_ELEMENTS(resources); i++) {
        gint64 capacity = capacity_of(owner, i);
        gint64 amount = capacity == USER_UNLIMITED ? 0 : amount_of(job, resources[i].kind);
        if (amount > 0)
            limit_take(takes, (Take){resources[i].key, name_of(owner, resources[i].noun),
                                     (double)amount, .capacity = (double)capacity});
    }
    if (user->max_run_time_s != USER_UNLIMITED &&
        runtime_own_limit(job).seconds > user->max_run_time_s)
        limit_take(takes, (Take){"max_run_time", name_of(owner, "seconds of a run"),
                                 (double)runtime_own_limit(job).seconds,
                                 (double)user->max_run_time_s, true, shorten});
}

bool user_limits_admit(const Job *job, const Resources *need)
{
    for (guint i = 0; i < G_N_ELEMENTS(resources); i++) {
        gint64 capacity = capacity_of(job->owner, i), amount = need->of[resources[i].kind];
        if (capacity == USER_UNLIMITED || amount <= amount_of(job, resources[i].kind))
            continue;

        g_autofree char *name = name_of(job->owner, resources[i].noun);
        if (limit_used(job_sched(job), name) + (double)amount > (double)capacity)
            return false;
    }
    return true;
}

bool user_limits_admit_nested(const Job *job)
{
    g_autoptr(GPtrArray) holders = claim_holders(job_sched(job));
    Resources held = {0};

    for (guint i = 0; i < holders->len; i++)
        if (((Job *)holders->pdata[i])->owner == job->owner)
            resources_add(&held, &((Job *)holders->pdata[i])->claim->held, 1);
    for (guint i = 0; i < G_N_ELEMENTS(resources); i++) {
        gint64 capacity = capacity_of(job->owner, i);
        gint64 amount = capacity == USER_UNLIMITED ? 0 : amount_of(job, resources[i].kind);
        if (amount > 0 && amount > capacity - held.of[resources[i].kind])
            return false;
    }
    return true;
}

/* What a job keeps from its owner's other runs, if it is to have `mib`. */
static gint64 kept_mib(const Job *job, gint64 mib)
{
    return job->claim->is_parked || job->claim->is_outer ? job->claim->held.of[RESOURCE_MEMORY]
                                                         : mib;
}

bool user_limits_admit_return(const Job *job)
{
    gint64 room = owner_config(job->owner)->memory_mib;
    bool is_alone = true;

    if (room == USER_UNLIMITED)
        return true;

    g_autoptr(GPtrArray) holders = claim_holders(job_sched(job));
    for (guint i = 0; i < holders->len; i++) {
        const Job *other = holders->pdata[i];
        if (other->owner != job->owner)
            continue;
        room -= kept_mib(other, wanted_mib(other));
        is_alone &= other->claim->is_parked || other->claim->is_outer;
    }
    return is_alone || wanted_mib(job) <= room;
}

gint64 user_limits_room_mib(const Job *job)
{
    gint64 room = owner_config(job->owner)->memory_mib;

    if (room == USER_UNLIMITED)
        return room;

    g_autoptr(GPtrArray) holders = claim_holders(job_sched(job));
    for (guint i = 0; i < holders->len; i++) {
        const Job *other = holders->pdata[i];
        if (other->owner == job->owner && other->id != job->id)
            room -= kept_mib(other, job_limit_mib(other));
    }
    return MAX(room, job_limit_mib(job));
}

bool user_limits_stop_growth(const Job *job)
{
    return job->claim->is_paused && wanted_mib(job) > user_limits_room_mib(job);
}
