#include "fs/tree/orders.h"

#include "conf/refusal.h"
#include "conf/text.h"
#include "fs/tree/tree.h"
#include "sched/queue.h"

static int run_line(Input *input, const Call *call, const char *line, GError **error)
{
    Job *job = NULL;
    int result = queue_add_line(call->sched, input_origin(input), line, &job, error);

    if (result == 0 && job)
        input_add_job(input, job_id(job));
    return result;
}

static int write_run(Input *input, const Call *call, const char *text, gsize size G_GNUC_UNUSED,
                     GError **error)
{
    return input_each_line(input, call, text, run_line, error);
}

const InputOps run_input = {.reads_ids = true, .write = write_run};

/* These are for the daemon rather than the queue, and cannot be undone with a transaction. */
static bool is_daemon_order(const char *order)
{
    return g_ascii_strcasecmp(order, "reload") == 0 || g_ascii_strcasecmp(order, "unmount") == 0;
}

static int order_daemon(const Call *call, const char *order, GError **error)
{
    const TreeSetup *setup = &call->tree->setup;

    if (!sched_is_administrator(call->sched, call->caller.user))
        return refuse(error, EACCES, "only an administrator may %s", order);
    if (g_ascii_strcasecmp(order, "reload") == 0)
        return setup->reload(setup->data, call->caller.user, error);
    setup->quit(setup->data);
    return 0;
}

static int control_line(Input *input G_GNUC_UNUSED, const Call *call, const char *line,
                        GError **error)
{
    g_autofree char *order = text_trimmed(line);

    if (*order == '\0' || *order == '#')
        return 0;
    if (is_daemon_order(order))
        return refuse_with_cure(error, EINVAL, "write it by itself",
                                "%s cannot share a write with other lines", order);
    return queue_order(call->sched, call->caller.user, order, error);
}

static int write_control(Input *input, const Call *call, const char *text, gsize size G_GNUC_UNUSED,
                         GError **error)
{
    g_autofree char *order = text_trimmed(text);

    if (is_daemon_order(order))
        return order_daemon(call, order, error);
    return input_each_line(input, call, text, control_line, error);
}

const InputOps control_input = {.write = write_control};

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
