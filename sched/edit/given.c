/* What a run was given stays on record when the job is edited afterwards: the first edit of an
 * attribute after a run keeps the old value in a note. So a job that nobody edits costs nothing. */
#include "sched/core/edit.h"
#include "sched/edit/attributes.h"
#include "sched/edit/write.h"

#define RUNS_KEPT 10

typedef struct {
    gint64 run;
    const char *name;
    const char *note;
    Expr *expr;
} Given;

static int compare(gconstpointer first, gconstpointer second)
{
    const Given *a = first;
    const Given *b = second;

    return a->run == b->run ? g_ascii_strcasecmp(a->name, b->name) : a->run < b->run ? -1 : 1;
}

static GArray *list_given(const Ad *ad)
{
    GArray *list = g_array_new(FALSE, FALSE, sizeof(Given));

    for (guint i = 0; i < ad_own_count(ad); i++) {
        Given given = {.note = ad_name_at(ad, i), .expr = ad_expr_at(ad, i)};
        char *dot;

        if (!g_str_has_prefix(given.note, NOTE_GIVEN))
            continue;
        given.run = g_ascii_strtoll(given.note + strlen(NOTE_GIVEN), &dot, 10);
        given.name = dot + (*dot == '.');
        g_array_append_val(list, given);
    }
    g_array_sort(list, compare);
    return list;
}

static bool follows_a_run(const Job *job)
{
    return job_int(job, ATTR_NumJobStarts) > 0 && !job_is_active(job);
}

Ad *given_before_edit(const Job *job)
{
    return follows_a_run(job) ? ad_copy(job->ad) : NULL;
}

static void keep(Job *job, const char *name, Expr *value)
{
    gint64 run = job_int(job, ATTR_NumJobStarts);
    g_autofree char *note = g_strdup_printf(NOTE_GIVEN "%" G_GINT64_FORMAT ".%s", run, name);
    g_autoptr(Ad) ad = ad_copy(job->ad);
    g_autoptr(GArray) list = list_given(ad);

    for (guint i = 0; i < list->len && g_array_index(list, Given, i).run <= run - RUNS_KEPT; i++)
        job_unset(job, g_array_index(list, Given, i).note);
    if (!ad_get(ad, note))
        job_set(job, note,
                secrets_include(name) ? expr_new_string("(private)")
                : value               ? expr_ref(value)
                                      : expr_new_undefined());
}

/* A label, or a custom attribute that the run did not have, is no part of what it was given. */
static void keep_if_changed(Job *job, const Ad *before, const char *name)
{
    Expr *old = ad_defined(before, name);

    if (*name == '.' || expr_equal(old, job_expr(job, name)))
        return;

    const Attribute *row = attribute_named(job_sched(job), name);
    if (row ? row->kind != KIND_MEASURED && !(row->flags & IS_LABEL) : old != NULL)
        keep(job, name, old);
}

void given_keep(Job *job, const Ad *before)
{
    if (!before)
        return;

    g_autoptr(Ad) after = ad_copy(job->ad);
    for (guint i = 0; i < ad_own_count(before); i++)
        keep_if_changed(job, before, ad_name_at(before, i));
    for (guint i = 0; i < ad_own_count(after); i++)
        keep_if_changed(job, before, ad_name_at(after, i));
}

void given_note_environment(Job *job)
{
    if (follows_a_run(job))
        keep(job, "env", NULL);
}

Ad *given_ad(const Job *job)
{
    g_autoptr(GArray) list = list_given(job->ad);
    Ad *ad = list->len > 0 ? ad_copy(job->ad) : ad_ref(job->ad);

    for (guint i = 0; i < list->len; i++) {
        const Given *given = &g_array_index(list, Given, i);
        if (given->run == job_int(job, ATTR_NumJobStarts) &&
            attribute_named(job_sched(job), given->name))
            ad_set(ad, given->name, expr_ref(given->expr));
    }
    return ad;
}

bool given_is_recorded(const Job *job)
{
    g_autoptr(GArray) list = list_given(job->ad);

    return list->len > 0;
}

void given_print(const Job *job, GString *out)
{
    g_autoptr(GArray) list = list_given(job->ad);

    g_string_append(out, "attempt\tattribute\tvalue\n");
    for (guint i = 0; i < list->len; i++) {
        const Given *given = &g_array_index(list, Given, i);
        g_string_append_printf(out, "%" G_GINT64_FORMAT "\t%s\t", given->run, given->name);
        expr_print(given->expr, out);
        g_string_append_c(out, '\n');
    }
}
