#include "fs/view/status.h"

#include <unistd.h>

#include "conf/attributes.h"
#include "conf/size.h"
#include "conf/text.h"
#include "exec/account.h"
#include "exec/logout.h"
#include "exec/pool/pool.h"
#include "fs/notify/notices.h"
#include "fs/tree/tree.h"
#include "sched/control.h"
#include "sched/queue.h"
#include "sched/slot.h"

/* What the jobs that have a slot come to. */
typedef struct {
    gint64 cpus;
    gint64 gpus;
    gint64 charged_mib;
    gint64 peak_mib;
} Claimed;

static Claimed sum_claimed(Sched *sched)
{
    g_autoptr(GPtrArray) jobs = slot_holders(sched);
    Claimed sum = {0};

    for (guint i = 0; i < jobs->len; i++) {
        const Ad *ad = job_ad(jobs->pdata[i]);

        sum.cpus += ad_int(ad, ATTR_CpusProvisioned, 0);
        sum.gpus += ad_int(ad, ATTR_GPUsProvisioned, 0);
        sum.charged_mib += job_charge_mib(jobs->pdata[i]);
        sum.peak_mib += ad_int(ad, ATTR_MemoryUsage, 0);
    }
    return sum;
}

static const ExecFacts *facts_of(const Call *call)
{
    Executor *executor = call->tree->setup.executor;

    return executor->ops->facts(executor);
}

static gint64 total(const Call *call, MachineSize size)
{
    if (call->tree->setup.pool)
        return pool_total(call->tree->setup.pool,
                          size == SIZE_CPUS ? ATTR_TotalCpus : ATTR_TotalMemory);
    return machine_size(call->sched, size);
}

static gint64 count_gpus(const Call *call)
{
    const Config *config = sched_config(call->sched);

    if (call->tree->setup.pool)
        return pool_total(call->tree->setup.pool, ATTR_TotalGPUs);
    for (guint i = 0; i < config->resources->len; i++) {
        const ResourceConfig *resource = &g_array_index(config->resources, ResourceConfig, i);
        if (g_ascii_strcasecmp(resource->name, ATTR_GPUs) == 0)
            return g_strv_length(resource->ids);
    }
    return 0;
}

static void print_text(GString *out, const char *key, const char *value)
{
    text_append_line(g_string_append(out, key), " ", value);
}

static void print_number(GString *out, const char *key, gint64 value)
{
    g_string_append_printf(out, "%s %" G_GINT64_FORMAT "\n", key, value);
}

static void print_pause(GString *out, Pause pause)
{
    print_text(out, "paused", pause.has_begun ? "yes" : "no");
    if (pause.is_set)
        print_number(out, "paused_from", pause.from_s);
    if (*pause.reason)
        print_text(out, "paused_reason", pause.reason);
}

int status_show(const Call *call, GString *out, GError **error G_GNUC_UNUSED)
{
    const Tree *tree = call->tree;
    Claimed claimed = sum_claimed(call->sched);
    g_autofree char *lending_advice = queue_lending_advice(call->sched);

    print_text(out, "version", JOBFS_VERSION);
    print_number(out, "pid", getpid());
    print_number(out, "notifier_pid", notices_notifier_pid(tree->notices));
    print_number(out, "started", tree->started_us / G_USEC_PER_SEC);
    print_text(out, "mount_point", tree->setup.mount_path);
    print_text(out, "state_directory", tree->setup.state_directory);
    print_text(out, "shared", tree->setup.shared ? "yes" : "no");
    print_text(out, "enforce", facts_of(call)->method);
    print_text(out, "enforce_reason", facts_of(call)->reason);
    print_text(out, "parking", facts_of(call)->parking ?: "none");
    print_text(out, "parking_reason",
               facts_of(call)->parking_reason ?: "there is neither swap nor criu");
    print_number(out, "cpus", total(call, SIZE_CPUS));
    print_number(out, "cpus_claimed", claimed.cpus);
    print_number(out, "memory_mib", total(call, SIZE_MEMORY));
    print_number(out, "memory_claimed_mib", claimed.charged_mib);
    print_number(out, "memory_lent_mib", queue_lent_mib(call->sched));
    if (lending_advice)
        print_text(out, "lending_advice", lending_advice);
    print_number(out, "gpus", count_gpus(call));
    print_number(out, "gpus_claimed", claimed.gpus);
    for (JobState state = 0; state < JOB_STATE_COUNT; state++)
        print_number(out, job_state_name(state), queue_count(call->sched, state));
    print_pause(out, queue_pause(call->sched));
    print_number(out, "last_event", (gint64)queue_last_event(call->sched));
    print_number(out, "inodes", g_hash_table_size(tree->nodes));
    print_number(out, "open_files", g_hash_table_size(tree->handles));
    print_number(out, "pending_notices", notices_pending(tree->notices));
    if (sched_store_problem(call->sched))
        print_text(out, "store_problem", sched_store_problem(call->sched));
    if (accounts_warning())
        print_text(out, "administrators_problem", accounts_warning());
    if (logout_problem())
        print_text(out, "logout_problem", logout_problem());
    if (tree->setup.pool)
        pool_print_status(tree->setup.pool, out);
    return 0;
}

static void describe(GString *out, const char *name, const char *help)
{
    g_string_append_printf(out, "# HELP %s %s\n# TYPE %s %s\n", name, help, name,
                           g_str_has_suffix(name, "_total") ? "counter" : "gauge");
}

int metrics_show(const Call *call, GString *out, GError **error G_GNUC_UNUSED)
{
    g_autoptr(GPtrArray) slots = slot_names(call->sched);
    Claimed claimed = sum_claimed(call->sched);
    const struct {
        const char *name;
        const char *help;
        gint64 value;
    } metrics[] = {
        {"jobfs_slots", "Slots, dynamic ones included.", slots->len},
        {"jobfs_cpus", "CPUs of the machine.", total(call, SIZE_CPUS)},
        {"jobfs_cpus_claimed", "CPUs given to jobs.", claimed.cpus},
        {"jobfs_gpus", "GPUs of the machine.", count_gpus(call)},
        {"jobfs_gpus_claimed", "GPUs given to jobs.", claimed.gpus},
        {"jobfs_memory_bytes", "Memory of the machine.", total(call, SIZE_MEMORY) * MIB},
        {"jobfs_memory_claimed_bytes", "Memory given to jobs.", claimed.charged_mib * MIB},
        {"jobfs_memory_usage_bytes", "The sum of the peaks of the jobs that have a slot.",
         claimed.peak_mib * MIB},
        {"jobfs_paused", "1 while the queue is paused or drained.",
         queue_pause(call->sched).has_begun},
        {"jobfs_events_total", "Events so far.", (gint64)queue_last_event(call->sched)},
        {"jobfs_open_files", "Open files of the tree.", g_hash_table_size(call->tree->handles)},
        {"jobfs_store_failing", "1 while changes cannot be stored.",
         sched_store_problem(call->sched) != NULL},
        {"jobfs_start_time_seconds", "When the daemon started.",
         call->tree->started_us / G_USEC_PER_SEC},
    };

    describe(out, "jobfs_jobs", "Jobs in the queue, by state.");
    for (JobState state = 0; state < JOB_STATE_COUNT; state++)
        g_string_append_printf(out, "jobfs_jobs{state=\"%s\"} %u\n", job_state_name(state),
                               queue_count(call->sched, state));
    for (guint i = 0; i < G_N_ELEMENTS(metrics); i++) {
        describe(out, metrics[i].name, metrics[i].help);
        print_number(out, metrics[i].name, metrics[i].value);
    }
    return 0;
}
