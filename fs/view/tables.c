#include "fs/view/tables.h"

#include "conf/text.h"
#include "fs/tree/handle.h"
#include "fs/view/secrets.h"
#include "sched/command.h"
#include "sched/queue.h"

#define JOBS_AT_ONCE 500
#define COLUMNS 8
#define PADDED_MAX 48
#define COMMAND_SHOWN_MAX 200

/* Below every job's id: the cursor once the heading is out. */
#define AFTER_HEADING 1
/* No job id has this bit. The rest of such a cursor is a place in the history. */
#define AMONG_DEPARTED ((guint64)1 << 63)

typedef struct {
    const Call *call;
    GString *out;
    GPtrArray *cells; /* row by row, for a table; NULL for JSON */
    bool has_objects;
} Slice;

typedef struct {
    const char *headings[COLUMNS];
    bool is_history;
} Listing;

static const Listing queue = {
    {"ID", "NAME", "OWNER", "STATE", "REQUEST", "USAGE", "REASON", "COMMAND"}, false};
static const Listing history = {
    {"ID", "NAME", "OWNER", "STATE", "REQUEST", "USAGE", "EXIT", "COMMAND"}, true};

static void add_cell(Slice *slice, const char *text)
{
    g_ptr_array_add(slice->cells, text_safe(text && *text ? text : "-"));
}

static void add_mebibytes(Slice *slice, const Ad *ad, const char *name)
{
    g_auto(Value) value =
        ad_eval(ad, name, NULL, sched_now_us(slice->call->sched) / G_USEC_PER_SEC);
    double mib;

    if (value_as_real(&value, &mib))
        g_ptr_array_add(slice->cells, g_strdup_printf("%.0fM", mib));
    else
        add_cell(slice, NULL);
}

static void add_row(Slice *slice, JobId id, JobState state, const Ad *ad, const char *remark,
                    const char *command)
{
    bool is_long = strlen(command) > COMMAND_SHOWN_MAX;
    g_autofree char *shown =
        g_strdup_printf("%.*s%s", COMMAND_SHOWN_MAX, command, is_long ? "..." : "");

    add_cell(slice, job_id_text(id).text);
    add_cell(slice, ad_string(ad, "Name"));
    add_cell(slice, ad_string(ad, "Owner"));
    add_cell(slice, job_state_name(state));
    add_mebibytes(slice, ad, "RequestMemory");
    add_mebibytes(slice, ad, "MemoryUsage");
    add_cell(slice, remark);
    add_cell(slice, shown);
}

static void add_history_row(Slice *slice, JobId id, JobState state, const Ad *ad,
                            const char *command)
{
    gint64 signal = ad_int(ad, "ExitSignal", 0);
    gint64 code = ad_int(ad, "ExitCode", -1);
    g_autofree char *end = NULL;

    if (signal > 0)
        end = g_strdup_printf("signal-%" G_GINT64_FORMAT, signal);
    else if (code >= 0)
        end = g_strdup_printf("%" G_GINT64_FORMAT, code);
    add_row(slice, id, state, ad, end, command);
}

/* JobStatus does not tell a draft, or a failed job from a completed one. */
static void add_object(Slice *slice, JobId id, JobState state, Ad *ad)
{
    ad_set_string(ad, "JobId", job_id_text(id).text);
    ad_set_string(ad, "State", job_state_name(state));
    g_string_append(slice->out, slice->has_objects ? ",\n" : "\n");
    ad_print_json(ad, slice->out);
    if (slice->out->str[slice->out->len - 1] == '\n')
        g_string_truncate(slice->out, slice->out->len - 1);
    slice->has_objects = true;
}

static void add_job(Slice *slice, const Listing *listing, const Job *job)
{
    if (!slice->cells) {
        g_autoptr(Ad) ad = secrets_visible_ad(slice->call, job);
        add_object(slice, job_id(job), job_state(job), ad);
        return;
    }

    g_autofree char *command = job_command(job);
    if (listing->is_history) {
        add_history_row(slice, job_id(job), job_state(job), job_ad(job), command);
        return;
    }

    g_autoptr(GString) reason = g_string_new(NULL);
    job_why_short(slice->call->sched, job, reason);
    add_row(slice, job_id(job), job_state(job), job_ad(job), reason->str, command);
}

static void add_departed(JobId id, JobState state, const Ad *ad, void *data)
{
    Slice *slice = data;

    if (slice->cells) {
        g_autofree char *command = command_of_ad(ad);
        add_history_row(slice, id, state, ad, command);
        return;
    }

    g_autoptr(Ad) visible = ad_copy(ad);
    if (!sched_is_administrator(slice->call->sched, slice->call->caller.user))
        secrets_remove(visible);
    add_object(slice, id, state, visible);
}

static void print_cells(const GPtrArray *cells, GString *out)
{
    glong widths[COLUMNS] = {0};

    for (guint i = 0; i < cells->len; i++) {
        glong width = g_utf8_strlen(cells->pdata[i], -1);
        widths[i % COLUMNS] = MAX(widths[i % COLUMNS], MIN(width, PADDED_MAX));
    }
    for (guint i = 0; i < cells->len; i++) {
        glong padding = MAX(0, widths[i % COLUMNS] - g_utf8_strlen(cells->pdata[i], -1));
        g_string_append(out, cells->pdata[i]);
        if (i % COLUMNS == COLUMNS - 1)
            g_string_append_c(out, '\n');
        else
            g_string_append_printf(out, "%*s", (int)padding + 2, "");
    }
}

static const Job *next_job(Sched *sched, const Listing *listing, JobId after)
{
    const Job *first = NULL;

    for (JobState state = 0; state < JOB_STATE_COUNT; state++) {
        if (job_state_is_finished(state) != listing->is_history)
            continue;

        const Job *job = queue_next(sched, after, state, ANY_OWNER);
        if (job && (!first || job_id(job) < job_id(first)))
            first = job;
    }
    return first;
}

static void add_jobs(Slice *slice, const Listing *listing, Handle *handle)
{
    Sched *sched = slice->call->sched;

    if (listing->is_history && (handle->cursor == 0 || (handle->cursor & AMONG_DEPARTED))) {
        guint64 last = queue_each_departed(sched, handle->cursor & ~AMONG_DEPARTED, JOBS_AT_ONCE,
                                           add_departed, slice);
        handle->cursor = last ? last | AMONG_DEPARTED : 0;
        if (last)
            return;
    }
    handle->cursor = MAX(handle->cursor, AFTER_HEADING);
    for (guint i = 0; i < JOBS_AT_ONCE && !handle->exhausted; i++) {
        const Job *job = next_job(sched, listing, handle->cursor);
        handle->exhausted = !job;
        if (job) {
            handle->cursor = job_id(job);
            add_job(slice, listing, job);
        }
    }
}

static int more_rows(const Listing *listing, Handle *handle, const Call *call, GString *out)
{
    g_autoptr(GPtrArray) cells = g_ptr_array_new_with_free_func(g_free);
    Slice slice = {call, out, cells, false};

    for (guint i = 0; handle->cursor == 0 && i < COLUMNS; i++)
        add_cell(&slice, listing->headings[i]);
    add_jobs(&slice, listing, handle);
    print_cells(cells, out);
    return 0;
}

static int more_objects(const Listing *listing, Handle *handle, const Call *call, GString *out)
{
    Slice slice = {call, out, NULL, handle->cursor > 0};

    if (handle->cursor == 0)
        g_string_append_c(out, '[');
    add_jobs(&slice, listing, handle);
    if (handle->exhausted)
        g_string_append(out, "\n]\n");
    return 0;
}

#define DEFINE_SOURCE(name, listing, make)                                                         \
    static int more_##name(Handle *handle, const Call *call, GString *out)                         \
    {                                                                                              \
        return make(&(listing), handle, call, out);                                                \
    }                                                                                              \
    const Source name = {.more = more_##name}

DEFINE_SOURCE(queue_table, queue, more_rows);
DEFINE_SOURCE(queue_json, queue, more_objects);
DEFINE_SOURCE(history_table, history, more_rows);
DEFINE_SOURCE(history_json, history, more_objects);
