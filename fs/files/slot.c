/* slots/, and the directory of one slot. */
#include "sched/slot.h"
#include "fs/files/root.h"

#include "conf/refusal.h"
#include "fs/files/jobs.h"
#include "fs/tree/tree.h"

static int show_state(const Call *call, GString *out, GError **error G_GNUC_UNUSED)
{
    g_string_append_printf(out, "%s\n", slot_state(call->sched, call->slot));
    return 0;
}

static int store_order(const Call *call, const char *text, GError **error)
{
    return slot_order(call->sched, call->caller.user, call->slot, text, error);
}

static int show_ad(const Call *call, GString *out, GError **error G_GNUC_UNUSED)
{
    g_autoptr(Ad) ad = slot_public_ad(call->sched, call->slot);

    ad_print_long(ad, out);
    return 0;
}

static bool has_job(const Call *call)
{
    return slot_job(call->sched, call->slot) != NULL;
}

static int show_job(const Call *call, GString *out, GError **error G_GNUC_UNUSED)
{
    return jobs_print_link(call, slot_job(call->sched, call->slot), out);
}

static const Entry rows[] = {
    {"state", MODE_WRITABLE, ENTRY_CACHED, .show = show_state, .store = store_order},
    {"ctl", MODE_WRITABLE, ENTRY_CACHED, .store = store_order},
    {"ad", MODE_READ_ONLY, ENTRY_CACHED, .show = show_ad},
    {"job", MODE_LINK, .present = has_job, .show = show_job},
    {0},
};

static int show_attribute(const Call *call, GString *out, GError **error G_GNUC_UNUSED)
{
    slot_attribute_read(call->sched, call->slot, call->node->name, out);
    g_string_append_c(out, '\n');
    return 0;
}

static int store_attribute(const Call *call, const char *text, GError **error)
{
    return slot_attribute_write(call->sched, call->caller.user, call->slot, call->node->name, text,
                                error);
}

static bool attribute_exists(const Call *call)
{
    AttributeFile file;

    return slot_attribute_find(call->sched, call->slot, call->node->name, &file, NULL) == 0 &&
           file.exists;
}

static int find_attribute(const Call *call, const char *name, Node **node, GError **error)
{
    static const Entry kinds[] = {
        {NULL, MODE_READ_ONLY, .show = show_attribute, .store = store_attribute},
        {NULL, MODE_WRITABLE, .show = show_attribute, .store = store_attribute},
        {NULL, MODE_WRITABLE, ENTRY_CUSTOM, .present = attribute_exists, .show = show_attribute,
         .store = store_attribute},
    };
    AttributeFile file;
    int result = slot_attribute_find(call->sched, call->slot, name, &file, error);

    if (result == 0)
        *node =
            node_get(call->node, &kinds[file.custom ? 2 : file.writable], JOB_ID_NONE, file.name);
    return result;
}

static void list_attributes(const Call *call, GPtrArray *names)
{
    g_ptr_array_extend_and_steal(names, slot_attributes(call->sched, call->slot));
}

static int unlink_attribute(const Call *call, GError **error)
{
    return slot_attribute_unlink(call->sched, call->caller.user, call->slot, call->node->name,
                                 error);
}

/* The scheduler says only that a slot has changed, so the node of a slot that has been looked at
 * remembers what its files read: name -> text. */
static GHashTable *read_files(Sched *sched, const char *slot)
{
    GHashTable *texts = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    g_autoptr(GPtrArray) names = slot_attributes(sched, slot);

    g_hash_table_insert(texts, g_strdup("state"), g_strdup(slot_state(sched, slot)));
    for (guint i = 0; i < names->len; i++) {
        GString *text = g_string_new(NULL);
        slot_attribute_read(sched, slot, names->pdata[i], text);
        g_hash_table_insert(texts, g_strdup(names->pdata[i]), g_string_free(text, FALSE));
    }
    return texts;
}

void slot_changed_files(Node *directory, GPtrArray *names)
{
    g_autoptr(GHashTable) before = directory->data;
    GHashTableIter each;
    gpointer name;
    gpointer text;

    directory->data = read_files(directory->tree->sched, directory->name);
    g_hash_table_iter_init(&each, directory->data);
    while (g_hash_table_iter_next(&each, &name, &text))
        if (g_strcmp0(text, g_hash_table_lookup(before, name)) != 0)
            g_ptr_array_add(names, g_strdup(name));
    if (names->len > 0)
        g_ptr_array_add(names, g_strdup("ad"));
}

static int find_slot(const Call *call, const char *name, Node **node, GError **error)
{
    static const Directory directory = {rows, find_attribute, list_attributes,
                                        .unlink = unlink_attribute};
    static const Entry entry = {NULL, MODE_DIRECTORY, ENTRY_SLOT, .directory = &directory,
                                .free_data = (GDestroyNotify)g_hash_table_unref};

    if (!slot_exists(call->sched, name))
        return refuse_with_cure(error, ENOENT, "slots come from the configuration file",
                                "there is no slot \"%s\"", name);
    *node = node_get(call->node, &entry, JOB_ID_NONE, name);
    if (!(*node)->data)
        (*node)->data = read_files(call->sched, name);
    return 0;
}

static void list_slots(const Call *call, GPtrArray *names)
{
    g_ptr_array_extend_and_steal(names, slot_names(call->sched));
}

const Directory slots_directory = {.find = find_slot, .list = list_slots, .has_directories = true};
