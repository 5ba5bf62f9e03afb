/* readdir. An offset survives removals: it is a job's id, or else a place among the names that the
 * directory had when the listing began. */
#include "fs/fuse/request.h"
#include "fs/tree/jobs.h"
#include "sched/queue.h"

#define DOTS 2
#define PAGE_BYTES_MAX 16384
/* A query that few jobs fit gives way to other requests after this many. */
#define JOBS_TRIED_AT_ONCE 1000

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

static bool add_job(Page *page, const Node *directory, const Job *job)
{
    g_autofree char *name = jobs_entry_name(job_id(job), job_name(job));
    bool is_link = directory->entry->directory != &jobs_directory;

    return add_name(page, name, node_inode(directory, job_id(job), is_link ? name : NULL),
                    is_link ? MODE_LINK : MODE_DIRECTORY, (off_t)job_id(job));
}

/* Gives the job to go on after if it has tried enough, else JOB_ID_NONE. */
static JobId add_jobs(Page *page, const Call *call, JobId after, GError **error)
{
    JobFilter filter = jobs_filter_of(call);

    for (int tried = 0; tried < JOBS_TRIED_AT_ONCE; tried++) {
        const Job *job = queue_next(call->sched, after, filter.state, filter.owner);
        int passes = job ? jobs_filter_test(call, &filter, job, error) : -ENOENT;
        if (passes < 0 || (passes && !add_job(page, call->node, job)))
            return JOB_ID_NONE;
        after = job_id(job);
    }
    return after;
}

static gboolean go_on(gpointer data);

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
    if (page.used > 0 || unfinished == JOB_ID_NONE) {
        fuse_reply_buf(request, bytes, page.used);
        return;
    }
    handle_park(handle, request, size, (off_t)unfinished);
    handle_allow_interrupt(handle);
    handle->parked.timer = g_idle_add_full(G_PRIORITY_DEFAULT, go_on, handle, NULL);
}

static gboolean go_on(gpointer data)
{
    Handle *handle = data;

    list(handle, handle_unpark(handle), handle->parked.size, handle->parked.offset);
    return G_SOURCE_REMOVE;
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
