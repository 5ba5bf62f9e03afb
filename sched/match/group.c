#include "sched/match/group.h"

#include "sched/edit.h"
#include "sched/match/fit.h"
#include "sched/match/reserve.h"
#include "sched/match/share.h"

static void group_free(gpointer data)
{
    Group *group = data;

    g_clear_pointer(&group->place, g_sequence_remove);
    g_sequence_free(group->jobs);
    g_free(group->key);
    g_free(group);
}

void groups_init(Sched *sched)
{
    sched->groups = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, group_free);
}

Job *group_head(const Group *group)
{
    return g_sequence_get(g_sequence_get_begin_iter(group->jobs));
}

static int compare_jobs(gconstpointer a, gconstpointer b, gpointer data G_GNUC_UNUSED)
{
    const Job *left = a;
    const Job *right = b;

    if (left->priority != right->priority)
        return left->priority > right->priority ? -1 : 1;
    return (left->id > right->id) - (left->id < right->id);
}

static int compare_groups(gconstpointer a, gconstpointer b, gpointer data G_GNUC_UNUSED)
{
    const Group *left = a;
    const Group *right = b;

    if (left->rank != right->rank)
        return left->rank > right->rank ? -1 : 1;
    return compare_jobs(group_head(left), group_head(right), NULL);
}

static void add_to_key(const Job *job, const char *name, GString *key)
{
    const Expr *expr = ad_get(job->ad, name);

    g_string_append_c(key, '\n');
    if (expr)
        expr_print(expr, key);
}

/* The key has every attribute of the job that a match could read. */
static char *make_key(const Job *job, References *references)
{
    static const char *const always[] = {"Requirements", "Rank", "RequiresWholeMachine"};
    const Machine *machine = job_sched(job)->machine;
    GString *key = g_string_sized_new(64);

    g_string_append_printf(key, "%u", job->owner->uid);
    for (guint i = 0; i < G_N_ELEMENTS(always) + machine->kind_count; i++) {
        const char *name =
            i < G_N_ELEMENTS(always) ? always[i] : machine->kinds[i - G_N_ELEMENTS(always)].request;
        add_to_key(job, name, key);
        references_add_expr(references, job->ad, ad_get(job->ad, name));
    }
    for (guint i = 0; i < references_count(&machine->referenced); i++)
        references_add_name(references, job->ad, machine->referenced.names->pdata[i]);
    for (guint i = 0; i < references_count(references); i++)
        add_to_key(job, references->names->pdata[i], key);

    references->is_volatile |= machine->referenced.is_volatile;
    references->is_opaque |= machine->referenced.is_opaque;
    if (references->is_opaque)
        g_string_append_printf(key, "\n%s", job_id_text(job->id).text);
    return g_string_free(key, FALSE);
}

static double best_rank(const Job *job)
{
    const Sched *sched = job_sched(job);
    const Machine *machine = sched->machine;
    double best = 0;

    for (guint i = 0; machine->is_ranked && i < machine->slots->len; i++) {
        double rank =
            fit_rank(sched, slot_view(machine, machine->slots->pdata[i], VIEW_EMPTY), job->ad);
        best = i == 0 ? rank : MAX(best, rank);
    }
    return best;
}

/* What the job would hold of the first slot that takes it when empty, or 0 if none does. */
static double share_when_matched(const Job *job)
{
    const Machine *machine = job_sched(job)->machine;
    Resources need;

    if (job_flag(job, "RequiresWholeMachine"))
        return !machine_is_draining(machine) && fit_whole_machine(job, NULL)
                   ? share_of(machine, &machine->total)
                   : 0;
    for (guint i = 0; i < machine->slots->len; i++) {
        Slot *slot = machine->slots->pdata[i];
        if (!slot_is_draining(slot) && fit_judge(job, slot, VIEW_EMPTY, &need) == FIT_YES)
            return share_of(machine, &need);
    }
    return 0;
}

static Group *group_new(const Job *job, char *key, const References *references)
{
    const Machine *machine = job_sched(job)->machine;
    Group *group = g_new0(Group, 1);

    group->key = key;
    group->owner = job->owner;
    group->jobs = g_sequence_new(NULL);
    group->rank = best_rank(job);
    group->share = share_when_matched(job);
    group->is_volatile = references->is_volatile || references->is_opaque;
    for (guint kind = 0; kind < machine->kind_count; kind++)
        group->depends_on_load |= references_contain(references, machine->kinds[kind].name);
    g_hash_table_insert(job_sched(job)->groups, key, group);
    return group;
}

void group_join(Job *job)
{
    Sched *sched = job_sched(job);
    g_auto(References) references = {0};
    g_autofree char *key = make_key(job, &references);
    gint32 priority = (gint32)CLAMP(job_int(job, "JobPrio"), G_MININT32, G_MAXINT32);

    if (job->group && job->priority == priority && !references.is_opaque &&
        strcmp(job->group->key, key) == 0)
        return;
    group_leave(job);
    reserve_recall(job);

    Group *group = g_hash_table_lookup(sched->groups, key);
    bool is_new = !group;
    if (is_new)
        group = group_new(job, g_steal_pointer(&key), &references);
    job->group = group;
    job->priority = priority;
    job->place = g_sequence_insert_sorted(group->jobs, job, compare_jobs, NULL);
    if (!g_sequence_iter_is_begin(job->place))
        return;

    if (is_new && (group->share > 0 || group->is_volatile || group->depends_on_load))
        group->place = g_sequence_insert_sorted(job->owner->groups, group, compare_groups, NULL);
    else if (group->place)
        g_sequence_sort_changed(group->place, compare_groups, NULL);
    sched->match_due = true;
}

void group_leave(Job *job)
{
    Group *group = g_steal_pointer(&job->group);

    if (!group)
        return;

    bool was_head = g_sequence_iter_is_begin(job->place);
    g_clear_pointer(&job->place, g_sequence_remove);
    if (g_sequence_is_empty(group->jobs))
        g_hash_table_remove(job_sched(job)->groups, group->key);
    else if (was_head && group->place)
        g_sequence_sort_changed(group->place, compare_groups, NULL);
    /* It may have held a reservation. */
    job_sched(job)->match_due |= was_head || job_int(job, NOTE_RESERVED) > 0;
}

static void turn_out(gpointer data, gpointer unused G_GNUC_UNUSED)
{
    Job *job = data;

    job->group = NULL;
    job->place = NULL;
    job_unsettle(job);
}

static gboolean dissolve(gpointer key G_GNUC_UNUSED, gpointer group, gpointer data G_GNUC_UNUSED)
{
    g_sequence_foreach(((Group *)group)->jobs, turn_out, NULL);
    return TRUE;
}

void groups_dissolve(Sched *sched)
{
    g_hash_table_foreach_remove(sched->groups, dissolve, NULL);
}

guint group_jobs_ahead(const Job *job)
{
    gint ahead = g_sequence_iter_get_position(job->place);

    for (GSequenceIter *each = g_sequence_get_begin_iter(job->owner->groups);
         !g_sequence_iter_is_end(each); each = g_sequence_iter_next(each)) {
        Group *group = g_sequence_get(each);
        if (group->rank > job->group->rank)
            ahead += g_sequence_get_length(group->jobs);
        else if (group->rank == job->group->rank && group != job->group)
            ahead += g_sequence_iter_get_position(
                g_sequence_search(group->jobs, (gpointer)job, compare_jobs, NULL));
    }
    return (guint)ahead;
}

static void count_jobs(gpointer group, gpointer count)
{
    *(guint *)count += (guint)g_sequence_get_length(((Group *)group)->jobs);
}

guint group_jobs_in_line(const Owner *owner)
{
    guint count = 0;

    g_sequence_foreach(owner->groups, count_jobs, &count);
    return count;
}
