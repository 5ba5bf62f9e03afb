/* The machine's CPUs and memory as they were written to the tree. Like an edit to a slot, such a
 * size lasts until the configuration of it changes. The rest is in sched/control.h. */
#pragma once

#include "sched/core/model.h"

/* After a load, a reload or an undo: makes the machine anew if it has another size. */
void machine_follow_size(Sched *sched);
