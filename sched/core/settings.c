#include "sched/core/settings.h"

#include "sched/core/transaction.h"
#include "sched/core/value.h"

struct Settings {
    GHashTable *values;
    GHashTable *before; /* those that the transaction has changed; NULL for one that was unset */
};

void settings_init(Sched *sched)
{
    sched->settings = g_new(Settings, 1);
    *sched->settings = (Settings){g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
                                  g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free)};
}

void settings_clear(Sched *sched)
{
    g_hash_table_unref(sched->settings->values);
    g_hash_table_unref(sched->settings->before);
    g_free(sched->settings);
}

void settings_restore(Sched *sched, const char *key, const char *value)
{
    if (value)
        g_hash_table_insert(sched->settings->values, g_strdup(key), g_strdup(value));
    else
        g_hash_table_remove(sched->settings->values, key);
}

const char *settings_text(const Sched *sched, const char *key)
{
    GHashTable *values = sched->settings->values;

    return g_hash_table_size(values) > 0 ? g_hash_table_lookup(values, key) : NULL;
}

gint64 settings_number(const Sched *sched, const char *key, gint64 fallback)
{
    const char *text = settings_text(sched, key);

    return text ? g_ascii_strtoll(text, NULL, 10) : fallback;
}

bool settings_put(Sched *sched, const char *key, const char *value)
{
    const char *old = settings_text(sched, key);

    if (g_strcmp0(old, value) == 0)
        return false;
    if (!g_hash_table_contains(sched->settings->before, key))
        g_hash_table_insert(sched->settings->before, g_strdup(key), g_strdup(old));

    g_autofree char *record = g_strconcat(RECORD_SETTING, key, NULL);
    transaction_put_record(sched, record, value);
    settings_restore(sched, key, value);
    return true;
}

bool settings_put_number(Sched *sched, const char *key, gint64 value)
{
    g_autofree char *text = g_strdup_printf("%" G_GINT64_FORMAT, value);

    return settings_put(sched, key, text);
}

GPtrArray *settings_under(const Sched *sched, const char *prefix)
{
    g_autoptr(GList) all = g_hash_table_get_keys(sched->settings->values);
    GPtrArray *keys = g_ptr_array_new_with_free_func(g_free);

    for (const GList *each = all; each; each = each->next)
        if (g_str_has_prefix(each->data, prefix))
            g_ptr_array_add(keys, g_strdup(each->data));
    g_ptr_array_sort(keys, value_compare_names);
    return keys;
}

void settings_keep(Sched *sched)
{
    if (g_hash_table_size(sched->settings->before) > 0)
        g_hash_table_remove_all(sched->settings->before);
}

static gboolean put_back(gpointer key, gpointer value, gpointer sched)
{
    settings_restore(sched, key, value);
    return TRUE;
}

bool settings_undo(Sched *sched)
{
    return g_hash_table_foreach_remove(sched->settings->before, put_back, sched) > 0;
}
