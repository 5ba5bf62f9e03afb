/* scontrol */
#include <unistd.h>

#include "conf/slurm/request.h"
#include "conf/slurm/script.h"
#include "conf/text.h"
#include "fs/clients/cli/client.h"
#include "fs/clients/slurm/fields.h"
#include "fs/clients/slurm/hosts.h"
#include "fs/clients/slurm/jobs.h"
#include "fs/clients/slurm/node.h"

#define N G_GINT64_FORMAT
#define NEW_LINE "\n   "

static const Option table[] = {
    {"all", 'a', 0, NULL},   {"details", 'd', 0, NULL}, {"oneliner", 'o', 0, NULL},
    {"quiet", 'Q', 0, NULL}, SLURM_HELP_OPTIONS('h'),   {0},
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
    {"\nAccrueTime", FIELD_ELIGIBLE, ""},
    {"\nStartTime", FIELD_DUE_TO_START, "Unknown"}, {" EndTime", FIELD_DUE_TO_END, "Unknown"},
    {" Deadline", FIELD_DEADLINE, "N/A"},
    {"\nSuspendTime", FIELD_NONE, "None"}, {" SecsPreSuspend", FIELD_NONE, "0"},
    {"\nPartition", FIELD_PARTITION, ""},
    {"\nReqNodeList", FIELD_NONE, "(null)"}, {" ExcNodeList", FIELD_NONE, "(null)"},
    {"\nNodeList", FIELD_NODE, ""},
    {"\nBatchHost", FIELD_NODE, NULL},
    {"\nNumNodes", FIELD_NODES, ""}, {" NumCPUs", FIELD_CPUS, ""}, {" NumTasks", FIELD_TASKS, ""},
    {" CPUs/Task", FIELD_CPUS_PER_TASK, ""},
    {"\nTRES", FIELD_TRES, ""},
    {"\nMinCPUsNode", FIELD_CPUS_PER_TASK, ""}, {" MinMemoryNode", FIELD_MEMORY, ""},
    {" MinTmpDiskNode", FIELD_NONE, "0"},
    {"\nFeatures", FIELD_CONSTRAINT, "(null)"},
    {"\nReservation", FIELD_RESERVATION, NULL},
    {"\nOverSubscribe", FIELD_NONE, "OK"}, {" Contiguous", FIELD_NONE, "0"},
    {" Licenses", FIELD_LICENSES, "(null)"},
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

static bool is_word(const char *given, const char *word)
{
    return strlen(given) >= MIN(strlen(word), 3) &&
           g_ascii_strncasecmp(given, word, strlen(given)) == 0;
}

static char *resources(gint64 cpus, gint64 memory_mib, gint64 gpus)
{
    return g_strdup_printf(gpus ? "cpu=%" N ",mem=%" N "M,gres/gpu=%" N : "cpu=%" N ",mem=%" N "M",
                           cpus, memory_mib, gpus);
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
    g_autofree char *has = resources(node.cpus, node.memory_mib, node.gpus);
    g_autofree char *gave =
        resources(node.cpus_claimed, node.memory_claimed_mib, node.gpus_claimed);
    if (is_word(entity, "nodes") && name && strcmp(name, node.name) != 0)
        return refuse(error, ENOENT, "Node %s not found", name);
    if (is_word(entity, "nodes"))
        printf("NodeName=%s CoresPerSocket=1%sCPUAlloc=%" N " CPUEfctv=%" N " CPUTot=%" N
               "%sGres=%s%s"
               "NodeAddr=%s NodeHostName=%s%s"
               "RealMemory=%" N " AllocMem=%" N " FreeMem=%" N " Sockets=%" N
               "%sState=%s ThreadsPerCore=1%sPartitions=%s%sCfgTRES=%s%sAllocTRES=%s",
               node.name, next, node.cpus_claimed, node.cpus, node.cpus, next, node.gres, next,
               node.name, node.name, next, node.memory_mib, node.memory_claimed_mib,
               node.memory_mib - node.memory_claimed_mib, node.cpus, next, state, next,
               node.partition, next, has, next, node.cpus_claimed ? gave : "");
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
    if (is_word(entity, "reservations")) {
        puts("No reservations in the system");
        return 0;
    }
    if (is_word(entity, "nodes") || is_word(entity, "partitions"))
        return show_machine(control, entity, name, error);
    if (is_word(entity, "config"))
        return show_config();
    return refuse(error, EINVAL,
                  "jobfs can show job, node, partition, reservation, config or hostnames");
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

/* The caller's own. */
static int find_by_name(const Control *control, const char *key, const char *name, GPtrArray *jobs,
                        GError **error)
{
    if (!is_word(key, "name") && !is_word(key, "jobname"))
        return refuse(error, EINVAL, "Invalid job id specified for job %s=%s", key, name);

    int result = slurm_find(control->tree, NULL, false, jobs, error);
    for (guint i = jobs->len; i-- > 0;) {
        g_autofree char *own = slurm_job_name(jobs->pdata[i]);
        if (!queued_is_mine(jobs->pdata[i]) || strcmp(own, name) != 0)
            g_ptr_array_remove_index(jobs, i);
    }
    return result;
}

/* The tree's verb for what scontrol's does to this job; NULL if that is nothing. Slurm's hold
 * leaves a running job alone. */
static const char *verb_for(const char *command, const Ad *job)
{
    SlurmState state = slurm_state(job);

    if (strcmp(command, "requeuehold") == 0)
        return "hold";
    if (strcmp(command, "requeue") == 0)
        return slurm_has_ended(job) ? "rerun" : "evict requeued";
    if (is_word(command, "suspend") || is_word(command, "resume"))
        return is_word(command, "suspend") ? "suspend" : "continue";
    return state != SLURM_PENDING ? NULL : is_word(command, "release") ? "release" : "hold";
}

/* In one write, so that it cannot start in between. */
static int rerun_held(const Control *control, const Ad *job, GError **error)
{
    g_autofree char *orders = g_strdup_printf("rerun %s\nhold %s", job_id_text(queued_id(job)).text,
                                              job_id_text(queued_id(job)).text);

    return client_write(control->tree, "ctl", orders, error);
}

static int give_order(const Control *control, const char *command, GError **error)
{
    g_autofree char *ids = g_strjoinv(",", control->words);
    g_autoptr(GPtrArray) jobs = ads_new();
    g_autoptr(GPtrArray) rest = g_ptr_array_new();
    const char *verb_of_rest = NULL;
    bool requeues = g_str_has_prefix(command, "requeue");
    g_auto(GStrv) parts = g_strsplit(ids, "=", 2);
    bool has_key = *parts && parts[1];
    int result = has_key && !is_word(*parts, "jobid")
                     ? find_by_name(control, parts[0], parts[1], jobs, error)
                     : find_named(control, has_key ? parts[1] : ids, requeues, jobs, error);

    for (guint i = 0; result == 0 && i < jobs->len; i++) {
        const char *verb = verb_for(command, jobs->pdata[i]);

        if (requeues && !ad_bool(jobs->pdata[i], ATTR_SlurmRequeue, true))
            return refuse(error, EBUSY, "Requested operation is presently disabled for job %s",
                          ids);
        if (verb && i >= ORDERED_SINGLY_MAX && !requeues) {
            verb_of_rest = verb;
            g_ptr_array_add(rest, jobs->pdata[i]);
        } else if (strcmp(command, "requeuehold") == 0 && slurm_has_ended(jobs->pdata[i])) {
            result = rerun_held(control, jobs->pdata[i], error);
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
    {"Features", ATTR_Constraint, NULL},
    {"JobName", ATTR_SlurmJobName, NULL},
    {"MinMemoryNode", ATTR_RequestMemory, slurm_size_parse},
    {"Name", ATTR_SlurmJobName, NULL},
    {"Nice", ATTR_JobPrio, parse_nice},
    {"NumCPUs", ATTR_RequestCpus, parse_count},
    {"Partition", ATTR_Partition, NULL},
    {"QOS", ATTR_QOS, NULL},
    {"ReservationName", ATTR_Reservation, NULL},
};

/* The key may end in + or -, or the value start so, to change the limit by so much. */
static int set_time_limit(const Ad *job, const char *key, const char *value, Ad *changes,
                          GError **error)
{
    const char *sign = strpbrk(key, "+-") ?: *value && strchr("+-", *value) ? value++ : NULL;
    gint64 old = ad_int(job, ATTR_AllowedExecuteDuration, 0);
    gint64 seconds;

    if (!slurm_time_parse(value, &seconds))
        return refuse(error, EINVAL, "Invalid TimeLimit value: %s", value);
    if (sign && (old == 0 || (*sign == '-' && seconds >= old)))
        return refuse(error, EINVAL, "Job time limit is %s", old ? "less than that" : "UNLIMITED");
    ad_set_int(changes, ATTR_AllowedExecuteDuration,
               !sign          ? seconds
               : *sign == '+' ? old + seconds
                              : old - seconds);
    return 0;
}

static void unset_unless_given(const Ad *job, const char *attribute, Ad *changes)
{
    if (!ad_get(changes, attribute) && ad_get(job, attribute))
        ad_set(changes, attribute, expr_new_undefined());
}

/* What the new list lacks is taken away. */
static int set_dependency(const Ad *job, const char *value, Ad *changes, GError **error)
{
    static const char *const attributes[] = {ATTR_After,           ATTR_AfterAny,
                                             ATTR_AfterFailure,    ATTR_AfterStart,
                                             ATTR_AfterStartDelay, ATTR_SlurmDependency};
    int result =
        strstr(value, "singleton")
            ? refuse(error, EINVAL, "jobfs takes singleton only from sbatch")
            : slurm_dependency_describe(value, job_id_proc(queued_id(job)), changes, error);

    if (*value && strcmp(value, "0") != 0)
        ad_set_string(changes, ATTR_SlurmDependency, value);
    for (guint i = 0; i < G_N_ELEMENTS(attributes); i++)
        unset_unless_given(job, attributes[i], changes);
    /* Without a delay, the time to start is the user's own. */
    if (ad_get(job, ATTR_AfterStartDelay))
        unset_unless_given(job, ATTR_StartAfter, changes);
    return result;
}

static int set_start(const char *value, Ad *changes, GError **error)
{
    gint64 when;

    if (!slurm_date_parse(value, time(NULL), false, &when))
        return refuse(error, EINVAL, "Invalid StartTime value: %s", value);
    ad_set_int(changes, ATTR_DeferralTime, when);
    ad_set_int(changes, ATTR_DeferralWindow, G_MAXINT32);
    return 0;
}

/* Sets in `changes` what KEY=VALUE asks of this job. */
static int apply_setting(const Ad *job, const char *word, Ad *changes, GError **error)
{
    g_auto(GStrv) parts = g_strsplit(word, "=", 2);
    g_autofree char *key = g_strndup(word, strcspn(word, "+-="));
    gint64 number = 0;
    guint i = 0;

    if (!*parts || !parts[1])
        return refuse(error, EINVAL, "\"%s\" is not KEY=VALUE", word);
    if (is_word(key, "TimeLimit"))
        return set_time_limit(job, *parts, parts[1], changes, error);
    if (is_word(*parts, "Dependency"))
        return set_dependency(job, parts[1], changes, error);
    if (is_word(*parts, "StartTime") || is_word(*parts, "EligibleTime"))
        return set_start(parts[1], changes, error);
    while (i < G_N_ELEMENTS(settings) && !is_word(*parts, settings[i].key))
        i++;
    if (i == G_N_ELEMENTS(settings))
        return refuse(error, EINVAL, "jobfs cannot update %s", *parts);
    if (settings[i].parse && !settings[i].parse(parts[1], &number))
        return refuse(error, EINVAL, "Invalid %s value: %s", settings[i].key, parts[1]);
    ad_set(changes, settings[i].attribute,
           settings[i].parse ? expr_new_int(number) : expr_new_string(parts[1]));
    return 0;
}

static int update_job(const Control *control, const Ad *job, const GPtrArray *words, GError **error)
{
    g_autoptr(Ad) changes = ad_new(NULL);
    g_autoptr(GString) lines = g_string_new(NULL);
    int result = 0;

    for (guint i = 0; result == 0 && i < words->len; i++)
        result = apply_setting(job, words->pdata[i], changes, error);
    ad_print_long(changes, lines);
    return result ?: queued_write(control->tree, job, "ad", lines->str, error);
}

/* The jobs come as JobId=IDS, or as two words. */
static int update(const Control *control, GError **error)
{
    g_autoptr(GPtrArray) jobs = ads_new();
    g_autoptr(GPtrArray) words = g_ptr_array_new();
    const char *ids = NULL;

    for (char **word = control->words; *word; word++) {
        g_autofree char *key = g_strndup(*word, strcspn(*word, "="));

        if (ids || !is_word(key, "jobid"))
            g_ptr_array_add(words, *word);
        else if (strchr(*word, '='))
            ids = strchr(*word, '=') + 1;
        else if (word[1])
            ids = *++word;
    }
    if (!ids || words->len == 0)
        return refuse(error, EINVAL, "jobfs can update only jobs: give JobId= and what to change");

    int result = find_named(control, ids, false, jobs, error);
    for (guint i = 0; result == 0 && i < jobs->len; i++)
        result = update_job(control, jobs->pdata[i], words, error);
    return result;
}

/* JOB [FILE]. The tree shows a script only with escapes, so this needs the copy that a run makes.
 */
static int write_script(char **words, GError **error)
{
    const char *scratch = g_getenv("_CONDOR_SCRATCH_DIR");
    g_autofree char *copy = g_build_filename(scratch ?: "", "slurm_script", NULL);
    g_autofree char *script = NULL;

    if (!scratch || !*words || g_strcmp0(*words, g_getenv("SLURM_JOB_ID")) != 0 ||
        !g_file_get_contents(copy, &script, NULL, NULL))
        return refuse(error, EINVAL,
                      "jobfs can write only the script of $SLURM_JOB_ID, from within that job");

    g_autofree char *path = g_strdup(words[1]) ?: g_strdup_printf("slurm-%s.sh", *words);
    bool is_file = strcmp(path, "-") != 0;
    FILE *out = is_file ? fopen(path, "we") : stdout;
    bool is_written = out && fputs(script, out) >= 0;

    if (!out || (is_file ? fclose(out) : fflush(out)) != 0 || !is_written)
        return refuse_errno(error, "%s", path);
    if (is_file)
        tool_say(stdout, "batch script for job %s written to %s", *words, path);
    return 0;
}

static int scontrol(char **argv, GError **error)
{
    static const char *const orders[] = {"hold",    "uhold",  "release",    "requeue",
                                         "suspend", "resume", "requeuehold"};
    g_auto(Options) options = options_new(table);
    g_autofree char *tree = NULL;
    int result = slurm_start(
        &options, argv, "show|update|hold|release|requeue|suspend|resume|ping ...", NULL, error);

    if (result < 0)
        return result;
    g_ptr_array_add(options.operands, NULL);

    const char *command = options.operands->pdata[0] ?: "";
    char **words = (char **)options.operands->pdata + 1;

    /* These need no tree, and a pool's job may have none. */
    if (is_word(command, "show") && *words && is_word(*words, "hostnames"))
        return hosts_print(words[1] ?: g_getenv("SLURM_JOB_NODELIST"), error);
    if (is_word(command, "write") && *words && is_word(*words, "batch_script"))
        return write_script(words + 1, error);
    result = client_find_tree(&tree, error);
    if (result < 0)
        return result;

    Control control = {tree, option_get(&options, "oneliner") ? " " : NEW_LINE, words};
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
