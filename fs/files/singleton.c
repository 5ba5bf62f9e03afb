#include "fs/files/singleton.h"

#include "conf/attributes.h"
#include "sched/job.h"

static char *find_namesakes(Sched *sched, uid_t owner, const char *name)
{
    static const JobState states[] = {JOB_IDLE, JOB_RUNNING, JOB_SUSPENDED, JOB_HELD};
    GString *ids = g_string_new(NULL);

    for (guint i = 0; i < G_N_ELEMENTS(states); i++)
        for (const Job *job = queue_next(sched, JOB_ID_NONE, states[i], owner); job;
             job = queue_next(sched, job_id(job), states[i], owner))
            if (g_strcmp0(ad_string(job_ad(job), ATTR_SlurmJobName), name) == 0)
                g_string_append_printf(ids, " %s", job_id_text(job_id(job)).text);
    return g_string_free(ids, FALSE);
}

void singleton_resolve(Sched *sched, const Description *description, char **found)
{
    const Ad *ad = description->ad;
    const char *name = ad_string(ad, ATTR_SlurmJobName);

    if (!name || !strstr(ad_string_or_empty(ad, ATTR_SlurmDependency), "singleton"))
        return;
    if (!*found)
        *found = find_namesakes(sched, description->context->uid, name);

    g_autofree char *list = g_strconcat(ad_string_or_empty(ad, ATTR_AfterAny), *found, NULL);
    if (**found)
        ad_set_string((Ad *)ad, ATTR_AfterAny, list);
}
