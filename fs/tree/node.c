#include "fs/tree/node.h"

#include <malloc.h>

#include "fs/tree/tree.h"
#include "sched/queue.h"

/* Each node pins about a kilobyte in the kernel, which lets go only when memory runs short. */
#define NODES_KEPT 20000
#define YOUNGEST_KEPT 64

static guint64 mix(guint64 hash, guint64 word)
{
    hash = (hash ^ word) * 0x9e3779b97f4a7c15;
    return hash ^ hash >> 29;
}

guint64 node_inode(const Node *parent, JobId job, const char *name)
{
    guint64 hash = mix(mix(parent->inode, job_id_cluster(job)), job_id_proc(job));

    for (; name && *name; name++)
        hash = mix(hash, (guchar)*name);
    return hash >> 1 | 2;
}

static guint hash_node(gconstpointer node)
{
    return (guint)(((const Node *)node)->inode >> 2);
}

/* A node that nobody may find again stays in the table, which owns them all. */
static gboolean same_node(gconstpointer first, gconstpointer second)
{
    const Node *a = first;
    const Node *b = second;

    return a == b ||
           (a->parent == b->parent && a->job == b->job && !a->gone && !b->gone &&
            g_strcmp0(a->name, b->name) == 0 && !(a->entry && (a->entry->flags & ENTRY_FRESH)));
}

GHashTable *node_table_new(void)
{
    return g_hash_table_new(hash_node, same_node);
}

Node *node_new_root(Tree *tree, const Entry *entry)
{
    Node *root = g_new(Node, 1);

    *root = (Node){.tree = tree, .entry = entry, .inode = 1, .references = 1};
    return root;
}

Node *node_find(Node *parent, JobId job, const char *name)
{
    if (!parent)
        return NULL;

    Node key = {
        .parent = parent, .job = job, .name = (char *)name, .inode = node_inode(parent, job, name)};
    return g_hash_table_lookup(parent->tree->nodes, &key);
}

Node *node_get(Node *parent, const Entry *entry, JobId job, const char *name)
{
    Tree *tree = parent->tree;
    Node *node = entry->flags & ENTRY_FRESH ? NULL : node_find(parent, job, name);

    if (node)
        return node_ref(node);
    node = g_new(Node, 1);
    *node = (Node){.tree = tree,
                   .entry = entry,
                   .parent = node_ref(parent),
                   .job = job,
                   .name = g_strdup(name),
                   .inode = node_inode(parent, job, name),
                   .references = 1};
    g_hash_table_add(tree->nodes, node);
    tree->most_nodes = MAX(tree->most_nodes, g_hash_table_size(tree->nodes));
    return node;
}

Node *node_ref(Node *node)
{
    node->references++;
    return node;
}

/* free() alone keeps the pages that a crawl has used. */
static void return_memory(Tree *tree)
{
    guint count = g_hash_table_size(tree->nodes);

    if (tree->most_nodes > 2 * MAX(count, NODES_KEPT)) {
        tree->most_nodes = count;
        malloc_trim(0);
    }
}

void node_unref(Node *node)
{
    while (node && --node->references == 0) {
        Node *parent = node->parent;
        g_hash_table_remove(node->tree->nodes, node);
        return_memory(node->tree);
        if (node->data)
            node->entry->free_data(node->data);
        g_free(node->name);
        g_free(node);
        node = parent;
    }
}

void node_rename(Node *node, const char *name)
{
    g_hash_table_remove(node->tree->nodes, node);
    g_free(node->name);
    node->name = g_strdup(name);
    node->inode = node_inode(node->parent, node->job, name);
    g_hash_table_add(node->tree->nodes, node);
}

static void stop_aging(Node *node)
{
    if (g_steal_pointer(&node->age.data))
        g_queue_unlink(&node->tree->evictable, &node->age);
}

void node_hand_out(Node *node, bool by_user)
{
    if (node->lookups++ == 0)
        node_ref(node);
    if (by_user && (node->entry->flags & ENTRY_EVICTABLE)) {
        stop_aging(node);
        node->age.data = node;
        g_queue_push_tail_link(&node->tree->evictable, &node->age);
    }
}

void node_forget(Node *node, guint64 lookups)
{
    if (!node->parent)
        return;
    node->lookups -= lookups;
    if (node->lookups == 0) {
        node->was_probed = false;
        stop_aging(node);
        node_unref(node);
    }
}

void node_forget_all(Tree *tree)
{
    g_autoptr(GPtrArray) held = g_ptr_array_new();
    GHashTableIter each;
    gpointer node;

    g_hash_table_iter_init(&each, tree->nodes);
    while (g_hash_table_iter_next(&each, &node, NULL))
        if (node_is_held(node))
            g_ptr_array_add(held, node);
    for (guint i = 0; i < held->len; i++)
        node_forget(held->pdata[i], ((Node *)held->pdata[i])->lookups);
}

Node *node_next_to_evict(Tree *tree)
{
    if (g_hash_table_size(tree->nodes) <= NODES_KEPT || tree->evictable.length <= YOUNGEST_KEPT)
        return NULL;

    Node *oldest = tree->evictable.head->data;
    stop_aging(oldest);
    return oldest;
}

void node_stat(const Node *node, struct stat *status)
{
    /* With one link, the unlink in `sed -i` or `rm` would end every watch on a file. */
    bool survives_unlink = S_ISREG(node->entry->mode) && !(node->entry->flags & ENTRY_CUSTOM);

    *status = (struct stat){.st_ino = node->inode,
                            .st_mode = node->entry->mode,
                            .st_nlink = survives_unlink ? 2 : 1,
                            .st_uid = node->tree->owner,
                            .st_gid = node->tree->group};
}

char *node_name_of_job(JobId id, const char *name)
{
    return name ? g_strdup(name) : g_strdup(job_id_text(id).text);
}

char *node_name(const Node *node)
{
    if (node->name)
        return g_strdup(node->name);

    const Job *job = queue_find(node->tree->sched, node->job);
    return node_name_of_job(node->job, job ? job_name(job) : NULL);
}

char *node_path(const Node *node, const char *name)
{
    GString *path = g_string_new(name);

    for (; node->parent; node = node->parent) {
        g_autofree char *part = node_name(node);
        if (path->len > 0)
            g_string_prepend_c(path, '/');
        g_string_prepend(path, part);
    }
    return g_string_free(path, FALSE);
}
