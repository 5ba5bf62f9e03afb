/* Running jobs come first, the largest on top, then suspended and held ones. */
#include "fs/clients/cli/frame.h"

#include "conf/attributes.h"
#include "conf/datetime.h"
#include "fs/clients/cli/client.h"

#define NAME_CELLS 14
#define OWNER_CELLS 8
#define WIDE_COLUMNS 110
/* CPU time is counted in ticks, so a rate wants the longer span, and is noise below the shorter. */
#define CPU_SPAN_S 1.5
#define CPU_SPAN_MIN_S 0.25
/* A job on this machine that uses CPU is measured more often than this. */
#define CPU_SILENCE_S 7

static const struct {
    const char *name;
    bool has_rows;
} states[] = {
    {"running", true},    {"suspended", true}, {"held", true},     {"idle", false},
    {"completed", false}, {"failed", false},   {"removed", false},
};

enum {
    RUNNING,
    SUSPENDED,
    HELD
};

typedef struct {
    char *name;
    guint state;
    Ad *ad;
} Row;

typedef struct {
    const char *tree;
    TerminalSize size;
    GArray *rows;
    guint wanting_rows; /* the jobs in states that have rows, shown or not */
    GString *out;
} Frame;

static void row_clear(void *data)
{
    Row *row = data;

    g_free(row->name);
    ad_unref(row->ad);
}

static bool is_parked(const Row *row)
{
    return row->state != HELD && ad_bool(row->ad, ATTR_Parked, false);
}

static double current_mib(const Row *row)
{
    return row->state == HELD ? 0 : ad_real(row->ad, ATTR_CurrentMemoryUsage, 0);
}

static double limit_mib(const Row *row)
{
    g_auto(Value) request = ad_eval(row->ad, ATTR_RequestMemory, NULL, 0);
    double mib = 0;

    value_as_real(&request, &mib);
    return row->state == HELD ? mib : ad_real(row->ad, ATTR_MemoryProvisioned, mib);
}

static int compare_rows(gconstpointer a, gconstpointer b)
{
    const Row *first = a, *second = b;

    if (first->state != second->state)
        return first->state < second->state ? -1 : 1;
    return (current_mib(first) < current_mib(second)) - (current_mib(first) > current_mib(second));
}

/* A job that has left since it was listed is passed over. */
static void add_rows(Frame *frame, guint state, const GPtrArray *names)
{
    frame->wanting_rows += names->len;
    for (guint i = 0; i < names->len && (state != HELD || frame->rows->len < frame->size.rows);
         i++) {
        g_autofree char *file = g_build_filename("jobs", names->pdata[i], "ad", NULL);
        Row row = {.state = state};
        if (client_read_ad(frame->tree, file, &row.ad, NULL) == 0) {
            row.name = g_strdup(names->pdata[i]);
            g_array_append_val(frame->rows, row);
        }
    }
}

static void print_line(const Frame *frame, const char *text)
{
    terminal_append_fitted(frame->out, text, frame->size.columns);
    g_string_append_c(frame->out, '\n');
}

static int read_queue(Frame *frame, GString *counts, GError **error)
{
    for (guint state = 0; state < G_N_ELEMENTS(states); state++) {
        g_autofree char *folder = g_build_filename("by-state", states[state].name, NULL);
        g_autoptr(GPtrArray) names = NULL;
        int result = client_list(frame->tree, folder, &names, error);
        if (result < 0)
            return result;
        if (names->len || state == RUNNING)
            g_string_append_printf(counts, "%s%u %s", state ? ", " : "", names->len,
                                   states[state].name);
        if (states[state].has_rows)
            add_rows(frame, state, names);
    }
    g_array_sort(frame->rows, compare_rows);
    return 0;
}

/* Five cells. */
static void append_size(GString *line, double mib)
{
    if (mib < 10000)
        g_string_append_printf(line, "%4.0fM", mib);
    else
        g_string_append_printf(line, "%4.*fG", mib < 99 * 1024, mib / 1024);
}

static double machine_mib(const char *tree)
{
    static const char key[] = "\nmemory_mib ";
    g_autoptr(GString) status = g_string_new(NULL);
    const char *line =
        client_read(tree, "status", status, NULL) < 0 ? NULL : strstr(status->str, key);

    return line ? g_ascii_strtod(line + strlen(key), NULL) : 0;
}

static void print_memory(const Frame *frame)
{
    g_autoptr(GString) line = g_string_new("memory ");
    double used = 0, handed_out = 0, total = machine_mib(frame->tree);

    for (guint i = 0; i < frame->rows->len; i++) {
        const Row *row = &g_array_index(frame->rows, Row, i);
        used += current_mib(row);
        handed_out += row->state == HELD || is_parked(row) ? 0 : limit_mib(row);
    }
    terminal_append_bar(line, 20, used / MAX(total, 1), handed_out / MAX(total, 1));
    g_string_append_printf(line, " %.0f MiB used, %.0f handed out, of %.0f", used, handed_out,
                           total);
    print_line(frame, line->str);
}

/* False if there is none. */
static bool print_lending_advice(const Frame *frame)
{
    g_autofree char *advice = NULL;

    if (client_read_status(frame->tree, "lending_advice", &advice, NULL) < 0)
        return false;

    g_autofree char *line = g_strconcat("More jobs could run: ", advice, NULL);
    print_line(frame, line);
    return true;
}

/* Blank on a machine without any. */
static void print_gpus(const Frame *frame)
{
    g_autoptr(GString) line = g_string_new(NULL);
    g_autofree char *total = NULL, *claimed = NULL;

    if (client_read_status(frame->tree, "gpus", &total, NULL) == 0 && strcmp(total, "0") != 0 &&
        client_read_status(frame->tree, "gpus_claimed", &claimed, NULL) == 0) {
        double part = g_ascii_strtod(claimed, NULL) / g_ascii_strtod(total, NULL);
        terminal_append_bar(g_string_append(line, "GPUs   "), 20, part, part);
        g_string_append_printf(line, " %s handed out, of %s", claimed, total);
    }
    for (guint i = 0; line->len > 0 && i < frame->rows->len; i++) {
        const Row *row = &g_array_index(frame->rows, Row, i);
        if (row->state != HELD && ad_string(row->ad, ATTR_AssignedGPUs))
            g_string_append_printf(line, "; %s has GPU %s", row->name,
                                   ad_string(row->ad, ATTR_AssignedGPUs));
    }
    print_line(frame, line->str);
}

static void append_cell(GString *line, const char *text, guint cells)
{
    guint taken = terminal_append_fitted(line, text ? text : "-", cells);

    g_string_append_printf(line, "%*s", (int)(cells - taken) + 1, "");
}

typedef struct {
    double time, attempt, cpu_seconds;
} Reading;

static Reading reading_of(const char *usage_row)
{
    g_auto(GStrv) cells = g_strsplit(usage_row, "\t", -1);

    if (g_strv_length(cells) < 6)
        return (Reading){0};
    return (Reading){g_ascii_strtod(cells[0], NULL), g_ascii_strtod(cells[1], NULL),
                     g_ascii_strtod(cells[5], NULL)};
}

/* From the last rows of `usage`, since the ad does not tell when its CPU time was measured.
 * Negative if it is not known yet. */
static double recent_cpus(const Frame *frame, const Row *row, double now)
{
    g_autofree char *file = g_build_filename("jobs", row->name, "usage", NULL);
    g_autofree char *usage = NULL;

    if (row->state == SUSPENDED || is_parked(row))
        return 0;
    if (client_read_value(frame->tree, file, &usage, NULL) < 0 || !strchr(usage, '\n'))
        return -1;

    Reading last = reading_of(strrchr(usage, '\n') + 1), first = last;
    if (last.attempt != ad_real(row->ad, ATTR_NumJobStarts, 0))
        return -1;
    if (now - last.time > CPU_SILENCE_S && !ad_get(row->ad, ATTR_EngineJobId))
        return 0;
    for (char *end; last.time - first.time < CPU_SPAN_S && (end = strrchr(usage, '\n')); *end = 0) {
        Reading earlier = reading_of(end + 1);
        first = earlier.attempt == last.attempt ? earlier : first;
    }
    if (last.time - first.time < CPU_SPAN_MIN_S)
        return -1;
    return (last.cpu_seconds - first.cpu_seconds) / (last.time - first.time);
}

/* The time since this attempt began, and its present use of CPU. */
static void append_times(const Frame *frame, GString *line, const Row *row)
{
    double now = (double)g_get_real_time() / G_USEC_PER_SEC;
    double elapsed = MAX(now - ad_real(row->ad, ATTR_JobCurrentStartDate, now), 0);
    guint seconds = (guint)elapsed;

    if (row->state == HELD) {
        g_string_append_printf(line, "%6s %4s ", "-", "-");
        return;
    }
    if (seconds < 3600)
        g_string_append_printf(line, "%2um%02us", seconds / 60, seconds % 60);
    else if (seconds < 86400)
        g_string_append_printf(line, "%2uh%02um", seconds / 3600, seconds / 60 % 60);
    else
        g_string_append_printf(line, "%2ud%02uh", seconds / 86400, seconds / 3600 % 24);

    double cpus = recent_cpus(frame, row, now);
    if (cpus < 0)
        g_string_append_printf(line, " %4s ", "-");
    else
        g_string_append_printf(line, " %4.0f ", 100 * cpus);
}

static char *describe(const Frame *frame, const Row *row)
{
    g_autofree char *file = g_build_filename("jobs", row->name, "command", NULL);
    char *command = NULL;

    if (row->state == HELD)
        return g_strdup(ad_string(row->ad, ATTR_HoldReason));
    client_read_value(frame->tree, file, &command, NULL);
    return command;
}

static guint bar_cells(const Frame *frame)
{
    return frame->size.columns < WIDE_COLUMNS ? 10 : 20;
}

static void print_row(const Frame *frame, const Row *row)
{
    g_autoptr(GString) line = g_string_new(NULL);
    g_autofree char *description = describe(frame, row);
    double peak = ad_real(row->ad, ATTR_MemoryUsage, 0), limit = MAX(limit_mib(row), 1);

    append_cell(line, row->name, NAME_CELLS);
    if (frame->size.columns >= WIDE_COLUMNS)
        append_cell(line, ad_string(row->ad, ATTR_Owner), OWNER_CELLS);
    append_cell(line, is_parked(row) ? "parked" : states[row->state].name, 9);
    append_times(frame, line, row);
    append_size(line, current_mib(row));
    append_size(g_string_append_c(line, ' '), peak);
    append_size(g_string_append_c(line, ' '), limit);
    terminal_append_bar(g_string_append_c(line, ' '), bar_cells(frame), current_mib(row) / limit,
                        peak / limit);
    g_string_append_printf(line, " %s", description ? description : "-");
    print_line(frame, line->str);
}

static void print_rows(const Frame *frame)
{
    guint room = frame->size.rows - MIN(frame->size.rows, 4);
    guint shown = MIN(frame->rows->len, room - (room > 0 && frame->wanting_rows > room));
    g_autofree char *heading =
        g_strdup_printf("%-*s %sSTATE       TIME CPU%%   NOW  PEAK LIMIT %-*s COMMAND", NAME_CELLS,
                        "JOB", frame->size.columns >= WIDE_COLUMNS ? "OWNER    " : "",
                        (int)bar_cells(frame) + 2, "MEMORY");

    print_line(frame, heading);
    for (guint i = 0; i < shown; i++)
        print_row(frame, &g_array_index(frame->rows, Row, i));
    if (frame->wanting_rows > room) {
        g_autofree char *more = g_strdup_printf("and %u more", frame->wanting_rows - shown);
        print_line(frame, more);
    }
}

static void append_pause(const Frame *frame, GString *title)
{
    g_autofree char *from = NULL, *paused = NULL, *reason = NULL;

    if (client_read_status(frame->tree, "paused_from", &from, NULL) < 0)
        return;
    client_read_status(frame->tree, "paused", &paused, NULL);
    client_read_status(frame->tree, "paused_reason", &reason, NULL);

    g_autofree char *date = datetime_text(g_ascii_strtoll(from, NULL, 10));
    g_string_append_printf(title, "%s %s%s%s; ",
                           g_strcmp0(paused, "yes") ? "drained from" : "paused since", date,
                           reason ? ": " : "", reason ?: "");
}

int frame_print(const char *tree, TerminalSize size, GString *out, GError **error)
{
    g_autoptr(GArray) rows = g_array_new(FALSE, FALSE, sizeof(Row));
    g_autoptr(GString) title = g_string_new(NULL);
    Frame frame = {tree, size, rows, 0, out};

    g_array_set_clear_func(rows, row_clear);
    append_pause(&frame, title);

    int result = read_queue(&frame, title, error);
    if (result < 0)
        return result;
    g_string_append_printf(title, " in %s", tree);
    print_line(&frame, title->str);
    print_memory(&frame);
    if (print_lending_advice(&frame) && frame.size.rows > 0)
        frame.size.rows--;
    print_gpus(&frame);
    print_rows(&frame);
    return 0;
}
