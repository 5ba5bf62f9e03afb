#include "fs/tree/tempfile.h"

#include "conf/refusal.h"
#include "fs/tree/tree.h"
#include "sched/queue.h"

#define TEMPFILES_PER_USER 64
#define TEMPFILE_SIZE_MAX JOB_ENVIRONMENT_MAX

typedef struct {
    GString *text;
    User *creator;
    Budget *budget;
    gsize charged;
} Tempfile;

static void tempfile_free(gpointer data)
{
    Tempfile *tempfile = data;

    tempfile->creator->tempfiles--;
    g_string_free(tempfile->text, TRUE);
    g_free(tempfile);
}

static int show_tempfile(const Call *call, GString *out, GError **error G_GNUC_UNUSED)
{
    const GString *text = tempfile_text(call->node);

    g_string_append_len(out, text->str, (gssize)text->len);
    return 0;
}

static const Entry tempfile_entry = {NULL, S_IFREG | 0600, ENTRY_PRIVATE | ENTRY_CUSTOM,
                                     .show = show_tempfile, .free_data = tempfile_free};

bool tempfile_is_name(const char *name)
{
    return *name == '.' || g_str_has_suffix(name, "~") || g_str_has_suffix(name, ".tmp");
}

int tempfile_add(const Call *directory, const char *name, Node **node, GError **error)
{
    User *creator = tree_user(directory->tree, directory->caller.user);

    if (creator->tempfiles >= TEMPFILES_PER_USER)
        return refuse_with_cure(error, EDQUOT, "remove those that editors have left behind",
                                "you have %d scratch files in the tree", TEMPFILES_PER_USER);

    Tempfile *tempfile = g_new(Tempfile, 1);
    *tempfile = (Tempfile){g_string_new(NULL), creator,
                           quota_budget(directory->sched, directory->caller.user), 0};
    creator->tempfiles++;
    *node = node_get(directory->node, &tempfile_entry, directory->node->job, name);
    (*node)->data = tempfile;
    g_queue_push_tail(&directory->tree->tempfiles, node_ref(*node));
    return 0;
}

Node *tempfile_find(Node *directory, const char *name)
{
    if (g_queue_is_empty(&directory->tree->tempfiles))
        return NULL;

    Node *node = node_find(directory, directory->job, name);
    return node && tempfile_text(node) ? node_ref(node) : NULL;
}

void tempfile_list(const Node *directory, GPtrArray *names)
{
    for (GList *each = directory->tree->tempfiles.head; each; each = each->next) {
        const Node *node = each->data;
        if (node->parent == directory)
            g_ptr_array_add(names, g_strdup(node->name));
    }
}

void tempfile_discard(Node *node)
{
    Tempfile *tempfile = node->data;

    /* Now, since the node may outlast the scheduler. */
    budget_charge(tempfile->budget, &tempfile->charged, 0);
    g_queue_remove(&node->tree->tempfiles, node);
    node->gone = true;
    node_unref(node);
}

void tempfile_clear(Tree *tree, const Node *directory)
{
    for (GList *each = tree->tempfiles.head; each;) {
        Node *node = each->data;
        each = each->next;
        if (!directory || node->parent == directory)
            tempfile_discard(node);
    }
}

const GString *tempfile_text(const Node *node)
{
    return node->entry == &tempfile_entry ? ((Tempfile *)node->data)->text : NULL;
}

bool tempfile_is_anothers(const Call *call)
{
    return tempfile_text(call->node) &&
           ((Tempfile *)call->node->data)->creator != tree_user(call->tree, call->caller.user);
}

int tempfile_resize(Node *node, off_t size, GError **error)
{
    Tempfile *tempfile = node->data;
    GString *text = tempfile->text;
    gsize old_size = text->len;

    if (size > TEMPFILE_SIZE_MAX)
        return refuse(error, EFBIG, "a scratch file is at most %d bytes", TEMPFILE_SIZE_MAX);
    if (node->gone && (gsize)size > old_size)
        return refuse(error, ENOENT, "the scratch file has been deleted");
    if (!node->gone && (gsize)size > tempfile->charged) {
        int result = budget_check(tempfile->budget, (gsize)size - tempfile->charged, error);
        if (result < 0)
            return result;
        budget_charge(tempfile->budget, &tempfile->charged, (gsize)size);
    }
    g_string_set_size(text, (gsize)size);
    if (text->len > old_size)
        memset(text->str + old_size, 0, text->len - old_size);
    return 0;
}

int tempfile_write(Node *node, const char *text, size_t size, off_t offset, GError **error)
{
    const GString *old = tempfile_text(node);
    int result = tempfile_resize(node, MAX((off_t)old->len, offset + (off_t)size), error);

    if (result == 0)
        memcpy(old->str + offset, text, size);
    return result;
}
