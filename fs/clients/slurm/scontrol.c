/* scontrol */
#include <unistd.h>

#include "conf/slurm/script.h"
#include "conf/text.h"
#include "fs/clients/slurm/fields.h"
#include "fs/clients/slurm/jobs.h"
#include "fs/clients/slurm/node.h"

#define N G_GINT64_FORMAT
#define NEW_LINE "\n   "

static const Option table[] = {
    {"all", 'a', 0, NULL},   {"details", 'd', 0, NULL}, {"oneliner", 'o', 0, NULL},
    {"quiet", 'Q', 0, NULL}, SLURM_HELP_OPTIONS,        {0},
};

typedef struct {
    const char *tree;
    const char *separator; /* of a record's lines */
    char **words;          /* after the command's */
} Control;

/* What follows the first two lines. A key that starts with a newline starts a line. */
static const struct {
    const char *key;
    Field field;
    const char *absent; /* NULL leaves the key out */
} job_keys[] = {
    /* clang-format off */
    {"\nPriority", FIELD_PRIORITY, ""}, {" Nice", FIELD_NICE, ""},
    {" Account", FIELD_ACCOUNT, "(null)"}, {" QOS", FIELD_QOS, "(null)"},
    {"\nJobState", FIELD_STATE, ""}, {" Reason", FIELD_REASON, ""},
    {" Dependency", FIELD_DEPENDENCY, "(null)"},
    {"\nRequeue", FIELD_REQUEUE, ""}, {" Restarts", FIELD_RESTARTS, ""},
    {" BatchFlag", FIELD_NONE, "1"}, {" Reboot", FIELD_NONE, "0"}, {" ExitCode", FIELD_EXIT_CODE, ""},
    {"\nRunTime", FIELD_USED_CLOCK, ""}, {" TimeLimit", FIELD_LIMIT_CLOCK, ""},
    {" TimeMin", FIELD_NONE, "N/A"},
    {"\nSubmitTime", FIELD_SUBMITTED, ""}, {" EligibleTime", FIELD_ELIGIBLE, ""},
    {"\nStartTime", FIELD_DUE_TO_START, "Unknown"}, {" EndTime", FIELD_DUE_TO_END, "Unknown"},
    {" Deadline", FIELD_NONE, "N/A"},
    {"\nPartition", FIELD_PARTITION, ""},
    {"\nNodeList", FIELD_NODE, ""},
    {"\nBatchHost", FIELD_NODE, NULL},
    {"\nNumNodes", FIELD_NODES, ""}, {" NumCPUs", FIELD_CPUS, ""}, {" NumTasks", FIELD_TASKS, ""},
    {" CPUs/Task", FIELD_CPUS_PER_TASK, ""},
    {"\nTRES", FIELD_TRES, ""},
    {"\nMinCPUsNode", FIELD_CPUS_PER_TASK, ""}, {" MinMemoryNode", FIELD_MEMORY, ""},
    {"\nFeatures", FIELD_CONSTRAINT, "(null)"},
    {"\nReservation", FIELD_RESERVATION, NULL},
    {"\nLicenses", FIELD_LICENSES, "(null)"},
    {"\nCommand", FIELD_COMMAND, "(null)"},
    {"\nWorkDir", FIELD_DIRECTORY, ""},
    {"\nComment", FIELD_COMMENT, NULL},
    {"\nStdErr", FIELD_STDERR, ""},
    {"\nStdIn", FIELD_STDIN, ""},
    {"\nStdOut", FIELD_STDOUT, ""},
    {"\nTresPerNode", FIELD_GRES, NULL},
    /* clang-format on */
};

static void print_field(const char *before, const Ad *job, Field field)
{
    g_autofree char *text = field_text(job, field);
    g_autofree char *safe = text_safe(text ?: "");

    printf("%s%s", before, safe);
}

static void end_record(const Control *control)
{
    puts(*control->separator == '\n' ? "\n" : "");
}

static void print_job(const Control *control, const Ad *job)
{
    print_field("JobId=", job, FIELD_NUMBER);
    if (slurm_is_task(job)) {
        print_field(" ArrayJobId=", job, FIELD_ARRAY);
        print_field(" ArrayTaskId=", job, FIELD_INDEX);
    }
    if (slurm_is_task(job) && ad_int(job, ATTR_MaxRunning, 0) > 0)
        printf(" ArrayTaskThrottle=%" N, ad_int(job, ATTR_MaxRunning, 0));
    print_field(" JobName=", job, FIELD_NAME);
    fputs(control->separator, stdout);
    print_field("UserId=", job, FIELD_USER);
    print_field("(", job, FIELD_UID);
    print_field(") GroupId=", job, FIELD_GROUP);
    print_field("(", job, FIELD_GID);
    fputs(") MCS_label=N/A", stdout);
    for (guint i = 0; i < G_N_ELEMENTS(job_keys); i++) {
        g_autofree char *text = field_text(job, job_keys[i].field);
        g_autofree char *safe = text_safe(text ?: job_keys[i].absent ?: "");
        bool is_per_cpu =
            job_keys[i].field == FIELD_MEMORY && ad_defined(job, ATTR_SlurmMemoryPerCpu);

        if (text || job_keys[i].absent)
            printf("%s%s=%s", *job_keys[i].key == '\n' ? control->separator : " ",
                   is_per_cpu ? "MinMemoryCPU" : job_keys[i].key + 1, safe);
    }
    end_record(control);
}

static int show_jobs(const Control *control, const char *id, GError **error)
{
    g_autoptr(GPtrArray) jobs = ads_new();
    int result = slurm_find(control->tree, id, true, jobs, error);
    guint shown = 0;

    slurm_fold_arrays(jobs, id);
    for (guint i = 0; i < jobs->len; i++) {
        if (id || !slurm_ended_long_ago(jobs->pdata[i])) {
            print_job(control, jobs->pdata[i]);
            shown++;
        }
    }
    if (result < 0 || shown > 0)
        return result;
    fputs(id ? "slurm_load_jobs error: Invalid job id specified\n" : "No jobs in the system\n",
          id ? stderr : stdout);
    return id != NULL;
}

/* For $SLURM_JOB_NODELIST, which here is one name. */
static int show_hostnames(const char *list, GError **error)
{
    g_auto(GStrv) names = g_strsplit(list ?: "", ",", -1);

    if (!list || strchr(list, '['))
        return refuse(error, EINVAL,
                      list ? "jobfs expands no ranges of hosts" : "host list is empty");
    for (char **name = names; *name; name++)
        tool_say(stdout, "%s", *name);
    return 0;
}

static bool is_word(const char *given, const char *word)
{
    return strlen(given) >= MIN(strlen(word), 3) &&
           g_ascii_strncasecmp(given, word, strlen(given)) == 0;
}

static int show_machine(const Control *control, const char *entity, const char *name,
                        GError **error)
{
    const char *next = control->separator;
    g_auto(SlurmNode) node = {0};
    int result = slurm_node_read(control->tree, &node, error);

    if (result < 0)
        return result;

    g_autofree char *state = g_ascii_strup(node.state, -1);
    if (is_word(entity, "nodes") && name && strcmp(name, node.name) != 0)
        return refuse(error, ENOENT, "Node %s not found", name);
    if (is_word(entity, "nodes"))
        printf(
            "NodeName=%s CoresPerSocket=1%sCPUAlloc=%" N " CPUEfctv=%" N " CPUTot=%" N "%sGres=%s%s"
            "RealMemory=%" N " AllocMem=%" N " Sockets=%" N
            "%sState=%s ThreadsPerCore=1%sPartitions=%s",
            node.name, next, node.cpus_claimed, node.cpus, node.cpus, next, node.gres, next,
            node.memory_mib, node.memory_claimed_mib, node.cpus, next, state, next, node.partition);
    else
        printf("PartitionName=%s%sAllowGroups=ALL AllowAccounts=ALL AllowQos=ALL%sDefault=%s%s"
               "DefaultTime=NONE%sMaxNodes=1 MaxTime=UNLIMITED%sNodes=%s%sState=UP TotalCPUs=%" N
               " TotalNodes=1%s"
               "DefMemPerNode=UNLIMITED MaxMemPerNode=%" N,
               name ?: node.partition, next, next,
               !name || strcmp(name, node.partition) == 0 ? "YES" : "NO", next, next, next,
               node.name, next, node.cpus, next, node.memory_mib);
    end_record(control);
    return 0;
}

static int show_config(void)
{
    g_autofree char *now = slurm_date(time(NULL));

    printf("Configuration data as of %s\n"
           "AccountingStorageType   = accounting_storage/slurmdbd\n"
           "ClusterName             = " SLURM_CLUSTER_NAME "\n"
           "MaxArraySize            = %d\n"
           "MinJobAge               = %d sec\n"
           "SchedulerParameters     = max_script_size=%d\n"
           "SchedulerTimeSlice      = 1 sec\n" /* Toil polls by it, and fails without it */
           "SelectType              = select/cons_tres\n"
           "SelectTypeParameters    = CR_CPU_MEMORY\n"
           "SLURM_VERSION           = " SLURM_VERSION "\n",
           now, SLURM_TASK_MAX + 1, SLURM_JOB_AGE_S, BATCH_SCRIPT_MAX);
    return 0;
}

static int show(const Control *control, GError **error)
{
    g_auto(GStrv) parts = g_strsplit(*control->words ?: "", "=", 2);
    const char *entity = *parts ?: "";
    const char *name = *parts ? parts[1] ?: control->words[1] : NULL;

    if (is_word(entity, "jobs") || is_word(entity, "jobid"))
        return show_jobs(control, name, error);
    if (is_word(entity, "hostnames"))
        return show_hostnames(name ?: g_getenv("SLURM_JOB_NODELIST"), error);
    if (is_word(entity, "nodes") || is_word(entity, "partitions"))
        return show_machine(control, entity, name, error);
    if (is_word(entity, "config"))
        return show_config();
    return refuse(error, EINVAL, "jobfs can show job, node, partition, config or hostnames");
}

static int find_named(const Control *control, const char *ids, bool with_ended, GPtrArray *jobs,
                      GError **error)
{
    int result = slurm_find(control->tree, ids, true, jobs, error);

    if (result == 0 && jobs->len == 0)
        return refuse(error, ENOENT, "Invalid job id specified for job %s", ids);
    for (guint i = jobs->len; !with_ended && i-- > 0;)
        if (slurm_has_ended(jobs->pdata[i]))
            g_ptr_array_remove_index(jobs, i);
    if (result == 0 && jobs->len == 0)
        return refuse(error, EBUSY, "Job has already finished for job %s", ids);
    return result;
}

/* The tree's verb for what scontrol's does to this job; NULL if that is nothing. Slurm's hold
 * leaves a running job alone. */
static const char *verb_for(const char *command, const Ad *job)
{
    SlurmState state = slurm_state(job);

    if (is_word(command, "requeue"))
        return slurm_has_ended(job) ? "rerun" : "evict requeued";
    if (is_word(command, "suspend") || is_word(command, "resume"))
        return is_word(command, "suspend") ? "suspend" : "continue";
    return state != SLURM_PENDING ? NULL : is_word(command, "release") ? "release" : "hold";
}

static int give_order(const Control *control, const char *command, GError **error)
{
    g_autofree char *ids = g_strjoinv(",", control->words);
    g_autoptr(GPtrArray) jobs = ads_new();
    g_autoptr(GPtrArray) rest = g_ptr_array_new();
    const char *verb_of_rest = NULL;
    bool requeues = is_word(command, "requeue");
    int result = find_named(control, g_ascii_strncasecmp(ids, "jobid=", 6) == 0 ? ids + 6 : ids,
                            requeues, jobs, error);

    for (guint i = 0; result == 0 && i < jobs->len; i++) {
        const char *verb = verb_for(command, jobs->pdata[i]);

        if (requeues && !ad_bool(jobs->pdata[i], ATTR_SlurmRequeue, true))
            return refuse(error, EBUSY, "Requested operation is presently disabled for job %s",
                          ids);
        if (verb && i >= ORDERED_SINGLY_MAX && !requeues) {
            verb_of_rest = verb;
            g_ptr_array_add(rest, jobs->pdata[i]);
        } else if (verb) {
            result = queued_write(control->tree, jobs->pdata[i], "ctl", verb, error);
        }
    }
    jobs_order_all(control->tree, verb_of_rest, rest);
    return result;
}

static bool parse_count(const char *text, gint64 *number)
{
    return g_ascii_string_to_signed(text, 10, 0, G_MAXINT32, number, NULL);
}

static bool parse_nice(const char *text, gint64 *priority)
{
    bool is_number = g_ascii_string_to_signed(text, 10, -G_MAXINT32, G_MAXINT32, priority, NULL);

    *priority = -*priority;
    return is_number;
}

static const struct {
    const char *key;
    const char *attribute;
    bool (*parse)(const char *text, gint64 *number); /* NULL for text */
} settings[] = {
    {"Account", ATTR_Account, NULL},
    {"ArrayTaskThrottle", ATTR_MaxRunning, parse_count},
    {"Comment", ATTR_SlurmComment, NULL},
    {"JobName", ATTR_SlurmJobName, NULL},
    {"MinMemoryNode", ATTR_RequestMemory, slurm_size_parse},
    {"Nice", ATTR_JobPrio, parse_nice},
    {"Partition", ATTR_Partition, NULL},
    {"QOS", ATTR_QOS, NULL},
    {"TimeLimit", ATTR_AllowedExecuteDuration, slurm_time_parse},
};

/* Adds the line for a job's `ad` that does what KEY=VALUE asks. */
static int setting_line(const char *key, const char *value, GString *lines, GError **error)
{
    gint64 number = 0;
    guint i = 0;

    while (i < G_N_ELEMENTS(settings) && !is_word(key, settings[i].key))
        i++;
    if (i == G_N_ELEMENTS(settings))
        return refuse(error, EINVAL, "jobfs cannot update %s", key);
    if (settings[i].parse && !settings[i].parse(value, &number))
        return refuse(error, EINVAL, "Invalid %s value: %s", settings[i].key, value);

    g_autoptr(Expr) expr = settings[i].parse ? expr_new_int(number) : expr_new_string(value);
    g_string_append_printf(lines, "%s%s = ", lines->len ? "\n" : "", settings[i].attribute);
    expr_print(expr, lines);
    return 0;
}

static int update(const Control *control, GError **error)
{
    g_autoptr(GPtrArray) jobs = ads_new();
    g_autoptr(GString) lines = g_string_new(NULL);
    g_autofree char *ids = NULL;
    int result = 0;

    for (char **word = control->words; result == 0 && *word; word++) {
        g_auto(GStrv) parts = g_strsplit(*word, "=", 2);

        if (!*parts || !parts[1])
            return refuse(error, EINVAL, "\"%s\" is not KEY=VALUE", *word);
        if (is_word(*parts, "jobid") && !ids)
            ids = g_strdup(parts[1]);
        else
            result = setting_line(parts[0], parts[1], lines, error);
    }
    if (result == 0 && (!ids || lines->len == 0))
        return refuse(error, EINVAL, "jobfs can update only jobs: give JobId= and what to change");
    result = result ?: find_named(control, ids, false, jobs, error);
    for (guint i = 0; result == 0 && i < jobs->len; i++)
        result = queued_write(control->tree, jobs->pdata[i], "ad", lines->str, error);
    return result;
}

static int scontrol(char **argv, GError **error)
{
    static const char *const orders[] = {"hold",    "uhold",   "release",
                                         "requeue", "suspend", "resume"};
    g_auto(Options) options = options_new(table);
    g_autofree char *tree = NULL;
    int result = slurm_start(
        &options, argv, "show|update|hold|release|requeue|suspend|resume|ping ...", &tree, error);

    if (result < 0)
        return result;
    g_ptr_array_add(options.operands, NULL);

    const char *command = options.operands->pdata[0] ?: "";
    Control control = {tree, option_get(&options, "oneliner") ? " " : NEW_LINE,
                       (char **)options.operands->pdata + 1};
    if (is_word(command, "show"))
        return show(&control, error);
    if (is_word(command, "update"))
        return update(&control, error);
    for (guint i = 0; i < G_N_ELEMENTS(orders); i++)
        if (is_word(command, orders[i]))
            return give_order(&control, orders[i], error);
    if (is_word(command, "ping"))
        printf("Slurmctld(primary) at %s is UP\n", g_get_host_name());
    else if (is_word(command, "version"))
        puts("slurm " SLURM_VERSION);
    else
        return refuse(error, EINVAL, "invalid or unsupported keyword: %s", command);
    return 0;
}

SLURM_TOOL(scontrol)
