#include "sched/match/parked.h"

#include <math.h>

#include "exec/container.h"
#include "sched/core/edit.h"
#include "sched/core/events.h"
#include "sched/core/hooks.h"
#include "sched/core/index.h"
#include "sched/core/placement.h"
#include "sched/core/runtime.h"
#include "sched/match/claim.h"
#include "sched/match/fit.h"
#include "sched/match/host.h"
#include "sched/match/lend.h"
#include "sched/match/match.h"
#include "sched/match/nested.h"
#include "sched/match/reserve.h"
#include "sched/match/user_limits.h"

/* A job that came back with barely enough, beside others that are growing, would soon be parked
 * again. So it holds out for more until no job has been parked or come back for this long. */
#define QUIET_US (30 * G_USEC_PER_SEC)
#define RETRY_US (300 * G_USEC_PER_SEC)

ParkCause park_cause(const Job *job)
{
    return (ParkCause)job_int(job, NOTE_PARKING);
}

bool park_is_in_force(const Sched *sched)
{
    const char *method = sched->executor->ops->facts(sched->executor)->parking;

    return method && strcmp(method, "none") != 0 && sched->executor->ops->set_parked;
}

/* What was in the way, such as a connection or a full disk, may have passed. Time spent waiting
 * does not count, or paused jobs could take turns to fail for good. */
static bool has_failed_lately(const Job *job)
{
    return job_expr(job, NOTE_UNPARKABLE) &&
           ad_int(job->ad, NOTE_WAITING_US, sched_now_us(job_sched(job))) <
               job_int(job, NOTE_UNPARKABLE_US) + RETRY_US;
}

bool park_is_possible(const Job *job)
{
    return park_is_in_force(job_sched(job)) && job_is_active(job) && run_is_current(job) &&
           !placement_of(job)->is_remote && !park_cause(job) && !has_failed_lately(job);
}

bool park_is_ruled_out(const Job *job)
{
    const Sched *sched = job_sched(job);
    const ExecFacts *facts = sched->executor->ops->facts(sched->executor);

    if (g_strcmp0(facts->parking, "criu") != 0)
        return false;

    g_autofree char *image = container_image(job->ad);
    return image || job_expr(job, ATTR_CallerSocket) ||
           (facts->parks_only_root && job->owner->uid != 0) ||
           job_number(job, ATTR_RequestGPUs, NULL, 0) > 0;
}

void park_begin(Job *job, ParkCause cause, const char *reason)
{
    job_set_int(job, NOTE_PARKING, cause);
    job_unset(job, NOTE_UNPARKABLE);
    events_add(job, "parking", reason);
}

void park_done(Job *job)
{
    job->run->is_parked = true;
    if (job->claim->is_parked)
        return;
    /* A shutdown has parked it. It has kept its slot, so the commit orders it back. */
    if (!park_cause(job)) {
        job->run->park_order = PARK_ANYHOW;
        job_touch(job);
        return;
    }

    g_autofree char *name =
        g_strdup_printf("%cparked.%s", POOL_WAITING_MARK, job_id_text(job->id).text);
    job_set_bool(job, ATTR_Parked, true);
    runtime_note_parked(job, true);
    job_set_string(job, NOTE_SLOT, name);
    job_unset(job, NOTE_YIELDING);
    job_reindex(job);
    job_sched(job)->matcher->parked_us = sched_now_us(job_sched(job));
    events_add(job, "parked", "");
    job_log_add(job, LOG_GENERIC, "parked");
}

void park_settle(Job *job)
{
    if (run_is_current(job) && job->run->is_parked && park_cause(job))
        park_done(job);
}

void park_failed(Job *job, const char *reason)
{
    ParkCause cause = park_cause(job);

    if (!cause || job->claim->is_parked)
        return;
    job->run->park_order = PARK_RESUME;
    job_unset(job, NOTE_PARKING);
    job_set_string(job, NOTE_UNPARKABLE, reason);
    job_set_int(job, NOTE_UNPARKABLE_US, sched_now_us(job_sched(job)));
    events_add(job, "unparkable", reason);
    /* Whoever waits for it to come to rest must not take it for parked. */
    if (cause == PARK_ON_REQUEST)
        job_apply(job, EVENT_CONTINUE, (Cause){.reason = "it could not be parked"});
    job_sched(job)->matcher->is_due = true;
}

bool started_later(const Job *a, const Job *b)
{
    gint64 difference = job_int(a, NOTE_STARTED_US) - job_int(b, NOTE_STARTED_US);

    return difference != 0 ? difference > 0 : a->id > b->id;
}

static int compare_ages(gconstpointer a, gconstpointer b)
{
    return started_later(*(Job *const *)a, *(Job *const *)b) ? 1 : -1;
}

GPtrArray *parked_waiting(const Sched *sched)
{
    if (sched->machine->parked_count == 0)
        return NULL;

    GPtrArray *jobs = claim_holders(sched);
    for (guint i = jobs->len; i-- > 0;) {
        const Job *job = jobs->pdata[i];
        if (!job->claim->is_parked || job->state != JOB_RUNNING)
            g_ptr_array_remove_index_fast(jobs, i);
    }
    g_ptr_array_sort(jobs, compare_ages);
    return jobs;
}

static Slot *home_of(const Job *job)
{
    return machine_slot(job_sched(job)->machine, ad_string(job->ad, NOTE_PARENT_SLOT));
}

static Resources need_of(const Job *job, gint64 memory_mib)
{
    return (Resources){
        .of = {
            [RESOURCE_CPUS] = job_int(job, ATTR_CpusProvisioned), [RESOURCE_MEMORY] = memory_mib}};
}

static Resources least_need(const Job *job)
{
    return need_of(job, job_sched(job)->hooks->return_mib(job, false));
}

/* The slot that it left has accepted it already. */
static bool would_take(Slot *slot, const Job *job, const Resources *need)
{
    return slot && resources_fit(need, &slot->total) && !job_flag(job, NOTE_WHOLE) &&
           (slot == home_of(job) ||
            (!slot->is_draining && fit_judge(job, slot, VIEW_EMPTY, NULL) == FIT_YES));
}

static Slot *first_slot_for(const Job *job, Resources need)
{
    const GPtrArray *slots = job_sched(job)->machine->slots;

    if (would_take(home_of(job), job, &need))
        return home_of(job);
    for (guint i = 0; i < slots->len; i++)
        if (would_take(slots->pdata[i], job, &need))
            return slots->pdata[i];
    return NULL;
}

bool parked_has_slot_of(const Job *job, gint64 memory_mib)
{
    return first_slot_for(job, need_of(job, memory_mib)) != NULL;
}

Slot *parked_slot_awaited(const Job *job)
{
    return first_slot_for(job, least_need(job));
}

static bool has_growing_job(const Slot *slot)
{
    for (guint i = 0; i < slot->jobs->len; i++) {
        const Job *job = slot->jobs->pdata[i];
        if (job->state == JOB_RUNNING && request_action(job) == ON_EXCEEDED_GROW)
            return true;
    }
    return false;
}

static void bring_back(Job *job, Slot *slot, gint64 memory_mib)
{
    Sched *sched = job_sched(job);

    if (park_cause(job) == PARK_FOR_OTHERS)
        host_note_return(sched);
    sched->matcher->parked_us = sched_now_us(sched);
    job_unset(job, ATTR_Parked);
    runtime_note_parked(job, false);
    job_unset(job, NOTE_PARKING);
    claim_enter(job, slot);
    if (memory_mib > job_limit_mib(job))
        claim_resize(job, memory_mib, "grew");
    lend_charge(job, memory_mib ?: job_limit_mib(job));
    lend_note_return(job);
    if (job_int(job, NOTE_PAUSED_AT) <= job_charge_mib(job))
        job_unset(job, NOTE_PAUSED_AT);
    job_reindex(job);

    g_autofree char *detail =
        g_strdup_printf("on %s with %" G_GINT64_FORMAT " MiB", job_slot(job), job_limit_mib(job));
    events_add(job, "unparked", detail);
    job_log_add(job, LOG_GENERIC, "unparked");
}

/* An idle job that has an empty slot reserved waits for something else, which may be a GPU that a
 * parked job holds. */
static bool is_reserved_in_vain(Sched *sched, const Slot *slot)
{
    const Job *other = queue_find(sched, slot->reserved_for);

    return other && !other->claim && slot->jobs->len == 0;
}

static bool try_slot(Job *job, Slot *slot, Resources need)
{
    Sched *sched = job_sched(job);
    Matcher *matcher = sched->matcher;

    if (!would_take(slot, job, &need))
        return false;

    Resources room = slot_room(sched->machine, slot, VIEW_FREE);
    room.of[RESOURCE_MEMORY] = MIN(room.of[RESOURCE_MEMORY], host_spare_mib(sched, 0));
    if (!resources_fit(&need, &room) ||
        !(reserve_admits(slot, &need) || is_reserved_in_vain(sched, slot)))
        return false;

    gint64 wanted = MIN(sched->hooks->return_mib(job, true), slot->total.of[RESOURCE_MEMORY]);
    if (wanted > room.of[RESOURCE_MEMORY] && has_growing_job(slot) &&
        sched_now_us(sched) < matcher->parked_us + QUIET_US) {
        matcher->again_us = MIN(matcher->again_us, matcher->parked_us + QUIET_US);
        return false;
    }
    if (!slot->reserved_for)
        need.of[RESOURCE_MEMORY] = MIN(wanted, room.of[RESOURCE_MEMORY]);
    resources_add(&slot->slack, &need, -1);
    bring_back(job, slot, need.of[RESOURCE_MEMORY]);
    return true;
}

/* For one that had it all, or that a reload has left no slot. */
static void wait_for_machine(Job *job, gint64 memory_mib)
{
    const Machine *machine = job_sched(job)->machine;
    bool is_free = g_hash_table_size(machine->claims) == machine->parked_count &&
                   host_spare_mib(job_sched(job), 0) >= memory_mib;

    for (guint i = 0; i < machine->slots->len; i++)
        is_free &= !((Slot *)machine->slots->pdata[i])->reserved_for ||
                   is_reserved_in_vain(job_sched(job), machine->slots->pdata[i]);
    if (is_free)
        bring_back(job, home_of(job) ?: machine->slots->pdata[0], 0);
    for (guint i = 0; !is_free && i < machine->slots->len; i++)
        if (!((Slot *)machine->slots->pdata[i])->reserved_for)
            reserve_all_of(machine->slots->pdata[i], job);
}

static void take_turn(Job *job)
{
    Sched *sched = job_sched(job);
    const GPtrArray *slots = sched->machine->slots;
    Resources need = least_need(job);
    Slot *awaited = parked_slot_awaited(job);

    /* No job's end would help it, so it keeps none from starting. */
    if (host_lacks_room(job, need.of[RESOURCE_MEMORY]) || !user_limits_admit_return(job))
        return;
    if (!awaited) {
        wait_for_machine(job, need.of[RESOURCE_MEMORY]);
        return;
    }
    if (try_slot(job, awaited, need))
        return;
    for (guint i = 0; i < slots->len; i++)
        if (slots->pdata[i] != awaited && try_slot(job, slots->pdata[i], need))
            return;
    if (nested_is_last_to_work(job))
        bring_back(job, awaited, 0);
    else if (!awaited->reserved_for)
        reserve_all_of(awaited, job);
}

/* A job that a Rank has preempted goes after those that the slot prefers, and any other first. */
static double rank_of(const Job *job)
{
    const Sched *sched = job_sched(job);

    if (park_cause(job) != PARK_FOR_RANK || !home_of(job))
        return INFINITY;
    return fit_rank(sched, slot_view(sched->machine, home_of(job), VIEW_EMPTY), job->ad);
}

void parked_take_turns(GPtrArray *waiting, double rank)
{
    for (guint i = 0; waiting && i < waiting->len;) {
        if (rank_of(waiting->pdata[i]) >= rank)
            take_turn(g_ptr_array_remove_index(waiting, i));
        else
            i++;
    }
}
