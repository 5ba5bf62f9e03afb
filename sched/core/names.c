/* Jobs by name. Each owner has names of their own, so one name may have several bearers. */
#include "sched/core/names.h"

static GSList *bearers_of(const Sched *sched, const char *name)
{
    return g_hash_table_lookup(sched->by_name, name);
}

static void set_bearers(Sched *sched, const char *name, GSList *bearers)
{
    if (bearers)
        g_hash_table_insert(sched->by_name, g_strdup(name), bearers);
    else
        g_hash_table_remove(sched->by_name, name);
}

void names_reindex(Job *job)
{
    Sched *sched = job_sched(job);
    const char *name = job->dropped ? NULL : job_name(job);

    if (g_strcmp0(name, job->indexed_name) == 0)
        return;
    if (job->indexed_name)
        set_bearers(sched, job->indexed_name,
                    g_slist_remove(bearers_of(sched, job->indexed_name), job));
    g_free(job->indexed_name);
    job->indexed_name = g_strdup(name);
    if (name)
        set_bearers(sched, name, g_slist_prepend(bearers_of(sched, name), job));
}

static void free_bearers(gpointer name G_GNUC_UNUSED, gpointer bearers, gpointer data G_GNUC_UNUSED)
{
    g_slist_free(bearers);
}

void names_clear(Sched *sched)
{
    g_hash_table_foreach(sched->by_name, free_bearers, NULL);
    g_hash_table_destroy(sched->by_name);
}

bool name_is_shared(const Sched *sched, const char *name)
{
    return g_slist_nth(bearers_of(sched, name), 1) != NULL;
}

Job *queue_find_named(Sched *sched, uid_t owner, const char *name)
{
    for (GSList *each = bearers_of(sched, name); each; each = each->next)
        if (job_owner(each->data) == owner)
            return each->data;
    return NULL;
}

Job *queue_lookup(Sched *sched, uid_t user, const char *id_or_name)
{
    JobId id;

    if (job_id_parse(id_or_name, &id))
        return queue_find(sched, id);

    GSList *bearers = bearers_of(sched, id_or_name);
    return bearers && !bearers->next ? bearers->data : queue_find_named(sched, user, id_or_name);
}

const char *job_name_for(const Job *job, uid_t user)
{
    const char *name = job_name(job);

    return name && (user == job->owner->uid || !name_is_shared(job_sched(job), name)) ? name : NULL;
}
