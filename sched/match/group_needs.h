/* What the slots make of a group, as its first job shows. */
#pragma once

#include "sched/match/group.h"

/* Sets its rank, share and needs. False if no slot would take it, now or when empty. */
bool group_find_needs(Group *group);

static inline guint32 needs_amount(gint64 amount)
{
    return (guint32)CLAMP(amount, 0, G_MAXUINT32 - 1);
}
