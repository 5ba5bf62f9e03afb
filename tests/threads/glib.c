/* Tells ThreadSanitizer of the order that GLib's calls give. GLib locks with bare futexes and is
 * not instrumented, so without this everything under a lock would look like a race. The linker puts
 * each function here in front of GLib's own (mk/threads.mk). No report is suppressed. */
#include <glib.h>
#include <sanitizer/tsan_interface.h>

/* The sanitizer has these, but no header for them. */
void AnnotateIgnoreWritesBegin(const char *file, int line);
void AnnotateIgnoreWritesEnd(const char *file, int line);

#define WRAP(name) extern __typeof__(name) __real_##name, __wrap_##name

WRAP(g_mutex_lock);
void __wrap_g_mutex_lock(GMutex *lock)
{
    __real_g_mutex_lock(lock);
    __tsan_acquire(lock);
}

WRAP(g_mutex_unlock);
void __wrap_g_mutex_unlock(GMutex *lock)
{
    __tsan_release(lock);
    __real_g_mutex_unlock(lock);
}

WRAP(g_cond_wait);
void __wrap_g_cond_wait(GCond *condition, GMutex *lock)
{
    __tsan_release(lock);
    __real_g_cond_wait(condition, lock);
    __tsan_acquire(lock);
}

WRAP(g_cond_wait_until);
gboolean __wrap_g_cond_wait_until(GCond *condition, GMutex *lock, gint64 until_us)
{
    __tsan_release(lock);

    gboolean is_woken = __real_g_cond_wait_until(condition, lock, until_us);
    __tsan_acquire(lock);
    return is_woken;
}

WRAP(g_async_queue_push);
void __wrap_g_async_queue_push(GAsyncQueue *queue, void *item)
{
    __tsan_release(queue);
    __real_g_async_queue_push(queue, item);
}

WRAP(g_async_queue_timeout_pop);
void *__wrap_g_async_queue_timeout_pop(GAsyncQueue *queue, guint64 most_us)
{
    /* Under its own lock, it frees the link that the push made. */
    AnnotateIgnoreWritesBegin(__FILE__, __LINE__);

    void *item = __real_g_async_queue_timeout_pop(queue, most_us);
    AnnotateIgnoreWritesEnd(__FILE__, __LINE__);
    if (item)
        __tsan_acquire(queue);
    return item;
}

/* A thread allocates these sources and the loop frees them, both under the main context's lock. */
WRAP(g_idle_add_full);
guint __wrap_g_idle_add_full(int priority, GSourceFunc function, void *data, GDestroyNotify notify)
{
    AnnotateIgnoreWritesBegin(__FILE__, __LINE__);

    guint id = __real_g_idle_add_full(priority, function, data, notify);
    AnnotateIgnoreWritesEnd(__FILE__, __LINE__);
    return id;
}

WRAP(g_child_watch_add);
guint __wrap_g_child_watch_add(GPid pid, GChildWatchFunc function, void *data)
{
    AnnotateIgnoreWritesBegin(__FILE__, __LINE__);

    guint id = __real_g_child_watch_add(pid, function, data);
    AnnotateIgnoreWritesEnd(__FILE__, __LINE__);
    return id;
}

/* The last to let go sees all that the others did. */
static _Thread_local GDestroyNotify clear_box;

static void acquire_and_clear(void *box)
{
    __tsan_acquire(box);
    clear_box(box);
}

WRAP(g_atomic_rc_box_release_full);
void __wrap_g_atomic_rc_box_release_full(void *box, GDestroyNotify clear)
{
    __tsan_release(box);
    clear_box = clear;
    __real_g_atomic_rc_box_release_full(box, acquire_and_clear);
}

typedef struct {
    GOnce *once;
    GThreadFunc make;
    void *data;
} Making;

/* g_once() reads the status inline, where the sanitizer sees it. */
static void *make_and_release(void *data)
{
    const Making *making = data;
    void *made = making->make(making->data);

    __tsan_release((void *)&making->once->status);
    return made;
}

WRAP(g_once_impl);
void *__wrap_g_once_impl(GOnce *once, GThreadFunc make, void *data)
{
    void *made = __real_g_once_impl(once, make_and_release, &(Making){once, make, data});

    __tsan_acquire((void *)&once->status);
    return made;
}

/* GLib makes its lock for errors at their first use, and publishes it atomically. */
__attribute__((constructor)) static void make_error_lock(void)
{
    g_error_free(g_error_new_literal(G_FILE_ERROR, 0, ""));
}

/* Likewise its lock for the types of GVariant. */
__attribute__((constructor)) static void make_variant_lock(void)
{
    g_variant_unref(g_variant_ref_sink(g_variant_new("(i)", 0)));
}
