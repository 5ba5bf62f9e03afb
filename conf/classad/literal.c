/* Reading and writing an ad's literal attributes as C values. */
#include "conf/classad/node.h"

void ad_set_int(Ad *ad, const char *name, gint64 integer)
{
    ad_set(ad, name, expr_new_int(integer));
}

void ad_set_real(Ad *ad, const char *name, double real)
{
    ad_set(ad, name, expr_new_real(real));
}

void ad_set_bool(Ad *ad, const char *name, bool boolean)
{
    ad_set(ad, name, expr_new_bool(boolean));
}

void ad_set_string(Ad *ad, const char *name, const char *string)
{
    ad_set(ad, name, expr_new_string(string));
}

gint64 ad_int(const Ad *ad, const char *name, gint64 fallback)
{
    const Expr *expr = ad_get(ad, name);

    return expr && expr->kind == NODE_INT ? as_number(expr)->integer : fallback;
}

double ad_real(const Ad *ad, const char *name, double fallback)
{
    const Expr *expr = ad_get(ad, name);

    if (expr && expr->kind == NODE_INT)
        return (double)as_number(expr)->integer;
    return expr && expr->kind == NODE_REAL ? as_number(expr)->real : fallback;
}

bool ad_bool(const Ad *ad, const char *name, bool fallback)
{
    const Expr *expr = ad_get(ad, name);

    return expr && expr->kind == NODE_BOOL ? as_number(expr)->integer != 0 : fallback;
}

const char *ad_string(const Ad *ad, const char *name)
{
    return expr_string(ad_get(ad, name));
}

const char *ad_string_or_empty(const Ad *ad, const char *name)
{
    return ad_string(ad, name) ?: "";
}

Expr *ad_defined(const Ad *ad, const char *name)
{
    g_autoptr(Expr) undefined = expr_new_undefined();
    Expr *expr = ad_get(ad, name);

    return expr_equal(expr, undefined) ? NULL : expr;
}
