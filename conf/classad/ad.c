/* Ads: small arrays of attributes, since a queue holds millions of them.
 *
 * The entries are followed by a one-byte tag for each, so a lookup is a memchr() and one
 * comparison of names. Most lookups miss, and end at `tag_bits`. Only a large ad has a hash table.
 */
#include "conf/classad/name.h"
#include "conf/classad/node.h"

#define MAX_UNINDEXED 96

typedef struct {
    const char *name;
    Expr *expr;
} Entry;

struct Ad {
    gint refs;
    guint count;
    guint capacity : 31;
    bool nested : 1;
    guint32 tag_bits; /* bit_of() each tag that it has had */
    Ad *parent;
    Entry *entries;
    GHashTable *index; /* name to position + 1 */
};

typedef struct {
    Ad ad;
    Ad *enclosing;
} NestedAd;

static guint8 tag_of(const char *name)
{
    const guchar *bytes = (const guchar *)name;
    gsize length = strlen(name);

    if (length == 0)
        return 0;
    return (guint8)(length * 37 + (bytes[0] & 31U) * 11 + (bytes[length / 2] & 31U) * 5 +
                    (bytes[length - 1] & 31U));
}

static guint32 bit_of(guint8 tag)
{
    return 1U << (tag % 32);
}

static guint8 *tags_of(const Ad *ad)
{
    return (guint8 *)(ad->entries + ad->capacity);
}

static Entry *search(const Ad *ad, const char *name, guint8 tag)
{
    if (ad->index) {
        guint position = GPOINTER_TO_UINT(g_hash_table_lookup(ad->index, name));
        return position ? &ad->entries[position - 1] : NULL;
    }
    const guint8 *tags = tags_of(ad), *end = tags + ad->count;
    for (const guint8 *at = tags; (at = memchr(at, tag, (gsize)(end - at))); at++) {
        Entry *entry = &ad->entries[at - tags];
        if (entry->name == name || name_equal(entry->name, name))
            return entry;
    }
    return NULL;
}

static inline Entry *find(const Ad *ad, const char *name, guint8 tag)
{
    return ad->tag_bits & bit_of(tag) ? search(ad, name, tag) : NULL;
}

static void reserve(Ad *ad, guint capacity)
{
    Entry *entries = g_malloc_n(capacity, sizeof(Entry) + 1);

    if (ad->count > 0) {
        memcpy(entries, ad->entries, ad->count * sizeof(Entry));
        memcpy(entries + capacity, tags_of(ad), ad->count);
    }
    g_free(ad->entries);
    ad->entries = entries;
    ad->capacity = capacity & G_MAXINT32;
}

static void index_entry(Ad *ad, guint position)
{
    g_hash_table_insert(ad->index, (char *)ad->entries[position].name,
                        GUINT_TO_POINTER(position + 1));
}

static void append(Ad *ad, Entry entry, guint8 tag)
{
    if (ad->count == ad->capacity)
        reserve(ad, MAX(4, ad->count + MAX(2, ad->count / 4)));
    tags_of(ad)[ad->count] = tag;
    ad->tag_bits |= bit_of(tag);
    ad->entries[ad->count++] = entry;
    if (ad->index) {
        index_entry(ad, ad->count - 1);
    } else if (ad->count > MAX_UNINDEXED) {
        ad->index = g_hash_table_new(name_hash, name_equal);
        for (guint i = 0; i < ad->count; i++)
            index_entry(ad, i);
    }
}

Ad *ad_new(Ad *parent)
{
    Ad *ad = g_new(Ad, 1);

    *ad = (Ad){.refs = 1, .parent = ad_ref(parent)};
    return ad;
}

static Ad *copy_entries(Ad *copy, const Ad *ad)
{
    if (ad->count)
        reserve(copy, ad->count);
    for (guint i = 0; i < ad->count; i++)
        append(copy, (Entry){name_ref(ad->entries[i].name), expr_ref(ad->entries[i].expr)},
               tags_of(ad)[i]);
    return copy;
}

Ad *ad_copy(const Ad *ad)
{
    return copy_entries(ad_new(ad->parent), ad);
}

GPtrArray *ads_new(void)
{
    return g_ptr_array_new_with_free_func((GDestroyNotify)ad_unref);
}

Ad *ad_new_nested(const Ad *ad, const Ad *enclosing)
{
    NestedAd *nested = g_new(NestedAd, 1);

    *nested = (NestedAd){{.refs = 1, .nested = true}, ad_ref((Ad *)enclosing)};
    return copy_entries(&nested->ad, ad);
}

const Ad *ad_enclosing(const Ad *ad)
{
    return ad->nested ? ((const NestedAd *)ad)->enclosing : NULL;
}

Ad *ad_ref(Ad *ad)
{
    if (ad)
        g_atomic_int_inc(&ad->refs);
    return ad;
}

static void entry_clear(Entry *entry)
{
    name_unref(entry->name);
    expr_unref(entry->expr);
}

void ad_unref(Ad *ad)
{
    if (!ad || !g_atomic_int_dec_and_test(&ad->refs))
        return;
    for (guint i = 0; i < ad->count; i++)
        entry_clear(&ad->entries[i]);
    g_clear_pointer(&ad->index, g_hash_table_unref);
    ad_unref((Ad *)ad_enclosing(ad));
    ad_unref(ad->parent);
    g_free(ad->entries);
    g_free(ad);
}

Ad *ad_parent(const Ad *ad)
{
    return ad->parent;
}

void ad_set_parent(Ad *ad, Ad *parent)
{
    Ad *former = ad->parent;

    ad->parent = ad_ref(parent);
    ad_unref(former);
}

Expr *ad_get(const Ad *ad, const char *name)
{
    for (guint8 tag = tag_of(name); ad; ad = ad->parent) {
        const Entry *entry = find(ad, name, tag);
        if (entry)
            return entry->expr;
    }
    return NULL;
}

Expr *ad_get_own(const Ad *ad, const char *name)
{
    const Entry *entry = find(ad, name, tag_of(name));

    return entry ? entry->expr : NULL;
}

void ad_set(Ad *ad, const char *name, Expr *expr)
{
    guint8 tag = tag_of(name);
    Entry *entry = find(ad, name, tag);

    if (entry) {
        expr_unref(entry->expr);
        entry->expr = expr;
    } else {
        append(ad, (Entry){name_new(name), expr}, tag);
    }
}

bool ad_remove(Ad *ad, const char *name)
{
    Entry *entry = find(ad, name, tag_of(name));

    if (!entry)
        return false;
    guint position = (guint)(entry - ad->entries);
    if (ad->index)
        g_hash_table_remove(ad->index, name);
    entry_clear(entry);
    ad->count--;
    *entry = ad->entries[ad->count];
    tags_of(ad)[position] = tags_of(ad)[ad->count];
    if (ad->index && position < ad->count)
        index_entry(ad, position);
    return true;
}

guint ad_own_count(const Ad *ad)
{
    return ad->count;
}

gsize ad_bytes(const Ad *ad)
{
    gsize bytes = sizeof *ad;

    for (guint i = 0; i < ad->count; i++)
        bytes += sizeof(Entry) + strlen(ad->entries[i].name) + expr_bytes(ad->entries[i].expr);
    return bytes;
}

/* Equal expressions may spell a name differently. */
static bool reads_the_same(const Expr *a, const Expr *b)
{
    g_autofree char *first = expr_is_literal(a) ? NULL : expr_text(a);
    g_autofree char *second = expr_is_literal(a) ? NULL : expr_text(b);

    return g_strcmp0(first, second) == 0;
}

void ad_compact(Ad *ad, const Ad *similar)
{
    for (guint i = 0; similar && i < ad->count; i++) {
        Expr **own = &ad->entries[i].expr;
        const Entry *other = find(similar, ad->entries[i].name, tags_of(ad)[i]);
        if (other && other->expr != *own && expr_equal(*own, other->expr) &&
            reads_the_same(*own, other->expr)) {
            expr_unref(*own);
            *own = expr_ref(other->expr);
        }
    }
    if (ad->count > 0 && ad->count < ad->capacity)
        reserve(ad, ad->count);
}

const char *ad_name_at(const Ad *ad, guint index)
{
    return ad->entries[index].name;
}

Expr *ad_expr_at(const Ad *ad, guint index)
{
    return ad->entries[index].expr;
}

void ad_each_own(const Ad *ad, AttributeVisitor visit, void *data)
{
    for (guint i = 0; i < ad->count; i++)
        visit(ad->entries[i].name, ad->entries[i].expr, data);
}

void ad_each(const Ad *ad, AttributeVisitor visit, void *data)
{
    for (const Ad *owner = ad; owner; owner = owner->parent) {
        for (guint i = 0; i < owner->count; i++) {
            const Entry *entry = &owner->entries[i];
            const Ad *heir = ad;

            while (heir != owner && !find(heir, entry->name, tags_of(owner)[i]))
                heir = heir->parent;
            if (heir == owner)
                visit(entry->name, entry->expr, data);
        }
    }
}

void ad_copy_attribute(const char *name, Expr *expr, void *ad)
{
    ad_set(ad, name, expr_ref(expr));
}

static void append_shared(const char *name, Expr *expr, void *ad)
{
    append(ad, (Entry){name_ref(name), expr_ref(expr)}, tag_of(name));
}

Ad *ad_flattened(const Ad *ad)
{
    Ad *flat = ad_new(NULL);

    ad_each(ad, append_shared, flat);
    return flat;
}

static int compare_names(gconstpointer a, gconstpointer b)
{
    return g_ascii_strcasecmp(*(const char *const *)a, *(const char *const *)b);
}

GPtrArray *ad_sorted_names(const Ad *ad)
{
    GPtrArray *names = g_ptr_array_sized_new(ad->count);

    for (guint i = 0; i < ad->count; i++)
        g_ptr_array_add(names, (char *)ad->entries[i].name);
    g_ptr_array_sort(names, compare_names);
    return names;
}
