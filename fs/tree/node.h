/* A node stands for one inode. It lives only while the kernel, a child, an open file or a pending
 * notice refers to it, so a queue of any length costs nothing here until it is looked at. */
#pragma once

#include "fs/tree/entry.h"

struct Node {
    Tree *tree;
    const Entry *entry;
    Node *parent;
    JobId job;  /* the job that it belongs or links to, if any */
    char *name; /* NULL if it goes by its job's name, which can change */
    void *data; /* the entry's own */
    guint64 inode;
    guint64 lookups;    /* the kernel's references */
    GList age;          /* its place in tree->evictable, while `data` of the link is set */
    off_t kernels_size; /* what it was last told; 0 if it may think otherwise */
    gint64 changed_us;  /* its modification time while its text has `text_hash`; or 0 */
    guint64 grown_to;   /* for a file that grows: the cursor at which it had `grown_size` */
    off_t grown_size;
    guint text_hash;
    int writers;
    guint references;
    guint version;   /* counts changes, for poll() */
    guint creators;  /* open files that have created it, and may yet write it */
    guint notices;   /* pending for the names in this directory */
    bool overflowed; /* so many were pending that one "look again" stands for them */
    bool was_probed; /* the kernel has been asked to drop it, and has not */
    bool gone;       /* deleted; a namesake gets a new node */
};

GHashTable *node_table_new(void);
Node *node_new_root(Tree *tree, const Entry *entry);

/* A reference to the child with this job and name, which is made if need be. */
Node *node_get(Node *parent, const Entry *entry, JobId job, const char *name);
/* That child if it exists, without a reference. `parent` may be NULL. */
Node *node_find(Node *parent, JobId job, const char *name);
Node *node_ref(Node *node);
void node_unref(Node *node);

void node_rename(Node *node, const char *name);

/* Count the kernel's references. Only `by_user` makes a node young again. */
void node_hand_out(Node *node, bool by_user);
void node_forget(Node *node, guint64 lookups);
/* The kernel forgets nothing at an unmount. */
void node_forget_all(Tree *tree);
/* While there are too many nodes, gives each old one once, without a reference; else NULL. */
Node *node_next_to_evict(Tree *tree);

/* The same for a name whenever it is looked up. */
guint64 node_inode(const Node *parent, JobId job, const char *name);
/* What can be told without the job or slot. */
void node_stat(const Node *node, struct stat *status);
/* What a job is listed as. `name` may be NULL. */
char *node_name_of_job(JobId id, const char *name);
char *node_name(const Node *node);
/* From the root, of `name` in `node`, or of the node itself if `name` is NULL. */
char *node_path(const Node *node, const char *name);

static inline bool node_is_held(const Node *node)
{
    return node && node->lookups > 0;
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Node, node_unref)
