/* Administrators change requests, priorities and policies. What a job runs, its environment and its
 * paths are for its owner and root. */
#include "sched/core/edit.h"
#include "sched/edit/attributes.h"
#include "sched/edit/write.h"
#include "sched/match/claim.h"

/* Custom attributes never are: pools, transfers and the job itself give them meanings. */
static bool is_administered(const Sched *sched, const char *name)
{
    const Attribute *row = attribute_named(sched, name);

    return row && row->flags & IS_ADMINISTERED;
}

static bool expands_arguments(const Job *job)
{
    const char *arguments = ad_string(job->ad, ATTR_Arguments);

    return job_flag(job, ATTR_ExpandArguments) && arguments && strstr(arguments, "$$(");
}

int rights_check(uid_t user, const Job *job, const char *name, const Expr *expr, GError **error)
{
    if (user == 0 || user == job->owner->uid)
        return 0;
    if (!is_administered(job_sched(job), name))
        return refuse_with_cure(error, EACCES,
                                "an administrator may change requests, priorities and policies",
                                "only %s and root may change %.100s of job %s", job->owner->name,
                                name, job_id_text(job->id).text);
    if (expr && (!expr_is_literal(expr) || expr_string(expr)) && expands_arguments(job))
        return refuse_with_cure(error, EACCES, "write a plain number, true or false",
                                "%s could reach the arguments of job %s through $$(...)", name,
                                job_id_text(job->id).text);
    return 0;
}
