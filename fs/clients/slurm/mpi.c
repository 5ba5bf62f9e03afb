#include "fs/clients/slurm/mpi.h"

#include "conf/refusal.h"

#define LAUNCHER "mpiexec"

/* Programs that are not MPI's own learn their rank from Slurm's variables. */
static const char as_task[] =
    "SLURM_PROCID=${PMIX_RANK:-$PMI_RANK}; SLURM_LOCALID=$SLURM_PROCID; SLURM_TASK_PID=$$; "
    "command -v \"$1\" >/dev/null && exec \"$@\"; exec ./\"$@\"";

bool mpi_is_needed(const Options *options, const SlurmRequest *request)
{
    return request->tasks > 1 && strcmp(option_get(options, "mpi") ?: "none", "none") != 0;
}

static bool names_each_task(const char *pattern)
{
    return pattern && g_regex_match_simple("%\\d*t", pattern, G_REGEX_RAW, 0);
}

int mpi_check(const Options *options, const SlurmRequest *request, GError **error)
{
    if (!mpi_is_needed(options, request))
        return 0;

    g_autofree char *launcher = g_find_program_in_path(LAUNCHER);
    if (!launcher)
        return refuse_with_cure(error, EINVAL, "if the program does not use MPI, give --mpi=none",
                                "--mpi needs " LAUNCHER ", which is not in PATH");
    if (option_get(options, "label") || option_get(options, "gpus-per-task") ||
        names_each_task(option_get(options, "input")) ||
        names_each_task(option_get(options, "output")) ||
        names_each_task(option_get(options, "error")))
        return refuse(error, EINVAL,
                      "with --mpi, jobfs supports none of --label, --gpus-per-task and %%t");
    return 0;
}

char **mpi_launch(GPtrArray *command, guint count, char **environment)
{
    /* Open MPI 4 and 5 would bind every job's tasks to the machine's first cores. */
    static const char *const bindings[] = {"OMPI_MCA_hwloc_base_binding_policy",
                                           "PRTE_MCA_hwloc_default_binding_policy"};
    g_autofree char *number = g_strdup_printf("%u", count);
    const char *const words[] = {LAUNCHER, "-n", number, "/bin/sh", "-c", as_task, "srun"};

    for (guint i = 0; i < G_N_ELEMENTS(words); i++)
        g_ptr_array_insert(command, (gint)i, g_strdup(words[i]));
    for (guint i = 0; i < G_N_ELEMENTS(bindings); i++)
        environment = g_environ_setenv(environment, bindings[i], "none", FALSE);
    return environment;
}
