#include "bench/pack/trace.h"

#include <math.h>

#include "bench/csv.h"
#include "conf/refusal.h"
#include "tests/support/simulation.h"

/* Thirty years, so that no sum of them overflows the clock. */
#define SECONDS_MAX 1e9

enum {
    COLUMN_JOB,
    COLUMN_CATEGORY,
    COLUMN_SECONDS,
    COLUMN_MEMORY,
    COLUMN_REQUEST,
    COLUMN_COUNT
};

static const char *const columns[] = {"job",        "category",    "seconds",
                                      "memory_mib", "request_mib", NULL};

typedef struct {
    GPtrArray *jobs;
    GHashTable *by_name; /* with the category, since some traces number each category's jobs */
} Reading;

static void traced_job_free(gpointer data)
{
    TracedJob *job = data;

    g_free(job->name);
    g_free(job->category);
    g_array_unref(job->curve);
    g_free(job);
}

static TracedJob *job_of_row(Reading *reading, char *const *fields)
{
    g_autofree char *key = g_strconcat(fields[COLUMN_JOB], "\n", fields[COLUMN_CATEGORY], NULL);
    TracedJob *job = g_hash_table_lookup(reading->by_name, key);

    if (job)
        return job;
    job = g_new(TracedJob, 1);
    *job = (TracedJob){g_strdup(fields[COLUMN_JOB]), g_strdup(fields[COLUMN_CATEGORY]),
                       .curve = g_array_new(FALSE, FALSE, sizeof(SimStep))};
    g_hash_table_insert(reading->by_name, g_steal_pointer(&key), job);
    g_ptr_array_add(reading->jobs, job);
    return job;
}

static int take_row(char *const *fields, void *reading, GError **error)
{
    double figures[COLUMN_COUNT];

    if (!*fields[COLUMN_JOB])
        return refuse(error, EINVAL, "job is empty");
    for (guint i = COLUMN_SECONDS; i < COLUMN_COUNT; i++) {
        if (csv_figure(columns[i], fields[i], &figures[i], error) < 0)
            return -EINVAL;
        if (figures[i] < 0 && (*fields[i] || i != COLUMN_REQUEST))
            return refuse(error, EINVAL, "%s is %s", columns[i], *fields[i] ? "negative" : "empty");
    }
    if (figures[COLUMN_SECONDS] > SECONDS_MAX)
        return refuse(error, EINVAL, "seconds is %s: it is to count from the job's start",
                      fields[COLUMN_SECONDS]);

    TracedJob *job = job_of_row(reading, fields);
    SimStep step = {llround(figures[COLUMN_SECONDS] * G_USEC_PER_SEC),
                    MAX((gint64)ceil(figures[COLUMN_MEMORY]), 1)};
    gint64 request_mib = (gint64)ceil(figures[COLUMN_REQUEST]);

    if (request_mib > 0 && job->request_mib > 0 && request_mib != job->request_mib)
        return refuse(error, EINVAL, "job %s has another request_mib in an earlier row", job->name);
    job->request_mib = MAX(job->request_mib, request_mib);
    job->peak_mib = MAX(job->peak_mib, step.mib);
    g_array_append_val(job->curve, step);
    return 0;
}

static int compare_steps(gconstpointer a, gconstpointer b)
{
    const SimStep *left = a, *right = b;

    return (left->until_us > right->until_us) - (left->until_us < right->until_us);
}

/* Every row takes some time, and equal neighbours become one. */
static void tidy(GArray *curve)
{
    SimStep *steps = (SimStep *)curve->data;
    gint64 until_us = 0;
    guint count = 0;

    g_array_sort(curve, compare_steps);
    for (guint i = 0; i < curve->len; i++) {
        until_us = MAX(steps[i].until_us, until_us + 1);
        count += count == 0 || steps[count - 1].mib != steps[i].mib;
        steps[count - 1] = (SimStep){until_us, steps[i].mib};
    }
    g_array_set_size(curve, count);
}

int trace_read(const char *path, GPtrArray **jobs, GError **error)
{
    g_autoptr(GPtrArray) read = g_ptr_array_new_with_free_func(traced_job_free);
    g_autoptr(GHashTable) by_name = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);

    if (csv_read(path, columns, COLUMN_REQUEST, take_row, &(Reading){read, by_name}, error) < 0)
        return -EINVAL;
    if (read->len == 0)
        return refuse(error, EINVAL, "%s: it has no jobs", path);
    for (guint i = 0; i < read->len; i++)
        tidy(((TracedJob *)read->pdata[i])->curve);
    *jobs = g_steal_pointer(&read);
    return 0;
}
