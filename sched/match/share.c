#include "sched/match/share.h"

#include <math.h>

#include "sched/core/index.h"
#include "sched/core/transaction.h"
#include "sched/core/user_config.h"
#include "sched/store/store.h"

/* An owner who has used nothing still counts for this much, so that newcomers are ahead of heavy
 * users by a bounded ratio and cannot shut them out of a large machine. */
#define USAGE_FLOOR 0.5

static double part_of(const Machine *machine, const Resources *held, guint kind)
{
    return (double)held->of[kind] / (double)MAX(machine->total.of[kind], 1);
}

double share_of(const Machine *machine, const Resources *held)
{
    double part =
        MAX(part_of(machine, held, RESOURCE_MEMORY), part_of(machine, held, RESOURCE_GPUS));
    double worth =
        MAX((double)held->of[RESOURCE_CPUS], part * (double)machine->total.of[RESOURCE_CPUS]);

    /* In steps that add up and cancel exactly. */
    return round(worth * 1024) / 1024;
}

static double used_by_now(const Owner *owner, gint64 now_us)
{
    double elapsed_s = (double)MAX(now_us - owner->share_updated_us, 0) / G_USEC_PER_SEC;
    double half_lives = elapsed_s / (double)MAX(owner->sched->config->fair_share_half_life_s, 1);
    double renewed = -expm1(-half_lives * M_LN2);

    return owner->share_used + (owner->share_held - owner->share_used) * renewed;
}

double share_used(const Owner *owner)
{
    return used_by_now(owner, sched_now_us(owner->sched));
}

void share_change(Owner *owner, double held)
{
    gint64 now_us = sched_now_us(owner->sched);

    owner->share_used = used_by_now(owner, now_us);
    owner->share_updated_us = now_us;
    owner->share_held += held;
}

/* A job's size weighs only with past use: a newcomer's large job waits no longer than a small one
 * would, and an owner of many large jobs still gets no more than the others. */
double share_standing(const Owner *owner, double wanted)
{
    double weight = owner_config(owner)->weight;

    return (owner->share_held + wanted) * share_used(owner) / (weight * weight) +
           (owner->share_held + 1) * USAGE_FLOOR / weight;
}

void share_save(Owner *owner)
{
    if (owner->share_held == owner->share_saved)
        return;
    owner->share_saved = owner->share_held;

    char used[G_ASCII_DTOSTR_BUF_SIZE];
    char held[G_ASCII_DTOSTR_BUF_SIZE];
    g_autofree char *key = g_strdup_printf(RECORD_SHARE "%u", owner->uid);
    g_autofree char *record = g_strdup_printf(
        "%s %" G_GINT64_FORMAT " %s", g_ascii_dtostr(used, sizeof used, owner->share_used),
        owner->share_updated_us, g_ascii_dtostr(held, sizeof held, owner->share_held));

    transaction_put_statistic(owner->sched, key, record);
}

bool share_restore(Sched *sched, const char *uid, const char *record)
{
    Owner *owner = owner_get(sched, (uid_t)g_ascii_strtoull(uid, NULL, 10));
    char *rest;

    owner->share_used = g_ascii_strtod(record, &rest);
    owner->share_updated_us = g_ascii_strtoll(rest, &rest, 10);
    owner->share_held = owner->share_saved = g_ascii_strtod(rest, &rest);
    /* Its jobs have run on since then. What they hold is added again as they are loaded. */
    share_change(owner, -owner->share_held);
    return isfinite(owner->share_used) && !*rest;
}
