/* Writes events as HTCondor's readers parse them, so the fixed wording here is not ours to change.
 * Users' text is escaped to one line, and never starts one. */
#include "conf/eventlog.h"

#include <time.h>

#include "conf/attributes.h"
#include "conf/text.h"

/* Readers expect a daemon's network address. jobfs listens on none. */
#define HOST_ADDRESS "<127.0.0.1:0>"
/* Readers take no more of a generic event than this. */
#define GENERIC_BYTES_MAX 1000

static void print_text_line(GString *out, const char *prefix, const char *text)
{
    if (text && *text)
        text_append_line(out, prefix, text);
}

static void print_reason(GString *out, const Ad *facts)
{
    print_text_line(out, "\t", ad_string(facts, ATTR_Reason));
}

/* -1 if it is not known. */
static double figure(const Ad *facts, const char *name)
{
    return ad_real(facts, name, -1);
}

static void print_cpu_time(GString *out, const char *label, double seconds)
{
    long whole = (long)CLAMP(seconds, 0, G_MAXINT32);

    g_string_append_printf(out, "%s %ld %02ld:%02ld:%02ld", label, whole / 86400, whole / 3600 % 24,
                           whole / 60 % 60, whole % 60);
}

static void print_cpu_usage(GString *out, const char *scope, double user_s, double system_s)
{
    print_cpu_time(out, "\t\tUsr", user_s);
    print_cpu_time(out, ", Sys", system_s);
    g_string_append_printf(out, "  -  %s Remote Usage\n", scope);
    g_string_append_printf(out, "\t\tUsr 0 00:00:00, Sys 0 00:00:00  -  %s Local Usage\n", scope);
}

static void print_network_bytes(GString *out, const char *scope)
{
    g_string_append_printf(out, "\t0  -  %s Bytes Sent By Job\n", scope);
    g_string_append_printf(out, "\t0  -  %s Bytes Received By Job\n", scope);
}

static const struct {
    const char *name;
    const char *label;
    const char *columns[3]; /* used, requested, allocated */
} resources[] = {
    {ATTR_Cpus, "Cpus", {ATTR_CpusUsage, ATTR_RequestCpus, ATTR_CpusProvisioned}},
    {ATTR_Disk, "Disk (KB)", {ATTR_DiskUsage, ATTR_RequestDisk, ATTR_DiskProvisioned}},
    {ATTR_Memory, "Memory (MB)", {ATTR_MemoryUsage, ATTR_RequestMemory, ATTR_MemoryProvisioned}},
};

/* Readers find a column by where its heading ends, so all widen together. */
static int resource_column_width(const Ad *facts)
{
    int width = 9;

    for (guint i = 0; i < G_N_ELEMENTS(resources); i++)
        for (guint j = 0; j < 3; j++)
            width = MAX(width, g_snprintf(NULL, 0, "%.0f", figure(facts, resources[i].columns[j])));
    return width;
}

static void print_resources(GString *out, const Ad *facts)
{
    int width = resource_column_width(facts);

    g_string_append_printf(out, "\tPartitionable Resources : %*s %*s %*s \n", width, "Usage", width,
                           "Request", width, "Allocated");
    for (guint i = 0; i < G_N_ELEMENTS(resources); i++) {
        const char *const *columns = resources[i].columns;
        if (figure(facts, columns[1]) < 0 && figure(facts, columns[0]) < 0)
            continue;
        g_string_append_printf(out, "\t   %-20s :", resources[i].label);
        for (guint j = 0; j < 3; j++) {
            if (figure(facts, columns[j]) < 0)
                g_string_append_printf(out, " %*s", width, "");
            else
                g_string_append_printf(out, " %*.0f", width, figure(facts, columns[j]));
        }
        g_string_append(out, " \n");
    }
}

static void print_submitted(GString *out, const Ad *facts)
{
    print_text_line(out, "    DAG Node: ", ad_string(facts, ATTR_DAGNodeName));
}

static void print_executing(GString *out, const Ad *facts)
{
    print_text_line(out, "\tSlotName: ", ad_string(facts, ATTR_RemoteHost));
    for (guint i = 0; i < G_N_ELEMENTS(resources); i++) {
        double allocated = figure(facts, resources[i].columns[2]);
        if (allocated >= 0)
            g_string_append_printf(out, "\t%s = %.0f\n", resources[i].name, allocated);
    }
}

static void print_evicted(GString *out, const Ad *facts)
{
    print_cpu_usage(out, "Run", figure(facts, ATTR_RemoteUserCpu),
                    figure(facts, ATTR_RemoteSysCpu));
    print_network_bytes(out, "Run");
    print_text_line(out, "\tReason: ", ad_string(facts, ATTR_Reason));
    print_resources(out, facts);
}

static void print_terminated(GString *out, const Ad *facts)
{
    double user_s = figure(facts, ATTR_RemoteUserCpu), system_s = figure(facts, ATTR_RemoteSysCpu);

    if (figure(facts, ATTR_ExitSignal) > 0)
        g_string_append_printf(out,
                               "\t(0) Abnormal termination (signal %.0f)\n\t(0) No core file\n",
                               figure(facts, ATTR_ExitSignal));
    else
        g_string_append_printf(out, "\t(1) Normal termination (return value %.0f)\n",
                               figure(facts, ATTR_ExitCode));
    print_cpu_usage(out, "Run", user_s, system_s);
    print_cpu_usage(out, "Total", ad_real(facts, ATTR_CumulativeRemoteUserCpu, user_s),
                    ad_real(facts, ATTR_CumulativeRemoteSysCpu, system_s));
    print_network_bytes(out, "Run");
    print_network_bytes(out, "Total");
    print_resources(out, facts);
}

static void print_image_size(GString *out, const Ad *facts)
{
    static const char *const lines[][2] = {
        {ATTR_MemoryUsage, "MemoryUsage of job (MB)"},
        {ATTR_ResidentSetSize, "ResidentSetSize of job (KB)"},
        {ATTR_ProportionalSetSizeKb, "ProportionalSetSize of job (KB)"},
    };

    g_string_append_printf(out, "Image size of job updated: %.0f\n",
                           ad_real(facts, ATTR_ImageSize, 0));
    for (guint i = 0; i < G_N_ELEMENTS(lines); i++)
        if (figure(facts, lines[i][0]) >= 0)
            g_string_append_printf(out, "\t%.0f  -  %s\n", figure(facts, lines[i][0]), lines[i][1]);
}

static void print_generic(GString *out, const Ad *facts)
{
    const char *reason = ad_string(facts, ATTR_Reason);
    g_autofree char *text = text_safe(reason && *reason ? reason : "-");
    const char *end = NULL;

    /* Readers look for the separator at the start of this text too, though it is mid-line. */
    if (g_str_has_prefix(g_strchug(text), "..."))
        g_string_append(out, "- ");
    g_utf8_validate_len(text, MIN(strlen(text), GENERIC_BYTES_MAX), &end);
    g_string_append_len(out, text, end - text);
    g_string_append_c(out, '\n');
}

static void print_held(GString *out, const Ad *facts)
{
    const char *reason = ad_string(facts, ATTR_Reason);

    print_text_line(out, "\t", reason && *reason ? reason : "Reason unspecified");
    g_string_append_printf(out, "\tCode %.0f Subcode %.0f\n",
                           ad_real(facts, ATTR_HoldReasonCode, 0),
                           ad_real(facts, ATTR_HoldReasonSubCode, 0));
}

static const struct {
    const char *heading;
    void (*print)(GString *out, const Ad *facts);
} kinds[] = {
    [LOG_SUBMITTED] = {"Job submitted from host: " HOST_ADDRESS "\n", print_submitted},
    [LOG_EXECUTING] = {"Job executing on host: " HOST_ADDRESS "\n", print_executing},
    [LOG_EVICTED] = {"Job was evicted.\n\t(0) CPU times\n", print_evicted},
    [LOG_TERMINATED] = {"Job terminated.\n", print_terminated},
    [LOG_IMAGE_SIZE] = {"", print_image_size},
    [LOG_GENERIC] = {"", print_generic},
    [LOG_ABORTED] = {"Job was aborted.\n", print_reason},
    [LOG_SUSPENDED] = {"Job was suspended.\n\tNumber of processes actually suspended: 0\n",
                       print_reason},
    [LOG_UNSUSPENDED] = {"Job was unsuspended.\n", print_reason},
    [LOG_HELD] = {"Job was held.\n", print_held},
    [LOG_RELEASED] = {"Job was released.\n", print_reason},
};

void log_entry_print(const LogEntry *entry, JobId job, GString *out)
{
    time_t seconds = entry->time_us / G_USEC_PER_SEC;
    struct tm local = {0};
    char stamp[64];

    g_return_if_fail(entry->kind < G_N_ELEMENTS(kinds) && kinds[entry->kind].print);
    localtime_r(&seconds, &local);
    strftime(stamp, sizeof stamp, "%F %T", &local);
    g_string_append_printf(out, "%03d (%03u.%03u.000) %s %s", entry->kind, job_id_cluster(job),
                           job_id_proc(job), stamp, kinds[entry->kind].heading);
    kinds[entry->kind].print(out, entry->facts);
    g_string_append(out, "...\n");
}
