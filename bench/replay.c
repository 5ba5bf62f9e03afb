/* Replays a trace of jobs, in order, through the estimator, and prints how well its requests
 * fitted. docs/learning.md has the trace's format and how jobs are charged. */
#include <math.h>
#include <stdio.h>

#include "bench/csv.h"
#include "conf/config.h"
#include "conf/refusal.h"
#include "conf/text.h"
#include "sched/learn/estimator.h"

typedef enum {
    COLUMN_CATEGORY,
    COLUMN_MEMORY,
    COLUMN_WALL_TIME,
} Column;

static const char *const column_names[] = {"category", "memory", "wall_time", NULL};

typedef struct {
    Estimator *estimator;
    gint64 default_mib;
    guint jobs, grown, unmeasured;
    double handed_out, used; /* MiB seconds */
} Replay;

static void run_job(Replay *replay, const char *category, double peak_mib, double seconds)
{
    g_autofree char *name = g_uri_escape_string(category, NULL, FALSE);
    g_autofree char *command = g_strconcat("task_", name, NULL);
    gint64 learned = estimator_predict(replay->estimator, 0, command);
    gint64 size = learned ? learned : replay->default_mib;
    gint64 needed = (gint64)ceil(peak_mib);

    replay->jobs++;
    replay->grown += size < needed;
    while (size < needed)
        size = estimator_grown(size, size + 1);
    replay->handed_out += (double)size * seconds;
    replay->used += peak_mib * seconds;
    estimator_observe(replay->estimator, 0, command, needed);
}

static int take_row(char *const *fields, void *data, GError **error)
{
    Replay *replay = data;
    double peak_mib = 0, seconds = 0;

    if (csv_figure(column_names[COLUMN_MEMORY], fields[COLUMN_MEMORY], &peak_mib, error) < 0 ||
        csv_figure(column_names[COLUMN_WALL_TIME], fields[COLUMN_WALL_TIME], &seconds, error) < 0)
        return -EINVAL;
    if (peak_mib < 0 || seconds < 0)
        replay->unmeasured++;
    else
        run_job(replay, fields[COLUMN_CATEGORY], peak_mib, seconds);
    return 0;
}

static int replay_file(Replay *replay, const char *path, GError **error)
{
    if (csv_read(path, column_names, G_N_ELEMENTS(column_names) - 1, take_row, replay, error) < 0)
        return -EINVAL;
    return replay->handed_out > 0 ? 0 : refuse(error, EINVAL, "%s: no job took any time", path);
}

static gint64 default_request_mib(void)
{
    g_autoptr(Config) config = NULL;

    config_parse("", "defaults", &config, NULL);
    return expr_eval(config->default_request, NULL, NULL, 0).integer;
}

int main(int argc, char **argv)
{
    g_autoptr(Estimator) estimator = estimator_new(NULL, NULL);
    g_autoptr(GError) error = NULL;
    Replay replay = {.estimator = estimator, .default_mib = default_request_mib()};

    if (argc != 2) {
        fputs("usage: replay TRACE.csv\n", stderr);
        return 2;
    }
    if (replay_file(&replay, argv[1], &error) < 0) {
        g_autofree char *cause = text_safe(error->message);
        fprintf(stderr, "replay: %s\n", cause);
        return 1;
    }
    printf("jobs               %u\n", replay.jobs);
    if (replay.unmeasured)
        printf("left out           %u, with an empty or negative figure\n", replay.unmeasured);
    printf("unused memory-time %.1f%%\n", 100 * (1 - replay.used / replay.handed_out));
    printf("jobs that grew     %.1f%%\n", 100.0 * replay.grown / replay.jobs);
    return 0;
}
