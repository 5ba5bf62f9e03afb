/* Turns the scheduler's commits into changes of the tree, for inotify, poll() and parked requests.
 * A job or slot that the kernel does not hold costs a few table lookups. */
#include "conf/attributes.h"
#include "fs/files/batches.h"
#include "fs/files/jobs.h"
#include "fs/files/root.h"
#include "fs/files/wait.h"
#include "fs/notify/notices.h"
#include "fs/tree/handle.h"
#include "fs/tree/tempfile.h"
#include "fs/tree/tree.h"

static Node *folder(Tree *tree, const char *name)
{
    return node_find(tree->root, JOB_ID_NONE, name);
}

static Node *subfolder(Tree *tree, const char *parent, const char *name)
{
    return name ? node_find(folder(tree, parent), JOB_ID_NONE, name) : NULL;
}

static void modify(Node *directory, const char *name)
{
    Node *file = node_find(directory, directory->job, name);

    if (file)
        file->version++;
    notices_modify(directory->tree->notices, directory, name);
}

static void delete_directory(Node *directory)
{
    if (directory) {
        directory->gone = true;
        tempfile_clear(directory->tree, directory);
    }
}

static guint triggers_of(const JobChange *change, GPtrArray *attributes)
{
    guint triggers = 0;

    if (change->old_state != job_state(change->job))
        triggers |= ON_STATE;
    if (attributes->len > 0)
        triggers |= ON_ATTRIBUTE;
    if (g_ptr_array_find_with_equal_func(attributes, ATTR_Cmd, g_str_equal, NULL) ||
        g_ptr_array_find_with_equal_func(attributes, ATTR_Arguments, g_str_equal, NULL))
        triggers |= ON_COMMAND;
    if (change->logged)
        triggers |= ON_LOG;
    if (change->sampled)
        triggers |= ON_SAMPLE;
    if (change->new_context)
        triggers |= ON_CONTEXT;
    return triggers;
}

static bool file_exists(Node *directory, const char *name)
{
    g_autoptr(Node) node = NULL;
    Call call;
    Call found;

    return call_prepare(&call, directory->tree, directory, (Caller){0}) == 0 &&
           directory_lookup(&call, name, &node, &found, NULL) == 0;
}

static void modify_job_files(Node *directory, const JobChange *change)
{
    g_autoptr(GPtrArray) attributes = job_change_attributes(change);
    guint triggers = triggers_of(change, attributes);

    for (const Entry *row = job_entry.directory->rows; row->name; row++)
        if ((row->changes & triggers) && (!row->present || file_exists(directory, row->name)))
            modify(directory, row->name);
    for (guint i = 0; i < attributes->len; i++) {
        const char *name = attributes->pdata[i];
        if (*name != '+' || file_exists(directory, name))
            modify(directory, name);
    }
}

static void modify_slot_files(Node *directory)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);

    slot_changed_files(directory, names);
    for (guint i = 0; i < names->len; i++)
        modify(directory, names->pdata[i]);
}

/* A job's entry goes from one directory to another, or the same. A name is NULL where the job is
 * not listed, and a directory where the kernel does not hold it. */
static void move_entry(Tree *tree, JobId id, Node *from, const char *old_name, Node *to,
                       const char *name, Node *deleted)
{
    if (from == to && g_strcmp0(old_name, name) == 0)
        return;
    if (from && old_name)
        notices_delete(tree->notices, from, id, old_name, deleted);
    if (to && name)
        notices_create(tree->notices, to, id, name);
}

static void move_entries(Tree *tree, const JobChange *change, Node *deleted)
{
    const Job *job = change->job;
    JobId id = change->id;
    g_autofree char *old_name = change->was_listed ? node_name_of_job(id, change->old_name) : NULL;
    g_autofree char *name = job && job_is_listed(job) ? node_name_of_job(id, job_name(job)) : NULL;
    const Ad *ad = job ? job_ad(job) : change->old_ad;
    Node *jobs = folder(tree, "jobs");
    Node *owner = ad ? subfolder(tree, "by-owner", ad_string(ad, ATTR_Owner)) : NULL;
    Node *from = old_name ? subfolder(tree, "by-state", job_state_name(change->old_state)) : NULL;
    Node *to = name ? subfolder(tree, "by-state", job_state_name(job_state(job))) : NULL;

    move_entry(tree, id, jobs, old_name, jobs, name, deleted);
    move_entry(tree, id, from, old_name, to, name, NULL);
    move_entry(tree, id, owner, old_name, owner, name, NULL);
}

static void note_change(Tree *tree)
{
    tree->changed_us = sched_date_us(tree->sched);
    tree->root->version++;
}

static void on_job_changed(void *data, const JobChange *change)
{
    Tree *tree = data;
    Node *found = node_find(folder(tree, "jobs"), change->id, NULL);
    g_autoptr(Node) directory = found ? node_ref(found) : NULL;

    if (change->was_listed || (change->job && job_is_listed(change->job)))
        note_change(tree);
    move_entries(tree, change, change->job ? NULL : directory);
    if (!change->job)
        delete_directory(directory);
    else if (directory)
        modify_job_files(directory, change);
}

static void on_slot_changed(void *data, const char *slot, SlotChange change)
{
    Tree *tree = data;
    Node *found = subfolder(tree, "slots", slot);
    g_autoptr(Node) directory = found ? node_ref(found) : NULL;

    note_change(tree);
    if (change == SLOT_CREATED) {
        notices_create(tree->notices, folder(tree, "slots"), JOB_ID_NONE, slot);
    } else if (change == SLOT_DELETED) {
        notices_delete(tree->notices, folder(tree, "slots"), JOB_ID_NONE, slot, directory);
        delete_directory(directory);
    } else if (directory) {
        modify_slot_files(directory);
    }
}

static void on_batch_changed(void *data, const char *label, SlotChange change)
{
    Tree *tree = data;
    Node *found = subfolder(tree, "batches", label);
    g_autoptr(Node) directory = found ? node_ref(found) : NULL;

    note_change(tree);
    if (change == SLOT_CREATED) {
        notices_create(tree->notices, folder(tree, "batches"), JOB_ID_NONE, label);
    } else if (change == SLOT_DELETED) {
        notices_delete(tree->notices, folder(tree, "batches"), JOB_ID_NONE, label, directory);
        delete_directory(directory);
    } else if (directory && directory->entry->directory) {
        if (batch_max_running_is_news(directory))
            modify(directory, ATTR_MaxRunning);
        modify(directory, "progress");
        modify(directory, "summary");
    }
}

static void on_committed(void *data)
{
    Tree *tree = data;

    handles_settle(tree);
    handles_wake_pollers(tree);
    events_wake(tree);
    notices_flush(tree->notices);
}

void changes_observe(Tree *tree)
{
    static const SchedObserver observer = {on_job_changed, on_slot_changed, on_committed,
                                           on_batch_changed};

    sched_observe(tree->sched, &observer, tree);
}
