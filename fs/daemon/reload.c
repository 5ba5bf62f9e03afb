#include "fs/daemon/reload.h"

#include "conf/refusal.h"
#include "exec/account.h"
#include "exec/worker.h"
#include "fs/tree/tree.h"

/* Nobody waits for a close, so the next command would overtake it. */
#define PATIENCE_US 50000

struct Reload {
    const Options *options;
    Worker *worker;
    Input *input; /* NULL unless one is under way */

    /* The worker's while it works. */
    Config *config;
    GString *overridden;
    GError *failure;
};

static void read_file(void *data)
{
    Reload *reload = data;

    options_load_config(reload->options, &reload->config, g_string_truncate(reload->overridden, 0),
                        &reload->failure);
}

static int apply(Reload *reload, GError **error)
{
    const Handle *handle = ((Input *)g_steal_pointer(&reload->input))->handle;
    Sched *sched = handle->tree->sched;
    User *writer = tree_user(handle->tree, handle->opener.user);
    int result = reload->failure ? -reload->failure->code : 0;

    g_clear_pointer(&writer->warning, g_free);
    if (result < 0) {
        g_propagate_error(error, g_steal_pointer(&reload->failure));
        /* Whatever is wrong with the file, the writer sees bad input, not a missing `ctl`. */
        return result == -ENOENT ? -EINVAL : result;
    }
    if (reload->config->pool.engine != sched_config(sched)->pool.engine) {
        g_clear_pointer(&reload->config, config_free);
        return refuse_with_cure(error, EINVAL, "unmount, and mount again",
                                "pool.engine cannot change while the tree is mounted");
    }
    result = sched_reload(sched, handle->opener.user, g_steal_pointer(&reload->config), error);
    if (result < 0)
        return result;
    accounts_reconfigure(sched_config(sched)->administrators);
    g_message("reloaded %s", reload->options->config_path);
    if (reload->overridden->len > 0) {
        writer->warning = g_strdup_printf(
            "reload: a flag of `jobfs mount` overrides the file: %s; mount again without it",
            reload->overridden->str);
        g_message("%s", writer->warning);
    }
    return 0;
}

static void resume(void *data)
{
    g_autoptr(GError) error = NULL;
    Input *input = ((Reload *)data)->input;
    int result = apply(data, &error);

    input_resume(input, result, error);
}

Reload *reload_new(const Options *options)
{
    Reload *reload = g_new(Reload, 1);

    *reload =
        (Reload){options, worker_new(read_file, resume, reload), .overridden = g_string_new(NULL)};
    return reload;
}

void reload_free(Reload *reload)
{
    worker_free(reload->worker);
    g_clear_pointer(&reload->config, config_free);
    g_string_free(reload->overridden, TRUE);
    g_clear_error(&reload->failure);
    g_free(reload);
}

int reload_start(Reload *reload, Input *input, GError **error)
{
    if (reload->input)
        return refuse(error, EBUSY, "an earlier reload is still reading %s",
                      reload->options->config_path);
    reload->input = input;
    worker_start(reload->worker);
    return worker_wait(reload->worker, PATIENCE_US) ? apply(reload, error) : INPUT_PARKED;
}
