/* The scheduler's life: opening, ticking, reloading and closing. */
#include "sched/sched.h"

#include "conf/jobad.h"
#include "exec/account.h"
#include "sched/commit/large_submit.h"
#include "sched/commit/load.h"
#include "sched/commit/outcome.h"
#include "sched/commit/settle.h"
#include "sched/commit/transaction.h"
#include "sched/core/edit.h"
#include "sched/core/events.h"
#include "sched/core/index.h"
#include "sched/core/shared.h"
#include "sched/core/task.h"
#include "sched/dag/hooks.h"
#include "sched/match/group.h"
#include "sched/match/machine.h"
#include "sched/policy/after.h"
#include "sched/policy/retention.h"
#include "sched/pool/hooks.h"
#include "sched/run/run.h"
#include "sched/store/store.h"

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
    sched->match_again_us = SCHED_NEVER;
    sched->firm_reservations = g_array_new(FALSE, FALSE, sizeof(JobId));
    sched->defaults = jobad_new_defaults();
    ad_set_bool(sched->defaults, NOTE_GUESSED, true);
    shared_init(sched);
    index_init(sched);
    groups_init(sched);
    after_init(sched);
    events_init(sched);
    run_init(sched);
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
    g_array_unref(sched->signals);
    events_clear(sched);
    after_clear(sched);
    groups_clear(sched);
    index_clear(sched);
    machine_free(sched->machine);
    shared_clear(sched);
    ad_unref(sched->defaults);
    g_array_unref(sched->firm_reservations);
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

    opened->last_cluster = MAX(opened->last_cluster, setup->last_cluster);
    executor->listener = &outcome_listener;
    executor->listener_data = opened;
    batches_resume(opened);
    if (setup->pool)
        pool_open(opened, setup->pool, &outcome_listener);
    run_adopt_all(opened);
    executor->ops->sweep(executor);
    if (setup->pool)
        pool_executor(setup->pool)->ops->sweep(pool_executor(setup->pool));
    /* A full disk must not keep people from reading their queue. */
    opened->is_opening = true;
    transaction_flush(opened, NULL);
    opened->is_opening = false;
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
    if (sched->match_again_us <= sched_now_us(sched)) {
        sched->match_again_us = SCHED_NEVER;
        sched->match_due = true;
    }
    retention_apply(sched);
    tasks_step(sched);
    transaction_flush(sched, NULL);
}

const Config *sched_config(const Sched *sched)
{
    return sched->config;
}

bool sched_is_administrator(const Sched *sched, uid_t user)
{
    if (user == 0 || user == sched->daemon_owner)
        return true;

    const Account *account = account_of(user);
    for (char **name = sched->config->administrators; account && *name; name++)
        if (**name == '@' ? g_strv_contains((const char *const *)account->groups, *name)
                          : strcmp(*name, account->name) == 0)
            return true;
    return false;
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
    settle_all_soon(sched);
    transaction_flush(sched, NULL);
    return 0;
}
