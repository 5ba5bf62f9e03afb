#include "fs/clients/slurm/fields.h"

#include <grp.h>
#include <pwd.h>
#include <time.h>

#include "conf/text.h"
#include "fs/clients/slurm/jobs.h"

#define N G_GINT64_FORMAT
/* Slurm's priorities are positive, and 0 is a hold. */
#define BASE_PRIORITY 4294901759

static char *number(gint64 value)
{
    return g_strdup_printf("%" N, value);
}

static gint64 amount(const Ad *job, const char *attribute)
{
    return (gint64)queued_number(job, attribute, 0);
}

/* For SLURM_TIME_FORMAT=relative. */
static const char *relative_format(GDateTime *date)
{
    static const char *const near[] = {"Ystday %H:%M", "%H:%M:%S", "Tomorr %H:%M"};
    g_autoptr(GDateTime) now = g_date_time_new_now_local();
    int days = g_date_time_get_day_of_year(date) - g_date_time_get_day_of_year(now);

    if (g_date_time_get_year(date) != g_date_time_get_year(now))
        return "%-d %b %Y";
    return ABS(days) <= 1 ? near[days + 1] : days > 1 && days < 7 ? "%a %H:%M" : "%-d %b %H:%M";
}

char *slurm_date(gint64 seconds)
{
    const char *format = g_getenv("SLURM_TIME_FORMAT") ?: "";
    g_autoptr(GDateTime) date = seconds ? g_date_time_new_from_unix_local(seconds) : NULL;

    if (!date)
        return NULL;
    if (strcmp(format, "relative") == 0)
        format = relative_format(date);
    return g_date_time_format(date, strchr(format, '%') ? format : "%Y-%m-%dT%H:%M:%S");
}

static char *duration(gint64 seconds, bool is_clock)
{
    int hours = (int)(seconds / 3600 % 24);
    int minutes = (int)(seconds / 60 % 60);

    if (seconds >= 86400)
        return g_strdup_printf("%" N "-%02d:%02d:%02d", seconds / 86400, hours, minutes,
                               (int)(seconds % 60));
    if (is_clock || hours > 0)
        return g_strdup_printf("%0*d:%02d:%02d", 1 + is_clock, hours, minutes, (int)(seconds % 60));
    return g_strdup_printf("%d:%02d", minutes, (int)(seconds % 60));
}

static char *cpu_time(double seconds)
{
    gint64 ms = (gint64)(seconds * 1000);

    if (ms == 0 || seconds >= 3600)
        return duration(ms / 1000, true);
    return g_strdup_printf("%02d:%02d.%03d", (int)(ms / 60000), (int)(ms / 1000 % 60),
                           (int)(ms % 1000));
}

static char *size(gint64 mib)
{
    const char *unit = "MGT";

    for (; mib > 0 && mib % 1024 == 0 && unit[1]; mib /= 1024)
        unit++;
    return g_strdup_printf("%" N "%c", mib, *unit);
}

static char *id_of(const Ad *job)
{
    JobId id = queued_id(job);

    if (slurm_folded_tasks(job))
        return g_strdup_printf("%u_[%s]", job_id_cluster(id), slurm_folded_tasks(job));
    return slurm_is_task(job) ? g_strdup_printf("%u_%u", job_id_cluster(id), job_id_proc(id))
                              : number(job_id_cluster(id));
}

static char *of_owner(const Ad *job, Field field)
{
    const struct passwd *user = getpwnam(ad_string_or_empty(job, ATTR_Owner));
    const struct group *group = user && field == FIELD_GROUP ? getgrgid(user->pw_gid) : NULL;

    if (!user)
        return g_strdup(ad_string(job, ATTR_Owner));
    return group ? g_strdup(group->gr_name)
                 : number(field == FIELD_UID ? user->pw_uid : user->pw_gid);
}

static char *stream(const Ad *job, const char *attribute)
{
    return path_from(ad_string_or_empty(job, ATTR_Iwd), ad_string(job, attribute) ?: "/dev/null");
}

static const char *pending_reason(const Ad *job)
{
    gint64 code = ad_int(job, ATTR_HoldReasonCode, 0);

    if (queued_status(job) == STATUS_HELD)
        return code == HOLD_AFTER                               ? "DependencyNeverSatisfied"
               : code == HOLD_BY_USER || code == HOLD_SUBMITTED ? "JobHeldUser"
                                                                : "JobHeldAdmin";
    if (amount(job, ATTR_DeferralTime) > time(NULL))
        return "BeginTime";
    if (ad_string(job, ATTR_SlurmDependency) || ad_string(job, ATTR_After))
        return "Dependency";
    return amount(job, ATTR_MaxRunning) > 0 ? "JobArrayTaskLimit" : "Resources";
}

static const char *reason(const Ad *job)
{
    switch (slurm_state(job)) {
    case SLURM_PENDING:
        return pending_reason(job);
    case SLURM_FAILED:
        return ad_defined(job, ATTR_ExitCode) ? "NonZeroExitCode" : "JobLaunchFailure";
    case SLURM_TIMEOUT:
        return "TimeLimit";
    case SLURM_DEADLINE:
        return "DeadLine";
    case SLURM_OUT_OF_MEMORY:
        return "OutOfMemory";
    default:
        return "None";
    }
}

static char *node(const Ad *job)
{
    const char *host = ad_string(job, ATTR_RemoteHost) ?: ad_string(job, ATTR_LastRemoteHost);

    if (!host || !slurm_start_time(job))
        return NULL;
    host = strchr(host, '@') ? strchr(host, '@') + 1 : host;
    return g_strndup(host, strcspn(host, "."));
}

/* Slurm has pseudo-signals for want of memory and for a failed launch, and stops jobs with TERM. */
static char *exit_code(const Ad *job)
{
    SlurmState state = slurm_state(job);

    if (state == SLURM_OUT_OF_MEMORY)
        return g_strdup("0:125");
    if (state == SLURM_DEADLINE)
        return g_strdup("0:1");
    if (queued_status(job) != STATUS_COMPLETED)
        return g_strdup(state == SLURM_FAILED                           ? "0:53"
                        : slurm_has_ended(job) && slurm_start_time(job) ? "0:15"
                                                                        : "0:0");
    return g_strdup_printf("%" N ":%" N, amount(job, ATTR_ExitCode), amount(job, ATTR_ExitSignal));
}

static char *kib(const Ad *job, const char *attribute, gint64 unit)
{
    return ad_defined(job, attribute) ? g_strdup_printf("%" N "K", amount(job, attribute) * unit)
                                      : NULL;
}

/* A job that has the whole machine has more than it asked for. */
static gint64 cpus(const Ad *job)
{
    return MAX(amount(job, ATTR_RequestCpus),
               slurm_start_time(job) ? amount(job, ATTR_CpusProvisioned) : 0);
}

static char *resources(const Ad *job, bool is_sorted)
{
    g_autofree char *memory = size(amount(job, ATTR_RequestMemory));
    gint64 count = amount(job, ATTR_RequestGPUs);
    g_autofree char *gpus = count > 0 ? g_strdup_printf(",gres/gpu=%" N, count) : g_strdup("");

    return is_sorted ? g_strdup_printf("billing=%" N ",cpu=%" N "%s,mem=%s,node=1", cpus(job),
                                       cpus(job), gpus, memory)
                     : g_strdup_printf("cpu=%" N ",mem=%s,node=1,billing=%" N "%s", cpus(job),
                                       memory, cpus(job), gpus);
}

static char *resources_used(const Ad *job)
{
    g_autofree char *cpu = field_text(job, FIELD_WHOLE_CPU);

    return g_strdup_printf("cpu=%s,mem=%" N "K,vmem=%" N "K", cpu,
                           amount(job, ATTR_MemoryUsage) * 1024, amount(job, ATTR_ImageSize));
}

static gboolean append_in_unit(const GMatchInfo *match, GString *out, gpointer unit)
{
    static const char units[] = "BKMGTP";
    g_autofree char *given = g_match_info_fetch(match, 0);
    char *own;
    double value = g_ascii_strtod(given, &own);

    for (const char *at = units; *at != *own; at++)
        value *= 1024;
    for (const char *at = units; *at != *(char *)unit; at++)
        value /= 1024;
    g_string_append_printf(out, "%.*f", value == (double)(gint64)value ? 0 : 2, value);
    if (*(char *)unit != 'B' && value > 0)
        g_string_append_c(out, *(char *)unit);
    return FALSE;
}

char *slurm_in_unit(char *text, char unit)
{
    g_autoptr(GRegex) sizes = g_regex_new("(?<=^|mem=)\\d+[KMGT]", G_REGEX_RAW, 0, NULL);
    g_autofree char *given = text;

    return given ? g_regex_replace_eval(sizes, given, -1, 0, 0, append_in_unit, &unit, NULL) : NULL;
}

static char *of_time(const Ad *job, Field field)
{
    gint64 start = slurm_start_time(job);
    gint64 used = start ? MAX((slurm_end_time(job) ?: time(NULL)) - start, 0) : 0;
    gint64 limit = amount(job, ATTR_AllowedExecuteDuration);
    gint64 eligible = MAX(amount(job, ATTR_QDate), amount(job, ATTR_DeferralTime));
    gint64 waited_until = start ?: slurm_end_time(job) ?: time(NULL);
    double user = queued_number(job, ATTR_RemoteUserCpu, 0);
    double system = queued_number(job, ATTR_RemoteSysCpu, 0);

    switch (field) {
    case FIELD_SUBMITTED:
        return slurm_date(amount(job, ATTR_QDate));
    case FIELD_ELIGIBLE:
        return slurm_date(eligible);
    case FIELD_STARTED:
        return slurm_date(start);
    case FIELD_DUE_TO_START:
        return slurm_date(start ?: amount(job, ATTR_DeferralTime));
    case FIELD_ENDED:
        return slurm_date(slurm_end_time(job));
    case FIELD_DUE_TO_END:
        return slurm_date(slurm_end_time(job) ?: start && limit ? start + limit : 0);
    case FIELD_DEADLINE:
        return slurm_date(amount(job, ATTR_SlurmDeadline));
    case FIELD_WAITED_CLOCK:
        return duration(MAX(waited_until - eligible, 0), true);
    case FIELD_WAITED_SECONDS:
        return number(MAX(waited_until - amount(job, ATTR_QDate), 0));
    case FIELD_SUSPENDED_CLOCK:
        return duration(amount(job, ATTR_CumulativeSuspensionTime), true);
    case FIELD_USED_TIME:
    case FIELD_USED_CLOCK:
        return duration(used, field == FIELD_USED_CLOCK);
    case FIELD_USED_SECONDS:
        return number(used);
    case FIELD_CPU_CLOCK:
        return duration(used * cpus(job), true);
    case FIELD_CPU_SECONDS:
        return number(used * cpus(job));
    case FIELD_WHOLE_CPU:
        return duration((gint64)(user + system), true);
    case FIELD_TOTAL_CPU:
        return cpu_time(user + system);
    case FIELD_USER_CPU:
    case FIELD_SYSTEM_CPU:
        return cpu_time(field == FIELD_USER_CPU ? user : system);
    default:
        if (!limit)
            return g_strdup("UNLIMITED");
        return field == FIELD_LIMIT_MINUTES  ? number((limit + 59) / 60)
               : field == FIELD_LEFT_SECONDS ? number(MAX(limit - used, 0))
               : field == FIELD_LEFT_TIME    ? duration(MAX(limit - used, 0), false)
                                             : duration(limit, field == FIELD_LIMIT_CLOCK);
    }
}

static char *of_resources(const Ad *job, Field field)
{
    gint64 tasks = MAX(amount(job, ATTR_SlurmTasks), 1);
    gint64 gpus = amount(job, ATTR_RequestGPUs);

    switch (field) {
    case FIELD_NODES:
        return number(1);
    case FIELD_NODES_GIVEN:
        return number(slurm_start_time(job) != 0);
    case FIELD_CPUS:
        return number(cpus(job));
    case FIELD_CPUS_GIVEN:
        return number(slurm_has_ended(job) && !slurm_start_time(job) ? 0 : cpus(job));
    case FIELD_TASKS:
        return number(tasks);
    case FIELD_CPUS_PER_TASK:
        return number(MAX(amount(job, ATTR_RequestCpus) / tasks, 1));
    case FIELD_MEMORY:
        return size(amount(job, ATTR_SlurmMemoryPerCpu) ?: amount(job, ATTR_RequestMemory));
    case FIELD_TOTAL_MEMORY:
        return size(amount(job, ATTR_RequestMemory));
    case FIELD_GRES:
        return gpus ? g_strdup_printf("gres:gpu:%" N, gpus) : NULL;
    case FIELD_TRES:
    case FIELD_SORTED_TRES:
        return resources(job, field == FIELD_SORTED_TRES);
    case FIELD_TRES_GIVEN:
        return slurm_start_time(job) ? resources(job, true) : NULL;
    case FIELD_TRES_USED:
        return resources_used(job);
    case FIELD_PEAK_MEMORY:
        return kib(job, ATTR_MemoryUsage, 1024);
    default:
        return kib(job, ATTR_ImageSize, 1);
    }
}

static char *of_state(const Ad *job, Field field)
{
    SlurmState state = slurm_state(job);
    gint64 priority =
        queued_status(job) == STATUS_HELD ? 0 : BASE_PRIORITY + amount(job, ATTR_JobPrio);

    switch (field) {
    case FIELD_STATE:
    case FIELD_SHORT_STATE:
        return g_strdup(slurm_state_name(state, field == FIELD_SHORT_STATE));
    case FIELD_REASON:
        return g_strdup(reason(job));
    case FIELD_NODE:
        return node(job);
    case FIELD_NODE_OR_REASON:
        return strcmp(reason(job), "None") == 0 ? node(job) : g_strdup_printf("(%s)", reason(job));
    case FIELD_EXIT_CODE:
        return exit_code(job);
    case FIELD_RESTARTS:
        return number(MAX(amount(job, ATTR_NumJobStarts) - (state != SLURM_PENDING), 0));
    case FIELD_REQUEUE:
        return number(ad_bool(job, ATTR_SlurmRequeue, true));
    case FIELD_PRIORITY:
        return number(priority);
    case FIELD_PRIORITY_FRACTION:
        return g_strdup_printf("%.14f", (double)priority / G_MAXUINT32);
    default:
        return number(-amount(job, ATTR_JobPrio));
    }
}

/* Of several, a job runs in the first. */
static char *partition(const Ad *job)
{
    const char *names = ad_string(job, ATTR_Partition) ?: SLURM_DEFAULT_PARTITION;

    return g_strndup(names, strcspn(names, slurm_start_time(job) ? "," : ""));
}

static char *of_identity(const Ad *job, Field field)
{
    JobId id = queued_id(job);

    switch (field) {
    case FIELD_ID:
        return id_of(job);
    case FIELD_NUMBER:
        return number((gint64)slurm_job_number(id, slurm_is_task(job) && !slurm_folded_tasks(job)));
    case FIELD_ARRAY:
        return number(job_id_cluster(id));
    case FIELD_INDEX:
        return g_strdup(slurm_folded_tasks(job))
                   ?: slurm_is_task(job) ? number(job_id_proc(id))
                                         : NULL;
    case FIELD_NAME:
        return slurm_job_name(job);
    case FIELD_UID:
    case FIELD_GROUP:
    case FIELD_GID:
        return of_owner(job, field);
    case FIELD_PARTITION:
        return partition(job);
    case FIELD_DEPENDENCY:
        return slurm_start_time(job) ? NULL : g_strdup(ad_string(job, ATTR_SlurmDependency));
    case FIELD_CLUSTER:
        return g_strdup(SLURM_CLUSTER_NAME);
    case FIELD_STDIN:
        return stream(job, ATTR_In);
    case FIELD_STDOUT:
    case FIELD_STDERR:
        return stream(job, field == FIELD_STDOUT ? ATTR_Out : ATTR_Err);
    default:
        return NULL;
    }
}

char *field_text(const Ad *job, Field field)
{
    static const char *const attributes[FIELD_STATE] = {
        [FIELD_USER] = ATTR_Owner,
        [FIELD_ACCOUNT] = ATTR_Account,
        [FIELD_QOS] = ATTR_QOS,
        [FIELD_COMMENT] = ATTR_SlurmComment,
        [FIELD_CONSTRAINT] = ATTR_Constraint,
        [FIELD_RESERVATION] = ATTR_Reservation,
        [FIELD_LICENSES] = ATTR_Licenses,
        [FIELD_COMMAND] = ATTR_SlurmCommand,
        [FIELD_DIRECTORY] = ATTR_Iwd,
    };

    if (field >= FIELD_SUBMITTED)
        return of_time(job, field);
    if (field >= FIELD_NODES)
        return of_resources(job, field);
    if (field >= FIELD_STATE)
        return of_state(job, field);
    return attributes[field] ? g_strdup(ad_string(job, attributes[field]))
                             : of_identity(job, field);
}
