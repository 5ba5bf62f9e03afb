#include "sched/where.h"

#include "sched/model.h"

int where_test(const Expr *condition, const Job *job, GError **error)
{
    gsize steps = 0;
    g_auto(Value) value =
        expr_eval_counted(condition, job->ad, NULL, sched_now_s(job_sched(job)), &steps);

    if (steps > STEPS_PER_JOB_MAX)
        return refuse_with_cure(error, EFBIG, "simplify it, or rule that job out first with &&",
                                "where: the condition takes more than %d steps on job %s",
                                STEPS_PER_JOB_MAX, job_id_text(job->id).text);
    return value_is_true(&value);
}
