
#include "conf/backport.h"
#include "sched/core/edit.h"
#include "sched/core/value.h"

static void note_extra(Scope scope G_GNUC_UNUSED, const char *name, void *found)
{
    *(bool *)found |=
        !g_ascii_strcasecmp(name, ATTR_State) || !g_ascii_strcasecmp(name, ATTR_JobId);
}

int where_parse(const char *text, Where **where, GError **error)
{
    Where parsed = {0};
    int result = value_parse_expr("where", text, &parsed.expr, error);

    if (result < 0)
        return result;
    parsed.reads_extras = expr_is_opaque(parsed.expr);
    expr_each_reference(parsed.expr, note_extra, &parsed.reads_extras);
    *where = memory_dup(&parsed, sizeof parsed);
    return 0;
}

void where_free(Where *where)
{
    if (where)
        expr_unref(where->expr);
    g_free(where);
}

/* A custom attribute of either name keeps its meaning. */
static Ad *ad_with_extras(const Job *job, Ad *current)
{
    Ad *ad = ad_new(current);

    if (!job_expr(job, ATTR_State))
        ad_set_string(ad, ATTR_State, job_state_name(job->state));
    if (!job_expr(job, ATTR_JobId))
        ad_set_string(ad, ATTR_JobId, job_id_text(job->id).text);
    return ad;
}

int where_test(const Where *where, uid_t user, const Job *job, GError **error)
{
    gsize steps = 0;
    g_autoptr(Ad) current = job_ad_seen_by(job, user);
    g_autoptr(Ad) extended = where->reads_extras ? ad_with_extras(job, current) : NULL;
    g_auto(Value) value = expr_eval_counted(where->expr, extended ? extended : current, NULL,
                                            sched_date_s(job_sched(job)), &steps);

    if (steps > STEPS_PER_JOB_MAX)
        return refuse_with_cure(error, EFBIG, "simplify it, or rule that job out first with &&",
                                "where: the condition takes more than %d steps on job %s",
                                STEPS_PER_JOB_MAX, job_id_text(job->id).text);
    return value_is_true(&value);
}
