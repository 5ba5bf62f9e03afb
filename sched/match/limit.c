#include "sched/match/limit.h"

#include "conf/text.h"
#include "sched/control.h"
#include "sched/core/edit.h"
#include "sched/match/claim.h"
#include "sched/match/group.h"
#include "sched/match/match.h"

/* Several are woken for one place, since fair share chooses among owners and some may not fit. */
#define LOOKED_AT_PER_PASS 16
/* Ten times 0.1 must fit into 1. */
#define ROUNDING 1e-6

typedef struct {
    char *name;
    double used;
    double capacity; /* as it was last told, for showing */
    guint holders;
    GSequence *line; /* Waiter */
} Limit;

typedef struct {
    JobId job; /* first, for job_id_hash() */
    gint64 priority;
    bool is_hopeless;
    Limit *limit;
    GSequenceIter *place;
} Waiter;

struct LimitTable {
    GHashTable *by_name;
    GHashTable *held;    /* a Job to its Takes */
    GHashTable *waiters; /* by JobId */
    GHashTable *due;     /* the Limits that may have room for their line */
};

static void take_clear(void *take)
{
    g_free(((Take *)take)->name);
}

void limit_take(Takes **takes, Take take)
{
    if (!*takes) {
        *takes = g_array_new(FALSE, FALSE, sizeof(Take));
        g_array_set_clear_func(*takes, take_clear);
    }
    g_array_append_val(*takes, take);
}

static void limit_free(void *data)
{
    Limit *limit = data;

    g_sequence_free(limit->line);
    g_free(limit->name);
    g_free(limit);
}

static LimitTable *table_of(const Sched *sched)
{
    return sched->matcher->limits;
}

void limits_init(Sched *sched)
{
    sched->matcher->limits = g_new(LimitTable, 1);
    *sched->matcher->limits =
        (LimitTable){g_hash_table_new_full(g_str_hash, g_str_equal, NULL, limit_free),
                     g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref),
                     g_hash_table_new(job_id_hash, g_int64_equal), g_hash_table_new(NULL, NULL)};
}

void limits_clear(Sched *sched)
{
    LimitTable *table = table_of(sched);

    g_hash_table_unref(table->due);
    g_hash_table_unref(table->waiters);
    g_hash_table_unref(table->held);
    g_hash_table_unref(table->by_name);
    g_free(table);
}

static Limit *limit_get(LimitTable *table, const char *name)
{
    Limit *limit = g_hash_table_lookup(table->by_name, name);

    if (!limit) {
        limit = g_new(Limit, 1);
        *limit = (Limit){g_strdup(name), .line = g_sequence_new(g_free)};
        g_hash_table_insert(table->by_name, limit->name, limit);
    }
    return limit;
}

static void forget_if_unused(LimitTable *table, Limit *limit)
{
    if (limit->holders > 0 || !g_sequence_is_empty(limit->line))
        return;
    g_hash_table_remove(table->due, limit);
    g_hash_table_remove(table->by_name, limit->name);
}

static void account(Sched *sched, const Takes *takes, int sign)
{
    for (guint i = 0; takes && i < takes->len; i++) {
        const Take *take = &g_array_index(takes, Take, i);
        if (take->is_bound)
            continue;

        Limit *limit = limit_get(table_of(sched), take->name);
        limit->holders += (guint)sign;
        limit->used = limit->holders > 0 ? limit->used + sign * take->amount : 0;
        if (sign > 0) {
            limit->capacity = take->capacity;
        } else if (!g_sequence_is_empty(limit->line)) {
            g_hash_table_add(table_of(sched)->due, limit);
            sched->matcher->is_due = true;
        }
        forget_if_unused(table_of(sched), limit);
    }
}

static bool takes_equal(const Takes *one, const Takes *other)
{
    if (!one || !other || one->len != other->len)
        return one == other;
    for (guint i = 0; i < one->len; i++) {
        const Take *a = &g_array_index(one, Take, i), *b = &g_array_index(other, Take, i);
        if (strcmp(a->name, b->name) != 0 || a->amount != b->amount ||
            (a->capacity != b->capacity && !a->is_bound))
            return false;
    }
    return true;
}

void limits_reindex(Job *job)
{
    Sched *sched = job_sched(job);
    GHashTable *held = table_of(sched)->held;
    const Takes *old = g_hash_table_size(held) > 0 ? g_hash_table_lookup(held, job) : NULL;
    g_autoptr(GArray) takes = job->claim ? limits_of(job) : NULL;

    if (job->dropped)
        limit_stop_waiting(job);
    if (takes_equal(old, takes))
        return;
    account(sched, takes, 1);
    account(sched, old, -1);
    if (takes)
        g_hash_table_insert(held, job, g_steal_pointer(&takes));
    else
        g_hash_table_remove(held, job);
}

static void make_due(gpointer name G_GNUC_UNUSED, gpointer limit, gpointer due)
{
    g_hash_table_add(due, limit);
}

void limits_changed(Sched *sched, bool regroup)
{
    g_autoptr(GPtrArray) holders = claim_holders(sched);

    for (guint i = 0; i < holders->len; i++)
        limits_reindex(holders->pdata[i]);
    g_hash_table_foreach(table_of(sched)->by_name, make_due, table_of(sched)->due);
    if (regroup)
        groups_outdate(sched, true);
    sched->matcher->is_due = true;
}

double limit_used(const Sched *sched, const char *name)
{
    const Limit *limit = g_hash_table_lookup(table_of(sched)->by_name, name);

    return limit ? limit->used : 0;
}

static bool is_beyond(const Take *take, double used)
{
    return used + take->amount > take->capacity + ROUNDING;
}

const Take *limit_in_the_way(const Sched *sched, const Takes *takes)
{
    const Take *full = NULL;

    for (guint i = 0; takes && i < takes->len; i++) {
        const Take *take = &g_array_index(takes, Take, i);
        if (is_beyond(take, 0))
            return take;
        if (!full && is_beyond(take, limit_used(sched, take->name)))
            full = take;
    }
    return full;
}

bool limit_is_hopeless(const Job *job)
{
    g_autoptr(GArray) takes = job->claim ? NULL : limits_of(job);
    const Take *take = limit_in_the_way(job_sched(job), takes);

    return take && is_beyond(take, 0);
}

static int compare_waiters(gconstpointer a, gconstpointer b, gpointer data G_GNUC_UNUSED)
{
    const Waiter *left = a, *right = b;

    if (left->is_hopeless != right->is_hopeless)
        return left->is_hopeless ? 1 : -1;
    if (left->priority != right->priority)
        return left->priority > right->priority ? -1 : 1;
    return job_id_compare(&left->job, &right->job);
}

bool limit_keeps_back(const Job *job)
{
    LimitTable *table = table_of(job_sched(job));
    g_autoptr(GArray) takes = limits_of(job);
    const Take *take = limit_in_the_way(job_sched(job), takes);

    limit_stop_waiting(job);
    if (!take)
        return false;

    Waiter *waiter = g_new(Waiter, 1);
    *waiter = (Waiter){job->id, job_int(job, ATTR_JobPrio), is_beyond(take, 0),
                       .limit = limit_get(table, take->name)};
    waiter->limit->capacity = take->capacity;
    waiter->place = g_sequence_insert_sorted(waiter->limit->line, waiter, compare_waiters, NULL);
    g_hash_table_add(table->waiters, waiter);
    return true;
}

void limit_stop_waiting(const Job *job)
{
    LimitTable *table = table_of(job_sched(job));
    Waiter *waiter = g_hash_table_size(table->waiters) > 0
                         ? g_hash_table_lookup(table->waiters, &job->id)
                         : NULL;

    if (!waiter)
        return;

    Limit *limit = waiter->limit;
    g_hash_table_remove(table->waiters, waiter);
    g_sequence_remove(waiter->place);
    forget_if_unused(table, limit);
}

typedef struct {
    Sched *sched;
    GPtrArray *woken;
} Waking;

/* Adds the first few of the line that this limit no longer stops. True if there were none. */
static gboolean find_woken(gpointer key, gpointer value G_GNUC_UNUSED, gpointer data)
{
    const Limit *limit = key;
    GPtrArray *woken = ((Waking *)data)->woken;
    Sched *sched = ((Waking *)data)->sched;
    GSequenceIter *place = g_sequence_get_begin_iter(limit->line);
    guint before = woken->len;

    for (guint i = 0; i < LOOKED_AT_PER_PASS && !g_sequence_iter_is_end(place); i++) {
        Job *job = queue_find(sched, ((Waiter *)g_sequence_get(place))->job);
        g_autoptr(GArray) takes = limits_of(job);
        const Take *take = limit_in_the_way(sched, takes);

        if (!take || strcmp(take->name, limit->name) != 0)
            g_ptr_array_add(woken, job);
        place = g_sequence_iter_next(place);
    }
    return woken->len == before;
}

void limits_wake(Sched *sched)
{
    GHashTable *due = table_of(sched)->due;

    if (g_hash_table_size(due) == 0)
        return;

    g_autoptr(GPtrArray) woken = g_ptr_array_new();
    Waking waking = {sched, woken};
    g_hash_table_foreach_remove(due, find_woken, &waking);
    for (guint i = 0; i < woken->len; i++) {
        Job *job = woken->pdata[i];
        limit_stop_waiting(job);
        if (job->group)
            group_let_go(job->group);
        else
            job_unsettle(job);
    }
    /* There may be room for more of a long line. */
    if (g_hash_table_size(due) > 0)
        sched->matcher->again_us = sched_now_us(sched);
}

void limits_print(const Sched *sched, GString *out)
{
    g_autoptr(GList) names =
        g_list_sort(g_hash_table_get_keys(table_of(sched)->by_name), (GCompareFunc)g_strcmp0);

    g_string_append(out, "used\tcapacity\tlimit\n");
    for (const GList *each = names; each; each = each->next) {
        const Limit *limit = g_hash_table_lookup(table_of(sched)->by_name, each->data);
        g_string_append_printf(out, "%.10g\t", limit->used);
        if (limit->capacity < LIMIT_NONE)
            g_string_append_printf(out, "%.10g", limit->capacity);
        text_append_line(out, limit->capacity < LIMIT_NONE ? "\t" : "-\t", limit->name);
    }
}
