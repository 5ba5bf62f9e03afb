#include "sched/match/match.h"

#include <math.h>

#include "sched/core/edit.h"
#include "sched/core/hooks.h"
#include "sched/core/index.h"
#include "sched/core/state.h"
#include "sched/match/claim.h"
#include "sched/match/fit.h"
#include "sched/match/group_queue.h"
#include "sched/match/lend.h"
#include "sched/match/limit.h"
#include "sched/match/nested.h"
#include "sched/match/parked.h"
#include "sched/match/reserve.h"
#include "sched/match/share.h"
#include "sched/match/user_limits.h"

typedef struct {
    Sched *sched;
    GPtrArray *owners;  /* those with queued groups */
    GPtrArray *tried;   /* groups that were tried out of turn, and must wait */
    GArray *firm;       /* the ids of jobs whose reservations are to outlast the pass */
    GPtrArray *parked;  /* those that have yet to have their turn; may be NULL */
    Openings *openings; /* up to date once someone waits */
    bool someone_waits; /* for other jobs to end */
    bool someone_is_blocked;
    bool start_over;
} Pass;

typedef struct {
    Slot *slot;
    Resources need;
    double job_rank;
    double slot_rank;
} Offer;

/* Failing a Rank, the smallest slot that fits, which leaves the large ones for large jobs. */
static bool is_better(const Offer *offer, const Offer *than)
{
    if (!than->slot)
        return true;
    if (offer->job_rank != than->job_rank)
        return offer->job_rank > than->job_rank;
    if (offer->slot_rank != than->slot_rank)
        return offer->slot_rank > than->slot_rank;
    return offer->slot->total.of[RESOURCE_MEMORY] < than->slot->total.of[RESOURCE_MEMORY];
}

static bool host_admits(const Sched *sched, const Resources *need)
{
    bool admits = need->of[RESOURCE_MEMORY] <= host_spare_mib(sched, 0);

    sched->matcher->host.is_awaited |= !admits;
    return admits;
}

static Offer best_offer(const Job *job)
{
    const Sched *sched = job_sched(job);
    const Machine *machine = sched->machine;
    Offer best = {0};

    for (guint i = 0; i < machine->slots->len; i++) {
        Offer offer = {.slot = machine->slots->pdata[i]};
        if (!reserve_is_open(machine, offer.slot))
            continue;

        const Ad *ad = slot_view(machine, offer.slot, VIEW_FREE);
        offer.job_rank = fit_rank(sched, job->ad, ad);
        offer.slot_rank = fit_rank(sched, ad, job->ad);
        if (is_better(&offer, &best) &&
            fit_judge(job, offer.slot, VIEW_FREE, &offer.need) == FIT_YES &&
            user_limits_admit(job, &offer.need) && reserve_admits(offer.slot, &offer.need) &&
            host_admits(sched, &offer.need))
            best = offer;
    }
    return best;
}

static Offer whole_offer(const Job *job)
{
    const Machine *machine = job_sched(job)->machine;
    Offer offer = {0};

    if (g_hash_table_size(machine->claims) > machine->parked_count)
        return offer;
    for (guint kind = RESOURCE_GPUS; kind < machine->kind_count; kind++)
        if (machine->used.of[kind] > 0)
            return offer;
    for (guint i = 0; i < machine->slots->len; i++) {
        const Slot *slot = machine->slots->pdata[i];
        if (slot->is_draining || slot->reserved_for)
            return offer;
    }
    offer.slot = fit_whole_machine(job, &offer.need);
    return offer.slot && host_admits(job_sched(job), &offer.need) ? offer : (Offer){0};
}

void match_start(Job *job, Slot *slot, const Resources *need, bool whole)
{
    resources_add(&slot->slack, need, -1);
    claim_take(job, slot, need, whole);

    g_autofree char *detail =
        g_strdup_printf("on %s with %" G_GINT64_FORMAT " MiB", job_slot(job), job_limit_mib(job));
    job_apply(job, EVENT_START, (Cause){.reason = detail});
}

static void start_on_offer(Job *job, const Offer *offer, bool whole)
{
    Resources given = offer->need;
    gint64 charge_mib = offer->need.of[RESOURCE_MEMORY];

    /* A job that lends from its start needs less than it is given. */
    if (!whole)
        given.of[RESOURCE_MEMORY] =
            request_memory_mib(job, slot_view(job_sched(job)->machine, offer->slot, VIEW_FREE));
    if (charge_mib < given.of[RESOURCE_MEMORY]) {
        job_set_int(job, NOTE_CHARGE, charge_mib);
        offer->slot->slack.of[RESOURCE_MEMORY] += given.of[RESOURCE_MEMORY] - charge_mib;
    }
    match_start(job, offer->slot, &given, whole);
}

static void match_again_next_second(Sched *sched)
{
    sched->matcher->again_us = MIN(
        sched->matcher->again_us, clock_time_of(sched, (sched_date_s(sched) + 1) * G_USEC_PER_SEC));
}

static void make_wait(Pass *pass, Job *job, bool whole)
{
    Sched *sched = pass->sched;
    Group *group = job->group;
    guint claims = g_hash_table_size(sched->machine->claims);
    Reservation reservation;

    /* No job's end would help it, so it keeps none from starting. */
    if (host_is_shared(sched) && host_lacks_room(job, request_memory_mib(job, NULL))) {
        sched->matcher->host.is_awaited = true;
        return;
    }
    if (whole)
        reservation = reserve_machine(job, !pass->someone_waits);
    else if (sched->machine->is_ranked && job->owner->pauses == 0 && preempt_for(job))
        reservation = RESERVE_FIRM;
    else
        reservation = reserve_slot(job);

    /* A job that is preempted before it has begun gives its room back at once. */
    pass->start_over |= g_hash_table_size(sched->machine->claims) < claims;
    if (reservation == RESERVE_FIRM)
        g_array_append_val(pass->firm, job->id);
    pass->someone_waits |= reservation != RESERVE_HOPELESS;
    if (reservation == RESERVE_HOPELESS && (group->is_volatile || group->depends_on_load))
        group_recheck_later(group);
    if (group->is_volatile)
        match_again_next_second(sched);
}

static bool lacks_only_memory(const Job *job)
{
    const GPtrArray *slots = job_sched(job)->machine->slots;

    for (guint i = 0; i < slots->len; i++)
        if (lend_could_start(job, slots->pdata[i]))
            return true;
    return false;
}

/* True if the job must wait for a slot. */
static bool try_job(Pass *pass, Job *job)
{
    if (group_meets_limit(job->group))
        return false;

    bool whole = job_flag(job, ATTR_RequiresWholeMachine);

    parked_take_turns(pass->parked, job->group->rank);
    /* A paused owner's job gets here by its reservation, which it keeps. */
    Offer offer = job->owner->pauses > 0 ? (Offer){0} : whole ? whole_offer(job) : best_offer(job);

    /* Not for every job that waits, or each change of a guess would sweep the queue. */
    if (job_flag(job, NOTE_GUESSED) &&
        (offer.slot || (!pass->someone_is_blocked && lacks_only_memory(job))) &&
        pass->sched->hooks->refresh_request(job)) {
        pass->start_over = true;
        return false;
    }
    if (offer.slot)
        start_on_offer(job, &offer, whole);
    else
        make_wait(pass, job, whole);
    pass->someone_is_blocked |= !offer.slot;
    if (pass->someone_waits)
        reserve_find_openings(pass->sched->machine, pass->openings);
    return !offer.slot;
}

/* Once someone waits, a job that can neither start nor reserve anything makes no difference. */
static Group *next_group(const Pass *pass, const Owner *owner)
{
    Sched *sched = pass->sched;

    if (owner->backoff_until_us > 0 && owner->backoff_until_us > sched_now_us(sched)) {
        sched->matcher->again_us = MIN(sched->matcher->again_us, owner->backoff_until_us);
        return NULL;
    }
    if (owner->pauses > 0)
        return NULL;
    return group_queue_next(owner, owner->last_blocked,
                            pass->someone_waits ? pass->openings : NULL);
}

static bool goes_before(const Group *group, const Group *other)
{
    if (group->rank != other->rank)
        return group->rank > other->rank;

    double standing = share_standing(group->owner, MAX(group->share, 1));
    double other_standing = share_standing(other->owner, MAX(other->share, 1));
    if (standing != other_standing)
        return standing < other_standing;
    return group_head(group)->id < group_head(other)->id;
}

static Group *next_in_turn(const Pass *pass)
{
    Group *first = NULL;

    for (guint i = 0; i < pass->owners->len; i++) {
        Group *group = next_group(pass, pass->owners->pdata[i]);
        if (group && (!first || goes_before(group, first)))
            first = group;
    }
    return first;
}

/* A reservation holds against fair share, but not against a slot's Rank or the owner's JobPrio. */
static Group *next_overriding(const Pass *pass, const Job *job)
{
    Group *first = next_in_turn(pass);
    Group *own = next_group(pass, job->owner);

    if (first && first->rank > job->group->rank)
        return first;
    return own && own->rank == job->group->rank && group_head(own)->priority > job->priority ? own
                                                                                             : NULL;
}

static void take_turn(Pass *pass, Group *group)
{
    Owner *owner = group->owner;
    bool waits = g_ptr_array_find(pass->tried, group, NULL) || try_job(pass, group_head(group));

    if (waits)
        owner->last_blocked = group;
}

static void honour_reservation(Pass *pass, JobId id)
{
    Job *job = queue_find(pass->sched, id);
    Group *group;

    while (job && job->group && !pass->start_over && (group = next_overriding(pass, job)))
        take_turn(pass, group);
    if (!job || !job->group || !job->group->is_queued)
        return;
    if (pass->start_over) {
        g_array_append_val(pass->firm, id);
        return;
    }

    const Group *last_blocked = job->owner->last_blocked;
    group = job->group;
    if ((last_blocked && group_queue_compare(group, last_blocked) <= 0) ||
        g_ptr_array_find(pass->tried, group, NULL))
        return;
    if (try_job(pass, job))
        g_ptr_array_add(pass->tried, group);
    else if (pass->start_over)
        g_array_append_val(pass->firm, id);
}

static bool any_slot_is_open(const Machine *machine)
{
    for (guint i = 0; i < machine->slots->len; i++)
        if (reserve_is_open(machine, machine->slots->pdata[i]))
            return true;
    return false;
}

/* With every slot taken, the first waiting job still gets its reservation, and a Rank may still
 * preempt for any job on a slot that nobody has reserved. */
static bool is_worth_going_on(const Pass *pass)
{
    const Machine *machine = pass->sched->machine;

    if (pass->start_over)
        return false;
    if (!pass->someone_waits || any_slot_is_open(machine))
        return true;
    for (guint i = 0; machine->is_ranked && i < machine->slots->len; i++)
        if (!((Slot *)machine->slots->pdata[i])->reserved_for)
            return true;
    return false;
}

/* True if it has to be done again. */
static bool try_groups(Sched *sched)
{
    g_autoptr(GPtrArray) owners = g_ptr_array_new();
    g_autoptr(GPtrArray) tried = g_ptr_array_new();
    g_autoptr(GArray) honoured = reserve_firm_ids(sched);
    g_autoptr(GArray) firm = g_array_new(FALSE, FALSE, sizeof(JobId));
    g_autoptr(GPtrArray) parked = parked_waiting(sched);
    Openings openings;
    Pass pass = {sched, owners, tried, firm, .parked = parked, .openings = &openings};
    Group *group;

    for (guint i = 0; i < index_owners(sched)->len; i++) {
        Owner *owner = index_owners(sched)->pdata[i];
        owner->last_blocked = NULL;
        if (owner->groups)
            g_ptr_array_add(owners, owner);
    }
    reserve_reset(sched->machine);
    sched->matcher->host.is_awaited = parked && parked->len > 0;
    for (guint i = 0; i < honoured->len; i++)
        honour_reservation(&pass, g_array_index(honoured, JobId, i));
    while (is_worth_going_on(&pass) && (group = next_in_turn(&pass)))
        take_turn(&pass, group);
    if (!pass.start_over)
        parked_take_turns(parked, -INFINITY);
    reserve_set_firm(sched, firm);
    if (sched->machine->is_ranked && sched->machine->referenced.is_volatile && owners->len > 0)
        match_again_next_second(sched);
    return pass.start_over;
}

void match_pass(Sched *sched)
{
    sched->matcher->passes++;
    lend_repay(sched);
    nested_take_turns(sched);
    /* Starting a job makes no room, so only a changed guess or a Rank calls for another pass. */
    sched->matcher->is_due = groups_review(sched) && try_groups(sched);
    if (!sched->matcher->is_due)
        lend_review(sched);
    if (groups_are_deferred(sched))
        match_again_next_second(sched);
    /* Only now, so that a job which takes over from its like costs the store nothing. */
    for (guint i = 0; !sched->matcher->is_due && i < index_owners(sched)->len; i++)
        share_save(index_owners(sched)->pdata[i]);
}

void match_pass_while_paused(Sched *sched)
{
    g_autoptr(GPtrArray) parked = parked_waiting(sched);

    sched->matcher->host.is_awaited = parked && parked->len > 0;
    if (!parked)
        return;
    reserve_reset(sched->machine);
    parked_take_turns(parked, -INFINITY);
    sched->matcher->is_due = false;
}

void match_init(Sched *sched)
{
    sched->matcher = g_new(Matcher, 1);
    *sched->matcher =
        (Matcher){.firm = g_array_new(FALSE, FALSE, sizeof(JobId)), .again_us = SCHED_NEVER};
    groups_init(sched);
    limits_init(sched);
}

void match_clear(Sched *sched)
{
    groups_clear(sched);
    limits_clear(sched);
    g_array_unref(sched->matcher->firm);
    g_free(sched->matcher);
}
