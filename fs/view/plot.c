/* `usage.svg`: memory above, CPU below, and events along the top. Its size is bounded, because
 * samples are, and because events that fall together share one mark. */
#include "fs/view/usage.h"

#include <math.h>

#include "conf/attributes.h"
#include "conf/text.h"
#include "fs/view/series.h"

#define WIDTH 900
#define HEIGHT 520
#define LEFT 76.0
#define RIGHT 870.0
#define LABELS_Y 82.0
#define LABEL_ROWS 2
#define LINE_HEIGHT 13
#define LETTER_WIDTH 7.2
#define MARK_WIDTH 8
#define TITLE_LETTERS_MAX 80
#define REASON_LETTERS_MAX 160

#define USED_COLOUR "#2b6cb0"
#define REQUEST_COLOUR "#c77700"
#define LIMIT_COLOUR "#c53030"
#define CPU_COLOUR "#2f855a"

typedef struct {
    double top, bottom;
    double most; /* the value at the top */
} Panel;

typedef struct {
    GString *out;
    const GArray *samples;
    gint64 start_us;
    double seconds;
    Panel memory, cpu;
} Plot;

typedef double (*Series)(const GArray *samples, guint index);

/* Where several events share a mark, it shows the weightiest. */
static const struct {
    const char *label;
    const char *colour;
    int weight; /* 0 is not marked */
} marks[LOG_RELEASED + 1] = {
    [LOG_GENERIC] = {"note", "#718096", 1},        [LOG_UNSUSPENDED] = {"continued", CPU_COLOUR, 2},
    [LOG_RELEASED] = {"released", CPU_COLOUR, 2},  [LOG_EXECUTING] = {"started", CPU_COLOUR, 3},
    [LOG_SUSPENDED] = {"suspended", "#805ad5", 4}, [LOG_EVICTED] = {"evicted", REQUEST_COLOUR, 5},
    [LOG_TERMINATED] = {"ended", "#2d3748", 6},    [LOG_HELD] = {"held", LIMIT_COLOUR, 7},
    [LOG_ABORTED] = {"removed", LIMIT_COLOUR, 8},
};

static void print_users_text(GString *out, const char *text, glong letters_max)
{
    g_autofree char *safe = text_safe(text);
    bool cut = g_utf8_strlen(safe, -1) > letters_max;
    g_autofree char *escaped =
        g_markup_escape_text(safe, cut ? g_utf8_offset_to_pointer(safe, letters_max) - safe : -1);

    g_string_append_printf(out, "%s%s", escaped, cut ? "…" : "");
}

static void print_label(GString *out, double x, double y, const char *anchor, const char *colour,
                        const char *text)
{
    g_string_append_printf(out, "<text x='%.1f' y='%.1f' text-anchor='%s' fill='%s'>%s</text>\n", x,
                           y, anchor, colour, text);
}

static double used_series(const GArray *samples, guint index)
{
    return sample_memory_mib(sample_at(samples, index));
}

static double request_series(const GArray *samples, guint index)
{
    return (double)sample_at(samples, index)->request_mib;
}

static double limit_series(const GArray *samples, guint index)
{
    return (double)sample_at(samples, index)->limit_mib;
}

static double series_most(const GArray *samples, Series series)
{
    double most = 0;

    for (guint i = 0; i < samples->len; i++)
        most = fmax(most, series(samples, i));
    return most;
}

static double x_of(const Plot *plot, gint64 time_us)
{
    double share = (double)(time_us - plot->start_us) / G_USEC_PER_SEC / plot->seconds;

    return LEFT + CLAMP(share, 0, 1) * (RIGHT - LEFT);
}

static double y_of(const Panel *panel, double value)
{
    return panel->bottom - fmax(value, 0) / panel->most * (panel->bottom - panel->top);
}

/* 1, 2 or 5 times a power of ten, that gives at most `steps` steps. */
static double round_step(double range, int steps)
{
    double power = pow(10, floor(log10(range / steps)));
    double factor = range / steps / power;

    return power * (factor <= 1 ? 1 : factor <= 2 ? 2 : factor <= 5 ? 5 : 10);
}

/* Fits the panel to `most`, and draws its grid with a label each `unit`s. */
static void draw_scale(GString *out, Panel *panel, double most, int steps, double unit,
                       const char *unit_name)
{
    double step = round_step(most / unit, steps);
    int count = (int)ceil(most / unit / step);

    panel->most = count * step * unit;
    for (int i = 0; i <= count; i++) {
        double y = y_of(panel, i * step * unit);
        g_autofree char *label = g_strdup_printf("%g %s", i * step, unit_name);
        g_string_append_printf(out, "<path d='M%.0f %.1fH%.0f' stroke='%s'/>\n", LEFT, y, RIGHT,
                               i ? "#e2e8f0" : "#718096");
        print_label(out, LEFT - 6, y + 4, "end", "#4a5568", label);
    }
}

static void draw_time_scale(const Plot *plot)
{
    static const struct {
        const char *name;
        double seconds;
    } units[] = {{"d", 86400}, {"h", 3600}, {"min", 60}, {"s", 1}};
    guint unit = 0;

    while (unit + 1 < G_N_ELEMENTS(units) && plot->seconds < 4 * units[unit].seconds)
        unit++;
    double range = plot->seconds / units[unit].seconds, step = round_step(range, 9);
    for (int i = 0; i * step <= range; i++) {
        double x = LEFT + i * step / range * (RIGHT - LEFT);
        g_autofree char *label = g_strdup_printf("%g %s", i * step, units[unit].name);
        g_string_append_printf(plot->out, "<path d='M%.1f %.0fv5' stroke='#718096'/>\n", x,
                               plot->cpu.bottom);
        print_label(plot->out, x, plot->cpu.bottom + 18, "middle", "#4a5568", label);
    }

    g_autoptr(GDateTime) start = g_date_time_new_from_unix_local(plot->start_us / G_USEC_PER_SEC);
    g_autofree char *since = start ? g_date_time_format(start, "time since %F %T %z") : NULL;
    print_label(plot->out, (LEFT + RIGHT) / 2, HEIGHT - 12, "middle", "#4a5568",
                since ? since : "");
}

/* A sample stands for the time since the one before. Attempts are not joined. */
static void draw_series(const Plot *plot, const Panel *panel, Series series, bool filled,
                        const char *colour, const char *style)
{
    const GArray *samples = plot->samples;

    g_string_append_printf(plot->out, "<path stroke='%s' fill='%s' %s d='", colour,
                           filled ? colour : "none", style);
    for (guint i = 0; i < samples->len; i++) {
        double x = x_of(plot, sample_at(samples, i)->time_us), y = y_of(panel, series(samples, i));
        if (sample_starts_attempt(samples, i))
            g_string_append_printf(plot->out, "M%.1f %.1f", x - 1, filled ? panel->bottom : y);
        g_string_append_printf(plot->out, "V%.1fH%.1f", y, x);
        if (filled && (i + 1 == samples->len || sample_starts_attempt(samples, i + 1)))
            g_string_append_printf(plot->out, "V%.1f", panel->bottom);
    }
    g_string_append(plot->out, "'/>\n");
}

static int weight_of(const LogEntry *entry)
{
    return entry->kind < G_N_ELEMENTS(marks) ? marks[entry->kind].weight : 0;
}

/* `row_ends` has where each row of labels is free. An event with no room keeps only its tick. */
static void draw_mark(const Plot *plot, const LogEntry *entry, guint others, double *row_ends)
{
    const char *reason = ad_string(entry->facts, ATTR_Reason), *colour = marks[entry->kind].colour;
    bool is_parking = entry->kind == LOG_GENERIC && reason &&
                      g_strv_contains((const char *[]){"parked", "unparked", NULL}, reason);
    g_autoptr(GString) label = g_string_new(is_parking ? reason : marks[entry->kind].label);
    double x = x_of(plot, entry->time_us);
    guint row = 0;

    reason = is_parking ? NULL : reason;
    if (others)
        g_string_append_printf(label, " +%u", others);
    double width = (double)label->len * LETTER_WIDTH, left = fmin(x, WIDTH - LETTER_WIDTH - width);
    while (row < LABEL_ROWS && row_ends[row] > left)
        row++;

    g_string_append_printf(plot->out, "<g><title>%s%s", label->str, reason ? ": " : "");
    print_users_text(plot->out, reason ? reason : "", REASON_LETTERS_MAX);
    g_string_append_printf(plot->out, "</title><path d='M%.1f %.0fl-3 -6h6z' fill='%s'/>\n", x,
                           plot->memory.top, colour);
    if (row < LABEL_ROWS) {
        double y = LABELS_Y + row * LINE_HEIGHT;
        row_ends[row] = left + width + LETTER_WIDTH;
        g_string_append_printf(plot->out, "<path d='M%.1f %.0fV%.0f' stroke='%s' opacity='.3'/>", x,
                               y + 2, plot->cpu.bottom, colour);
        print_label(plot->out, left, y, "start", colour, label->str);
    }
    g_string_append(plot->out, "</g>\n");
}

static void draw_events(const Plot *plot, const GArray *log)
{
    struct {
        const LogEntry *shown;
        guint count;
    } columns[WIDTH / MARK_WIDTH] = {0};
    double row_ends[LABEL_ROWS] = {0};

    for (guint i = 0; i < log->len; i++) {
        const LogEntry *entry = log_entry_at(log, i);
        guint column = (guint)(x_of(plot, entry->time_us) / MARK_WIDTH);
        if (!weight_of(entry) || entry->time_us < plot->start_us)
            continue;
        if (!columns[column].count++ || weight_of(entry) > weight_of(columns[column].shown))
            columns[column].shown = entry;
    }
    for (guint i = 0; i < G_N_ELEMENTS(columns); i++)
        if (columns[i].shown)
            draw_mark(plot, columns[i].shown, columns[i].count - 1, row_ends);
}

/* From the first start to the end of the last run: time in the queue would squeeze the rest. */
static void measure_time(Plot *plot, const GArray *log)
{
    gint64 first = G_MAXINT64, last = G_MININT64;

    for (guint i = 0; i < plot->samples->len; i++) {
        first = MIN(first, sample_at(plot->samples, i)->time_us);
        last = MAX(last, sample_at(plot->samples, i)->time_us);
    }
    for (guint i = 0; i < log->len; i++) {
        const LogEntry *entry = log_entry_at(log, i);
        if (entry->kind == LOG_EXECUTING)
            first = MIN(first, entry->time_us);
        if (entry->kind == LOG_EXECUTING || entry->kind == LOG_EVICTED ||
            entry->kind == LOG_TERMINATED)
            last = MAX(last, entry->time_us);
    }
    plot->start_us = first;
    plot->seconds = fmax((double)(last - first) / G_USEC_PER_SEC, 0.01);
}

static void draw_legend(const Plot *plot)
{
    const Sample *last = sample_at(plot->samples, plot->samples->len - 1);

    g_string_append_printf(
        plot->out,
        "<text x='%.0f' y='50'><tspan fill='" USED_COLOUR "'>■ memory used, peak %.0f MiB</tspan>"
        "<tspan dx='24' fill='" REQUEST_COLOUR "'>- - request, last %" G_GINT64_FORMAT
        " MiB</tspan>"
        "<tspan dx='24' fill='" LIMIT_COLOUR "'>— limit, last %" G_GINT64_FORMAT " MiB</tspan>"
        "<tspan dx='24' fill='" CPU_COLOUR "'>■ CPUs busy</tspan></text>\n",
        LEFT, ceil(series_most(plot->samples, used_series)), last->request_mib, last->limit_mib);
}

static void draw_usage(const GArray *samples, const GArray *log, GString *out)
{
    Plot plot = {out, samples, .memory = {114, 370, 0}, .cpu = {396, 466, 0}};
    double mib =
        fmax(fmax(series_most(samples, used_series), 1),
             fmax(series_most(samples, request_series), series_most(samples, limit_series)));
    bool in_gib = mib >= 4096;

    measure_time(&plot, log);
    draw_legend(&plot);
    draw_scale(out, &plot.memory, mib * 1.02, 7, in_gib ? 1024 : 1, in_gib ? "GiB" : "MiB");
    draw_scale(out, &plot.cpu, fmax(series_most(samples, sample_cpus), 1), 3, 1, "CPU");
    draw_time_scale(&plot);
    draw_events(&plot, log);
    draw_series(&plot, &plot.memory, used_series, true, USED_COLOUR, "fill-opacity='.3'");
    draw_series(&plot, &plot.memory, limit_series, false, LIMIT_COLOUR, "stroke-width='1.5'");
    draw_series(&plot, &plot.memory, request_series, false, REQUEST_COLOUR,
                "stroke-width='2.5' stroke-dasharray='6 5'");
    draw_series(&plot, &plot.cpu, sample_cpus, true, CPU_COLOUR, "fill-opacity='.3'");
}

void usage_print_plot(const char *title, const GArray *samples, const GArray *log, GString *out)
{
    g_string_append_printf(out,
                           "<svg xmlns='http://www.w3.org/2000/svg' width='%d' height='%d' "
                           "viewBox='0 0 %d %d' font-family='sans-serif' font-size='12'>\n"
                           "<rect width='100%%' height='100%%' fill='white'/>\n"
                           "<text x='%.0f' y='28' font-size='16' font-weight='bold'>",
                           WIDTH, HEIGHT, WIDTH, HEIGHT, LEFT);
    print_users_text(out, title, TITLE_LETTERS_MAX);
    g_string_append(out, "</text>\n");
    if (samples->len > 0)
        draw_usage(samples, log, out);
    else
        print_label(out, WIDTH / 2.0, HEIGHT / 2.0, "middle", "#4a5568",
                    "No usage has been measured for this job.");
    g_string_append(out, "</svg>\n");
}
