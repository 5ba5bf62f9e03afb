/* Who may spend the store's reserve when its disk is full. */
#pragma once

#include "sched/core/model.h"

/* Of the coming commit: the daemon's own changes may, and writes that stop or drop jobs. */
bool room_is_deserved(const Sched *sched);
