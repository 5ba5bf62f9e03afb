/* Turning a launch into what a keeper needs to know. */
#include "conf/attributes.h"
#include "exec/container.h"
#include "exec/keeper/scratch.h"
#include "exec/local/local.h"

/* Of the 107 bytes of a socket's path, this leaves programs 55. */
#define TMPDIR_MAX 52

Confinement plan_confinement(const Local *local, RunId id)
{
    Confinement where = {.enforcement = local->facts.enforcement,
                         .machine_kib = local->machine_kib};
    RunPath name = run_path(NULL, id);

    if (where.enforcement != ENFORCE_CGROUP)
        return where;
    where.version = local->base_cgroup.version;
    g_snprintf(where.cgroup, sizeof where.cgroup, "%s/%s%s", local->base_cgroup.path,
               local->cgroup_prefix, name.text);
    if (local->base_cgroup.freezer)
        g_snprintf(where.freezer, sizeof where.freezer, "%s/%s%s", local->base_cgroup.freezer,
                   local->cgroup_prefix, name.text);
    return where;
}

PidsLimit plan_pids_limit(const Local *local, RunId id)
{
    PidsLimit pids = {.most = local->max_processes};

    if (pids.most > 0)
        g_snprintf(pids.cgroup, sizeof pids.cgroup, "%s/%s%s",
                   local->base_cgroup.pids ?: local->base_cgroup.path, local->cgroup_prefix,
                   run_path(NULL, id).text);
    return pids;
}

CpuShare plan_cpu_share(const Local *local, RunId id)
{
    CpuShare share = {0};

    if (local->base_cgroup.cpu && local->facts.enforcement == ENFORCE_CGROUP &&
        local->base_cgroup.version == CGROUP_V1)
        g_snprintf(share.cgroup, sizeof share.cgroup, "%s/%s%s", local->base_cgroup.cpu,
                   local->cgroup_prefix, run_path(NULL, id).text);
    return share;
}

static char *absolute(const Local *local, RunPath path)
{
    return g_build_filename(local->state_directory, path.text, NULL);
}

static char **scratch_environment(const Local *local, RunId id)
{
    g_autofree char *path = absolute(local, run_path(SCRATCH_FOLDER, id));

    return g_environ_setenv(
        g_environ_setenv(NULL, "_CONDOR_SCRATCH_DIR", path, TRUE), "TMPDIR",
        strlen(path) > TMPDIR_MAX ? scratch_link_path(local->state, id).text : path, TRUE);
}

char **plan_own_environment(const Local *local, RunId id, const Ad *ad, bool has_disk)
{
    if (has_disk || transfer_rules(ad).is_wanted)
        return scratch_environment(local, id);
    if (ad && ad_bool(ad, NOTE_DESCRIBED, false))
        return g_environ_unsetenv(scratch_environment(local, id), "TMPDIR");
    return g_new0(char *, 1);
}

static void append_string(GByteArray *bytes, const char *string)
{
    if (!string)
        string = "";
    g_byte_array_append(bytes, (const guint8 *)string, (guint)strlen(string) + 1);
}

static bool sets_same_name(const char *const *variables, const char *variable)
{
    size_t length = strcspn(variable, "=") + 1;

    for (; variables && *variables; variables++) {
        if (strncmp(*variables, variable, length) == 0)
            return true;
    }
    return false;
}

/* Later layers override earlier ones. Returns the count. */
static guint32 append_environment(GByteArray *bytes, const char *const *const *layers, guint depth)
{
    guint32 count = 0;

    for (guint layer = 0; layer < depth; layer++) {
        for (const char *const *variable = layers[layer]; variable && *variable; variable++) {
            guint later = layer + 1;

            while (later < depth && !sets_same_name(layers[later], *variable))
                later++;
            if (later == depth) {
                append_string(bytes, *variable);
                count++;
            }
        }
    }
    return count;
}

static guint32 append_strings(GByteArray *bytes, char **strings)
{
    guint32 count = 0;

    for (; strings && strings[count]; count++)
        append_string(bytes, strings[count]);
    return count;
}

/* The soft limit, as far as the hard one allows. */
static void take_rlimit(struct rlimit *limit, const Ad *ad, const char *attribute)
{
    if (ad && ad_int(ad, attribute, G_MININT64) != G_MININT64)
        limit->rlim_cur = MIN((rlim_t)ad_int(ad, attribute, 0), limit->rlim_max);
}

static bool carries_on(const Ad *ad)
{
    return ad && (ad_int(ad, ATTR_NumCkpts, 0) > 0 || ad_bool(ad, ATTR_AppendOutput, false) ||
                  (!ad_bool(ad, ATTR_EraseOutputAndErrorOnRestart, true) &&
                   ad_string(ad, ATTR_VacateReason) &&
                   transfer_rules(ad).when == RETURN_ON_EXIT_OR_EVICT));
}

static void append_transfer(GByteArray *bytes, const Local *local, const Launch *launch)
{
    g_autofree char *scratch = absolute(local, run_path(SCRATCH_FOLDER, launch->run));
    g_autofree char *saved = absolute(local, job_folder_path(launch->run.job, SAVED_SUFFIX));

    append_string(bytes, ad_string(launch->ad, ATTR_TransferInput));
    append_string(bytes, ad_string(launch->ad, ATTR_TransferOutput));
    append_string(bytes, ad_string(launch->ad, ATTR_TransferOutputRemaps));
    append_string(bytes, ad_string(launch->ad, ATTR_OutputDestination));
    append_string(bytes, scratch);
    append_string(bytes, saved);
}

GByteArray *plan_encode(const Local *local, const Launch *launch, const Confinement *confinement,
                        RunFiles files)
{
    const Context *context = launch->context;
    TransferRules transfer = transfer_rules(launch->ad);
    g_auto(GStrv) own =
        plan_own_environment(local, launch->run, launch->ad, launch->limits.disk_kib > 0);
    const char *scratch = g_environ_getenv(own, "_CONDOR_SCRATCH_DIR");
    g_auto(Container) container = container_plan(launch, scratch);
    const char *const *layers[] = {(const char *const *)context->environment,
                                   (const char *const *)own, launch->environment,
                                   (const char *const *)container.environment};
    Order order = {
        .kind = ORDER_LAUNCH, .run = launch->run, .limits = launch->limits, .files = files};
    PlanHead head = {.confinement = *confinement,
                     .output_mib = local->output_mib,
                     .linger_us = local->linger_us,
                     .is_line = bash_line(launch->ad, launch->argv) != NULL,
                     .uid = context->uid,
                     .gid = context->gid,
                     .umask = context->umask,
                     .group_count = context->group_count,
                     .transfer = transfer,
                     .has_scratch = scratch,
                     .appends = carries_on(launch->ad)};
    GByteArray *bytes = g_byte_array_sized_new(8192);

    g_byte_array_set_size(bytes, sizeof order + sizeof head);
    g_byte_array_append(bytes, (const guint8 *)context->groups,
                        context->group_count * (guint)sizeof(gid_t));
    append_string(bytes, launch->directory);
    append_string(bytes, launch->in);
    append_string(bytes, launch->out);
    append_string(bytes, launch->err);
    append_string(bytes, launch->ad ? ad_string(launch->ad, ATTR_CallerSocket) : NULL);
    do
        append_string(bytes, launch->argv[head.argument_count++]);
    while (launch->argv[0] && launch->argv[head.argument_count]);
    head.variable_count = append_environment(bytes, layers, G_N_ELEMENTS(layers));
    if (transfer.is_wanted)
        append_transfer(bytes, local, launch);
    head.container_count = append_strings(bytes, container.command);
    head.needed_count = append_strings(bytes, container.needed);

    head.pids = plan_pids_limit(local, launch->run);
    head.cpu_share = plan_cpu_share(local, launch->run);
    head.cpu_share.cpus = launch->ad ? MAX(ad_int(launch->ad, ATTR_CpusProvisioned, 1), 1) : 1;
    memcpy(head.rlimits, context->rlimits, sizeof head.rlimits);
    take_rlimit(&head.rlimits[RLIMIT_STACK], launch->ad, ATTR_StackSize);
    take_rlimit(&head.rlimits[RLIMIT_CORE], launch->ad, ATTR_CoreSize);
    order.plan_bytes = bytes->len - sizeof order;
    memcpy(bytes->data, &order, sizeof order);
    memcpy(bytes->data + sizeof order, &head, sizeof head);
    return bytes;
}
