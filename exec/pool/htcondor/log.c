/* Reading a batch's event log, which is all that is left of a job that has gone from the queue. */
#include "conf/attributes.h"
#include "conf/eventlog.h"
#include "exec/pool/htcondor/htcondor.h"

/* The groups of the first match, or NULL. */
static char **find(const char *pattern, const char *text)
{
    g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_MULTILINE | G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;

    return g_regex_match(regex, text, 0, &match) ? g_match_info_fetch_all(match) : NULL;
}

static gint64 number_in(const char *text)
{
    return g_ascii_strtoll(text, NULL, 10);
}

static bool take_number(Ad *job, const char *name, const char *pattern, const char *event)
{
    g_auto(GStrv) groups = find(pattern, event);

    if (groups)
        ad_set_int(job, name, number_in(groups[1]));
    return groups != NULL;
}

static void take_peak(Ad *job, const char *name, const char *pattern, const char *event)
{
    gint64 before = ad_int(job, name, 0);

    if (take_number(job, name, pattern, event) && ad_int(job, name, 0) < before)
        ad_set_int(job, name, before);
}

static void take_text(Ad *job, const char *name, const char *pattern, const char *event)
{
    g_auto(GStrv) groups = find(pattern, event);

    if (groups)
        ad_set_string(job, name, groups[1]);
}

/* A pool may be set to write dates without a year. Those are not used. */
static void take_time(Ad *job, const char *name, const char *event)
{
    g_auto(GStrv) groups = find("\\A\\S+ \\S+ (\\d+-\\d+-\\d+[ T]\\S+)", event);
    g_autoptr(GTimeZone) zone = g_time_zone_new_local();
    g_autoptr(GDateTime) time = groups ? g_date_time_new_from_iso8601(groups[1], zone) : NULL;

    if (time)
        ad_set_int(job, name, g_date_time_to_unix(time));
}

static gint64 seconds_in(char *const *parts)
{
    gint64 hours = number_in(parts[0]) * 24 + number_in(parts[1]);

    return (hours * 60 + number_in(parts[2])) * 60 + number_in(parts[3]);
}

static void take_usage(Ad *job, const char *event)
{
    g_auto(GStrv) cpu = find("Usr (\\d{1,6}) (\\d\\d):(\\d\\d):(\\d\\d), "
                             "Sys (\\d{1,6}) (\\d\\d):(\\d\\d):(\\d\\d) +- +Run Remote",
                             event);

    if (cpu) {
        ad_set_int(job, ATTR_RemoteUserCpu, seconds_in(cpu + 1));
        ad_set_int(job, ATTR_RemoteSysCpu, seconds_in(cpu + 5));
    }
    take_number(job, ATTR_RequestMemory, "Memory \\(MB\\) *: +\\d+ +(\\d+) +\\d+", event);
    take_peak(job, ATTR_DiskUsage, "Disk \\(KB\\) *: +(\\d+) +\\d+ +\\d+", event);
    take_time(job, ATTR_EnteredCurrentStatus, event);
}

static void take_hold(Ad *job, const char *event)
{
    take_text(job, ATTR_HoldReason, "^\\t(.*)", event);
    take_number(job, ATTR_HoldReasonCode, "^\\tCode (\\d+) Subcode", event);
    take_number(job, ATTR_HoldReasonSubCode, "^\\tCode \\d+ Subcode (-?\\d+)", event);
}

/* Gives the status that the event leaves the job in. */
static gint64 apply(Ad *job, gint64 kind, const char *event)
{
    gint64 status = ad_int(job, ATTR_JobStatus, STATUS_IDLE);

    switch (kind) {
    case LOG_EXECUTING:
        take_time(job, ATTR_JobCurrentStartDate, event);
        take_text(job, ATTR_RemoteHost, "^\\tSlotName: (.*)", event);
        return STATUS_RUNNING;
    case LOG_IMAGE_SIZE:
        take_peak(job, ATTR_ImageSize, "updated: (\\d+)", event);
        take_peak(job, ATTR_ResidentSetSize, "(\\d+) +- +ResidentSetSize", event);
        return status;
    case LOG_EVICTED:
        take_usage(job, event);
        return status == STATUS_RUNNING ? STATUS_IDLE : status;
    case LOG_TERMINATED:
        take_usage(job, event);
        take_number(job, ATTR_ExitCode, "\\(return value (\\d+)\\)", event);
        take_number(job, ATTR_ExitSignal, "\\(signal (\\d+)\\)", event);
        return STATUS_COMPLETED;
    case LOG_HELD:
        take_hold(job, event);
        return STATUS_HELD;
    case LOG_RELEASED:
        return STATUS_IDLE;
    case LOG_ABORTED:
        take_text(job, ATTR_RemoveReason, "^\\t(.*)", event);
        /* Clearing such a job away does not change how it ended. */
        if (status == STATUS_COMPLETED || (status == STATUS_HELD && htcondor_hold_ends_it(job)))
            return status;
        return STATUS_REMOVED;
    default:
        return status;
    }
}

static void read_event(GHashTable *jobs, const char *event)
{
    char *rest;
    gint64 kind = g_ascii_strtoll(event, &rest, 10);
    gint64 cluster = g_str_has_prefix(rest, " (") ? g_ascii_strtoll(rest + 2, &rest, 10) : 0;
    gint64 index = cluster > 0 && *rest == '.' ? number_in(rest + 1) : -1;
    Ad *job = g_hash_table_lookup(jobs, GINT_TO_POINTER(index));

    if (!job)
        return;
    ad_set_int(job, ATTR_ClusterId, cluster);
    ad_set_int(job, ATTR_JobStatus, apply(job, kind, event));
}

void htcondor_parse_log(char *text, GHashTable *jobs)
{
    static const char separator[] = "\n...\n";

    /* What follows the last separator is still being written. */
    for (char *end; (end = strstr(text, separator)); text = end + strlen(separator)) {
        *end = '\0';
        read_event(jobs, text);
    }
}
