/* Fair share: owners take turns by what they hold now and what they have used lately. */
#pragma once

#include "sched/match/machine.h"

/* CPUs, or the CPUs' worth of memory or of GPUs if that is more. */
double share_of(const Machine *machine, const Resources *held);
void share_change(Owner *owner, double held);
/* The decayed average of what it has held. */
double share_used(const Owner *owner);
/* The owner with the lower standing goes first. `wanted` is the share of its next job. */
double share_standing(const Owner *owner, double wanted);

/* Does nothing while the owner holds what it held at the last save, from which the rest follows. */
void share_save(Owner *owner);
bool share_restore(Sched *sched, const char *uid, const char *record);
