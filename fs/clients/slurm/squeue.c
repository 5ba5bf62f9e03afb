/* squeue */
#include <time.h>

#include "fs/clients/slurm/fields.h"
#include "fs/clients/slurm/format.h"
#include "fs/clients/slurm/jobs.h"

#define USUAL_FORMAT "%.18i %.9P %.8j %.8u %.2t %.10M %.6D %R"
#define LONG_FORMAT "%.18i %.9P %.8j %.8u %.8T %.10M %.9l %.6D %R"
#define START_FORMAT "%.18i %.9P %.8j %.8u %.2t %.19S %.6D %20Y %R"
#define USUAL_ORDER "P,t,-p"

static const Option table[] = {
    {"account", 'A', OPTION_VALUE, "ACCOUNT"},
    {"all", 'a', 0, NULL},
    {"array", 'r', 0, "ARRAY"},
    {"format", 'o', OPTION_VALUE, "FORMAT"},
    {"Format", 'O', OPTION_VALUE, "FORMAT2"},
    {"iterate", 'i', OPTION_VALUE, NULL},
    {"jobs", 'j', OPTION_MAY_HAVE_VALUE, NULL},
    {"long", 'l', 0, NULL},
    {"me", 0, 0, NULL},
    {"name", 'n', OPTION_VALUE, "NAMES"},
    {"noconvert", 0, 0, NULL},
    {"nodelist", 'w', OPTION_VALUE, NULL},
    {"noheader", 'h', 0, NULL},
    {"only-job-state", 0, 0, NULL},
    {"partition", 'p', OPTION_VALUE, "PARTITION"},
    {"qos", 'q', OPTION_VALUE, "QOS"},
    {"reservation", 'R', OPTION_VALUE, NULL},
    {"sort", 'S', OPTION_VALUE, "SORT"},
    {"start", 0, 0, NULL},
    {"states", 't', OPTION_VALUE, "STATES"},
    {"user", 'u', OPTION_VALUE, "USERS"},
    {"users", 0, OPTION_VALUE, NULL},
    SLURM_HELP_OPTIONS(0),
    {0},
};

static const Column columns[] = {
    {'a', "account", "ACCOUNT", FIELD_ACCOUNT, "(null)"},
    {'A', "jobid", "JOBID", FIELD_NUMBER, ""},
    {'b', "tres-per-node", "TRES_PER_NODE", FIELD_GRES, "N/A"},
    {'B', "batchhost", "EXEC_HOST", FIELD_NODE, "n/a"},
    {'c', "mincpus", "MIN_CPUS", FIELD_CPUS_PER_TASK, ""},
    {'C', "numcpus", "CPUS", FIELD_CPUS, ""},
    {'d', "mintmpdisk", "MIN_TMP_DISK", FIELD_NONE, "0"},
    {'D', "numnodes", "NODES", FIELD_NODES, ""},
    {'e', "endtime", "END_TIME", FIELD_DUE_TO_END, "N/A"},
    {'E', "dependency", "DEPENDENCY", FIELD_DEPENDENCY, "(null)"},
    {'f', "feature", "FEATURES", FIELD_CONSTRAINT, "(null)"},
    {'F', "arrayjobid", "ARRAY_JOB_ID", FIELD_ARRAY, ""},
    {'g', "groupname", "GROUP", FIELD_GROUP, ""},
    {'G', "groupid", "GROUP", FIELD_GID, ""},
    {'h', "oversubscribe", "OVER_SUBSCRIBE", FIELD_NONE, "OK"},
    {'H', "sockets", "SOCKETS_PER_NODE", FIELD_NONE, "*"},
    {'i', "jobarrayid", "JOBID", FIELD_ID, ""},
    {'I', "cores", "CORES_PER_SOCKET", FIELD_NONE, "*"},
    {'j', "name", "NAME", FIELD_NAME, ""},
    {'J', "threads", "THREADS_PER_CORE", FIELD_NONE, "*"},
    {'k', "comment", "COMMENT", FIELD_COMMENT, "(null)"},
    {'K', "arraytaskid", "ARRAY_TASK_ID", FIELD_INDEX, "N/A"},
    {'l', "timelimit", "TIME_LIMIT", FIELD_LIMIT_TIME, ""},
    {'L', "timeleft", "TIME_LEFT", FIELD_LEFT_TIME, ""},
    {'m', "minmemory", "MIN_MEMORY", FIELD_MEMORY, ""},
    {'M', "timeused", "TIME", FIELD_USED_TIME, ""},
    {'n', "reqnodes", "REQ_NODES", FIELD_NONE, ""},
    {'N', "nodelist", "NODELIST", FIELD_NODE, ""},
    {'o', "command", "COMMAND", FIELD_COMMAND, "(null)"},
    {'O', "contiguous", "CONTIGUOUS", FIELD_NONE, "0"},
    {'p', "priority", "PRIORITY", FIELD_PRIORITY_FRACTION, ""},
    {'P', "partition", "PARTITION", FIELD_PARTITION, ""},
    {'q', "qos", "QOS", FIELD_QOS, "(null)"},
    {'Q', "prioritylong", "PRIORITY", FIELD_PRIORITY, ""},
    {'r', "reason", "REASON", FIELD_REASON, ""},
    {'R', "reasonlist", "NODELIST(REASON)", FIELD_NODE_OR_REASON, ""},
    {'s', "selectjobinfo", "", FIELD_NONE, ""},
    {'S', "starttime", "START_TIME", FIELD_DUE_TO_START, "N/A"},
    {'t', "statecompact", "ST", FIELD_SHORT_STATE, ""},
    {'T', "state", "STATE", FIELD_STATE, ""},
    {'u', "username", "USER", FIELD_USER, ""},
    {'U', "userid", "UID", FIELD_UID, ""},
    {'v', "reservation", "RESERVATION", FIELD_RESERVATION, "(null)"},
    {'V', "submittime", "SUBMIT_TIME", FIELD_SUBMITTED, ""},
    {'w', "wckey", "WCKEY", FIELD_NONE, "(null)"},
    {'W', "licenses", "LICENSES", FIELD_LICENSES, "(null)"},
    {'x', "excnodes", "EXC_NODES", FIELD_NONE, ""},
    {'X', "corespec", "CORE_SPEC", FIELD_NONE, "N/A"},
    {'y', "nice", "NICE", FIELD_NICE, ""},
    {'Y', "schednodes", "SCHEDNODES", FIELD_NONE, "(null)"},
    {'z', "sct", "S:C:T", FIELD_NONE, "*:*:*"},
    {'Z', "workdir", "WORK_DIR", FIELD_DIRECTORY, ""},
    {0, "cluster", "CLUSTER", FIELD_CLUSTER, ""},
    {0, "cpus-per-task", "CPUS_PER_TASK", FIELD_CPUS_PER_TASK, ""},
    {0, "cpuspertask", "CPUS_PER_TASK", FIELD_CPUS_PER_TASK, ""},
    {0, "deadline", "DEADLINE", FIELD_DEADLINE, "N/A"},
    {0, "eligibletime", "ELIGIBLE_TIME", FIELD_ELIGIBLE, "N/A"},
    {0, "exit_code", "EXIT_CODE", FIELD_EXIT_CODE, ""},
    {0, "gres", "TRES_PER_NODE", FIELD_GRES, "N/A"},
    {0, "numtasks", "TASKS", FIELD_TASKS, ""},
    {0, "pendingtime", "PENDING_TIME", FIELD_WAITED_SECONDS, ""},
    {0, "requeue", "REQUEUE", FIELD_REQUEUE, ""},
    {0, "restartcnt", "RESTART_COUNT", FIELD_RESTARTS, ""},
    {0, "stderr", "STDERR", FIELD_STDERR, ""},
    {0, "stdin", "STDIN", FIELD_STDIN, ""},
    {0, "stdout", "STDOUT", FIELD_STDOUT, ""},
    {0, "tres", "TRES_ALLOC", FIELD_TRES, ""},
    {0, "tres-alloc", "TRES_ALLOC", FIELD_TRES, ""},
    {0, "tres-per-job", "TRES_PER_JOB", FIELD_NONE, "N/A"},
    {0, "tres-per-task", "TRES_PER_TASK", FIELD_NONE, "N/A"},
    {0},
};

static char *cell_text(const void *job, int field)
{
    return field_text(job, (Field)field);
}

static char *unconverted_text(const void *job, int field)
{
    char *text = cell_text(job, field);

    return field == FIELD_MEMORY || field == FIELD_TRES ? slurm_in_unit(text, 'M') : text;
}

/* Times and sizes as plain numbers. */
static char *sort_text(const Ad *job, int field)
{
    return unconverted_text(job, field == FIELD_USED_TIME           ? FIELD_USED_SECONDS
                                 : field == FIELD_LIMIT_TIME        ? FIELD_LIMIT_MINUTES
                                 : field == FIELD_LEFT_TIME         ? FIELD_LEFT_SECONDS
                                 : field == FIELD_PRIORITY_FRACTION ? FIELD_PRIORITY
                                                                    : field);
}

static const Column *column_of(char letter)
{
    for (const Column *column = columns; column->letter; column++)
        if (column->letter == letter)
            return column;
    return NULL;
}

static int compare(gconstpointer a, gconstpointer b, gpointer order)
{
    for (const char *at = order; *at; at++) {
        if (!column_of(*at))
            continue;

        g_autofree char *one = sort_text(*(Ad *const *)a, column_of(*at)->field);
        g_autofree char *other = sort_text(*(Ad *const *)b, column_of(*at)->field);
        int difference = strverscmp(one ?: "", other ?: "");
        if (difference)
            return at > (char *)order && at[-1] == '-' ? -difference : difference;
    }
    return 0;
}

static int read_format(const Options *options, GArray **cells, GError **error)
{
    const char *usual = option_get(options, "start")  ? START_FORMAT
                        : option_get(options, "long") ? LONG_FORMAT
                                                      : USUAL_FORMAT;

    for (const char *at = option_get(options, "sort"); at && *at; at++)
        if (!strchr("+-,", *at) && !column_of(*at))
            return refuse(error, EINVAL, "Invalid sort specification: %c", *at);
    if (option_get(options, "Format"))
        return format_parse_names(columns, option_get(options, "Format"), cells, error);
    return format_parse_letters(columns, option_get(options, "format") ?: usual, cells, error);
}

static bool is_shown(const Ad *job, const Options *options, guint states)
{
    return states & 1U << slurm_state(job) && slurm_job_fits(job, options) &&
           option_admits(options, "reservation", ad_string_or_empty(job, ATTR_Reservation));
}

static int list(const char *tree, const Options *options, const char *ids, guint states,
                const GArray *cells, GError **error)
{
    guint ended = (2U << SLURM_OUT_OF_MEMORY) - (1U << SLURM_COMPLETED);
    g_autoptr(GPtrArray) found = ads_new();
    g_autoptr(GPtrArray) jobs = ads_new();
    bool is_known = !ids || strchr(ids, ',');
    int result = slurm_find(tree, ids, ids || states & ended, found, error);

    if (result < 0)
        return result;
    for (guint i = 0; i < found->len; i++) {
        if (slurm_ended_long_ago(found->pdata[i]))
            continue;
        is_known = true;
        if (is_shown(found->pdata[i], options, states))
            g_ptr_array_add(jobs, ad_ref(found->pdata[i]));
    }
    if (!is_known) {
        fputs("slurm_load_jobs error: Invalid job id specified\n", stderr);
        return 1;
    }
    if (!option_get(options, "array"))
        slurm_fold_arrays(jobs, ids);
    g_ptr_array_sort_with_data(jobs, compare, (char *)(option_get(options, "sort") ?: USUAL_ORDER));
    if (!option_get(options, "noheader") &&
        (option_get(options, "long") || option_get(options, "iterate")))
        fputs(ctime(&(time_t){time(NULL)}), stdout);
    if (!option_get(options, "noheader"))
        format_print(cells, cell_text, NULL);
    for (guint i = 0; i < jobs->len; i++)
        format_print(cells, option_get(options, "noconvert") ? unconverted_text : cell_text,
                     jobs->pdata[i]);
    return 0;
}

static int squeue(char **argv, GError **error)
{
    g_auto(Options) options = options_new(table);
    g_autofree char *tree = NULL;
    g_autoptr(GArray) cells = NULL;
    gint64 pause_s = 0;
    guint states = 0;
    int result = slurm_start(&options, argv, "", &tree, error);
    const char *ids = option_get(&options, "jobs");
    const char *usual = option_get(&options, "start") ? "PD" : "PD,R,S";

    if (result < 0)
        return result;
    /* As in Slurm, the list of -j is an operand when it is a word of its own. */
    if (options.operands->len > (ids && !*ids))
        return refuse(error, EINVAL, "Unrecognized option: %s",
                      (char *)options.operands->pdata[options.operands->len - 1]);
    if (ids && !*ids)
        ids = options.operands->len ? options.operands->pdata[0] : NULL;
    if (option_get(&options, "me") || option_get(&options, "users"))
        option_set(&options, "user", option_get(&options, "users") ?: query_my_name());
    result = read_format(&options, &cells, error)
                 ?: option_count(&options, "iterate", 1, &pause_s, error)
                 ?: slurm_states_parse(option_get(&options, "states") ?: usual, &states, error);
    while (result == 0 && (result = list(tree, &options, ids, states, cells, error)) == 0 &&
           pause_s) {
        putchar('\n');
        fflush(stdout);
        g_usleep((gulong)pause_s * G_USEC_PER_SEC);
    }
    return result;
}

SLURM_TOOL(squeue)
