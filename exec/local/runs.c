/* Following each run through its keeper, and through its record when the keeper is gone. */
#include <unistd.h>

#include "conf/backport.h"
#include "exec/keeper/pids.h"
#include "exec/keeper/system.h"
#include "exec/local/local.h"
#include "exec/shortage.h"

#define KEEPERS_PER_RUN 4
#define RETRY_MS 200
/* A report that seems older or newer than this may have come across a step of the clock. */
#define PROMPT_US (50 * MS)

static void run_free(void *data)
{
    Run *run = data;

    if (run_of_job(run->local, run->id.job) == run)
        g_hash_table_remove(run->local->latest, &run->id.job);
    g_clear_handle_id(&run->pending, g_source_remove);
    g_clear_handle_id(&run->park_answer, g_source_remove);
    g_clear_pointer(&run->replay, g_byte_array_unref);
    g_clear_pointer(&run->unsent, g_byte_array_unref);
    g_free(run->ending);
    g_free(run->cgroup);
    g_free(run);
}

void runs_init(Local *local)
{
    local->runs = g_hash_table_new_full(run_id_hash, run_id_equal, NULL, run_free);
    local->latest = g_hash_table_new(job_id_hash, g_int64_equal);
}

void runs_clear(Local *local)
{
    g_hash_table_unref(local->runs);
    g_hash_table_unref(local->latest);
}

Run *run_of_job(const Local *local, JobId job)
{
    return g_hash_table_lookup(local->latest, &job);
}

Run *run_find(const Local *local, RunId id)
{
    return g_hash_table_lookup(local->runs, &id);
}

static void make_current(Run *run)
{
    run->is_stray = false;
    g_hash_table_replace(run->local->latest, &run->id.job, run);
}

static Run *run_new(Local *local, RunId id)
{
    Run *run = g_new(Run, 1);

    *run = (Run){.id = id, .local = local, .is_stray = true};
    g_hash_table_insert(local->runs, &run->id, run);
    return run;
}

static void note_confinement(Run *run, const Confinement *confinement)
{
    run->enforcement = confinement->enforcement;
    run->version = confinement->version;
    g_free(run->cgroup);
    run->cgroup = g_strndup(confinement->cgroup, sizeof confinement->cgroup);
}

static bool read_record(const Local *local, RunId id, Record *record)
{
    const RunFiles *files = run_files_find(local->run_files, id);

    errno = 0;
    return files && record_read(local->state, run_file_path(*files, RECORD_SUFFIX).text, record) &&
           run_id_equal(&record->run, &id);
}

static bool is_of_this_boot(const Record *record)
{
    return strcmp(record->boot.text, boot_id().text) == 0;
}

RunStatus run_inspect(const Local *local, RunId id)
{
    const Run *run = run_find(local, id);
    RunStatus status = {.has_ended = run && (run->ending || run->is_being_reaped)};
    Record record;

    if (!read_record(local, id, &record))
        return status;
    status.has_ended |= record.report.kind == REPORT_ENDED;
    status.parked_us = record.parked_us;
    status.has_old_keeper = !record.can_park;
    if (record.report.kind == REPORT_ENDED ? record.pids.was_hit : pids_limit_was_hit(&record))
        status.hit_process_limit = record.pids.most;
    status.findings = record.findings;
    return status;
}

static void correct_for_clock_step(const Run *run, Outcome *outcome)
{
    gint64 now_us = g_get_real_time();
    Record record;

    if (ABS(now_us - outcome->ended_us) > PROMPT_US && read_record(run->local, run->id, &record) &&
        record.ended_us > 0 && is_of_this_boot(&record))
        outcome->ended_us = g_get_real_time() - (clock_us(CLOCK_BOOTTIME) - record.ended_us);
}

static void end_now(Run *run, Report report)
{
    const Local *local = run->local;
    RunId id = run->id;
    bool is_stray = run->is_stray;

    correct_for_clock_step(run, &report.outcome);
    g_hash_table_remove(local->runs, &id);
    report.message[sizeof report.message - 1] = '\0';
    report.outcome.message = report.message[0] ? report.message : NULL;
    if (report.outcome.cause == END_LOST || report.outcome.cause == END_RESTORE_FAILED)
        run_files_end_reuse(local->run_files, id);
    if (is_stray)
        run_files_release(local->run_files, id);
    else
        local->base.listener->ended(local->base.listener_data, id, &report.outcome);
}

static gboolean deliver_ending(void *data)
{
    Run *run = data;

    run->pending = 0;
    end_now(run, *run->ending);
    return G_SOURCE_REMOVE;
}

static void end_soon(Run *run, const Report *report)
{
    run->ending = memory_dup(report, sizeof *report);
    run->pending = g_idle_add_full(G_PRIORITY_DEFAULT, deliver_ending, run, NULL);
}

static void end_without_result(Run *run, EndCause cause, int error_number, const char *message)
{
    Report report = report_new();

    report_explain(&report, cause, error_number, "%s", message);
    report_end(&report);
    end_soon(run, &report);
}

/* A keeper that dies before it records the start was most likely never forked. */
static void launch_again(Run *run)
{
    errno = 0;
    if (run->keepers_tried++ < KEEPERS_PER_RUN)
        run->connection = connection_open(run->local->keepers, run);
    if (run->connection)
        connection_send(run->connection, run->replay->data, run->replay->len);
    else
        end_without_result(run, END_SHORTAGE, errno, "cannot start a keeper for the job");
}

void run_start(Local *local, const Launch *launch)
{
    Run *run = run_find(local, launch->run);

    /* A stray is this very run if a loss of power made the queue forget its start. */
    if (run) {
        make_current(run);
        return;
    }
    run = run_new(local, launch->run);
    make_current(run);

    RunFiles files = run_files_assign(local->run_files, launch->run, launch->context->uid);
    Confinement confinement = plan_confinement(local, launch->run);

    note_confinement(run, &confinement);
    run->limits = launch->limits;
    run->max_processes = local->max_processes;
    run->has_scratch = launch->limits.disk_kib > 0;
    run->replay = plan_encode(local, launch, &confinement, files);
    launch_again(run);
}

static void follow(Run *run);

static gboolean follow_again(void *data)
{
    ((Run *)data)->pending = 0;
    follow(data);
    return G_SOURCE_REMOVE;
}

/* A shortage must not make a live run look dead, nor leave a dead one's processes behind. */
static void follow_later(Run *run)
{
    run->unsent = run->unsent ?: g_byte_array_new();
    run->pending = g_timeout_add(RETRY_MS, follow_again, run);
}

/* The keeper that died may have taken the last orders with it. */
static void order_revival(Run *run, Order *order)
{
    Revival revival = {plan_confinement(run->local, run->id), plan_pids_limit(run->local, run->id),
                       plan_cpu_share(run->local, run->id)};

    note_confinement(run, &revival.confinement);
    run->max_processes = revival.pids.most;
    order->kind = ORDER_REVIVE;
    connection_send(run->connection, order, sizeof *order);
    connection_send(run->connection, &revival, sizeof revival);
    if (run->unsent)
        connection_send(run->connection, run->unsent->data, run->unsent->len);
    g_clear_pointer(&run->unsent, g_byte_array_unref);
    if (run->suspension_order.run.job)
        connection_send(run->connection, &run->suspension_order, sizeof(Order));
    if (run->has_ordered_limits)
        run_order(run, &(Order){.kind = ORDER_LIMITS, .run = run->id, .limits = run->limits});
    if (run->stop_order.kind == ORDER_STOP)
        run_order(run, &run->stop_order);
    else if (run->park_order.kind == ORDER_PARK)
        run_order(run, &run->park_order);
}

/* Or the revival of its image. */
static void order_reaping(Run *run)
{
    Order order = {.kind = ORDER_REAP_ORPHANS,
                   .run = run->id,
                   .files = *run_files_find(run->local->run_files, run->id)};

    run->is_being_reaped = !parking_has_image(run->local, run->id);
    if (run->keepers_tried++ < KEEPERS_PER_RUN &&
        (run->connection = connection_open(run->local->keepers, run))) {
        if (run->is_being_reaped)
            connection_send(run->connection, &order, sizeof order);
        else
            order_revival(run, &order);
    } else {
        run->keepers_tried = 0;
        follow_later(run);
    }
}

/* The run has no keeper, so its record is final. */
static void settle(Run *run)
{
    Record record;

    if (read_record(run->local, run->id, &record)) {
        if (record.report.kind == REPORT_ENDED)
            end_soon(run, &record.report);
        else
            order_reaping(run);
    } else if (is_shortage(errno)) {
        follow_later(run);
    } else if (run->replay) {
        launch_again(run);
    } else if (run->local->has_rebooted) {
        /* Records are not synced, so one that is missing now may have existed. */
        end_without_result(run, END_LOST, 0, REBOOT_MESSAGE);
    } else if (run->cgroup) {
        end_without_result(run, END_LOST, 0, "the job's keeper and its record are both gone");
    } else {
        end_without_result(run, END_NEVER_STARTED, 0, "the daemon ended before the job started");
    }
}

/* Through the keeper that its record names, if that lives. */
static void follow(Run *run)
{
    const Local *local = run->local;
    Record record;

    if (read_record(local, run->id, &record) && record.report.kind != REPORT_ENDED) {
        note_confinement(run, &record.confinement);
        run->limits = run->has_ordered_limits ? run->limits : record.report.limits;
        run->has_scratch = record.has_scratch;
        run->max_processes = record.pids.most;
        run->has_old_keeper = !record.can_park;
        run->connection = connection_reopen(local->keepers, local->state, record.keeper, run);
    }
    if (!run->connection && is_shortage(errno))
        follow_later(run);
    else if (!run->connection)
        settle(run);
    else if (run->unsent)
        connection_send(run->connection, run->unsent->data, run->unsent->len);
}

static Run *take_over(Local *local, RunId id)
{
    Run *run = run_new(local, id);

    follow(run);
    return run;
}

void run_adopt(Local *local, RunId id)
{
    make_current(run_find(local, id) ?: take_over(local, id));
}

void runs_tell_recorded_usage(const Local *local)
{
    g_autoptr(GList) runs = g_hash_table_get_values(local->latest);
    Record record;

    for (const GList *each = runs; each; each = each->next) {
        const Run *run = each->data;
        Usage *usage = &record.report.outcome.usage;

        if (run->ending || run->is_being_reaped || !read_record(local, run->id, &record) ||
            usage->peak_memory_kib <= 0)
            continue;
        if (record.parked_us)
            usage->memory_kib = 0;
        local->base.listener->usage(local->base.listener_data, run->id, usage);
    }
}

void run_end_stray(Local *local, RunId id)
{
    Record record;

    if (read_record(local, id, &record) && record.report.kind != REPORT_ENDED)
        run_order(take_over(local, id), &(Order){.kind = ORDER_STOP, .signal = SIGKILL});
    else
        run_files_release(local->run_files, id);
}

void run_order(Run *run, const Order *order)
{
    if (!run)
        return;
    if (order->kind == ORDER_STOP)
        run->stop_order = *order;
    if (order->kind == ORDER_SUSPEND || order->kind == ORDER_CONTINUE)
        run->suspension_order = *order;
    if (run->replay)
        g_byte_array_append(run->replay, (const guint8 *)order, sizeof *order);
    if (run->connection)
        connection_send(run->connection, order, sizeof *order);
    else if (run->unsent)
        g_byte_array_append(run->unsent, (const guint8 *)order, sizeof *order);
}

void run_hear(void *user, const Report *report)
{
    Run *run = user;
    const Executor *executor = &run->local->base;

    if (!report) {
        run->connection = NULL;
        settle(run);
        return;
    }
    g_clear_pointer(&run->replay, g_byte_array_unref);
    if (!run->has_ordered_limits)
        run->limits = report->limits;
    if (report->kind == REPORT_ENDED) {
        end_now(run, *report);
    } else if (report->kind > REPORT_ENDED) {
        g_autofree char *message = g_strndup(report->message, sizeof report->message);
        /* The keeper took a last look as it parked the run. */
        if (report->kind == REPORT_PARKED && !run->is_stray)
            executor->listener->usage(executor->listener_data, run->id, &report->outcome.usage);
        parking_tell(run, report->kind, message);
    } else if (!run->is_stray) {
        if (g_str_has_prefix(report->message, "RunWarning=") && executor->listener->warned) {
            g_autofree char *message = g_strndup(report->message, sizeof report->message);
            message[strcspn(message, "\n")] = '\0';
            executor->listener->warned(executor->listener_data, run->id, message);
        }
        executor->listener->usage(executor->listener_data, run->id, &report->outcome.usage);
        /* Not if a new limit is on its way to the keeper, which will then look again. */
        if (report->kind == REPORT_EXCEEDED &&
            report->limits.memory_mib == run->limits.memory_mib &&
            report->limits.pause_mib == run->limits.pause_mib)
            executor->listener->exceeded(executor->listener_data, run->id, &report->outcome.usage);
    }
}
