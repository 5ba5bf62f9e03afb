#include "conf/budget.h"

#include "conf/refusal.h"

static gssize limit_of(const Budget *budget)
{
    return __atomic_load_n(&budget->limit, __ATOMIC_RELAXED);
}

void budget_add(Budget *budget, gssize bytes)
{
    __atomic_fetch_add(&budget->used, bytes, __ATOMIC_RELAXED);
}

void budget_charge(Budget *budget, gsize *charged, gsize bytes)
{
    if (bytes != *charged)
        budget_add(budget, (gssize)bytes - (gssize)*charged);
    *charged = bytes;
}

int budget_hold(Budget *budget, gsize *charged, gsize bytes, GError **error)
{
    bool grows = bytes > *charged;

    if (!budget)
        return 0;
    budget_charge(budget, charged, bytes);
    return grows ? budget_check(budget, 0, error) : 0;
}

gssize budget_used(const Budget *budget)
{
    return __atomic_load_n(&budget->used, __ATOMIC_RELAXED);
}

gsize budget_room(const Budget *budget)
{
    gssize room = limit_of(budget) - budget_used(budget);

    return (gsize)MAX(room, 0);
}

int budget_check(const Budget *budget, gsize more, GError **error)
{
    return budget_used(budget) + (gssize)more > limit_of(budget) ? budget_refuse(budget, error) : 0;
}

int budget_refuse(const Budget *budget, GError **error)
{
    return refuse_with_cure(error, EDQUOT,
                            "delete some jobs, finished ones too, or keep large values in files",
                            "this would go past the %zd MiB that one user may have in the queue "
                            "(limits.bytes_per_user)",
                            limit_of(budget) >> 20);
}
