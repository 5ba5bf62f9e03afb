#include "conf/attributes.h"

#include "conf/classad/name.h"

#define ATTRIBUTE(name, ...) const char ATTR_##name[] = #name;
#include "conf/attributes.def"

/* A row leaves out the parts of its command that it does not need. */
#pragma GCC diagnostic ignored "-Wmissing-field-initializers"

const Attribute attribute_table[] = {
#define ATTRIBUTE(id, of_kind, ...) {.name = ATTR_##id, .kind = of_kind, .flags = __VA_ARGS__},
#include "conf/attributes.def"
    {0},
};

typedef struct {
    GHashTable *by_name;
    GPtrArray *by_flag[32];
} Index;

static int compare_names(gconstpointer a, gconstpointer b)
{
    return strcmp((*(Attribute *const *)a)->name, (*(Attribute *const *)b)->name);
}

static gpointer make_index(gpointer unused G_GNUC_UNUSED)
{
    Index *index = g_new(Index, 1);

    index->by_name = g_hash_table_new(name_hash, name_equal);
    for (const Attribute *row = attribute_table; row->name; row++)
        g_hash_table_insert(index->by_name, (char *)row->name, (Attribute *)row);
    for (guint bit = 0; bit < G_N_ELEMENTS(index->by_flag); bit++) {
        GPtrArray *rows = index->by_flag[bit] = g_ptr_array_new();

        for (const Attribute *row = attribute_table; row->name; row++)
            if (row->flags & 1U << bit)
                g_ptr_array_add(rows, (Attribute *)row);
        if (1U << bit == IS_LISTED)
            g_ptr_array_sort(rows, compare_names);
        g_ptr_array_add(rows, NULL);
    }
    return index;
}

static const Index *the_index(void)
{
    static GOnce once = G_ONCE_INIT;

    return g_once(&once, make_index, NULL);
}

const Attribute *attribute_find(const char *name)
{
    return g_hash_table_lookup(the_index()->by_name, name);
}

const Attribute *const *attributes_with(AttributeFlag flag)
{
    return (const Attribute *const *)the_index()->by_flag[g_bit_nth_lsf(flag, -1)]->pdata;
}

AttributeFlag attribute_flags(const char *name)
{
    const Attribute *row = attribute_find(name);

    return row ? row->flags : 0;
}
