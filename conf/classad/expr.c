/* Making, freeing and comparing expressions. */
#include "conf/classad/functions/function.h"
#include "conf/classad/name.h"

#include <math.h>

#define SHARED_INTEGERS 4097

static Expr undefined_node = {.kind = NODE_UNDEFINED};
static Expr error_node = {.kind = NODE_ERROR};
static Number booleans[] = {{{.kind = NODE_BOOL}, {0}}, {{.kind = NODE_BOOL}, {1}}};
static Number integers[SHARED_INTEGERS];

__attribute__((constructor)) static void fill_integers(void)
{
    for (int i = 0; i < SHARED_INTEGERS; i++)
        integers[i] = (Number){{.kind = NODE_INT}, {i}};
}

static void *node_new(NodeKind kind, gsize size)
{
    Expr *expr = g_malloc(size);

    *expr = (Expr){.refs = 1, .kind = (guint8)kind};
    return expr;
}

Expr *expr_new_undefined(void)
{
    return &undefined_node;
}

Expr *expr_new_error(void)
{
    return &error_node;
}

Expr *expr_new_bool(bool boolean)
{
    return &booleans[boolean].expr;
}

Expr *expr_new_int(gint64 integer)
{
    if (integer >= 0 && integer < SHARED_INTEGERS)
        return &integers[integer].expr;
    Number *number = node_new(NODE_INT, sizeof(Number));
    number->integer = integer;
    return &number->expr;
}

Expr *expr_new_real(double real)
{
    Number *number = node_new(NODE_REAL, sizeof(Number));

    number->real = isnan(real) ? NAN : real; /* text has only one NaN */
    return &number->expr;
}

Expr *expr_new_string(const char *string)
{
    gsize size = strlen(string) + 1;
    String *node = node_new(NODE_STRING, sizeof(String) + size);

    memcpy(node->text, string, size);
    return &node->expr;
}

static Builtin builtin_named(const char *name)
{
    static const struct {
        const char *name;
        Builtin builtin;
    } builtins[] = {
        {"MY", BUILTIN_MY},       {"TARGET", BUILTIN_TARGET}, {"self", BUILTIN_SELF},
        {"other", BUILTIN_OTHER}, {"parent", BUILTIN_PARENT}, {"CurrentTime", BUILTIN_CURRENT_TIME},
    };

    for (guint i = 0; i < G_N_ELEMENTS(builtins); i++)
        if (g_ascii_strcasecmp(name, builtins[i].name) == 0)
            return builtins[i].builtin;
    return BUILTIN_NONE;
}

static void rise_above(Expr *expr, const Expr *child)
{
    expr->height = MAX(expr->height, (guint16)(child->height + 1));
}

Expr *expr_new_branch(NodeKind kind, const char *name, const Operand *operands, guint count)
{
    Branch *branch = node_new(kind, sizeof(Branch) + count * sizeof(Operand));

    branch->name = name ? name_new(name) : NULL;
    branch->function = kind == NODE_CALL ? function_find(name) : NULL;
    if (name && kind != NODE_CALL)
        branch->builtin = builtin_named(name);
    branch->count = count;
    for (guint i = 0; i < count; i++) {
        branch->operands[i] = operands[i];
        rise_above(&branch->expr, operands[i].expr);
    }
    return &branch->expr;
}

Expr *expr_new_ad(Ad *ad)
{
    Expr *expr = expr_new_branch(NODE_AD, NULL, NULL, 0);

    ((Branch *)expr)->ad = ad;
    for (guint i = 0; i < ad_own_count(ad); i++)
        rise_above(expr, ad_expr_at(ad, i));
    return expr;
}

Expr *expr_ref(Expr *expr)
{
    if (expr && g_atomic_int_get(&expr->refs))
        g_atomic_int_inc(&expr->refs);
    return expr;
}

void expr_unref(Expr *expr)
{
    if (!expr || !g_atomic_int_get(&expr->refs) || !g_atomic_int_dec_and_test(&expr->refs))
        return;
    if (!expr_is_literal(expr)) {
        const Branch *branch = as_branch(expr);

        for (guint i = 0; i < branch->count; i++)
            expr_unref(operand(expr, i));
        if (branch->name)
            name_unref(branch->name);
        if (expr->kind == NODE_AD)
            ad_unref(branch->ad);
    }
    g_free(expr);
}

gsize expr_bytes(const Expr *expr)
{
    if (!expr || !g_atomic_int_get(&expr->refs))
        return 0;
    if (expr_is_literal(expr))
        return sizeof(Number) + strlen(expr_string(expr) ?: "");

    const Branch *branch = as_branch(expr);
    gsize bytes = sizeof *branch + strlen(branch->name ?: "");
    for (guint i = 0; i < branch->count; i++)
        bytes += sizeof(Operand) + expr_bytes(operand(expr, i));
    return bytes + (expr->kind == NODE_AD ? ad_bytes(branch->ad) : 0);
}

bool expr_is_literal(const Expr *expr)
{
    return expr && expr->kind <= NODE_STRING;
}

const char *expr_string(const Expr *expr)
{
    return expr && expr->kind == NODE_STRING ? ((const String *)expr)->text : NULL;
}

Scope expr_scope(const Expr *expr)
{
    Builtin builtin = expr->kind == NODE_REFERENCE ? as_branch(expr)->builtin : BUILTIN_NONE;

    if (builtin == BUILTIN_MY)
        return SCOPE_MY;
    return builtin == BUILTIN_TARGET ? SCOPE_TARGET : SCOPE_ANY;
}

static bool ads_equal(const Ad *a, const Ad *b)
{
    for (guint i = 0; i < ad_own_count(a); i++)
        if (!expr_equal(ad_expr_at(a, i), ad_get_own(b, ad_name_at(a, i))))
            return false;
    return ad_own_count(a) == ad_own_count(b);
}

static bool branches_equal(const Branch *a, const Branch *b)
{
    if (a->count != b->count || (a->name && !name_equal(a->name, b->name)))
        return false;
    for (guint i = 0; i < a->count; i++)
        if (a->operands[i].op != b->operands[i].op ||
            !expr_equal(a->operands[i].expr, b->operands[i].expr))
            return false;
    return true;
}

bool expr_equal(const Expr *a, const Expr *b)
{
    if (a == b)
        return true;
    if (!a || !b || a->kind != b->kind)
        return false;
    if (a->kind == NODE_STRING)
        return strcmp(expr_string(a), expr_string(b)) == 0;
    if (expr_is_literal(a)) /* reals by their bits */
        return as_number(a)->integer == as_number(b)->integer;
    if (a->kind == NODE_AD)
        return ads_equal(as_branch(a)->ad, as_branch(b)->ad);
    return branches_equal(as_branch(a), as_branch(b));
}
