#include "sched/dag/chore.h"

#include "conf/refusal.h"

struct Chore {
    GSource source;
    ChoreFunction attend;
    void *data;
    GThread *thread; /* kept for the next work */

    GMutex lock; /* for those below */
    GCond changed;
    ChoreFunction work; /* NULL once it is done */
    bool is_over;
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
    g_mutex_init(&chore->lock);
    g_cond_init(&chore->changed);
    g_source_attach(&chore->source, NULL);
    return chore;
}

void chore_free(Chore *chore)
{
    g_mutex_lock(&chore->lock);
    chore->is_over = true;
    g_cond_broadcast(&chore->changed);
    g_mutex_unlock(&chore->lock);
    g_clear_pointer(&chore->thread, g_thread_join);
    g_cond_clear(&chore->changed);
    g_mutex_clear(&chore->lock);
    g_source_destroy(&chore->source);
    g_source_unref(&chore->source);
}

static void *run(void *data)
{
    Chore *chore = data;

    g_mutex_lock(&chore->lock);
    while (!chore->is_over) {
        ChoreFunction work = chore->work;
        if (!work) {
            g_cond_wait(&chore->changed, &chore->lock);
            continue;
        }
        g_mutex_unlock(&chore->lock);
        work(chore->data);
        g_mutex_lock(&chore->lock);
        chore->work = NULL;
        g_source_set_ready_time(&chore->source, 0);
        g_cond_broadcast(&chore->changed);
    }
    g_mutex_unlock(&chore->lock);
    return NULL;
}

int chore_start(Chore *chore, ChoreFunction work, GError **error)
{
    if (!chore->thread)
        chore->thread = g_thread_try_new("dag", run, chore, NULL);
    if (!chore->thread)
        return refuse(error, EAGAIN, "the daemon cannot start a thread");
    g_mutex_lock(&chore->lock);
    chore->work = work;
    g_mutex_unlock(&chore->lock);
    g_cond_broadcast(&chore->changed);
    return 0;
}

bool chore_wait(Chore *chore, gint64 patience_us)
{
    gint64 deadline_us = g_get_monotonic_time() + patience_us;

    g_mutex_lock(&chore->lock);
    while (chore->work && g_cond_wait_until(&chore->changed, &chore->lock, deadline_us))
        continue;

    bool has_ended = !chore->work;
    g_mutex_unlock(&chore->lock);
    if (has_ended)
        g_source_set_ready_time(&chore->source, -1);
    return has_ended;
}

void chore_attend_in(Chore *chore, gint64 delay_us)
{
    g_source_set_ready_time(&chore->source,
                            delay_us > 0 ? g_get_monotonic_time() + delay_us : MAX(delay_us, -1));
}
