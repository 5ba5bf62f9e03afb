#include "sched/store/shared.h"

struct Shared {
    GBytes *bytes;
    Ad *ad;
    Context *context;
    gint64 row;
    guint users;
    bool stored;
    bool changed; /* new, or left without users, since the last commit */
};

static void shared_free(gpointer data)
{
    Shared *shared = data;

    g_bytes_unref(shared->bytes);
    g_clear_pointer(&shared->ad, ad_unref);
    g_clear_pointer(&shared->context, context_unref);
    g_free(shared);
}

void shared_init(Sched *sched)
{
    sched->shared = g_hash_table_new_full(g_bytes_hash, g_bytes_equal, NULL, shared_free);
    sched->shared_changed = g_ptr_array_new();
}

void shared_clear(Sched *sched)
{
    g_clear_pointer(&sched->last_description.parent, ad_unref);
    g_clear_pointer(&sched->last_description.given_context, context_unref);
    g_hash_table_destroy(sched->shared);
    g_ptr_array_unref(sched->shared_changed);
}

static void mark_changed(Sched *sched, Shared *shared)
{
    if (!shared->changed)
        g_ptr_array_add(sched->shared_changed, shared);
    shared->changed = true;
}

static Shared *intern(Sched *sched, GBytes *bytes, Ad *ad, Context *context)
{
    Shared *shared = g_hash_table_lookup(sched->shared, bytes);

    if (!shared) {
        shared = g_new0(Shared, 1);
        shared->bytes = g_bytes_ref(bytes);
        shared->ad = ad ? ad_ref(ad) : NULL;
        shared->context = context ? context_ref(context) : NULL;
        shared->row = ++sched->last_shared_row;
        if (ad)
            ad_set_parent(ad, sched->defaults);
        g_hash_table_insert(sched->shared, shared->bytes, shared);
        mark_changed(sched, shared);
    }
    return shared_retain(shared);
}

Shared *shared_from_ad(Sched *sched, Ad *ad)
{
    GString *text = g_string_new(NULL);

    ad_print(ad, text);
    g_autoptr(GBytes) bytes = g_string_free_to_bytes(text);
    return intern(sched, bytes, ad, NULL);
}

Shared *shared_from_context(Sched *sched, Context *context)
{
    g_autoptr(GBytes) bytes = context_encode(context);

    return intern(sched, bytes, NULL, context);
}

Shared *shared_restore(Sched *sched, gint64 row, SharedKind kind, GBytes *bytes)
{
    g_autoptr(Ad) ad = NULL;
    g_autoptr(Context) context = NULL;

    if (g_bytes_get_size(bytes) == 0 || g_hash_table_contains(sched->shared, bytes))
        return NULL;
    if (kind == SHARED_AD) {
        g_autofree char *text = g_strndup(g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes));
        if (ad_parse(text, &ad, NULL) < 0)
            return NULL;
    } else if (context_decode(bytes, &context, NULL) < 0) {
        return NULL;
    }

    Shared *shared = intern(sched, bytes, ad, context);
    shared->row = row;
    shared->stored = true;
    sched->last_shared_row = MAX(sched->last_shared_row, row);
    return shared;
}

Shared *shared_retain(Shared *shared)
{
    shared->users++;
    return shared;
}

void shared_release(Sched *sched, Shared *shared)
{
    if (shared && --shared->users == 0)
        mark_changed(sched, shared);
}

Ad *shared_ad(const Shared *shared)
{
    return shared->ad;
}

Context *shared_context(const Shared *shared)
{
    return shared->context;
}

gint64 shared_row(const Shared *shared)
{
    return shared->row;
}

void shared_save(Sched *sched)
{
    for (guint i = 0; i < sched->shared_changed->len; i++) {
        const Shared *shared = sched->shared_changed->pdata[i];
        if (shared->users > 0 && !shared->stored)
            store_put_shared(sched->store, shared->row, shared->ad ? SHARED_AD : SHARED_CONTEXT,
                             shared->bytes);
        else if (shared->users == 0 && shared->stored)
            store_delete_shared(sched->store, shared->row);
    }
}

void shared_saved(Sched *sched)
{
    for (guint i = 0; i < sched->shared_changed->len; i++) {
        Shared *shared = sched->shared_changed->pdata[i];
        shared->changed = false;
        shared->stored = true;
        if (shared->users == 0)
            g_hash_table_remove(sched->shared, shared->bytes);
    }
    g_ptr_array_set_size(sched->shared_changed, 0);
}

void shared_drop_unused(Sched *sched)
{
    for (guint i = sched->shared_changed->len; i-- > 0;) {
        const Shared *shared = sched->shared_changed->pdata[i];
        if (shared->users == 0 && !shared->stored) {
            g_ptr_array_remove_index_fast(sched->shared_changed, i);
            g_hash_table_remove(sched->shared, shared->bytes);
        }
    }
}
