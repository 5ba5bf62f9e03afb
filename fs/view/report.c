#include "fs/view/report.h"

#include <math.h>

#include "conf/attributes.h"
#include "fs/tree/handle.h"
#include "fs/view/grid.h"
#include "sched/report.h"

#define ROWS_AT_ONCE 200
#define ROW_BYTES (sizeof(ReportRow) + 256) /* with its names, at most */
#define HOUR_S 3600.0
#define REPORT_FROM "From"
#define REPORT_TO "To"

typedef enum {
    AS_COUNT,
    AS_HOURS,
    AS_MIB,
} Form;

/* Those with no heading are only in the JSON. */
static const struct {
    const char *heading;
    const char *member;
    Form form;
    Figure figure;
    Figure per; /* of a mean or a peak: the time without which it is not known */
} columns[] = {
    {"RUNS", "Runs", AS_COUNT, .figure = FIGURE_RUNS},
    {"FAILED", "FailedRuns", AS_COUNT, .figure = FIGURE_FAILED_RUNS},
    {"LOST", "LostRuns", AS_COUNT, .figure = FIGURE_LOST_RUNS},
    {"HOURS", "Hours", AS_HOURS, .figure = FIGURE_SECONDS},
    {"LOST_H", "LostHours", AS_HOURS, .figure = FIGURE_LOST_SECONDS},
    {"CPU_ASKED_H", "AskedCpuHours", AS_HOURS, .figure = FIGURE_ASKED_CPU_SECONDS},
    {"CPU_H", "CpuHours", AS_HOURS, .figure = FIGURE_CPU_SECONDS},
    {NULL, "LostCpuHours", AS_HOURS, .figure = FIGURE_LOST_CPU_SECONDS},
    {"GPU_H", "GpuHours", AS_HOURS, .figure = FIGURE_GPU_SECONDS},
    {"ASKED", "AskedMemory", AS_MIB, FIGURE_ASKED_MIB_SECONDS, FIGURE_SECONDS},
    {"USED", "UsedMemory", AS_MIB, FIGURE_PEAK_MIB_SECONDS, FIGURE_MEASURED_SECONDS},
    {"PEAK", "PeakMemory", AS_MIB, FIGURE_PEAK_MIB, FIGURE_MEASURED_SECONDS},
};

/* The rows are those of the moment at which the reading began. */
typedef struct {
    Period period;
    GArray *rows;
    Grid *grid;
    Budget *budget; /* the reader's */
    gsize charged;
} Reading;

Period report_period_of(const Call *call)
{
    const Node *directory = call->node->parent;
    Period period = PERIOD_ALL;

    /* A range such as 2026-03-14..2d can only grow, but today..2026-03-14 may have become empty. */
    if (directory->parent &&
        period_parse(directory->name, sched_date_us(call->sched) / G_USEC_PER_SEC, &period, NULL) <
            0)
        return (Period){1, 1};
    return period;
}

/* NAN if it is not known. */
static double value_of(const ReportRow *row, guint column)
{
    double value = row->figures.of[columns[column].figure];
    double per = row->figures.of[columns[column].per];

    if (columns[column].form != AS_MIB)
        return columns[column].form == AS_HOURS ? value / HOUR_S : value;
    return per <= 0 ? NAN : round(columns[column].figure == FIGURE_PEAK_MIB ? value : value / per);
}

static Grid *new_grid(void)
{
    const char *headings[GRID_COLUMNS_MAX + 1] = {"USER"};
    guint count = 1;

    for (guint i = 0; i < G_N_ELEMENTS(columns); i++)
        if (columns[i].heading)
            headings[count++] = columns[i].heading;
    headings[count] = "KIND";
    return grid_new(headings);
}

static void add_row(Grid *grid, const ReportRow *row)
{
    static const char *const formats[] = {
        [AS_COUNT] = "%.0f", [AS_HOURS] = "%.2f", [AS_MIB] = "%.0f"};

    grid_add(grid, row->user);
    for (guint i = 0; i < G_N_ELEMENTS(columns); i++) {
        char text[G_ASCII_DTOSTR_BUF_SIZE];
        double value = value_of(row, i);

        g_ascii_formatd(text, sizeof text, formats[columns[i].form], value);
        g_strlcat(text, columns[i].form == AS_MIB ? "M" : "", sizeof text);
        if (columns[i].heading)
            grid_add(grid, isnan(value) ? NULL : text);
    }
    grid_add(grid, row->kind ?: "(all)");
}

static void print_object(const ReportRow *row, Period period, GString *out)
{
    g_autoptr(Ad) ad = ad_new(NULL);

    ad_set_string(ad, ATTR_Owner, row->user);
    ad_set_string(ad, ATTR_Kind, row->kind);
    ad_set_int(ad, REPORT_FROM, period.from_s);
    if (period.to_s < G_MAXINT64)
        ad_set_int(ad, REPORT_TO, period.to_s);
    for (guint i = 0; i < G_N_ELEMENTS(columns); i++) {
        double value = value_of(row, i);
        if (columns[i].form == AS_HOURS)
            ad_set_real(ad, columns[i].member, value);
        else if (!isnan(value))
            ad_set_int(ad, columns[i].member, (gint64)value);
    }
    ad_print_json(ad, out);
    if (out->str[out->len - 1] == '\n')
        g_string_truncate(out, out->len - 1);
}

static void forget(Handle *handle)
{
    Reading *reading = g_steal_pointer(&handle->state);

    if (!reading)
        return;
    budget_charge(reading->budget, &reading->charged, 0);
    g_array_unref(reading->rows);
    grid_free(reading->grid);
    g_free(reading);
}

/* Gives the rows of the next slice: from `*first` up to the new cursor. NULL if the reader's budget
 * has no room for a long table. */
static Reading *next_slice(Handle *handle, const Call *call, guint *first)
{
    if (handle->cursor == 0) {
        Period period = report_period(call->sched, report_period_of(call));
        forget(handle);
        handle->state = g_new(Reading, 1);
        *(Reading *)handle->state =
            (Reading){period, report_rows(call->sched, period), new_grid(),
                      .budget = quota_budget(call->sched, call->caller.user)};
    }

    Reading *reading = handle->state;
    if (reading->rows->len > ROWS_AT_ONCE &&
        budget_hold(reading->budget, &reading->charged, reading->rows->len * ROW_BYTES, NULL) < 0) {
        forget(handle);
        handle->cursor = 0;
        return NULL;
    }
    *first = (guint)handle->cursor;
    handle->cursor = MIN(handle->cursor + ROWS_AT_ONCE, reading->rows->len);
    handle->exhausted = handle->cursor == reading->rows->len;
    return reading;
}

static int more_rows(Handle *handle, const Call *call, GString *out)
{
    guint i;
    Reading *reading = next_slice(handle, call, &i);

    if (!reading)
        return -EDQUOT;
    for (; i < handle->cursor; i++)
        add_row(reading->grid, &g_array_index(reading->rows, ReportRow, i));
    grid_flush(reading->grid, out);
    return 0;
}

/* With no sums, which a script would add to their own parts. The first row is one. */
static int more_objects(Handle *handle, const Call *call, GString *out)
{
    guint i;
    Reading *reading = next_slice(handle, call, &i);

    if (!reading)
        return -EDQUOT;
    if (i == 0)
        g_string_append_c(out, '[');
    for (; i < handle->cursor; i++) {
        const ReportRow *row = &g_array_index(reading->rows, ReportRow, i);
        if (row->kind)
            print_object(row, reading->period, g_string_append(out, i > 1 ? ",\n" : "\n"));
    }
    if (handle->exhausted)
        g_string_append(out, "\n]\n");
    return 0;
}

const Source report_table = {.more = more_rows, .close = forget};
const Source report_json = {.more = more_objects, .close = forget};
