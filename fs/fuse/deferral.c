#include "fs/fuse/deferral.h"

#include <linux/fuse.h>
#include <unistd.h>

#include "conf/backport.h"
#include "exec/account.h"
#include "fs/files/jobs.h"
#include "fs/files/wait.h"
#include "fs/tree/tree.h"
#include "sched/queue.h"

#define USERS_AT_ONCE 16

typedef struct {
    Tree *tree;
    GQueue *waiting;
    GSource *source;
    struct fuse_buf buffer;
} Deferred;

static GSource *await_user_named(Tree *tree, const Node *directory, const char *name, Await how)
{
    const Directory *table = directory ? directory->entry->directory : NULL;

    if (table == &wait_directory ? *name++ != '@' : table != &by_owner_directory)
        return NULL;
    return queue_find_owner(tree->sched, name, &(uid_t){0}) ? NULL : account_await_named(name, how);
}

/* The first few @USER of a write that may set After. All are asked for at once. */
static GSource *await_users_after(Tree *tree, const Node *node, const struct fuse_write_in *write)
{
    static const char breaks[] = " \t\r\n'\",=";
    g_autofree char *text = memchr(write + 1, '@', write->size)
                                ? g_strndup((const char *)(write + 1), write->size)
                                : NULL;
    const char *at = text && strcasestr(node->name ?: "", "After") ? text
                     : text ? strcasestr(text, "After")
                            : NULL;
    GSource *last = NULL;

    for (guint i = 0; at && i < USERS_AT_ONCE && (at = strchr(at, '@')); i++) {
        at++;
        g_autofree char *name = g_strndup(at, MIN(strcspn(at, breaks), LOGIN_NAME_MAX));
        GSource *source = queue_find_owner(tree->sched, name, &(uid_t){0})
                              ? NULL
                              : account_await_named(name, AWAIT_BRIEFLY);
        if (source && last)
            g_source_destroy(last);
        last = source ?: last;
    }
    return last;
}

static GSource *await_accounts(Tree *tree, const struct fuse_in_header *header)
{
    const Node *node =
        header->nodeid == FUSE_ROOT_ID ? tree->root : (Node *)(uintptr_t)header->nodeid;
    GSource *source = NULL;

    switch (header->opcode) {
    case FUSE_LOOKUP:
        return await_user_named(tree, node, (const char *)(header + 1), AWAIT_BRIEFLY);
    case FUSE_OPEN:
    case FUSE_OPENDIR:
    case FUSE_READLINK:
    case FUSE_ACCESS:
        if (header->uid != tree->owner)
            source = account_await(header->uid, AWAIT_ANSWER);
        return source ? source : await_user_named(tree, node->parent, node->name, AWAIT_ANSWER);
    case FUSE_WRITE:
        return await_users_after(tree, node, (const void *)(header + 1));
    case FUSE_MKDIR:
    case FUSE_RMDIR:
    case FUSE_CREATE:
    case FUSE_UNLINK:
    case FUSE_RENAME:
    case FUSE_RENAME2:
    case FUSE_SETATTR:
        return header->uid == tree->owner ? NULL : account_await(header->uid, AWAIT_BRIEFLY);
    default:
        return NULL;
    }
}

static void deferred_free(Deferred *deferred)
{
    g_queue_remove(deferred->waiting, deferred);
    g_source_destroy(deferred->source);
    g_free(deferred->buffer.mem);
    g_free(deferred);
}

static gboolean resume(gpointer data)
{
    Deferred *deferred = data;

    deferral_process(deferred->tree, deferred->waiting, &deferred->buffer);
    deferred_free(deferred);
    return G_SOURCE_REMOVE;
}

/* libfuse has not seen the request, so it cannot end it. */
static bool interrupt(Tree *tree, GQueue *waiting, const struct fuse_interrupt_in *wanted)
{
    for (GList *each = waiting->head; each; each = each->next) {
        const struct fuse_in_header *header = ((Deferred *)each->data)->buffer.mem;
        struct fuse_out_header reply = {sizeof reply, -EINTR, header->unique};

        if (header->unique != wanted->unique)
            continue;
        /* The others wait only a moment, and their callers may not expect EINTR. */
        if ((header->opcode == FUSE_OPEN || header->opcode == FUSE_OPENDIR ||
             header->opcode == FUSE_READLINK || header->opcode == FUSE_ACCESS) &&
            write(fuse_session_fd(tree->fuse), &reply, sizeof reply) > 0)
            deferred_free(each->data);
        return true;
    }
    return false;
}

void deferral_process(Tree *tree, GQueue *waiting, const struct fuse_buf *buffer)
{
    const struct fuse_in_header *header = buffer->mem;

    if (header->opcode == FUSE_INTERRUPT && interrupt(tree, waiting, (const void *)(header + 1)))
        return;

    GSource *source = await_accounts(tree, header);
    if (!source) {
        sched_commit_reports(tree->sched);
        fuse_session_process_buf(tree->fuse, buffer);
        return;
    }

    Deferred *deferred = g_new(Deferred, 1);
    *deferred = (Deferred){
        tree, waiting, source, {.size = header->len, .mem = memory_dup(header, header->len)}};
    g_queue_push_tail(waiting, deferred);
    g_source_set_callback(source, resume, deferred, NULL);
}

void deferral_clear(GQueue *waiting)
{
    for (Deferred *deferred; (deferred = g_queue_pop_head(waiting));)
        deferred_free(deferred);
}
