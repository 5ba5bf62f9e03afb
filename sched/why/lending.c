#include "sched/why/lending.h"

#include "sched/core/edit.h"
#include "sched/core/index.h"
#include "sched/match/claim.h"
#include "sched/match/lend.h"
#include "sched/match/match.h"
#include "sched/match/parked.h"
#include "sched/policy/memory.h"
#include "sched/slot.h"
#include "sched/why/say.h"

bool lending_explain(const Job *job, GString *out)
{
    if (lender_is_paused(job)) {
        say(out, "It is paused, unharmed, at %" N " MiB: the rest of its request is lent.",
            job_int(job, NOTE_PAUSED_AT));
        say(out, "It carries on as soon as other jobs are parked, or end.");
        return true;
    }
    if (job->claim->lent_mib > 0)
        say(out,
            "It lends %" N " MiB of that to other jobs, and gets them back when it needs them.",
            job->claim->lent_mib);
    return false;
}

/* The way to have the slot's unused memory lent, if that would make room for `mib`; else NULL. */
static char *advise(const Sched *sched, const Slot *slot, gint64 mib)
{
    const Config *config = sched->config;
    gint64 missing = mib - slot_room(sched->machine, slot, VIEW_FREE).of[RESOURCE_MEMORY];
    gint64 unused[] = {[LEND_GROWING] = 0, [LEND_ALL] = 0, [LEND_NONE] = 0};

    for (guint i = 0; missing > 0 && i < slot->jobs->len; i++)
        for (Lend lend = 0; lend < LEND_NONE; lend++)
            if (lend_applies(slot->jobs->pdata[i], lend))
                unused[lend] += lend_unused_mib(slot->jobs->pdata[i]);
    if (missing <= 0 || unused[LEND_ALL] < missing)
        return NULL;

    g_autoptr(GString) steps = g_string_new(NULL);
    if (unused[config->lend] < missing)
        g_string_printf(steps, "set memory.lend = \"%s\"",
                        unused[LEND_GROWING] < missing ? "all" : "growing");
    if (lend_most_mib(sched) - sched->matcher->lent_mib < missing)
        g_string_append_printf(steps, "%s%s", steps->len ? ", and " : "",
                               config->lend_limit_mib >= 0 ? "raise memory.lend_limit"
                               : park_is_in_force(sched)
                                   ? "make room for parked jobs"
                                   : "turn on parking (see parking_reason in status)");
    if (steps->len == 0)
        return NULL;
    return g_strdup_printf("%" N " MiB are requested and not used. To lend them, %s.",
                           unused[LEND_ALL], steps->str);
}

void lending_explain_idle(const Job *job, const Analysis *analysis, GString *out)
{
    if (analysis->whole ||
        (analysis->verdict != WAITS_FOR_ROOM && analysis->verdict != WAITS_FOR_RESERVATION) ||
        !lend_could_start(job, analysis->slot))
        return;

    g_autofree char *advice = advise(job_sched(job), analysis->slot, request_memory_mib(job, NULL));
    if (advice)
        say(out, "Lending would make room for it: %s", advice);
}

char *queue_lending_advice(Sched *sched)
{
    char *advice = NULL;

    for (guint i = 0; !advice && i < sched->machine->slots->len; i++) {
        Slot *slot = sched->machine->slots->pdata[i];
        const Job *job = queue_find(sched, slot->reserved_for);
        if (job && !job->claim && lend_could_start(job, slot))
            advice = advise(sched, slot, request_memory_mib(job, NULL));
    }
    return advice;
}

gint64 queue_lent_mib(const Sched *sched)
{
    return sched->matcher->lent_mib;
}
