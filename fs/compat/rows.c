#include "fs/compat/rows.h"

#include <time.h>

#include "fs/compat/query.h"

TimeText rows_date(gint64 seconds_since_1970)
{
    TimeText date = {"???"};
    struct tm parts;

    if (seconds_since_1970 > 0 && localtime_r(&(time_t){seconds_since_1970}, &parts))
        g_snprintf(date.text, sizeof date.text, "%2d/%-2d %02d:%02d", parts.tm_mon + 1,
                   parts.tm_mday, parts.tm_hour, parts.tm_min);
    return date;
}

TimeText rows_duration(gint64 seconds)
{
    int whole = (int)CLAMP(seconds, 0, G_MAXINT32);
    TimeText duration;

    g_snprintf(duration.text, sizeof duration.text, "%3d+%02d:%02d:%02d", whole / 86400,
               whole / 3600 % 24, whole / 60 % 60, whole % 60);
    return duration;
}

static void add_id(const Ad *job, GString *row)
{
    g_string_append_printf(row, "%4u.%-3u", job_id_cluster(queued_id(job)),
                           job_id_proc(queued_id(job)));
}

static void add_bare_id(const Ad *job, GString *row)
{
    g_string_append_printf(row, "%-12s", job_id_text(queued_id(job)).text);
}

static void add_owner(const Ad *job, GString *row)
{
    g_string_append_printf(row, " %-14s", queued_text(job, "Owner"));
}

static void add_owner_or_node(const Ad *job, GString *row)
{
    if (ad_string(job, "DAGNodeName"))
        g_string_append_printf(row, "  |-%-14s", ad_string(job, "DAGNodeName"));
    else
        g_string_append_printf(row, " %-17s", queued_text(job, "Owner"));
}

static void add_date(const Ad *job, const char *name, GString *row)
{
    g_string_append_printf(row, " %11s", rows_date(ad_int(job, name, 0)).text);
}

/* RemoteWallClockTime counts only the runs that have ended. */
static void add_times(const Ad *job, GString *row)
{
    gint64 seconds = (gint64)ad_real(job, "RemoteWallClockTime", 0);
    gint64 now = time(NULL);

    if (queued_status(job) == STATUS_RUNNING || queued_status(job) == STATUS_SUSPENDED)
        seconds += now - ad_int(job, "JobCurrentStartDate", now);
    add_date(job, "QDate", row);
    g_string_append_printf(row, " %s", rows_duration(seconds).text);
}

static void add_status(const Ad *job, GString *row)
{
    g_string_append_printf(row, " %-2c", "?IRXCH>S"[queued_status(job)]);
}

static void add_priority_and_size(const Ad *job, GString *row)
{
    g_string_append_printf(row, " %-3.0f %4.1f", queued_number(job, "JobPrio", 0),
                           queued_number(job, "MemoryUsage", 0));
}

static void add_completion(const Ad *job, GString *row)
{
    add_date(job, "CompletionDate", row);
}

static void add_command(const Ad *job, GString *row)
{
    const char *program = queued_text(job, "Cmd");
    const char *arguments = queued_text(job, "Arguments");

    g_string_append_printf(row, " %s%s%s", basename(program), *arguments ? " " : "", arguments);
}

static void add_hold(const Ad *job, GString *row)
{
    add_date(job, "EnteredCurrentStatus", row);
    g_string_append_printf(row, " %4.0f/%-3.0f %s", queued_number(job, "HoldReasonCode", 0),
                           queued_number(job, "HoldReasonSubCode", 0),
                           queued_text(job, "HoldReason"));
}

static void add_host(const Ad *job, GString *row)
{
    g_string_append_printf(row, " %s", queued_text(job, "RemoteHost"));
}

static void add_wants(const Ad *job, GString *row)
{
    const char *host = ad_string(job, "LastRemoteHost");

    g_string_append_printf(
        row, " %-9s %4.0f %6.0f %6.0f %s",
        ad_int(job, "JobUniverse", 0) == UNIVERSE_SCHEDULER ? "Scheduler" : "Vanilla",
        queued_number(job, "RequestCpus", 1), queued_number(job, "RequestMemory", 0),
        queued_number(job, "NumJobStarts", 0), host ? host : "undefined");
}

static const struct {
    const char *heading;
    void (*parts[7])(const Ad *job, GString *row);
} tables[] = {
    [ROWS_QUEUE] = {" ID      OWNER            SUBMITTED     RUN_TIME ST PRI SIZE CMD",
                    {add_id, add_owner, add_times, add_status, add_priority_and_size, add_command}},
    [ROWS_DAG] = {" ID      OWNER/NODENAME      SUBMITTED     RUN_TIME ST PRI SIZE CMD",
                  {add_id, add_owner_or_node, add_times, add_status, add_priority_and_size,
                   add_command}},
    [ROWS_HELD] = {" ID      OWNER          HELD_SINCE  CODE/SUB HOLD_REASON",
                   {add_id, add_owner, add_hold}},
    [ROWS_RUNNING] = {" ID      OWNER            SUBMITTED     RUN_TIME HOST(S)",
                      {add_id, add_owner, add_times, add_host}},
    [ROWS_IDLE] = {" ID      OWNER          UNIVERSE  CPUS MEMORY STARTS LAST_HOST",
                   {add_id, add_owner, add_wants}},
    [ROWS_HISTORY] = {" ID          OWNER            SUBMITTED   RUN_TIME   ST   COMPLETED CMD",
                      {add_bare_id, add_owner, add_times, add_status, add_completion, add_command}},
};

void rows_print(Rows rows, const GPtrArray *jobs)
{
    puts(tables[rows].heading);
    for (guint i = 0; i < jobs->len; i++) {
        g_autoptr(GString) row = g_string_new(NULL);

        for (guint part = 0; tables[rows].parts[part]; part++)
            tables[rows].parts[part](jobs->pdata[i], row);
        tool_say(stdout, "%s", row->str);
    }
}
