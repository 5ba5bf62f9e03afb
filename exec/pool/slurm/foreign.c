/* The user's jobs that were submitted with plain sbatch or srun. */
#include "conf/backport.h"
#include "conf/refusal.h"
#include "conf/size.h"
#include "conf/text.h"
#include "exec/pool/slurm/slurm.h"

/* sstat asks each job's nodes in turn. */
#define MEASURED_MAX 100
#define RECALLED_MAX 1000
#define PADDING_MAX 10

enum {
    NUMBER,
    NAME,
    COMMAND,
    DIRECTORY,
    OUT,
    ERR,
    TRES,
    PARTITION,
    ACCOUNT,
    SUBMITTED,
    ENDED,
    ROW
};

static gint64 integer_of(const char *text)
{
    return CLAMP(g_ascii_strtoll(text, NULL, 10), 0, G_MAXUINT32);
}

static gint64 size_of(const char *text, gint64 unit)
{
    gint64 size = 0;

    return size_parse(text, unit, &size, NULL) == 0 ? size : 0;
}

/* Slurm gives the sums. Ours are of one node, as is a new request that is passed on. */
static void take_requests(Ad *ad, const char *tres)
{
    g_auto(GStrv) entries = g_strsplit(tres, ",", -1);
    gint64 nodes = MAX(integer_of(g_environ_getenv(entries, "node") ?: "1"), 1);
    const char *cpus = g_environ_getenv(entries, "cpu");
    const char *memory = g_environ_getenv(entries, "mem");
    const char *gpus = g_environ_getenv(entries, "gres/gpu");

    if (cpus)
        ad_set_int(ad, ATTR_RequestCpus, integer_of(cpus) / nodes);
    if (memory)
        ad_set_int(ad, ATTR_RequestMemory, size_of(memory, MIB) / nodes);
    if (gpus)
        ad_set_int(ad, ATTR_RequestGPUs, integer_of(gpus) / nodes);
}

static void take_text(Ad *ad, const char *name, const char *text)
{
    if (*text && strcmp(text, "(null)") != 0 && strcmp(text, "N/A") != 0)
        ad_set_string(ad, name, text);
}

/* Older versions show the pattern, and for a task the default name of a job that is none. A task
 * has no number of its own until it starts. */
static void take_path(Ad *ad, const char *name, char **fields, const SlurmRow *row, guint field)
{
    g_autoptr(GString) path = g_string_new(NULL);
    g_autofree char *usual = g_strdup_printf("%s/slurm-%s.out", fields[DIRECTORY], fields[NUMBER]);
    g_autofree char *array = g_strndup(row->id, strcspn(row->id, "_"));
    g_autofree char *node = g_strndup(row->node, strcspn(row->node, ","));
    const char *task = strchr(row->id, '_');
    static const char letters[] = "AajJ%uxN";
    const char *values[] = {array,
                            task ? task + 1 : "4294967294",
                            fields[NUMBER],
                            fields[NUMBER],
                            "%",
                            g_get_user_name(),
                            fields[NAME],
                            node};
    const char *at = fields[field];

    if (strcmp(at, usual) == 0) {
        g_string_printf(path, "%s/", fields[DIRECTORY]);
        at = task ? "slurm-%A_%a.out" : "slurm-%j.out";
    }
    for (; *at; at++) {
        gsize digits = *at == '%' ? strspn(at + 1, G_CSET_DIGITS) : 0;
        const char *letter = *at == '%' && at[digits + 1] ? strchr(letters, at[digits + 1]) : NULL;
        if (!letter) {
            g_string_append_c(path, *at);
            continue;
        }

        const char *value = values[letter - letters];
        gint64 width = letter < strchr(letters, '%') ? MIN(integer_of(at + 1), PADDING_MAX) : 0;
        for (gint64 length = (gint64)strlen(value); length < width; length++)
            g_string_append_c(path, '0');
        g_string_append(path, value);
        at += digits + 1;
    }
    take_text(ad, name, path->str);
}

static void judge_end(const SlurmRow *row, EngineStatus *status)
{
    bool exited = strcmp(row->state, "COMPLETED") == 0 ||
                  (strcmp(row->state, "FAILED") == 0 && row->exit_code != 0);

    status->state = g_str_has_prefix(row->state, "CANCELLED") ? ENGINE_REMOVED : ENGINE_ENDED;
    status->started_us = *row->node ? row->started_us : 0;
    status->machine = g_strndup(row->node, strcspn(row->node, ","));
    status->outcome.cause = exited ? END_EXITED : END_LOST;
    status->outcome.exit_code = row->exit_code;
    status->outcome.exit_signal = row->exit_signal;
    if (!exited)
        status->reason = g_strdup_printf("Slurm ended it as %.40s", row->state);
}

ForeignJob *slurm_parse_foreign(char *line, GPtrArray *jobs)
{
    g_auto(GStrv) fields = g_strsplit(line, "\037", ROW + 1);
    SlurmRow row;

    if (g_strv_length(fields) <= ROW || !slurm_parse_row(fields[ROW], &row) ||
        g_regex_match_simple(TOKEN_PATTERN "$", fields[NAME], G_REGEX_RAW, 0))
        return NULL;

    ForeignJob *job = foreign_job_add(jobs, g_strdup(row.id));
    EngineStatus *status = &job->status;
    /* A job that was requeued reads so until its processes have gone. */
    if (strcmp(row.state, "COMPLETING") == 0 &&
        (strstr(row.reason, "requeued") || strcmp(row.reason, "BeginTime") == 0))
        row.state = "PENDING";
    if (strcmp(row.state, "OUT_OF_MEMORY") == 0) {
        status->state = ENGINE_HELD;
        status->lingers = true;
        status->outcome.hold_code = HOLD_MEMORY;
        status->reason = g_strdup("it ran out of memory, and can be started again for as long as "
                                  "Slurm remembers it (MinJobAge)");
    } else if (!slurm_judge_live(&row, status)) {
        judge_end(&row, status);
        status->outcome.ended_us = integer_of(fields[ENDED]) * G_USEC_PER_SEC;
    }
    ad_set_int(job->ad, ATTR_QDate, integer_of(fields[SUBMITTED]));
    ad_set_string(job->ad, ATTR_Cmd, fields[NAME]);
    ad_set_int(job->ad, ATTR_SlurmJobNumber, integer_of(fields[NUMBER]));
    take_text(job->ad, ATTR_Cmd, fields[COMMAND]);
    take_text(job->ad, ATTR_JobBatchName, fields[NAME]);
    take_text(job->ad, ATTR_Iwd, fields[DIRECTORY]);
    take_text(job->ad, ATTR_Partition, fields[PARTITION]);
    take_text(job->ad, ATTR_Account, fields[ACCOUNT]);
    take_path(job->ad, ATTR_Out, fields, &row, OUT);
    take_path(job->ad, ATTR_Err, fields, &row, ERR);
    take_requests(job->ad, fields[TRES]);
    return job;
}

/* [DAYS-][HOURS:]MINUTES:SECONDS */
static gint64 duration_us(const char *text)
{
    g_auto(GStrv) parts = g_strsplit(strchr(text, '-') ? strchr(text, '-') + 1 : text, ":", 3);
    gint64 seconds = 0;

    for (char **part = parts; *part; part++)
        seconds = seconds * 60 + integer_of(*part) % 100;
    return (seconds + (strchr(text, '-') ? integer_of(text) % 10000 * 86400 : 0)) * G_USEC_PER_SEC;
}

static void add_step(Usage *usage, char **cells)
{
    usage->peak_memory_kib = usage->peak_resident_kib = usage->memory_kib =
        MAX(usage->peak_memory_kib, size_of(cells[1], 1) / 1024 ?: -1);
    usage->user_cpu_us = MAX(usage->user_cpu_us, 0) + duration_us(cells[2]);
}

/* Where Slurm gathers no accounts, the figures stay unknown. */
static void measure(EngineCall *call, const GPtrArray *jobs)
{
    g_autoptr(GHashTable) running = g_hash_table_new(NULL, NULL);
    g_autoptr(GString) numbers = g_string_new(NULL);
    g_autofree char *output = NULL;

    for (guint i = 0; i < jobs->len && g_hash_table_size(running) < MEASURED_MAX; i++) {
        ForeignJob *job = jobs->pdata[i];
        guint number = (guint)ad_int(job->ad, ATTR_SlurmJobNumber, 0);
        if (job->status.state == ENGINE_RUNNING &&
            g_hash_table_insert(running, GUINT_TO_POINTER(number), job))
            g_string_append_printf(numbers, numbers->len ? ",%u" : "%u", number);
    }

    const char *const argv[] = {"sstat",       "--allsteps",  "--noheader",
                                "--parsable2", "--noconvert", "--format=JobID,MaxRSS,AveCPU",
                                "--jobs",      numbers->str,  NULL};
    if (numbers->len == 0 || slurm_run(call, argv, &output, NULL) < 0)
        return;
    for (char *rest = output; rest;) {
        g_auto(GStrv) cells = g_strsplit(strsep(&rest, "\n"), "|", 3);
        ForeignJob *job = g_strv_length(cells) == 3
                              ? g_hash_table_lookup(running, GUINT_TO_POINTER(integer_of(cells[0])))
                              : NULL;
        if (job && !g_str_has_suffix(cells[0], ".extern"))
            add_step(&job->status.outcome.usage, cells);
    }
}

/* Where Slurm keeps no accounts, nothing is known of a job that it has forgotten. */
static void recall(EngineCall *call, const char *const *followed, GPtrArray *jobs)
{
    g_autoptr(GHashTable) listed = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GString) ids = g_string_new(NULL);
    g_autofree char *output = NULL;
    SlurmRow row;

    for (guint i = 0; i < jobs->len; i++)
        g_hash_table_add(listed, ((ForeignJob *)jobs->pdata[i])->status.id);
    for (guint count = 0; *followed && count < RECALLED_MAX; followed++)
        if (!g_hash_table_contains(listed, *followed))
            g_string_append_printf(ids, count++ ? ",%s" : "%s", *followed);

    const char *const argv[] = {"env",
                                "SLURM_TIME_FORMAT=%s",
                                "sacct",
                                "--allocations",
                                "--noheader",
                                "--parsable2",
                                "--format=JobIDRaw,JobID,State,ExitCode,Start,NodeList,End",
                                "--jobs",
                                ids->str,
                                NULL};
    if (ids->len == 0 || slurm_run(call, argv, &output, NULL) < 0)
        return;
    for (char *rest = output; rest;) {
        if (!slurm_parse_row(strsep(&rest, "\n"), &row) || g_hash_table_contains(listed, row.id) ||
            integer_of(row.reason) == 0)
            continue;

        ForeignJob *job = foreign_job_add(jobs, g_strdup(row.id));
        g_clear_pointer(&job->ad, ad_unref);
        judge_end(&row, &job->status);
        job->status.outcome.ended_us = integer_of(row.reason) * G_USEC_PER_SEC;
    }
}

int slurm_list_foreign(EngineCall *call, const char *const *followed, bool measures,
                       GPtrArray *jobs, GError **error)
{
    /* The row's first field is a number here, since a name may have a bar in it. */
    static const char format[] = SLURM_FOREIGN_FORMAT "JobID:0|," SLURM_ROW_FORMAT;
    static const char *const argv[] = {
        "env",     "SLURM_TIME_FORMAT=%s", "squeue",      "--me",     "--all", "--states=all",
        "--array", "--noheader",           "--noconvert", "--Format", format,  NULL};
    g_autofree char *output = NULL;
    int result = slurm_run(call, argv, &output, error);

    if (result < 0)
        return result;
    for (char *rest = output; rest;)
        slurm_parse_foreign(strsep(&rest, "\n"), jobs);
    if (measures)
        measure(call, jobs);
    recall(call, followed, jobs);
    return 0;
}

static int command(EngineCall *call, const char *const *argv, GError **error)
{
    int result = slurm_run(call, argv, NULL, error);

    if (result == 0 || result == -EAGAIN || result == -EIO)
        return result;
    (*error)->code = EINVAL;
    return -EINVAL;
}

int slurm_order_foreign(EngineCall *call, const ForeignOrder *order, const char *const *ids,
                        GError **error)
{
    g_autofree char *list = g_strjoinv(",", (char **)ids);
    g_autofree char *job = g_strconcat("JobId=", list, NULL);
    g_autofree char *memory = g_strdup_printf("MinMemoryNode=%" G_GINT64_FORMAT, order->number);
    g_autofree char *signal = g_strdup_printf("--signal=%" G_GINT64_FORMAT, order->number);
    bool holds = strcmp(order->verb, "hold") == 0;
    bool evicts = strcmp(order->verb, "evict") == 0;

    if (strcmp(order->verb, "remove") == 0)
        return order->lingers ? 0 : command(call, (const char *[]){"scancel", list, NULL}, error);
    if (strcmp(order->verb, "signal") == 0)
        return command(call, (const char *[]){"scancel", "--full", signal, list, NULL}, error);
    /* Without Incomplete, a job that has ended since it was listed would run again. */
    if (order->is_running && (holds || evicts))
        return command(call,
                       (const char *[]){"scontrol", evicts ? "requeue" : "requeuehold",
                                        "Incomplete", list, NULL},
                       error);
    /* Slurm changes only a job that waits, and makes one that it has requeued wait two minutes. */
    if (order->lingers && !holds && !evicts) {
        int result = command(call, (const char *[]){"scontrol", "requeuehold", list, NULL}, error);
        if (result < 0)
            return result;
        engine_run(call, (const char *[]){"scontrol", "update", job, "StartTime=now", NULL}, NULL,
                   NULL);
    }
    if (strcmp(order->verb, "memory") == 0)
        return command(call, (const char *[]){"scontrol", "update", job, memory, NULL}, error);
    if (evicts)
        return 0;
    return command(call, (const char *[]){"scontrol", holds ? "uhold" : order->verb, list, NULL},
                   error);
}
