#include "sched/core/shared.h"

#include "conf/jobad.h"
#include "sched/store/variant.h"

/* By so much a variant may exceed twice its difference from the last, before it gets a new base. */
#define VARIANT_SLACK_BYTES 32

struct Shared {
    GBytes *bytes;
    Ad *ad;
    Context *context;
    Shared *base; /* of a variant, which has no `context`, and uses its base while it has users */
    Context *decoded; /* of a base: the variant that was last asked for */
    gint64 decoded_row;
    Budget *budget;
    gint64 row;
    guint users;
    bool stored;
    bool changed; /* new, or left without users, since the last commit */
};

struct SharedTable {
    Ad *defaults;
    GHashTable *by_content;
    GPtrArray *changed;
    gint64 last_row;
    Shared *last_context; /* while it has users */
    LastDescription last_description;
};

static void shared_free(gpointer data)
{
    Shared *shared = data;

    g_bytes_unref(shared->bytes);
    g_clear_pointer(&shared->ad, ad_unref);
    g_clear_pointer(&shared->context, context_unref);
    context_unref(shared->decoded);
    g_free(shared);
}

void shared_init(Sched *sched)
{
    sched->shared = g_new0(SharedTable, 1);
    sched->shared->defaults = jobad_new_defaults();
    ad_set_bool(sched->shared->defaults, NOTE_GUESSED, true);
    sched->shared->by_content =
        g_hash_table_new_full(g_bytes_hash, g_bytes_equal, NULL, shared_free);
    sched->shared->changed = g_ptr_array_new();
}

void shared_clear(Sched *sched)
{
    g_clear_pointer(&sched->shared->last_description.parent, ad_unref);
    g_clear_pointer(&sched->shared->last_description.given_context, context_unref);
    g_hash_table_destroy(sched->shared->by_content);
    g_ptr_array_unref(sched->shared->changed);
    ad_unref(sched->shared->defaults);
    g_free(sched->shared);
}

const Ad *shared_defaults(const Sched *sched)
{
    return sched->shared->defaults;
}

LastDescription *shared_last_description(Sched *sched)
{
    return &sched->shared->last_description;
}

void description_clear(void *data)
{
    ad_unref((Ad *)((Description *)data)->ad);
    context_unref(((Description *)data)->context);
}

static void mark_changed(Sched *sched, Shared *shared)
{
    if (!shared->changed)
        g_ptr_array_add(sched->shared->changed, shared);
    shared->changed = true;
}

static Shared *intern(Sched *sched, GBytes *bytes, Ad *ad, Context *context, Shared *base)
{
    Shared *shared = g_hash_table_lookup(sched->shared->by_content, bytes);

    if (!shared) {
        shared = g_new0(Shared, 1);
        shared->bytes = g_bytes_ref(bytes);
        shared->ad = ad ? ad_ref(ad) : NULL;
        shared->context = context ? context_ref(context) : NULL;
        shared->base = base;
        shared->row = ++sched->shared->last_row;
        if (ad)
            ad_set_parent(ad, sched->shared->defaults);
        g_hash_table_insert(sched->shared->by_content, shared->bytes, shared);
        mark_changed(sched, shared);
    }
    return shared_retain(shared);
}

Shared *shared_from_ad(Sched *sched, Ad *ad)
{
    g_autoptr(GString) text = g_string_new(NULL);

    ad_print(ad, text);
    g_autoptr(GBytes) bytes = g_bytes_new(text->str, text->len);
    return intern(sched, bytes, ad, NULL, NULL);
}

/* NULL unless that is much shorter, and about as short as with the last context for a base. */
static GBytes *as_variant(Context *context, gsize whole, const Shared *last)
{
    const Shared *base = last->base ?: last;
    g_autoptr(GBytes) variant = variant_encode(context, base->context, base->row);
    gsize size = variant ? g_bytes_get_size(variant) : whole;

    if (size > whole / 2)
        return NULL;
    if (last->base && size > VARIANT_SLACK_BYTES) {
        g_autoptr(GBytes) step = variant_encode(context, shared_context(last), 0);
        if (size > 2 * g_bytes_get_size(step) + VARIANT_SLACK_BYTES)
            return NULL;
    }
    return g_steal_pointer(&variant);
}

Shared *shared_from_context(Sched *sched, Context *context)
{
    /* It may be a decoded one, which the next decoding lets go. */
    g_autoptr(Context) kept = context_ref(context);
    g_autoptr(GBytes) bytes = context_encode(kept);
    Shared *last = sched->shared->last_context;
    g_autoptr(GBytes) variant = last && !g_hash_table_contains(sched->shared->by_content, bytes)
                                    ? as_variant(context, g_bytes_get_size(bytes), last)
                                    : NULL;

    sched->shared->last_context = variant ? intern(sched, variant, NULL, NULL, last->base ?: last)
                                          : intern(sched, bytes, NULL, context, NULL);
    return sched->shared->last_context;
}

Shared *shared_restore(Sched *sched, gint64 row, SharedKind kind, GBytes *bytes, GHashTable *by_row)
{
    g_autoptr(Ad) ad = NULL;
    g_autoptr(Context) context = NULL;
    Shared *base = NULL;

    if (g_bytes_get_size(bytes) == 0 || g_hash_table_contains(sched->shared->by_content, bytes))
        return NULL;
    if (kind == SHARED_AD) {
        g_autofree char *text = g_strndup(g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes));
        if (ad_parse(text, &ad, NULL) < 0)
            return NULL;
    } else if (kind == SHARED_VARIANT) {
        base = g_hash_table_lookup(by_row, &(gint64){variant_base_row(bytes)});
        if (!base || !base->context || !(context = variant_decode(bytes, base->context)))
            return NULL;
    } else if (context_decode(bytes, &context, NULL) < 0) {
        return NULL;
    }

    Shared *shared = intern(sched, bytes, ad, base ? NULL : context, base);
    shared->row = row;
    shared->stored = true;
    sched->shared->last_row = MAX(sched->shared->last_row, row);
    return shared;
}

Shared *shared_retain(Shared *shared)
{
    if (shared->users++ == 0 && shared->base)
        shared_retain(shared->base);
    return shared;
}

gssize shared_bytes(const Shared *shared)
{
    gsize bytes = sizeof *shared * 2 + g_bytes_get_size(shared->bytes);

    if (shared->context)
        bytes += sizeof(Context) + g_bytes_get_size(shared->bytes) +
                 (gsize)g_strv_length(shared->context->environment) * 32;
    return (gssize)(bytes + (shared->ad ? ad_bytes(shared->ad) : 0));
}

void shared_release(Sched *sched, Shared *shared)
{
    if (!shared || --shared->users > 0)
        return;
    mark_changed(sched, shared);
    if (shared->budget)
        budget_add(g_steal_pointer(&shared->budget), -shared_bytes(shared));
    if (sched->shared->last_context == shared)
        sched->shared->last_context = shared->base;
    shared_release(sched, shared->base);
}

void shared_charge(Shared *shared, Budget *budget)
{
    for (; shared && !shared->budget; shared = shared->base) {
        shared->budget = budget;
        budget_add(budget, shared_bytes(shared));
    }
}

void shared_forget_unused(Sched *sched)
{
    if (!sched->shared->last_description.common ||
        sched->shared->last_description.common->users > 1)
        return;
    g_clear_pointer(&sched->shared->last_description.parent, ad_unref);
    g_clear_pointer(&sched->shared->last_description.given_context, context_unref);
    shared_release(sched, g_steal_pointer(&sched->shared->last_description.common));
    shared_release(sched, g_steal_pointer(&sched->shared->last_description.context));
}

Ad *shared_ad(const Shared *shared)
{
    return shared->ad;
}

Context *shared_context(const Shared *shared)
{
    Shared *base = shared->base;

    if (!base)
        return shared->context;
    if (base->decoded_row != shared->row) {
        context_unref(base->decoded);
        base->decoded = variant_decode(shared->bytes, base->context);
        base->decoded_row = shared->row;
    }
    return base->decoded;
}

const Context *shared_identity(const Shared *shared)
{
    return (shared->base ?: shared)->context;
}

gint64 shared_row(const Shared *shared)
{
    return shared->row;
}

void shared_save(Sched *sched)
{
    for (guint i = 0; i < sched->shared->changed->len; i++) {
        const Shared *shared = sched->shared->changed->pdata[i];
        if (shared->users > 0 && !shared->stored)
            store_put_shared(sched->store, shared->row,
                             shared->ad     ? SHARED_AD
                             : shared->base ? SHARED_VARIANT
                                            : SHARED_CONTEXT,
                             shared->bytes);
        else if (shared->users == 0 && shared->stored)
            store_delete_shared(sched->store, shared->row);
    }
}

void shared_saved(Sched *sched)
{
    for (guint i = 0; i < sched->shared->changed->len; i++) {
        Shared *shared = sched->shared->changed->pdata[i];
        shared->changed = false;
        shared->stored = true;
        if (shared->users == 0)
            g_hash_table_remove(sched->shared->by_content, shared->bytes);
    }
    g_ptr_array_set_size(sched->shared->changed, 0);
}

void shared_drop_unused(Sched *sched)
{
    for (guint i = sched->shared->changed->len; i-- > 0;) {
        const Shared *shared = sched->shared->changed->pdata[i];
        if (shared->users == 0 && !shared->stored) {
            g_ptr_array_remove_index_fast(sched->shared->changed, i);
            g_hash_table_remove(sched->shared->by_content, shared->bytes);
        }
    }
}
