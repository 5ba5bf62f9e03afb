/* Requests that find and describe nodes. */
#include <unistd.h>

#include "fs/fuse/cache.h"
#include "fs/fuse/intent.h"
#include "fs/fuse/request.h"
#include "fs/notify/notices.h"
#include "fs/tree/tempfile.h"
#include "fs/tree/tree.h"

/* ENOENT if the job is another's and the caller is about to make one of that name; EAGAIN if that
 * cannot be told yet. rename() looks up its source first. */
static int check_namesake(const Call *found, const char *name)
{
    const Caller *caller = &found->caller;
    User *user = tree_user(found->tree, caller->user);
    bool is_own = job_owner(found->job) == caller->user;
    Intent intent = is_own || g_ascii_isdigit(*name) ? INTENT_OTHER : intent_of(caller->pid);

    if (intent == INTENT_NOT_YET)
        return -EAGAIN;
    if (intent == INTENT_MKDIR || (intent == INTENT_RENAME && user->found_own == caller->pid)) {
        user->not_shown_to = caller->pid;
        return -ENOENT;
    }
    if (is_own)
        user->found_own = caller->pid;
    if (user->not_shown_to == caller->pid)
        user->not_shown_to = -1;
    return 0;
}

typedef struct {
    fuse_req_t request;
    fuse_ino_t parent;
    char name[];
} Lookup;

static void on_lookup(fuse_req_t request, fuse_ino_t parent, const char *name);

static gboolean look_up_again(gpointer data)
{
    const Lookup *lookup = data;

    on_lookup(lookup->request, lookup->parent, lookup->name);
    return G_SOURCE_REMOVE;
}

static void look_up_later(fuse_req_t request, fuse_ino_t parent, const char *name)
{
    Lookup *lookup = g_malloc(sizeof *lookup + strlen(name) + 1);

    *lookup = (Lookup){request, parent};
    memcpy(lookup->name, name, strlen(name) + 1);
    g_timeout_add_full(G_PRIORITY_DEFAULT, 1, look_up_again, lookup, g_free);
}

static void on_lookup(fuse_req_t request, fuse_ino_t parent, const char *name)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(Node) node = NULL;
    Call directory;
    Call found;

    if (request_is_notifiers(request)) {
        request_reply_to_notifier(request, notices_look_up(request_tree(request)->notices,
                                                           request_node(request, parent)));
        return;
    }
    if (!request_begin(request, parent, &directory))
        return;

    /* Tools try many names, so one that is merely missing is no refusal. */
    int result = directory_lookup(&directory, name, &node, &found, &error);
    if (result == 0 && (node->entry->flags & ENTRY_JOB))
        result = check_namesake(&found, name);
    if (result == -EAGAIN) {
        look_up_later(request, parent, name);
        return;
    }
    if (result < 0) {
        request_end(request, &directory, name, result, result == -ENOENT ? NULL : error);
        return;
    }
    request_reply_entry(request, &found, NULL);
}

static void on_forget(fuse_req_t request, fuse_ino_t inode, uint64_t lookups)
{
    node_forget(request_node(request, inode), lookups);
    fuse_reply_none(request);
}

/* A file that has gone can still be open, and its reader may ask about it. */
static void on_getattr(fuse_req_t request, fuse_ino_t inode, struct fuse_file_info *file)
{
    Node *node = request_node(request, inode);
    struct stat status;
    Call call;

    if (call_prepare(&call, node->tree, node, request_caller(request)) == 0 &&
        entry_is_present(&call))
        entry_stat(&call, &status);
    else
        node_stat(node, &status);
    /* Only lseek() names the open file. */
    cache_tell_size(node, status.st_size, file != NULL);
    fuse_reply_attr(request, &status, 0);
}

/* Editors and `cp -p` set sizes, modes and times, and the shell truncates before it writes. Only a
 * temporary file is changed by that. */
static void on_setattr(fuse_req_t request, fuse_ino_t inode, struct stat *wanted, int fields,
                       struct fuse_file_info *file)
{
    g_autoptr(GError) error = NULL;
    Call call;

    if (!request_is_notifiers(request)) {
        if (!request_begin(request, inode, &call))
            return;

        int result = entry_check_change(&call, &error);
        if (result == 0 && (fields & FUSE_SET_ATTR_SIZE) && tempfile_text(call.node))
            result = tempfile_resize(call.node, wanted->st_size, &error);
        if (result < 0) {
            request_end(request, &call, NULL, result, error);
            return;
        }
    }
    on_getattr(request, inode, file);
}

static void on_readlink(fuse_req_t request, fuse_ino_t inode)
{
    g_autoptr(GString) target = g_string_new(NULL);
    Call call;

    if (!request_begin(request, inode, &call))
        return;

    const Entry *entry = call.node->entry;
    int result = entry_check_read(&call, NULL);
    if (result == 0)
        result = entry->show ? entry->show(&call, target, NULL) : -ENOENT;
    if (result < 0)
        fuse_reply_err(request, -result);
    else
        fuse_reply_readlink(request, target->str);
}

/* Whoever may drop a job may "write" all its files, or `rm -r` would ask about each. */
static int check_access(const Call *call, int mask)
{
    mode_t mode = call->node->entry->mode;

    if ((mask & X_OK) && !S_ISDIR(mode))
        return -EACCES;
    if ((mask & W_OK) && !call->job && !(mode & S_IWUSR))
        return -EACCES;
    if (mask & W_OK)
        return entry_check_change(call, NULL);
    return mask & R_OK ? entry_check_read(call, NULL) : 0;
}

static void on_access(fuse_req_t request, fuse_ino_t inode, int mask)
{
    Call call;

    if (request_begin(request, inode, &call))
        fuse_reply_err(request, -check_access(&call, mask));
}

void names_add_handlers(struct fuse_lowlevel_ops *ops)
{
    ops->lookup = on_lookup;
    ops->forget = on_forget;
    ops->getattr = on_getattr;
    ops->setattr = on_setattr;
    ops->readlink = on_readlink;
    ops->access = on_access;
}
