/* Blocking work for one owner: a thread, a file helper with the owner's rights, and a time limit.
 */
#include <unistd.h>

#include "conf/backport.h"
#include "exec/account.h"
#include "exec/pool/core.h"
#include "exec/worker.h"

#define OUTPUT_BYTES_MAX (256 << 20)

struct Errand {
    const ErrandKind *kind;
    void *data;
    EngineCall call;
    Worker *worker;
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

static bool starts_with_any(const char *variable, const char *const *prefixes)
{
    for (; prefixes && *prefixes; prefixes++)
        if (g_str_has_prefix(variable, *prefixes))
            return true;
    return false;
}

/* Few, since an engine may pass them on to jobs, and others could change what a command prints. */
static char **command_environment(const Engine *engine, uid_t owner)
{
    static const char *const common[] = {"PATH=", "LD_LIBRARY_PATH=", NULL};
    static const char *const personal[] = {"HOME=", "USER=", "LOGNAME=", "KRB5CCNAME=", NULL};
    const Account *account = owner == geteuid() ? NULL : account_of(owner);
    g_autoptr(GPtrArray) builder = strv_new();

    for (char **variable = environ; *variable; variable++)
        if (starts_with_any(*variable, common) || starts_with_any(*variable, engine->variables) ||
            (owner == geteuid() && starts_with_any(*variable, personal)))
            strv_add(builder, *variable);

    char **environment = strv_end(builder);
    if (account && account->exists) {
        environment = g_environ_setenv(environment, "HOME", account->home, TRUE);
        environment = g_environ_setenv(environment, "USER", account->name, TRUE);
        environment = g_environ_setenv(environment, "LOGNAME", account->name, TRUE);
    }
    return environment;
}

static void errand_free(Errand *errand)
{
    worker_free(errand->worker);
    g_clear_handle_id(&errand->timer, g_source_remove);
    if (errand->kind->free)
        errand->kind->free(errand->data);
    user_files_free(errand->call.files);
    g_clear_error(&errand->error);
    g_free(errand);
}

static void finish(gpointer data)
{
    Errand *errand = data;

    if (errand->error && !errand->timer) {
        g_clear_error(&errand->error);
        refuse(&errand->error, ETIMEDOUT, "no answer in %u s", errand->timeout_s);
    }
    errand->kind->done(errand->data, errand->error);
    errand_free(errand);
}

static void work(gpointer data)
{
    Errand *errand = data;

    if (errand->kind->work(&errand->call, errand->data, &errand->error) == 0)
        g_clear_error(&errand->error);
}

static gboolean give_up(gpointer data)
{
    Errand *errand = data;

    errand->timer = 0;
    user_files_cancel(errand->call.files);
    return G_SOURCE_REMOVE;
}

Errand *errand_start(const Pool *pool, const Context *identity, const ErrandKind *kind, void *data)
{
    g_auto(GStrv) environment = command_environment(pool->engine, identity->uid);
    g_autoptr(Context) context =
        context_with_environment(identity, (const char *const *)environment);
    Errand *errand = g_new(Errand, 1);

    for (unsigned i = 0; !kind->keeps_limits && i < RLIM_NLIMITS; i++)
        getrlimit(i, &context->rlimits[i]);
    *errand = (Errand){.kind = kind,
                       .data = data,
                       .call = {user_files_new(context), identity->uid},
                       .worker = worker_new(work, finish, errand),
                       .timeout_s = (guint)pool->config.timeout_s};
    errand->timer = g_timeout_add(errand->timeout_s * 1000, give_up, errand);
    worker_start(errand->worker);
    return errand;
}

void errand_await(Errand *errand, gint64 most_us)
{
    if (worker_wait(errand->worker, most_us))
        finish(errand);
}

void errand_abandon(Errand *errand)
{
    if (!errand)
        return;
    user_files_cancel(errand->call.files);
    errand_free(errand);
}
