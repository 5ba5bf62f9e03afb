#include "fs/files/reports.h"

#include "fs/tree/node.h"
#include "fs/view/report.h"
#include "fs/view/tables.h"

static const Entry files[] = {
    {"report", MODE_READ_ONLY, ENTRY_CACHED, .source = &report_table},
    {"report.json", MODE_READ_ONLY, ENTRY_CACHED, .source = &report_json},
    {"activity", MODE_READ_ONLY, ENTRY_CACHED, .source = &activity_table},
    {"activity.json", MODE_READ_ONLY, ENTRY_CACHED, .source = &activity_json},
    {0},
};

static const Entry period_entry = {NULL, MODE_DIRECTORY, ENTRY_EVICTABLE,
                                   .directory = &(const Directory){.rows = files}};

static int find_period(const Call *call, const char *name, Node **node, GError **error)
{
    Period period;

    if (period_parse(name, sched_date_us(call->sched) / G_USEC_PER_SEC, &period, error) < 0)
        return -EINVAL;
    *node = node_get(call->node, &period_entry, JOB_ID_NONE, name);
    return 0;
}

static void list_periods(const Call *call G_GNUC_UNUSED, GPtrArray *names)
{
    static const char *const usual[] = {"today", "yesterday", "7d", "30d"};

    for (guint i = 0; i < G_N_ELEMENTS(usual); i++)
        g_ptr_array_add(names, g_strdup(usual[i]));
}

const Directory reports_directory = {
    .find = find_period, .list = list_periods, .has_directories = true};
