#include "sched/edit/write.h"

#include "conf/concurrency.h"
#include "conf/datetime.h"
#include "conf/size.h"
#include "conf/text.h"
#include "exec/transfer.h"
#include "sched/core/edit.h"
#include "sched/core/events.h"
#include "sched/core/index.h"
#include "sched/core/placement.h"
#include "sched/core/quota.h"
#include "sched/core/state.h"
#include "sched/core/value.h"
#include "sched/edit/attributes.h"
#include "sched/policy/after.h"
#include "sched/policy/memory.h"
#include "sched/policy/request.h"

#define OWN_ATTRIBUTES_MAX 1000
#define AD_BYTES_MAX MIB
#define SMALL_VALUE_BYTES 200

int write_begin(const Sched *sched, uid_t user, Job *job, GError **error)
{
    int result = job_check_access(sched, user, job, error);

    if (result == 0 && !job->listed) {
        job_touch(job);
        job->listed = true;
        job_reindex(job);
    }
    return result;
}

int write_check_at_rest(const Job *job, const char *name, GError **error)
{
    if (!job_is_active(job))
        return 0;

    g_autofree char *hold = job_echo(job, "hold", "ctl");
    g_autofree char *cure = g_strdup_printf("give up this run first: %s", hold);
    return refuse_with_cure(error, EBUSY, cure, "%s cannot change while job %s is %s", name,
                            job_id_text(job->id).text, job_state_name(job->state));
}

static int store_name(Job *job, Expr *expr, GError **error)
{
    Job *bearer =
        expr ? queue_find_named(job_sched(job), job->owner->uid, expr_string(expr)) : NULL;

    if (bearer && bearer != job) {
        if (!job_state_is_finished(bearer->state))
            return refuse_with_cure(error, EEXIST, "choose another name, or remove that job",
                                    "Name: job %s, which is %s, is called %s already",
                                    job_id_text(bearer->id).text, job_state_name(bearer->state),
                                    expr_string(expr));
        if (job_staged_with(job))
            job_set_int(job, NOTE_NAME_FROM, (gint64)bearer->id);
        job_unset(bearer, ATTR_Name);
        job_reindex(bearer);
    }
    job_set_or_unset(job, ATTR_Name, expr);
    job_reindex(job);
    return 0;
}

static int store_request(Job *job, Expr *expr, GError **error)
{
    g_autoptr(Ad) before = job_is_active(job) ? ad_copy(job->ad) : NULL;

    job_set_or_unset(job, ATTR_RequestMemory, expr);
    if (expr && expr_is_literal(expr) && job_number(job, ATTR_RequestMemory, NULL, 0) == 0)
        job_unset(job, ATTR_RequestMemory);
    job_set_bool(job, NOTE_GUESSED, !job_expr(job, ATTR_RequestMemory));
    job_unset(job, NOTE_PINNED);
    job_unset(job, NOTE_REQUEST_GIVEN);
    if (job->state == JOB_DRAFT)
        return 0;

    int result = memory_request_written(job, error);
    if (result < 0) {
        ad_unref(job->ad);
        job->ad = g_steal_pointer(&before);
    }
    return result;
}

static void release_if_disk_suffices(Job *job)
{
    if (job->state == JOB_HELD && job_int(job, ATTR_HoldReasonCode) == HOLD_SLOT_POLICY &&
        job_number(job, ATTR_RequestDisk, NULL, 0) >= job_int(job, ATTR_DiskUsage))
        job_apply(job, EVENT_RELEASE, (Cause){.reason = "its request was changed"});
}

static int store_time(Job *job, const char *name, Expr *expr, GError **error)
{
    gint64 time_s;

    if (!expr || !expr_string(expr))
        job_set_or_unset(job, name, expr);
    else if (datetime_parse(expr_string(expr), sched_date_s(job_sched(job)), &time_s, error) == 0)
        job_set_int(job, name, time_s);
    else
        return -EINVAL;
    return 0;
}

int write_check_custom(const char *name, const Expr *expr, GError **error)
{
    ConcurrencyLimit limits[CONCURRENCY_LIMITS_MAX];

    if (!expr || !expr_string(expr) || g_ascii_strcasecmp(name, ATTR_ConcurrencyLimits) != 0)
        return 0;
    return concurrency_parse(expr_string(expr), limits, error) < 0 ? -EINVAL : 0;
}

static int store(Job *job, const Attribute *attribute, Expr *expr, GError **error)
{
    const char *name = attribute->name;

    if (!expr && (attribute->kind == KIND_DIRECTORY ||
                  (attribute->flags & IS_NEEDED && job->state != JOB_DRAFT)))
        return refuse(error, EINVAL, "%s cannot be unset", name);

    if (attribute->flags & IS_NEVER_ZERO && !job_flag(job, NOTE_DESCRIBED))
        job_set_bool(job, NOTE_CPUS_GIVEN, expr != NULL);
    switch (attribute->effect) {
    case EFFECT_NAME:
        return store_name(job, expr, error);
    case EFFECT_AFTER:
        return after_write(job, name, expr ? expr_string(expr) : "", error);
    case EFFECT_TIME:
        return store_time(job, name, expr, error);
    case EFFECT_MEMORY:
        return store_request(job, expr, error);
    case EFFECT_ACTION:
        job_set_or_unset(job, name, expr);
        job_set_bool(job, NOTE_ACTION_CHOSEN, expr != NULL);
        break;
    case EFFECT_COMMAND:
        job_set_or_unset(job, name, expr);
        request_forget_guess(job);
        break;
    case EFFECT_CEILING:
        job_set_or_unset(job, name, expr);
        memory_ceiling_written(job);
        break;
    case EFFECT_DISK:
        job_set_or_unset(job, name, expr);
        release_if_disk_suffices(job);
        break;
    case EFFECT_NONE:
        job_set_or_unset(job, name, expr);
    }
    return 0;
}

static int check_size(const Job *job, const char *name, const char *text, GError **error)
{
    if (ad_own_count(job->ad) >= OWN_ATTRIBUTES_MAX && !ad_get(job->ad, name))
        return refuse(error, EFBIG, "%s: a job has at most %d attributes", name,
                      OWN_ATTRIBUTES_MAX);
    if (strlen(text) <= SMALL_VALUE_BYTES)
        return 0;

    g_autoptr(Ad) others = ad_copy(job->ad);
    g_autoptr(GString) printed = g_string_new(text);
    ad_remove(others, name);
    ad_print(others, printed);
    if (printed->len > AD_BYTES_MAX)
        return refuse(error, EFBIG, "%s: a job's attributes take at most 1 MiB in all", name);
    return 0;
}

/* A write that takes no more room is never refused. */
static int check_room(Job *job, const char *name, const Expr *expr, GError **error)
{
    const Expr *old = ad_get_own(job->ad, name);
    gsize bytes = expr_bytes(expr) + (old ? 0 : strlen(name));

    return bytes > expr_bytes(old) ? quota_check(job, bytes - expr_bytes(old), error) : 0;
}

static int refuse_read_only(const Job *job, const char *name, GError **error)
{
    g_autofree char *state = job_file(job, "state");
    g_autofree char *cure = g_strdup_printf("write the state that you want to %s", state);

    return refuse_with_cure(error, EACCES, strcmp(name, ATTR_JobStatus) == 0 ? cure : NULL,
                            "%s is read-only: jobfs sets it", name);
}

static int check_built_in(const Job *job, const Attribute *attribute, const Expr *expr,
                          GError **error)
{
    if (attribute->kind == KIND_MEASURED)
        return refuse_read_only(job, attribute->name, error);

    int result = expr ? kind_check(job, attribute, expr, error) : 0;
    if (result == 0 && attribute->flags & IS_FIXED)
        result = write_check_at_rest(job, attribute->name, error);
    return result;
}

int write_expr(uid_t user, Job *job, const char *name, Expr *expr, GError **error)
{
    const Attribute *row = attribute_named(job_sched(job), name);
    Attribute attribute = row ? *row : (Attribute){.name = name, .kind = KIND_EXPR};
    g_autofree char *text = expr ? expr_text(expr) : g_strdup("undefined");

    if (!row && attribute_flags(name) & IS_BARE)
        attribute.effect = attribute_find(name)->effect;
    if (strcmp(text, "undefined") == 0)
        expr = NULL;
    if (!row && !value_is_custom_name(name))
        return refuse(error, EINVAL, "\"%.100s\" cannot be the name of an attribute", name);

    int result =
        row ? check_built_in(job, &attribute, expr, error) : write_check_custom(name, expr, error);
    if (result == 0)
        result = rights_check(user, job, name, expr, error);
    if (result == 0 && placement_of(job)->check_edit)
        result = placement_of(job)->check_edit(job, name, error);
    if (result == 0)
        result = check_size(job, name, text, error);
    if (result == 0 && expr)
        result = check_room(job, name, expr, error);
    if (result < 0)
        return result;

    /* First, since what the edit brings about is told after it. */
    guint events_before = events_pending(job_sched(job));
    if (job->state != JOB_DRAFT) {
        /* Every user may read events, and some custom attributes are secret. */
        g_autofree char *detail =
            row ? g_strconcat(attribute.name, " = ", text, NULL) : g_strconcat("+", name, NULL);
        events_add(job, "edited", detail);
        job_touch(job);
    }
    g_autoptr(Ad) before = given_before_edit(job);
    result = store(job, &attribute, expr, error);
    if (result == 0)
        given_keep(job, before);
    if (result < 0)
        events_truncate(job_sched(job), events_before);
    quota_count(job);
    return result;
}

static int write_file(uid_t user, Job *job, const AttributeFile *file, const char *value,
                      GError **error)
{
    const Attribute *row = file->custom ? NULL : attribute_named(job_sched(job), file->name);
    g_autoptr(Expr) expr = row ? NULL : value_of_custom(value);

    if (row) {
        Attribute attribute = *row;
        int result = attribute.kind == KIND_MEASURED
                         ? refuse_read_only(job, attribute.name, error)
                         : kind_parse(job, &attribute, value, &expr, error);
        if (result < 0)
            return result;
    }
    return write_expr(user, job, file->name + file->custom, expr, error);
}

int write_text(uid_t user, Job *job, const char *name, const char *text, GError **error)
{
    g_autofree char *value = NULL;
    AttributeFile file;

    if (job_attribute_find(job, name, &file, error) < 0) {
        if (error)
            (*error)->code = EINVAL;
        return -EINVAL;
    }

    int result = value_tidy(file.name, text, strcmp(file.name, ATTR_Arguments) == 0, &value, error);
    return result < 0 ? result : write_file(user, job, &file, value, error);
}

void write_unchanged(Job *job, const char *name)
{
    const Attribute *row = attribute_find(name);

    if (!row || job->state != JOB_DRAFT)
        return;
    if (row->effect == EFFECT_MEMORY && job_flag(job, NOTE_GUESSED))
        job_set_bool(job, NOTE_PINNED, true);
    if (row->flags & IS_NEVER_ZERO)
        job_set_bool(job, NOTE_CPUS_GIVEN, true);
    if (row->effect == EFFECT_ACTION)
        job_set_bool(job, NOTE_ACTION_CHOSEN, true);
}

static bool reads_as(Job *job, const char *name, const char *text)
{
    g_autoptr(GString) current = g_string_new(NULL);
    g_autofree char *trimmed = text_trimmed(text);

    job_attribute_read(job_sched(job), job, name, current);
    return strcmp(current->str, text) == 0 || strcmp(current->str, trimmed) == 0;
}

int job_attribute_write(Sched *sched, uid_t user, Job *job, const char *name, const char *text,
                        GError **error)
{
    AttributeFile file;
    int result = write_begin(sched, user, job, error);

    if (result < 0)
        return result;
    if (job_attribute_find(job, name, &file, NULL) == 0 && file.exists &&
        reads_as(job, file.name, text)) {
        write_unchanged(job, file.name);
        return 0;
    }
    return write_text(user, job, name, text, error);
}

int job_attribute_unlink(Sched *sched, uid_t user, Job *job, const char *name, GError **error)
{
    AttributeFile file;
    int result = job_check_access(sched, user, job, error);

    if (result == 0)
        result = job_attribute_find(job, name, &file, error);
    if (result != 0 || !file.custom || !file.exists)
        return result;
    return write_expr(user, job, file.name + 1, NULL, error);
}
