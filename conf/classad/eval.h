/* One evaluation, as the built-in functions see it. */
#pragma once

#include "conf/classad/value.h"

typedef struct {
    const Ad *my;
    const Ad *target;
    gint64 now;
    gsize steps;
    guint depth;
} Evaluation;

/* Each is false once the evaluation is over its limits. It then ends as `error`, whatever the
 * caller returns, so callers look only to stop early. */
bool spend(Evaluation *evaluation, gsize steps);
bool spend_bytes(Evaluation *evaluation, gsize bytes);
Value abandon(Evaluation *evaluation);

/* `scope` is the ad that the expression stands in. */
Value evaluate(Evaluation *evaluation, const Expr *expr, const Ad *scope);
Value evaluate_item(Evaluation *evaluation, const Value *list, guint index);
/* Evaluates only the one of `choices` that `test` picks. */
Value evaluate_choice(Evaluation *evaluation, const Expr *choices, const Ad *scope);

/* The attribute that a name without a prefix means, or NULL. Moves `scope` to the ad that has it.
 */
const Expr *resolve(Evaluation *evaluation, const char *name, const Ad **scope);
