/* srun. Within a job it runs a step. Elsewhere it submits itself as a job, and waits for that. */
#include <signal.h>
#include <unistd.h>

#include "conf/arguments.h"
#include "conf/attributes.h"
#include "exec/pool/engine_path.h"
#include "fs/clients/cli/attach.h"
#include "fs/clients/slurm/jobs.h"
#include "fs/clients/slurm/mpi.h"
#include "fs/clients/slurm/node.h"
#include "fs/clients/slurm/step.h"

static const Option table[] = {
#include "conf/slurm/options.def"
    {"kill-on-bad-exit", 'K', OPTION_MAY_HAVE_VALUE, NULL},
    {"label", 'l', 0, NULL},
    {"mpi", 0, OPTION_VALUE, NULL},
    {"overlap", 0, 0, NULL},
    {"relative", 'r', OPTION_VALUE, NULL},
    {"wait", 'W', OPTION_VALUE, NULL},
    /* These ask for what is so anyway, or bind to CPUs, which jobfs does not do. */
    {"cpu-bind", 0, OPTION_VALUE, NULL},
    {"cpu_bind", 0, OPTION_VALUE, NULL},
    {"exact", 0, 0, NULL},
    {"preserve-env", 'E', 0, NULL},
    {"pty", 0, 0, NULL},
    {"unbuffered", 'u', 0, NULL},
    {"whole", 0, 0, NULL},
    {"x11", 0, OPTION_MAY_HAVE_VALUE, NULL},
    {"immediate", 'I', OPTION_UNSUPPORTED, NULL},
    {"jobid", 0, OPTION_UNSUPPORTED, NULL},
    {"multi-prog", 0, OPTION_UNSUPPORTED, NULL},
    {0},
};

static char *job_name(const Options *options)
{
    return g_strdup(option_get(options, "job-name"))
               ?: g_path_get_basename(options->operands->pdata[0]);
}

static int describe(const char *tree, char **argv, const Options *options,
                    const SlurmRequest *request, Ad *ad, GError **error)
{
    g_auto(SlurmNode) node = {0};
    g_autofree char *self = g_file_read_link("/proc/self/exe", NULL);
    g_autofree char *arguments = arguments_join((const char *const *)argv);
    g_autofree char *name = job_name(options);
    g_autofree char *kind = slurm_kind(option_get(options, "job-name"), NULL, NULL);
    int result = slurm_node_read(tree, &node, error);
    SlurmSite site = {.cpus = node.cpus, .memory_mib = node.memory_mib, .gpus = node.gpus};

    ad_set_string(ad, ATTR_Cmd, self ?: "jobfs");
    ad_set_string(ad, ATTR_Arguments, arguments);
    ad_set_string(ad, ATTR_SlurmJobName, name);
    if (kind)
        ad_set_string(ad, ATTR_Kind, kind);
    slurm_describe_ending(options, true, ad);
    result = result ?: slurm_request_check(request, &site, error)
                    ?: slurm_request_describe(options, request, &site, time(NULL), ad, error)
                    ?: slurm_dependency_describe(option_get(options, "dependency") ?: "", 0, ad, error);
    return result == 0 && ad_get(ad, ATTR_JobStatus)
               ? refuse(error, EINVAL, "--hold is not supported by jobfs")
               : result;
}

static int write_to(const char *tree, const char *id, const char *name, const char *text,
                    GError **error)
{
    g_autofree char *file = g_build_filename("jobs", id, name, NULL);

    return client_write(tree, file, text, error);
}

/* Slurm's srun then has the status of tasks that were terminated. */
static bool was_stopped(const char *tree, const char *id)
{
    g_autoptr(GPtrArray) jobs = ads_new();
    g_autoptr(GError) error = NULL;

    if (slurm_find(tree, id, true, jobs, &error) < 0 || jobs->len == 0)
        return false;

    const Ad *job = jobs->pdata[0];
    return slurm_start_time(job) &&
           (slurm_state(job) == SLURM_TIMEOUT || slurm_state(job) == SLURM_CANCELLED);
}

static int run_as_job(char **argv, const Options *options, const SlurmRequest *request,
                      GError **error)
{
    g_autofree char *tree = NULL;
    g_autofree char *id = NULL;
    g_autoptr(Attach) attach = NULL;
    g_autoptr(Ad) ad = ad_new(NULL);
    g_autoptr(GString) lines = g_string_new(NULL);
    int result = client_find_tree(&tree, error)
                     ?: describe(tree, argv, options, request, ad, error)
                     ?: attach_new(tree, &attach, error)
                     ?: client_read_value(tree, "clone", &id, error);

    if (result == 0) {
        attach_describe(attach, ad);
        ad_print_long(ad, lines);
        result = write_to(tree, id, "ad", lines->str, error)
                     ?: attach_open(attach, id, error)
                     ?: write_to(tree, id, "ctl", "submit", error);
    }
    if (result < 0) {
        g_prefix_error(error, "Unable to allocate resources: ");
        return result;
    }

    int status = attach_wait(attach);
    return status == EXIT_NOT_RUN && was_stopped(tree, id) ? 128 + SIGTERM : status;
}

/* The job that run_as_job() made has only the variables that the tree adds at its start. */
static void complete_environment(const Options *options, const SlurmRequest *request)
{
    g_autofree char *name = job_name(options);
    g_autofree char *directory = g_get_current_dir();
    g_auto(GStrv) all = slurm_job_environment(g_new0(char *, 1), options, request, name,
                                              query_my_name(), directory);

    for (char **each = all; *each; each++) {
        g_auto(GStrv) parts = g_strsplit(*each, "=", 2);
        g_setenv(parts[0], parts[1], strcmp(parts[0], "TMPDIR") != 0);
    }
}

/* Only the real one can reach the other nodes of a real Slurm's job. */
static void defer_to_real(char **argv)
{
    const char *cluster = g_getenv("SLURM_CLUSTER_NAME");

    if (!cluster || strcmp(cluster, SLURM_CLUSTER_NAME) == 0 || !g_getenv("SLURM_TASKS_PER_NODE") ||
        !engine_path_has("sbatch") || !engine_path_has("srun"))
        return;
    g_setenv("PATH", engine_path(), TRUE);
    execvp("srun", argv);
}

static void inherit(Options *options, const char *name, const char *variable)
{
    if (!option_get(options, name))
        option_set(options, name, g_getenv(variable));
}

static void inherit_from_job(Options *options)
{
    if (!option_get(options, "ntasks-per-node") && !option_get(options, "tasks-per-node"))
        inherit(options, "ntasks", "SLURM_NTASKS");
    inherit(options, "overcommit", "SLURM_OVERCOMMIT");
    if (g_getenv("SLURM_STEP_ID"))
        return;
    inherit(options, "cpus-per-task", "SRUN_CPUS_PER_TASK");
    if (!option_get(options, "gres") && !option_get(options, "gpus") &&
        !option_get(options, "gpus-per-node"))
        inherit(options, "gpus-per-task", "SLURM_GPUS_PER_TASK");
}

static int check_launch(const Options *options, const SlurmRequest *request, GError **error)
{
    if (options->operands->len == 0)
        return refuse(error, EINVAL, "No command given to execute");
    if (strcmp(option_get(options, "relative") ?: "0", "0") != 0)
        return refuse(error, EINVAL, "--relative must be 0, since there is one node");
    return mpi_check(options, request, error);
}

static int srun(char **argv, GError **error)
{
    g_auto(Options) options = options_new(table);
    bool is_in_job = g_getenv("SLURM_JOB_ID");
    SlurmRequest request;

    if (is_in_job)
        defer_to_real(argv);

    int result = options_parse(&options, (const char *const *)argv + 1, true, error);

    if (result == 0)
        slurm_answer_questions(&options, "COMMAND [ARGUMENT...]");
    inherit(&options, "mpi", "SLURM_MPI_TYPE");
    if (result == 0 && is_in_job)
        inherit_from_job(&options);
    if ((result ?: slurm_request_read(&options, &request, error)) < 0)
        return slurm_fail(EXIT_BAD_OPTION, error);
    if (check_launch(&options, &request, error) < 0)
        return -EINVAL;
    g_ptr_array_add(options.operands, NULL);
    if (!is_in_job)
        return run_as_job(argv, &options, &request, error);
    if (g_getenv("SLURM_TASKS_PER_NODE"))
        return step_run(&options, &request, error);
    complete_environment(&options, &request);
    /* The time limit is the job's, which the tree enforces. */
    request.seconds = 0;
    return step_run(&options, &request, error);
}

SLURM_TOOL(srun)
