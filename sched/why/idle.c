#include "sched/why/idle.h"

#include "sched/core/edit.h"
#include "sched/core/index.h"
#include "sched/match/claim.h"
#include "sched/match/group_queue.h"
#include "sched/match/match.h"
#include "sched/match/reserve.h"
#include "sched/policy/after.h"
#include "sched/why/analysis.h"
#include "sched/why/clauses.h"
#include "sched/why/lending.h"
#include "sched/why/parking.h"
#include "sched/why/say.h"

#define JOBS_NAMED_MAX 5
#define CAUSES_MAX 5

static const ResourceKind *short_kind(const Job *job, const Analysis *analysis)
{
    return &job_sched(job)->machine->kinds[analysis->short_kind];
}

static const char *plural(guint count)
{
    return count == 1 ? "" : "s";
}

static char *describe_excess(const Job *job, const Analysis *analysis)
{
    const Machine *machine = job_sched(job)->machine;
    const ResourceKind *kind = short_kind(job, analysis);
    gint64 has = slot_room(machine, analysis->slot, analysis->view).of[analysis->short_kind];
    const char *holder = analysis->whole || machine->total.of[analysis->short_kind] == 0
                             ? "the machine"
                             : "the largest slot";

    for (guint i = 0; i < machine->slots->len; i++)
        if (((Slot *)machine->slots->pdata[i])->total.of[analysis->short_kind] > has)
            holder = "the slot that comes closest to all that it asks for";
    return g_strdup_printf("%s is %" N "%s, and %s has %" N "%s", kind->request,
                           analysis->need.of[analysis->short_kind], kind->unit, holder, has,
                           kind->unit);
}

static char *describe_mismatch(const Job *job, const Analysis *analysis)
{
    Slot *slot = analysis->slot;
    bool by_start = analysis->verdict == WAITS_FOR_TIME ? analysis->fit == FIT_START
                                                        : analysis->verdict == NEVER_START;
    g_autofree char *blame =
        condition_blame(by_start ? condition_start(job, slot, analysis->view)
                                 : condition_requirements(job, slot, analysis->view));
    const char *for_now = analysis->verdict != WAITS_FOR_TIME ? ""
                          : strstr(blame, "LoadAvg") || strstr(blame, ATTR_FreeMemory)
                              ? " for now"
                              : " for now, but depends on the time";

    if (by_start)
        return g_strdup_printf("the Start of %s refuses it: %s%s", slot->name, blame, for_now);
    return g_strdup_printf("no slot that would take it meets its Requirements: %s%s", blame,
                           for_now);
}

static char *describe_reservation(const Job *job, const Slot *slot)
{
    const Job *other = queue_find(job_sched(job), slot->reserved_for);
    g_autofree char *label = job_label(other);

    return g_strdup_printf("what is free of %s is reserved for job %s, which %s", slot->name, label,
                           job_flag(other, ATTR_Parked) ? "is parked, and comes back first"
                           : other->claim               ? "is paused until it can have more memory"
                                                        : "is ahead of it in line");
}

static char *describe_lack_of_room(const Job *job, const Analysis *analysis)
{
    const Machine *machine = job_sched(job)->machine;
    const Slot *slot = analysis->slot;

    if (machine->whole) {
        g_autofree char *label = job_label(machine->whole);
        return g_strdup_printf("the machine is busy: job %s has all of it", label);
    }
    if (!slot->partitionable)
        return g_strdup("the slots that fit it are busy");
    if (analysis->short_kind == RESOURCE_MAX)
        return g_strdup_printf("its Requirements or Start hold only when %s is emptier",
                               slot->name);

    const ResourceKind *kind = short_kind(job, analysis);
    return g_strdup_printf("the machine is busy. %s is %" N "%s, and %s has %" N "%s free",
                           kind->request, analysis->need.of[analysis->short_kind], kind->unit,
                           slot->name, slot_room(machine, slot, VIEW_FREE).of[analysis->short_kind],
                           kind->unit);
}

static char *describe_parents(const Job *job)
{
    guint count;
    g_autoptr(GPtrArray) parents = after_waiting(job, JOBS_NAMED_MAX, &count);
    GString *text = g_string_new("it comes After");

    for (guint i = 0; i < parents->len; i++) {
        const Job *parent = parents->pdata[i];
        g_autofree char *label = job_label(parent);
        g_string_append_printf(text, "%s %s (%s)", i ? "," : "", label,
                               job_state_name(parent->state));
    }
    if (count > parents->len)
        g_string_append_printf(text, " and %u more", count - parents->len);
    return g_string_free(text, FALSE);
}

static char *describe(const Job *job, const Analysis *analysis)
{
    const Machine *machine = job_sched(job)->machine;
    guint running = g_hash_table_size(machine->claims) - machine->parked_count;
    g_autofree char *parent =
        analysis->hopeless_parent ? job_label(analysis->hopeless_parent) : NULL;

    switch (analysis->verdict) {
    case NEVER_TOO_LARGE:
        return describe_excess(job, analysis);
    case NEVER_REQUIREMENTS:
    case NEVER_START:
    case WAITS_FOR_TIME:
        return describe_mismatch(job, analysis);
    case NEVER_AFTER:
        return g_strdup_printf("it comes After job %s, which no slot can take", parent);
    case WAITS_FOR_OLD_RUN:
        return g_strdup("the processes of its last run are still stopping");
    case WAITS_FOR_JOBS:
        return describe_parents(job);
    case WAITS_OUT_SHORTAGE:
        return g_strdup("a job could not be started for a shortage of processes, descriptors or "
                        "memory, so jobfs pauses and tries again");
    case WAITS_BETWEEN_STARTS:
        return g_strdup("it keeps being started again, so it waits a few seconds between starts");
    case WAITS_FOR_RESUME:
        return g_strdup("a slot that it needs is being drained");
    case WAITS_FOR_MACHINE:
        return g_strdup_printf("it needs the whole machine, which is busy with %u other job%s",
                               running, plural(running));
    case WAITS_FOR_RESERVATION:
        return describe_reservation(job, analysis->slot);
    case WAITS_FOR_HOST:
        return parking_describe_host(job, analysis->need.of[RESOURCE_MEMORY]);
    case WAITS_FOR_ROOM:
        break;
    }
    return describe_lack_of_room(job, analysis);
}

static void say_sizes(const Job *job, const Analysis *analysis, GString *out)
{
    const Machine *machine = job_sched(job)->machine;
    const Slot *largest = machine->slots->pdata[0];
    g_autoptr(GString) asked = g_string_new(NULL);
    g_autoptr(GString) had = g_string_new(NULL);
    guint too_small = 0;

    for (guint i = 0; i < machine->slots->len; i++) {
        const Slot *slot = machine->slots->pdata[i];
        too_small += !resources_fit(&analysis->need, &slot->total);
        if (slot->total.of[RESOURCE_MEMORY] > largest->total.of[RESOURCE_MEMORY])
            largest = slot;
    }
    for (guint i = 0; i < machine->kind_count; i++) {
        const ResourceKind *kind = &machine->kinds[i];
        if (analysis->need.of[i] == 0)
            continue;
        g_string_append_printf(asked, "%s%s = %" N "%s", i ? ", " : "", kind->request,
                               analysis->need.of[i], kind->unit);
        g_string_append_printf(had, "%s%s = %" N "%s", i ? ", " : "", kind->name,
                               (analysis->whole ? machine->total : largest->total).of[i],
                               kind->unit);
    }
    say(out, "It asks for %s.", asked->str);
    if (analysis->whole)
        say(out, "The slots together have %s.", had->str);
    else
        say(out, "The largest slot, %s, has %s.", largest->name, had->str);
    if (too_small > 0 && !analysis->whole)
        say(out, "Its size rules out %u of %u slot%s.", too_small, machine->slots->len,
            plural(machine->slots->len));
}

static void say_reservation(const Job *job, const Slot *slot, bool whole, GString *out)
{
    g_autoptr(GPtrArray) holders = claim_holders(job_sched(job));
    g_autoptr(GString) names = g_string_new(NULL);
    guint count = 0;

    for (guint i = 0; i < holders->len; i++) {
        const Job *holder = holders->pdata[i];
        bool is_in_the_way = whole || holder->claim->slot == slot || holder->claim->is_whole;
        if (!is_in_the_way || ++count > JOBS_NAMED_MAX)
            continue;
        g_autofree char *label = job_label(holder);
        g_string_append_printf(names, "%s%s%s", names->len ? ", " : "", label,
                               holder->state == JOB_SUSPENDED ? " (suspended)" : "");
    }
    if (count > JOBS_NAMED_MAX)
        g_string_append_printf(names, " and %u more", count - JOBS_NAMED_MAX);

    if (job_int(job, NOTE_RESERVED) > 0)
        say(out, "It holds a reservation on %s: no later job starts where that could delay it.",
            whole ? "every slot" : slot->name);
    else
        say(out, "It is next in turn for %s.", whole ? "the machine" : slot->name);
    if (count > 0)
        say(out, "In its way %s job%s %s.", count == 1 ? "is" : "are", plural(count), names->str);
}

static void say_place(const Job *job, const Analysis *analysis, GString *out)
{
    const Slot *reserved = reserve_slot_of(job);
    guint own = group_queue_count_jobs(job->owner);
    guint all = 0;

    if (!job->group || !job->group->is_queued)
        return;

    guint ahead = group_queue_count_ahead(job);
    for (guint i = 0; i < index_owners(job_sched(job))->len; i++)
        all += group_queue_count_jobs(index_owners(job_sched(job))->pdata[i]);
    say(out, "Its place in line is %u of %u among the jobs of %s, by JobPrio and then age.",
        ahead + 1, own, job->owner->name);
    if (all > own)
        say(out, "Other owners have %u job%s in line, and owners take turns by fair share.",
            all - own, plural(all - own));
    if (reserved) {
        say_reservation(job, reserved, analysis->whole, out);
    } else if (ahead > 0) {
        const Group *first = group_queue_first(job->owner);
        g_autofree char *higher = g_strdup_printf("%" N, (gint64)group_head(first)->priority + 1);
        if (first->rank == job->group->rank)
            say_command(out, "To put it first:", job_echo(job, higher, ATTR_JobPrio));
        else
            say(out, "The slots' Rank prefers some of those ahead of it, whatever its JobPrio.");
    }
}

char *idle_describe(const Job *job)
{
    Analysis analysis = analysis_of(job);

    return describe(job, &analysis);
}

/* Each cure is tried on a copy of the job, to find the cause that would be next. */
void idle_say_obstacles(const Job *job, const char *introduction, GString *out)
{
    g_autoptr(Ad) ad = ad_copy(job->ad);
    Job trial = *job;

    trial.ad = ad;
    Analysis analysis = analysis_of(&trial);
    for (guint i = 0; i < CAUSES_MAX; i++, introduction = "That is not all") {
        if (introduction && analysis.verdict > NEVER_AFTER && analysis.verdict != WAITS_FOR_RESUME)
            return;
        if (introduction) {
            g_autofree char *reason = describe(&trial, &analysis);
            say(out, "%s: %s.", introduction, reason);
        }
        if (!idle_say_cure(&trial, &analysis, out))
            return;
    }
}

void idle_explain(const Job *job, GString *out)
{
    Analysis analysis = analysis_of(job);
    g_autofree char *reason = describe(job, &analysis);
    bool is_never = analysis.verdict <= NEVER_AFTER;

    if (is_never)
        say(out, "idle, and will never start as things stand: %s.", reason);
    else
        say(out, "idle, not yet started: %s.", reason);
    say_sizes(job, &analysis, out);
    clauses_explain(job, analysis.view, out);
    if (!is_never)
        say_place(job, &analysis, out);
    lending_explain_idle(job, &analysis, out);
    say_culprit(job, out);
    idle_say_obstacles(job, NULL, out);
}

/* Every change to the slots brings a pass, and only a reservation sets a job apart in its group. */
static bool shares_its_reason(const Job *job)
{
    return job->group && !job->group->is_volatile && !job_sched(job)->matcher->is_due &&
           job != group_head(job->group) && job_int(job, NOTE_RESERVED) == 0;
}

static const char *const brief_words[] = {
    [NEVER_TOO_LARGE] = "never: ",
    [NEVER_REQUIREMENTS] = "never: Requirements",
    [NEVER_START] = "never: slots' Start",
    [NEVER_AFTER] = "never: After",
    [WAITS_FOR_TIME] = "not yet: time",
    [WAITS_FOR_OLD_RUN] = "not yet: stopping",
    [WAITS_FOR_JOBS] = "not yet: After",
    [WAITS_OUT_SHORTAGE] = "not yet: shortage",
    [WAITS_BETWEEN_STARTS] = "not yet: backing off",
    [WAITS_FOR_RESUME] = "not yet: draining",
    [WAITS_FOR_MACHINE] = "not yet: whole machine",
    [WAITS_FOR_RESERVATION] = "not yet: reserved",
    [WAITS_FOR_HOST] = "not yet: other programs",
    [WAITS_FOR_ROOM] = "not yet: busy",
};

static Reason reason_of(const Job *job)
{
    const Sched *sched = job_sched(job);
    Reason own = {0};
    Reason *reason = shares_its_reason(job) ? &job->group->reason : &own;

    if (!reason->words || reason->pass != sched->matcher->passes) {
        Analysis analysis = analysis_of(job);
        *reason =
            (Reason){brief_words[analysis.verdict],
                     analysis.verdict == NEVER_TOO_LARGE ? short_kind(job, &analysis)->request : "",
                     sched->matcher->passes};
    }
    return *reason;
}

void idle_explain_briefly(const Job *job, GString *out)
{
    Reason reason = reason_of(job);

    g_string_append(g_string_append(out, reason.words), reason.request);
}

bool idle_needs_person(const Job *job)
{
    const char *words = group_can_start(job->group) ? NULL : reason_of(job).words;

    return words == brief_words[NEVER_TOO_LARGE] || words == brief_words[NEVER_REQUIREMENTS] ||
           words == brief_words[NEVER_START] || words == brief_words[WAITS_FOR_RESUME];
}
