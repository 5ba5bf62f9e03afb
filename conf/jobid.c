#include "conf/jobid.h"

#include "conf/decimal.h"

JobIdText job_id_text(JobId id)
{
    JobIdText result;
    char *dot = decimal_write(result.text, job_id_cluster(id));

    *dot = '.';
    *decimal_write(dot + 1, job_id_proc(id)) = '\0';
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
