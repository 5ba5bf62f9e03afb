/* sacct. A job that has run has one step, `batch`, which carries what it used. */
#include <time.h>
#include <unistd.h>

#include "fs/clients/slurm/fields.h"
#include "fs/clients/slurm/format.h"
#include "fs/clients/slurm/jobs.h"

/* sacct takes this off an exit code, by which a shell tells of a signal. */
#define SHELL_SIGNALLED 128
#define USUAL_FORMAT "jobid,jobname,partition,account,alloccpus,state,exitcode"
#define BRIEF_FORMAT "jobid,state,exitcode"
#define LONG_FORMAT                                                                                \
    "jobid,jobidraw,jobname,partition,maxvmsize,maxvmsizenode,maxvmsizetask,avevmsize,maxrss,"     \
    "maxrssnode,maxrsstask,averss,maxpages,maxpagesnode,maxpagestask,avepages,mincpu,mincpunode,"  \
    "mincputask,avecpu,ntasks,alloccpus,elapsed,state,exitcode,avecpufreq,reqcpufreqmin,"          \
    "reqcpufreqmax,reqcpufreqgov,reqmem,consumedenergy,maxdiskread,maxdiskreadnode,"               \
    "maxdiskreadtask,avediskread,maxdiskwrite,maxdiskwritenode,maxdiskwritetask,avediskwrite,"     \
    "reqtres,alloctres,tresusageinave,tresusageinmax,tresusageinmaxnode,tresusageinmaxtask,"       \
    "tresusageinmin,tresusageinminnode,tresusageinmintask,tresusageintot,tresusageoutmax,"         \
    "tresusageoutmaxnode,tresusageoutmaxtask,tresusageoutave,tresusageouttot"

static const Option table[] = {
    {"account", 'A', OPTION_VALUE, NULL},
    {"accounts", 0, OPTION_VALUE, NULL},
    {"allclusters", 'L', 0, NULL},
    {"allocations", 'X', 0, NULL},
    {"allusers", 'a', 0, NULL},
    {"array", 0, 0, NULL},
    {"brief", 'b', 0, NULL},
    {"completion", 'c', 0, NULL},
    {"delimiter", 0, OPTION_VALUE, NULL},
    {"duplicates", 'D', 0, NULL},
    {"endtime", 'E', OPTION_VALUE, NULL},
    {"fields", 0, OPTION_VALUE | OPTION_LIST, NULL},
    {"format", 'o', OPTION_VALUE | OPTION_LIST, NULL},
    {"group", 'g', OPTION_VALUE | OPTION_LIST, NULL},
    {"helpformat", 'e', 0, NULL},
    {"jobs", 'j', OPTION_VALUE | OPTION_LIST, NULL},
    {"long", 'l', 0, NULL},
    {"name", 0, OPTION_VALUE | OPTION_LIST, NULL},
    {"noconvert", 0, 0, NULL},
    {"nodelist", 'N', OPTION_VALUE, NULL},
    {"noheader", 'n', 0, NULL},
    {"parsable", 'p', 0, NULL},
    {"parsable2", 'P', 0, NULL},
    {"partition", 'r', OPTION_VALUE, NULL},
    {"qos", 'q', OPTION_VALUE, NULL},
    {"starttime", 'S', OPTION_VALUE, NULL},
    {"state", 's', OPTION_VALUE | OPTION_LIST, NULL},
    {"uid", 0, OPTION_VALUE | OPTION_LIST, NULL},
    {"units", 0, OPTION_VALUE, NULL},
    {"user", 'u', OPTION_VALUE | OPTION_LIST, NULL},
    SLURM_HELP_OPTIONS('h'),
    {0},
};

typedef enum {
    OF_BOTH,
    OF_JOB,
    OF_STEP,
} Rows;

typedef struct {
    const char *name;
    int width; /* negative: to the left */
    Field field;
    Rows rows;
    const char *absent;
} Fact;

/* All of Slurm's, since a name may be cut short, and then means the first that starts so. */
static const Fact facts[] = {
    {"Account", 10, FIELD_ACCOUNT, OF_BOTH, ""},
    {"AdminComment", 15, FIELD_NONE, OF_JOB, ""},
    {"AllocCPUS", 10, FIELD_CPUS_GIVEN, OF_BOTH, ""},
    {"AllocNodes", 10, FIELD_NODES_GIVEN, OF_BOTH, ""},
    {"AllocTRES", 10, FIELD_TRES_GIVEN, OF_BOTH, ""},
    {"AssocID", 7, FIELD_NONE, OF_BOTH, ""},
    {"AveCPU", 10, FIELD_WHOLE_CPU, OF_STEP, ""},
    {"AveCPUFreq", 10, FIELD_NONE, OF_STEP, ""},
    {"AveDiskRead", 14, FIELD_NONE, OF_STEP, ""},
    {"AveDiskWrite", 14, FIELD_NONE, OF_STEP, ""},
    {"AvePages", 10, FIELD_NONE, OF_STEP, ""},
    {"AveRSS", 10, FIELD_PEAK_MEMORY, OF_STEP, ""},
    {"AveVMSize", 10, FIELD_PEAK_IMAGE, OF_STEP, ""},
    {"BlockID", 16, FIELD_NONE, OF_JOB, ""},
    {"Cluster", 10, FIELD_CLUSTER, OF_BOTH, ""},
    {"Comment", 14, FIELD_COMMENT, OF_JOB, ""},
    {"Constraints", 19, FIELD_CONSTRAINT, OF_JOB, ""},
    {"ConsumedEnergy", 14, FIELD_NONE, OF_BOTH, "0"},
    {"ConsumedEnergyRaw", 17, FIELD_NONE, OF_BOTH, "0"},
    {"Container", 19, FIELD_NONE, OF_BOTH, ""},
    {"CPUTime", 10, FIELD_CPU_CLOCK, OF_BOTH, ""},
    {"CPUTimeRAW", 10, FIELD_CPU_SECONDS, OF_BOTH, ""},
    {"DBIndex", -10, FIELD_NONE, OF_BOTH, ""},
    {"DerivedExitCode", 15, FIELD_EXIT_CODE, OF_JOB, ""},
    {"Elapsed", 10, FIELD_USED_CLOCK, OF_BOTH, ""},
    {"ElapsedRaw", 10, FIELD_USED_SECONDS, OF_BOTH, ""},
    {"Eligible", 19, FIELD_ELIGIBLE, OF_BOTH, "Unknown"},
    {"End", 19, FIELD_ENDED, OF_BOTH, "Unknown"},
    {"ExitCode", 8, FIELD_EXIT_CODE, OF_BOTH, ""},
    {"Flags", 19, FIELD_NONE, OF_JOB, ""},
    {"GID", 6, FIELD_GID, OF_JOB, ""},
    {"Group", 9, FIELD_GROUP, OF_JOB, ""},
    {"JobID", -12, FIELD_ID, OF_BOTH, ""},
    {"JobIDRaw", -12, FIELD_NUMBER, OF_BOTH, ""},
    {"JobName", 10, FIELD_NAME, OF_BOTH, ""},
    {"Layout", 9, FIELD_NONE, OF_STEP, "Unknown"},
    {"MaxDiskRead", 12, FIELD_NONE, OF_STEP, ""},
    {"MaxDiskReadNode", 15, FIELD_NONE, OF_STEP, ""},
    {"MaxDiskReadTask", 15, FIELD_NONE, OF_STEP, ""},
    {"MaxDiskWrite", 12, FIELD_NONE, OF_STEP, ""},
    {"MaxDiskWriteNode", 16, FIELD_NONE, OF_STEP, ""},
    {"MaxDiskWriteTask", 16, FIELD_NONE, OF_STEP, ""},
    {"MaxPages", 8, FIELD_NONE, OF_STEP, ""},
    {"MaxPagesNode", 12, FIELD_NONE, OF_STEP, ""},
    {"MaxPagesTask", 14, FIELD_NONE, OF_STEP, ""},
    {"MaxRSS", 10, FIELD_PEAK_MEMORY, OF_STEP, ""},
    {"MaxRSSNode", 10, FIELD_NODE, OF_STEP, ""},
    {"MaxRSSTask", 10, FIELD_NONE, OF_STEP, "0"},
    {"MaxVMSize", 10, FIELD_PEAK_IMAGE, OF_STEP, ""},
    {"MaxVMSizeNode", 14, FIELD_NODE, OF_STEP, ""},
    {"MaxVMSizeTask", 14, FIELD_NONE, OF_STEP, "0"},
    {"McsLabel", 12, FIELD_NONE, OF_JOB, ""},
    {"MinCPU", 10, FIELD_WHOLE_CPU, OF_STEP, ""},
    {"MinCPUNode", 10, FIELD_NODE, OF_STEP, ""},
    {"MinCPUTask", 10, FIELD_NONE, OF_STEP, "0"},
    {"NCPUS", 10, FIELD_CPUS_GIVEN, OF_BOTH, ""},
    {"NNodes", 8, FIELD_NODES, OF_BOTH, ""},
    {"NodeList", 15, FIELD_NODE, OF_BOTH, "None assigned"},
    {"NTasks", 8, FIELD_NONE, OF_STEP, "1"},
    {"Partition", 10, FIELD_PARTITION, OF_JOB, ""},
    {"Priority", 10, FIELD_PRIORITY, OF_JOB, ""},
    {"QOS", 10, FIELD_QOS, OF_JOB, "normal"},
    {"QOSRAW", 6, FIELD_NONE, OF_JOB, ""},
    {"Reason", 22, FIELD_REASON, OF_JOB, ""},
    {"ReqCPUFreq", 10, FIELD_NONE, OF_BOTH, "Unknown"},
    {"ReqCPUFreqGov", 13, FIELD_NONE, OF_BOTH, "Unknown"},
    {"ReqCPUFreqMax", 13, FIELD_NONE, OF_BOTH, "Unknown"},
    {"ReqCPUFreqMin", 13, FIELD_NONE, OF_BOTH, "Unknown"},
    {"ReqCPUS", 8, FIELD_CPUS, OF_BOTH, ""},
    {"ReqMem", 10, FIELD_TOTAL_MEMORY, OF_JOB, ""},
    {"ReqNodes", 8, FIELD_NODES, OF_BOTH, ""},
    {"ReqTRES", 10, FIELD_SORTED_TRES, OF_JOB, ""},
    {"Reservation", 20, FIELD_RESERVATION, OF_JOB, ""},
    {"ReservationId", 8, FIELD_NONE, OF_JOB, ""},
    {"Reserved", 10, FIELD_WAITED_CLOCK, OF_JOB, ""},
    {"ResvCPU", 10, FIELD_NONE, OF_JOB, ""},
    {"ResvCPURAW", 10, FIELD_NONE, OF_JOB, ""},
    {"Start", 19, FIELD_STARTED, OF_BOTH, "Unknown"},
    {"State", 10, FIELD_STATE, OF_BOTH, ""},
    {"Submit", 19, FIELD_SUBMITTED, OF_BOTH, ""},
    {"SubmitLine", 20, FIELD_NONE, OF_JOB, ""},
    {"Suspended", 10, FIELD_SUSPENDED_CLOCK, OF_BOTH, ""},
    {"SystemComment", 15, FIELD_NONE, OF_JOB, ""},
    {"SystemCPU", 10, FIELD_SYSTEM_CPU, OF_BOTH, ""},
    {"Timelimit", 10, FIELD_LIMIT_CLOCK, OF_JOB, ""},
    {"TimelimitRaw", 10, FIELD_LIMIT_MINUTES, OF_JOB, ""},
    {"TotalCPU", 10, FIELD_TOTAL_CPU, OF_BOTH, ""},
    {"TRESUsageInAve", 14, FIELD_TRES_USED, OF_STEP, ""},
    {"TRESUsageInMax", 14, FIELD_TRES_USED, OF_STEP, ""},
    {"TRESUsageInMaxNode", 18, FIELD_NONE, OF_STEP, ""},
    {"TRESUsageInMaxTask", 18, FIELD_NONE, OF_STEP, ""},
    {"TRESUsageInMin", 14, FIELD_TRES_USED, OF_STEP, ""},
    {"TRESUsageInMinNode", 18, FIELD_NONE, OF_STEP, ""},
    {"TRESUsageInMinTask", 18, FIELD_NONE, OF_STEP, ""},
    {"TRESUsageInTot", 14, FIELD_TRES_USED, OF_STEP, ""},
    {"TRESUsageOutAve", 15, FIELD_NONE, OF_STEP, ""},
    {"TRESUsageOutMax", 15, FIELD_NONE, OF_STEP, ""},
    {"TRESUsageOutMaxNode", 19, FIELD_NONE, OF_STEP, ""},
    {"TRESUsageOutMaxTask", 19, FIELD_NONE, OF_STEP, ""},
    {"TRESUsageOutMin", 15, FIELD_NONE, OF_STEP, ""},
    {"TRESUsageOutMinNode", 19, FIELD_NONE, OF_STEP, ""},
    {"TRESUsageOutMinTask", 19, FIELD_NONE, OF_STEP, ""},
    {"TRESUsageOutTot", 15, FIELD_NONE, OF_STEP, ""},
    {"UID", 6, FIELD_UID, OF_JOB, ""},
    {"User", 9, FIELD_USER, OF_JOB, ""},
    {"UserCPU", 10, FIELD_USER_CPU, OF_BOTH, ""},
    {"WCKey", 10, FIELD_NONE, OF_JOB, ""},
    {"WCKeyID", 10, FIELD_NONE, OF_JOB, ""},
    {"WorkDir", 20, FIELD_DIRECTORY, OF_JOB, ""},
};

typedef struct {
    const Options *options;
    GArray *facts;
    guint states;
    gint64 from;
    gint64 until;
} Report;

/* NAME[%WIDTH] */
static int read_field(const char *item, GArray *chosen, GError **error)
{
    gsize length = strcspn(item, "%");
    bool is_all = g_ascii_strncasecmp("ALL", item, length) == 0;

    for (guint i = 0; i < G_N_ELEMENTS(facts); i++) {
        Fact fact = facts[i];

        if (!is_all && g_ascii_strncasecmp(fact.name, item, length) != 0)
            continue;
        if (item[length])
            fact.width = (int)CLAMP(g_ascii_strtoll(item + length + 1, NULL, 10), -9999, 9999);
        g_array_append_val(chosen, fact);
        if (!is_all)
            return 0;
    }
    return is_all ? 0 : refuse(error, EINVAL, "Invalid field requested: \"%s\"", item);
}

static int read_format(const char *text, GArray *chosen, GError **error)
{
    g_auto(GStrv) items = g_strsplit(text ?: "", ",", -1);
    int result = 0;

    for (char **item = items; result == 0 && *item; item++)
        result = *g_strstrip(*item) ? read_field(*item, chosen, error) : 0;
    return result;
}

/* The unit that the options ask for, or 0. */
static char unit_of(const Options *options, Field field)
{
    bool is_used =
        field == FIELD_PEAK_MEMORY || field == FIELD_PEAK_IMAGE || field == FIELD_TRES_USED;
    bool is_given =
        field == FIELD_TOTAL_MEMORY || field == FIELD_SORTED_TRES || field == FIELD_TRES_GIVEN;

    if (!is_used && !is_given)
        return '\0';
    if (option_get(options, "units"))
        return g_ascii_toupper(*option_get(options, "units"));
    return (char)(!option_get(options, "noconvert") ? '\0' : is_used ? 'B' : 'M');
}

/* Snakemake waits for ever on "CANCELLED by 1000", and its plugin, which asks by name, looks for an
 * array's tasks as 7_3. It is known by its spelling. */
static bool is_for_snakemake(const Report *report)
{
    return g_strcmp0(option_get(report->options, "format"), "JobIdRaw,State") == 0;
}

static char *fact_text(const Report *report, const Ad *job, Field field, bool is_step)
{
    SlurmState state = slurm_state(job);
    const char *why = ad_string_or_empty(job, ATTR_RemoveReason);
    char unit = unit_of(report->options, field);
    bool was_stopped = state == SLURM_CANCELLED || state == SLURM_TIMEOUT;
    bool is_renamed =
        field == FIELD_NUMBER && is_for_snakemake(report) && option_get(report->options, "name");
    g_autofree char *text = field_text(job, is_renamed ? FIELD_ID : field);

    if (is_step && (field == FIELD_ID || field == FIELD_NUMBER))
        return g_strconcat(text, ".batch", NULL);
    if (is_step && field == FIELD_NAME)
        return g_strdup("batch");
    if (is_step && field == FIELD_TRES_GIVEN && text)
        memmove(text, strchr(text, ',') + 1, strlen(strchr(text, ','))); /* no billing */
    if (is_step && field == FIELD_STATE && (was_stopped || ad_bool(job, ATTR_ExitBySignal, false)))
        return g_strdup("CANCELLED");
    if (field == FIELD_EXIT_CODE && ad_int(job, ATTR_ExitCode, 0) > SHELL_SIGNALLED &&
        state == SLURM_FAILED)
        return g_strdup_printf("%d:0", (int)ad_int(job, ATTR_ExitCode, 0) - SHELL_SIGNALLED);
    if (field == FIELD_STARTED && !text && slurm_has_ended(job))
        return field_text(job, FIELD_ENDED);
    if (state == SLURM_DEADLINE && field == FIELD_EXIT_CODE)
        return g_strdup("1:0");
    if (was_stopped && !is_step && field == FIELD_EXIT_CODE)
        return g_strdup("0:0");
    if (field == FIELD_STATE && state == SLURM_CANCELLED && g_str_has_prefix(why, CANCELLED_BY) &&
        !is_for_snakemake(report))
        return g_strconcat("CANCELLED by ", why + strlen(CANCELLED_BY), NULL);
    return unit ? slurm_in_unit(g_steal_pointer(&text), unit) : g_steal_pointer(&text);
}

static bool is_parsable(const Report *report)
{
    return option_get(report->options, "parsable") || option_get(report->options, "parsable2");
}

/* With a NULL job, the headings. */
static void print_row(const Report *report, const Ad *job, bool is_step)
{
    for (guint i = 0; i < report->facts->len; i++) {
        const Fact *fact = &g_array_index(report->facts, Fact, i);
        bool applies = job && fact->rows != (is_step ? OF_JOB : OF_STEP);
        g_autofree char *text = applies ? fact_text(report, job, fact->field, is_step) : NULL;

        format_print_cell(!job ? fact->name : !applies ? "" : text ?: fact->absent,
                          is_parsable(report) ? 0 : ABS(fact->width), fact->width > 0, job ? '+' : '\0');
        if (!is_parsable(report))
            putchar(' ');
        else if (i + 1 < report->facts->len || !option_get(report->options, "parsable2"))
            fputs(option_get(report->options, "delimiter") ?: "|", stdout);
    }
    putchar('\n');
}

static void print_headings(const Report *report)
{
    print_row(report, NULL, false);
    for (guint i = 0; !is_parsable(report) && i < report->facts->len; i++) {
        g_autofree char *rule =
            g_strnfill((gsize)ABS(g_array_index(report->facts, Fact, i).width), '-');
        printf(i + 1 < report->facts->len ? "%s " : "%s \n", rule);
    }
}

static int read_time(const char *text, gint64 *when, GError **error)
{
    return !text || slurm_date_parse(text, time(NULL), true, when)
               ? 0
               : refuse(error, EINVAL, "Invalid time specification: %s", text);
}

static int read_options(Options *options, Report *report, GError **error)
{
    const char *format = option_get(options, "fields") ?: option_get(options, "format");
    const char *preset = option_get(options, "brief")  ? BRIEF_FORMAT
                         : option_get(options, "long") ? LONG_FORMAT
                         : format                      ? NULL
                                                       : g_getenv("SACCT_FORMAT") ?: USUAL_FORMAT;
    const char *unit = option_get(options, "units");
    const char *start = option_get(options, "starttime")
                            ?: option_get(options, "jobs") ? NULL
                                                           : "today";

    if (options->operands->len > 0)
        return refuse(error, EINVAL, "Unknown arguments: %s", (char *)options->operands->pdata[0]);
    if (unit && (!*unit || !strchr("KMGTPkmgtp", *unit)))
        return refuse(error, EINVAL, "Invalid unit type: %s", unit);
    if (option_get(options, "accounts"))
        option_set(options, "account", option_get(options, "accounts"));
    if (option_get(options, "uid"))
        option_set(options, "user", option_get(options, "uid"));
    if (option_get(options, "allusers") || g_strcmp0(option_get(options, "user"), "-1") == 0)
        option_set(options, "user", NULL);
    else if (!option_get(options, "user") && !option_get(options, "jobs") &&
             !option_get(options, "nodelist") && geteuid() != 0)
        option_set(options, "user", query_my_name());
    report->until = G_MAXINT64;
    return read_format(format, report->facts, error)
               ?: read_format(preset, report->facts, error)
               ?: slurm_states_parse(option_get(options, "state") ?: "all", &report->states, error)
               ?: read_time(start, &report->from, error)
               ?: read_time(option_get(options, "endtime"), &report->until, error);
}

/* Given a period with an end, a job counts as running if it ran at any time in it. */
static bool has_state(const Report *report, const Ad *job)
{
    gint64 start = slurm_start_time(job);

    if (!option_get(report->options, "state"))
        return true;
    if (report->states & 1U << SLURM_RUNNING && option_get(report->options, "endtime") && start &&
        start <= report->until)
        return true;
    return report->states & 1U << slurm_state(job) &&
           MAX(start, slurm_end_time(job)) <= report->until;
}

static bool is_shown(const Report *report, const Ad *job)
{
    g_autofree char *group =
        option_get(report->options, "group") ? field_text(job, FIELD_GROUP) : NULL;

    return has_state(report, job) && slurm_job_fits(job, report->options) &&
           option_admits(report->options, "group", group ?: "") &&
           ad_int(job, ATTR_QDate, 0) <= report->until &&
           (!slurm_has_ended(job) || slurm_end_time(job) >= report->from);
}

static int sacct(char **argv, GError **error)
{
    g_auto(Options) options = options_new(table);
    g_autoptr(GArray) chosen = g_array_new(FALSE, FALSE, sizeof(Fact));
    g_autoptr(GPtrArray) jobs = ads_new();
    g_autofree char *tree = NULL;
    Report report = {.options = &options, .facts = chosen};
    int result = slurm_start(&options, argv, "", &tree, error)
                     ?: read_options(&options, &report, error)
                     ?: slurm_find(tree, option_get(&options, "jobs"), true, jobs, error);

    for (guint i = 0; option_get(&options, "helpformat") && i < G_N_ELEMENTS(facts); i++)
        puts(facts[i].name);
    if (result < 0 || option_get(&options, "helpformat"))
        return result;
    if (!option_get(&options, "array"))
        slurm_fold_arrays(jobs, option_get(&options, "jobs"));
    if (!option_get(&options, "noheader"))
        print_headings(&report);
    for (guint i = 0; i < jobs->len; i++) {
        if (!is_shown(&report, jobs->pdata[i]))
            continue;
        if (!g_str_has_suffix(option_get(&options, "jobs") ?: "", ".batch"))
            print_row(&report, jobs->pdata[i], false);
        if (slurm_start_time(jobs->pdata[i]) && !option_get(&options, "allocations"))
            print_row(&report, jobs->pdata[i], true);
    }
    return 0;
}

SLURM_TOOL(sacct)
