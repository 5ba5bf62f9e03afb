/* The `usage` and `attempts` tables: tab-separated, with a heading. */
#include "fs/view/usage.h"

#include "conf/attributes.h"
#include "conf/text.h"
#include "fs/view/series.h"

static void print_time(GString *out, gint64 time_us)
{
    g_autoptr(GDateTime) time = g_date_time_new_from_unix_utc(time_us / G_USEC_PER_SEC);
    g_autofree char *text = time ? g_date_time_format(time, "%FT%TZ") : NULL;

    g_string_append(out, text ? text : "-");
}

static double seconds_of(gint64 us)
{
    return (double)us / G_USEC_PER_SEC;
}

void usage_print_table(const GArray *samples, GString *out)
{
    g_string_append(out, "time\tattempt\tmemory_mib\trequest_mib\tlimit_mib\tcpu_seconds\tcpus\n");
    for (guint i = 0; i < samples->len; i++) {
        const Sample *sample = sample_at(samples, i);
        g_string_append_printf(
            out, "%.3f\t%u\t%.1f\t%" G_GINT64_FORMAT "\t%" G_GINT64_FORMAT "\t%.2f\t%.2f\n",
            seconds_of(sample->time_us), sample->attempt, sample_memory_mib(sample),
            sample->request_mib, sample->limit_mib, seconds_of(MAX(sample->cpu_us, 0)),
            sample_cpus(samples, i));
    }
}

/* A figure as it was at the end of the attempt, else at its start. */
static void print_figure(GString *out, const LogEntry *start, const LogEntry *last,
                         const char *name)
{
    double figure = ad_real(last->facts, name, ad_real(start->facts, name, -1));

    if (figure < 0)
        g_string_append(out, "\t-");
    else
        g_string_append_printf(out, "\t%.0f", figure);
}

static void print_text(GString *out, const char *text)
{
    text_append_safe(g_string_append_c(out, '\t'), text && *text ? text : "-");
}

static void print_outcome(GString *out, const LogEntry *end)
{
    if (!end)
        g_string_append(out, "\trunning");
    else if (end->kind == LOG_EVICTED)
        g_string_append(out, "\tstopped");
    else if (ad_int(end->facts, ATTR_ExitSignal, 0) > 0)
        g_string_append_printf(out, "\tsignal %d", (int)ad_int(end->facts, ATTR_ExitSignal, 0));
    else
        g_string_append_printf(out, "\texit %d", (int)ad_int(end->facts, ATTR_ExitCode, -1));
    print_text(out, end ? ad_string(end->facts, ATTR_Reason) : NULL);
}

static bool ends_attempt(const LogEntry *entry)
{
    return entry->kind == LOG_EVICTED || entry->kind == LOG_TERMINATED;
}

static void print_attempt(GString *out, const GArray *log, guint first, guint number)
{
    const LogEntry *start = log_entry_at(log, first), *last = start;

    for (guint i = first + 1; i < log->len && !ends_attempt(last); i++)
        if (log_entry_at(log, i)->kind == LOG_IMAGE_SIZE || ends_attempt(log_entry_at(log, i)))
            last = log_entry_at(log, i);

    g_string_append_printf(out, "%u\t", number);
    print_time(out, start->time_us);
    if (ends_attempt(last))
        g_string_append_printf(
            out, "\t%.2f\t%.2f",
            ad_real(last->facts, ATTR_RunSeconds, seconds_of(last->time_us - start->time_us)),
            ad_real(last->facts, ATTR_RemoteUserCpu, 0) +
                ad_real(last->facts, ATTR_RemoteSysCpu, 0));
    else
        g_string_append(out, "\t-\t-");
    print_figure(out, last, last, ATTR_MemoryUsage);
    print_figure(out, start, start, ATTR_RequestMemory);
    print_figure(out, start, last, ATTR_MemoryProvisioned);
    print_text(out, ad_string(start->facts, ATTR_RemoteHost));
    print_outcome(out, ends_attempt(last) ? last : NULL);
    g_string_append_c(out, '\n');
}

void usage_print_attempts(const GArray *log, GString *out)
{
    guint number = 0;

    g_string_append(out, "attempt\tstarted\tseconds\tcpu_seconds\tpeak_mib\trequest_mib\tlimit_mib"
                         "\tslot\toutcome\treason\n");
    for (guint i = 0; i < log->len; i++) {
        const LogEntry *entry = log_entry_at(log, i);
        if (entry->kind != LOG_EXECUTING)
            continue;
        /* The log may have lost its first attempts. */
        number = number ? number + 1 : (guint)MAX(ad_int(entry->facts, ATTR_NumJobStarts, 1), 1);
        print_attempt(out, log, i, number);
    }
}
