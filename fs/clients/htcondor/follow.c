#include "fs/clients/htcondor/follow.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "conf/backport.h"
#include "fs/clients/htcondor/tool.h"

#define EVENT_END "\n...\n"
#define EVENT_BYTES_MAX (4 << 20)
#define PAUSE_LEAST_US 1000
#define PAUSE_MOST_US 200000
#define SUBMIT_PATIENCE_US (30 * G_USEC_PER_SEC)

static int visit_event(const Follow *follow, const char *text, GError **error)
{
    LoggedEvent event = {.text = text};
    unsigned cluster;
    int proc;

    /* Nine digits cannot overflow. A cluster's own events have the proc -1. */
    if (sscanf(text, "%3d (%9u.%9d.", &event.kind, &cluster, &proc) != 3)
        return refuse(error, EINVAL, "%s is no job event log: it has \"%.60s\"", follow->path,
                      text);
    event.job = job_id_make(cluster, (guint32)proc);
    follow->visit(&event, follow->data);
    return 0;
}

/* Leaves an unfinished event in `text`. */
static int visit_events(const Follow *follow, GString *text, GError **error)
{
    string_replace(text, "\r\n", "\n");
    const char *start = text->str;
    int result = 0;

    for (const char *end; result == 0 && (end = strstr(start, EVENT_END));) {
        end += strlen(EVENT_END);
        g_autofree char *event = g_strndup(start, (gsize)(end - start));
        result = visit_event(follow, event, error);
        start = end;
    }
    g_string_erase(text, 0, start - text->str);
    if (result == 0 && text->len > EVENT_BYTES_MAX)
        return refuse(error, EFBIG, "%s is no job event log: an event has no end", follow->path);
    return result;
}

/* Opening the file afresh is what makes NFS show other machines' writes. */
static int read_on(const Follow *follow, gint64 *offset, GString *text, GError **error)
{
    int fd = open(follow->path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    char buffer[65536];
    ssize_t length = 0;
    int result = 0;

    if (fd < 0 && errno == ENOENT && follow->may_be_missing)
        return 0;
    if (fd < 0)
        return refuse_errno(error, "Couldn't open %s", follow->path);
    while (result == 0 && (length = pread(fd, buffer, sizeof buffer, *offset)) > 0) {
        *offset += length;
        result = visit_events(follow, g_string_append_len(text, buffer, length), error);
    }
    if (length < 0)
        result = refuse_errno(error, "Couldn't read %s", follow->path);
    close(fd);
    return result;
}

int follow_log(const Follow *follow, GError **error)
{
    g_autoptr(GString) text = g_string_new(NULL);
    gint64 offset = follow->offset;

    for (gulong pause_us = PAUSE_LEAST_US;; pause_us = MIN(pause_us * 2, PAUSE_MOST_US)) {
        int result = read_on(follow, &offset, text, error);
        if (result < 0)
            return result;
        if (text->len == 0 && follow->is_done(follow->data))
            return 1;
        if (g_get_monotonic_time() >= follow->deadline_us)
            return 0;
        g_usleep(pause_us);
    }
}

gint64 follow_end_of(const char *path)
{
    struct stat status;

    if (stat(path, &status) < 0)
        return errno == ENOENT ? 0 : -1;
    return S_ISREG(status.st_mode) ? status.st_size : -1;
}

static void cross_off(const LoggedEvent *event, void *awaited)
{
    if (event->kind == LOG_SUBMITTED && event->job == *(JobId *)awaited)
        *(JobId *)awaited = JOB_ID_NONE;
}

static bool is_crossed_off(void *awaited)
{
    return *(JobId *)awaited == JOB_ID_NONE;
}

bool follow_until_submitted(const char *path, gint64 offset, JobId job)
{
    JobId awaited = job;
    Follow follow = {path,    offset,    g_get_monotonic_time() + SUBMIT_PATIENCE_US,
                     true,    cross_off, is_crossed_off,
                     &awaited};

    if (offset < 0 || follow_log(&follow, NULL) != 0)
        return true;
    tool_say(stderr, "WARNING: job %s is submitted, but %s does not show it yet",
             job_id_text(job).text, path);
    return false;
}
