#include "sched/core/references.h"

#include "conf/attributes.h"

bool references_is_of_host(const char *name)
{
    return g_ascii_strcasecmp(name, ATTR_FreeMemory) == 0 ||
           g_ascii_strcasecmp(name, ATTR_LoadAvg) == 0 ||
           g_ascii_strcasecmp(name, ATTR_TotalLoadAvg) == 0;
}

static void remember(Scope scope G_GNUC_UNUSED, const char *name, void *data)
{
    References *references = data;

    if (references_contain(references, name))
        return;
    references->is_volatile |= references_is_of_host(name);
    if (!references->names) {
        references->names = g_ptr_array_new_with_free_func(g_free);
        references->seen = g_hash_table_new(g_str_hash, g_str_equal);
    }
    char *folded = g_ascii_strdown(name, -1);
    g_ptr_array_add(references->names, folded);
    g_hash_table_add(references->seen, folded);
}

static void scan(References *references, const Expr *expr)
{
    if (!expr || expr_is_literal(expr))
        return;
    references->is_volatile |= expr_is_volatile(expr);
    references->is_opaque |= expr_is_opaque(expr);
    expr_each_reference(expr, remember, references);
}

static void follow(References *references, const Ad *ad)
{
    for (; references->followed < references_count(references); references->followed++)
        if (ad)
            scan(references, ad_get(ad, references->names->pdata[references->followed]));
}

void references_add_expr(References *references, const Ad *ad, const Expr *expr)
{
    scan(references, expr);
    follow(references, ad);
}

void references_add_name(References *references, const Ad *ad, const char *name)
{
    remember(SCOPE_ANY, name, references);
    follow(references, ad);
}

guint references_count(const References *references)
{
    return references->names ? references->names->len : 0;
}

bool references_contain(const References *references, const char *name)
{
    if (!references->seen)
        return false;

    g_autofree char *folded = g_ascii_strdown(name, -1);
    return g_hash_table_contains(references->seen, folded);
}

void references_clear(References *references)
{
    g_clear_pointer(&references->seen, g_hash_table_destroy);
    g_clear_pointer(&references->names, g_ptr_array_unref);
    *references = (References){0};
}
