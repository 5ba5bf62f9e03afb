#include "fs/clients/htcondor/rows.h"

#include <time.h>

#include "conf/attributes.h"
#include "conf/text.h"
#include "fs/clients/htcondor/query.h"

/* printf() would take most of the time of a long table, so what repeats is made once. */
TimeText rows_date(gint64 seconds_since_1970)
{
    static TimeText date = {"???"};
    static gint64 last;
    struct tm parts;

    if (seconds_since_1970 == last)
        return date;
    last = seconds_since_1970;
    date = (TimeText){"???"};
    if (seconds_since_1970 > 0 && localtime_r(&(time_t){seconds_since_1970}, &parts))
        g_snprintf(date.text, sizeof date.text, "%2d/%-2d %02d:%02d", parts.tm_mon + 1,
                   parts.tm_mday, parts.tm_hour, parts.tm_min);
    return date;
}

TimeText rows_duration(gint64 seconds)
{
    int whole = (int)CLAMP(seconds, 0, G_MAXINT32);
    TimeText duration = {"  0+00:00:00"};

    if (whole > 0)
        g_snprintf(duration.text, sizeof duration.text, "%3d+%02d:%02d:%02d", whole / 86400,
                   whole / 3600 % 24, whole / 60 % 60, whole % 60);
    return duration;
}

static void add_blanks(GString *row, int count)
{
    while (count-- > 0)
        g_string_append_c(row, ' ');
}

/* As "%*s" does. */
static void add_padded(GString *row, int width, const char *text)
{
    int length = (int)strlen(text);

    add_blanks(row, width - length);
    add_blanks(g_string_append_len(row, text, length), -width - length);
}

static void add_column(GString *row, int width, const char *text)
{
    add_padded(g_string_append_c(row, ' '), width, text);
}

static void add_id(const Ad *job, GString *row)
{
    JobIdText id = job_id_text(queued_id(job));
    char *proc = id.text;

    add_padded(row, 4, strsep(&proc, "."));
    add_padded(g_string_append_c(row, '.'), -3, proc);
}

static void add_bare_id(const Ad *job, GString *row)
{
    add_padded(row, -12, job_id_text(queued_id(job)).text);
}

static void add_owner(const Ad *job, GString *row)
{
    add_column(row, -14, ad_string_or_empty(job, ATTR_Owner));
}

static void add_owner_or_node(const Ad *job, GString *row)
{
    if (ad_string(job, ATTR_DAGNodeName))
        add_padded(g_string_append(row, "  |-"), -14, ad_string(job, ATTR_DAGNodeName));
    else
        add_column(row, -17, ad_string_or_empty(job, ATTR_Owner));
}

static void add_date(const Ad *job, const char *name, GString *row)
{
    add_column(row, 11, rows_date(ad_int(job, name, 0)).text);
}

static void add_times(const Ad *job, GString *row)
{
    add_date(job, ATTR_QDate, row);
    add_column(row, 0, rows_duration((gint64)ad_real(job, ATTR_RemoteWallClockTime, 0)).text);
}

static void add_status(const Ad *job, GString *row)
{
    add_column(row, -2, (char[]){"?IRXCH>S"[queued_status(job)], '\0'});
}

static void add_priority_and_size(const Ad *job, GString *row)
{
    double priority = queued_number(job, ATTR_JobPrio, 0);
    double size = queued_number(job, ATTR_MemoryUsage, 0);

    if (priority == 0 && size == 0)
        g_string_append(row, " 0    0.0");
    else
        g_string_append_printf(row, " %-3.0f %4.1f", priority, size);
}

static void add_completion(const Ad *job, GString *row)
{
    add_date(job, ATTR_CompletionDate, row);
}

static void add_command(const Ad *job, GString *row)
{
    const char *program = ad_string_or_empty(job, ATTR_Cmd);
    const char *arguments = ad_string_or_empty(job, ATTR_Arguments);

    add_column(row, 0, basename(program));
    if (*arguments)
        add_column(row, 0, arguments);
}

static void add_hold(const Ad *job, GString *row)
{
    add_date(job, ATTR_EnteredCurrentStatus, row);
    g_string_append_printf(row, " %4.0f/%-3.0f %s", queued_number(job, ATTR_HoldReasonCode, 0),
                           queued_number(job, ATTR_HoldReasonSubCode, 0),
                           ad_string_or_empty(job, ATTR_HoldReason));
}

static void add_host(const Ad *job, GString *row)
{
    g_string_append_printf(row, " %s", ad_string_or_empty(job, ATTR_RemoteHost));
}

static void add_wants(const Ad *job, GString *row)
{
    const char *host = ad_string(job, ATTR_LastRemoteHost);

    g_string_append_printf(
        row, " %-9s %4.0f %6.0f %6.0f %s",
        ad_int(job, ATTR_JobUniverse, 0) == UNIVERSE_SCHEDULER ? "Scheduler" : "Vanilla",
        queued_number(job, ATTR_RequestCpus, 1), queued_number(job, ATTR_RequestMemory, 0),
        queued_number(job, ATTR_NumJobStarts, 0), host ? host : "undefined");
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
    g_autoptr(GString) row = g_string_new(NULL);
    g_autoptr(GString) safe = g_string_new(NULL);

    puts(tables[rows].heading);
    for (guint i = 0; i < jobs->len; i++) {
        g_string_truncate(row, 0);
        for (guint part = 0; tables[rows].parts[part]; part++)
            tables[rows].parts[part](jobs->pdata[i], row);
        text_append_safe(g_string_truncate(safe, 0), row->str);
        puts(safe->str);
    }
}
