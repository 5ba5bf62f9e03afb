/* New jobs: drafts, lines of `run`, and jobs from submit descriptions. */
#include "sched/edit/admit.h"
#include "conf/arguments.h"
#include "conf/runline.h"
#include "exec/transfer.h"
#include "sched/core/edit.h"
#include "sched/core/index.h"
#include "sched/core/quota.h"
#include "sched/core/shared.h"
#include "sched/core/state.h"
#include "sched/edit/array.h"
#include "sched/edit/attributes.h"
#include "sched/edit/write.h"
#include "sched/policy/request.h"
#include "sched/run/run.h"

int admit_check_quota(const Owner *owner, bool stays_draft, GError **error)
{
    const Config *config = owner->sched->config;

    if (queue_last_cluster(owner->sched) >= JOB_ID_PART_MAX)
        return refuse(error, EDQUOT, "every cluster number has been used");
    if (sched_is_administrator(owner->sched, owner->uid))
        return 0;
    if (stays_draft && owner->drafts >= config->drafts_per_user)
        return refuse_with_cure(error, EDQUOT, "submit or delete some",
                                "you have %u drafts, the most allowed", owner->drafts);
    if (owner->unfinished >= config->jobs_per_user)
        return refuse_with_cure(error, EDQUOT, "wait for some to finish, or remove them",
                                "you have %u jobs in the queue, the most allowed",
                                owner->unfinished);
    return 0;
}

int admit_check_directory(const Job *job, GError **error)
{
    const char *directory = ad_string(job->ad, ATTR_Iwd);

    if (!directory || !g_str_has_suffix(directory, DELETED_SUFFIX))
        return 0;
    return refuse_with_cure(error, ENOENT,
                            "if it has been made again, enter it anew with: cd \"$PWD\"; else cd "
                            "elsewhere, or set Iwd to an absolute path",
                            "the directory %.*s, where the job would run, has been deleted",
                            (int)(strlen(directory) - strlen(DELETED_SUFFIX)), directory);
}

/* Each such job is a cluster of its own, so what is shared is what one shell's jobs have alike. */
static int add_job(Sched *sched, const Origin *origin, const RunLine *line, Job **job,
                   GError **error)
{
    Owner *owner = owner_get(sched, origin->context->uid);
    int result = origin_check(origin, error) ?: admit_check_quota(owner, !line, error);

    if (result != 0)
        return result;

    g_autoptr(Ad) common = ad_new(NULL);
    ad_set_string(common, ATTR_Owner, owner->name);
    ad_set_string(common, ATTR_Iwd, origin->directory);
    if (line && line->command) {
        ad_set_string(common, ATTR_Cmd, "/bin/sh");
        ad_set_bool(common, ATTR_UsesBash, true);
    }
    if (origin->warning)
        ad_set_string(common, ATTR_SubmitWarnings, origin->warning);
    if (origin->program)
        ad_set_string(common, NOTE_WRITER, origin->program);

    *job = job_new(owner, job_id_make(queue_reserve_cluster(sched), 0),
                   shared_from_ad(sched, common), shared_from_context(sched, origin->context));
    job_set_int(*job, ATTR_ClusterId, queue_last_cluster(sched));
    job_set(*job, ATTR_JobStatus, expr_new_undefined());
    job_reindex(*job);
    return quota_check(*job, 0, error);
}

int queue_add_clone(Sched *sched, const Origin *origin, Job **job, GError **error)
{
    return add_job(sched, origin, NULL, job, error);
}

int queue_add_draft(Sched *sched, const Origin *origin, const char *name, Job **job, GError **error)
{
    if (name && queue_find_named(sched, origin->context->uid, name))
        return refuse(error, EEXIST, "there is a job called %.200s already", name);

    int result = add_job(sched, origin, NULL, job, error);
    if (result == 0)
        result = write_begin(sched, origin->context->uid, *job, error);
    if (result != 0 || !name)
        return result;

    g_autoptr(Expr) expr = expr_new_string(name);
    return write_expr(job_owner(*job), *job, ATTR_Name, expr, error);
}

void admit_submit(Job *job)
{
    const char *hold_reason = ad_string(job->ad, ATTR_HoldReason);

    if (job_is_staged(job)) {
        job_unset(job, NOTE_STAGED);
        job_unset(job, NOTE_NAME_FROM);
    }
    job_apply(job, EVENT_SUBMIT, (Cause){0});
    if (hold_reason)
        job_apply(job, EVENT_HOLD,
                  (Cause){hold_reason, (int)job_int(job, ATTR_HoldReasonCode),
                          (int)job_int(job, ATTR_HoldReasonSubCode), false});
}

/* Before its attributes are written, since Name and After depend on it. */
static void note_staging(Job *job, const Staging *staging)
{
    if (staging)
        job->before->staged_with =
            staging->ids->len > 0 ? g_array_index(staging->ids, JobId, 0) : job->id;
}

static void submit_or_stage(Job *job, Staging *staging)
{
    if (!staging) {
        admit_submit(job);
        return;
    }
    if (!staging->mark)
        staging->mark = expr_new_int((gint64)job->id);
    job_set(job, NOTE_STAGED, expr_ref(staging->mark));
    job->listed = false;
    job_reindex(job);
    g_array_append_val(staging->ids, job->id);
}

/* A large submission goes on with queue_add_task(). */
static int submit_array(Job *draft, Staging *staging, GError **error)
{
    g_auto(Array) array = {0};
    int result = array_begin(draft, staging != NULL, &array, error);

    if (result < 0)
        return result;
    submit_or_stage(draft, staging);
    for (guint i = 1; !staging && i < array.tasks->len; i++)
        admit_submit(array_add(draft, &array, i));
    if (staging) {
        array_clear(&staging->array);
        staging->array.tasks = g_steal_pointer(&array.tasks);
        staging->array_first = draft->id;
        staging->array_jobs = 1;
    }
    return 0;
}

Job *queue_add_task(Sched *sched, Staging *staging)
{
    if (!staging->array.tasks || staging->array_jobs == staging->array.tasks->len)
        return NULL;

    Job *job =
        array_add(queue_find(sched, staging->array_first), &staging->array, staging->array_jobs++);
    submit_or_stage(job, staging);
    return job;
}

bool job_is_array_draft(const Job *job)
{
    return job->state == JOB_DRAFT && job_expr(job, ATTR_ArrayRange) && job_expr(job, ATTR_Cmd);
}

int queue_stage_array(Sched *sched, uid_t user, JobId id, Staging *staging, GError **error)
{
    Job *draft = queue_find(sched, id);

    if (!draft || !job_is_array_draft(draft))
        return refuse(error, EBUSY, "job %s has just changed", job_id_text(id).text);
    return job_check_access(sched, user, draft, error)
               ?: admit_check_directory(draft, error) ?: submit_array(draft, staging, error);
}

/* Custom attributes go first, since a request may refer to one that is written after it. */
static int set_words(Job *job, const RunLine *line, GError **error)
{
    int result = 0;

    for (int custom = 1; custom >= 0; custom--) {
        for (guint i = 0; result == 0 && i < line->names->len; i++) {
            const char *name = line->names->pdata[i];
            if ((*name == '+') == custom)
                result = write_text(job_owner(job), job, name, line->values->pdata[i], error);
        }
    }
    return result;
}

static int set_argv(Job *job, char **argv, GError **error)
{
    g_autofree char *joined = arguments_join((const char *const *)argv + 1);
    g_autoptr(Expr) program = expr_new_string(argv[0]);
    g_autoptr(Expr) arguments = expr_new_string(joined);

    return write_begin(job_sched(job), job_owner(job), job, error)
               ?: write_expr(job_owner(job), job, ATTR_Cmd, program, error)
               ?: write_expr(job_owner(job), job, ATTR_Arguments, arguments, error);
}

int queue_add_line(Sched *sched, const Origin *origin, const char *line, Staging *staging,
                   Job **job, GError **error)
{
    g_auto(RunLine) parsed = {0};
    int result = run_line_parse(line, &parsed, error);

    *job = NULL;
    if (result < 0 || !(parsed.command || parsed.argv))
        return result;
    result = add_job(sched, origin, &parsed, job, error);
    if (result != 0)
        return result;
    note_staging(*job, staging);
    result = parsed.argv ? set_argv(*job, parsed.argv, error)
                         : job_command_write(sched, job_owner(*job), *job, parsed.command, error);
    if (result == 0)
        result = set_words(*job, &parsed, error);
    if (result == 0 && !job_expr(*job, ATTR_Cmd))
        result = refuse(error, EINVAL, "the job has no command");
    if (result == 0)
        result = admit_check_directory(*job, error);
    if (result == 0 && job_is_array_draft(*job))
        return submit_array(*job, staging, error);
    if (result == 0)
        submit_or_stage(*job, staging);
    return result;
}

/* Writing these does more than set them, so each job has them written for itself. */
static const char *const written_singly[] = {ATTR_Name,         ATTR_After,      ATTR_AfterAny,
                                             ATTR_AfterFailure, ATTR_AfterStart, ATTR_StartAfter};

static bool is_submitted_held(const Ad *ad)
{
    return ad_int(ad, ATTR_JobStatus, 0) == STATUS_HELD;
}

static void describe_hold(const Ad *ad, Ad *hold)
{
    ad_set_string(hold, ATTR_HoldReason, ad_string(ad, ATTR_HoldReason) ?: "submitted on hold");
    ad_set_int(hold, ATTR_HoldReasonCode, ad_int(ad, ATTR_HoldReasonCode, HOLD_SUBMITTED));
    ad_set_int(hold, ATTR_HoldReasonSubCode, ad_int(ad, ATTR_HoldReasonSubCode, 0));
}

static void set_hold(Job *job, const Ad *ad)
{
    static const char *const names[] = {ATTR_HoldReason, ATTR_HoldReasonCode,
                                        ATTR_HoldReasonSubCode, ATTR_LastJobStatus};
    g_autoptr(Ad) hold = ad_new(NULL);

    if (is_submitted_held(ad))
        describe_hold(ad, hold);
    for (guint i = 0; i < G_N_ELEMENTS(names); i++)
        job_set_or_unset(job, names[i], ad_get(hold, names[i]));
}

static Ad *make_common(const Owner *owner, const Description *description)
{
    const Sched *sched = owner->sched;
    const Ad *parent = ad_parent(description->ad);
    Ad *common = parent ? ad_without_notes(parent) : ad_new(NULL);

    for (guint i = 0; i < G_N_ELEMENTS(written_singly); i++)
        ad_remove(common, written_singly[i]);
    for (const Attribute *const *row = attributes_with(IS_OF_HOLD); *row; row++)
        ad_remove(common, (*row)->name);
    /* What the hold will set, so that a long held queue has it once. */
    if (parent && is_submitted_held(parent)) {
        describe_hold(parent, common);
        ad_set_int(common, ATTR_JobStatus, STATUS_HELD);
        ad_set_int(common, ATTR_LastJobStatus, STATUS_IDLE);
    }
    if (ad_real(common, ATTR_RequestMemory, 1) == 0)
        ad_remove(common, ATTR_RequestMemory);

    ad_set_bool(common, NOTE_GUESSED, !ad_get(common, ATTR_RequestMemory));
    if (ad_get(common, ATTR_OnMemoryExceeded))
        ad_set_bool(common, NOTE_ACTION_CHOSEN, true);
    else
        ad_set_string(common, ATTR_OnMemoryExceeded,
                      on_exceeded_name(request_default_action(sched, common)));
    ad_set_bool(common, NOTE_DESCRIBED, true);
    environment_note_home(owner, common);
    ad_set_string(common, ATTR_Owner, owner->name);
    ad_set_int(common, ATTR_ClusterId, job_id_cluster(description->id));
    ad_set_int(common, ATTR_QDate, sched_date_s(sched));
    ad_set_int(common, ATTR_EnteredCurrentStatus, sched_date_s(sched));
    return common;
}

typedef struct {
    Job *job;
    GError **error;
    int result;
    bool built_in; /* which of the two sorts this round takes */
} Admitting;

static void check_inherited(const char *name, Expr *expr, void *data)
{
    Admitting *admitting = data;
    const Attribute *found = attribute_named(job_sched(admitting->job), name);

    if (admitting->result == 0 && !found)
        admitting->result = write_check_custom(name, expr, admitting->error);
    if (admitting->result < 0 || !found || found->flags & IS_OF_HOLD)
        return;

    Attribute row = *found;
    if (row.kind == KIND_MEASURED)
        admitting->result =
            refuse(admitting->error, EACCES, "%s is read-only: jobfs sets it", name);
    else if (ad_defined(admitting->job->ad, name))
        admitting->result = kind_check(admitting->job, &row, expr, admitting->error);
}

static void write_own(const char *name, Expr *expr, void *data)
{
    Admitting *admitting = data;
    bool built_in = attribute_named(job_sched(admitting->job), name) != NULL;

    if (admitting->result == 0 && built_in == admitting->built_in &&
        !(attribute_flags(name) & IS_OF_HOLD))
        admitting->result =
            write_expr(job_owner(admitting->job), admitting->job, name, expr, admitting->error);
}

static int fill_in(Job *job, const Ad *ad, bool check_parent, GError **error)
{
    Admitting admitting = {job, error, 0, false};

    job_set_int(job, ATTR_ProcId, job_id_proc(job->id));
    ad_each_own(ad, write_own, &admitting);
    admitting.built_in = true;
    ad_each_own(ad, write_own, &admitting);
    for (guint i = 0; i < G_N_ELEMENTS(written_singly); i++)
        if (!ad_get_own(ad, written_singly[i]) && ad_get(ad, written_singly[i]))
            write_own(written_singly[i], ad_get(ad, written_singly[i]), &admitting);
    if (check_parent && ad_parent(ad))
        ad_each(ad_parent(ad), check_inherited, &admitting);
    if (admitting.result == 0 && job_expr(job, ATTR_ArrayRange))
        return refuse(error, EINVAL, "a description makes its jobs with queue, not ArrayRange");
    if (admitting.result == 0 && (!ad_string(job->ad, ATTR_Cmd) || !ad_string(job->ad, ATTR_Iwd)))
        return refuse(error, EINVAL, "the job has no executable, or no directory");
    return admitting.result < 0 ? admitting.result : admit_check_directory(job, error);
}

/* True if the parent is one that has not been seen before. */
static bool share_with_last(Owner *owner, const Description *description)
{
    Sched *sched = owner->sched;
    LastDescription *last = shared_last_description(sched);
    Ad *parent = ad_parent(description->ad);
    bool is_new = !parent || parent != last->parent;

    if (is_new) {
        g_autoptr(Ad) common = make_common(owner, description);
        g_clear_pointer(&last->parent, ad_unref);
        shared_release(sched, last->common);
        last->common = shared_from_ad(sched, common);
    }
    if (description->context != last->given_context) {
        g_clear_pointer(&last->given_context, context_unref);
        shared_release(sched, last->context);
        last->given_context = context_ref(description->context);
        last->context = shared_from_context(sched, description->context);
    }
    return is_new;
}

int queue_add_description(Sched *sched, const Description *description, Staging *staging, Job **job,
                          GError **error)
{
    const Ad *ad = description->ad;
    Owner *owner = owner_get(sched, description->context->uid);
    int result = admit_check_quota(owner, false, error);

    if (result < 0)
        return result;
    if (queue_find(sched, description->id))
        return refuse(error, EEXIST, "there is a job %s already",
                      job_id_text(description->id).text);

    LastDescription *last = shared_last_description(sched);
    bool is_new = share_with_last(owner, description);
    *job =
        job_new(owner, description->id, shared_retain(last->common), shared_retain(last->context));
    job_reindex(*job);
    note_staging(*job, staging);
    result = fill_in(*job, ad, is_new, error);
    if (result == 0)
        result = quota_check(*job, 0, error);
    if (result < 0)
        return result;
    if (is_new && ad_parent(ad))
        last->parent = ad_ref(ad_parent(ad));

    set_hold(*job, ad);
    submit_or_stage(*job, staging);
    return 0;
}
