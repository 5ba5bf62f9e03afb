/* A job's attributes as files: their names, and what they read. */
#include "conf/jobad.h"
#include "sched/core/edit.h"
#include "sched/core/value.h"
#include "sched/edit/attributes.h"
#include "sched/policy/request.h"

typedef struct {
    const Job *job;
    GPtrArray *names;
} Listing;

static void list_if_custom(const char *name, Expr *expr G_GNUC_UNUSED, void *data)
{
    const Listing *listing = data;

    if (name[0] != '.' && !attribute_named(job_sched(listing->job), name) &&
        job_expr(listing->job, name))
        g_ptr_array_add(listing->names, g_strconcat("+", name, NULL));
}

GPtrArray *job_custom_attributes(const Job *job)
{
    Listing listing = {job, g_ptr_array_new_with_free_func(g_free)};

    ad_each(job->ad, list_if_custom, &listing);
    g_ptr_array_sort(listing.names, value_compare_names);
    return listing.names;
}

static void adopt_spelling(const char *name, Expr *expr G_GNUC_UNUSED, void *data)
{
    AttributeFile *file = data;

    if (g_ascii_strcasecmp(name, file->name + 1) == 0)
        g_strlcpy(file->name + 1, name, sizeof file->name - 1);
}

static const Attribute *row_of_file(const Sched *sched, const char *name)
{
    return name[0] == '+' ? attribute_named(sched, name + 1) : attribute_spelt(sched, name);
}

int job_attribute_find(const Job *job, const char *name, AttributeFile *file, GError **error)
{
    const Attribute *row = row_of_file(job_sched(job), name);

    if (!row && attribute_flags(name) & IS_BARE)
        row = attribute_find(name);
    if (!row && !(name[0] == '+' && value_is_custom_name(name + 1)))
        return value_refuse_name("a job", name, error ? attribute_nearest(name, NULL) : NULL,
                                 ENOENT, error);

    *file = (AttributeFile){.custom = !row,
                            .exists = row || job_expr(job, name + 1),
                            .writable = !row || row->kind != KIND_MEASURED};
    g_strlcpy(file->name, row ? row->name : name, sizeof file->name);
    if (file->custom && file->exists)
        ad_each(job->ad, adopt_spelling, file);
    return 0;
}

/* -1 if the attribute reads as it is written. */
static gint64 todays_number(const Job *job, const Attribute *row)
{
    if (strcmp(row->name, ATTR_RequestMemory) == 0)
        return request_memory_mib(job, NULL);
    if (strcmp(row->name, ATTR_SuggestedMemory) == 0 && !job_expr(job, row->name)) {
        gint64 learned = request_predict(job);
        return learned > 0 ? learned : -1;
    }
    return kind_is_evaluated(row->kind) ? job_number(job, row->name, NULL, -1) : -1;
}

void job_attribute_read(Sched *sched, const Job *job, const char *name, GString *out)
{
    const Attribute *row = row_of_file(sched, name);
    bool is_measured = row && row->kind == KIND_MEASURED;
    g_autoptr(Ad) ad = is_measured ? job_current_ad(job) : ad_ref(job->ad);
    const Expr *expr = ad_get(ad, row ? row->name : name + (name[0] == '+'));
    gint64 number = row ? todays_number(job, row) : -1;

    if (is_measured && expr && !expr_is_literal(expr)) {
        ad_unref(ad);
        ad = job_public_ad(job);
        jobad_imply(ad);
        expr = ad_get(ad, row->name);
    }
    if (number >= 0)
        g_string_append_printf(out, "%" G_GINT64_FORMAT, number);
    else if (row && row->kind == KIND_EXPR && expr)
        expr_print(expr, out);
    else
        value_print_plain(expr, out);
}

typedef struct {
    const Job *now;
    const Job *then;
    GPtrArray *names;
} Comparing;

static void compare_attribute(const char *name, Expr *unused G_GNUC_UNUSED, void *data)
{
    const Comparing *comparing = data;
    Sched *sched = job_sched(comparing->now);
    const Attribute *row = attribute_named(sched, name);
    bool same = expr_equal(ad_get(comparing->now->ad, name), ad_get(comparing->then->ad, name));

    if (name[0] == '.' || (same && !(row && kind_is_evaluated(row->kind))))
        return;

    g_autofree char *file = row ? g_strdup(row->name) : g_strconcat("+", name, NULL);
    g_autoptr(GString) now = g_string_new(NULL);
    g_autoptr(GString) then = g_string_new(NULL);
    job_attribute_read(sched, comparing->now, file, now);
    job_attribute_read(sched, comparing->then, file, then);
    if (g_string_equal(now, then))
        return;
    g_ptr_array_add(comparing->names, g_steal_pointer(&file));
    if (attribute_flags(name) & IS_BARE)
        g_ptr_array_add(comparing->names, g_strdup(attribute_find(name)->name));
}

GPtrArray *job_change_attributes(const JobChange *change)
{
    GPtrArray *names = g_ptr_array_new_with_free_func(g_free);

    if (!change->job || !change->old_ad)
        return names;

    Job then = *change->job;
    then.ad = (Ad *)change->old_ad;

    Comparing comparing = {change->job, &then, names};
    ad_each(change->job->ad, compare_attribute, &comparing);
    for (guint i = 0; i < ad_own_count(then.ad); i++)
        if (!ad_get(change->job->ad, ad_name_at(then.ad, i)))
            compare_attribute(ad_name_at(then.ad, i), NULL, &comparing);
    return names;
}
