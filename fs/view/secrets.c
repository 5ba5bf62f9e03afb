#include "fs/view/secrets.h"

static const char *const secrets[] = {"Environment", "Env"};

bool secrets_are_open_to(const Call *call, uid_t owner)
{
    return owner == call->caller.user || sched_is_administrator(call->sched, call->caller.user);
}

bool secrets_include(const char *name)
{
    for (guint i = 0; i < G_N_ELEMENTS(secrets); i++)
        if (g_ascii_strcasecmp(name + (*name == '+'), secrets[i]) == 0)
            return true;
    return false;
}

static void note_secret(Scope scope G_GNUC_UNUSED, const char *name, void *found)
{
    *(bool *)found |= secrets_include(name);
}

bool secrets_may_be_read_by(const Expr *expr)
{
    bool found = expr_is_opaque(expr);

    expr_each_reference(expr, note_secret, &found);
    return found;
}

bool secrets_are_in(const Ad *ad)
{
    for (guint i = 0; i < G_N_ELEMENTS(secrets); i++)
        if (ad_get(ad, secrets[i]))
            return true;
    return false;
}

void secrets_remove(Ad *ad)
{
    for (guint i = 0; i < G_N_ELEMENTS(secrets); i++)
        ad_remove(ad, secrets[i]);
}

Ad *secrets_visible_ad(const Call *call, const Job *job)
{
    Ad *ad = job_public_ad(job);

    if (!secrets_are_open_to(call, job_owner(job)))
        secrets_remove(ad);
    return ad;
}
