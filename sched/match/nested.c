#include "sched/match/nested.h"

#include "sched/core/edit.h"
#include "sched/core/hooks.h"
#include "sched/core/index.h"
#include "sched/core/state.h"
#include "sched/match/claim.h"
#include "sched/match/fit.h"
#include "sched/match/group.h"
#include "sched/match/limit.h"
#include "sched/match/match.h"
#include "sched/match/user_limits.h"

/* Charged to an outer job beyond what it was last seen to use. */
#define MARGIN_MIB 8
/* So that a nested job can have all of a slot's memory, beside a few shells. */
#define OVERDRAFT_MIB 64

static Job *find(Sched *sched, const char *text)
{
    JobId id;

    return text && job_id_parse(text, &id) ? queue_find(sched, id) : NULL;
}

static bool is_awaited(const Job *job)
{
    return job && !job->dropped && (job->state == JOB_IDLE || job_state_is_active(job->state));
}

static char **nested_ids(const Job *outer)
{
    return g_strsplit(ad_string(outer->ad, NOTE_NESTED) ?: "", " ", -1);
}

/* Leaves out those that have ended. `added` may be NULL. */
static void update_list(Job *outer, const Job *added)
{
    g_auto(GStrv) ids = nested_ids(outer);
    g_autoptr(GString) list = g_string_new(NULL);

    for (char **id = ids; *id; id++) {
        const Job *job = find(job_sched(outer), *id);
        if (is_awaited(job))
            g_string_append_printf(list, " %s", *id);
        added = job == added ? NULL : added;
    }
    if (is_awaited(added))
        g_string_append_printf(list, " %s", job_id_text(added->id).text);
    if (list->len > 0)
        job_set_string(outer, NOTE_NESTED, list->str + 1);
    else if (job_expr(outer, NOTE_NESTED))
        job_unset(outer, NOTE_NESTED);
    job_reindex(outer);
}

void nested_settle(Job *job)
{
    Job *outer = find(job_sched(job), ad_string(job->ad, ATTR_CallerJob));

    if (!outer || outer->id >= job->id || outer->owner != job->owner || !job_is_active(outer))
        return;
    update_list(outer, job);
    job_sched(job)->matcher->is_due |= job->state == JOB_IDLE;
}

void nested_lend(const Job *outer, Resources *held)
{
    gint64 used_mib = job_int(outer, ATTR_CurrentMemoryUsage);

    held->of[RESOURCE_CPUS] = 0;
    held->of[RESOURCE_MEMORY] = MIN(held->of[RESOURCE_MEMORY], used_mib + MARGIN_MIB);
}

/* NULL while one of them has a slot. */
static Job *next_nested(const Job *outer)
{
    g_auto(GStrv) ids = nested_ids(outer);
    Job *next = NULL;

    for (char **id = ids; *id; id++) {
        Job *job = find(job_sched(outer), *id);
        if (job && job->claim)
            return NULL;
        if (!next && job && job->group)
            next = job;
    }
    return next;
}

/* Whether a job runs that may end by itself. A NULL owner is any. */
static bool some_job_works(const GPtrArray *holders, const Owner *owner)
{
    for (guint i = 0; i < holders->len; i++) {
        const Job *job = holders->pdata[i];
        if ((!owner || job->owner == owner) && !job->claim->is_outer && !job->claim->is_parked)
            return true;
    }
    return false;
}

bool nested_is_last_to_work(const Job *job)
{
    const Job *outer = find(job_sched(job), ad_string(job->ad, ATTR_CallerJob));

    if (!outer || !outer->claim || !outer->claim->is_outer || outer->owner != job->owner)
        return false;

    g_autoptr(GPtrArray) holders = claim_holders(job_sched(job));
    return !some_job_works(holders, NULL);
}

/* A limit that the outer job counts against gives way once its owner has only such jobs left. */
static bool meets_limit(Job *job, const Job *outer)
{
    g_autoptr(GArray) takes = limits_of(job);

    if (!takes || !limit_in_the_way(job_sched(job), takes))
        return false;

    g_autoptr(GArray) shared = limits_of(outer);
    g_autoptr(GPtrArray) holders = claim_holders(job_sched(job));
    if (limit_is_hopeless(job) || some_job_works(holders, job->owner))
        return true;
    if (!user_limits_admit_nested(job)) {
        job_apply(job, EVENT_HOLD,
                  (Cause){.reason = "its user's limit has no room for it beside the jobs that wait "
                                    "for it, or for its like",
                          .hold_code = HOLD_SYSTEM_POLICY});
        return true;
    }
    for (guint i = takes->len; i-- > 0;)
        for (guint k = 0; shared && k < shared->len; k++)
            if (!strcmp(g_array_index(takes, Take, i).name, g_array_index(shared, Take, k).name)) {
                g_array_remove_index(takes, i);
                break;
            }
    return limit_in_the_way(job_sched(job), takes);
}

/* The outer job's slot takes it even if that is static or draining. */
static Resources room_for(const Job *outer, const Slot *slot)
{
    const Machine *machine = job_sched(outer)->machine;
    Resources room = {0};

    if (slot != outer->claim->slot)
        return slot->is_draining ? room : slot_room(machine, slot, VIEW_FREE);
    for (guint kind = 0; kind < machine->kind_count; kind++)
        room.of[kind] = MAX(0, MIN(slot->total.of[kind] - slot->used.of[kind],
                                   machine->total.of[kind] - machine->used.of[kind]));
    return room;
}

/* Once no more room can come, a guess at its memory is cut to what there is. */
static bool try_start(Job *job, const Job *outer, bool is_last_chance)
{
    Sched *sched = job_sched(job);

    if (job_flag(job, ATTR_RequiresWholeMachine))
        return false;
    sched->hooks->refresh_request(job);
    for (guint i = 0; i < sched->machine->slots->len; i++) {
        Slot *slot = sched->machine->slots->pdata[i];
        Resources need, room = room_for(outer, slot);
        gint64 *room_mib = &room.of[RESOURCE_MEMORY];

        if (fit_judge(job, slot, VIEW_EMPTY, &need) != FIT_YES)
            continue;
        if (is_last_chance && job_flag(job, NOTE_GUESSED) &&
            *room_mib > job_int(job, ATTR_MemoryUsage) + MARGIN_MIB)
            need.of[RESOURCE_MEMORY] = MIN(need.of[RESOURCE_MEMORY], *room_mib);
        *room_mib += is_last_chance ? OVERDRAFT_MIB : 0;
        if (resources_fit(&need, &room)) {
            match_start(job, slot, &need, false);
            return true;
        }
    }
    return false;
}

/* The nested jobs that have their turn and must wait for room, each followed by its outer job. */
static GPtrArray *start_what_fits(Sched *sched)
{
    g_autoptr(GPtrArray) holders = claim_holders(sched);
    GPtrArray *waiting = g_ptr_array_new();

    for (guint i = 0; i < holders->len; i++) {
        Job *outer = holders->pdata[i];
        if (!outer->claim->is_outer)
            continue;
        /* One that was dropped from the queue has not been settled. */
        update_list(outer, NULL);

        Job *job = next_nested(outer);
        if (job && job->owner->pauses == 0 && job->owner->backoff_until_us <= sched_now_us(sched) &&
            !meets_limit(job, outer) && !try_start(job, outer, false)) {
            g_ptr_array_add(waiting, job);
            g_ptr_array_add(waiting, outer);
        }
    }
    return waiting;
}

void nested_take_turns(Sched *sched)
{
    if (sched->machine->outer_count == 0)
        return;

    g_autoptr(GPtrArray) waiting = start_what_fits(sched);
    g_autoptr(GPtrArray) holders = claim_holders(sched);
    if (waiting->len == 0 || some_job_works(holders, NULL))
        return;
    for (guint i = 0; i < waiting->len; i += 2)
        if (try_start(waiting->pdata[i], waiting->pdata[i + 1], true))
            return;

    /* One that no slot would take in any case is left for `why` to explain. */
    Job *youngest = waiting->pdata[waiting->len - 2];
    if (youngest->group && youngest->group->share > 0)
        job_apply(youngest, EVENT_HOLD,
                  (Cause){.reason = "the jobs that hold what it needs wait for it, or for its like",
                          .hold_code = HOLD_SYSTEM_POLICY});
}
