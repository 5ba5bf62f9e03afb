/* One evaluation, as the built-in functions see it. */
#pragma once

#include "conf/classad/value.h"

/* What copying one attribute of an ad costs. */
#define STEPS_PER_ATTRIBUTE 8

typedef struct {
    const Ad *my;
    const Ad *target;
    const Ad *context; /* a nested ad that sees the other side, as evalInEachContext() has it */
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
/* Evaluates the first operand of `choices`, and then only the second or the third. */
Value evaluate_choice(Evaluation *evaluation, const Expr *choices, const Ad *scope);

/* A reference to the expression that a name or a selection leads to, or NULL. */
Expr *referent(Evaluation *evaluation, const Expr *reference, const Ad *scope);
