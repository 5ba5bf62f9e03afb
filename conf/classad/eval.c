/* Evaluation: scopes, the operators that skip operands, and the limits on work.
 *
 * Cycles need no bookkeeping of their own: they run into the limit on depth. */
#include "conf/classad/bounds.h"
#include "conf/classad/functions/function.h"
#include "conf/classad/operators.h"

bool spend(Evaluation *evaluation, gsize steps)
{
    evaluation->steps += steps;
    return evaluation->steps <= EVAL_MAX_STEPS;
}

bool spend_bytes(Evaluation *evaluation, gsize bytes)
{
    return spend(evaluation, bytes / EVAL_BYTES_PER_STEP);
}

Value abandon(Evaluation *evaluation)
{
    spend(evaluation, EVAL_MAX_STEPS + 1);
    return ERROR_VALUE;
}

static Value paid_copy(Evaluation *evaluation, const Value *value)
{
    if (value->type == VALUE_STRING && !spend_bytes(evaluation, strlen(value->string)))
        return ERROR_VALUE;
    return value_copy(value);
}

static const Ad *outermost(Evaluation *evaluation, const Ad *scope)
{
    while (scope && ad_enclosing(scope) && spend(evaluation, 1))
        scope = ad_enclosing(scope);
    return scope;
}

static const Ad *opposite(Evaluation *evaluation, const Ad *scope)
{
    return outermost(evaluation, scope) == evaluation->my ? evaluation->target : evaluation->my;
}

/* Looks in `*scope` and the ads around it. */
static const Expr *look_outward(Evaluation *evaluation, const char *name, const Ad **scope)
{
    gsize length = strlen(name);

    for (const Ad *ad = *scope; ad; ad = ad_enclosing(ad)) {
        const Expr *expr = ad_get(ad, name);

        if (!spend_bytes(evaluation, length + EVAL_BYTES_PER_STEP))
            break;
        if (expr) {
            *scope = ad;
            return expr;
        }
    }
    return NULL;
}

/* A name without a prefix. Outside nested ads, it may be the other side's. */
static const Expr *resolve(Evaluation *evaluation, const char *name, const Ad **scope)
{
    const Expr *expr = look_outward(evaluation, name, scope);

    if (expr || (ad_enclosing(*scope) && *scope != evaluation->context))
        return expr;
    const Ad *other = opposite(evaluation, *scope);
    expr = look_outward(evaluation, name, &other);
    if (expr)
        *scope = other;
    return expr;
}

static const Ad *builtin_ad(Evaluation *evaluation, Builtin builtin, const Ad *scope)
{
    switch (builtin) {
    case BUILTIN_MY:
    case BUILTIN_SELF:
        return scope;
    case BUILTIN_TARGET:
    case BUILTIN_OTHER:
        return opposite(evaluation, scope);
    case BUILTIN_PARENT:
        return scope ? ad_enclosing(scope) : NULL;
    default:
        return NULL;
    }
}

static Value evaluate_builtin(Evaluation *evaluation, Builtin builtin, const Ad *scope)
{
    if (builtin == BUILTIN_CURRENT_TIME)
        return value_int(evaluation->now);
    const Ad *ad = builtin_ad(evaluation, builtin, scope);
    return ad ? value_take_ad(ad_ref((Ad *)ad)) : UNDEFINED_VALUE;
}

static Value evaluate_reference(Evaluation *evaluation, const Branch *reference, const Ad *scope)
{
    const Expr *expr = resolve(evaluation, reference->name, &scope);

    return expr ? evaluate(evaluation, expr, scope)
                : evaluate_builtin(evaluation, reference->builtin, scope);
}

static Value select_from_ad(Evaluation *evaluation, const Ad *ad, const char *name, Builtin builtin)
{
    if (!ad)
        return UNDEFINED_VALUE;
    const Expr *expr = look_outward(evaluation, name, &ad);
    return expr ? evaluate(evaluation, expr, ad) : evaluate_builtin(evaluation, builtin, ad);
}

/* From a list, selects from each item. */
static Value select_from(Evaluation *evaluation, const Value *base, const Branch *selection)
{
    if (base->type == VALUE_AD)
        return select_from_ad(evaluation, base->ad, selection->name, selection->builtin);
    if (base->type != VALUE_LIST)
        return base->type == VALUE_UNDEFINED ? UNDEFINED_VALUE : ERROR_VALUE;
    if (evaluation->depth >= EVAL_MAX_DEPTH || !spend(evaluation, base->list->count))
        return abandon(evaluation);
    Value selected = value_new_list(base->list->count);
    evaluation->depth++;
    for (guint i = 0; i < base->list->count; i++) {
        g_auto(Value) item = evaluate_item(evaluation, base, i);
        selected.list->items[i] = select_from(evaluation, &item, selection);
    }
    evaluation->depth--;
    return selected;
}

static Value evaluate_selection(Evaluation *evaluation, const Branch *selection, const Ad *scope)
{
    const Expr *base = selection->operands[0].expr;

    /* Before a dot, no attribute can hide MY or TARGET. */
    if (expr_scope(base) != SCOPE_ANY)
        return select_from_ad(evaluation, builtin_ad(evaluation, as_branch(base)->builtin, scope),
                              selection->name, selection->builtin);
    g_auto(Value) value = evaluate(evaluation, base, scope);
    return select_from(evaluation, &value, selection);
}

Expr *referent(Evaluation *evaluation, const Expr *reference, const Ad *scope)
{
    const char *name = as_branch(reference)->name;

    if (reference->kind == NODE_REFERENCE)
        return expr_ref((Expr *)resolve(evaluation, name, &scope));
    g_auto(Value) base = evaluate(evaluation, operand(reference, 0), scope);
    const Ad *ad = base.type == VALUE_AD ? base.ad : NULL;
    return expr_ref((Expr *)look_outward(evaluation, name, &ad));
}

Value evaluate_item(Evaluation *evaluation, const Value *list, guint index)
{
    if (list->list->source)
        return evaluate(evaluation, operand(list->list->source, index), list->list->scope);
    return spend(evaluation, 1) ? paid_copy(evaluation, &list->list->items[index]) : ERROR_VALUE;
}

static Value evaluate_subscript(Evaluation *evaluation, const Expr *expr, const Ad *scope)
{
    g_auto(Value) base = evaluate(evaluation, operand(expr, 0), scope);
    g_auto(Value) index = evaluate(evaluation, operand(expr, 1), scope);

    if (base.type == VALUE_AD && index.type == VALUE_STRING)
        return ad_get(base.ad, index.string)
                   ? select_from_ad(evaluation, base.ad, index.string, BUILTIN_NONE)
                   : UNDEFINED_VALUE;
    if (index.type == VALUE_INT && index.integer >= 0 && index.integer < value_list_length(&base))
        return evaluate_item(evaluation, &base, (guint)index.integer);
    if (base.type == VALUE_ERROR || index.type == VALUE_ERROR)
        return ERROR_VALUE;
    return base.type == VALUE_UNDEFINED || index.type == VALUE_UNDEFINED ? UNDEFINED_VALUE
                                                                         : ERROR_VALUE;
}

static Value evaluate_condition(Evaluation *evaluation, const Expr *expr, const Ad *scope)
{
    g_auto(Value) value = evaluate(evaluation, expr, scope);

    return condition_of(&value);
}

static Value evaluate_logic(Evaluation *evaluation, const Branch *chain, const Ad *scope)
{
    bool decisive = chain->operands[1].op == OP_OR;
    Value result = value_bool(!decisive);

    for (guint i = 0; i < chain->count; i++) {
        Value truth = evaluate_condition(evaluation, chain->operands[i].expr, scope);

        if (truth.type == VALUE_UNDEFINED)
            result = truth;
        else if (truth.type == VALUE_ERROR || truth.boolean == decisive)
            return truth;
    }
    return result;
}

static Value evaluate_fallback(Evaluation *evaluation, const Expr *expr, const Ad *scope)
{
    Value first = evaluate(evaluation, operand(expr, 0), scope);

    return first.type == VALUE_UNDEFINED ? evaluate(evaluation, operand(expr, 1), scope) : first;
}

static Value evaluate_chain(Evaluation *evaluation, const Branch *chain, const Ad *scope)
{
    Operator first = chain->operands[1].op;

    if (first == OP_AND || first == OP_OR)
        return evaluate_logic(evaluation, chain, scope);
    if (first == OP_ELVIS)
        return evaluate_fallback(evaluation, &chain->expr, scope);
    Value result = evaluate(evaluation, chain->operands[0].expr, scope);
    for (guint i = 1; i < chain->count && spend(evaluation, 0); i++) {
        g_auto(Value) left = result;
        g_auto(Value) right = evaluate(evaluation, chain->operands[i].expr, scope);

        result = operate(chain->operands[i].op, &left, &right);
    }
    return result;
}

Value evaluate_choice(Evaluation *evaluation, const Expr *choices, const Ad *scope)
{
    Value truth = evaluate_condition(evaluation, operand(choices, 0), scope);

    if (truth.type != VALUE_BOOL)
        return truth;
    return evaluate(evaluation, operand(choices, truth.boolean ? 1 : 2), scope);
}

static Value evaluate_branch(Evaluation *evaluation, const Expr *expr, const Ad *scope)
{
    const Branch *branch = as_branch(expr);

    switch (expr->kind) {
    case NODE_REFERENCE:
        return evaluate_reference(evaluation, branch, scope);
    case NODE_ABSOLUTE: /* names the ad around both sides of a match, which has no attributes */
        return UNDEFINED_VALUE;
    case NODE_SELECT:
        return evaluate_selection(evaluation, branch, scope);
    case NODE_SUBSCRIPT:
        return evaluate_subscript(evaluation, expr, scope);
    case NODE_UNARY: {
        g_auto(Value) value = evaluate(evaluation, operand(expr, 0), scope);
        return operate_unary(branch->operands[0].op, &value);
    }
    case NODE_CHAIN:
        return evaluate_chain(evaluation, branch, scope);
    case NODE_CONDITIONAL:
        return evaluate_choice(evaluation, expr, scope);
    case NODE_FALLBACK:
        return evaluate_fallback(evaluation, expr, scope);
    case NODE_CALL:
        return function_call(evaluation, branch, scope);
    case NODE_LIST:
        return value_new_lazy_list(expr, scope);
    case NODE_AD:
        spend(evaluation, STEPS_PER_ATTRIBUTE * (gsize)ad_own_count(branch->ad));
        return value_take_ad(ad_new_nested(branch->ad, scope));
    default:
        return evaluate(evaluation, operand(expr, 0), scope);
    }
}

Value evaluate(Evaluation *evaluation, const Expr *expr, const Ad *scope)
{
    if (!spend(evaluation, 1) || evaluation->depth >= EVAL_MAX_DEPTH)
        return abandon(evaluation);
    if (expr_is_literal(expr)) {
        Value literal = value_borrow_literal(expr);
        return paid_copy(evaluation, &literal);
    }
    evaluation->depth++;
    Value value = evaluate_branch(evaluation, expr, scope);
    evaluation->depth--;
    return value;
}

/* Evaluates the items of lists, and charges for ads by their text, which the caller may print. */
static void settle(Evaluation *evaluation, Value *value)
{
    if (value->type == VALUE_AD)
        g_free(text_of(evaluation, value));
    if (value->type != VALUE_LIST)
        return;
    if (evaluation->depth >= EXPR_MAX_NESTING || !spend(evaluation, value->list->count)) {
        abandon(evaluation);
        return;
    }
    g_auto(Value) list = *value;
    *value = value_new_list(list.list->count);
    evaluation->depth++;
    for (guint i = 0; i < list.list->count; i++) {
        value->list->items[i] = evaluate_item(evaluation, &list, i);
        settle(evaluation, &value->list->items[i]);
    }
    evaluation->depth--;
}

Value expr_eval_counted(const Expr *expr, const Ad *my, const Ad *target, gint64 now, gsize *steps)
{
    if (!expr)
        return UNDEFINED_VALUE;
    if (expr_is_literal(expr)) {
        Value literal = value_borrow_literal(expr);
        return value_copy(&literal);
    }
    /* The two sides are told apart by their ads, so there has to be a first one. */
    g_autoptr(Ad) empty = my ? NULL : ad_new(NULL);
    Evaluation evaluation = {.my = my ? my : empty, .target = target, .now = now};
    g_auto(Value) value = evaluate(&evaluation, expr, evaluation.my);

    settle(&evaluation, &value);
    *steps += MIN(evaluation.steps, EVAL_MAX_STEPS);
    return spend(&evaluation, 0) ? value_steal(&value) : ERROR_VALUE;
}

Value expr_eval(const Expr *expr, const Ad *my, const Ad *target, gint64 now)
{
    return expr_eval_counted(expr, my, target, now, &(gsize){0});
}

bool expr_holds(const Expr *expr, const Ad *my, const Ad *target, gint64 now)
{
    g_auto(Value) value = expr_eval(expr, my, target, now);

    return value_is_true(&value);
}

Value ad_eval(const Ad *my, const char *name, const Ad *target, gint64 now)
{
    return expr_eval(ad_get(my, name), my, target, now);
}
