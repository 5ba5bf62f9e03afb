#include "fs/tree/terminals.h"

#include <unistd.h>

#include "conf/backport.h"
#include "fs/tree/tree.h"
#include "sched/queue.h"

#define PRUNED_FROM 1024
#define SFTP_SESSION (-2)

/* The key comes first, for job_id_hash(). */
typedef struct {
    guint64 key;
    guint64 value;
} Pair;

struct Terminals {
    Sched *sched;
    GHashTable *newest; /* Pair: terminal -> job */
    /* Pair: job -> terminal. A clone counts only once it is listed, so `grep -r` moves nothing. */
    GHashTable *clones;
    guint prune_at;
};

static guint64 terminal_of(uid_t user, pid_t session)
{
    return (guint64)user << 32 | (guint32)session;
}

pid_t terminal_session_of_program(pid_t pid, const char *program)
{
    /* sshfs spreads its requests over several of these, each in a session of its own. */
    static const char *const servers[] = {"sftp-server", "sshd", "sshd-session", NULL};

    if (pid <= 0)
        return -1;
    return program && g_strv_contains(servers, program) ? SFTP_SESSION : getsid(pid);
}

pid_t terminal_session_of(pid_t pid)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/comm", pid);
    g_autofree char *name = NULL;

    return terminal_session_of_program(
        pid, g_file_get_contents(path, &name, NULL, NULL) ? g_strchomp(name) : NULL);
}

static void add_pair(GHashTable *table, guint64 key, guint64 value)
{
    g_hash_table_add(table, memory_dup(&(Pair){key, value}, sizeof(Pair)));
}

static gboolean job_has_left(gpointer pair, gpointer value G_GNUC_UNUSED, gpointer sched)
{
    return !queue_find(sched, ((Pair *)pair)->value);
}

static void remember(Terminals *terminals, guint64 terminal, JobId job)
{
    const Pair *newest = g_hash_table_lookup(terminals->newest, &terminal);

    if (!newest || newest->value < job)
        add_pair(terminals->newest, terminal, job);
    if (g_hash_table_size(terminals->newest) >= terminals->prune_at) {
        g_hash_table_foreach_remove(terminals->newest, job_has_left, terminals->sched);
        terminals->prune_at = PRUNED_FROM + 2 * g_hash_table_size(terminals->newest);
    }
}

static void on_job_changed(void *data, const JobChange *change)
{
    Terminals *terminals = data;

    if (change->was_listed || (change->job && !job_is_listed(change->job)))
        return;

    const Pair *clone = g_hash_table_lookup(terminals->clones, &change->id);
    if (clone && change->job)
        remember(terminals, clone->value, change->id);
    if (clone)
        g_hash_table_remove(terminals->clones, &change->id);
}

Terminals *terminals_new(Sched *sched)
{
    static const SchedObserver observer = {.job_changed = on_job_changed};
    Terminals *terminals = g_new(Terminals, 1);

    *terminals =
        (Terminals){sched, g_hash_table_new_full(job_id_hash, g_int64_equal, g_free, NULL),
                    g_hash_table_new_full(job_id_hash, g_int64_equal, g_free, NULL), PRUNED_FROM};
    sched_observe(sched, &observer, terminals);
    return terminals;
}

void terminals_free(Terminals *terminals)
{
    g_hash_table_unref(terminals->newest);
    g_hash_table_unref(terminals->clones);
    g_free(terminals);
}

void terminal_note_job(Tree *tree, uid_t user, pid_t session, JobId job)
{
    remember(tree->terminals, terminal_of(user, session), job);
}

static guint64 terminal_of_caller(const Call *call)
{
    return terminal_of(call->caller.user, terminal_session_of(call->caller.pid));
}

const Job *terminal_newest_job(const Call *call)
{
    guint64 terminal = terminal_of_caller(call);
    const Pair *newest = g_hash_table_lookup(call->tree->terminals->newest, &terminal);

    return newest ? queue_find(call->sched, newest->value) : NULL;
}

void terminal_note_clone(const Call *call, JobId job)
{
    add_pair(call->tree->terminals->clones, job, terminal_of_caller(call));
}
