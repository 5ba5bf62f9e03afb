#include "conf/jobad.h"
#include "conf/attributes.h"

static void set_parsed(Ad *ad, const char *name, const char *text)
{
    Expr *expr;

    if (text && expr_parse(text, &expr, NULL) == 0)
        ad_set(ad, name, expr);
}

static gpointer parse_implied(gpointer unused G_GNUC_UNUSED)
{
    Ad *ad = ad_new(NULL);

    for (const Attribute *row = attribute_table; row->name; row++)
        set_parsed(ad, row->name, row->implied);
    return ad;
}

Ad *jobad_implied(void)
{
    static GOnce once = G_ONCE_INIT;

    return g_once(&once, parse_implied, NULL);
}

Ad *jobad_new_defaults(void)
{
    Ad *ad = ad_new(jobad_implied());

    for (const Attribute *row = attribute_table; row->name; row++)
        set_parsed(ad, row->name, row->initial);
    return ad;
}

void jobad_inherit(Ad *ad)
{
    while (ad_parent(ad))
        ad = ad_parent(ad);
    if (ad != jobad_implied())
        ad_set_parent(ad, jobad_implied());
}

bool jobad_has_started(const Ad *ad)
{
    return ad_int(ad, ATTR_NumJobStarts, 0) > 0;
}

static void imply(const char *name, Expr *expr, void *ad)
{
    if (ad_get_own(ad, name))
        return;

    g_auto(Value) value = expr_eval(expr, ad, NULL, 0);
    if (value.type == VALUE_INT)
        ad_set_int(ad, name, value.integer);
    else if (value.type == VALUE_REAL)
        ad_set_real(ad, name, value.real);
    else if (value.type == VALUE_STRING)
        ad_set_string(ad, name, value.string);
}

/* Each comes after those that it reads. */
void jobad_imply(Ad *ad)
{
    ad_each_own(jobad_implied(), imply, ad);
}

const char *jobad_unkept(const char *name)
{
    const Attribute *row = attribute_find(name);

    return row && row->kind == KIND_UNKEPT ? row->name : NULL;
}

static const char *const host_variables[] = {
    "HOSTNAME", "TMPDIR", "KRB5CCNAME", "X509_USER_PROXY", "BEARER_TOKEN_FILE", NULL};

void jobad_note_host_variables(Ad *ad, char *const *entries)
{
    g_autoptr(GString) kept = g_string_new(NULL);

    for (const char *const *name = host_variables; entries && *name; name++)
        if (g_environ_getenv((char **)entries, *name))
            g_string_append_printf(kept, kept->len ? ",%s" : "%s", *name);
    if (kept->len > 0)
        ad_set_string(ad, ATTR_KeepVariables, kept->str);
}

bool jobad_inherits_host_variable(const Ad *ad, const char *name)
{
    return g_strv_contains(host_variables, name) &&
           !strstr(ad_string_or_empty(ad, ATTR_KeepVariables), name);
}
