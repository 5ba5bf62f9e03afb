#include "sched/dag/chore.h"

#include "conf/refusal.h"

struct Chore {
    GSource source;
    ChoreFunction attend;
    ChoreFunction work;
    void *data;
    GThread *thread;
    GAsyncQueue *ended;
};

static gboolean dispatch(GSource *source, GSourceFunc callback G_GNUC_UNUSED,
                         void *data G_GNUC_UNUSED)
{
    Chore *chore = (Chore *)source;

    g_source_set_ready_time(source, -1);
    chore->attend(chore->data);
    return G_SOURCE_CONTINUE;
}

Chore *chore_new(ChoreFunction attend, void *data)
{
    static GSourceFuncs functions = {.dispatch = dispatch};
    Chore *chore = (Chore *)g_source_new(&functions, sizeof(Chore));

    chore->attend = attend;
    chore->data = data;
    chore->ended = g_async_queue_new();
    g_source_attach(&chore->source, NULL);
    return chore;
}

void chore_free(Chore *chore)
{
    g_clear_pointer(&chore->thread, g_thread_join);
    g_async_queue_unref(chore->ended);
    g_source_destroy(&chore->source);
    g_source_unref(&chore->source);
}

static void *run(void *data)
{
    Chore *chore = data;

    chore->work(chore->data);
    g_async_queue_push(chore->ended, chore);
    g_source_set_ready_time(&chore->source, 0);
    return NULL;
}

int chore_start(Chore *chore, ChoreFunction work, GError **error)
{
    chore->work = work;
    chore->thread = g_thread_try_new("dag", run, chore, NULL);
    return chore->thread ? 0 : refuse(error, EAGAIN, "the daemon cannot start a thread");
}

bool chore_wait(Chore *chore, gint64 patience_us)
{
    if (!chore->thread)
        return true;
    if (!g_async_queue_timeout_pop(chore->ended, (guint64)patience_us))
        return false;
    g_clear_pointer(&chore->thread, g_thread_join);
    g_source_set_ready_time(&chore->source, -1);
    return true;
}

void chore_attend_in(Chore *chore, gint64 delay_us)
{
    g_source_set_ready_time(&chore->source,
                            delay_us > 0 ? g_get_monotonic_time() + delay_us : MAX(delay_us, -1));
}
