/* What can be told about an expression without evaluating it. */
#include "conf/classad/functions/function.h"

static void collect_clauses(Expr *expr, GPtrArray *clauses)
{
    while (expr->kind == NODE_PARENS)
        expr = operand(expr, 0);
    if (expr->kind == NODE_CHAIN && as_branch(expr)->operands[1].op == OP_AND)
        for (guint i = 0; i < as_branch(expr)->count; i++)
            collect_clauses(operand(expr, i), clauses);
    else
        g_ptr_array_add(clauses, expr_ref(expr));
}

GPtrArray *expr_clauses(Expr *expr)
{
    GPtrArray *clauses = g_ptr_array_new_with_free_func((GDestroyNotify)expr_unref);

    if (expr)
        collect_clauses(expr, clauses);
    return clauses;
}

static Scope scope_of_selection(const Expr *expr)
{
    return expr->kind == NODE_SELECT ? expr_scope(operand(expr, 0)) : SCOPE_ANY;
}

typedef bool (*BranchTest)(const Expr *expr, void *data);

/* The first branch that passes. MY.x and TARGET.x count as one. */
static const Expr *find_branch(const Expr *expr, BranchTest test, void *data)
{
    const Expr *found = NULL;

    if (!expr || expr_is_literal(expr))
        return NULL;
    if (test(expr, data))
        return expr;
    const Branch *branch = as_branch(expr);
    if (expr->kind == NODE_AD)
        for (guint i = 0; !found && i < ad_own_count(branch->ad); i++)
            found = find_branch(ad_expr_at(branch->ad, i), test, data);
    else if (scope_of_selection(expr) == SCOPE_ANY)
        for (guint i = 0; !found && i < branch->count; i++)
            found = find_branch(operand(expr, i), test, data);
    return found;
}

typedef struct {
    ReferenceVisitor visit;
    void *data;
} Visit;

static bool is_reference(const Expr *expr, G_GNUC_UNUSED void *data)
{
    return scope_of_selection(expr) != SCOPE_ANY || expr->kind == NODE_REFERENCE;
}

bool expr_has_references(const Expr *expr)
{
    return find_branch(expr, is_reference, NULL);
}

static bool visit_reference(const Expr *expr, void *data)
{
    const Visit *visit = data;

    if (is_reference(expr, NULL))
        visit->visit(scope_of_selection(expr), as_branch(expr)->name, visit->data);
    return false;
}

void expr_each_reference(const Expr *expr, ReferenceVisitor visit, void *data)
{
    find_branch(expr, visit_reference, &(Visit){visit, data});
}

static Builtin builtin_of(const Expr *expr)
{
    return as_branch(expr)->name && expr->kind != NODE_CALL ? as_branch(expr)->builtin
                                                            : BUILTIN_NONE;
}

static guint flags_of(const Expr *expr)
{
    const Function *function = expr->kind == NODE_CALL ? as_branch(expr)->function : NULL;

    return function ? function->flags : 0;
}

static bool is_volatile(const Expr *expr, G_GNUC_UNUSED void *data)
{
    return builtin_of(expr) == BUILTIN_CURRENT_TIME || flags_of(expr) & VOLATILE ||
           (flags_of(expr) & DEFAULTS_TO_NOW && as_branch(expr)->count == 0);
}

bool expr_is_volatile(const Expr *expr)
{
    return find_branch(expr, is_volatile, NULL);
}

/* A nested ad passes on the names that it lacks, so Limits.x can reach MY.x. */
static bool is_opaque(const Expr *expr, G_GNUC_UNUSED void *data)
{
    Builtin builtin = builtin_of(expr);

    if (expr->kind == NODE_SELECT && scope_of_selection(expr) == SCOPE_ANY)
        return true;
    return (builtin != BUILTIN_NONE && builtin != BUILTIN_CURRENT_TIME) || flags_of(expr) & OPAQUE;
}

bool expr_is_opaque(const Expr *expr)
{
    return find_branch(expr, is_opaque, NULL);
}

static bool is_unknown_call(const Expr *expr, G_GNUC_UNUSED void *data)
{
    return expr->kind == NODE_CALL && !as_branch(expr)->function;
}

const char *expr_unknown_function(const Expr *expr)
{
    const Expr *call = find_branch(expr, is_unknown_call, NULL);

    return call ? as_branch(call)->name : NULL;
}
