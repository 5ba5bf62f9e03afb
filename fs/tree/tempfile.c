#include "fs/tree/tempfile.h"

#include "conf/refusal.h"
#include "fs/tree/tree.h"
#include "sched/quota.h"

#define SCRATCH_FILES_PER_USER 64
#define SCRATCH_SIZE_MAX JOB_ENVIRONMENT_MAX

typedef struct {
    GString *text;
    User *creator;
    Budget *budget;
    gsize charged;
} Scratch;

static void scratch_free(gpointer data)
{
    Scratch *scratch = data;

    scratch->creator->scratch_files--;
    g_string_free(scratch->text, TRUE);
    g_free(scratch);
}

static int show_scratch(const Call *call, GString *out, GError **error G_GNUC_UNUSED)
{
    const GString *text = scratch_text(call->node);

    g_string_append_len(out, text->str, (gssize)text->len);
    return 0;
}

static const Entry scratch_entry = {NULL, S_IFREG | 0600, ENTRY_PRIVATE | ENTRY_CUSTOM,
                                    .show = show_scratch, .free_data = scratch_free};

bool scratch_is_name(const char *name)
{
    return *name == '.' || g_str_has_suffix(name, "~") || g_str_has_suffix(name, ".tmp");
}

int scratch_add(const Call *directory, const char *name, Node **node, GError **error)
{
    User *creator = tree_user(directory->tree, directory->caller.user);

    if (creator->scratch_files >= SCRATCH_FILES_PER_USER)
        return refuse_with_cure(error, EDQUOT, "remove those that editors have left behind",
                                "you have %d scratch files in the tree", SCRATCH_FILES_PER_USER);

    Scratch *scratch = g_new(Scratch, 1);
    *scratch = (Scratch){g_string_new(NULL), creator,
                         quota_budget(directory->sched, directory->caller.user), 0};
    creator->scratch_files++;
    *node = node_get(directory->node, &scratch_entry, directory->node->job, name);
    (*node)->data = scratch;
    g_queue_push_tail(&directory->tree->scratch, node_ref(*node));
    return 0;
}

Node *scratch_find(Node *directory, const char *name)
{
    if (g_queue_is_empty(&directory->tree->scratch))
        return NULL;

    Node *node = node_find(directory, directory->job, name);
    return node && scratch_text(node) ? node_ref(node) : NULL;
}

void scratch_list(const Node *directory, GPtrArray *names)
{
    for (GList *each = directory->tree->scratch.head; each; each = each->next) {
        const Node *node = each->data;
        if (node->parent == directory)
            g_ptr_array_add(names, g_strdup(node->name));
    }
}

void scratch_discard(Node *node)
{
    Scratch *scratch = node->data;

    /* Now, since the node may outlast the scheduler. */
    budget_charge(scratch->budget, &scratch->charged, 0);
    g_queue_remove(&node->tree->scratch, node);
    node_delete(node);
    node_unref(node);
}

void scratch_clear(Tree *tree, const Node *directory)
{
    for (GList *each = tree->scratch.head; each;) {
        Node *node = each->data;
        each = each->next;
        if (!directory || node->parent == directory)
            scratch_discard(node);
    }
}

const GString *scratch_text(const Node *node)
{
    return node->entry == &scratch_entry ? ((Scratch *)node->data)->text : NULL;
}

bool scratch_is_anothers(const Call *call)
{
    return scratch_text(call->node) &&
           ((Scratch *)call->node->data)->creator != tree_user(call->tree, call->caller.user);
}

int scratch_resize(Node *node, off_t size, GError **error)
{
    Scratch *scratch = node->data;
    GString *text = scratch->text;
    gsize old_size = text->len;

    if (size > SCRATCH_SIZE_MAX)
        return refuse(error, EFBIG, "a scratch file is at most %d bytes", SCRATCH_SIZE_MAX);
    if (node->gone && (gsize)size > old_size)
        return refuse(error, ENOENT, "the scratch file has been deleted");
    if (!node->gone && (gsize)size > scratch->charged) {
        int result = budget_check(scratch->budget, (gsize)size - scratch->charged, error);
        if (result < 0)
            return result;
        budget_charge(scratch->budget, &scratch->charged, (gsize)size);
    }
    g_string_set_size(text, (gsize)size);
    if (text->len > old_size)
        memset(text->str + old_size, 0, text->len - old_size);
    return 0;
}

int scratch_write(Node *node, const char *text, size_t size, off_t offset, GError **error)
{
    const GString *old = scratch_text(node);
    int result = scratch_resize(node, MAX((off_t)old->len, offset + (off_t)size), error);

    if (result == 0)
        memcpy(old->str + offset, text, size);
    return result;
}
