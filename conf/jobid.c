#include "conf/jobid.h"

#include <stdio.h>

JobIdText job_id_text(JobId id)
{
    JobIdText result;

    snprintf(result.text, sizeof result.text, "%u.%u", job_id_cluster(id), job_id_proc(id));
    return result;
}

bool job_id_parse(const char *text, JobId *id)
{
    char *dot;
    guint64 cluster = g_ascii_strtoull(text, &dot, 10);

    if (*dot != '.' || cluster == 0 || cluster > JOB_ID_PART_MAX)
        return false;
    guint64 proc = g_ascii_strtoull(dot + 1, NULL, 10);
    if (proc > JOB_ID_PART_MAX)
        return false;
    *id = job_id_make((guint32)cluster, (guint32)proc);
    return strcmp(job_id_text(*id).text, text) == 0;
}

int job_id_compare(gconstpointer a, gconstpointer b)
{
    JobId left = *(const JobId *)a;
    JobId right = *(const JobId *)b;

    return (left > right) - (left < right);
}
