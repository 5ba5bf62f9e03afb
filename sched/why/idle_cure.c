/* The commands that would get an idle job started. */
#include "conf/size.h"
#include "sched/core/edit.h"
#include "sched/policy/after.h"
#include "sched/why/analysis.h"
#include "sched/why/clauses.h"
#include "sched/why/say.h"

#define SLOTS_NAMED_MAX 8

static void offer_whole_machine(const Job *job, const Analysis *analysis, GString *out)
{
    if (analysis->whole || !fit_whole_machine(job, NULL))
        return;
    say_command(out, "All the slots together would do. To take them:",
                job_echo(job, "true", ATTR_RequiresWholeMachine));
}

static bool offer_less(Job *job, const Analysis *analysis, GString *out)
{
    const Machine *machine = job_sched(job)->machine;
    Resources room = slot_room(machine, analysis->slot, analysis->view);

    if (job_int(job, ATTR_MemoryUsage) > room.of[RESOURCE_MEMORY]) {
        say(out, "Asking for less would not help: it has used %" N " MiB already.",
            job_int(job, ATTR_MemoryUsage));
        return false;
    }
    say(out, "If it can do with less:");
    for (guint kind = 0; kind < machine->kind_count; kind++) {
        if (analysis->need.of[kind] <= room.of[kind])
            continue;
        g_autofree char *amount = kind == RESOURCE_MEMORY ? g_strdup(size_text(room.of[kind]).text)
                                                          : g_strdup_printf("%" N, room.of[kind]);
        g_autofree char *command = job_echo(job, amount, machine->kinds[kind].request);
        say(out, "  %s", command);
        ad_set_int(job->ad, machine->kinds[kind].request, room.of[kind]);
    }
    return true;
}

static bool offer_other_requirements(Job *job, const Analysis *analysis, GString *out)
{
    Condition condition = condition_requirements(job, analysis->slot, analysis->view);
    g_autofree char *corrected = condition_corrected(condition);
    g_autofree char *relaxed = condition_relaxed(condition);

    g_autofree char *written = expr_text(condition.expr);
    if (!corrected && strstr(written, "TARGET.Has") && !strstr(relaxed, "TARGET.Has"))
        say(out,
            "Without that part, it runs directly here and lacks what it asks the slot to have.");
    if (corrected)
        say_command(out, "If that is what you meant:", job_echo(job, corrected, ATTR_Requirements));
    else
        say_command(out, "Correct its Requirements, or drop the part that fails:",
                    job_echo(job, relaxed, ATTR_Requirements));

    Expr *changed = NULL;
    if (expr_parse(corrected ? corrected : relaxed, &changed, NULL) == 0)
        ad_set(job->ad, ATTR_Requirements, changed);
    return changed != NULL;
}

/* A command is offered only to someone whom the tree would obey. */
static void say_slot_echo(const Job *job, const Slot *slot, const char *text, const char *file,
                          GString *out)
{
    g_autofree char *path =
        g_build_filename(job_sched(job)->mount_path, "slots", slot->name, file, NULL);
    g_autofree char *command = shell_echo(text, path);

    if (sched_is_administrator(job_sched(job), job_owner(job)))
        say(out, "  %s", command);
    else
        say(out, "What to ask for: in slots/%s/%s, the line: %s", slot->name, file, text);
}

/* One slot is enough, unless the job takes them all. */
static void offer_slots(const Job *job, const Analysis *analysis, GString *out)
{
    const GPtrArray *slots = job_sched(job)->machine->slots;
    guint named = 0;

    for (guint i = 0; i < slots->len && named < SLOTS_NAMED_MAX; i++) {
        Slot *slot = slots->pdata[i];
        if (!analysis->whole && slot != analysis->slot)
            continue;
        if (analysis->verdict == WAITS_FOR_RESUME && slot->is_draining) {
            say_slot_echo(job, slot, "resume", "ctl", out);
            named++;
        } else if (fit_judge(job, slot, analysis->view, NULL) == FIT_START) {
            g_autofree char *start = condition_relaxed(condition_start(job, slot, analysis->view));
            say_slot_echo(job, slot, start, ATTR_Start, out);
            named++;
        }
    }
}

/* The slot's Start is not the job's to change, so what lies behind it is looked for directly. */
static bool look_past_start(const Job *job, Analysis *analysis)
{
    bool meets =
        condition_may_come_true(condition_requirements(job, analysis->slot, analysis->view));

    analysis->verdict = meets ? WAITS_FOR_RESUME : NEVER_REQUIREMENTS;
    return !meets || analysis->slot->is_draining;
}

bool idle_say_cure(Job *trial, Analysis *analysis, GString *out)
{
    Verdict verdict = analysis->verdict;
    bool is_changed = false;
    /* Then look_past_start() has led here, and that Start would only come round again. */
    bool is_past_start =
        verdict == NEVER_REQUIREMENTS && analysis->fit == FIT_START &&
        !condition_may_come_true(condition_start(trial, analysis->slot, analysis->view));

    if (verdict <= NEVER_START)
        offer_whole_machine(trial, analysis, out);
    switch (verdict) {
    case NEVER_TOO_LARGE:
        is_changed = offer_less(trial, analysis, out);
        break;
    case NEVER_REQUIREMENTS:
        is_changed = offer_other_requirements(trial, analysis, out);
        break;
    case NEVER_START:
        say(out, "Change the job to suit, or have an administrator drop the part that fails:");
        offer_slots(trial, analysis, out);
        return look_past_start(trial, analysis);
    case WAITS_FOR_RESUME:
        say(out, "An administrator can end that:");
        offer_slots(trial, analysis, out);
        break;
    case NEVER_AFTER:
    case WAITS_FOR_JOBS:
        say_command(out, "To start it without waiting:",
                    job_echo(trial, "undefined", after_attribute(trial)));
        ad_remove(trial->ad, NOTE_WAITING);
        is_changed = true;
        break;
    default:
        break;
    }
    if (!is_changed || is_past_start)
        return false;
    *analysis = analysis_of(trial);
    return analysis->verdict != verdict;
}
