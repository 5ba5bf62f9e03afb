/* The scheduler's life: opening, ticking, reloading and closing. */
#include "sched/sched.h"

#include "exec/account.h"
#include "sched/commit/commit.h"
#include "sched/commit/dag_runner.h"
#include "sched/commit/machine_size.h"
#include "sched/core/batch.h"
#include "sched/core/edit.h"
#include "sched/core/events.h"
#include "sched/core/hooks.h"
#include "sched/core/index.h"
#include "sched/core/settings.h"
#include "sched/core/shared.h"
#include "sched/core/task.h"
#include "sched/dag/hooks.h"
#include "sched/match/claim.h"
#include "sched/match/fit.h"
#include "sched/match/group.h"
#include "sched/match/limit.h"
#include "sched/match/machine.h"
#include "sched/match/match.h"
#include "sched/policy/after.h"
#include "sched/policy/memory.h"
#include "sched/policy/request.h"
#include "sched/policy/retention.h"
#include "sched/pool/hooks.h"
#include "sched/run/report.h"
#include "sched/run/run.h"
#include "sched/store/store.h"
#include "sched/why/idle.h"

static void reindex(Job *job)
{
    claim_reindex(job);
    limits_reindex(job);
    after_reindex(job);
    batch_reindex(job);
}

static void unindex(Job *job)
{
    group_leave(job);
    retention_leave(job);
}

static void owner_resumed(Sched *sched)
{
    after_resume(sched);
    sched->matcher->is_due = true;
}

static void free_job(void *job)
{
    claim_free(((Job *)job)->claim);
    run_free(((Job *)job)->run);
    job_free(job);
}

static const Hooks hooks = {
    .reindex = reindex,
    .unindex = unindex,
    .before_state_change = after_note_rerun,
    .give_up_claim = claim_give_up,
    .owner_resumed = owner_resumed,
    .free_job = free_job,
    .refresh_request = request_refresh,
    .return_mib = grow_return_mib,
    .is_needed = dag_needs,
    .before_drop = dag_before_drop,
    .before_order = dag_before_order,
    .after_order = dag_after_order,
    .wake_runner = runner_wake,
    .abandon_runner = runner_abandon,
    .free_runner = runner_free,
};

static Executor *local_executor(const Sched *sched)
{
    return sched->executor;
}

static void local_queue(Job *job, bool may_start)
{
    (may_start ? group_join : group_leave)(job);
}

static gint64 local_memory_mib(const Job *job)
{
    return job_sched(job)->machine->total.of[RESOURCE_MEMORY];
}

static const Placement on_this_machine = {
    .executor = local_executor,
    .queue = local_queue,
    .pass = match_pass,
    .largest_slot_mib = fit_largest_slot_mib,
    .largest_machine_mib = local_memory_mib,
    .largest_machine_name = "This machine",
    .resize = resize_in_place,
    .slot_ad = claim_slot_ad,
    .never_starts = idle_never_starts,
    .needs_person = idle_needs_person,
    .describe_idle = idle_describe,
    .explain_idle = idle_explain,
    .explain_idle_briefly = idle_explain_briefly,
    .say_obstacles = idle_say_obstacles,
    .explain_running = why_explain_running,
};

static const Placement in_pool = {
    .executor = pool_executor_of,
    .is_remote = true,
    .queue = pool_queue,
    .pass = pool_pass,
    .needs_sync = pool_needs_sync,
    .steer = pool_steer,
    .machines = pool_machines,
    .check_order = pool_check_order,
    .check_edit = pool_check_edit,
    .largest_slot_mib = pool_largest_mib,
    .largest_machine_mib = pool_largest_mib,
    .room_mib = pool_room_mib,
    .largest_machine_name = "The pool's largest machine",
    /* An engine counts a job's libraries too, and cannot grow a job: it kills it. */
    .headroom_mib = 32,
    .headroom_percent = 25,
    .resize = pool_resize,
    .slot_ad = pool_claim_ad,
    .never_starts = pool_never_starts,
    .needs_person = pool_never_starts,
    .describe_idle = pool_describe_idle,
    .explain_idle = pool_explain_idle,
    .explain_idle_briefly = pool_explain_idle_briefly,
    .say_obstacles = pool_say_obstacles,
    .explain_running = pool_explain_running,
    .explain_more = pool_explain_engine,
};

static void save_estimate(const char *key, const char *record, void *data)
{
    g_autofree char *name = g_strconcat(RECORD_ESTIMATE, key, NULL);

    transaction_put_statistic(data, name, record);
}

static Sched *sched_new(const SchedSetup *setup)
{
    Sched *sched = g_new0(Sched, 1);

    sched->config = setup->config;
    sched->executor = setup->executor;
    sched->clock = clock_new(setup->clock);
    sched->mount_path = g_strdup(setup->mount_path);
    sched->daemon_owner = setup->daemon_owner;
    sched->estimator = estimator_new(save_estimate, sched);
    sched->hooks = &hooks;
    sched->placements[0] = &on_this_machine;
    shared_init(sched);
    settings_init(sched);
    index_init(sched);
    batches_init(sched);
    match_init(sched);
    report_init(sched);
    retention_init(sched);
    after_init(sched);
    events_init(sched);
    transaction_init(sched);
    dags_init(sched);
    return sched;
}

static void sched_free(Sched *sched)
{
    tasks_clear(sched);
    pool_close(sched);
    dags_clear(sched);
    transaction_clear(sched);
    events_clear(sched);
    after_clear(sched);
    retention_clear(sched);
    report_clear(sched);
    match_clear(sched);
    batches_clear(sched);
    index_clear(sched);
    settings_clear(sched);
    machine_free(sched->machine);
    shared_clear(sched);
    estimator_free(sched->estimator);
    store_close(sched->store);
    config_free(sched->config);
    g_free(sched->mount_path);
    g_free(sched);
}

static gboolean on_store_failure(void *sched)
{
    transaction_flush_soon(sched);
    return G_SOURCE_REMOVE;
}

int sched_open(const SchedSetup *setup, Sched **sched, GError **error)
{
    account_load(setup->daemon_owner);

    Sched *opened = sched_new(setup);
    Executor *executor = setup->executor;
    int result = machine_new(opened->config, executor, &opened->machine, error);
    StoreSetup store = {setup->store_path, setup->store_was_used, setup->claim_path,
                        on_store_failure, opened};

    if (result == 0)
        result = store_open(&store, &opened->store, error);
    if (result == 0)
        result = sched_load(opened, error);
    if (result == 0)
        result = dags_load(opened, error);
    if (result < 0) {
        sched_free(opened);
        return result;
    }

    opened->transaction->last_cluster = MAX(opened->transaction->last_cluster, setup->last_cluster);
    report_catch_up(opened);
    executor->listener = &outcome_listener;
    executor->listener_data = opened;
    batches_count_loaded(opened);
    machine_follow_size(opened);
    large_submits_resume(opened);
    if (setup->pool) {
        opened->placements[0] = &in_pool;
        opened->placements[1] = &on_this_machine;
        pool_open(opened, setup->pool, &outcome_listener);
    }
    run_adopt_all(opened);
    for (const Placement *const *each = opened->placements; *each; each++)
        (*each)->executor(opened)->ops->sweep((*each)->executor(opened));
    transaction_flush_loaded(opened);
    *sched = opened;
    return 0;
}

void sched_close(Sched *sched)
{
    if (!sched)
        return;
    /* What is pending came from the executor or the clock, and will come again. */
    clock_wake_at(sched, SCHED_NEVER);
    transaction_save_extras(sched);
    sched_free(sched);
}

void sched_tick(Sched *sched)
{
    timers_fire(sched);
    if (sched->matcher->again_us <= sched_now_us(sched)) {
        sched->matcher->again_us = SCHED_NEVER;
        sched->matcher->is_due = true;
    }
    retention_apply(sched);
    tasks_step(sched);
    transaction_flush(sched, NULL);
}

void sched_commit_reports(Sched *sched)
{
    /* A failing store is tried again on its own beat. */
    if (sched->transaction->unsettled->len > 0 && !sched->transaction->problem)
        transaction_flush(sched, NULL);
}

const Config *sched_config(const Sched *sched)
{
    return sched->config;
}

int sched_reload(Sched *sched, uid_t user, Config *config, GError **error)
{
    g_autoptr(Config) owned = config;
    Machine *machine = NULL;

    if (!sched_is_administrator(sched, user))
        return refuse(error, EACCES, "only an administrator may reload the configuration");

    int result = transaction_flush(sched, error);
    if (result == 0)
        result = machine_new(config, sched->executor, &machine, error);
    if (result == 0)
        result = sched->executor->ops->configure(sched->executor, config, error);
    if (result < 0) {
        machine_free(machine);
        return result;
    }

    if (sched->pool)
        pool_executor_of(sched)->ops->configure(pool_executor_of(sched), config, NULL);
    config_free(sched->config);
    sched->config = g_steal_pointer(&owned);
    machine_replace(sched, machine);
    machine_follow_size(sched);
    limits_changed(sched, false);
    settle_all_soon(sched);
    transaction_flush(sched, NULL);
    return 0;
}
