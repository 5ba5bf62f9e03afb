/* Blocking work for one owner: a thread, a file helper with the owner's rights, and a time limit.
 */
#include <unistd.h>

#include "conf/backport.h"
#include "conf/text.h"
#include "exec/account.h"
#include "exec/pool/core.h"
#include "exec/pool/engine_path.h"
#include "exec/worker.h"

#define OUTPUT_BYTES_MAX (256 << 20)

struct OwnerWorker {
    const OwnerWorkerKind *kind;
    void *data;
    EngineCall call;
    Worker *thread;
    GError *error;
    guint timer; /* 0 once it has rung */
    guint timeout_s;
};

int engine_run(EngineCall *call, const char *const *argv, char **output, GError **error)
{
    g_autofree char *unwanted = NULL;

    return user_file_run(call->files, "/", argv, OUTPUT_BYTES_MAX, output ? output : &unwanted,
                         NULL, error);
}

int engine_read(EngineCall *call, const char *path, gsize most, char **text, GError **error)
{
    g_autoptr(GError) failure = NULL;
    int result = user_file_read(call->files, path, most, text, NULL, &failure);

    if (result == -ENOENT || result == -EFBIG)
        *text = g_strdup("");
    else if (result < 0)
        return refuse(error, EIO, "%s", failure->message);
    return 0;
}

/* Few, since an engine may pass them on to jobs, and others could change what a command prints. */
static char **command_environment(const Engine *engine, uid_t owner)
{
    static const char *const common[] = {"LD_LIBRARY_PATH=", NULL};
    static const char *const personal[] = {"HOME=", "USER=", "LOGNAME=", "KRB5CCNAME=", NULL};
    const Account *account = owner == geteuid() ? NULL : account_of(owner);
    g_autoptr(GPtrArray) builder = strv_new();

    for (char **variable = environ; *variable; variable++)
        if (text_has_any_prefix(*variable, common) ||
            text_has_any_prefix(*variable, engine->variables) ||
            (owner == geteuid() && text_has_any_prefix(*variable, personal)))
            strv_add(builder, *variable);

    char **environment = g_environ_setenv(strv_end(builder), "PATH", engine_path(), TRUE);
    if (account && account->exists) {
        environment = g_environ_setenv(environment, "HOME", account->home, TRUE);
        environment = g_environ_setenv(environment, "USER", account->name, TRUE);
        environment = g_environ_setenv(environment, "LOGNAME", account->name, TRUE);
    }
    return environment;
}

static void owner_worker_free(OwnerWorker *worker)
{
    worker_free(worker->thread);
    g_clear_handle_id(&worker->timer, g_source_remove);
    if (worker->kind->free)
        worker->kind->free(worker->data);
    user_files_free(worker->call.files);
    g_clear_error(&worker->error);
    g_free(worker);
}

static void finish(gpointer data)
{
    OwnerWorker *worker = data;

    if (worker->error && !worker->timer) {
        g_clear_error(&worker->error);
        refuse(&worker->error, ETIMEDOUT, "no answer in %u s", worker->timeout_s);
    }
    worker->kind->done(worker->data, worker->error);
    owner_worker_free(worker);
}

static void work(gpointer data)
{
    OwnerWorker *worker = data;

    if (worker->kind->work(&worker->call, worker->data, &worker->error) == 0)
        g_clear_error(&worker->error);
}

static gboolean give_up(gpointer data)
{
    OwnerWorker *worker = data;

    worker->timer = 0;
    user_files_cancel(worker->call.files);
    return G_SOURCE_REMOVE;
}

OwnerWorker *owner_worker_start(const Pool *pool, const Context *identity,
                                const OwnerWorkerKind *kind, void *data)
{
    g_auto(GStrv) environment = command_environment(pool->engine, identity->uid);
    g_autoptr(Context) context =
        context_with_environment(identity, (const char *const *)environment);
    OwnerWorker *worker = g_new(OwnerWorker, 1);

    for (unsigned i = 0; !kind->keeps_limits && i < RLIM_NLIMITS; i++)
        getrlimit(i, &context->rlimits[i]);
    *worker = (OwnerWorker){.kind = kind,
                            .data = data,
                            .call.files = user_files_new(context),
                            .thread = worker_new(work, finish, worker),
                            .timeout_s = (guint)pool->config.timeout_s};
    worker->timer = g_timeout_add(worker->timeout_s * 1000, give_up, worker);
    worker_start(worker->thread);
    return worker;
}

void owner_worker_await(OwnerWorker *worker, gint64 most_us)
{
    if (worker_wait(worker->thread, most_us))
        finish(worker);
}

void owner_worker_abandon(OwnerWorker *worker)
{
    if (!worker)
        return;
    user_files_cancel(worker->call.files);
    owner_worker_free(worker);
}
