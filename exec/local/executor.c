/* The table of operations for this machine, and the choice of enforcement. */
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "conf/attributes.h"
#include "conf/refusal.h"
#include "exec/keeper/cgroup.h"
#include "exec/keeper/earlier.h"
#include "exec/keeper/output.h"
#include "exec/keeper/system.h"
#include "exec/local/local.h"

static Local *local_of(Executor *executor)
{
    return (Local *)executor;
}

static const char *method_name(Enforcement enforcement, CgroupVersion version)
{
    if (enforcement != ENFORCE_CGROUP)
        return enforcement_name(enforcement);
    return version == CGROUP_V1 ? "cgroup v1" : "cgroup v2";
}

static const ExecFacts *local_facts(Executor *executor)
{
    parking_refresh(local_of(executor));
    return &local_of(executor)->facts;
}

static int local_configure(Executor *executor, const Config *config, GError **error)
{
    Local *local = local_of(executor);
    Enforcement enforcement = config->enforce;
    g_autoptr(GError) obstacle = NULL;
    char *reason;

    if (enforcement != ENFORCE_AUTO && enforcement != ENFORCE_CGROUP) {
        reason = g_strdup("memory.enforce asks for it");
    } else if (base_cgroup_claim(&local->base_cgroup, &obstacle) == 0) {
        enforcement = ENFORCE_CGROUP;
        reason = g_strdup_printf("each job gets a cgroup in %s", local->base_cgroup.path);
    } else if (enforcement == ENFORCE_AUTO) {
        enforcement = ENFORCE_POLL;
        reason = g_strdup(obstacle->message);
    } else {
        return refuse_with_cure(error, obstacle->code,
                                "start jobfs in a delegated cgroup, or set memory.enforce to "
                                "\"auto\" or \"poll\"",
                                "memory.enforce is \"cgroup\", but %s", obstacle->message);
    }
    g_free(local->reason);
    local->reason = reason;
    local->facts = (ExecFacts){.enforcement = enforcement,
                               .method = method_name(enforcement, local->base_cgroup.version),
                               .reason = reason,
                               .machine = local->machine};
    local->max_processes = base_cgroup_process_limit(
        &local->base_cgroup, enforcement == ENFORCE_CGROUP, config->max_processes);
    parking_configure(local, config);
    local->output_mib = config->job_output_mib;
    local->linger_us = config->linger_time_s * G_USEC_PER_SEC;
    local->machine_kib =
        (config->memory_mib ? config->memory_mib : ad_int(local->machine, ATTR_TotalMemory, 0)) *
        1024;
    return 0;
}

static void local_start(Executor *executor, const Launch *launch)
{
    output_set_aside(local_of(executor)->state, job_folder_path(launch->run.job, SAVED_SUFFIX),
                     launch->context->uid);
    run_start(local_of(executor), launch);
}

static void local_adopt(Executor *executor, RunId id)
{
    run_adopt(local_of(executor), id);
}

static void local_sweep(Executor *executor)
{
    state_sweep(local_of(executor));
}

static void give_order(Executor *executor, Order order)
{
    run_order(run_find(local_of(executor), order.run), &order);
}

static void local_set_limits(Executor *executor, RunId id, const Limits *limits)
{
    Run *run = run_find(local_of(executor), id);

    if (!run)
        return;
    run->limits = *limits;
    run->has_ordered_limits = true;
    run_order(run, &(Order){.kind = ORDER_LIMITS, .run = id, .limits = *limits});
}

static void local_set_suspended(Executor *executor, RunId id, bool suspended)
{
    give_order(executor, (Order){.kind = suspended ? ORDER_SUSPEND : ORDER_CONTINUE, .run = id});
}

static void local_signal(Executor *executor, RunId id, int signal)
{
    give_order(executor, (Order){.kind = ORDER_SIGNAL, .run = id, .signal = signal});
}

static void local_stop(Executor *executor, RunId id, int signal, gint64 grace_us)
{
    give_order(executor,
               (Order){.kind = ORDER_STOP, .run = id, .signal = signal, .grace_us = grace_us});
}

static void local_set_deadline(Executor *executor, RunId id, const Deadline *deadline)
{
    Order order = {.kind = ORDER_DEADLINE, .run = id, .deadline_us = NEVER};

    if (deadline) {
        order.deadline_us = clock_us(CLOCK_BOOTTIME) + deadline->left_us;
        order.signal = deadline->signal;
        order.grace_us = deadline->grace_us;
    }
    give_order(executor, order);
}

static HostLoad local_host_load(Executor *executor)
{
    return host_load_read(local_of(executor));
}

static void local_set_expendable(Executor *executor, RunId id, bool expendable)
{
    give_order(executor,
               (Order){.kind = expendable ? ORDER_EXPENDABLE : ORDER_NOT_EXPENDABLE, .run = id});
}

static void local_set_parked(Executor *executor, RunId id, ParkOrder order)
{
    parking_order(run_find(local_of(executor), id), order);
}

static gint64 local_parkable_mib(Executor *executor)
{
    return parking_room_mib(local_of(executor));
}

static RunStatus local_status(Executor *executor, RunId id)
{
    return run_inspect(local_of(executor), id);
}

static void local_forget(Executor *executor, RunId id)
{
    if (!run_find(local_of(executor), id))
        run_files_release(local_of(executor)->run_files, id);
}

static void print_number(GString *out, const char *key, gint64 number)
{
    if (number > 0)
        g_string_append_printf(out, "%s %" G_GINT64_FORMAT "\n", key, number);
}

static void local_print_limits(Executor *executor, RunId id, GString *out)
{
    const Run *run = run_find(local_of(executor), id);

    if (!run || !run->cgroup)
        return;
    g_string_append_printf(out, "enforce %s\n", method_name(run->enforcement, run->version));
    print_number(out, "memory_mib", run->limits.memory_mib);
    print_number(out, "lent_above_mib", run->limits.pause_mib);
    if (run->enforcement != ENFORCE_NONE)
        g_string_append_printf(out, "at_limit %s\n",
                               run->limits.at_limit == AT_LIMIT_KILL ? "kill" : "pause");
    if (run->enforcement != ENFORCE_NONE && run->limits.at_limit == AT_LIMIT_PAUSE)
        print_number(out, "oom_score_adj_over_limit", OOM_FIRST_TO_GO);
    print_number(out, "disk_kib", run->limits.disk_kib);
    print_number(out, "max_processes", run->max_processes);
    if (run->enforcement == ENFORCE_RLIMIT)
        print_number(out, "address_space_mib", run->limits.memory_mib);
    if (run->enforcement == ENFORCE_CGROUP) {
        g_string_append_printf(out, "cgroup %s\n", run->cgroup);
        print_number(out, "backstop_mib", cgroup_hard_limit_at(run->version, run->cgroup) / 1024);
    }
}

static char **local_own_environment(Executor *executor, RunId id, const Ad *ad)
{
    const Local *local = local_of(executor);
    const Run *run = run_find(local, id);
    bool has_scratch = run ? run->has_scratch : ad && ad_int(ad, ATTR_RequestDisk, 0) > 0;

    return plan_own_environment(local, id, ad, has_scratch);
}

static char *local_kept_output(Executor *executor, JobId job, Stream stream, uid_t owner)
{
    const Local *local = local_of(executor);
    const Run *run = run_of_job(local, job);
    const RunFiles *files = run ? run_files_find(local->run_files, run->id) : NULL;
    RunPath path = output_path(job, stream);

    output_set_aside(local->state, path, owner);
    int fd = output_create(local->state, files ? output_staged_path(*files, stream) : path, owner,
                           O_RDONLY | O_NONBLOCK);

    if (fd >= 0)
        close(fd);
    if (files) {
        /* The keeper may just have left the file for the next run. */
        run_files_end_reuse(local->run_files, run->id);
        output_publish(&(Output){local->state, job, *files, stream});
    }
    return g_build_filename(local->state_directory, path.text, NULL);
}

static void local_set_output_aside(Executor *executor, const Launch *launch)
{
    int state = local_of(executor)->state;

    earlier_set_aside(state, launch->run, STREAM_OUT, launch->context->uid, launch->out != NULL);
    earlier_set_aside(state, launch->run, STREAM_ERR, launch->context->uid, launch->err != NULL);
}

static char *local_earlier_output(Executor *executor, RunId id, Stream stream)
{
    const Local *local = local_of(executor);
    RunPath path = earlier_path(id, stream);
    struct stat status;

    if (fstatat(local->state, path.text, &status, 0) != 0 || status.st_size == 0)
        return NULL;
    return g_build_filename(local->state_directory, path.text, NULL);
}

static gint64 local_kept_output_bytes(Executor *executor, JobId job)
{
    gint64 bytes = earlier_measure(local_of(executor)->state, job);
    struct stat status;

    for (Stream stream = STREAM_OUT; stream <= STREAM_ERR; stream++) {
        if (fstatat(local_of(executor)->state, output_path(job, stream).text, &status, 0) == 0)
            bytes += status.st_size;
    }
    return bytes;
}

/* In the background, since it may be large. */
static void discard_folder(const Local *local, RunPath path)
{
    /* Root needs no permission, and for anyone else the job was their own. */
    char *script = geteuid() == 0 ? "rm -rf --one-file-system \"$0\""
                                  : "chmod -R u+rwx \"$0\"; rm -rf --one-file-system \"$0\"";
    char *argv[] = {"/bin/sh", "-c", script, path.text, NULL};

    if (faccessat(local->state, path.text, F_OK, 0) == 0)
        g_spawn_async(local->state_directory, argv, NULL, G_SPAWN_DEFAULT, NULL, NULL, NULL, NULL);
}

static void local_discard_output(Executor *executor, JobId job)
{
    earlier_discard(local_of(executor)->state, job);
    discard_folder(local_of(executor), job_folder_path(job, KEPT_SUFFIX));
    discard_folder(local_of(executor), job_folder_path(job, SAVED_SUFFIX));
    for (Stream stream = STREAM_OUT; stream <= STREAM_ERR; stream++)
        unlinkat(local_of(executor)->state, output_path(job, stream).text, 0);
}

static void local_free(Executor *executor)
{
    Local *local = local_of(executor);

    g_clear_handle_id(&local->parking.probe, g_source_remove);
    keepers_free(local->keepers);
    if (local->cgroup_prefix)
        state_sweep_cgroups(local);
    runs_clear(local);
    run_files_free(local->run_files);
    base_cgroup_clear(&local->base_cgroup);
    if (local->state >= 0)
        close(local->state);
    ad_unref(local->machine);
    g_free(local->reason);
    g_free(local->cgroup_prefix);
    g_free(local->state_directory);
    g_free(local);
}

static const ExecOps local_ops = {
    .facts = local_facts,
    .configure = local_configure,
    .start = local_start,
    .adopt = local_adopt,
    .sweep = local_sweep,
    .set_limits = local_set_limits,
    .set_suspended = local_set_suspended,
    .signal = local_signal,
    .stop = local_stop,
    .set_deadline = local_set_deadline,
    .host_load = local_host_load,
    .set_expendable = local_set_expendable,
    .set_parked = local_set_parked,
    .parkable_mib = local_parkable_mib,
    .status = local_status,
    .forget = local_forget,
    .print_limits = local_print_limits,
    .own_environment = local_own_environment,
    .kept_output = local_kept_output,
    .set_output_aside = local_set_output_aside,
    .earlier_output = local_earlier_output,
    .kept_output_bytes = local_kept_output_bytes,
    .discard_output = local_discard_output,
    .free = local_free,
};

int executor_new_local(const Config *config, const char *state_directory, Executor **executor,
                       GError **error)
{
    Local *local = g_new(Local, 1);

    *local = (Local){
        .base.ops = &local_ops,
        .state_directory = g_strdup(state_directory),
    };
    runs_init(local);
    base_cgroup_find(&local->base_cgroup);
    local->machine = machine_describe(&local->base_cgroup, state_directory);

    int result = state_open(local, error);
    if (result == 0 && access("/proc/thread-self/children", R_OK) != 0)
        result = refuse(error, ENOTSUP,
                        "cannot follow jobs' processes: this kernel lacks CONFIG_PROC_CHILDREN");
    if (result == 0)
        result = local_configure(&local->base, config, error);
    if (result == 0)
        result = keepers_new(state_directory, run_hear, &local->keepers, error);
    if (result == 0)
        *executor = &local->base;
    else
        local_free(&local->base);
    return result;
}
