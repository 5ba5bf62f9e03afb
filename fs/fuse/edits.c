/* Requests that make, remove and move names. */
#include <stdio.h>

#include "conf/refusal.h"
#include "fs/files/jobs.h"
#include "fs/fuse/request.h"
#include "fs/notify/notices.h"
#include "fs/tree/tempfile.h"
#include "fs/tree/tree.h"

static bool is_jobs(const Call *call)
{
    return call->node->entry->directory == &jobs_directory;
}

static bool answer_notifier(fuse_req_t request, fuse_ino_t parent)
{
    if (!request_is_notifiers(request))
        return false;
    request_reply_to_notifier(
        request, notices_make(request_tree(request)->notices, request_node(request, parent)));
    return true;
}

static void on_mkdir(fuse_req_t request, fuse_ino_t parent, const char *name,
                     mode_t mode G_GNUC_UNUSED)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(Node) node = NULL;
    Call directory;
    Call made;

    if (answer_notifier(request, parent) || !request_begin(request, parent, &directory))
        return;

    int result = is_jobs(&directory)
                     ? jobs_make(&directory, name, &error)
                     : refuse(&error, EACCES, "directories can be made only in jobs/");
    if (result == 0)
        result = directory_lookup(&directory, name, &node, &made, &error);
    if (result < 0)
        request_end(request, &directory, name, result, error);
    else
        request_reply_entry(request, &made, NULL);
}

static void on_symlink(fuse_req_t request, const char *target G_GNUC_UNUSED, fuse_ino_t parent,
                       const char *name G_GNUC_UNUSED)
{
    if (!answer_notifier(request, parent))
        fuse_reply_err(request, EPERM);
}

static int unlink_custom(const Call *directory, const Call *file, GError **error)
{
    int result = call_begin(file, error);

    if (result < 0)
        return result;
    return sched_finish(file->sched, directory->node->entry->directory->unlink(file, error), error);
}

static int remove_name(const Call *directory, const Call *named, GError **error)
{
    const Entry *entry = named->node->entry;

    if (entry->flags & ENTRY_JOB)
        return jobs_drop(named, error);
    if (is_jobs(directory))
        return refuse_with_cure(error, EACCES, "remove the job by its name",
                                "this is only a link to jobs/%s", job_name(named->job));

    int result = entry_check_change(directory, error);
    if (result < 0)
        return result;
    if (tempfile_text(named->node)) {
        tempfile_discard(named->node);
        return 0;
    }
    if (directory->job && job_has_processes(directory->job))
        return refuse_with_cure(error, EBUSY, "write `remove` or `hold` to its ctl first",
                                "the job has processes");
    if (entry->flags & ENTRY_CUSTOM)
        return unlink_custom(directory, named, error);
    /* `rm -r` unlinks all that is in a job before its rmdir. */
    return directory->job ? 0 : refuse(error, EACCES, "this is part of the tree, and has to stay");
}

static void on_remove(fuse_req_t request, fuse_ino_t parent, const char *name)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(Node) node = NULL;
    Call directory;
    Call named;

    if (request_is_notifiers(request)) {
        fuse_reply_err(request, 0);
        return;
    }
    if (!request_begin(request, parent, &directory))
        return;

    int result = directory_lookup(&directory, name, &node, &named, &error);
    if (result == 0)
        result = remove_name(&directory, &named, &error);
    request_end(request, &directory, name, result, error);
}

/* The kernel then has the temporary file under the new name, uncached, and its next lookup
 * finds the real file with its watchers. */
static int rename_tempfile(const Call *directory, Node *tempfile, const char *name, GError **error)
{
    g_autoptr(GError) unknown = NULL;
    g_autoptr(Node) target = NULL;
    Call call;
    int result = directory_find(directory, name, &target, &unknown);

    if (result < 0 && !tempfile_is_name(name)) {
        g_propagate_error(error, g_steal_pointer(&unknown));
        return result;
    }
    if (!target || tempfile_text(target)) {
        if (target)
            tempfile_discard(target);
        node_rename(tempfile, name);
        return 0;
    }
    result = call_prepare(&call, directory->tree, target, directory->caller);
    if (result == 0)
        result = handle_write_whole(&call, tempfile_text(tempfile));
    if (result == 0)
        tempfile_discard(tempfile);
    return result;
}

static int rename_within(const Call *directory, const char *name, const char *new_name,
                         GError **error)
{
    g_autoptr(Node) node = NULL;
    Call named;
    int result = directory_lookup(directory, name, &node, &named, error);

    if (result == 0)
        result = entry_check_change(&named, error);
    if (result < 0)
        return result;
    if (node->entry->flags & ENTRY_JOB)
        return jobs_rename(&named, new_name, error);
    if (tempfile_text(node))
        return rename_tempfile(directory, node, new_name, error);
    /* This is how sshfs unlinks or replaces a file that is open, or was a moment ago. */
    if (g_str_has_prefix(new_name, ".fuse_hidden") && !(node->entry->flags & ENTRY_CUSTOM))
        return 0;
    /* On EXDEV, `mv` and editors make their backup by copying. */
    if (tempfile_is_name(new_name) || ((node->entry->flags & ENTRY_CUSTOM) && *new_name == '+'))
        return -EXDEV;
    return refuse_with_cure(error, EACCES, "edit it without a backup, or copy it out of the tree",
                            "%s cannot be renamed", name);
}

static void on_rename(fuse_req_t request, fuse_ino_t parent, const char *name,
                      fuse_ino_t new_parent, const char *new_name, unsigned flags)
{
    g_autoptr(GError) error = NULL;
    Call directory;
    int result;

    if (!request_begin(request, parent, &directory))
        return;
    if (flags & ~(unsigned)RENAME_NOREPLACE)
        result = -EINVAL;
    else if (parent != new_parent)
        result = refuse(&error, EACCES, "%s cannot leave its directory", name);
    else
        result = rename_within(&directory, name, new_name, &error);
    request_end(request, &directory, new_name, result, error);
}

void edits_add_handlers(struct fuse_lowlevel_ops *ops)
{
    ops->mkdir = on_mkdir;
    ops->symlink = on_symlink;
    ops->unlink = on_remove;
    ops->rmdir = on_remove;
    ops->rename = on_rename;
}
