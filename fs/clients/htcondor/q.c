/* condor_q: the jobs that have yet to finish. */
#include <unistd.h>

#include "conf/attributes.h"
#include "fs/clients/htcondor/batches.h"
#include "fs/clients/htcondor/output.h"
#include "fs/clients/htcondor/query.h"
#include "fs/clients/htcondor/rows.h"

#define USAGE "[JOB|CLUSTER|USER...]"

typedef struct {
    Query query;
    Output output;
    bool batch, no_batch, held, running, idle, dag, totals;
    bool analyzes, analyzes_better;
    bool all_users, global;
    bool only_mine; /* and all of them */
    gint64 limit;
} Options;

static void options_clear(Options *options)
{
    query_clear(&options->query);
    output_clear(&options->output);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Options, options_clear)

static int restrict_query(Options *options, const GPtrArray *words, GError **error)
{
    Query *query = &options->query;
    int result = query_add_each(query, words, error);

    if (options->held + options->running + options->idle > 1 && result == 0)
        return refuse(error, EINVAL, "only one of -hold, -run and -idle can be given");
    if (options->held)
        query_constrain(query, "JobStatus == 5", NULL);
    if (options->running)
        query_constrain(query, "JobStatus == 2 || JobStatus == 7", NULL);
    if (options->idle)
        query_constrain(query, "JobStatus == 1", NULL);
    query->with_nodes = options->dag || !(options->no_batch || output_is_chosen(&options->output));
    if (query_names(query) == 0 && !options->all_users && geteuid() != 0) {
        g_ptr_array_add(query->users, (char *)query_my_name());
        options->only_mine = query->constraints->len == 0;
    }
    return result;
}

static int read_options(char **argv, Options *options, GError **error)
{
    g_autoptr(GPtrArray) words = g_ptr_array_new();
    const Flag flags[] = {
        QUERY_FLAGS(options->query),
        {"global", 1, "", flag_switch, &options->global},
        {"allusers", 3, "", flag_switch, &options->all_users},
        {"submitter", 1, "USER", flag_list, options->query.users},
        {"hold", 2, "", flag_switch, &options->held},
        {"held", 4, "", flag_switch, &options->held},
        {"running", 1, "", flag_switch, &options->running},
        {"idle", 2, "", flag_switch, &options->idle},
        {"limit", 3, "N", flag_count, &options->limit},
        {"batch", 2, "", flag_switch, &options->batch},
        {"nobatch", 3, "", flag_switch, &options->no_batch},
        {"dag", 2, "", flag_switch, &options->dag},
        {"totals", 3, "", flag_switch, &options->totals},
        {"analyze", 2, "", flag_switch, &options->analyzes},
        {"analyse", 7, "", flag_switch, &options->analyzes},
        {"better-analyze", 2, "", flag_switch, &options->analyzes_better},
        {"better-analyse", 13, "", flag_switch, &options->analyzes_better},
        OUTPUT_FLAGS(options->output),
        {0},
    };
    int result = flags_parse(argv, USAGE, flags, words, error);

    return result < 0 ? result : restrict_query(options, words, error);
}

static void print_banner(const char *tree)
{
    g_autoptr(GDateTime) now = g_date_time_new_now_local();
    g_autofree char *time = g_date_time_format(now, "%m/%d/%y %H:%M:%S");
    g_autofree char *machine = tree_machine(tree);

    puts("\n");
    tool_say(stdout, "-- Schedd: %s : <%s> @ %s", machine, tree, time);
}

static void print_total(const char *whose, const guint counts[STATUS_COUNT])
{
    tool_say(stdout,
             "Total for %s: %u jobs; %u completed, %u removed, %u idle, %u running, %u held, "
             "%u suspended",
             whose,
             counts[STATUS_IDLE] + counts[STATUS_RUNNING] + counts[STATUS_HELD] +
                 counts[STATUS_SUSPENDED] + counts[STATUS_COMPLETED] + counts[STATUS_REMOVED],
             counts[STATUS_COMPLETED], counts[STATUS_REMOVED], counts[STATUS_IDLE],
             counts[STATUS_RUNNING], counts[STATUS_HELD], counts[STATUS_SUSPENDED]);
}

static int print_totals(const Options *options, const char *tree, const GPtrArray *jobs,
                        GError **error)
{
    static const char *const keys[STATUS_COUNT] = {[STATUS_IDLE] = "\nidle ",
                                                   [STATUS_RUNNING] = "\nrunning ",
                                                   [STATUS_HELD] = "\nheld ",
                                                   [STATUS_SUSPENDED] = "\nsuspended "};
    g_autofree char *status = NULL;
    guint counts[STATUS_COUNT] = {0};
    int result = client_read_value(tree, "status", &status, error);

    if (result < 0)
        return result;
    for (guint i = 0; i < jobs->len; i++)
        counts[queued_status(jobs->pdata[i])]++;
    print_total("query", counts);
    if (options->only_mine)
        print_total(query_my_name(), counts);
    /* Of the finished jobs that leave_in_queue keeps, only those of the query are known. */
    for (guint i = 0; i < STATUS_COUNT; i++) {
        const char *line = keys[i] ? strstr(status, keys[i]) : NULL;
        counts[i] = line ? (guint)strtoul(line + strlen(keys[i]), NULL, 10) : counts[i];
    }
    print_total("all users", counts);
    putchar('\n');
    return 0;
}

static void print_analysis(const Options *options, const char *tree, const Ad *job)
{
    static const char *const states[STATUS_COUNT] = {
        [STATUS_IDLE] = "idle",       [STATUS_RUNNING] = "running",
        [STATUS_REMOVED] = "removed", [STATUS_COMPLETED] = "completed",
        [STATUS_HELD] = "held",       [STATUS_SUSPENDED] = "suspended"};
    JobId id = queued_id(job);
    g_autofree char *file = g_strdup_printf("jobs/%s/why", job_id_text(id).text);
    g_autofree char *why = NULL;

    if (options->analyzes_better && ad_get(job, ATTR_Requirements)) {
        g_autofree char *text = expr_text(ad_get(job, ATTR_Requirements));
        printf("The Requirements expression for job %u.%03u is\n\n    %s\n", job_id_cluster(id),
               job_id_proc(id), text);
    }
    printf("\n%03u.%03u:  Job is %s.\n\n", job_id_cluster(id), job_id_proc(id),
           states[queued_status(job)]);
    if (queued_status(job) == STATUS_HELD) {
        tool_say(stdout, "Hold reason: %s", ad_string_or_empty(job, ATTR_HoldReason));
        putchar('\n');
    }
    if (client_read_value(tree, file, &why, NULL) == 0)
        printf("%s\n\n", why);
}

static void print_table(const Options *options, const char *tree, GPtrArray *jobs)
{
    bool by_state = options->held || options->running || options->idle;

    if (options->batch || !(options->no_batch || by_state)) {
        batches_print(tree, jobs);
    } else if (by_state) {
        rows_print(options->held ? ROWS_HELD : options->running ? ROWS_RUNNING : ROWS_IDLE, jobs);
    } else if (options->dag) {
        batches_sort_by_dag(jobs);
        rows_print(ROWS_DAG, jobs);
    } else {
        rows_print(ROWS_QUEUE, jobs);
    }
}

static int print_for_people(const Options *options, const char *tree, GPtrArray *jobs,
                            GError **error)
{
    print_banner(tree);
    if (options->analyzes || options->analyzes_better) {
        for (guint i = 0; i < jobs->len; i++)
            print_analysis(options, tree, jobs->pdata[i]);
        return 0;
    }
    if (!options->totals) {
        print_table(options, tree, jobs);
        if (options->running || options->idle)
            return 0;
        putchar('\n');
    }
    return print_totals(options, tree, jobs, error);
}

/* Adds the tree's jobs to `all`. The forms for scripts come later, as one list for all trees. */
static int visit_tree(const Options *options, const char *tree, GPtrArray *all, GError **error)
{
    g_autoptr(GPtrArray) jobs = ads_new();
    int result = client_check_tree(tree, error);

    if (result == 0)
        result = query_queue(&options->query, tree, jobs, error);
    if (result < 0)
        return result;
    if (jobs->len > options->limit)
        g_ptr_array_set_size(jobs, (gint)options->limit);
    if (!output_is_chosen(&options->output) && (jobs->len > 0 || !options->global))
        result = print_for_people(options, tree, jobs, error);
    g_ptr_array_extend_and_steal(all, g_steal_pointer(&jobs));
    return result;
}

static int find_trees(const Options *options, char ***trees, GError **error)
{
    if (options->global && options->query.tree_name)
        return refuse(error, EINVAL, "only one of -global and -name can be given");
    if (options->global)
        return client_find_trees(trees, error);
    *trees = g_new0(char *, 2);
    return tree_named(options->query.tree_name, *trees, error);
}

static int condor_q(char **argv, GError **error)
{
    g_auto(Options) options = {.query = query_new(), .output = output_new(), .limit = G_MAXINT32};
    g_autoptr(GPtrArray) all = ads_new();
    g_auto(GStrv) trees = NULL;
    int result = read_options(argv, &options, error);

    if (result == 0)
        result = find_trees(&options, &trees, error);
    if (!trees)
        return result;
    for (char **tree = trees; *tree; tree++) {
        g_autoptr(GError) refusal = NULL;
        if (visit_tree(&options, *tree, all, &refusal) < 0) {
            tool_report(refusal);
            result = 1;
        }
    }
    if (output_is_chosen(&options.output))
        output_print(&options.output, all);
    else if (options.global && all->len == 0 && result == 0)
        puts("All queues are empty");
    return result;
}

TOOL(condor_q)
