#include "sched/run/totals.h"

#include <math.h>

#define DAY_S ((gint64)86400)
#define HOURS_KEPT_S (3 * DAY_S)
#define DAYS_KEPT_S (100 * DAY_S)
#define MONTHS_KEPT_S (3660 * DAY_S)
/* Of one user. Past the first, the least are added up until the second is left. */
#define NAMED_MAX 4000
#define NAMED_LEFT 3000
#define OTHER_KINDS "(other)"

struct Totals {
    GHashTable *all;     /* a set of Total, which owns them */
    GHashTable *changed; /* likewise, of copies that only name one that has changed or gone */
    gint64 tidied_s;
    guint tidied_count;
    Period hour; /* the last that a run ended in */
};

static guint total_hash(gconstpointer data)
{
    const Total *total = data;

    return (g_str_hash(total->kind) * 31 + total->user) * 31 + (guint)total->from_s;
}

static gboolean total_equal(gconstpointer first, gconstpointer second)
{
    const Total *a = first, *b = second;

    return a->from_s == b->from_s && a->user == b->user && strcmp(a->kind, b->kind) == 0;
}

Totals *totals_new(void)
{
    Totals *totals = g_new0(Totals, 1);

    totals->all = g_hash_table_new_full(total_hash, total_equal, g_free, NULL);
    totals->changed = g_hash_table_new_full(total_hash, total_equal, g_free, NULL);
    return totals;
}

void totals_free(Totals *totals)
{
    g_hash_table_unref(totals->all);
    g_hash_table_unref(totals->changed);
    g_free(totals);
}

/* The one of that time, user and kind, which is made if need be. */
static Total *entry_in(GHashTable *set, const Total *like)
{
    Total *total = g_hash_table_lookup(set, like);

    if (!total) {
        gsize size = strlen(like->kind) + 1;
        total = g_malloc(sizeof *total + size);
        *total = (Total){like->from_s, like->user, .kind = memcpy(total + 1, like->kind, size)};
        g_hash_table_add(set, total);
    }
    return total;
}

void figures_add(Figures *sum, const Figures *part)
{
    for (Figure i = 0; i < FIGURE_COUNT; i++)
        sum->of[i] = i == FIGURE_PEAK_MIB ? MAX(sum->of[i], part->of[i]) : sum->of[i] + part->of[i];
}

static void add(Totals *totals, const Total *part)
{
    figures_add(&entry_in(totals->all, part)->figures, &part->figures);
    entry_in(totals->changed, part);
}

Period totals_span(gint64 time_s, gint64 now_s)
{
    if (time_s < now_s - MONTHS_KEPT_S)
        return (Period){0, now_s - MONTHS_KEPT_S};
    if (time_s >= now_s - HOURS_KEPT_S)
        return period_around(time_s, PERIOD_HOUR);

    /* A day or a month becomes one span only once all of it is old enough. */
    Period month = period_around(time_s, PERIOD_MONTH);
    Period day = period_around(time_s, PERIOD_DAY);
    return month.to_s <= now_s - DAYS_KEPT_S  ? month
           : day.to_s <= now_s - HOURS_KEPT_S ? day
                                              : period_around(time_s, PERIOD_HOUR);
}

void totals_add_run(Totals *totals, const Total *run, gint64 ended_s, gint64 now_s)
{
    gint64 length_s = (gint64)CLAMP(ceil(run->figures.of[FIGURE_SECONDS]), 1, MONTHS_KEPT_S);
    gint64 from_s = MAX(ended_s + 1 - length_s, 0);

    for (gint64 to_s = MAX(ended_s, 0) + 1; to_s > from_s;) {
        if (to_s <= totals->hour.from_s || to_s > totals->hour.to_s)
            totals->hour = totals_span(to_s - 1, now_s);

        Total part = *run;
        part.from_s = MIN(totals->hour.from_s, to_s - 1);
        for (Figure i = 0; i < FIGURE_PEAK_MIB; i++)
            part.figures.of[i] *=
                i < FIGURE_SECONDS ? to_s > ended_s
                                   : (double)(to_s - MAX(part.from_s, from_s)) / (double)length_s;
        add(totals, &part);
        to_s = part.from_s;
    }
}

GPtrArray *totals_list(const Totals *totals)
{
    GPtrArray *list = g_ptr_array_sized_new(g_hash_table_size(totals->all));
    GHashTableIter each;
    gpointer total;

    g_hash_table_iter_init(&each, totals->all);
    while (g_hash_table_iter_next(&each, &total, NULL))
        g_ptr_array_add(list, total);
    return list;
}

void totals_sum(const Totals *totals, Period period, Totals *sums)
{
    g_autoptr(GPtrArray) list = totals_list(totals);

    for (guint i = 0; i < list->len; i++) {
        const Total *total = list->pdata[i];
        if (total->from_s >= period.from_s && total->from_s < period.to_s)
            figures_add(
                &entry_in(sums->all, &(Total){.user = total->user, .kind = total->kind})->figures,
                &total->figures);
    }
}

static void move(Totals *totals, Total *total, gint64 from_s, const char *kind)
{
    add(totals, &(Total){from_s, total->user, kind, total->figures});
    entry_in(totals->changed, total);
    g_hash_table_remove(totals->all, total);
}

static int compare_times(gconstpointer first, gconstpointer second)
{
    const Total *a = *(Total *const *)first, *b = *(Total *const *)second;

    return (a->from_s > b->from_s) - (a->from_s < b->from_s);
}

static void widen_old_spans(Totals *totals, gint64 now_s)
{
    g_autoptr(GPtrArray) list = totals_list(totals);
    Period span = {0};

    g_ptr_array_sort(list, compare_times);
    for (guint i = 0; i < list->len; i++) {
        Total *total = list->pdata[i];
        if (total->from_s >= span.to_s)
            span = totals_span(total->from_s, now_s);
        if (total->from_s != span.from_s)
            move(totals, total, span.from_s, total->kind);
    }
}

/* Time counts for less as it recedes, or no new kind could displace an old one. */
static double worth(const Total *total, gint64 now_s)
{
    return total->figures.of[FIGURE_SECONDS] / (double)(MAX(now_s - total->from_s, 0) + DAY_S);
}

static int compare_worth(gconstpointer first, gconstpointer second, gpointer now_s)
{
    const Total *a = *(Total *const *)first, *b = *(Total *const *)second;
    double more = worth(b, *(gint64 *)now_s) - worth(a, *(gint64 *)now_s);

    return a->user != b->user ? (a->user > b->user) - (a->user < b->user) : (more > 0) - (more < 0);
}

static void merge_least_kinds(Totals *totals, gint64 now_s)
{
    g_autoptr(GPtrArray) list = totals_list(totals);
    Total **sorted = (Total **)list->pdata;

    g_ptr_array_sort_with_data(list, compare_worth, &now_s);
    for (guint first = 0, end = 0; first < list->len; first = end) {
        while (end < list->len && sorted[end]->user == sorted[first]->user)
            end++;
        for (guint i = first + NAMED_LEFT; end - first > NAMED_MAX && i < end; i++)
            if (strcmp(sorted[i]->kind, OTHER_KINDS) != 0)
                move(totals, sorted[i], sorted[i]->from_s, OTHER_KINDS);
    }
}

static void save(Store *store, const Total *name, const Total *total)
{
    g_autofree char *key = g_strdup_printf(RECORD_TOTAL "%" G_GINT64_FORMAT " %u %s", name->from_s,
                                           name->user, name->kind);
    g_autoptr(GString) value = g_string_new(NULL);
    char number[G_ASCII_DTOSTR_BUF_SIZE];

    for (Figure i = 0; total && i < FIGURE_COUNT; i++)
        g_string_append_printf(
            value, " %s", g_ascii_formatd(number, sizeof number, "%.14g", total->figures.of[i]));
    store_put_record(store, key, total ? value->str : NULL);
}

void totals_save(Totals *totals, Store *store, gint64 now_s)
{
    GHashTableIter each;
    gpointer name;

    if (ABS(now_s - totals->tidied_s) > DAY_S / 4 ||
        g_hash_table_size(totals->all) > totals->tidied_count + (NAMED_MAX - NAMED_LEFT) / 2) {
        widen_old_spans(totals, now_s);
        merge_least_kinds(totals, now_s);
        totals->tidied_s = now_s;
        totals->tidied_count = g_hash_table_size(totals->all);
    }
    g_hash_table_iter_init(&each, totals->changed);
    while (g_hash_table_iter_next(&each, &name, NULL))
        save(store, name, g_hash_table_lookup(totals->all, name));
}

void totals_saved(Totals *totals)
{
    g_hash_table_remove_all(totals->changed);
}

const Total *totals_restore(Totals *totals, const char *key, const char *value)
{
    char *rest;
    Total read = {.from_s = g_ascii_strtoll(key + strlen(RECORD_TOTAL), &rest, 10)};

    read.user = (uid_t)g_ascii_strtoull(rest, &rest, 10);
    if (*rest != ' ' || read.from_s < 0)
        return NULL;
    read.kind = rest + 1;

    Total *total = entry_in(totals->all, &read);
    rest = (char *)value;
    for (Figure i = 0; i < FIGURE_COUNT; i++)
        if (!isfinite(total->figures.of[i] = g_ascii_strtod(rest, &rest)))
            return NULL;
    return total;
}
