#include "tests/support/simulated_engine.h"

#include "conf/attributes.h"
#include "conf/refusal.h"

#define FIRST_FOREIGN_ID 5000
#define LOCKED G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&engine_state.lock)

SimulatedEngine engine_state;

static void job_free(gpointer data)
{
    SimulatedJob *job = data;

    g_free(job->token);
    g_free(job->id);
    g_free(job->command);
    g_free(job);
}

void simulated_engine_reset(void)
{
    g_clear_pointer(&engine_state.jobs, g_ptr_array_unref);
    g_clear_pointer(&engine_state.foreign, g_ptr_array_unref);
    if (engine_state.orders)
        g_string_free(engine_state.orders, TRUE);
    engine_state = (SimulatedEngine){.jobs = g_ptr_array_new_with_free_func(job_free),
                                     .memory_mib = 8000,
                                     .foreign = g_ptr_array_new_with_free_func(job_free),
                                     .orders = g_string_new(NULL)};
}

static SimulatedJob *add_waiting(GPtrArray *jobs, guint first_id, gint64 memory_mib)
{
    SimulatedJob *job = g_new(SimulatedJob, 1);

    *job = (SimulatedJob){
        .id = g_strdup_printf("%u", first_id + jobs->len),
        .memory_mib = memory_mib,
        .status = {.state = ENGINE_WAITING,
                   .outcome = {.exit_code = -1, .usage = {-1, -1, -1, -1, -1, -1, -1, -1}}}};
    g_ptr_array_add(jobs, job);
    return job;
}

SimulatedJob *simulated_foreign_job(gint64 memory_mib)
{
    return add_waiting(engine_state.foreign, FIRST_FOREIGN_ID, memory_mib);
}

void simulated_job_start(SimulatedJob *job)
{
    job->status.state = ENGINE_RUNNING;
    job->status.machine = "node";
    job->status.reason = NULL;
    job->status.started_us = G_MAXINT64; /* its clock is ahead of ours */
}

void simulated_job_end(SimulatedJob *job, EndCause cause, int exit_code, gint64 peak_mib)
{
    simulated_job_start(job);
    job->status.state = ENGINE_ENDED;
    job->status.outcome.cause = cause;
    job->status.outcome.exit_code = exit_code;
    job->status.outcome.usage.peak_memory_kib = peak_mib * 1024;
}

static int check_up(int code, GError **error)
{
    return engine_state.is_down ? refuse(error, code, "the controller is down") : 0;
}

static int describe(const EngineJob *job, const GPtrArray *machines G_GNUC_UNUSED, GString *out,
                    GError **error)
{
    if (ad_bool(job->ad, "Unknown", false))
        return refuse(error, EINVAL, "+Unknown means nothing to it");
    g_string_append_printf(out, "%d %d %d %d", (int)job->memory_mib, (int)job->cpus,
                           ad_bool(job->ad, "Closed", false), ad_bool(job->ad, "Refused", false));
    return 0;
}

static char *take(const EngineBatch *batch, guint index)
{
    const EngineJob *given = &batch->jobs[index];
    SimulatedJob *job = add_waiting(engine_state.jobs, 100, given->memory_mib);

    job->job = given->run.job;
    job->token = g_strdup(batch->token);
    job->index = index;
    job->command = g_strjoinv(" ", (char **)given->argv);
    return g_strdup(job->id);
}

static int submit(EngineCall *call, const EngineBatch *batch, char **ids, GError **error)
{
    LOCKED;
    int code = engine_state.submit_error;

    if (engine_state.is_down)
        return check_up(EAGAIN, error);
    engine_state.submissions++;
    engine_state.submit_error = 0;
    call->largest_batch = engine_state.largest_batch;
    if (call->largest_batch && batch->count > call->largest_batch)
        return refuse(error, E2BIG, "too many");
    for (guint i = 0; i < batch->count; i++) {
        if (ad_bool(batch->jobs[i].ad, "Refused", false))
            return refuse(error, EINVAL, "no such account");
        if (engine_state.closed_error && ad_bool(batch->jobs[i].ad, "Closed", false))
            return refuse(error, engine_state.closed_error, "it is closed");
    }
    for (guint i = 0; i < batch->count && (!code || engine_state.fails_after_taking); i++)
        ids[i] = take(batch, i);
    return code ? refuse(error, code, "the connection broke") : 0;
}

static void answer(EngineStatus *status, SimulatedJob *job)
{
    if (job->status.state == ENGINE_UNKNOWN)
        return;
    g_free(status->id);
    status->id = g_strdup(job->id);
    status->state = job->status.state;
    status->reason = g_strdup(job->status.reason);
    status->is_hopeless = job->status.is_hopeless;
    status->machine = g_strdup(job->status.machine);
    status->started_us = job->status.started_us;
    status->outcome = job->status.outcome;
    status->lingers = job->status.lingers;
    if (engine_state.runs_by_itself && job->status.state == ENGINE_RUNNING)
        simulated_job_end(job, END_EXITED, 0, 10);
    if (engine_state.runs_by_itself && job->status.state == ENGINE_WAITING)
        simulated_job_start(job);
}

static void answer_all(EngineStatus *const *asked, guint count)
{
    for (guint i = 0; i < engine_state.jobs->len; i++) {
        SimulatedJob *job = engine_state.jobs->pdata[i];
        for (guint j = 0; j < count; j++)
            if (strcmp(asked[j]->token, job->token) == 0 && asked[j]->index == job->index)
                answer(asked[j], job);
    }
}

static int query(EngineCall *call G_GNUC_UNUSED, EngineStatus *const *asked, guint count,
                 GError **error)
{
    LOCKED;

    engine_state.queries++;
    if (!engine_state.is_down)
        answer_all(asked, count);
    return check_up(EIO, error);
}

/* It tells all, so that the core must choose what to believe. */
static int read_spool(EngineCall *call G_GNUC_UNUSED, EngineStatus *const *asked, guint count,
                      GError **error G_GNUC_UNUSED)
{
    LOCKED;

    engine_state.spool_readings++;
    if (engine_state.has_spool)
        answer_all(asked, count);
    return 0;
}

static void list_one(SimulatedJob *job, GPtrArray *jobs)
{
    ForeignJob *listed = foreign_job_add(jobs, NULL);

    answer(&listed->status, job);
    ad_set_int(listed->ad, ATTR_RequestMemory, job->memory_mib);
}

static int list_foreign(EngineCall *call G_GNUC_UNUSED, const char *const *followed,
                        bool measures G_GNUC_UNUSED, GPtrArray *jobs, GError **error)
{
    LOCKED;
    SimulatedJob **all = (SimulatedJob **)engine_state.foreign->pdata;

    engine_state.listings++;
    for (guint i = 0; i < engine_state.foreign->len; i++)
        if (!all[i]->has_left)
            list_one(all[i], jobs);
    for (guint asked = 0; *followed && asked < engine_state.most_recalled; followed++) {
        SimulatedJob *job = all[g_ascii_strtoll(*followed, NULL, 10) - FIRST_FOREIGN_ID];
        asked += job->has_left;
        if (job->has_left)
            list_one(job, jobs);
    }
    return check_up(EIO, error);
}

static int order_foreign(EngineCall *call G_GNUC_UNUSED, const ForeignOrder *order,
                         const char *const *ids, GError **error)
{
    static const struct {
        const char *verb;
        EngineState state;
    } moves[] = {{"hold", ENGINE_HELD},
                 {"release", ENGINE_WAITING},
                 {"evict", ENGINE_WAITING},
                 {"remove", ENGINE_REMOVED}};
    LOCKED;

    if (engine_state.is_down)
        return check_up(EIO, error);
    g_string_append_printf(engine_state.orders, "%s ", order->verb);
    if (g_strcmp0(order->verb, engine_state.denied) == 0)
        return refuse(error, EINVAL, "not you");
    for (; *ids; ids++) {
        SimulatedJob *job =
            engine_state.foreign->pdata[g_ascii_strtoll(*ids, NULL, 10) - FIRST_FOREIGN_ID];
        job->status.lingers = false;
        if (strcmp(order->verb, "memory") == 0)
            job->memory_mib = order->number;
        for (guint i = 0; i < G_N_ELEMENTS(moves); i++)
            if (strcmp(order->verb, moves[i].verb) == 0)
                job->status.state = moves[i].state;
    }
    return 0;
}

static void obey(SimulatedJob *job, EngineOrder order, int signal)
{
    EngineState *state = &job->status.state;

    if (order == ENGINE_WITHDRAW && job->starts_when_withdrawn && *state == ENGINE_WAITING)
        simulated_job_start(job);
    if ((order == ENGINE_WITHDRAW && *state == ENGINE_WAITING) ||
        (order == ENGINE_CANCEL && *state != ENGINE_ENDED && *state != ENGINE_UNKNOWN))
        *state = ENGINE_REMOVED;
    if (order == ENGINE_CANCEL)
        job->status.lingers = false;
    if (order == ENGINE_RELEASE && *state == ENGINE_HELD)
        *state = ENGINE_WAITING;
    if (order == ENGINE_SIGNAL)
        job->signal = signal;
    if (order == ENGINE_SUSPEND || order == ENGINE_CONTINUE)
        job->is_suspended = order == ENGINE_SUSPEND;
}

static int give(EngineCall *call G_GNUC_UNUSED, EngineOrder order, int signal,
                const char *const *ids, GError **error)
{
    LOCKED;

    for (guint i = 0; !engine_state.is_down && i < engine_state.jobs->len; i++) {
        SimulatedJob *job = engine_state.jobs->pdata[i];
        if (g_strv_contains(ids, job->id))
            obey(job, order, signal);
    }
    return check_up(EIO, error);
}

static int machines(EngineCall *call G_GNUC_UNUSED, GPtrArray *ads, GError **error)
{
    LOCKED;
    g_autofree char *text =
        g_strdup_printf("[Name = \"node\"; Machine = \"node\"; TotalCpus = 16; TotalMemory = %d;"
                        " State = \"Unclaimed\"; Partitions = \"short\"]",
                        (int)engine_state.memory_mib);
    Ad *ad;

    ad_parse(text, &ad, NULL);
    g_ptr_array_add(ads, ad);
    return check_up(EIO, error);
}

Engine simulated_engine = {.title = "Sim",
                           .program = "sh",
                           .describe = describe,
                           .submit = submit,
                           .query = query,
                           .order = give,
                           .machines = machines,
                           .read_spool = read_spool,
                           .list_foreign = list_foreign,
                           .order_foreign = order_foreign};
