/* The simulation's executor: runs that work, grow, pause and stop by the simulated clock. */
#include <signal.h>

#include "conf/backport.h"
#include "tests/support/simulation.h"

#define STEPS 4
#define PARKING_US_PER_MIB 2000

static Simulation *simulation_of(Executor *executor)
{
    return (Simulation *)executor;
}

static SimRun *find(Executor *executor, RunId id)
{
    const GPtrArray *runs = simulation_of(executor)->runs;

    for (guint i = 0; i < runs->len; i++) {
        SimRun *run = runs->pdata[i];
        if (run->id.job == id.job && run->id.attempt == id.attempt)
            return run;
    }
    g_error("an order for run %u of job %s, which is unknown", id.attempt,
            job_id_text(id.job).text);
}

void sim_run_free(gpointer data)
{
    SimRun *run = data;

    ad_unref(run->ad);
    g_array_unref(run->curve);
    g_free(run->gpus);
    g_free(run);
}

static bool is_working(const SimRun *run)
{
    return !run->has_ended && !run->is_paused && !run->is_suspended && !run->is_parked &&
           !run->moved_at_us && run->stop_at_us == SCHED_NEVER;
}

gint64 sim_run_due_us(const Simulation *sim, const SimRun *run)
{
    if (run->has_news)
        return sim->now_us;
    if (is_working(run))
        return sim->now_us +
               (run->step ? g_array_index(run->curve, SimStep, run->step - 1).until_us : 0) -
               run->done_us;
    return run->has_ended ? SCHED_NEVER : MIN(run->stop_at_us, run->moved_at_us ?: SCHED_NEVER);
}

void sim_run_work(SimRun *run, gint64 elapsed_us)
{
    if (is_working(run))
        run->done_us += elapsed_us;
}

static Usage usage_of(const SimRun *run)
{
    gint64 kib = MAX(run->peak_mib, run->memory_mib) * 1024;

    return (Usage){run->memory_mib * 1024, kib, kib, kib, kib, -1, -1, -1};
}

static void end(Simulation *sim, SimRun *run, EndCause cause)
{
    sim->totals.exits += cause == END_EXITED;
    sim->totals.lost_us += cause == END_EXITED ? 0 : run->done_us;
    run->has_ended = true;
    run->outcome = (Outcome){
        .cause = cause,
        .exit_code = cause == END_EXITED ? (int)ad_int(run->ad, "Status", 0) : -1,
        .exit_signal = cause == END_EXITED ? 0 : SIGKILL,
        .ended_us = sim->now_us + sim->step_us,
        .usage = usage_of(run),
    };
}

static gint64 mark_mib(const Limits *limits)
{
    return limits->pause_mib ?: limits->memory_mib;
}

static void take_step(Simulation *sim, SimRun *run)
{
    if (run->step == run->curve->len) {
        end(sim, run, END_EXITED);
    } else if (g_array_index(run->curve, SimStep, run->step).mib <= mark_mib(&run->limits)) {
        run->memory_mib = g_array_index(run->curve, SimStep, run->step++).mib;
        run->peak_mib = MAX(run->peak_mib, run->memory_mib);
    } else {
        run->memory_mib = mark_mib(&run->limits) + 1;
        run->is_paused = run->limits.at_limit == AT_LIMIT_PAUSE || run->limits.pause_mib;
        if (!run->is_paused)
            end(sim, run, END_MEMORY);
    }
}

void sim_set_parking(Simulation *sim, gint64 room_mib)
{
    sim->parking_room_mib = room_mib;
    sim->facts.parking = room_mib > 0 ? "swap" : "none";
    sim->facts.parking_reason = "it is simulated";
}

static gint64 parkable_mib(Executor *executor)
{
    const Simulation *sim = simulation_of(executor);
    gint64 mib = sim->parking_room_mib;

    for (guint i = 0; i < sim->runs->len && mib > 0; i++) {
        const SimRun *run = sim->runs->pdata[i];
        if (run->is_parked && !run->has_ended)
            mib -= run->memory_mib;
    }
    return MAX(mib, 0);
}

static void start_moving(const Simulation *sim, SimRun *run)
{
    gint64 from_us = sim->now_us;

    for (guint i = 0; sim->parks_in_turn && i < sim->runs->len; i++)
        from_us = MAX(from_us, ((SimRun *)sim->runs->pdata[i])->moved_at_us);
    if (!run->moved_at_us && run->wants_parking != run->is_parked)
        run->moved_at_us = from_us + run->memory_mib * PARKING_US_PER_MIB;
}

static void report_parking(const Simulation *sim, RunId id, ParkState state, const char *message)
{
    if (sim->executor.listener->parked)
        sim->executor.listener->parked(sim->executor.listener_data, id, state, message);
}

static void finish_moving(Simulation *sim, SimRun *run)
{
    run->moved_at_us = 0;
    if (run->is_parked && ad_bool(run->ad, "FailsToResume", false)) {
        end(sim, run, END_RESTORE_FAILED);
        run->outcome.message = "its image is damaged";
        run->has_news = true;
    } else if (!run->is_parked && (ad_bool(run->ad, "FailsToPark", false) ||
                                   parkable_mib(&sim->executor) < MAX(run->memory_mib, 1))) {
        run->wants_parking = false;
        report_parking(sim, run->id, PARK_STATE_REFUSED, "there is no room");
    } else {
        run->is_parked = !run->is_parked;
        sim->totals.parkings += run->is_parked;
        start_moving(sim, run);
        report_parking(sim, run->id, run->is_parked ? PARK_STATE_PARKED : PARK_STATE_RESUMED,
                       run->is_parked ? "swap" : NULL);
    }
}

void sim_run_act(Simulation *sim, SimRun *run)
{
    const ExecListener *listener = sim->executor.listener;

    if (!run->has_news && run->moved_at_us && run->moved_at_us < run->stop_at_us) {
        finish_moving(sim, run);
        return;
    }
    if (run->has_news && run->is_parked && !run->has_ended) {
        run->has_news = false;
        report_parking(sim, run->id, PARK_STATE_PARKED, "swap");
        return;
    }
    if (run->has_news)
        run->has_news = false;
    else if (is_working(run))
        take_step(sim, run);
    else
        end(sim, run, END_STOPPED);

    Usage usage = usage_of(run);
    if (run->has_ended)
        listener->ended(sim->executor.listener_data, run->id, &run->outcome);
    else if (run->is_paused)
        listener->exceeded(sim->executor.listener_data, run->id, &usage);
    else if (run->memory_mib > 0)
        listener->usage(sim->executor.listener_data, run->id, &usage);
}

static const ExecFacts *facts(Executor *executor)
{
    return &simulation_of(executor)->facts;
}

static int configure(Executor *executor G_GNUC_UNUSED, const Config *config G_GNUC_UNUSED,
                     GError **error G_GNUC_UNUSED)
{
    return 0;
}

void sim_set_curve(Simulation *sim, const Job *job, GArray *curve)
{
    g_hash_table_insert(sim->curves, memory_dup(&(JobId){job_id(job)}, sizeof(JobId)),
                        g_array_ref(curve));
}

static GArray *curve_of(const Simulation *sim, const Launch *launch)
{
    GArray *curve = g_hash_table_lookup(sim->curves, &launch->run.job);
    gint64 work_us = ad_int(launch->ad, "Seconds", 10) * G_USEC_PER_SEC;
    gint64 first = ad_int(launch->ad, "FirstMiB", 1);
    gint64 rise = ad_int(launch->ad, "PeakMiB", first) - first;

    if (curve)
        return g_array_ref(curve);
    curve = g_array_new(FALSE, FALSE, sizeof(SimStep));
    for (gint64 i = 0; i < STEPS; i++) {
        SimStep step = {work_us * (i + 1) / STEPS, first + rise * i / (STEPS - 1)};
        g_array_append_val(curve, step);
    }
    return curve;
}

gint64 sim_resident_mib(const Simulation *sim)
{
    gint64 mib = 0;

    for (guint i = 0; i < sim->runs->len; i++) {
        const SimRun *run = sim->runs->pdata[i];
        if (!run->has_ended && (!run->is_parked || run->moved_at_us))
            mib += run->memory_mib - run->is_paused; /* that last MiB only stands for a crossing */
    }
    return mib;
}

static void start(Executor *executor, const Launch *launch)
{
    Simulation *sim = simulation_of(executor);
    char *key = g_strdup_printf("%s/%u", job_id_text(launch->run.job).text, launch->run.attempt);
    SimRun *run = g_new(SimRun, 1);

    if (!g_hash_table_add(sim->started, key))
        g_error("run %s was started twice", key);
    for (guint i = 0; i < sim->runs->len; i++) {
        const SimRun *other = sim->runs->pdata[i];
        if (other->id.job == launch->run.job && !other->has_ended)
            g_error("run %s was started beside an earlier one", key);
    }
    *run = (SimRun){
        .id = launch->run,
        .ad = ad_copy(launch->ad),
        .limits = launch->limits,
        .gpus = g_strdup(g_environ_getenv((char **)launch->environment, "CUDA_VISIBLE_DEVICES")),
        .curve = curve_of(sim, launch),
        .stop_at_us = SCHED_NEVER,
    };
    run->work_us = g_array_index(run->curve, SimStep, run->curve->len - 1).until_us;
    g_ptr_array_add(sim->runs, run);
}

static void adopt(Executor *executor, RunId id)
{
    find(executor, id)->has_news = true;
}

static void do_nothing(Executor *executor G_GNUC_UNUSED)
{
}

static void set_limits(Executor *executor, RunId id, const Limits *limits)
{
    SimRun *run = find(executor, id);

    if (limits->memory_mib <= 0)
        g_error("a run of job %s has lost its memory", job_id_text(id.job).text);
    if (mark_mib(limits) > mark_mib(&run->limits) ||
        (limits->at_limit == AT_LIMIT_KILL && !limits->pause_mib))
        run->is_paused = false;
    run->limits = *limits;
    if (limits->pause_mib && run->memory_mib > limits->pause_mib)
        run->is_paused = run->has_news = true;
}

static void set_suspended(Executor *executor, RunId id, bool suspended)
{
    find(executor, id)->is_suspended = suspended;
}

static void set_parked(Executor *executor, RunId id, ParkOrder order)
{
    SimRun *run = find(executor, id);

    run->wants_parking = order != PARK_RESUME;
    start_moving(simulation_of(executor), run);
}

static void stop(Executor *executor, RunId id, int signal, gint64 grace_us)
{
    SimRun *run = find(executor, id);
    gint64 delay_us = signal == SIGKILL || run->is_parked
                          ? 0
                          : ad_int(run->ad, "StopSeconds", 0) * G_USEC_PER_SEC;

    run->stop_at_us =
        MIN(run->stop_at_us, simulation_of(executor)->now_us + MIN(delay_us, grace_us));
}

static void forget(Executor *executor, RunId id)
{
    SimRun *run = find(executor, id);

    if (!run->has_ended)
        g_error("a live run of job %s was forgotten", job_id_text(id.job).text);
    g_ptr_array_remove(simulation_of(executor)->runs, run);
}

static char *kept_output(Executor *executor G_GNUC_UNUSED, JobId job G_GNUC_UNUSED,
                         Stream stream G_GNUC_UNUSED, uid_t owner G_GNUC_UNUSED)
{
    return g_strdup("/dev/null");
}

static gint64 kept_output_bytes(Executor *executor G_GNUC_UNUSED, JobId job G_GNUC_UNUSED)
{
    return 0;
}

static void discard_output(Executor *executor G_GNUC_UNUSED, JobId job G_GNUC_UNUSED)
{
}

const ExecOps sim_executor_ops = {
    .facts = facts,
    .configure = configure,
    .start = start,
    .adopt = adopt,
    .sweep = do_nothing,
    .set_limits = set_limits,
    .set_suspended = set_suspended,
    .set_parked = set_parked,
    .parkable_mib = parkable_mib,
    .stop = stop,
    .forget = forget,
    .kept_output = kept_output,
    .kept_output_bytes = kept_output_bytes,
    .discard_output = discard_output,
};
