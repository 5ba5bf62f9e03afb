/* Which clauses of one condition stand between one job and one slot. */
#include "sched/why/clauses.h"

Condition condition_requirements(const Job *job, Slot *slot, View view)
{
    const Sched *sched = job_sched(job);

    return (Condition){job->ad, slot_view(sched->machine, slot, view),
                       ad_get(job->ad, ATTR_Requirements), sched_date_s(sched)};
}

Condition condition_start(const Job *job, Slot *slot, View view)
{
    const Sched *sched = job_sched(job);
    const Ad *offer = slot_view(sched->machine, slot, view);

    return (Condition){offer, fit_asking(job, view), ad_get(offer, ATTR_Start),
                       sched_date_s(sched)};
}

static bool depends_on_time(const Condition *condition, const Expr *clause)
{
    g_auto(References) mine = {0};
    g_auto(References) theirs = {0};

    references_add_expr(&mine, condition->my, clause);
    for (guint i = 0; i < references_count(&mine); i++)
        references_add_name(&theirs, condition->target, mine.names->pdata[i]);
    return mine.is_volatile || theirs.is_volatile;
}

/* From the least to blame to the most. */
typedef enum {
    CLAUSE_TRUE,
    CLAUSE_FALSE_FOR_NOW,
    CLAUSE_FALSE,
    CLAUSE_UNDEFINED,
    CLAUSE_ERROR,
} Truth;

static Truth judge(const Condition *condition, const Expr *clause)
{
    g_auto(Value) value = expr_eval(clause, condition->my, condition->target, condition->now);
    double number;

    if (value_is_true(&value))
        return CLAUSE_TRUE;
    if (value_as_real(&value, &number))
        return depends_on_time(condition, clause) ? CLAUSE_FALSE_FOR_NOW : CLAUSE_FALSE;
    return value.type == VALUE_UNDEFINED ? CLAUSE_UNDEFINED : CLAUSE_ERROR;
}

static Expr *worst_clause(const Condition *condition, Truth *truth)
{
    g_autoptr(GPtrArray) clauses = expr_clauses(condition->expr);
    Expr *worst = condition->expr;

    *truth = CLAUSE_TRUE;
    for (guint i = 0; i < clauses->len; i++) {
        Truth each = judge(condition, clauses->pdata[i]);
        if (each > *truth) {
            *truth = each;
            worst = clauses->pdata[i];
        }
    }
    return expr_ref(worst);
}

bool condition_may_come_true(Condition condition)
{
    Truth truth;

    expr_unref(worst_clause(&condition, &truth));
    return truth <= CLAUSE_FALSE_FOR_NOW;
}

char *condition_blame(Condition condition)
{
    Truth truth;
    g_autoptr(Expr) clause = worst_clause(&condition, &truth);
    g_autofree char *text = expr_text(clause);

    if (expr_is_literal(clause))
        return g_strdup_printf("it is set to %.300s", text);
    return g_strdup_printf("%.300s is %s", text,
                           truth == CLAUSE_UNDEFINED ? "undefined"
                           : truth == CLAUSE_ERROR   ? "an error"
                                                     : "false");
}

char *condition_relaxed(Condition condition)
{
    g_autoptr(GPtrArray) clauses = expr_clauses(condition.expr);
    GString *kept = g_string_new(NULL);

    for (guint i = 0; i < clauses->len; i++) {
        if (judge(&condition, clauses->pdata[i]) > CLAUSE_FALSE_FOR_NOW)
            continue;
        g_autofree char *text = expr_text(clauses->pdata[i]);
        bool may_bind_loosely = strstr(text, "||") || strchr(text, '?');
        g_string_append(kept, kept->len ? " && " : "");
        g_string_append_printf(kept, may_bind_loosely ? "(%s)" : "%s", text);
    }
    return g_string_free(kept->len ? kept : g_string_append(kept, "true"), FALSE);
}
