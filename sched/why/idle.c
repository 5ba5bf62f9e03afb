#include "sched/why/idle.h"

#include "conf/size.h"
#include "sched/edit.h"
#include "sched/match/group.h"
#include "sched/policy/after.h"
#include "sched/why/analysis.h"
#include "sched/why/clauses.h"
#include "sched/why/say.h"

#define JOBS_NAMED_MAX 5

static const ResourceKind *short_kind(const Job *job, const Analysis *analysis)
{
    return &job_sched(job)->machine->kinds[analysis->short_kind];
}

static char *describe_shortage(const Job *job, const Analysis *analysis, View view)
{
    const ResourceKind *kind = short_kind(job, analysis);
    Resources room = slot_room(job_sched(job)->machine, analysis->slot, view);
    const char *holder = view == VIEW_WHOLE   ? "the machine"
                         : view == VIEW_EMPTY ? "the largest slot"
                                              : analysis->slot->name;

    return g_strdup_printf("%s is %" N "%s, and %s has %" N "%s%s", kind->request,
                           analysis->need.of[analysis->short_kind], kind->unit, holder,
                           room.of[analysis->short_kind], kind->unit,
                           view == VIEW_FREE ? " free" : "");
}

static char *describe_parents(const Job *job)
{
    g_autoptr(GArray) waiting = after_waiting(job);
    GString *text = g_string_new("it comes After");

    for (guint i = 0; i < MIN(waiting->len, JOBS_NAMED_MAX); i++) {
        const Job *parent = queue_find(job_sched(job), g_array_index(waiting, JobId, i));
        g_autofree char *label = parent ? job_label(parent) : NULL;
        if (parent)
            g_string_append_printf(text, "%s %s (%s)", i ? "," : "", label,
                                   job_state_name(parent->state));
    }
    if (waiting->len > JOBS_NAMED_MAX)
        g_string_append_printf(text, " and %u more", waiting->len - JOBS_NAMED_MAX);
    return g_string_free(text, FALSE);
}

static char *describe(const Job *job, const Analysis *analysis)
{
    const Slot *slot = analysis->slot;

    switch (analysis->verdict) {
    case NEVER_TOO_LARGE:
        return describe_shortage(job, analysis, analysis->whole ? VIEW_WHOLE : VIEW_EMPTY);
    case NEVER_REQUIREMENTS:
        return g_strdup("no slot that could take it meets its Requirements");
    case NEVER_START:
        return g_strdup("the Start of the slots refuses it");
    case WAITS_FOR_TIME:
        return g_strdup(
            "its Requirements or the slots' Start depend on the time, and are false now");
    case WAITS_FOR_OLD_RUN:
        return g_strdup("the processes of its last run are still stopping");
    case WAITS_FOR_JOBS:
        return describe_parents(job);
    case WAITS_BETWEEN_STARTS:
        return g_strdup("it keeps being started again, so it waits a few seconds between starts");
    case WAITS_FOR_RESUME:
        return g_strdup("a slot that it needs is being drained");
    case WAITS_FOR_MACHINE:
        return g_strdup_printf("it needs the whole machine, which is busy with %u other jobs",
                               g_hash_table_size(job_sched(job)->machine->claims));
    case WAITS_FOR_RESERVATION:
        return g_strdup_printf("what is free of %s is reserved for job %s", slot->name,
                               job_id_text(slot->reserved_for).text);
    case WAITS_FOR_ROOM:
        break;
    }
    if (!slot->partitionable || job_sched(job)->machine->whole)
        return g_strdup("the slots that fit it are busy");
    if (analysis->short_kind == RESOURCE_MAX)
        return g_strdup_printf("its Requirements or Start hold only when %s is emptier",
                               slot->name);

    g_autofree char *shortage = describe_shortage(job, analysis, VIEW_FREE);
    return g_strconcat("the machine is busy. ", shortage, NULL);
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
                               largest->total.of[i], kind->unit);
    }
    say(out, "It asks for %s.", asked->str);
    say(out, "The largest slot, %s, has %s.", largest->name, had->str);
    if (too_small > 0 && !analysis->whole)
        say(out, "Its size rules out %u of %u slot%s.", too_small, machine->slots->len,
            machine->slots->len == 1 ? "" : "s");
}

static void count_in_line(gpointer uid G_GNUC_UNUSED, gpointer owner, gpointer count)
{
    *(guint *)count += group_jobs_in_line(owner);
}

static void say_place(const Job *job, GString *out)
{
    const Machine *machine = job_sched(job)->machine;
    guint own = group_jobs_in_line(job->owner);
    guint all = 0;

    if (!job->group || !job->group->place)
        return;
    g_hash_table_foreach(job_sched(job)->owners, count_in_line, &all);
    say(out, "Its place in line is %u of %u among the jobs of %s, by JobPrio and then age.",
        group_jobs_ahead(job) + 1, own, job->owner->name);
    if (all > own)
        say(out, "%u jobs of other owners take turns with those, by fair share.", all - own);
    for (guint i = 0; i < machine->slots->len; i++) {
        if (((Slot *)machine->slots->pdata[i])->reserved_for == job->id) {
            say(out, "It holds a reservation: no later job starts where that could delay it.");
            return;
        }
    }
    if (group_jobs_ahead(job) > 0) {
        const Group *first = g_sequence_get(g_sequence_get_begin_iter(job->owner->groups));
        g_autofree char *higher = g_strdup_printf("%" N, (gint64)group_head(first)->priority + 1);
        say_command(out, "To put it first:", job_echo(job, higher, "JobPrio"));
    }
}

static void say_size_cure(const Job *job, const Analysis *analysis, GString *out)
{
    const Machine *machine = job_sched(job)->machine;
    Resources room = slot_room(machine, analysis->slot, analysis->whole ? VIEW_WHOLE : VIEW_EMPTY);
    gint64 most = room.of[analysis->short_kind];
    g_autofree char *amount = analysis->short_kind == RESOURCE_MEMORY
                                  ? g_strdup(size_text(most).text)
                                  : g_strdup_printf("%" N, most);

    if (!analysis->whole && resources_fit(&analysis->need, &machine->total))
        say_command(out, "All the slots together would be enough. To take them:",
                    job_echo(job, "true", "RequiresWholeMachine"));
    say_command(
        out, "If it can do with less:", job_echo(job, amount, short_kind(job, analysis)->request));
}

static char *slot_echo(const Job *job, const Slot *slot, const char *text, const char *file)
{
    g_autofree char *path =
        g_build_filename(job_sched(job)->mount_path, "slots", slot->name, file, NULL);

    return shell_echo(text, path);
}

static void say_cure(const Job *job, const Analysis *analysis, GString *out)
{
    const Machine *machine = job_sched(job)->machine;

    if (analysis->verdict == NEVER_TOO_LARGE)
        say_size_cure(job, analysis, out);
    if (analysis->verdict == NEVER_REQUIREMENTS && !analysis->whole && fit_whole_machine(job, NULL))
        say_command(out, "All the slots together would meet them. To take them:",
                    job_echo(job, "true", "RequiresWholeMachine"));
    if (analysis->verdict == NEVER_REQUIREMENTS)
        say_command(
            out, "Write Requirements anew, or drop them:", job_echo(job, "true", "Requirements"));
    if (analysis->verdict == NEVER_START)
        say_command(out, "Change the job to suit, or have an administrator open a slot:",
                    slot_echo(job, analysis->slot, "true", "Start"));
    if (analysis->verdict == WAITS_FOR_JOBS)
        say_command(out, "To start it without them:", job_echo(job, "undefined", "After"));
    for (guint i = 0; analysis->verdict == WAITS_FOR_RESUME && i < machine->slots->len; i++) {
        const Slot *slot = machine->slots->pdata[i];
        if (slot_is_draining(slot) && (analysis->whole || slot == analysis->slot))
            say_command(out,
                        "An administrator can end that:", slot_echo(job, slot, "resume", "ctl"));
    }
}

void idle_explain(const Job *job, GString *out)
{
    Analysis analysis = analysis_of(job);
    g_autofree char *reason = describe(job, &analysis);
    bool is_never = analysis.verdict <= NEVER_START;

    if (is_never)
        say(out, "idle, and will never start as things stand: %s.", reason);
    else
        say(out, "idle, not yet started: %s.", reason);
    say_sizes(job, &analysis, out);
    clauses_explain(job, analysis.whole ? VIEW_WHOLE : VIEW_EMPTY, out);
    if (!is_never)
        say_place(job, out);
    say_cure(job, &analysis, out);
}

void idle_explain_briefly(const Job *job, GString *out)
{
    static const char *const words[] = {
        [NEVER_TOO_LARGE] = "never: ",
        [NEVER_REQUIREMENTS] = "never: Requirements",
        [NEVER_START] = "never: slots' Start",
        [WAITS_FOR_TIME] = "not yet: time",
        [WAITS_FOR_OLD_RUN] = "not yet: stopping",
        [WAITS_FOR_JOBS] = "not yet: After",
        [WAITS_BETWEEN_STARTS] = "not yet: backing off",
        [WAITS_FOR_RESUME] = "not yet: draining",
        [WAITS_FOR_MACHINE] = "not yet: whole machine",
        [WAITS_FOR_RESERVATION] = "not yet: reserved",
        [WAITS_FOR_ROOM] = "not yet: busy",
    };
    Analysis analysis = analysis_of(job);

    g_string_append(out, words[analysis.verdict]);
    if (analysis.verdict == NEVER_TOO_LARGE)
        g_string_append(out, short_kind(job, &analysis)->request);
}
