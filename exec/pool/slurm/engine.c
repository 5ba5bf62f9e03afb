/* The Slurm engine: a batch is a job array whose name is the token. */
#include "conf/backport.h"
#include "conf/refusal.h"
#include "exec/pool/slurm/slurm.h"

#define REPORT_BYTES_MAX (1 << 20)

static bool mentions(const char *message, const char *const *phrases)
{
    for (; *phrases; phrases++)
        if (strstr(message, *phrases))
            return true;
    return false;
}

int slurm_judge_failure(const char *message)
{
    static const char *const unanswered[] = {
        "ended with signal",  "timed out",        "Zero Bytes",
        "send failure",       "receive failure",  "shutdown failure",
        "Unexpected message", "Connection reset", NULL};
    static const char *const passing[] = {"connect failure",   "standby mode",
                                          "try again",         "temporarily",
                                          "Rate limit",        "MaxSubmit",
                                          "GrpSubmit",         "job array",
                                          "authentication",    "Munge",
                                          "inactive or drain", "configuration source",
                                          "Failed to execute", NULL};

    return mentions(message, unanswered) ? EIO : mentions(message, passing) ? EAGAIN : EINVAL;
}

/* Slurm's own words, on one line. */
static int restate(int code, const GError *failure, GError **error)
{
    g_autofree char *bare = NULL;
    g_autoptr(GRegex) noise = g_regex_new(
        "^\\w+ ended with status \\d+: |(Batch job submission failed|s\\w+: error): ", 0, 0, NULL);

    bare = g_regex_replace_literal(noise, failure->message, -1, 0, "", 0, NULL);

    g_autoptr(GString) text = g_string_new(bare ? bare : failure->message);
    string_replace(text, "\n", "; ");
    return refuse(error, code, "%s", text->str);
}

static int run(EngineCall *call, const char *const *argv, char **output, GError **error)
{
    g_autoptr(GError) failure = NULL;

    if (engine_run(call, argv, output, &failure) == 0)
        return 0;
    return restate(failure->code == EINVAL ? slurm_judge_failure(failure->message) : EIO, failure,
                   error);
}

static char *spool_file(const char *spool, guint index, const char *suffix)
{
    return g_strdup_printf("%s/%u.%s", spool, index, suffix);
}

static int write_files(EngineCall *call, const EngineBatch *batch, const char *wrapper,
                       GError **error)
{
    g_autoptr(GError) failure = NULL;
    int result =
        user_file_replace(call->files, wrapper, slurm_wrapper, strlen(slurm_wrapper), &failure);

    for (guint i = 0; result == 0 && i < batch->count; i++) {
        g_autofree char *path = spool_file(batch->spool, i, "job");
        g_autofree char *text = slurm_job_file(&batch->jobs[i]);
        result = user_file_replace(call->files, path, text, strlen(text), &failure);
    }
    return result < 0 ? refuse(error, EAGAIN, "%s", failure->message) : 0;
}

static char **sbatch_words(const EngineBatch *batch, const char *wrapper)
{
    g_autoptr(GPtrArray) words = strv_new();
    g_auto(GStrv) options = g_strsplit(batch->jobs[0].description, "\n", -1);
    g_autoptr(GString) log = g_string_new(batch->spool);
    g_autofree char *array = g_strdup_printf("--array=0-%u", batch->count - 1);

    string_replace(log, "%", "%%");
    g_string_append(log, batch->count > 1 ? "/%a.log" : "/0.log");
    /* The job's own come first: one that lacks its value then takes only an option of ours. */
    strv_add(words, "sbatch");
    for (char **option = options; *option; option++)
        if (**option)
            strv_add(words, *option);
    strv_add_many(words, "--parsable", "--parsable", "--no-requeue", "--export=ALL", "--chdir=/",
                  "--open-mode=append", "--job-name", batch->token, "--output", log->str,
                  batch->count > 1 ? array : NULL);
    strv_add_many(words, wrapper, batch->spool);
    return strv_end(words);
}

static int submit(EngineCall *call, const EngineBatch *batch, char **ids, GError **error)
{
    g_autofree char *wrapper = g_build_filename(batch->spool, "wrapper.sh", NULL);
    g_auto(GStrv) words = sbatch_words(batch, wrapper);
    g_autofree char *output = NULL;

    if (strchr(batch->spool, '\\'))
        return refuse(error, EINVAL, "it cannot write to %s, which has a backslash", batch->spool);

    int result = write_files(call, batch, wrapper, error);
    if (result == 0)
        result = run(call, (const char *const *)words, &output, error);
    if (result < 0)
        return result;

    /* ID or ID;CLUSTER, after anything that a site's filter has to say. */
    const char *line = strrchr(g_strchomp(output), '\n');
    guint64 number = g_ascii_strtoull(line ? line + 1 : output, NULL, 10);
    if (number == 0)
        return refuse(error, EIO, "sbatch gave no job id, but \"%.100s\"", output);
    for (guint i = 0; i < batch->count; i++)
        ids[i] = batch->count > 1 ? g_strdup_printf("%" G_GUINT64_FORMAT "_%u", number, i)
                                  : g_strdup_printf("%" G_GUINT64_FORMAT, number);
    return 0;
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
    int result = 0;

    if (row && !status->id)
        status->id = g_strdup(row->id);
    if (!is_live || status->state == ENGINE_RUNNING)
        result = read_report(call, status, "usage", &usage, error);
    if (result == 0 && !is_live)
        result = read_report(call, status, "log", &log, error);
    if (result != 0 || is_live) {
        slurm_read_usage(usage, &status->outcome.usage);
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
            g_hash_table_insert(rows, g_strdup_printf("%s/%u", row.name, row.index),
                                memory_dup(&row, sizeof row));
            g_hash_table_insert(rows, g_strdup(row.name), NULL);
        }
    }
    return rows;
}

static int query(EngineCall *call, EngineStatus *const *jobs, guint count, GError **error)
{
    static const char *const argv[] = {"env",      "SLURM_TIME_FORMAT=%s", "squeue",  "--me",
                                       "--all",    "--states=all",         "--array", "--noheader",
                                       "--Format", SLURM_QUEUE_FORMAT,     NULL};
    g_autofree char *output = NULL;
    int result = run(call, argv, &output, error);
    g_autoptr(GHashTable) rows = index_rows(output);

    for (guint i = 0; result == 0 && i < count; i++) {
        g_autofree char *key = g_strdup_printf("%s/%u", jobs[i]->token, jobs[i]->index);
        result = judge(call, g_hash_table_lookup(rows, key),
                       g_hash_table_contains(rows, jobs[i]->token), jobs[i], error);
    }
    return result;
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
    int result = run(call, (const char *const *)argv, NULL, &failure);
    if (result == 0 || result == -EINVAL)
        return 0;
    g_propagate_error(error, g_steal_pointer(&failure));
    return result;
}

static int machines(EngineCall *call, GPtrArray *ads, GError **error)
{
    static const char *const argv[] = {"scontrol", "--all", "--oneliner", "show", "nodes", NULL};
    g_autofree char *output = NULL;
    int result = run(call, argv, &output, error);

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
    .describe = slurm_describe,
    .submit = submit,
    .query = query,
    .order = order,
    .machines = machines,
};
