#include "sched/core/edit.h"

#include <math.h>

#include "conf/text.h"
#include "sched/core/shared.h"
#include "sched/core/transaction.h"

/* Keeps sums of a few of them within 64 bits. */
#define NUMBER_MAX 0x1p56

Job *job_new(Owner *owner, JobId id, Shared *common, Shared *context)
{
    Job *job = g_new0(Job, 1);

    job->id = id;
    job->owner = owner;
    job->common = common;
    job->context = context;
    job_touch(job);
    job->ad = ad_new(shared_ad(common));
    return job;
}

void job_free(Job *job)
{
    if (!job)
        return;
    ad_unref(job->ad);
    shared_release(job_sched(job), job->common);
    shared_release(job_sched(job), job->context);
    shared_forget_unused(job_sched(job));
    g_free(job->indexed_name);
    g_free(job);
}

void job_unsettle(Job *job)
{
    if (job->unsettled)
        return;
    job->unsettled = true;
    g_array_append_val(job_sched(job)->transaction->unsettled, job->id);
}

void job_touch(Job *job)
{
    Sched *sched = job_sched(job);

    if (!job->before) {
        job->before = g_new(Snapshot, 1);
        *job->before = (Snapshot){.ad = job->ad,
                                  .common = shared_retain(job->common),
                                  .context = shared_retain(job->context),
                                  .modified_us = job->modified_us,
                                  .state = job->state,
                                  .listed = job->listed};
        job->ad = job->ad ? ad_copy(job->ad) : NULL;
        job->modified_us = sched_date_us(sched);
        g_ptr_array_add(sched->transaction->jobs, job);
    }
    job->before->unsaved = true;
    job_unsettle(job);
}

void job_set_common(Job *job, Shared *common)
{
    job_touch(job);
    shared_release(job_sched(job), job->common);
    job->common = shared_retain(common);
    ad_set_parent(job->ad, shared_ad(common));
}

static void copy_if_public(const char *name, Expr *expr, void *copy)
{
    if (job_shows_attribute(name, expr))
        ad_set(copy, name, expr_ref(expr));
}

Ad *ad_without_notes(const Ad *ad)
{
    Ad *copy = ad_new(NULL);

    ad_each(ad, copy_if_public, copy);
    return copy;
}

void job_set(Job *job, const char *name, Expr *expr)
{
    g_autoptr(Expr) value = expr;

    if (expr_equal(ad_get(job->ad, name), value))
        return;
    job_touch(job);
    if (expr_equal(ad_get(ad_parent(job->ad), name), value))
        ad_remove(job->ad, name);
    else
        ad_set(job->ad, name, g_steal_pointer(&value));
}

void job_set_int(Job *job, const char *name, gint64 integer)
{
    job_set(job, name, expr_new_int(integer));
}

void job_set_real(Job *job, const char *name, double real)
{
    job_set(job, name, expr_new_real(real));
}

void job_set_bool(Job *job, const char *name, bool boolean)
{
    job_set(job, name, expr_new_bool(boolean));
}

void job_set_string(Job *job, const char *name, const char *string)
{
    job_set(job, name, expr_new_string(string));
}

void job_unset(Job *job, const char *name)
{
    Expr *standard = ad_get(shared_defaults(job_sched(job)), name);

    if (standard) {
        job_set(job, name, expr_ref(standard));
    } else if (ad_get(ad_parent(job->ad), name)) {
        /* The parent is shared with other jobs, so its value can only be masked. */
        job_set(job, name, expr_new_undefined());
    } else if (ad_get_own(job->ad, name)) {
        job_touch(job);
        ad_remove(job->ad, name);
    }
}

void job_set_or_unset(Job *job, const char *name, Expr *expr)
{
    if (expr)
        job_set(job, name, expr_ref(expr));
    else
        job_unset(job, name);
}

void job_count(Job *job, const char *name)
{
    job_set_int(job, name, job_int(job, name) + 1);
}

void job_rename_attribute(Job *job, const char *from, const char *to)
{
    Expr *expr = job_expr(job, from);

    if (expr) {
        job_set(job, to, expr_ref(expr));
        job_unset(job, from);
    }
}

Expr *job_expr(const Job *job, const char *name)
{
    return ad_defined(job->ad, name);
}

gint64 job_int(const Job *job, const char *name)
{
    return ad_int(job->ad, name, 0);
}

bool job_flag(const Job *job, const char *name)
{
    return ad_bool(job->ad, name, false);
}

Value job_eval(const Job *job, const Expr *expr, const Ad *target)
{
    /* The clock need not be read for a literal. */
    if (expr_is_literal(expr))
        return expr_eval(expr, NULL, NULL, 0);

    g_autoptr(Ad) ad = job_current_ad(job);
    return expr_eval(expr, ad, target, sched_date_s(job_sched(job)));
}

gint64 job_number(const Job *job, const char *name, const Ad *target, gint64 fallback)
{
    Expr *expr = ad_get(job->ad, name);
    double number;

    if (!expr)
        return fallback;
    g_auto(Value) value = job_eval(job, expr, target);
    if (!value_as_real(&value, &number) || isnan(number))
        return fallback;
    return (gint64)ceil(CLAMP(number, -NUMBER_MAX, NUMBER_MAX));
}

bool job_holds(const Job *job, const Expr *expr)
{
    g_auto(Value) value = expr ? job_eval(job, expr, NULL) : (Value){0};

    return value_is_true(&value);
}

char *job_label(const Job *job)
{
    const char *name = job_name_for(job, ANY_OWNER);

    return g_strdup(name ? name : job_id_text(job->id).text);
}

static char *job_path(const Job *job, const char *file)
{
    g_autofree char *label = job_label(job);

    return g_build_filename(job_sched(job)->mount_path, "jobs", label, file, NULL);
}

char *job_file(const Job *job, const char *file)
{
    g_autofree char *path = job_path(job, file);

    return text_shell_word(path);
}

char *shell_echo(const char *text, const char *path)
{
    g_autofree char *word = text_shell_word(text), *file = text_shell_word(path);

    /* The echo of some shells expands backslashes. */
    return g_strconcat(strchr(text, '\\') ? "printf '%s\\n' " : "echo ", word, " > ", file, NULL);
}

char *job_echo(const Job *job, const char *text, const char *file)
{
    g_autofree char *path = job_path(job, file);

    return shell_echo(text, path);
}

void snapshot_free(Sched *sched, Snapshot *snapshot)
{
    g_clear_pointer(&snapshot->ad, ad_unref);
    shared_release(sched, snapshot->common);
    shared_release(sched, snapshot->context);
    g_free(snapshot);
}
