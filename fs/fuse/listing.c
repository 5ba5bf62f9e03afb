/* readdir. An offset survives removals: it is a job's id, or else a place among the names that the
 * directory had when the listing began. */
#include "fs/files/jobs.h"
#include "fs/fuse/request.h"
#include "sched/queue.h"

#define DOTS 2
#define PAGE_BYTES_MAX 16384

typedef struct {
    fuse_req_t request;
    char *bytes;
    size_t size;
    size_t used;
} Page;

static bool add_name(Page *page, const char *name, guint64 inode, mode_t mode, off_t offset)
{
    struct stat status = {.st_ino = inode, .st_mode = mode};
    size_t room = page->size - page->used;
    size_t needed =
        fuse_add_direntry(page->request, page->bytes + page->used, room, name, &status, offset);

    if (needed > room)
        return false;
    page->used += needed;
    return true;
}

static void add_names(Page *page, Handle *handle, const Call *call, off_t offset)
{
    if (offset == 0 || !handle->names) {
        g_clear_pointer(&handle->names, g_ptr_array_unref);
        handle->names = directory_names(call);
    }
    for (off_t i = MAX(offset, DOTS) - DOTS; i < handle->names->len; i++) {
        const char *name = handle->names->pdata[i];
        g_autoptr(Node) node = NULL;
        Call found;
        if (directory_lookup(call, name, &node, &found, NULL) == 0 &&
            !add_name(page, name, node->inode, node->entry->mode, i + DOTS + 1))
            return;
    }
}

static bool add_job(Page *page, const Call *call, const Job *job)
{
    const Node *directory = call->node;
    const char *known_as = job_name_for(job, call->caller.user);
    JobIdText id = job_id_text(job_id(job));
    const char *name = known_as ? known_as : id.text;
    bool is_link = directory->entry->directory != &jobs_directory;

    return add_name(page, name, node_inode(directory, job_id(job), is_link ? name : NULL),
                    is_link ? MODE_LINK : MODE_DIRECTORY, (off_t)job_id(job));
}

/* Gives the job to go on after if its time is up, else JOB_ID_NONE. */
static JobId add_jobs(Page *page, const Call *call, JobId after, GError **error)
{
    JobFilter filter = jobs_filter_of(call);
    gint64 until_us = g_get_monotonic_time() + SLICE_US;

    do {
        const Job *job = queue_next(call->sched, after, filter.state, filter.owner);
        int passes = job ? jobs_filter_test(call, &filter, job, error) : -ENOENT;
        if (passes < 0 || (passes && !add_job(page, call, job)))
            return JOB_ID_NONE;
        after = job_id(job);
    } while (g_get_monotonic_time() < until_us);
    return after;
}

static void list(Handle *handle, fuse_req_t request, size_t size, off_t offset)
{
    char bytes[PAGE_BYTES_MAX];
    Page page = {request, bytes, MIN(size, sizeof bytes), 0};
    const Node *node = handle->node;
    g_autoptr(GError) error = NULL;
    JobId unfinished = JOB_ID_NONE;
    Call call;

    if (handle_call(handle, &call) < 0) {
        fuse_reply_buf(request, NULL, 0);
        return;
    }
    if (offset < 1)
        add_name(&page, ".", node->inode, MODE_DIRECTORY, 1);
    if (offset < DOTS)
        add_name(&page, "..", (node->parent ? node->parent : node)->inode, MODE_DIRECTORY, DOTS);
    if (node->entry->directory->filter)
        unfinished = add_jobs(&page, &call, (JobId)offset, &error);
    else
        add_names(&page, handle, &call, offset);

    if (error) {
        request_end(request, &call, NULL, -error->code, error);
        return;
    }
    /* An empty page would mean the end. */
    if (page.used > 0 || unfinished == JOB_ID_NONE)
        fuse_reply_buf(request, bytes, page.used);
    else
        handle_go_on_later(handle, request, size, (off_t)unfinished, list);
}

static void on_readdir(fuse_req_t request, fuse_ino_t inode G_GNUC_UNUSED, size_t size,
                       off_t offset, struct fuse_file_info *file)
{
    list(request_handle(file), request, size, offset);
}

void listing_add_handlers(struct fuse_lowlevel_ops *ops)
{
    ops->readdir = on_readdir;
}
