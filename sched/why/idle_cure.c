#include "sched/why/idle_cure.h"

#include "conf/size.h"
#include "sched/edit.h"
#include "sched/why/clauses_spelling.h"
#include "sched/why/say.h"

#define SLOTS_NAMED_MAX 8

static void offer_whole_machine(const Job *job, const Analysis *analysis, GString *out)
{
    if (!analysis->whole && fit_whole_machine(job, NULL))
        say_command(out, "All the slots together would do. To take them:",
                    job_echo(job, "true", "RequiresWholeMachine"));
}

static void offer_less(const Job *job, const Analysis *analysis, GString *out)
{
    const Machine *machine = job_sched(job)->machine;
    Resources room = slot_room(machine, analysis->slot, analysis->view);

    if (job_int(job, "MemoryUsage") > room.of[RESOURCE_MEMORY]) {
        say(out, "Asking for less would not help: it has used %" N " MiB already.",
            job_int(job, "MemoryUsage"));
        return;
    }
    say(out, "If it can do with less:");
    for (guint kind = 0; kind < machine->kind_count; kind++) {
        if (analysis->need.of[kind] <= room.of[kind])
            continue;
        g_autofree char *amount = kind == RESOURCE_MEMORY ? g_strdup(size_text(room.of[kind]).text)
                                                          : g_strdup_printf("%" N, room.of[kind]);
        g_autofree char *command = job_echo(job, amount, machine->kinds[kind].request);
        say(out, "  %s", command);
    }
}

static void offer_other_requirements(const Job *job, const Analysis *analysis, GString *out)
{
    Condition condition = condition_requirements(job, analysis->slot, analysis->view);
    g_autofree char *corrected = condition_corrected(condition);
    g_autofree char *relaxed = condition_relaxed(condition);

    if (corrected)
        say_command(out, "If that is what you meant:", job_echo(job, corrected, "Requirements"));
    else
        say_command(out, "Correct its Requirements, or drop the part that fails:",
                    job_echo(job, relaxed, "Requirements"));
}

static void say_slot_echo(const Job *job, const Slot *slot, const char *text, const char *file,
                          GString *out)
{
    g_autofree char *path =
        g_build_filename(job_sched(job)->mount_path, "slots", slot->name, file, NULL);
    g_autofree char *command = shell_echo(text, path);

    say(out, "  %s", command);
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
        if (analysis->verdict == WAITS_FOR_RESUME && slot_is_draining(slot)) {
            say_slot_echo(job, slot, "resume", "ctl", out);
            named++;
        } else if (fit_judge(job, slot, analysis->view, NULL) == FIT_START) {
            g_autofree char *start = condition_relaxed(condition_start(job, slot, analysis->view));
            say_slot_echo(job, slot, start, "Start", out);
            named++;
        }
    }
}

void idle_say_cure(const Job *job, const Analysis *analysis, GString *out)
{
    switch (analysis->verdict) {
    case NEVER_TOO_LARGE:
        offer_whole_machine(job, analysis, out);
        offer_less(job, analysis, out);
        break;
    case NEVER_REQUIREMENTS:
        offer_whole_machine(job, analysis, out);
        offer_other_requirements(job, analysis, out);
        break;
    case NEVER_START:
        offer_whole_machine(job, analysis, out);
        say(out, "Change the job to suit, or have an administrator drop the part that fails:");
        offer_slots(job, analysis, out);
        break;
    case WAITS_FOR_RESUME:
        say(out, "An administrator can end that:");
        offer_slots(job, analysis, out);
        break;
    case NEVER_AFTER:
    case WAITS_FOR_JOBS:
        if (analysis->hopeless_parent) {
            g_autofree char *why = job_file(analysis->hopeless_parent, "why");
            say_command(out, "To see what stops that job:", g_strconcat("cat ", why, NULL));
        }
        say_command(out, "To start it without waiting:", job_echo(job, "undefined", "After"));
        break;
    default:
        break;
    }
}
