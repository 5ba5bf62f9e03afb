#include "fs/files/jobs.h"
#include "fs/files/root.h"

#include "conf/attributes.h"
#include "conf/backport.h"
#include "conf/refusal.h"
#include "fs/notify/notices.h"
#include "fs/tree/terminals.h"
#include "fs/tree/tree.h"
#include "sched/batch.h"
#include "sched/queue.h"

int jobs_print_link(const Call *call, const Job *job, GString *out)
{
    if (!job)
        return -ENOENT;

    g_autofree char *name = node_name_of_job(job_id(job), job_name_for(job, call->caller.user));
    if (call->node->parent->entry->directory == &jobs_directory)
        g_string_append(out, name);
    else
        link_print(call, "jobs", name, out);
    return 0;
}

static int show_job_link(const Call *call, GString *out, GError **error G_GNUC_UNUSED)
{
    return jobs_print_link(call, call->job, out);
}

static const Entry job_link_entry = {NULL, MODE_LINK, ENTRY_EVICTABLE, .show = show_job_link};

static int refuse_unknown_job(const char *name, GError **error)
{
    return refuse_with_cure(error, ENOENT, "mkdir in jobs/ makes a draft; `ls jobs` lists the jobs",
                            "there is no job \"%s\" here", name);
}

static int find_job(const Call *call, const char *name, Node **node, GError **error)
{
    const Job *job = queue_lookup(call->sched, call->caller.user, name);

    if (!job)
        return refuse_unknown_job(name, error);
    if (job_name_for(job, call->caller.user) && strcmp(job_name(job), name) != 0)
        *node = node_get(call->node, &job_link_entry, job_id(job), name);
    else
        *node = node_get(call->node, &job_entry, job_id(job), NULL);
    return 0;
}

static void filter_nothing(const Call *call G_GNUC_UNUSED, JobFilter *filter G_GNUC_UNUSED)
{
}

const Directory jobs_directory = {
    .find = find_job, .filter = filter_nothing, .has_directories = true};

JobFilter jobs_filter_of(const Call *directory)
{
    JobFilter filter = {.state = ANY_STATE, .owner = ANY_OWNER};

    directory->node->entry->directory->filter(directory, &filter);
    return filter;
}

int jobs_filter_test(const Call *directory, const JobFilter *filter, const Job *job, GError **error)
{
    if (!job_is_listed(job) || (filter->state != ANY_STATE && filter->state != job_state(job)) ||
        (filter->owner != ANY_OWNER && filter->owner != job_owner(job)) ||
        (filter->batch && !batch_has(filter->batch, job_id(job), job_ad(job))))
        return 0;
    return filter->where ? where_test(filter->where, directory->caller.user, job, error) : 1;
}

int jobs_find_link(const Call *call, const char *name, Node **node, GError **error)
{
    const Job *job = queue_lookup(call->sched, call->caller.user, name);
    JobFilter filter = jobs_filter_of(call);

    if (!job || jobs_filter_test(call, &filter, job, NULL) <= 0)
        return refuse_unknown_job(name, error);
    *node = node_get(call->node, &job_link_entry, job_id(job), name);
    return 0;
}

static void filter_by_state(const Call *call, JobFilter *filter)
{
    job_state_parse(call->node->name, &filter->state);
}

static int find_state(const Call *call, const char *name, Node **node, GError **error)
{
    static const Directory links = {.find = jobs_find_link, .filter = filter_by_state};
    static const Entry entry = {NULL, MODE_DIRECTORY, ENTRY_CACHED, .directory = &links};
    JobState state;

    if (!job_state_parse(name, &state) || strcmp(name, job_state_name(state)) != 0)
        return refuse(error, ENOENT, "there is no state \"%s\"", name);
    *node = node_get(call->node, &entry, JOB_ID_NONE, name);
    return 0;
}

static void list_states(const Call *call G_GNUC_UNUSED, GPtrArray *names)
{
    for (JobState state = 0; state < JOB_STATE_COUNT; state++)
        g_ptr_array_add(names, g_strdup(job_state_name(state)));
}

const Directory by_state_directory = {.find = find_state, .list = list_states};

static void filter_by_owner(const Call *call, JobFilter *filter)
{
    filter->owner = NO_OWNER;
    queue_find_owner(call->sched, call->node->name, &filter->owner);
}

static bool owner_may_exist(const Call *call)
{
    return queue_may_be_owner(call->sched, call->node->name);
}

static int find_owner(const Call *call, const char *name, Node **node, GError **error)
{
    static const Directory links = {.find = jobs_find_link, .filter = filter_by_owner};
    static const Entry entry = {NULL, MODE_DIRECTORY, ENTRY_EVICTABLE, .present = owner_may_exist,
                                .directory = &links};

    if (!queue_may_be_owner(call->sched, name))
        return refuse(error, ENOENT, "there is no user \"%s\"", name);
    *node = node_get(call->node, &entry, JOB_ID_NONE, name);
    return 0;
}

static void list_owners(const Call *call, GPtrArray *names)
{
    g_ptr_array_extend_and_steal(names, queue_owners(call->sched));
}

const Directory by_owner_directory = {.find = find_owner, .list = list_owners};

static void filter_by_expression(const Call *call, JobFilter *filter)
{
    filter->where = call->node->data;
}

static int parse_path_expression(const char *name, Where **where, GError **error)
{
    g_autoptr(GString) text = g_string_new(name);

    string_replace(text, "%2F", "/");
    string_replace(text, "%2f", "/");
    return where_parse(text->str, where, error);
}

static int find_query(const Call *call, const char *name, Node **node, GError **error)
{
    static const Directory links = {.find = jobs_find_link, .filter = filter_by_expression};
    static const Entry entry = {NULL, MODE_DIRECTORY, ENTRY_EVICTABLE, .directory = &links,
                                .free_data = (GDestroyNotify)where_free};
    g_autoptr(Node) query = node_get(call->node, &entry, JOB_ID_NONE, name);

    if (!query->data) {
        g_autoptr(Where) where = NULL;
        int result = parse_path_expression(name, &where, error);
        if (result == 0)
            result = where_check_spelling(call->sched, where, NULL, &(guint64){0}, error);
        if (result < 0)
            return result;
        query->data = g_steal_pointer(&where);
    }
    *node = g_steal_pointer(&query);
    return 0;
}

const Directory where_directory = {.find = find_query};

/* The kernel tells watchers of what a user does in jobs/, so the notifier need not. */
static int finish_quietly(const Call *call, JobId id, int result, GError **error)
{
    notices_skip_job(call->tree->notices, id);
    result = sched_finish(call->sched, result, error);
    notices_skip_job(call->tree->notices, JOB_ID_NONE);
    return result;
}

int jobs_make(const Call *directory, const char *name, GError **error)
{
    Caller caller = directory->caller;
    g_auto(Origin) origin = {0};
    Job *job = NULL;

    tree_capture_origin(directory->tree, caller, &origin);

    int result = sched_begin(directory->sched, error);
    if (result < 0)
        return result;
    result = queue_add_draft(directory->sched, &origin, name, &job, error);

    JobId id = result == 0 ? job_id(job) : JOB_ID_NONE;
    result = finish_quietly(directory, id, result, error);
    if (result == 0)
        terminal_note_job(directory->tree, caller.user, terminal_session_of(caller.pid), id);
    return result;
}

int jobs_drop(const Call *call, GError **error)
{
    int result = call_begin(call, error);

    if (result < 0)
        return result;
    result = queue_drop(call->sched, call->caller.user, call->job, error);
    return finish_quietly(call, call->node->job, result, error);
}

int jobs_rename(const Call *call, const char *name, GError **error)
{
    const Job *namesake = queue_lookup(call->sched, call->caller.user, name);

    /* If the kernel has found another's job there, it would take that one for replaced. */
    if (namesake && (job_owner(namesake) == job_owner(call->job) ||
                     tree_user(call->tree, call->caller.user)->not_shown_to != call->caller.pid))
        return refuse(error, EEXIST, "there is a job \"%s\" already", name);

    int result = call_begin(call, error);
    if (result < 0)
        return result;
    result = job_attribute_write(call->sched, call->caller.user, call->job, ATTR_Name, name, error);
    return finish_quietly(call, call->node->job, result, error);
}
