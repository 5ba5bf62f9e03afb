#include "sched/policy/after_list.h"

#include "sched/core/edit.h"
#include "sched/core/select.h"
#include "sched/core/shared.h"

/* A longer list goes into the job's parent ad, which is kept once for all the jobs that have it. */
#define OWN_LIST_BYTES 64
#define RANGES_REMEMBERED 16

const char *const after_attributes[] = {ATTR_After, ATTR_AfterAny, ATTR_AfterFailure,
                                        ATTR_AfterStart};

static void forget(AfterList *last)
{
    g_clear_pointer(&last->ranges, g_array_unref);
    g_clear_pointer(&last->ancestors, g_hash_table_unref);
    expr_unref(last->ids);
    shared_release(last->sched, last->without);
    shared_release(last->sched, last->with);
    *last = (AfterList){0};
}

void after_list_clear(AfterLists *lists)
{
    for (guint i = 0; i < G_N_ELEMENTS(lists->recent); i++)
        forget(&lists->recent[i]);
}

static bool covers(const Range *range, const Job *job)
{
    return (range->owner == ANY_OWNER || range->owner == job->owner->uid) &&
           (job->id == range->last || (job->id > range->after && job->id < range->last));
}

static bool is_concerned(const AfterList *last, const Job *job)
{
    if (last->ranges->len > RANGES_REMEMBERED)
        return true;
    for (guint i = 0; i < last->ranges->len; i++)
        if (covers(&g_array_index(last->ranges, Range, i), job))
            return true;
    return last->ancestors && g_hash_table_contains(last->ancestors, job);
}

void after_list_note_change(AfterLists *lists, const Job *job)
{
    for (guint i = 0; i < G_N_ELEMENTS(lists->recent); i++) {
        AfterList *last = &lists->recent[i];
        if (last->ranges &&
            (is_concerned(last, job) || (job->dropped && job->common == last->with)))
            forget(last);
    }
}

GArray *after_list_ids(const Expr *list)
{
    g_auto(GStrv) words = g_strsplit(expr_string(list) ?: "", " ", -1);
    GArray *ids = g_array_new(FALSE, FALSE, sizeof(JobId));
    JobId id;

    for (char **word = words; *word; word++)
        if (job_id_parse(*word, &id))
            g_array_append_val(ids, id);
    return ids;
}

static GHashTable *find_ancestors(Sched *sched, const Expr *list)
{
    GHashTable *ancestors = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) lists = g_hash_table_new(NULL, NULL);
    g_autoptr(GArray) ahead = after_list_ids(list);

    for (guint i = 0; i < ahead->len; i++) {
        Job *job = queue_find(sched, g_array_index(ahead, JobId, i));
        if (!job || !g_hash_table_add(ancestors, job))
            continue;
        for (AfterKind kind = 0; kind < AFTER_KINDS; kind++) {
            Expr *own = job_expr(job, after_attributes[kind]);
            if (!own || !g_hash_table_add(lists, own))
                continue;
            g_autoptr(GArray) further = after_list_ids(own);
            g_array_append_vals(ahead, further->data, further->len);
        }
    }
    return ancestors;
}

static int parse_ranges(const Job *job, const char *text, GArray *ranges, GError **error)
{
    g_auto(GStrv) words = g_strsplit_set(text, " \t,", -1);
    Range range;

    for (char **word = words; *word; word++) {
        if (!**word)
            continue;
        if (range_parse(job_sched(job), job->owner->uid, job_staged_with(job), *word, &range,
                        error) < 0) {
            g_prefix_error(error, "After: ");
            return -EINVAL;
        }
        g_array_append_val(ranges, range);
    }
    return 0;
}

static bool is_remembered(const AfterList *last, const Job *job, const GArray *ranges)
{
    if (!last->ranges || last->ranges->len != ranges->len || is_concerned(last, job))
        return false;
    for (guint i = 0; i < ranges->len; i++) {
        const Range *a = &g_array_index(ranges, Range, i);
        const Range *b = &g_array_index(last->ranges, Range, i);
        if (a->after != b->after || a->last != b->last || a->owner != b->owner ||
            a->staged_with != b->staged_with || a->batch != b->batch)
            return false;
    }
    return true;
}

/* Brings the one for these ranges to the front, or else the oldest. */
static AfterList *recall(AfterLists *lists, const Job *job, const GArray *ranges)
{
    guint i = 0;

    while (i + 1 < G_N_ELEMENTS(lists->recent) && !is_remembered(&lists->recent[i], job, ranges))
        i++;

    AfterList found = lists->recent[i];
    memmove(lists->recent + 1, lists->recent, i * sizeof found);
    lists->recent[0] = found;
    return lists->recent;
}

static int refuse_cycle(const Job *job, GError **error)
{
    return refuse(error, EINVAL, "After: job %s would wait for itself", job_id_text(job->id).text);
}

static int resolve(AfterList *last, const Job *job, GArray *ranges, GError **error)
{
    Sched *sched = job_sched(job);
    g_autoptr(GString) text = g_string_new(NULL);
    guint count = 0;

    forget(last);
    for (guint i = 0; i < ranges->len; i++) {
        Range range = g_array_index(ranges, Range, i);
        bool is_group = range.owner != ANY_OWNER;

        for (const Job *parent; (parent = range_take(sched, &range));) {
            if (parent == job && is_group)
                continue;
            if (parent == job)
                return refuse_cycle(job, error);
            if (count++ == AFTER_JOBS_MAX)
                return refuse_with_cure(error, EFBIG, "use a DAG", "After: more than %d jobs",
                                        AFTER_JOBS_MAX);
            g_string_append_printf(text, text->len ? " %s" : "%s", job_id_text(parent->id).text);
        }
    }
    *last = (AfterList){.ranges = g_array_ref(ranges),
                        .ids = count > 0 ? expr_new_string(text->str) : NULL,
                        .sched = sched};
    return 0;
}

static void inherit(AfterList *last, Job *job, const char *attribute)
{
    if (last->attribute != attribute ||
        (job->common != last->without && job->common != last->with)) {
        last->attribute = attribute;
        g_autoptr(Ad) common = ad_copy(shared_ad(job->common));
        ad_set(common, attribute, expr_ref(last->ids));
        shared_release(last->sched, last->without);
        shared_release(last->sched, last->with);
        last->without = shared_retain(job->common);
        last->with = shared_from_ad(last->sched, common);
    }
    job_set_common(job, last->with);
    ad_remove(job->ad, attribute);
}

int after_list_write(AfterLists *lists, Job *job, const char *attribute, const char *text,
                     GError **error)
{
    g_autoptr(GArray) ranges = g_array_new(FALSE, FALSE, sizeof(Range));
    int result = parse_ranges(job, text, ranges, error);
    AfterList *last = recall(lists, job, ranges);

    if (result == 0 && !is_remembered(last, job, ranges))
        result = resolve(last, job, ranges, error);
    if (result < 0)
        return result;

    /* Nothing comes after a new job, which keeps long chains cheap. */
    if (!last->ancestors && (!job->before || job->before->ad))
        last->ancestors = find_ancestors(last->sched, last->ids);
    if (last->ancestors && g_hash_table_contains(last->ancestors, job))
        result = refuse_cycle(job, error);
    else if (!last->ids)
        job_unset(job, attribute);
    else if (strnlen(expr_string(last->ids), OWN_LIST_BYTES) < OWN_LIST_BYTES)
        job_set(job, attribute, expr_ref(last->ids));
    else
        inherit(last, job, attribute);
    after_list_note_change(lists, job);
    return result;
}
