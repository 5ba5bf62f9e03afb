/* Replays a trace of jobs, in order, through the estimator, and prints how well its requests
 * fitted. docs/learning.md has the trace's format and how jobs are charged. */
#include <math.h>
#include <stdio.h>

#include "conf/backport.h"
#include "conf/config.h"
#include "conf/refusal.h"
#include "conf/text.h"
#include "sched/learn/estimator.h"

#define FIGURE_MAX 1e12

typedef enum {
    COLUMN_CATEGORY,
    COLUMN_MEMORY,
    COLUMN_WALL_TIME,
    COLUMN_COUNT,
} Column;

static const char *const column_names[] = {"category", "memory", "wall_time"};

typedef struct {
    Estimator *estimator;
    gint64 default_mib;
    char separator[2];
    guint field_count; /* 0 until the heading is read */
    guint places[COLUMN_COUNT];
    guint jobs, grown, unmeasured;
    double handed_out, used; /* MiB seconds */
} Replay;

static char **split_fields(const char *line, const char *separator)
{
    g_autoptr(GPtrArray) fields = strv_new();
    g_autoptr(GString) field = g_string_new(NULL);
    bool quoted = false;

    do {
        if (*line == '"') {
            quoted = !quoted;
        } else if (*line && (quoted || *line != *separator)) {
            g_string_append_c(field, *line);
        } else {
            g_autofree char *trimmed = text_trimmed(field->str);
            strv_add(fields, trimmed);
            g_string_truncate(field, 0);
        }
    } while (*line++);
    return strv_end(fields);
}

static int read_heading(Replay *replay, const char *line, GError **error)
{
    *replay->separator = line[strcspn(line, ",;\t")];
    g_auto(GStrv) names = split_fields(line, replay->separator);

    replay->field_count = g_strv_length(names);
    for (Column column = 0; column < COLUMN_COUNT; column++) {
        guint *place = &replay->places[column];
        while (names[*place] &&
               !text_same_name(g_strdelimit(names[*place], " ", '_'), column_names[column]))
            ++*place;
        if (!names[*place])
            return refuse(error, EINVAL, "the heading has no column %s", column_names[column]);
    }
    return 0;
}

static int read_figure(const Replay *replay, char **fields, Column column, double *figure,
                       GError **error)
{
    const char *text = fields[replay->places[column]];
    char *end = NULL;

    *figure = *text ? g_ascii_strtod(text, &end) : -1;
    if ((end && *end) || !(*figure <= FIGURE_MAX))
        return refuse(error, EINVAL, "%s \"%s\" is not a number", column_names[column], text);
    return 0;
}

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

static int read_line(Replay *replay, const char *line, GError **error)
{
    double peak_mib = 0, seconds = 0;

    if (line[strspn(line, ",; \t\r")] == '\0' || *line == '#')
        return 0;
    if (replay->field_count == 0)
        return read_heading(replay, line, error);

    g_auto(GStrv) fields = split_fields(line, replay->separator);
    if (g_strv_length(fields) != replay->field_count)
        return refuse(error, EINVAL, "%u fields, and the heading has %u", g_strv_length(fields),
                      replay->field_count);
    if (read_figure(replay, fields, COLUMN_MEMORY, &peak_mib, error) < 0 ||
        read_figure(replay, fields, COLUMN_WALL_TIME, &seconds, error) < 0)
        return -EINVAL;
    if (peak_mib < 0 || seconds < 0)
        replay->unmeasured++;
    else
        run_job(replay, fields[replay->places[COLUMN_CATEGORY]], peak_mib, seconds);
    return 0;
}

static int replay_file(Replay *replay, const char *path, GError **error)
{
    g_autofree char *text = NULL;
    guint number = 1;

    if (!g_file_get_contents(path, &text, NULL, error))
        return -EIO;
    for (char *rest = text; rest; number++) {
        if (read_line(replay, text_after_mark(strsep(&rest, "\n")), error) < 0) {
            g_prefix_error(error, "%s:%u: ", path, number);
            return -EINVAL;
        }
    }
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
