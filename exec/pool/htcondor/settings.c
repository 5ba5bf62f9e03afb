/* What a job asks of HTCondor, as submit commands. Policies are left out: jobfs applies them. */
#include "conf/attributes.h"
#include "exec/pool/htcondor/htcondor.h"
#include "exec/transfer.h"

#define UNIVERSE_SCHEDULER 7
#define UNIVERSE_LOCAL 12

enum {
    AS_TEXT = 1,       /* a string goes without its quotes */
    OF_CLUSTER = 2,    /* see is_the_clusters */
    WITH_TRANSFER = 4, /* only for a job that transfers files */
    IN_QUOTES = 8,
    UNLESS_ZERO = 16, /* which leaves the pool's default */
};

static const struct {
    const char *attribute;
    const char *command;
    int flags;
} passing[] = {
    {ATTR_Requirements, "requirements", 0},
    {ATTR_Rank, "rank", UNLESS_ZERO},
    {ATTR_JobPrio, "priority", 0},
    {ATTR_KillSig, "kill_sig", AS_TEXT},
    {ATTR_HoldKillSig, "hold_kill_sig", AS_TEXT},
    {ATTR_RemoveKillSig, "remove_kill_sig", AS_TEXT},
    {ATTR_KillSigTimeout, "kill_sig_timeout", 0},
    {"StreamOut", "stream_output", 0},
    {"StreamErr", "stream_error", 0},
    {"ContainerImage", "container_image", AS_TEXT | OF_CLUSTER},
    {"DockerImage", "docker_image", AS_TEXT | OF_CLUSTER},
    {"AcctGroup", "accounting_group", AS_TEXT | OF_CLUSTER},
    {"AcctGroupUser", "accounting_group_user", AS_TEXT | OF_CLUSTER},
    {ATTR_JobBatchName, "batch_name", AS_TEXT | OF_CLUSTER},
    {"ConcurrencyLimits", "concurrency_limits", AS_TEXT},
    {"RequireGPUs", "require_gpus", 0},
    {"GPUsMinCapability", "gpus_minimum_capability", 0},
    {"GPUsMaxCapability", "gpus_maximum_capability", 0},
    {"GPUsMinMemory", "gpus_minimum_memory", 0},
    {ATTR_DeferralTime, "deferral_time", 0},
    {"JobLeaseDuration", "job_lease_duration", 0},
    {ATTR_JobMaxVacateTime, "job_max_vacate_time", 0},
    {"MaxJobRetirementTime", "max_job_retirement_time", 0},
    {"WantGracefulRemoval", "want_graceful_removal", 0},
    {ATTR_SuccessCheckpointExitCode, "checkpoint_exit_code", 0},
    {"TransferCheckpoint", "transfer_checkpoint_files", AS_TEXT},
    {ATTR_TransferOutputRemaps, "transfer_output_remaps", AS_TEXT | WITH_TRANSFER | IN_QUOTES},
    {ATTR_OutputDestination, "output_destination", AS_TEXT | WITH_TRANSFER},
    {ATTR_PreserveRelativePaths, "preserve_relative_paths", WITH_TRANSFER},
    /* These are read by add_transfer(). */
    {ATTR_ShouldTransferFiles, NULL, 0},
    {ATTR_WhenToTransferOutput, NULL, 0},
    {ATTR_TransferExecutable, NULL, 0},
    {ATTR_TransferInput, NULL, 0},
    {ATTR_TransferOutput, NULL, 0},
};

static void setting_clear(gpointer data)
{
    g_free(((Setting *)data)->command);
    g_free(((Setting *)data)->value);
}

/* Takes over `value`. To condor_submit an empty one is none, and the cluster's would show. */
static void add(GArray *settings, const char *command, char *value, int flags)
{
    if (!value || !*value) {
        g_free(value);
        return;
    }

    Setting setting = {g_strdup(command), value, flags & OF_CLUSTER};
    g_array_append_val(settings, setting);
}

static void add_amount(GArray *settings, const char *command, gint64 amount)
{
    if (amount > 0)
        add(settings, command, g_strdup_printf("%" G_GINT64_FORMAT, amount), 0);
}

static char *value_of(const Ad *ad, const char *name, int flags)
{
    g_autoptr(Expr) undefined = expr_new_undefined();
    const Expr *expr = ad_get(ad, name);
    const char *string = ad_string(ad, name);

    if (!expr || expr_equal(expr, undefined) ||
        ((flags & UNLESS_ZERO) && ad_real(ad, name, 1) == 0))
        return NULL;
    if (!string || !(flags & AS_TEXT))
        return htcondor_expr_text(expr);
    return (flags & IN_QUOTES) && *string ? g_strdup_printf("\"%s\"", string) : g_strdup(string);
}

static bool is_ours(const char *name)
{
    static const char *const taken[] = {HTCONDOR_TOKEN, "JobfsJob", "UserLogUseXML"};

    for (gsize i = 0; i < G_N_ELEMENTS(passing); i++)
        if (g_ascii_strcasecmp(name, passing[i].attribute) == 0)
            return true;
    for (gsize i = 0; i < G_N_ELEMENTS(taken); i++)
        if (g_ascii_strcasecmp(name, taken[i]) == 0)
            return true;
    return false;
}

static void add_attributes(GArray *settings, const EngineJob *job)
{
    bool transfers = transfer_rules(job->ad).is_wanted;

    for (gsize i = 0; i < G_N_ELEMENTS(passing); i++)
        if (passing[i].command && (transfers || !(passing[i].flags & WITH_TRANSFER)))
            add(settings, passing[i].command,
                value_of(job->ad, passing[i].attribute, passing[i].flags), passing[i].flags);
    for (const char *const *name = job->custom; *name; name++) {
        g_autofree char *command = g_strconcat("MY.", *name, NULL);
        if (!is_ours(*name))
            add(settings, command, value_of(job->ad, *name, 0), 0);
    }
}

static bool runs_on_the_submit_host(const Ad *ad)
{
    gint64 universe = ad_int(ad, ATTR_JobUniverse, 0);

    return universe == UNIVERSE_LOCAL || universe == UNIVERSE_SCHEDULER;
}

static bool has_image(const Ad *ad)
{
    return ad_string(ad, "ContainerImage") || ad_string(ad, "DockerImage") ||
           ad_string(ad, "SingularityImage");
}

bool htcondor_hides_paths(const EngineJob *job)
{
    if (!job->directory || transfer_rules(job->ad).is_wanted)
        return false;
    return !htcondor_can_spell(job->directory) || !htcondor_can_spell(job->out) ||
           !htcondor_can_spell(job->err) || (job->in && !htcondor_can_spell(job->in));
}

static bool never_transfers(const EngineJob *job)
{
    const char *mode = ad_string(job->ad, ATTR_ShouldTransferFiles);

    return (mode && g_ascii_strcasecmp(mode, "NO") == 0) || htcondor_hides_paths(job) ||
           runs_on_the_submit_host(job->ad);
}

/* A shell is the machine's own, and so is a container's program that is not in the job's folder. */
char *htcondor_travelling_program(const EngineJob *job)
{
    if (!job->argv || !strchr(job->argv[0], '/') || never_transfers(job))
        return NULL;

    g_autofree char *path = g_canonicalize_filename(job->argv[0], job->directory);
    g_autofree char *folder = g_strconcat(job->directory, "/", NULL);
    bool is_the_machines =
        strcmp(path, "/bin/sh") == 0 || (has_image(job->ad) && !g_str_has_prefix(path, folder));

    if (!ad_bool(job->ad, ATTR_TransferExecutable, !is_the_machines) || !htcondor_can_spell(path) ||
        strchr(path, ','))
        return NULL;
    return g_steal_pointer(&path);
}

static void add_inputs(GArray *settings, const EngineJob *job)
{
    g_autofree char *program = htcondor_travelling_program(job);
    const char *listed = ad_string(job->ad, ATTR_TransferInput);
    bool has_both = program && listed && *listed;

    add(settings, "transfer_input_files",
        has_both ? g_strconcat(listed, ",", program, NULL) : g_strdup(program ? program : listed),
        0);
}

/* With IF_NEEDED it runs in its directory on a machine that shares our files, and else in scratch.
 */
static void add_transfer(GArray *settings, const EngineJob *job)
{
    static const char *const times[] = {[RETURN_ON_EXIT] = "ON_EXIT",
                                        [RETURN_ON_EXIT_OR_EVICT] = "ON_EXIT_OR_EVICT",
                                        [RETURN_ON_SUCCESS] = "ON_SUCCESS"};
    TransferRules rules = transfer_rules(job->ad);
    const char *outputs = ad_string(job->ad, ATTR_TransferOutput);
    const char *mode = never_transfers(job) ? "NO" : rules.is_wanted ? "YES" : "IF_NEEDED";

    add(settings, "should_transfer_files", g_strdup(mode), OF_CLUSTER);
    if (never_transfers(job))
        return;
    add(settings, "transfer_executable", g_strdup("true"), OF_CLUSTER);
    add(settings, "when_to_transfer_output", g_strdup(times[rules.when]), OF_CLUSTER);
    if (rules.when == RETURN_ON_SUCCESS)
        add(settings, "MY.JobSuccessExitCode", g_strdup_printf("%d", rules.success_code), 0);
    if (outputs)
        add(settings, "transfer_output_files", g_strdup(*outputs ? outputs : "\"\""), 0);
    add_inputs(settings, job);
}

static void add_paths(GArray *settings, const EngineJob *job)
{
    if (!job->directory || htcondor_hides_paths(job))
        return;
    add(settings, "initialdir", g_strdup(job->directory), 0);
    add(settings, "input", g_strdup(job->in), 0);
    add(settings, "output", g_strdup(job->out), 0);
    add(settings, "error", g_strdup(job->err), 0);
}

GArray *htcondor_settings(const EngineJob *job)
{
    GArray *settings = g_array_new(FALSE, FALSE, sizeof(Setting));

    g_array_set_clear_func(settings, setting_clear);
    if (runs_on_the_submit_host(job->ad))
        add(settings, "universe", g_strdup("local"), OF_CLUSTER);
    add_amount(settings, "request_cpus", job->cpus);
    add_amount(settings, "request_gpus", job->gpus);
    /* A pool may refuse a size without its unit. */
    add(settings, "request_memory", g_strdup_printf("%" G_GINT64_FORMAT "M", job->memory_mib), 0);
    if (job->disk_kib > 0)
        add(settings, "request_disk", g_strdup_printf("%" G_GINT64_FORMAT "K", job->disk_kib), 0);
    add_attributes(settings, job);
    add_transfer(settings, job);
    add_paths(settings, job);
    if (job->argv)
        add(settings, "MY.JobfsJob", g_strdup_printf("\"%s\"", job_id_text(job->run.job).text), 0);
    return settings;
}
