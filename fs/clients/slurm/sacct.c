/* sacct. A job that has run has one step, `batch`, which carries what it used. */
#include <time.h>
#include <unistd.h>

#include "conf/datetime.h"
#include "fs/clients/slurm/fields.h"
#include "fs/clients/slurm/format.h"
#include "fs/clients/slurm/jobs.h"

#define USUAL_FORMAT "jobid,jobname,partition,account,alloccpus,state,exitcode"
#define BRIEF_FORMAT "jobid,state,exitcode"
#define LONG_FORMAT                                                                                \
    "jobid,jobidraw,jobname,partition,maxvmsize,maxrss,ntasks,alloccpus,elapsed,state,exitcode,"   \
    "reqmem,reqtres,alloctres"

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
    {"format", 'o', OPTION_VALUE | OPTION_LIST, "FORMAT"},
    {"helpformat", 'e', 0, NULL},
    {"jobs", 'j', OPTION_VALUE | OPTION_LIST, NULL},
    {"long", 'l', 0, NULL},
    {"name", 0, OPTION_VALUE | OPTION_LIST, NULL},
    {"noconvert", 0, 0, NULL},
    {"noheader", 'n', 0, NULL},
    {"parsable", 'p', 0, NULL},
    {"parsable2", 'P', 0, NULL},
    {"partition", 'r', OPTION_VALUE, NULL},
    {"qos", 'q', OPTION_VALUE, NULL},
    {"starttime", 'S', OPTION_VALUE, NULL},
    {"state", 's', OPTION_VALUE | OPTION_LIST, NULL},
    {"units", 0, OPTION_VALUE, NULL},
    {"user", 'u', OPTION_VALUE | OPTION_LIST, NULL},
    SLURM_HELP_OPTIONS,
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

/* A name may be cut short, and then means the first that starts so. */
static const Fact facts[] = {
    {"Account", 10, FIELD_ACCOUNT, OF_BOTH, ""},
    {"AllocCPUS", 10, FIELD_CPUS, OF_BOTH, ""},
    {"AllocNodes", 10, FIELD_NODES, OF_BOTH, ""},
    {"AllocTRES", 10, FIELD_TRES, OF_BOTH, ""},
    {"AveCPU", 10, FIELD_TOTAL_CPU, OF_STEP, ""},
    {"AveRSS", 10, FIELD_PEAK_MEMORY, OF_STEP, ""},
    {"AveVMSize", 10, FIELD_PEAK_IMAGE, OF_STEP, ""},
    {"Cluster", 10, FIELD_CLUSTER, OF_BOTH, ""},
    {"Comment", 14, FIELD_COMMENT, OF_JOB, ""},
    {"Constraints", 19, FIELD_CONSTRAINT, OF_JOB, ""},
    {"CPUTime", 10, FIELD_CPU_CLOCK, OF_BOTH, ""},
    {"CPUTimeRAW", 10, FIELD_CPU_SECONDS, OF_BOTH, ""},
    {"DerivedExitCode", 15, FIELD_EXIT_CODE, OF_JOB, ""},
    {"Elapsed", 10, FIELD_USED_CLOCK, OF_BOTH, ""},
    {"ElapsedRaw", 10, FIELD_USED_SECONDS, OF_BOTH, ""},
    {"Eligible", 19, FIELD_ELIGIBLE, OF_BOTH, "Unknown"},
    {"End", 19, FIELD_ENDED, OF_BOTH, "Unknown"},
    {"ExitCode", 8, FIELD_EXIT_CODE, OF_BOTH, ""},
    {"GID", 6, FIELD_GID, OF_JOB, ""},
    {"Group", 9, FIELD_GROUP, OF_JOB, ""},
    {"JobID", -12, FIELD_ID, OF_BOTH, ""},
    {"JobIDRaw", -12, FIELD_NUMBER, OF_BOTH, ""},
    {"JobName", 10, FIELD_NAME, OF_BOTH, ""},
    {"MaxDiskRead", 12, FIELD_NONE, OF_STEP, ""},
    {"MaxDiskWrite", 12, FIELD_NONE, OF_STEP, ""},
    {"MaxRSS", 10, FIELD_PEAK_MEMORY, OF_STEP, ""},
    {"MaxVMSize", 10, FIELD_PEAK_IMAGE, OF_STEP, ""},
    {"NCPUS", 10, FIELD_CPUS, OF_BOTH, ""},
    {"NNodes", 8, FIELD_NODES, OF_BOTH, ""},
    {"NodeList", 15, FIELD_NODE, OF_BOTH, "None assigned"},
    {"NTasks", 8, FIELD_TASKS, OF_STEP, ""},
    {"Partition", 10, FIELD_PARTITION, OF_JOB, ""},
    {"Priority", 10, FIELD_PRIORITY, OF_JOB, ""},
    {"QOS", 10, FIELD_QOS, OF_JOB, ""},
    {"Reason", 22, FIELD_REASON, OF_JOB, ""},
    {"ReqCPUS", 8, FIELD_CPUS, OF_BOTH, ""},
    {"ReqMem", 10, FIELD_TOTAL_MEMORY, OF_JOB, ""},
    {"ReqNodes", 8, FIELD_NODES, OF_BOTH, ""},
    {"ReqTRES", 10, FIELD_TRES, OF_JOB, ""},
    {"Reservation", 20, FIELD_RESERVATION, OF_JOB, ""},
    {"Start", 19, FIELD_STARTED, OF_BOTH, "Unknown"},
    {"State", 10, FIELD_STATE, OF_BOTH, ""},
    {"Submit", 19, FIELD_SUBMITTED, OF_BOTH, ""},
    {"SystemCPU", 10, FIELD_SYSTEM_CPU, OF_BOTH, ""},
    {"Timelimit", 10, FIELD_LIMIT_CLOCK, OF_JOB, ""},
    {"TimelimitRaw", 12, FIELD_LIMIT_MINUTES, OF_JOB, ""},
    {"TotalCPU", 10, FIELD_TOTAL_CPU, OF_BOTH, ""},
    {"UID", 6, FIELD_UID, OF_JOB, ""},
    {"User", 9, FIELD_USER, OF_JOB, ""},
    {"UserCPU", 10, FIELD_USER_CPU, OF_BOTH, ""},
    {"WorkDir", 20, FIELD_DIRECTORY, OF_JOB, ""},
};

typedef struct {
    const Options *options;
    GArray *facts;
    guint states;
    gint64 from;
    gint64 until;
} Report;

static int read_format(const char *text, GArray *chosen, GError **error)
{
    g_auto(GStrv) items = g_strsplit(text, ",", -1);

    for (char **item = items; *item; item++) {
        gsize length = strcspn(g_strstrip(*item), "%");
        guint i = 0;

        if (!**item)
            continue;
        while (i < G_N_ELEMENTS(facts) && g_ascii_strncasecmp(facts[i].name, *item, length) != 0)
            i++;
        if (i == G_N_ELEMENTS(facts))
            return refuse(error, EINVAL, "Invalid field requested: \"%s\"", *item);

        Fact fact = facts[i];
        if ((*item)[length])
            fact.width = (int)CLAMP(g_ascii_strtoll(*item + length + 1, NULL, 10), -9999, 9999);
        g_array_append_val(chosen, fact);
    }
    return 0;
}

static char *in_unit(char *size, const char *unit)
{
    static const char units[] = "KMGTP";
    g_autofree char *given = size;
    char *own;
    double value = g_ascii_strtod(given, &own);

    for (const char *at = units; *at != *own; at++)
        value *= 1024;
    for (const char *at = units; *at != g_ascii_toupper(*unit); at++)
        value /= 1024;
    return g_strdup_printf("%.*f%c", value == (double)(gint64)value ? 0 : 2, value,
                           g_ascii_toupper(*unit));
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
    const char *unit = option_get(report->options, "units");
    bool was_stopped = state == SLURM_CANCELLED || state == SLURM_TIMEOUT;
    bool is_renamed =
        field == FIELD_NUMBER && is_for_snakemake(report) && option_get(report->options, "name");
    g_autofree char *text = field_text(job, is_renamed ? FIELD_ID : field);

    if (is_step && (field == FIELD_ID || field == FIELD_NUMBER))
        return g_strconcat(text, ".batch", NULL);
    if (is_step && field == FIELD_NAME)
        return g_strdup("batch");
    if (was_stopped && is_step && field == FIELD_STATE)
        return g_strdup("CANCELLED");
    if (was_stopped && !is_step && field == FIELD_EXIT_CODE)
        return g_strdup("0:0");
    if (field == FIELD_STATE && state == SLURM_CANCELLED && g_str_has_prefix(why, CANCELLED_BY) &&
        !is_for_snakemake(report))
        return g_strconcat("CANCELLED by ", why + strlen(CANCELLED_BY), NULL);
    if (text && unit &&
        (field == FIELD_PEAK_MEMORY || field == FIELD_PEAK_IMAGE || field == FIELD_TOTAL_MEMORY))
        return in_unit(g_steal_pointer(&text), unit);
    return g_steal_pointer(&text);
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

/* Unlike a job's start, a time of day here is today's. */
static int read_time(const char *text, gint64 midnight, gint64 *when, GError **error)
{
    g_autofree char *lower = g_ascii_strdown(text ?: "", -1);
    bool is_past = g_str_has_prefix(lower, "now-");
    gint64 now = time(NULL);

    if (!text || strcmp(lower, "today") == 0 || strcmp(lower, "midnight") == 0) {
        *when = text ? midnight : *when;
        return 0;
    }
    if (is_past)
        lower[strlen("now")] = '+';
    if (datetime_parse(g_str_has_prefix(lower, "now") ? lower : text,
                       g_str_has_prefix(lower, "now") ? now : midnight - 1, when, NULL) < 0)
        return refuse(error, EINVAL, "Invalid time specification: %s", text);
    if (is_past)
        *when = now - (*when - now);
    return 0;
}

static int read_options(Options *options, Report *report, GError **error)
{
    const char *usual = option_get(options, "brief")  ? BRIEF_FORMAT
                        : option_get(options, "long") ? LONG_FORMAT
                                                      : USUAL_FORMAT;
    const char *unit = option_get(options, "units");
    g_autoptr(GDateTime) now = g_date_time_new_now_local();
    gint64 midnight = g_date_time_to_unix(now) - g_date_time_get_hour(now) * 3600L -
                      g_date_time_get_minute(now) * 60L - g_date_time_get_second(now);

    if (options->operands->len > 0)
        return refuse(error, EINVAL, "Unknown arguments: %s", (char *)options->operands->pdata[0]);
    if (unit && (!*unit || !strchr("KMGTPkmgtp", *unit)))
        return refuse(error, EINVAL, "Invalid unit type: %s", unit);
    if (option_get(options, "accounts"))
        option_set(options, "account", option_get(options, "accounts"));
    if (option_get(options, "allusers"))
        option_set(options, "user", NULL);
    else if (!option_get(options, "user") && !option_get(options, "jobs") && geteuid() != 0)
        option_set(options, "user", query_my_name());
    report->from = option_get(options, "jobs") ? 0 : midnight;
    report->until = G_MAXINT64;
    return read_format(option_get(options, "fields") ?: option_get(options, "format") ?: usual, report->facts, error)
               ?: slurm_states_parse(option_get(options, "state") ?: "all", &report->states, error)
               ?: read_time(option_get(options, "starttime"), midnight, &report->from, error)
               ?: read_time(option_get(options, "endtime"), midnight, &report->until, error);
}

static bool is_shown(const Report *report, const Ad *job)
{
    return report->states & 1U << slurm_state(job) && slurm_job_fits(job, report->options) &&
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
