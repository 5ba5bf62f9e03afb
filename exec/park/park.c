/* The keeper's loop from an order to park until the job is back. Nothing is measured meanwhile,
 * and most orders wait for the job's return. */
#include "exec/park/park.h"

#include <poll.h>

/* By then the kernel has written out the job's files anyway, so sync() is quick. */
#define DURABLE_AFTER_MS 40000
#define EXEC_PATIENCE_US (5000 * MS)
#define EXEC_STEP_MS 2

bool park_fail(KeeperRun *run, int error_number, const char *format, ...)
{
    char *why = run->park.why;
    va_list values;

    va_start(values, format);
    vsnprintf(why, sizeof run->park.why - 100, format, values);
    va_end(values);
    if (error_number)
        snprintf(why + strlen(why), 100, ": %s", strerror(error_number));
    return false;
}

static void answer(KeeperRun *run, ReportKind kind, const char *message)
{
    Report report = *run_report(run);

    report.kind = kind;
    report.outcome.usage = run->meter.usage;
    snprintf(report.message, sizeof report.message, "%s", message);
    keeper_send(run->keeper, &report, 0);
    run->park.owes_answer = false;
}

/* Until the job is back, in place of an earlier one of its kind. */
static void defer(KeeperRun *run, const Order *order)
{
    Parking *park = &run->park;
    size_t kept = 0;

    for (size_t i = 0; i < park->deferred_count; i++)
        if (park->deferred[i].kind != order->kind || park->deferred[i].signal != order->signal)
            park->deferred[kept++] = park->deferred[i];
    park->deferred = must_resize(park->deferred, kept + 1, sizeof *order);
    park->deferred[kept] = *order;
    park->deferred_count = kept + 1;
}

void park_take_order(KeeperRun *run, const Order *order)
{
    run->park.request = order->park;
    run->park.owes_answer = true;
}

static void note_order(KeeperRun *run, const Order *order)
{
    if (order->kind == ORDER_PARK) {
        park_take_order(run, order);
    } else if (order->kind == ORDER_SUSPEND || order->kind == ORDER_CONTINUE) {
        run->suspended = order->kind == ORDER_SUSPEND;
        image_update(run);
    } else if (order->kind == ORDER_DEADLINE) {
        run->deadline = *order;
        run->park.left_us = order->deadline_us == NEVER ? NEVER : run_time_left_us(run);
        image_update(run);
    } else {
        run->park.must_end |=
            order->kind == ORDER_STOP || (order->kind == ORDER_SIGNAL && order->signal == SIGKILL);
        defer(run, order);
    }
}

bool park_listen(KeeperRun *run, int fd, int timeout_ms)
{
    Keeper *keeper = run->keeper;
    struct pollfd sources[] = {
        {fd, POLLIN, 0}, {keeper->signals, POLLIN, 0}, {keeper_socket(keeper), POLLIN, 0}};
    Order order;

    poll(sources, G_N_ELEMENTS(sources), timeout_ms);
    if (sources[1].revents)
        run->park.is_told_to_end |= keeper_take_signals(keeper);
    if (sources[2].revents && keeper_hear(keeper, &order))
        note_order(run, &order);
    else if (sources[2].revents)
        run->park.owes_answer = true;
    return sources[0].revents;
}

bool park_is_wanted(KeeperRun *run)
{
    return (run->park.request.order != PARK_RESUME && !run->park.must_end) ||
           park_fail(run, 0, "the order was taken back");
}

static bool wants_image(const KeeperRun *run)
{
    return run->park.request.order == PARK_DURABLY || run->keeper->parks_for_shutdown;
}

static void set_method(KeeperRun *run, ParkMethod method)
{
    run->park.method = method;
    run->record.parked_us = method == PARKED_NOT ? 0 : run->park.since_us;
    run_save(run);
}

static bool try_swap(KeeperRun *run)
{
    if (!run->park.request.may_swap || !park_is_wanted(run) || !swap_out(run))
        return false;
    set_method(run, PARKED_IN_SWAP);
    return true;
}

static bool try_criu(KeeperRun *run)
{
    if (!criu_is_permitted() || !park_is_wanted(run) || !checkpoint_dump(run))
        return false;
    set_method(run, PARKED_IN_IMAGE);
    return true;
}

static void leave(KeeperRun *run)
{
    park_fail(run, 0, "neither swap nor criu can be had");
    if (run->stopping || !run_main_pid(run))
        park_fail(run, 0, "it is ending");
    else if (wants_image(run) && !try_criu(run))
        try_swap(run);
    else if (!wants_image(run) && !run->park.method && !try_swap(run))
        try_criu(run);
}

/* Returns when it is to come back or to end. The image is left for the next keeper. */
static void stay(KeeperRun *run)
{
    Parking *park = &run->park;
    int64_t durable_us = clock_us(CLOCK_MONOTONIC) + DURABLE_AFTER_MS * MS;
    bool has_tried_image = wants_image(run);

    while (!park->must_end) {
        bool must_go = park->is_told_to_end || run->keeper->parks_for_shutdown;

        if (park->method == PARKED_IN_SWAP && wants_image(run) && !has_tried_image) {
            has_tried_image = true;
            try_criu(run);
        }
        if (park->method == PARKED_IN_IMAGE &&
            (must_go || wants_image(run) || clock_us(CLOCK_MONOTONIC) >= durable_us))
            image_make_durable(run);
        if (park->method == PARKED_IN_IMAGE && must_go)
            run_abandon(run);
        if (must_go || !park_is_wanted(run) ||
            (park->method == PARKED_IN_SWAP && (!supervise_reap(run) || !run_main_pid(run))))
            return;
        if (park->owes_answer)
            answer(run, REPORT_PARKED, park->method == PARKED_IN_SWAP ? "swap" : "criu");
        park_listen(run, -1, DURABLE_AFTER_MS);
    }
}

static bool was_ordered_to_stop(const Parking *park)
{
    for (size_t i = 0; i < park->deferred_count; i++)
        if (park->deferred[i].kind == ORDER_STOP)
            return true;
    return false;
}

/* False if the run ends instead. */
static bool restore(KeeperRun *run)
{
    Report *report = run_report(run);
    bool is_back = !run->park.must_end && checkpoint_restore(run);

    image_remove(run);
    if (is_back)
        return true;
    if (run->park.must_end) {
        report->outcome.cause = was_ordered_to_stop(&run->park) ? END_STOPPED : END_EXITED;
        report->outcome.exit_signal = SIGKILL;
    } else {
        report_explain(report, END_RESTORE_FAILED, 0,
                       "it could not be brought back from parking: %s", run->park.why);
    }
    run->meter.family.main_pid = 0;
    return false;
}

static void carry_on(KeeperRun *run)
{
    Parking *park = &run->park;
    /* The shutdown came during a restore. */
    bool parks_again = park->method == PARKED_IN_IMAGE && run->keeper->parks_for_shutdown;

    set_method(run, PARKED_NOT);
    if (park->left_us != NEVER)
        run->deadline.deadline_us = clock_us(CLOCK_BOOTTIME) + park->left_us;
    meter_alert(&run->meter);
    for (size_t i = 0; i < park->deferred_count; i++)
        supervise_obey(run, &park->deferred[i]);
    if (parks_again)
        return;
    if (park->is_told_to_end || run->keeper->parks_for_shutdown)
        supervise_shut_down(run);
    park->holds_job = park->is_told_to_end = run->keeper->parks_for_shutdown = false;
    control_apply_pause(run);
    run->owes_report = true;
    run->next_sample_us = 0;
}

static bool is_starting(const KeeperRun *run)
{
    ProcStat stat;

    return !run->stopping && !run->park.init && proc_stat(run_main_pid(run), &stat) &&
           stat.is_before_exec && !stat.is_zombie;
}

/* Until then its process is a copy of the keeper. */
static void await_exec(KeeperRun *run)
{
    int64_t until_us = clock_us(CLOCK_MONOTONIC) + EXEC_PATIENCE_US;
    bool was_suspended = run->suspended;

    run->suspended = false;
    while (is_starting(run) && clock_us(CLOCK_MONOTONIC) < until_us) {
        guard_check(run, LOOK_ROUTINE);
        supervise_reap(run);
        poll(NULL, 0, EXEC_STEP_MS);
    }
    run->suspended = was_suspended;
}

static void begin(KeeperRun *run)
{
    Parking *park = &run->park;

    await_exec(run);
    if (!run->stopping && run_main_pid(run))
        guard_check(run, LOOK_AT_ALL);
    park->since_us = clock_us(CLOCK_REALTIME);
    park->left_us = run->deadline.deadline_us == NEVER ? NEVER : run_time_left_us(run);
    park->must_end = run->kill_us == 0;
    if (run->keeper->parks_for_shutdown)
        park->request = (ParkRequest){.order = PARK_DURABLY};
    leave(run);
    park->owes_answer = true;
    if (park->method == PARKED_NOT && park->request.order != PARK_RESUME) {
        answer(run, REPORT_NOT_PARKED, park->why);
        park->request.order = PARK_RESUME;
    }
}

bool park_serve(KeeperRun *run)
{
    Parking *park = &run->park;
    bool lives = true;

    while (lives && park_is_due(run)) {
        if (!park->method && park->request.order == PARK_RESUME &&
            !run->keeper->parks_for_shutdown) {
            answer(run, REPORT_RESUMED, "");
            break;
        }
        if (!park->method)
            begin(run);
        if (park->method) {
            stay(run);
            park->owes_answer = !park_is_wanted(run) && !park->must_end;
        }
        if ((lives = park->method != PARKED_IN_IMAGE || restore(run)))
            carry_on(run);
        free(park->deferred);
        park->deferred = NULL;
        park->deferred_count = 0;
        lives = lives && supervise_reap(run);
    }
    return lives;
}
