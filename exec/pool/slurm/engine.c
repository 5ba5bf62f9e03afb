/* The Slurm engine: a batch is a job array whose name ends in the token. */
#include "conf/backport.h"
#include "conf/refusal.h"
#include "exec/pool/slurm/slurm.h"

#define REPORT_BYTES_MAX (1 << 20)

static char *spool_file(const char *spool, guint index, const char *suffix)
{
    return g_strdup_printf("%s/%u.%s", spool, index, suffix);
}

/* A missing file reads as empty. */
static int read_report(EngineCall *call, const EngineStatus *status, const char *suffix,
                       char **text, GError **error)
{
    g_autofree char *path = spool_file(status->spool, status->index, suffix);

    return engine_read(call, path, REPORT_BYTES_MAX, text, error);
}

static int judge(EngineCall *call, const SlurmRow *row, bool has_siblings, EngineStatus *status,
                 GError **error)
{
    g_autofree char *usage = NULL;
    g_autofree char *log = NULL;
    bool is_live = row && slurm_judge_live(row, status);
    bool needs_log = !is_live || slurm_needs_log(row, status);
    int result = 0;

    if (row && !status->id)
        status->id = g_strdup(row->id);
    if (needs_log || status->state == ENGINE_RUNNING)
        result = read_report(call, status, "usage", &usage, error);
    if (result == 0 && needs_log)
        result = read_report(call, status, "log", &log, error);
    if (result != 0 || is_live) {
        slurm_read_usage(usage, &status->outcome.usage);
        if (result == 0 && needs_log)
            slurm_judge_moved(row, log, usage, status);
        return result;
    }
    slurm_judge_end(row, log, usage, status);
    /* A task that is cancelled while it waits vanishes from its array without a record. */
    if (status->state == ENGINE_UNKNOWN && has_siblings && !*log) {
        status->state = ENGINE_REMOVED;
        status->reason = g_strdup("it was cancelled in Slurm");
    }
    return 0;
}

/* Rows by TOKEN/INDEX, and one of each array by TOKEN. */
static GHashTable *index_rows(char *text)
{
    GHashTable *rows = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    SlurmRow row;

    while (text) {
        if (slurm_parse_row(strsep(&text, "\n"), &row)) {
            const char *token = g_strrstr(row.name, TOKEN_PREFIX) ?: row.name;
            g_hash_table_insert(rows, g_strdup_printf("%s/%u", token, row.index),
                                memory_dup(&row, sizeof row));
            g_hash_table_insert(rows, g_strdup(token), NULL);
        }
    }
    return rows;
}

static int query(EngineCall *call, EngineStatus *const *jobs, guint count, GError **error)
{
    static const char format[] = SLURM_QUEUE_FORMAT;
    static const char *const argv[] = {
        "env",     "SLURM_TIME_FORMAT=%s", "squeue",   "--me", "--all", "--states=all",
        "--array", "--noheader",           "--Format", format, NULL};
    g_autofree char *output = NULL;
    int result = slurm_run(call, argv, &output, error);
    g_autoptr(GHashTable) rows = index_rows(output);

    for (guint i = 0; result == 0 && i < count; i++) {
        g_autofree char *key = g_strdup_printf("%s/%u", jobs[i]->token, jobs[i]->index);
        result = judge(call, g_hash_table_lookup(rows, key),
                       g_hash_table_contains(rows, jobs[i]->token), jobs[i], error);
    }
    return result;
}

static bool is_mentioned(const char *news, const char *what, guint index)
{
    g_autofree char *line = g_strdup_printf("%s %u\n", what, index);

    return strstr(news, line);
}

/* Each batch's `news` saves reading the logs that have none. Jobs of a batch lie side by side. */
static int read_spool(EngineCall *call, EngineStatus *const *jobs, guint count, GError **error)
{
    g_autofree char *news = NULL;

    for (guint i = 0; i < count; i++) {
        g_autofree char *path = g_build_filename(jobs[i]->spool, "news", NULL);
        g_autofree char *log = NULL;

        if (i == 0 || strcmp(jobs[i]->spool, jobs[i - 1]->spool) != 0) {
            g_clear_pointer(&news, g_free);
            if (engine_read(call, path, REPORT_BYTES_MAX, &news, error) < 0)
                return -EIO;
        }
        if (!is_mentioned(news, jobs[i]->was_running ? "succeeded" : "started", jobs[i]->index))
            continue;
        if (read_report(call, jobs[i], "log", &log, error) < 0)
            return -EIO;
        slurm_judge_log(log, is_mentioned(news, "succeeded", jobs[i]->index), jobs[i]);
    }
    return 0;
}

static int order(EngineCall *call, EngineOrder what, int signal, const char *const *ids,
                 GError **error)
{
    g_autoptr(GPtrArray) builder = strv_new();
    g_autofree char *signalling = g_strdup_printf("--signal=%d", signal);
    g_autoptr(GError) failure = NULL;

    if (what == ENGINE_RELEASE)
        strv_add_many(builder, "scontrol", "release");
    else if (what == ENGINE_SIGNAL)
        strv_add_many(builder, "scancel", "--full", signalling);
    else
        strv_add_many(builder, "scancel", what == ENGINE_WITHDRAW ? "--state=PENDING" : NULL);
    strv_add_all(builder, (const char **)ids);

    g_auto(GStrv) argv = strv_end(builder);
    int result = slurm_run(call, (const char *const *)argv, NULL, &failure);
    if (result == 0 || result == -EINVAL || result == -EBUSY || result == -E2BIG)
        return 0;
    g_propagate_error(error, g_steal_pointer(&failure));
    return result;
}

static int machines(EngineCall *call, GPtrArray *ads, GError **error)
{
    static const char *const argv[] = {"scontrol", "--all", "--oneliner", "show", "nodes", NULL};
    g_autofree char *output = NULL;
    int result = slurm_run(call, argv, &output, error);

    if (result == 0)
        slurm_parse_nodes(output, ads);
    return result;
}

const Engine slurm_engine = {
    .title = "Slurm",
    .program = "sbatch",
    .variables = (const char *const[]){"SLURM_CONF",
                                       "SBATCH_ACCOUNT=", "SBATCH_PARTITION=", "SBATCH_QOS=", NULL},
    .can_signal = true,
    .names_batches = true,
    .describe = slurm_describe,
    .submit = slurm_submit,
    .query = query,
    .read_spool = read_spool,
    .order = order,
    .machines = machines,
    .is_the_nodes = slurm_is_the_nodes,
    .time_limit_s = slurm_time_limit_s,
    .list_foreign = slurm_list_foreign,
    .order_foreign = slurm_order_foreign,
};
