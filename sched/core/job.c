/* What anyone may ask about a job. */

#include "conf/jobad.h"
#include "exec/account.h"
#include "sched/core/edit.h"
#include "sched/core/placement.h"
#include "sched/core/shared.h"

JobId job_id(const Job *job)
{
    return job->id;
}

JobState job_state(const Job *job)
{
    return job->state;
}

uid_t job_owner(const Job *job)
{
    return job->owner->uid;
}

const char *job_name(const Job *job)
{
    return ad_string(job->ad, ATTR_Name);
}

bool job_is_listed(const Job *job)
{
    return job->listed;
}

gint64 job_modified_us(const Job *job)
{
    return job->modified_us;
}

/* Until the engine has answered, the job may be running there. */
static bool awaits_engine(const Job *job)
{
    return job_int(job, NOTE_STOPPING) || job_expr(job, NOTE_POOL_ORDERS) ||
           job->state == JOB_REMOVED;
}

bool job_has_processes(const Job *job)
{
    if (job->claim && placement_of(job)->is_remote && !job_slot(job))
        return job->state != JOB_IDLE && awaits_engine(job);
    return job->claim || job_flag(job, NOTE_DAG_BUSY);
}

bool job_is_at_rest(const Job *job)
{
    bool has_stopped = job->state == JOB_HELD || job_state_is_finished(job->state);

    if (job_expr(job, NOTE_PARKING) && !job_flag(job, ATTR_Parked))
        return false;
    if (job->state != JOB_SUSPENDED && (!has_stopped || job_has_processes(job)))
        return false;
    return !(job->before && job->before->unsaved) && job_log_unwritten(job) == 0;
}

const char *job_slot(const Job *job)
{
    const char *slot = ad_string(job->ad, NOTE_SLOT);

    return slot && *slot != POOL_WAITING_MARK ? slot : NULL;
}

gint64 job_limit_mib(const Job *job)
{
    return ad_int(job->ad, ATTR_MemoryProvisioned, 0);
}

const Ad *job_ad(const Job *job)
{
    return job->ad;
}

const Context *job_identity(const Job *job)
{
    return shared_identity(job->context);
}

const Context *job_context(const Job *job)
{
    return shared_context(job->context);
}

Ad *job_public_ad(const Job *job)
{
    g_autoptr(Ad) current = job_current_ad(job);
    Ad *ad = ad_without_notes(current);

    if (jobad_has_started(ad))
        jobad_imply(ad);
    return ad;
}

bool job_shows_attribute(const char *name, const Expr *expr)
{
    g_autoptr(Expr) undefined = expr_new_undefined();

    return name[0] != '.' && !expr_equal(expr, undefined) &&
           (expr_is_literal(expr) || expr != ad_get_own(jobad_implied(), name));
}

int job_check_access(const Sched *sched, uid_t user, const Job *job, GError **error)
{
    if (job_is_staged(job))
        return refuse(error, EBUSY, "job %s is still being submitted", job_id_text(job->id).text);
    if (user == job->owner->uid || sched_is_administrator(sched, user))
        return 0;
    return refuse_with_cure(error, EACCES, "ask its owner or an administrator",
                            "job %s belongs to %s", job_id_text(job->id).text, job->owner->name);
}

bool job_is_dag(const Job *job)
{
    return ad_get_own(job->ad, NOTE_DAG_VERSION) != NULL;
}

bool run_is_current(const Job *job)
{
    return job->claim && job->run &&
           job->run->id.attempt == (guint32)job_int(job, ATTR_NumJobMatches);
}

bool sched_is_administrator(const Sched *sched, uid_t user)
{
    if (user == 0 || user == sched->daemon_owner)
        return true;

    const Account *account = account_of(user);
    for (char **name = sched->config->administrators; account && *name; name++)
        if (**name == '@' ? g_strv_contains((const char *const *)account->groups, *name)
                          : strcmp(*name, account->name) == 0)
            return true;
    return false;
}
