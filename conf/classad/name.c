/* The table of shared names. GLib's interned GRefString would do, but before 2.84 it can hand one
 * thread a string that another is freeing. */
#include "conf/classad/name.h"

#include <stddef.h>

typedef struct {
    gint refs;
    char text[];
} Name;

static GMutex lock;
static GHashTable *names;
static guint64 seed; /* so that nobody can prepare names that collide */

__attribute__((constructor)) static void choose_seed(void)
{
    seed = (guint64)g_random_int() << 32 | g_random_int();
}

static guint hash_folded(const char *text, guchar fold)
{
    guint64 hash = seed;

    for (const guchar *c = (const guchar *)text; *c; c++) {
        hash = (hash ^ (g_ascii_isupper(*c) ? *c | fold : *c)) * 0x9e3779b97f4a7c15U;
        hash ^= hash >> 32;
    }
    return (guint)hash;
}

guint name_hash_spelling(gconstpointer text)
{
    return hash_folded(text, 0);
}

guint name_hash(gconstpointer text)
{
    return hash_folded(text, 'a' - 'A');
}

gboolean name_equal(gconstpointer a, gconstpointer b)
{
    return strcmp(a, b) == 0 || g_ascii_strcasecmp(a, b) == 0;
}

static Name *holder_of(const char *name)
{
    return (Name *)(name - offsetof(Name, text));
}

const char *name_new(const char *text)
{
    g_mutex_lock(&lock);
    if (!names)
        names = g_hash_table_new(name_hash_spelling, g_str_equal);
    char *name = g_hash_table_lookup(names, text);
    if (!name) {
        gsize size = strlen(text) + 1;
        Name *holder = g_malloc(sizeof(Name) + size);

        holder->refs = 0;
        name = memcpy(holder->text, text, size);
        g_hash_table_add(names, name);
    }
    name_ref(name);
    g_mutex_unlock(&lock);
    return name;
}

const char *name_ref(const char *name)
{
    g_atomic_int_inc(&holder_of(name)->refs);
    return name;
}

void name_unref(const char *name)
{
    Name *holder = holder_of(name);

    /* Only the last reference needs the lock, which keeps name_new() from reviving it. */
    for (gint refs; (refs = g_atomic_int_get(&holder->refs)) > 1;)
        if (g_atomic_int_compare_and_exchange(&holder->refs, refs, refs - 1))
            return;
    g_mutex_lock(&lock);
    if (g_atomic_int_dec_and_test(&holder->refs)) {
        g_hash_table_remove(names, name);
        g_free(holder);
    }
    g_mutex_unlock(&lock);
}
