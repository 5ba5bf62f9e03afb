#include "fs/notify/notices.h"

#include "fs/tree/tree.h"

#define PENDING_PER_DIRECTORY_MAX 10000
/* More than a few jobs' files: see is_worth_probing(). */
#define FLOOD_MIN 200

typedef struct {
    NoticeKind kind;
    Node *directory;
    char *name;    /* NULL for the directory itself */
    Node *subject; /* the node that is deleted, evicted or recalled, if the kernel has one */
} Notice;

/* They take turns, so that a flood of one kind does not hold up another. */
typedef enum {
    BACKLOG_FILES,
    BACKLOG_NAMES,
    BACKLOG_EVICTIONS,
    BACKLOG_COUNT,
} Backlog;

struct Notices {
    Tree *tree;
    Notifier *notifier;
    Notice *current;
    GQueue backlogs[BACKLOG_COUNT];
    Backlog last_backlog;
    GQueue creations;     /* of the commit in hand; they follow its deletions, as names move on */
    GHashTable *modified; /* the notices of BACKLOG_FILES, so that repeats merge */
    JobId skipped;
};

static Notice *notice_new(NoticeKind kind, Node *directory, const char *name, Node *subject)
{
    Notice *notice = g_new(Notice, 1);

    *notice = (Notice){kind, node_ref(directory), g_strdup(name),
                       node_is_held(subject) ? node_ref(subject) : NULL};
    directory->notices++;
    return notice;
}

static void notice_free(gpointer data)
{
    Notice *notice = data;

    notice->directory->notices--;
    node_unref(notice->subject);
    node_unref(notice->directory);
    g_free(notice->name);
    g_free(notice);
}

static guint hash_notice(gconstpointer data)
{
    const Notice *notice = data;

    return g_direct_hash(notice->directory) ^ g_str_hash(notice->name);
}

static gboolean same_file(gconstpointer first, gconstpointer second)
{
    const Notice *a = first;
    const Notice *b = second;

    return a->directory == b->directory && strcmp(a->name, b->name) == 0;
}

Notices *notices_new(Tree *tree)
{
    Notices *notices = g_new0(Notices, 1);

    notices->tree = tree;
    notices->modified = g_hash_table_new(hash_notice, same_file);
    return notices;
}

void notices_free(Notices *notices)
{
    g_clear_pointer(&notices->notifier, notifier_free);
    g_clear_pointer(&notices->current, notice_free);
    for (Backlog backlog = 0; backlog < BACKLOG_COUNT; backlog++)
        g_queue_clear_full(&notices->backlogs[backlog], notice_free);
    g_hash_table_unref(notices->modified);
    g_free(notices);
}

static Notice *about_node(NoticeKind kind, Node *node)
{
    g_autofree char *name = node_name(node);

    return notice_new(kind, node->parent, name, node);
}

static bool may_be_watched(Node *directory, const char *name)
{
    return node_is_held(directory) || node_is_held(node_find(directory, directory->job, name));
}

/* After `ls -l jobs` the kernel holds every job, and telling of the files of each would cost
 * several times as much as running it. Evicting one first shows whether anyone still uses it. */
static bool is_worth_probing(const Notices *notices, const Node *directory)
{
    return notices->backlogs[BACKLOG_FILES].length >= FLOOD_MIN &&
           (directory->entry->flags & ENTRY_JOB) && node_is_held(directory) && !directory->gone &&
           !directory->was_probed;
}

static Notice *take_eviction(Notices *notices)
{
    Node *oldest = node_next_to_evict(notices->tree);

    while (oldest && oldest->gone)
        oldest = node_next_to_evict(notices->tree);
    return oldest ? about_node(NOTICE_EVICT, oldest) : NULL;
}

static Notice *take_modification(Notices *notices)
{
    for (Notice *notice; (notice = g_queue_peek_head(&notices->backlogs[BACKLOG_FILES]));) {
        if (is_worth_probing(notices, notice->directory)) {
            notice->directory->was_probed = true;
            return about_node(NOTICE_EVICT, notice->directory);
        }
        g_hash_table_remove(notices->modified, g_queue_pop_head(&notices->backlogs[BACKLOG_FILES]));
        if (may_be_watched(notice->directory, notice->name))
            return notice;
        notice_free(notice);
    }
    return NULL;
}

static Notice *take_name(Notices *notices)
{
    for (Notice *notice; (notice = g_queue_pop_head(&notices->backlogs[BACKLOG_NAMES]));) {
        if (notice->kind == NOTICE_LOOK_AGAIN)
            notice->directory->overflowed = false;
        if (!notice->directory->overflowed || notice->subject)
            return notice;
        notice_free(notice);
    }
    return NULL;
}

static Notice *take_from_backlog(Notices *notices, Backlog backlog)
{
    if (backlog == BACKLOG_FILES)
        return take_modification(notices);
    return backlog == BACKLOG_NAMES ? take_name(notices) : take_eviction(notices);
}

static void send_current(Notices *notices)
{
    const Notice *notice = notices->current;
    g_autofree char *path = node_path(notice->directory, notice->name);

    notifier_send(notices->notifier, notice->kind, path);
}

void notices_flush(Notices *notices)
{
    for (GList *link; (link = g_queue_pop_head_link(&notices->creations));)
        g_queue_push_tail_link(&notices->backlogs[BACKLOG_NAMES], link);
    if (!notices->notifier || !notifier_is_ready(notices->notifier))
        return;
    for (int tries = 0; tries < BACKLOG_COUNT && !notices->current; tries++) {
        notices->last_backlog = (notices->last_backlog + 1) % BACKLOG_COUNT;
        notices->current = take_from_backlog(notices, notices->last_backlog);
    }
    if (notices->current)
        send_current(notices);
}

static void on_ready(void *data, bool lost)
{
    Notices *notices = data;
    Notice *done = lost ? NULL : g_steal_pointer(&notices->current);

    /* A directory that has lost its name is no use to the shell that sits in it. */
    if (done && done->kind == NOTICE_EVICT && node_is_held(done->subject) && !done->subject->gone)
        notices->current = about_node(NOTICE_RECALL, done->subject);
    g_clear_pointer(&done, notice_free);
    notices_flush(notices);
}

void notices_start(Notices *notices)
{
    notices->notifier = notifier_new(notices->tree->setup.mount_path, on_ready, notices);
}

void notices_modify(Notices *notices, Node *directory, const char *name)
{
    if (!may_be_watched(directory, name))
        return;
    if (g_hash_table_contains(notices->modified,
                              &(Notice){.directory = directory, .name = (char *)name}))
        return;

    Notice *notice = notice_new(NOTICE_MODIFY, directory, name, NULL);
    g_hash_table_add(notices->modified, notice);
    g_queue_push_tail(&notices->backlogs[BACKLOG_FILES], notice);
}

static bool lists_directories(const Node *directory)
{
    return directory->entry->directory->has_directories;
}

static bool wants_name(Notices *notices, Node *directory, JobId job)
{
    if (!node_is_held(directory) || directory->overflowed)
        return false;
    /* Behind older notices it is told again, so that the last event about a name is true. */
    if (lists_directories(directory) && job != JOB_ID_NONE && job == notices->skipped &&
        directory->notices == 0)
        return false;
    if (directory->notices < PENDING_PER_DIRECTORY_MAX)
        return true;
    directory->overflowed = true;
    g_queue_push_tail(&notices->creations, notice_new(NOTICE_LOOK_AGAIN, directory, NULL, NULL));
    return false;
}

void notices_create(Notices *notices, Node *directory, JobId job, const char *name)
{
    if (!wants_name(notices, directory, job))
        return;

    NoticeKind kind = lists_directories(directory) ? NOTICE_MKDIR : NOTICE_SYMLINK;
    g_queue_push_tail(&notices->creations, notice_new(kind, directory, name, NULL));
}

void notices_delete(Notices *notices, Node *directory, JobId job, const char *name, Node *deleted)
{
    bool is_held_apart = node_is_held(deleted) && directory->overflowed;

    if (!is_held_apart && !wants_name(notices, directory, job))
        return;

    NoticeKind kind = lists_directories(directory) ? NOTICE_RMDIR : NOTICE_UNLINK;
    g_queue_push_tail(&notices->backlogs[BACKLOG_NAMES],
                      notice_new(kind, directory, name, deleted));
}

void notices_skip_job(Notices *notices, JobId job)
{
    notices->skipped = job;
}

guint notices_pending(const Notices *notices)
{
    return notices->backlogs[BACKLOG_FILES].length + notices->backlogs[BACKLOG_NAMES].length +
           (notices->current != NULL);
}

pid_t notices_notifier_pid(const Notices *notices)
{
    return notices->notifier ? notifier_pid(notices->notifier) : 0;
}

/* Callers outside our pid namespace are all 0. */
bool notices_is_notifier(const Notices *notices, pid_t caller)
{
    return caller > 0 && caller == notices_notifier_pid(notices);
}

/* Stands in for whatever the kernel does not hold, so that telling of a job does not make it held,
 * and cost more notices. No real name has a slash. The next user's lookup replaces it. */
static Node *stand_in(const Notice *notice)
{
    static const Entry file = {.name = "/file", .mode = MODE_WRITABLE};
    static const Entry link = {.name = "/link", .mode = MODE_LINK};
    static const Directory empty = {0};
    static const Entry directory = {"/directory", MODE_DIRECTORY, .directory = &empty};
    const Entry *entry = lists_directories(notice->directory) ? &directory : &link;

    if (notice->kind == NOTICE_MODIFY)
        entry = &file;
    return node_get(notice->directory, entry, JOB_ID_NONE, entry->name);
}

static Node *held_or_stand_in(const Notice *notice, Node *node)
{
    return node_is_held(node) ? node_ref(node) : stand_in(notice);
}

Node *notices_look_up(Notices *notices, Node *parent)
{
    const Notice *notice = notices->current;

    if (!notice)
        return NULL;
    /* By node and not by name, which may have passed to another job since the notice was sent. */
    for (Node *each = notice->directory; each->parent; each = each->parent)
        if (each->parent == parent)
            return node_ref(each);
    if (parent != notice->directory)
        return NULL;
    switch (notice->kind) {
    case NOTICE_MODIFY:
        return held_or_stand_in(notice, node_find(parent, parent->job, notice->name));
    case NOTICE_RMDIR:
    case NOTICE_UNLINK:
        return held_or_stand_in(notice, notice->subject);
    case NOTICE_RECALL:
        return node_is_held(notice->subject) ? node_ref(notice->subject) : NULL;
    default:
        return NULL;
    }
}

Node *notices_make(Notices *notices, Node *parent)
{
    const Notice *notice = notices->current;
    g_autoptr(Node) real = NULL;
    Call call;

    if (!notice || parent != notice->directory)
        return NULL;
    /* The failed lookup has taken the name from a directory that someone may already be in. */
    if (notice->kind == NOTICE_MKDIR &&
        call_prepare(&call, notices->tree, parent, (Caller){0}) == 0)
        directory_find(&call, notice->name, &real, NULL);
    return held_or_stand_in(notice, real && real->entry->directory ? real : NULL);
}
