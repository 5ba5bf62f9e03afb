/* The streams that act line by line: `run`, the root `ctl`, and a job's `ad`. */
#include "conf/backport.h"
#include "conf/refusal.h"
#include "conf/text.h"
#include "exec/account.h"
#include "exec/keeper/command.h"
#include "fs/files/attach.h"
#include "fs/files/root.h"
#include "fs/tree/tree.h"
#include "sched/queue.h"

/* One open of `run`. */
typedef struct {
    guint64 lines;
    char *warning; /* for each job from here on */

    /* A write that goes in as a large submission. */
    Call call;
    char *text;
    const char *rest;
} RunInput;

#define SCRIPT_WARNING "a script was written to run, and each of its lines became a job of its own"
#define SCRIPT_CURE "to run it as one job, write its path, as in: echo ./job.sh > run"

/* Such lines are skipped as comments, though their writer meant more by them. */
static void warn_of_script(Input *input, const char *line)
{
    RunInput *run = input->state;
    const char *directive = command_find_directive(line);
    bool is_script = g_str_has_prefix(line, "#!") && run->lines == 0;
    g_autoptr(GError) warning = NULL;

    run->lines++;
    if (!is_script && !(directive && !(run->warning && strchr(run->warning, '#'))))
        return;
    g_free(run->warning);
    run->warning =
        directive
            ? g_strdup_printf(SCRIPT_WARNING "; " DIRECTIVE_WARNING "; " SCRIPT_CURE, directive)
            : g_strdup(SCRIPT_WARNING "; " SCRIPT_CURE);
    refuse(&warning, EINVAL, "warning: %s", run->warning);
    tree_report(input->handle->node, NULL, input->handle->opener.user, line, strlen(line), warning);
}

static int add_line(Input *input, const Call *call, const char *line, Staging *staging,
                    GError **error)
{
    const RunInput *run = input->state;
    Origin origin = input->origin;
    Job *job = NULL;

    warn_of_script(input, line);
    if (run->warning)
        origin.warning = run->warning;

    int result = queue_add_line(call->sched, &origin, line, staging, &job, error);
    if (result == 0 && job)
        result = attach_check(call, job, error);
    if (result == 0 && job)
        input_add_job(input, job_id(job));
    return result;
}

static int run_line(Input *input, const Call *call, const char *line, GError **error)
{
    return add_line(input, call, line, NULL, error);
}

static int add_next_line(void *data, Staging *staging, GError **error)
{
    Input *input = data;
    RunInput *run = input->state;
    const Job *task = queue_add_task(run->call.sched, staging);

    if (task) {
        input_add_job(input, job_id(task));
        return SUPPLY_MORE;
    }

    g_autofree char *line = input_next_line(&run->rest);
    int result = line ? add_line(input, &run->call, line, staging, error) : 0;

    if (result < 0)
        input_blame(input, line);
    return result < 0 ? result : line ? SUPPLY_MORE : SUPPLY_END;
}

static void end_run(void *data, int result, const GError *error)
{
    Input *input = data;

    g_clear_pointer(&((RunInput *)input->state)->text, g_free);
    input_resume(input, result, error);
}

static bool has_many_lines(const char *text)
{
    for (guint count = 0; (text = strchr(text, '\n')); text++)
        if (++count > LARGE_SUBMIT_JOBS)
            return true;
    return false;
}

static int write_run(Input *input, const Call *call, const char *text, gsize size, GError **error)
{
    static const JobSource source = {add_next_line, end_run};
    RunInput *run = input->state = input->state ?: g_new0(RunInput, 1);

    if (!has_many_lines(text) && !strstr(text, "Array=") && !strstr(text, "ArrayRange="))
        return input_each_line(input, call, text, run_line, error);

    run->call = *call;
    run->rest = run->text = g_strndup(text, size);
    large_submit_start(call->sched, &source, input);
    return INPUT_PARKED;
}

static void run_input_free(void *data)
{
    g_autofree RunInput *run = data;

    g_free(run->warning);
    g_free(run->text);
}

const InputOps run_input = {
    .reads_ids = true, .follows_writer = true, .write = write_run, .free_state = run_input_free};

/* These are for the daemon rather than the queue, and cannot be undone with a transaction. */
static bool is_daemon_order(const char *order)
{
    return g_ascii_strcasecmp(order, "reload") == 0 || g_ascii_strcasecmp(order, "unmount") == 0;
}

static int order_daemon(Input *input, const Call *call, const char *order, GError **error)
{
    const TreeSetup *setup = &call->tree->setup;

    if (!sched_is_administrator(call->sched, call->caller.user))
        return refuse(error, EACCES, "only an administrator may %s", order);
    if (g_ascii_strcasecmp(order, "reload") == 0)
        return setup->reload(setup->data, input, error);
    setup->quit(setup->data);
    return 0;
}

static int read_orders(Input *input, const char *text, char ***orders, GError **error)
{
    g_autoptr(GPtrArray) found = strv_new();

    while (*text) {
        g_autofree char *line = input_next_line(&text);
        g_autofree char *order = text_trimmed(line);
        if (is_daemon_order(order)) {
            input_blame(input, line);
            return refuse_with_cure(error, EINVAL, "write it by itself",
                                    "%s cannot share a write with other lines", order);
        }
        strv_add(found, order);
    }
    *orders = strv_end(found);
    return 0;
}

static int order_at_once(Input *input, const Call *call, char **orders, GError **error)
{
    gint budget = ORDER_BUDGET;
    int result = call_begin(call, error);

    if (result < 0)
        return result;
    for (; result == 0 && *orders; orders++) {
        result = queue_order(call->sched, call->caller.user, *orders, &budget, error);
        input_blame(input, result < 0 && result != -EAGAIN ? *orders : NULL);
    }
    return sched_finish(call->sched, result, error);
}

static void end_large_order(void *input, int result, const GError *error, const char *line)
{
    input_blame(input, line);
    input_resume(input, result, error);
}

typedef struct {
    Input *input;
    Sched *sched;
    uid_t user;
    JobId draft; /* until it is staged */
} ArraySubmit;

/* A write that waits for the name service to tell of each @USER, or for its array to be made. */
typedef struct {
    char *text;
    const char *rest;
    GSource *source;
    ArraySubmit array;
} Pending;

static int add_next_task(void *data, Staging *staging, GError **error)
{
    ArraySubmit *submit = data;
    JobId draft = submit->draft;

    submit->draft = JOB_ID_NONE;
    if (draft)
        return queue_stage_array(submit->sched, submit->user, draft, staging, error) ?: SUPPLY_MORE;
    return queue_add_task(submit->sched, staging) ? SUPPLY_MORE : SUPPLY_END;
}

static void end_array(void *data, int result, const GError *error)
{
    Input *input = ((ArraySubmit *)data)->input;

    g_clear_pointer(&input->state, g_free);
    input_resume(input, result, error);
}

/* False unless the order is to submit one draft, which is an array. */
static bool submit_array(Input *input, const Call *call, const char *order)
{
    static const JobSource source = {add_next_task, end_array};
    const Job *draft = g_str_has_prefix(order, "submit ")
                           ? queue_lookup(call->sched, call->caller.user, order + strlen("submit "))
                           : NULL;

    if (!draft || !job_is_array_draft(draft))
        return false;

    Pending *pending = input->state = g_new0(Pending, 1);
    pending->array = (ArraySubmit){input, call->sched, call->caller.user, job_id(draft)};
    large_submit_start(call->sched, &source, &pending->array);
    return true;
}

int control_give_orders(Input *input, const Call *call, const char *text, GError **error)
{
    g_autofree char *order = text_trimmed(text);
    g_auto(GStrv) orders = NULL;

    if (is_daemon_order(order))
        return order_daemon(input, call, order, error);
    if (submit_array(input, call, order))
        return INPUT_PARKED;

    int result = read_orders(input, text, &orders, error);
    if (orders)
        result = order_at_once(input, call, orders, error);
    if (result != -EAGAIN)
        return result;
    large_order_start(call->sched, call->caller.user, g_steal_pointer(&orders), end_large_order,
                      input);
    return INPUT_PARKED;
}

static void pending_free(gpointer data)
{
    g_autofree Pending *pending = data;

    if (pending->source)
        g_source_destroy(pending->source);
    g_free(pending->text);
}

static gboolean resume_control(gpointer data);

static int order_once_users_are_known(Input *input, const Call *call, GError **error)
{
    static const char breaks[] = " \t\r\n'\"";
    Pending *pending = input->state;

    for (const char *at; *(at = pending->rest += strspn(pending->rest, breaks));) {
        size_t length = strcspn(at, breaks);
        g_autofree char *name = *at == '@' ? g_strndup(at + 1, length - 1) : NULL;

        pending->rest += length;
        if (name && !queue_find_owner(call->sched, name, &(uid_t){0}) &&
            (pending->source = account_await_named(name, AWAIT_ANSWER))) {
            g_source_set_callback(pending->source, resume_control, input, NULL);
            return INPUT_PARKED;
        }
    }
    input->state = NULL;

    int result = control_give_orders(input, call, pending->text, error);
    pending_free(pending);
    return result;
}

static gboolean resume_control(gpointer data)
{
    g_autoptr(GError) error = NULL;
    Input *input = data;
    Call call;

    ((Pending *)input->state)->source = NULL;
    handle_call(input->handle, &call);

    int result = order_once_users_are_known(input, &call, &error);
    if (result != INPUT_PARKED)
        input_resume(input, result, error);
    return G_SOURCE_REMOVE;
}

static int write_control(Input *input, const Call *call, const char *text, gsize size,
                         GError **error)
{
    Pending *pending = input->state = g_new0(Pending, 1);

    pending->rest = pending->text = g_strndup(text, size);
    return order_once_users_are_known(input, call, error);
}

const InputOps control_input = {.write = write_control, .free_state = pending_free};

static int ad_line(Input *input G_GNUC_UNUSED, const Call *call, const char *line, GError **error)
{
    return job_ad_write_line(call->sched, call->caller.user, call->job, line, error);
}

static int write_ad(Input *input, const Call *call, const char *text, gsize size G_GNUC_UNUSED,
                    GError **error)
{
    return input_each_line(input, call, text, ad_line, error);
}

const InputOps ad_input = {.write = write_ad};
