/* Two threads that count: under a lock with any argument, and otherwise in a race. */
#include <glib.h>

static GMutex lock;
static int count;

static void *add(void *is_locked)
{
    if (is_locked)
        g_mutex_lock(&lock);
    count++;
    if (is_locked)
        g_mutex_unlock(&lock);
    return NULL;
}

int main(int argc G_GNUC_UNUSED, char **argv)
{
    GThread *other = g_thread_new("other", add, argv[1]);

    g_usleep(G_USEC_PER_SEC / 10);
    add(argv[1]);
    g_thread_join(other);
    return count != 2;
}
