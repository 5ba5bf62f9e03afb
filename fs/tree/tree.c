#include "fs/tree/tree.h"

#include <unistd.h>

#include "conf/refusal.h"
#include "conf/text.h"
#include "exec/account.h"
#include "fs/common/mountpoint.h"
#include "fs/tree/handle.h"
#include "fs/tree/tempfile.h"
#include "fs/tree/terminals.h"
#include "sched/job.h"
#include "sched/queue.h"

#define QUOTED_TEXT_MAX 500

static void user_free(gpointer user)
{
    g_free(((User *)user)->error);
    g_free(((User *)user)->warning);
    g_free(user);
}

/* Every way in passes here, a DAG's nodes too. Of a cluster, the first such job is kept. */
static void note_if_never(void *tree, const JobChange *change)
{
    const Job *job = change->job;

    if (!job || (change->was_listed && change->old_state != JOB_DRAFT) ||
        !job_stands_for_others(job))
        return;

    User *user = tree_user(tree, change->owner);
    if (job_id_cluster(user->never) != job_id_cluster(change->id) && job_never_starts(job))
        user->never = change->id;
}

char *tree_never_warning(Tree *tree, uid_t user)
{
    const Job *job = queue_find(tree->sched, tree_user(tree, user)->never);

    return job && job_never_starts(job) ? job_never_warning(job) : NULL;
}

Tree *tree_new(const TreeSetup *setup, Sched *sched, const Entry *root)
{
    static const SchedObserver observer = {.job_changed = note_if_never};
    Tree *tree = g_new(Tree, 1);

    *tree = (Tree){.setup = *setup,
                   .sched = sched,
                   .owner = getuid(),
                   .group = getgid(),
                   .started_us = sched_date_us(sched),
                   .changed_us = sched_date_us(sched),
                   .root = node_new_root(tree, root),
                   .nodes = node_table_new(),
                   .users = g_hash_table_new_full(NULL, NULL, NULL, user_free),
                   .handles = g_hash_table_new(NULL, NULL),
                   .pollers = g_hash_table_new(NULL, NULL),
                   .settling = g_hash_table_new(NULL, NULL),
                   .reopeners = g_hash_table_new(NULL, NULL),
                   .terminals = terminals_new(sched)};
    sched_observe(sched, &observer, tree);
    return tree;
}

void tree_stop(Tree *tree)
{
    sched_answer_accepted(tree->sched);

    g_autoptr(GList) handles = g_hash_table_get_keys(tree->handles);
    for (GList *each = handles; each; each = each->next)
        handle_free(each->data);
    tempfile_clear(tree, NULL);
}

void tree_free(Tree *tree)
{
    terminals_free(tree->terminals);
    node_forget_all(tree);
    node_unref(tree->root);
    g_hash_table_unref(tree->nodes);
    g_hash_table_unref(tree->users);
    g_hash_table_unref(tree->handles);
    g_hash_table_unref(tree->pollers);
    g_hash_table_unref(tree->settling);
    g_hash_table_unref(tree->reopeners);
    g_free(tree);
}

User *tree_user(Tree *tree, uid_t uid)
{
    User *user = g_hash_table_lookup(tree->users, GUINT_TO_POINTER(uid));

    if (!user) {
        user = g_new0(User, 1);
        g_hash_table_insert(tree->users, GUINT_TO_POINTER(uid), user);
    }
    return user;
}

static void print_field(GString *out, const char *key, const char *value)
{
    if (!value)
        return;
    g_string_append_printf(out, "%-6s", key);
    text_append_line(out, "", value);
}

static char *quoted_text(const char *text, gsize size)
{
    if (size > 0 && text[size - 1] == '\n')
        size--;
    if (size > QUOTED_TEXT_MAX)
        return g_strdup_printf("%.*s...", QUOTED_TEXT_MAX, text);
    return size > 0 ? g_strndup(text, size) : NULL;
}

void tree_report(const Node *node, const char *name, uid_t user, const char *text, gsize size,
                 const GError *error)
{
    User *record = tree_user(node->tree, user);
    g_autofree char *path = node_path(node, name);
    g_autofree char *quoted = text ? quoted_text(text, size) : NULL;
    GString *out = g_string_new(NULL);

    print_field(out, "file", path);
    print_field(out, "text", quoted);
    print_field(out, "cause", error->message);
    print_field(out, "cure", refusal_cure(error));
    g_free(record->error);
    record->error = g_string_free(out, FALSE);
}

void tree_capture_origin(const Tree *tree, Caller caller, Origin *origin)
{
    const char *mount = tree->setup.mount_path;

    origin_capture(caller.pid, caller.user, caller.group, origin);
    if (origin->directory && !path_is_within(origin->directory, mount))
        return;

    const Account *account = account_of(caller.user);
    const char *home = account && account->exists
                           ? account->home
                           : g_environ_getenv(origin->context->environment, "HOME");
    home = home && *home == '/' && !path_is_within(home, mount) ? home : "/";
    origin->warning =
        g_strdup_printf("its writer's directory %s, so %s took its place",
                        origin->directory ? "is in the tree" : "cannot be read", home);
    g_free(origin->directory);
    origin->directory = g_strdup(home);
}
