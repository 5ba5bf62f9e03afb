
#include "sched/core/model.h"

/* NULL past the last. The first is a digest of the environment, against which guesses could be
 * tried. */
static const char *secret(guint index)
{
    if (index == 0)
        return NOTE_POOL_PROCESS;

    const Attribute *row = attributes_with(IS_SECRET)[index - 1];
    return row ? row->name : NULL;
}

bool secrets_are_open_to(const Sched *sched, uid_t user, uid_t owner)
{
    return user == owner || sched_is_administrator(sched, user);
}

bool secrets_include(const char *name)
{
    for (guint i = 0; secret(i); i++)
        if (g_ascii_strcasecmp(name + (*name == '+'), secret(i)) == 0)
            return true;
    return false;
}

bool secrets_are_in(const Ad *ad)
{
    for (guint i = 0; secret(i); i++)
        if (ad_get(ad, secret(i)))
            return true;
    return false;
}

Ad *secrets_hidden(const Ad *ad)
{
    if (!secrets_are_in(ad))
        return ad_ref((Ad *)ad);

    Ad *hidden = ad_new((Ad *)ad);
    for (guint i = 0; secret(i); i++)
        ad_set(hidden, secret(i), expr_new_undefined());
    return hidden;
}

Ad *job_ad_seen_by(const Job *job, uid_t user)
{
    g_autoptr(Ad) ad = job_current_ad(job);

    return secrets_are_open_to(job_sched(job), user, job->owner->uid) ? ad_ref(ad)
                                                                      : secrets_hidden(ad);
}

Ad *job_public_ad_seen_by(const Job *job, uid_t user)
{
    Ad *ad = job_public_ad(job);

    if (!secrets_are_open_to(job_sched(job), user, job->owner->uid))
        for (guint i = 0; secret(i); i++)
            ad_remove(ad, secret(i));
    return ad;
}
