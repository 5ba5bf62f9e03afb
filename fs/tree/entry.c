/* What all rows have in common: being found, listed, described and guarded. */
#include "fs/tree/entry.h"

#include "conf/refusal.h"
#include "conf/text.h"
#include "fs/tree/tempfile.h"
#include "fs/tree/tree.h"
#include "sched/queue.h"
#include "sched/slot.h"

#define SUGGESTION "did you mean"

int call_prepare(Call *call, Tree *tree, Node *node, Caller caller)
{
    *call = (Call){.tree = tree, .sched = tree->sched, .node = node, .caller = caller};
    for (const Node *each = node; each->parent; each = each->parent) {
        if (each->gone)
            return -ENOENT;
        if (each->entry->flags & ENTRY_SLOT)
            call->slot = each->name;
    }
    if (call->slot && !slot_exists(tree->sched, call->slot))
        return -ENOENT;
    if (node->job != JOB_ID_NONE)
        call->job = queue_find(tree->sched, node->job);
    return node->job == JOB_ID_NONE || call->job ? 0 : -ENOENT;
}

int call_begin(const Call *call, GError **error)
{
    Call again;
    int result = sched_begin(call->sched, error);

    if (result < 0 || call_prepare(&again, call->tree, call->node, call->caller) == 0)
        return result;
    return sched_finish(call->sched, refuse(error, ENOENT, "the job or slot has just gone"), error);
}

static const Entry *directory_row(const Directory *directory, const char *name)
{
    for (const Entry *row = directory->rows; row && row->name; row++)
        if (strcmp(row->name, name) == 0)
            return row;
    return NULL;
}

static const char *nearest_row(const Directory *directory, const char *name)
{
    Nearest nearest = {.typed = name};

    for (const Entry *row = directory->rows; row && row->name; row++)
        nearest_offer(&nearest, row->name);
    return nearest.best;
}

static int refuse_unknown(const Directory *directory, const char *name, GError **error)
{
    const char *nearest = nearest_row(directory, name);
    g_autofree char *cure = nearest ? g_strdup_printf(SUGGESTION " %s?", nearest) : NULL;

    return refuse_with_cure(error, ENOENT, cure, "there is no file \"%s\", and none can be made",
                            name);
}

static bool suggests_a_name(const GError *error)
{
    return error && refusal_cure(error) && g_str_has_prefix(refusal_cure(error), SUGGESTION);
}

int directory_find(const Call *directory, const char *name, Node **node, GError **error)
{
    Node *parent = directory->node;
    const Directory *table = parent->entry->directory;
    const Entry *row = directory_row(table, name);

    *node = row ? node_get(parent, row, parent->job, name) : tempfile_find(parent, name);
    if (*node)
        return 0;
    if (!table->find)
        return refuse_unknown(table, name, error);

    int result = table->find(directory, name, node, error);
    if (result != -ENOENT || !error || suggests_a_name(*error) || !nearest_row(table, name))
        return result;
    g_clear_error(error);
    return refuse_unknown(table, name, error);
}

int directory_lookup(const Call *directory, const char *name, Node **node, Call *found,
                     GError **error)
{
    int result = directory_find(directory, name, node, error);

    if (result < 0)
        return result;
    if (call_prepare(found, directory->tree, *node, directory->caller) == 0 &&
        entry_is_present(found))
        return 0;
    g_clear_pointer(node, node_unref);
    return refuse(error, ENOENT, "there is no file \"%s\"", name);
}

GPtrArray *directory_names(const Call *directory)
{
    const Directory *table = directory->node->entry->directory;
    GPtrArray *names = g_ptr_array_new_with_free_func(g_free);

    for (const Entry *row = table->rows; row && row->name; row++)
        g_ptr_array_add(names, g_strdup(row->name));
    if (table->list)
        table->list(directory, names);
    tempfile_list(directory->node, names);
    return names;
}

bool entry_is_present(const Call *call)
{
    const Node *node = call->node;

    return !node->entry->present || node->creators > 0 || node->entry->present(call);
}

bool entry_has_size(const Entry *entry)
{
    return entry->show && !(entry->flags & ENTRY_UNSIZED);
}

/* False unless the file has a size that the caller may know. `hash` tells its texts apart. */
static bool measure(const Call *call, off_t *size, guint *hash)
{
    Node *node = call->node;
    guint64 end = 0;

    *size = 0;
    if (!entry_has_size(node->entry) || entry_check_read(call, NULL) < 0)
        return false;
    if (node->entry->grow)
        node->entry->grow(call, &end, NULL);
    if (end == 0 || end != node->grown_to) {
        g_autoptr(GString) text = g_string_new(NULL);
        if (node->entry->show(call, text, NULL) < 0)
            return false;
        node->grown_to = end;
        node->grown_size = (off_t)text->len;
        *hash = g_string_hash(text);
    }
    *hash = end > 0 ? (guint)end : *hash;
    *size = node->grown_size;
    return true;
}

off_t entry_size(const Call *call)
{
    off_t size;

    measure(call, &size, &(guint){0});
    return size;
}

/* A running job changes all the time, and editors do not save over a file whose time has moved. */
static gint64 text_changed_us(const Call *call, bool is_sized, guint hash)
{
    Node *node = call->node;
    gint64 changed_us = call->job ? job_modified_us(call->job) : call->tree->changed_us;

    if (!is_sized)
        return changed_us;
    if (node->changed_us == 0 || node->text_hash != hash) {
        node->changed_us = changed_us;
        node->text_hash = hash;
    }
    return node->changed_us;
}

void entry_stat_owner(const Call *call, struct stat *status)
{
    if (call->job) {
        status->st_uid = job_owner(call->job);
        status->st_gid = job_identity(call->job)->gid;
    }
}

void entry_stat(const Call *call, struct stat *status)
{
    off_t size;
    guint hash = 0;
    bool is_sized = measure(call, &size, &hash);
    gint64 changed_us = text_changed_us(call, is_sized, hash);

    node_stat(call->node, status);
    entry_stat_owner(call, status);
    status->st_size = size;
    /* Tools take a file with fewer blocks than bytes for a sparse one. */
    status->st_blocks = (status->st_size + 511) / 512;
    status->st_mtim.tv_sec = changed_us / G_USEC_PER_SEC;
    status->st_mtim.tv_nsec = changed_us % G_USEC_PER_SEC * 1000;
    status->st_atim = status->st_ctim = status->st_mtim;
}

bool call_is_owners(const Call *call)
{
    return call->caller.user == job_owner(call->job);
}

static int check_access(const Call *call, GError **error)
{
    if (call->job)
        return job_check_access(call->sched, call->caller.user, call->job, error);
    if (call->slot && !sched_is_administrator(call->sched, call->caller.user))
        return refuse(error, EACCES, "only an administrator may change a slot");
    return 0;
}

int entry_check_read(const Call *call, GError **error)
{
    return call->node->entry->flags & ENTRY_PRIVATE ? check_access(call, error) : 0;
}

int entry_check_change(const Call *call, GError **error)
{
    int result = check_access(call, error);

    /* Whoever renames it onto a real file lends its text their rights. */
    if (result == 0 && tempfile_is_anothers(call))
        return refuse_with_cure(error, EACCES, "remove it, or choose another name",
                                "another user made this scratch file");
    return result;
}

int entry_store(const Call *call, const char *text, gsize size, GError **error)
{
    const Entry *entry = call->node->entry;

    if (!entry->store)
        return refuse(error, EACCES, "%s is read-only", call->node->name);
    if (size > 0 && text[size - 1] == '\n')
        size--;
    if (size > JOB_VALUE_MAX)
        return refuse(error, EFBIG, "a value is at most %d bytes", JOB_VALUE_MAX);
    if (memchr(text, '\0', size))
        return refuse(error, EINVAL, "a value cannot hold a NUL byte");

    g_autofree char *value = g_strndup(text, size);
    int result = call_begin(call, error);
    if (result < 0)
        return result;
    return sched_finish(call->sched, entry->store(call, value, error), error);
}

void link_print(const Call *call, const char *folder, const char *name, GString *out)
{
    for (const Node *each = call->node->parent; each->parent; each = each->parent)
        g_string_append(out, "../");
    g_string_append_printf(out, "%s/%s", folder, name);
}
