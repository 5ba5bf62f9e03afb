/* The bytes that one user has in the daemon, against a limit. Any thread may use it. */
#pragma once

#include <glib.h>
#include <stdbool.h>

typedef struct {
    gssize used;
    gssize limit;
} Budget;

#define BUDGET_UNLIMITED G_MAXSSIZE

void budget_add(Budget *budget, gssize bytes);
/* For a holder that keeps its part in `*charged`: makes that `bytes`. */
void budget_charge(Budget *budget, gsize *charged, gsize bytes);
/* The same, and EDQUOT if that was more and does not fit. With no budget, anything does. */
int budget_hold(Budget *budget, gsize *charged, gsize bytes, GError **error);
gssize budget_used(const Budget *budget);
gsize budget_room(const Budget *budget);
/* EDQUOT unless so many more bytes fit. With 0, it tells whether those that are used do. */
int budget_check(const Budget *budget, gsize more, GError **error);
int budget_refuse(const Budget *budget, GError **error);
