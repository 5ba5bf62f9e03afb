/* Blocking work for one owner: a thread, a file helper with the owner's rights, and a time limit.
 */
#include <pwd.h>
#include <unistd.h>

#include "exec/pool/core.h"

#define OUTPUT_BYTES_MAX (256 << 20)

struct Errand {
    const ErrandKind *kind;
    void *data;
    EngineCall call;
    GThread *thread;
    GAsyncQueue *finished; /* gets one item when the work is over */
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
    const struct passwd *account = owner == geteuid() ? NULL : getpwuid(owner);
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();

    for (char **variable = environ; *variable; variable++)
        if (starts_with_any(*variable, common) || starts_with_any(*variable, engine->variables) ||
            (owner == geteuid() && starts_with_any(*variable, personal)))
            g_strv_builder_add(builder, *variable);

    char **environment = g_strv_builder_end(builder);
    if (account) {
        environment = g_environ_setenv(environment, "HOME", account->pw_dir, TRUE);
        environment = g_environ_setenv(environment, "USER", account->pw_name, TRUE);
        environment = g_environ_setenv(environment, "LOGNAME", account->pw_name, TRUE);
    }
    return environment;
}

static void errand_free(Errand *errand)
{
    if (errand->kind->free)
        errand->kind->free(errand->data);
    user_files_free(errand->call.files);
    g_async_queue_unref(errand->finished);
    g_clear_error(&errand->error);
    g_free(errand);
}

static void join(Errand *errand)
{
    g_thread_join(errand->thread);
    g_clear_handle_id(&errand->timer, g_source_remove);
    g_idle_remove_by_data(errand);
}

static gboolean finish(gpointer data)
{
    Errand *errand = data;
    bool is_late = !errand->timer;

    join(errand);
    if (errand->error && is_late) {
        g_clear_error(&errand->error);
        refuse(&errand->error, ETIMEDOUT, "no answer in %u s", errand->timeout_s);
    }
    errand->kind->done(errand->data, errand->error);
    errand_free(errand);
    return G_SOURCE_REMOVE;
}

static gpointer work(gpointer data)
{
    Errand *errand = data;

    if (errand->kind->work(&errand->call, errand->data, &errand->error) == 0)
        g_clear_error(&errand->error);
    g_async_queue_push(errand->finished, errand);
    g_idle_add_full(G_PRIORITY_DEFAULT, finish, errand, NULL);
    return NULL;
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
                       .finished = g_async_queue_new(),
                       .timeout_s = (guint)pool->config.timeout_s};
    errand->timer = g_timeout_add(errand->timeout_s * 1000, give_up, errand);
    errand->thread = g_thread_new("pool", work, errand);
    return errand;
}

void errand_await(Errand *errand, gint64 most_us)
{
    if (g_async_queue_timeout_pop(errand->finished, (guint64)most_us))
        finish(errand);
}

void errand_abandon(Errand *errand)
{
    if (!errand)
        return;
    user_files_cancel(errand->call.files);
    join(errand);
    errand_free(errand);
}
