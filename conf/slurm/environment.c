/* The environment of a job that was submitted as Slurm's are. */
#include "conf/backport.h"
#include "conf/slurm/request.h"
#include "conf/slurm/values.h"
#include "conf/text.h"

/* What a login would set, what leads to the tree, and Slurm's own. */
static const char *const always_exported[] = {
    "HOME=", "USER=", "LOGNAME=", "SHELL=", "PATH=", "JOBFS=", "SLURM_", NULL};

/* They describe the job that sbatch or srun was called from. */
static const char *const of_another_job[] = {"SLURM_ARRAY_",  "SLURM_CPUS_",
                                             "SLURM_GPUS",    "SLURM_JOB",
                                             "SLURM_MEM_",    "SLURM_NPROCS=",
                                             "SLURM_NTASKS",  "SLURM_OVERCOMMIT=",
                                             "SLURM_RESTART", "SLURM_EXPORT_",
                                             "SLURM_STEP",    "SLURM_TASK",
                                             "JOBFS_SCRIPT_", NULL};

/* At commas that are not in quotes. */
static char **split_list(const char *at)
{
    g_autoptr(GPtrArray) items = strv_new();

    while (*at) {
        const char *start = at;

        for (; *at && *at != ','; at++)
            if ((*at == '"' || *at == '\'') && strchr(at + 1, *at))
                at = strchr(at + 1, *at);
        g_ptr_array_add(items, g_strndup(start, (gsize)(at - start)));
        at += *at == ',';
    }
    return strv_end(items);
}

char **slurm_export(const char *value, const char *const *environment)
{
    g_auto(GStrv) items = split_list(value ?: "ALL");
    g_autoptr(GPtrArray) kept = strv_new();
    bool exports_all = false;

    for (char **item = items; *item; item++)
        exports_all |= g_ascii_strcasecmp(*item, "ALL") == 0;
    for (const char *const *each = environment; each && *each; each++) {
        g_autofree char *name = exports_all ? NULL : g_strndup(*each, strcspn(*each, "="));

        if (exports_all || text_has_any_prefix(*each, always_exported) ||
            g_strv_contains((const char *const *)items, name))
            strv_add(kept, *each);
    }

    char **exported = strv_end(kept);
    for (char **item = items; *item; item++) {
        g_auto(GStrv) parts = g_strsplit(*item, "=", 2);
        if (*parts && **parts && parts[1])
            exported = g_environ_setenv(exported, parts[0], parts[1], TRUE);
    }
    return exported;
}

char **environment_set_number(char **environment, const char *name, gint64 number)
{
    g_autofree char *text = g_strdup_printf("%" G_GINT64_FORMAT, number);

    return g_environ_setenv(environment, name, text, TRUE);
}

static char **without_other_job(char **environment)
{
    g_auto(GStrv) old = environment;
    g_autoptr(GPtrArray) kept = strv_new();

    for (char **each = old; *each; each++)
        if (!text_has_any_prefix(*each, of_another_job))
            strv_add(kept, *each);
    return strv_end(kept);
}

char **slurm_job_environment(char **environment, const Options *options,
                             const SlurmRequest *request, const char *name, const char *user,
                             const char *directory)
{
    g_autofree char *node = slurm_node_name();
    const char *partitions = option_get(options, "partition") ?: SLURM_DEFAULT_PARTITION;
    g_autofree char *partition = g_strndup(partitions, strcspn(partitions, ","));
    const char *per_node =
        option_get(options, "ntasks-per-node") ?: option_get(options, "tasks-per-node");
    const char *export = option_get(options, "export");
    bool has_tasks =
        per_node || option_get(options, "ntasks") || option_get(options, "ntasks-per-gpu");
    gint64 per_cpu = -1;
    gint64 per_gpu = -1;

    slurm_size_parse(option_get(options, "mem-per-cpu") ?: "", &per_cpu);
    slurm_size_parse(option_get(options, "mem-per-gpu") ?: "", &per_gpu);

    const char *const texts[][2] = {
        {"SLURM_CLUSTER_NAME", SLURM_CLUSTER_NAME},
        {"SLURM_JOB_NAME", name},
        {"SLURM_JOB_USER", user},
        {"SLURM_JOB_PARTITION", partition},
        {"SLURM_JOB_ACCOUNT", option_get(options, "account")},
        {"SLURM_JOB_QOS", option_get(options, "qos")},
        {"SLURM_JOB_DEPENDENCY", option_get(options, "dependency")},
        {"SLURM_JOB_RESERVATION", option_get(options, "reservation")},
        {"SLURM_NTASKS_PER_NODE", per_node},
        {"SLURM_NTASKS_PER_GPU", option_get(options, "ntasks-per-gpu")},
        {"SLURM_NTASKS_PER_CORE", option_get(options, "ntasks-per-core")},
        {"SLURM_NTASKS_PER_SOCKET", option_get(options, "ntasks-per-socket")},
        {"SLURM_THREADS_PER_CORE", option_get(options, "threads-per-core")},
        {"SLURM_OVERCOMMIT", option_get(options, "overcommit") ? "1" : NULL},
        {"SLURM_CPUS_PER_TASK", option_get(options, "cpus-per-task")},
        {"SLURM_CPUS_PER_GPU", option_get(options, "cpus-per-gpu")},
        {"SLURM_GPUS", option_get(options, "gpus")},
        {"SLURM_GPUS_PER_NODE", option_get(options, "gpus-per-node")},
        {"SLURM_GPUS_PER_TASK", option_get(options, "gpus-per-task")},
        {"SLURM_EXPORT_ENV", export && g_ascii_strcasecmp(export, "ALL") != 0 ? export : NULL},
        {"SLURM_SUBMIT_DIR", directory},
        {"SLURM_SUBMIT_HOST", g_get_host_name()},
        {"SLURM_JOB_NODELIST", node},
        {"SLURM_NODELIST", node},
        {"SLURMD_NODENAME", node},
        {"HOSTNAME", node},
    };
    /* -1 leaves it unset. */
    const struct {
        const char *name;
        gint64 value;
    } numbers[] = {
        {"SLURM_JOB_NUM_NODES", 1},
        {"SLURM_NNODES", 1},
        {"SLURM_NODEID", 0},
        {"SLURM_PROCID", 0},
        {"SLURM_LOCALID", 0},
        {"SLURM_GTIDS", 0},
        {"SLURM_NTASKS", has_tasks ? request->tasks : -1},
        {"SLURM_NPROCS", has_tasks ? request->tasks : -1},
        {"SLURM_TASKS_PER_NODE", request->tasks},
        {"SLURM_MEM_PER_NODE", option_get(options, "mem") ? request->memory_mib : -1},
        {"SLURM_MEM_PER_CPU", per_cpu},
        {"SLURM_MEM_PER_GPU", per_gpu},
        {"SLURM_GPUS_ON_NODE", request->gpus ?: -1},
    };

    environment = without_other_job(environment);
    for (guint i = 0; i < G_N_ELEMENTS(texts); i++)
        if (texts[i][1])
            environment = g_environ_setenv(environment, texts[i][0], texts[i][1], TRUE);
    for (guint i = 0; i < G_N_ELEMENTS(numbers); i++)
        if (numbers[i].value >= 0)
            environment = environment_set_number(environment, numbers[i].name, numbers[i].value);
    return g_environ_setenv(environment, "TMPDIR", "/tmp", FALSE);
}
