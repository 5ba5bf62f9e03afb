/* What a job asks of HTCondor, as submit commands. Policies are left out: jobfs applies them. */
#include "conf/attributes.h"
#include "exec/pool/htcondor/htcondor.h"
#include "exec/transfer.h"

static void setting_clear(gpointer data)
{
    g_free(((Setting *)data)->command);
    g_free(((Setting *)data)->value);
}

/* Takes over `value`. To condor_submit an empty one is none, and the cluster's would show. */
static void add(GArray *settings, const char *command, char *value, AttributeFlag flags)
{
    if (!value || !*value) {
        g_free(value);
        return;
    }

    Setting setting = {g_strdup(command), value, flags & HTCONDOR_OF_CLUSTER};
    g_array_append_val(settings, setting);
}

static void add_amount(GArray *settings, const char *command, gint64 amount)
{
    if (amount > 0)
        add(settings, command, g_strdup_printf("%" G_GINT64_FORMAT, amount), 0);
}

static char *value_of(const Ad *ad, const Attribute *row)
{
    const char *name = row->name;
    const Expr *expr = ad_defined(ad, name);
    const char *string = ad_string(ad, name);

    if (!expr || ((row->flags & HTCONDOR_UNLESS_ZERO) && ad_real(ad, name, 1) == 0))
        return NULL;
    if (!string || row->command.syntax < SYNTAX_STRING)
        return htcondor_expr_text(expr);
    return (row->flags & HTCONDOR_IN_QUOTES) && *string ? g_strdup_printf("\"%s\"", string)
                                                        : g_strdup(string);
}

static bool is_ours(const char *name)
{
    static const char *const taken[] = {HTCONDOR_TOKEN, "JobfsJob", "UserLogUseXML",
                                        ATTR_OAuthRequests};

    for (gsize i = 0; i < G_N_ELEMENTS(taken); i++)
        if (g_ascii_strcasecmp(name, taken[i]) == 0)
            return true;
    return attribute_flags(name) & (HTCONDOR_TAKES | HTCONDOR_TRANSFER);
}

static void add_attributes(GArray *settings, const EngineJob *job)
{
    bool transfers = transfer_rules(job->ad).is_wanted;

    for (const Attribute *const *row = attributes_with(HTCONDOR_TAKES); *row; row++)
        if (transfers || !((*row)->flags & HTCONDOR_WITH_TRANSFER))
            add(settings, (*row)->command.name, value_of(job->ad, *row), (*row)->flags);
    for (const char *const *name = job->custom; *name; name++) {
        g_autofree char *command = g_strconcat("MY.", *name, NULL);
        if (!is_ours(*name))
            add(settings, command, value_of(job->ad, &(Attribute){.name = *name}), 0);
    }
}

static bool runs_on_the_submit_host(const Ad *ad)
{
    gint64 universe = ad_int(ad, ATTR_JobUniverse, 0);

    return universe == UNIVERSE_LOCAL || universe == UNIVERSE_SCHEDULER;
}

static bool has_image(const Ad *ad)
{
    return ad_string(ad, ATTR_ContainerImage) || ad_string(ad, ATTR_DockerImage) ||
           ad_string(ad, ATTR_SingularityImage);
}

bool htcondor_hides_paths(const EngineJob *job)
{
    if (!job->directory || transfer_rules(job->ad).is_wanted)
        return false;
    /* HTCondor would truncate what is to be added to. */
    return ad_bool(job->ad, ATTR_AppendOutput, false) || !htcondor_can_spell(job->directory) ||
           !htcondor_can_spell(job->out) || !htcondor_can_spell(job->err) ||
           (job->in && !htcondor_can_spell(job->in));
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
    /* HTCondor takes a proxy along by itself, but a token only for the grid. */
    const char *parts[] = {ad_string(job->ad, ATTR_TransferInput), program,
                           ad_string(job->ad, ATTR_ScitokensFile)};
    GString *list = g_string_new(NULL);

    for (gsize i = 0; i < G_N_ELEMENTS(parts); i++)
        if (parts[i] && *parts[i])
            g_string_append_printf(list, list->len ? ",%s" : "%s", parts[i]);
    add(settings, "transfer_input_files", g_string_free(list, FALSE), 0);
}

static void add_credentials(GArray *settings, const Ad *ad)
{
    g_auto(GStrv) lines = g_strsplit(ad_string_or_empty(ad, ATTR_OAuthRequests), "\n", -1);

    if (ad_bool(ad, ATTR_UseX509UserProxy, false))
        add(settings, "use_x509userproxy", g_strdup("true"), HTCONDOR_OF_CLUSTER);
    for (char **line = lines; *line; line++) {
        g_auto(GStrv) parts = g_strsplit(*line, "=", 2);
        if (g_strv_length(parts) == 2 && strstr(parts[0], "_oauth_"))
            add(settings, parts[0], g_strdup(parts[1]), HTCONDOR_OF_CLUSTER);
    }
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

    add(settings, "should_transfer_files", g_strdup(mode), HTCONDOR_OF_CLUSTER);
    if (never_transfers(job))
        return;
    add(settings, "transfer_executable", g_strdup("true"), HTCONDOR_OF_CLUSTER);
    add(settings, "when_to_transfer_output", g_strdup(times[rules.when]), HTCONDOR_OF_CLUSTER);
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
        add(settings, "universe", g_strdup("local"), HTCONDOR_OF_CLUSTER);
    add_amount(settings, "request_cpus", job->cpus);
    add_amount(settings, "request_gpus", job->gpus);
    /* A pool may refuse a size without its unit. */
    add(settings, "request_memory", g_strdup_printf("%" G_GINT64_FORMAT "M", job->memory_mib), 0);
    if (job->disk_kib > 0)
        add(settings, "request_disk", g_strdup_printf("%" G_GINT64_FORMAT "K", job->disk_kib), 0);
    add_attributes(settings, job);
    add_credentials(settings, job->ad);
    add_transfer(settings, job);
    add_paths(settings, job);
    if (job->argv)
        add(settings, "MY.JobfsJob", g_strdup_printf("\"%s\"", job_id_text(job->run.job).text), 0);
    return settings;
}
