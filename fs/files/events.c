/* wait/events. Each reader has only a cursor: the events themselves stay in the store. */
#include "conf/text.h"
#include "fs/files/wait.h"
#include "fs/tree/handle.h"
#include "fs/tree/tree.h"
#include "sched/queue.h"

#define EVENTS_AT_ONCE 512

bool events_parse_name(const char *name, guint64 *after)
{
    if (g_str_has_prefix(name, "events."))
        return g_ascii_string_to_unsigned(name + strlen("events."), 10, 0, G_MAXINT64, after, NULL);
    return strcmp(name, "events") == 0;
}

static void print_line(GString *out, guint64 number, gint64 time_us, const char *job,
                       const char *name, const char *detail)
{
    g_string_append_printf(out, "%" G_GUINT64_FORMAT " %" G_GINT64_FORMAT " %s %s", number,
                           time_us / G_USEC_PER_SEC, job, name);
    text_append_line(out, *detail ? " " : "", detail);
}

static void print_gap(Handle *handle, guint64 last_missed, gint64 time_us)
{
    g_autofree char *detail =
        g_strdup_printf("events %" G_GUINT64_FORMAT " to %" G_GUINT64_FORMAT " are no longer kept",
                        handle->cursor + 1, last_missed);

    print_line(handle->text, last_missed, time_us, "-", "gap", detail);
    handle->cursor = last_missed;
}

static void print_event(const Event *event, void *data)
{
    Handle *handle = data;

    if (event->number > handle->cursor + 1)
        print_gap(handle, event->number - 1, event->time_us);
    print_line(handle->text, event->number, event->time_us, job_id_text(event->job).text,
               event->name, event->detail);
    handle->cursor = event->number;
}

static int open_events(Handle *handle, const Call *call, GError **error G_GNUC_UNUSED)
{
    handle->cursor = queue_last_event(call->sched);
    events_parse_name(call->node->name, &handle->cursor);
    g_hash_table_add(call->tree->followers, handle);
    return 0;
}

static int more_events(Handle *handle, const Call *call, GString *out G_GNUC_UNUSED)
{
    guint64 before = handle->cursor;

    if (before >= queue_last_event(call->sched))
        return -EAGAIN;
    queue_each_event(call->sched, before, EVENTS_AT_ONCE, print_event, handle);
    if (handle->cursor == before)
        print_gap(handle, queue_last_event(call->sched), sched_date_us(call->sched));
    return 0;
}

static void close_events(Handle *handle)
{
    g_hash_table_remove(handle->tree->followers, handle);
}

static const Source source = {true, true, open_events, more_events, close_events};

const Entry events_entry = {NULL, MODE_READ_ONLY, ENTRY_EVICTABLE, .source = &source};

void events_wake(Tree *tree)
{
    GHashTableIter each;
    gpointer handle;

    g_hash_table_iter_init(&each, tree->followers);
    while (g_hash_table_iter_next(&each, &handle, NULL))
        handle_wake(handle);
}
