#include "tests/support/simulation.h"

#include <glib/gstdio.h>
#include <unistd.h>

#include "sched/slot.h"

#define START_US (G_GINT64_CONSTANT(1700000000) * G_USEC_PER_SEC)
#define ROUNDS_MAX 10000

static gint64 now_us(void *sim)
{
    return ((Simulation *)sim)->now_us;
}

static gint64 date_us(void *sim)
{
    return now_us(sim) + ((Simulation *)sim)->step_us;
}

static void wake_at(void *sim, gint64 time_us)
{
    ((Simulation *)sim)->wake_us = time_us;
}

static Config *parse(const char *text)
{
    g_autoptr(GError) error = NULL;
    Config *config;

    if (config_parse(text, "simulated.conf", &config, &error) < 0)
        g_error("%s in %s", error->message, text);
    return config;
}

static void open_scheduler(Simulation *sim)
{
    g_autofree char *store =
        sim->directory ? g_build_filename(sim->directory, "store", NULL) : NULL;
    g_autoptr(GError) error = NULL;
    SchedSetup setup = {.store_path = store,
                        .mount_path = "/q",
                        .daemon_owner = SIM_ADMINISTRATOR,
                        .config = parse(sim->config),
                        .executor = &sim->executor,
                        .clock = {date_us, now_us, wake_at, sim, sim->boot ?: "first"}};

    if (sim->engine &&
        pool_new(sim->engine, setup.config, sim->directory, &sim->executor, &sim->pool, &error) < 0)
        g_error("%s", error->message);
    setup.pool = sim->pool;
    if (sched_open(&setup, &sim->sched, &error) < 0)
        g_error("%s", error->message);
    sim_settle(sim);
}

static Simulation *create(const char *config, char *directory, const Engine *engine)
{
    Simulation *sim = g_new0(Simulation, 1);
    Ad *host;

    ad_parse("[Machine = \"sim\"; Arch = \"X86_64\"; OpSys = \"LINUX\"; TotalCpus = 4;"
             " TotalMemory = 4096; TotalDisk = 1000000]",
             &host, NULL);
    sim->executor.ops = &sim_executor_ops;
    sim->facts = (ExecFacts){.enforcement = ENFORCE_CGROUP, .machine = host};
    sim->config = g_strdup(config);
    sim->directory = directory;
    sim->engine = engine;
    sim->now_us = START_US;
    sim->wake_us = SCHED_NEVER;
    sim->runs = g_ptr_array_new_with_free_func(sim_run_free);
    sim->started = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    sim->curves =
        g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, (GDestroyNotify)g_array_unref);
    open_scheduler(sim);
    return sim;
}

Simulation *sim_new(const char *config)
{
    return create(config, NULL, NULL);
}

Simulation *sim_new_pooled(const char *config, const Engine *engine)
{
    char *directory = g_dir_make_tmp("jobfs-simulation.XXXXXX", NULL);

    g_assert_nonnull(directory);
    return create(config, directory, engine);
}

Simulation *sim_new_stored(const char *config)
{
    return sim_new_pooled(config, NULL);
}

static void remove_store(const char *directory)
{
    g_autoptr(GDir) files = g_dir_open(directory, 0, NULL);

    for (const char *name; (name = g_dir_read_name(files));) {
        g_autofree char *path = g_build_filename(directory, name, NULL);
        if (g_unlink(path) < 0)
            remove_store(path);
    }
    g_rmdir(directory);
}

void sim_free(Simulation *sim)
{
    sched_close(sim->sched);
    g_clear_pointer(&sim->pool, pool_free);
    if (sim->directory)
        remove_store(sim->directory);
    ad_unref((Ad *)sim->facts.machine);
    g_ptr_array_unref(sim->runs);
    g_hash_table_destroy(sim->started);
    g_hash_table_destroy(sim->curves);
    g_free(sim->directory);
    g_free(sim->config);
    g_free(sim);
}

void sim_restart(Simulation *sim)
{
    sched_close(sim->sched);
    g_clear_pointer(&sim->pool, pool_free);
    open_scheduler(sim);
}

int sim_reload(Simulation *sim, const char *config)
{
    int result = sched_reload(sim->sched, SIM_ADMINISTRATOR, parse(config), NULL);

    if (result == 0) {
        g_free(sim->config);
        sim->config = g_strdup(config);
    }
    sim_settle(sim);
    return result;
}

static SimRun *first_due(const Simulation *sim)
{
    SimRun *first = NULL;
    gint64 first_us = SCHED_NEVER;

    for (guint i = 0; i < sim->runs->len; i++) {
        gint64 due_us = sim_run_due_us(sim, sim->runs->pdata[i]);
        if (due_us < first_us) {
            first = sim->runs->pdata[i];
            first_us = due_us;
        }
    }
    return first;
}

void sim_settle(Simulation *sim)
{
    for (guint round = 0; round < ROUNDS_MAX; round++) {
        SimRun *run = first_due(sim);
        if (run && sim_run_due_us(sim, run) <= sim->now_us) {
            sim_run_act(sim, run);
        } else if (sim->wake_us <= sim->now_us) {
            sim->wake_us = SCHED_NEVER;
            sched_tick(sim->sched);
        } else {
            return;
        }
    }
    g_error("the scheduler does not come to rest");
}

bool sim_advance(Simulation *sim, gint64 until_us)
{
    const SimRun *run = first_due(sim);
    gint64 due_us = MIN(sim->wake_us, run ? sim_run_due_us(sim, run) : SCHED_NEVER);
    gint64 next_us = MAX(MIN(due_us, until_us), sim->now_us);

    if (next_us == SCHED_NEVER)
        return false;
    for (guint i = 0; i < sim->runs->len; i++)
        sim_run_work(sim->runs->pdata[i], next_us - sim->now_us);
    sim->now_us = next_us;
    sim_settle(sim);
    return due_us <= until_us;
}

void sim_pass(Simulation *sim, gint64 seconds)
{
    gint64 until_us = sim->now_us + seconds * G_USEC_PER_SEC;

    while (sim_advance(sim, until_us))
        continue;
}

int sim_add(Simulation *sim, uid_t user, const char *words, Job **job)
{
    static const char *const environment[] = {"PATH=/bin", NULL};
    g_autoptr(Context) context =
        context_with_environment(&(Context){.uid = user, .gid = user}, environment);
    g_autofree char *line = g_strconcat(words, " work", NULL);

    return queue_add_line(sim->sched, &(Origin){.context = context, .directory = "/"}, line, NULL,
                          job, NULL);
}

static void begin(Simulation *sim)
{
    if (sched_begin(sim->sched, NULL) < 0)
        g_error("%s", sched_store_problem(sim->sched));
}

static int finish(Simulation *sim, int result)
{
    result = sched_finish(sim->sched, result, NULL);
    sim_settle(sim);
    return result;
}

Job *sim_submit(Simulation *sim, uid_t user, const char *format, ...)
{
    va_list values;
    Job *job;

    va_start(values, format);
    g_autofree char *words = g_strdup_vprintf(format, values);
    va_end(values);
    begin(sim);
    if (finish(sim, sim_add(sim, user, words, &job)) < 0)
        g_error("refused: %s", words);
    return job;
}

int sim_order(Simulation *sim, Job *job, const char *line)
{
    begin(sim);
    return finish(sim, job_order(sim->sched, job_owner(job), job, line, NULL));
}

int sim_write(Simulation *sim, Job *job, const char *name, const char *text)
{
    begin(sim);
    return finish(sim, job_attribute_write(sim->sched, job_owner(job), job, name, text, NULL));
}

int sim_queue_order(Simulation *sim, const char *line)
{
    begin(sim);
    return finish(sim, queue_order(sim->sched, SIM_ADMINISTRATOR, line, &(gint){G_MAXINT}, NULL));
}

int sim_slot_order(Simulation *sim, const char *slot, const char *line)
{
    begin(sim);
    return finish(sim, slot_order(sim->sched, SIM_ADMINISTRATOR, slot, line, NULL));
}

int sim_slot_write(Simulation *sim, const char *slot, const char *name, const char *text)
{
    begin(sim);
    return finish(sim, slot_attribute_write(sim->sched, SIM_ADMINISTRATOR, slot, name, text, NULL));
}

gint64 sim_number(Simulation *sim, const Job *job, const char *name)
{
    g_autoptr(GString) text = g_string_new(NULL);

    job_attribute_read(sim->sched, job, name, text);
    return g_ascii_strtoll(text->str, NULL, 10);
}

char *sim_why(Simulation *sim G_GNUC_UNUSED, const Job *job)
{
    GString *text = g_string_new(NULL);

    job_why(job, text);
    return g_string_free(text, FALSE);
}

char *sim_picture(Simulation *sim)
{
    GString *out = g_string_new(NULL);
    g_autoptr(GPtrArray) slots = slot_names(sim->sched);

    SIM_EACH_JOB(sim, job, ANY_STATE)
    {
        g_autoptr(Ad) ad = job_public_ad(job);
        g_autoptr(GArray) log = job_log_from(job, 0);
        g_string_append_printf(out, "## %s, %u log entries\n", job_id_text(job_id(job)).text,
                               log->len);
        job_why(job, out);
        ad_print_long(ad, out);
    }
    for (guint i = 0; i < slots->len; i++) {
        g_autoptr(Ad) ad = slot_public_ad(sim->sched, slots->pdata[i]);
        g_string_append_printf(out, "## %s, %s\n", (char *)slots->pdata[i],
                               slot_state(sim->sched, slots->pdata[i]));
        ad_print_long(ad, out);
    }
    g_string_append_printf(out, "## %" G_GUINT64_FORMAT " events\n", queue_last_event(sim->sched));
    return g_string_free(out, FALSE);
}
