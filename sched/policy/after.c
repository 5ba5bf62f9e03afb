/* A job waits for a parent until that has completed once, even if it is then rerun or dropped. So
 * that no list need be rewritten, those two are noted where they cost least:
 *
 * - The rerun of a completed parent begins a new epoch, which the parent notes. It has completed
 *   for every job that began to wait in an earlier one.
 * - A parent that is not in the queue has completed, unless the job has a note that it is lost.
 *
 * "Completed" stands here for whatever the attribute that names the parent asks of it.
 *
 * Jobs with the same lists and epoch share a Wait, which follows from the ads alone. */
#include "sched/policy/after.h"

#include "conf/backport.h"
#include "sched/core/edit.h"
#include "sched/core/state.h"
#include "sched/core/task.h"
#include "sched/core/transaction.h"
#include "sched/policy/after_list.h"

/* A rerun job's epoch until the order is over, since that may yet rerun its parents. */
#define EPOCH_PENDING G_MAXINT64
/* Once a commit has changed so many jobs, those that only follow them are left to a task. */
#define CHANGED_AT_ONCE 512

/* The parents of AfterFailure that are in one cluster. It has failed if any of them has. */
typedef struct {
    guint first; /* of its links, which are next to each other */
    guint count;
    guint ended;
    guint failed;
} Siblings;

typedef struct {
    GList among_same_parent; /* its data is the Wait */
    JobId parent;
    JobId root; /* if the parent cannot complete: itself, or the job that has it held */
    AfterKind kind;
    bool completed;
    bool has_ended; /* these three are for AFTER_FAILURE */
    bool has_failed;
    Siblings *siblings;
} Link;

typedef struct {
    Expr *lists[AFTER_KINDS];
    gint64 epoch;
    GQueue members;
    Budget *budget; /* of its first member's owner */
    Link *links;
    guint count;
    guint first_left; /* those before it have completed */
    guint left;
    guint obstacles;      /* links with a root */
    const Link *obstacle; /* the one that the members are told of */
    bool all_lost;        /* every member has NOTE_LOST */
} Wait;

typedef struct {
    JobId job; /* first, for job_id_hash() */
    GList in_wait;
    Wait *wait;
} Member;

typedef struct {
    JobId job; /* first, for job_id_hash() */
    GQueue links;
} Parent;

struct Afters {
    GHashTable *waits;
    GHashTable *members;
    GHashTable *parents;
    Wait *spare; /* the last to be left empty: a large write's next step may want it */
    gint64 epoch;
    GHashTable *pending; /* Member, to be settled when an owner is no longer paused */
    GTree *behind;       /* Member, by id: left to that task */
    AfterLists list;
};

static guint wait_hash(gconstpointer wait)
{
    guint hash = (guint)((const Wait *)wait)->epoch;

    for (AfterKind kind = 0; kind < AFTER_KINDS; kind++)
        hash += g_direct_hash(((const Wait *)wait)->lists[kind]);
    return hash;
}

static gboolean wait_equal(gconstpointer one, gconstpointer other)
{
    const Wait *a = one;
    const Wait *b = other;

    return memcmp(a->lists, b->lists, sizeof a->lists) == 0 && a->epoch == b->epoch;
}

static void wait_free(void *data)
{
    Wait *wait = data;

    for (AfterKind kind = 0; kind < AFTER_KINDS; kind++)
        expr_unref(wait->lists[kind]);
    for (guint i = wait->count; i-- > 0;)
        if (wait->links[i].siblings && wait->links[i].siblings->first == i)
            g_free(wait->links[i].siblings);
    g_free(wait->links);
    g_free(wait);
}

void after_init(Sched *sched)
{
    sched->afters = g_new(Afters, 1);
    *sched->afters =
        (Afters){g_hash_table_new_full(wait_hash, wait_equal, wait_free, NULL),
                 g_hash_table_new_full(job_id_hash, g_int64_equal, g_free, NULL),
                 g_hash_table_new_full(job_id_hash, g_int64_equal, g_free, NULL),
                 .pending = g_hash_table_new(NULL, NULL), .behind = g_tree_new(job_id_compare)};
}

void after_clear(Sched *sched)
{
    g_hash_table_unref(sched->afters->waits);
    g_hash_table_unref(sched->afters->members);
    g_hash_table_unref(sched->afters->parents);
    g_hash_table_unref(sched->afters->pending);
    g_tree_unref(sched->afters->behind);
    after_list_clear(&sched->afters->list);
    g_free(sched->afters);
}

static JobId id_in(const Job *job, const char *note)
{
    return (JobId)job_int(job, note);
}

static bool is_held_for_parent(const Job *job)
{
    return job->state == JOB_HELD && job_int(job, ATTR_HoldReasonCode) == HOLD_AFTER;
}

/* One that is held for a parent's end never runs by itself, so a notice must not wait for it. */
static bool has_completed(const Job *parent, const Link *link)
{
    const Wait *wait = link->among_same_parent.data;
    bool has_ended = job_state_is_finished(parent->state);

    if (link->kind == AFTER_FAILURE)
        return has_ended && (parent->state != JOB_COMPLETED || link->siblings->failed > 0);
    if (parent->state == JOB_COMPLETED || job_int(parent, NOTE_COMPLETED_BEFORE) > wait->epoch)
        return true;
    if (link->kind == AFTER_START)
        return has_ended || job_state_is_active(parent->state) ||
               job_int(parent, ATTR_NumJobStarts) > 0;
    return link->kind == AFTER_ANY && (has_ended || is_held_for_parent(parent));
}

/* A job that has been removed may still be writing its files. */
static bool is_still_stopping(const Job *parent, const Link *link)
{
    return parent->claim && parent->state == JOB_REMOVED &&
           (link->kind == AFTER_ANY || link->kind == AFTER_FAILURE);
}

static JobId root_of(const Job *parent, const Link *link)
{
    if (link->has_ended && link->siblings->ended < link->siblings->count)
        return JOB_ID_NONE;
    if (job_state_is_finished(parent->state))
        return parent->id;
    return is_held_for_parent(parent) ? id_in(parent, NOTE_ROOT) : JOB_ID_NONE;
}

/* `parent` is NULL if it is not in the queue. */
static void judge_link(Sched *sched, Link *link, const Job *parent)
{
    Wait *wait = link->among_same_parent.data;
    bool is_stopping = parent && is_still_stopping(parent, link);
    bool completed = !parent || (!is_stopping && has_completed(parent, link));
    JobId root = completed || is_stopping ? JOB_ID_NONE : root_of(parent, link);
    bool is_news = root != link->root && (!wait->obstacle || wait->obstacle == link);

    if (completed != link->completed) {
        wait->left += completed ? -1U : 1;
        wait->first_left = MIN(wait->first_left, (guint)(link - wait->links));
        is_news |= wait->left == 0;
    }
    wait->obstacles += (guint)(!!root - !!link->root);
    link->completed = completed;
    link->root = root;
    if (!wait->obstacle || wait->obstacles == 0)
        wait->obstacle = root ? link : NULL;
    /* From the end, since an order on many parents comes to that one last. */
    for (guint i = wait->count; wait->obstacle && !wait->obstacle->root;)
        wait->obstacle = &wait->links[--i];

    for (const GList *each = wait->members.head; is_news && each; each = each->next)
        job_unsettle(queue_find(sched, ((Member *)each->data)->job));
}

static void update_link(Sched *sched, Link *link, const Job *parent)
{
    Wait *wait = link->among_same_parent.data;
    Siblings *all = link->siblings;
    bool is_news = false;

    if (all) {
        Siblings before = *all;
        bool has_ended = !parent || job_state_is_finished(parent->state);
        bool has_failed = has_ended && (!parent || parent->state != JOB_COMPLETED);

        all->ended += (guint)(has_ended - link->has_ended);
        all->failed += (guint)(has_failed - link->has_failed);
        link->has_ended = has_ended;
        link->has_failed = has_failed;
        is_news = !all->failed != !before.failed ||
                  (all->ended == all->count) != (before.ended == all->count);
    }
    judge_link(sched, link, parent);
    for (guint i = 0; is_news && i < all->count; i++) {
        Link *sibling = &wait->links[all->first + i];
        const Job *job = queue_find(sched, sibling->parent);
        if (sibling != link && sibling->has_ended)
            judge_link(sched, sibling, job && !job->dropped ? job : NULL);
    }
}

static void join_siblings(GArray *links, Link *link)
{
    const Link *last = links->len ? &g_array_index(links, Link, links->len - 1) : NULL;
    bool is_next =
        last && last->siblings && job_id_cluster(last->parent) == job_id_cluster(link->parent);

    link->siblings =
        is_next ? last->siblings : memory_dup(&(Siblings){.first = links->len}, sizeof(Siblings));
    link->siblings->count++;
}

static Wait *wait_new(Sched *sched, const Wait *key)
{
    GArray *links = g_array_new(FALSE, FALSE, sizeof(Link));
    Wait *wait = g_new0(Wait, 1);

    for (AfterKind kind = 0; kind < AFTER_KINDS; kind++) {
        g_autoptr(GArray) ids = after_list_ids(key->lists[kind]);
        wait->lists[kind] = expr_ref(key->lists[kind]);
        for (guint i = 0; i < ids->len; i++) {
            Link link = {{.data = wait}, .parent = g_array_index(ids, JobId, i), .kind = kind};
            if (kind == AFTER_FAILURE)
                join_siblings(links, &link);
            g_array_append_val(links, link);
        }
    }
    wait->epoch = key->epoch;
    wait->count = wait->left = links->len;
    wait->links = memory_dup(links->data, links->len * sizeof(Link));
    g_array_unref(links);
    for (Link *link = wait->links; link < wait->links + wait->count; link++) {
        Parent *parent = g_hash_table_lookup(sched->afters->parents, &link->parent);
        if (!parent) {
            parent = memory_dup(&(Parent){.job = link->parent}, sizeof *parent);
            g_hash_table_add(sched->afters->parents, parent);
        }
        g_queue_push_tail_link(&parent->links, &link->among_same_parent);
        update_link(sched, link, queue_find(sched, link->parent));
    }
    g_hash_table_add(sched->afters->waits, wait);
    return wait;
}

static void wait_remove(Afters *afters, Wait *wait)
{
    for (Link *link = wait->links; link < wait->links + wait->count; link++) {
        Parent *parent = g_hash_table_lookup(afters->parents, &link->parent);
        g_queue_unlink(&parent->links, &link->among_same_parent);
        if (parent->links.length == 0)
            g_hash_table_remove(afters->parents, parent);
    }
    g_hash_table_remove(afters->waits, wait);
}

static Member *member_of(const Job *job)
{
    return g_hash_table_lookup(job_sched(job)->afters->members, &job->id);
}

static gssize bytes_of(const Wait *wait)
{
    return (gssize)(sizeof *wait + wait->count * (sizeof(Link) + sizeof(Parent)));
}

static void leave(Afters *afters, Member *member)
{
    Wait *wait = member->wait;

    g_queue_unlink(&wait->members, &member->in_wait);
    g_hash_table_remove(afters->pending, member);
    g_tree_remove(afters->behind, member);
    g_hash_table_remove(afters->members, member);
    if (wait->members.length > 0)
        return;
    budget_add(wait->budget, -bytes_of(wait));
    if (afters->spare)
        wait_remove(afters, afters->spare);
    afters->spare = wait;
}

static Member *join(Job *job, const Wait *key)
{
    Afters *afters = job_sched(job)->afters;
    Wait *wait = g_hash_table_lookup(afters->waits, key) ?: wait_new(job_sched(job), key);
    Member *member = g_new(Member, 1);

    *member = (Member){job->id, {.data = member}, wait};
    if (afters->spare == wait)
        afters->spare = NULL;
    if (wait->members.length == 0) {
        wait->budget = &job->owner->budget;
        budget_add(wait->budget, bytes_of(wait));
    }
    g_queue_push_tail_link(&wait->members, &member->in_wait);
    g_hash_table_add(afters->members, member);
    return member;
}

/* False if it has none. */
static bool find_lists(const Job *job, Expr **lists)
{
    bool has_any = false;

    for (AfterKind kind = 0; kind < AFTER_KINDS; kind++) {
        Expr *old = kind == AFTER_SUCCESS ? job_expr(job, NOTE_WAITING_FOR) : NULL;
        lists[kind] = old ?: job_expr(job, after_attributes[kind]);
        has_any |= lists[kind] != NULL;
    }
    return has_any;
}

/* NULL if it waits for nothing. */
static Wait *find_wait(Job *job)
{
    Afters *afters = job_sched(job)->afters;
    Member *member = member_of(job);
    Wait key = {.epoch = ad_int(job->ad, NOTE_WAITING, -1)};
    bool waits = key.epoch >= 0 && !job->dropped && !job_state_is_finished(job->state) &&
                 find_lists(job, key.lists);

    if (member && !wait_equal(member->wait, &key))
        leave(afters, g_steal_pointer(&member));
    if (!waits)
        return NULL;
    if (key.epoch != EPOCH_PENDING)
        afters->epoch = MAX(afters->epoch, key.epoch);
    member = member ?: join(job, &key);
    member->wait->all_lost &= id_in(job, NOTE_LOST) != JOB_ID_NONE;
    return member->wait;
}

static GList *links_to(const Job *job)
{
    const Parent *parent = g_hash_table_lookup(job_sched(job)->afters->parents, &job->id);

    return parent ? parent->links.head : NULL;
}

void after_reindex(Job *job)
{
    Afters *afters = job_sched(job)->afters;

    afters->epoch = MAX(afters->epoch, job_int(job, NOTE_COMPLETED_BEFORE));
    after_list_note_change(&afters->list, job);
    find_wait(job);
    for (GList *each = links_to(job); each; each = each->next)
        update_link(job_sched(job), (Link *)each, job->dropped ? NULL : job);
}

void after_note_rerun(Job *job)
{
    if (job->state == JOB_COMPLETED && links_to(job))
        job_set_int(job, NOTE_COMPLETED_BEFORE, ++job_sched(job)->afters->epoch);
}

void after_note_drop(Job *job)
{
    for (const GList *link = links_to(job); link; link = link->next) {
        Wait *wait = link->data;
        if (wait->all_lost || has_completed(job, (const Link *)link))
            continue;
        for (const GList *each = wait->members.head; each; each = each->next) {
            Job *member = queue_find(job_sched(job), ((Member *)each->data)->job);
            if (!id_in(member, NOTE_LOST))
                job_set_int(member, NOTE_LOST, (gint64)job->id);
        }
        wait->all_lost = true;
    }
}

static void stop_waiting(Job *job)
{
    job_unset(job, NOTE_WAITING);
    job_unset(job, NOTE_WAITING_FOR);
    job_unset(job, NOTE_LOST);
}

static void start_waiting(Job *job, gint64 epoch)
{
    stop_waiting(job);
    if (find_lists(job, (Expr *[AFTER_KINDS]){0}))
        job_set_int(job, NOTE_WAITING, epoch);
    find_wait(job);
}

int after_write(Job *job, const char *attribute, const char *text, GError **error)
{
    Afters *afters = job_sched(job)->afters;
    int result = after_list_write(&afters->list, job, attribute, text, error);

    if (result == 0)
        start_waiting(job, afters->epoch);
    return result;
}

void after_rearm(Job *job)
{
    start_waiting(job, EPOCH_PENDING);
}

void after_resume(Sched *sched)
{
    g_autoptr(GList) pending = g_hash_table_get_keys(sched->afters->pending);

    for (const GList *each = pending; each; each = each->next)
        job_unsettle(queue_find(sched, ((Member *)each->data)->job));
    g_hash_table_remove_all(sched->afters->pending);
}

static void convert_list(Job *job)
{
    g_autoptr(GArray) ids = after_list_ids(job_expr(job, NOTE_WAITING));

    for (guint i = 0; i < ids->len; i++)
        if (!queue_find(job_sched(job), g_array_index(ids, JobId, i)))
            job_set_int(job, NOTE_LOST, (gint64)g_array_index(ids, JobId, i));
    job_rename_attribute(job, NOTE_WAITING, NOTE_WAITING_FOR);
    job_set_int(job, NOTE_WAITING, EPOCH_PENDING);
}

/* The parent that keeps the job from ever starting, if one does, and where that began. */
static Link obstacle_of(const Job *job)
{
    const Member *member = member_of(job);
    JobId lost = id_in(job, NOTE_LOST);

    if (member && lost) {
        const Link *link = member->wait->links;
        while (link->parent != lost && link + 1 < member->wait->links + member->wait->count)
            link++;
        return (Link){.parent = lost, .root = lost, .kind = link->kind};
    }
    return member && member->wait->obstacle ? *member->wait->obstacle : (Link){0};
}

static char *label_of(Sched *sched, JobId id)
{
    const Job *job = queue_find(sched, id);

    return job ? job_label(job) : g_strdup(job_id_text(id).text);
}

static char *describe(Sched *sched, Link obstacle)
{
    const Job *root = queue_find(sched, obstacle.root);
    g_autofree char *parent_label = label_of(sched, obstacle.parent);
    g_autofree char *root_label = label_of(sched, obstacle.root);
    const char *end = !root && obstacle.kind == AFTER_FAILURE ? "left the queue without failing"
                      : !root                                 ? "left the queue without completing"
                      : root->state == JOB_REMOVED            ? "was removed"
                      : root->state == JOB_COMPLETED          ? "did not fail"
                                                              : "failed";
    const char *attribute = after_attributes[obstacle.kind];

    if (obstacle.parent == obstacle.root)
        return g_strdup_printf("it comes %s job %s, which %s", attribute, root_label, end);
    return g_strdup_printf("it comes %s job %s, and so after job %s, which %s", attribute,
                           parent_label, root_label, end);
}

/* A hold or a release unsettles the next jobs of the chain, so nothing recurses. */
static void follow_obstacle(Job *job)
{
    Link obstacle = obstacle_of(job);
    bool is_held = is_held_for_parent(job);

    if (!obstacle.root) {
        job_unset(job, NOTE_ROOT);
        if (is_held)
            job_apply(job, EVENT_RELEASE,
                      (Cause){.reason = "the jobs that it waits for can complete"});
    } else if (is_held ? obstacle.root != id_in(job, NOTE_ROOT) || id_in(job, NOTE_LOST)
                       : job->state == JOB_IDLE) {
        g_autofree char *reason = describe(job_sched(job), obstacle);
        job_set_int(job, NOTE_ROOT, (gint64)obstacle.root);
        job_apply(job, EVENT_HOLD, (Cause){.reason = reason, .hold_code = HOLD_AFTER});
        job_set_string(job, ATTR_HoldReason, reason);
        after_reindex(job);
    }
}

static gboolean collect(gpointer member, gpointer value G_GNUC_UNUSED, gpointer members)
{
    g_ptr_array_add(members, member);
    return ((GPtrArray *)members)->len == CHANGED_AT_ONCE / 2;
}

bool queue_is_following_after(const Sched *sched)
{
    return g_tree_nnodes(sched->afters->behind) > 0;
}

static bool catch_up_some(Task *task)
{
    GTree *behind = task->sched->afters->behind;
    g_autoptr(GPtrArray) members = g_ptr_array_new();

    g_tree_foreach(behind, collect, members);
    for (guint i = 0; i < members->len; i++) {
        g_tree_remove(behind, members->pdata[i]);
        job_touch(queue_find(task->sched, ((Member *)members->pdata[i])->job));
    }
    return queue_is_following_after(task->sched);
}

/* Nothing of it is stored: a restart settles every job. */
static bool leave_behind(Job *job, const Wait *wait)
{
    Sched *sched = job_sched(job);

    if (job->before || sched->transaction->jobs->len < CHANGED_AT_ONCE ||
        (wait->left > 0 && obstacle_of(job).root == id_in(job, NOTE_ROOT)))
        return false;
    if (!queue_is_following_after(sched))
        task_start(memory_dup(&(Task){.sched = sched, .step = catch_up_some}, sizeof(Task)));
    g_tree_insert(sched->afters->behind, member_of(job), NULL);
    return true;
}

/* AfterStartDelay counts from the last start of those jobs, or the end of one that had none. */
static void delay_start(Job *job, const Wait *wait)
{
    gint64 delay_s = MIN(job_int(job, ATTR_AfterStartDelay), G_MAXINT32);

    for (guint i = 0; delay_s > 0 && i < wait->count; i++) {
        const Job *parent = queue_find(job_sched(job), wait->links[i].parent);
        if (!parent || wait->links[i].kind != AFTER_START)
            continue;

        gint64 due_s = delay_s + (job_int(parent, ATTR_JobStartDate)
                                      ?: job_int(parent, ATTR_EnteredCurrentStatus));
        if (due_s > job_int(job, ATTR_StartAfter))
            job_set_int(job, ATTR_StartAfter, due_s);
    }
}

void after_settle(Job *job)
{
    Afters *afters = job_sched(job)->afters;

    if (ad_string(job->ad, NOTE_WAITING))
        convert_list(job);
    if (job_int(job, NOTE_WAITING) == EPOCH_PENDING && job->owner->pauses == 0)
        job_set_int(job, NOTE_WAITING, afters->epoch);

    const Wait *wait = find_wait(job);
    if (wait && wait->epoch == EPOCH_PENDING) {
        g_hash_table_add(afters->pending, member_of(job));
        return;
    }
    if (wait && leave_behind(job, wait))
        return;
    if (job_expr(job, NOTE_WAITING) && (!wait || (wait->left == 0 && !id_in(job, NOTE_LOST)))) {
        if (wait)
            delay_start(job, wait);
        stop_waiting(job);
        find_wait(job);
    }
    follow_obstacle(job);
}

GPtrArray *after_waiting(const Job *job, guint most, guint *count)
{
    Wait *wait = member_of(job) ? member_of(job)->wait : NULL;
    GPtrArray *jobs = g_ptr_array_new();

    for (guint i = wait ? wait->first_left : 0; wait && i < wait->count && jobs->len < most; i++) {
        if (wait->links[i].completed)
            wait->first_left += i == wait->first_left;
        else
            g_ptr_array_add(jobs, queue_find(job_sched(job), wait->links[i].parent));
    }
    if (count)
        *count = wait ? wait->left : 0;
    return jobs;
}

const char *after_attribute(const Job *job)
{
    const Wait *wait = member_of(job) ? member_of(job)->wait : NULL;

    if (obstacle_of(job).root)
        return after_attributes[obstacle_of(job).kind];
    for (guint i = wait ? wait->first_left : 0; wait && i < wait->count; i++)
        if (!wait->links[i].completed)
            return after_attributes[wait->links[i].kind];
    return ATTR_After;
}

Job *after_root(const Job *job)
{
    return queue_find(job_sched(job), obstacle_of(job).root);
}

int after_check_release(const Job *job, GError **error)
{
    if (!obstacle_of(job).root)
        return 0;

    g_autofree char *obstacle = describe(job_sched(job), obstacle_of(job));
    g_autofree char *clear = job_echo(job, "undefined", after_attribute(job));
    g_autofree char *cure = g_strdup_printf("rerun that job, or stop waiting for it: %s", clear);
    return refuse_with_cure(error, EBUSY, cure, "job %s would only be held again: %s",
                            job_id_text(job->id).text, obstacle);
}
