#include "fs/view/tables.h"

#include <stdio.h>

#include "conf/attributes.h"
#include "conf/decimal.h"
#include "conf/jobad.h"
#include "fs/tree/handle.h"
#include "fs/view/activity.h"
#include "fs/view/grid.h"
#include "fs/view/objects.h"
#include "fs/view/report.h"
#include "sched/job.h"
#include "sched/queue.h"

/* A slice has at least so many jobs, and more if there is time. */
#define JOBS_AT_ONCE 100
#define COMMAND_SHOWN_MAX 200

/* Below every job's id: the cursor once the heading is out. */
#define AFTER_HEADING 1
/* No job id has this bit. The rest of such a cursor is a place in the history. */
#define AMONG_DEPARTED ((guint64)1 << 63)

typedef struct {
    const Call *call;
    GString *out;
    Grid *grid;       /* for a table */
    GString *reason;  /* likewise */
    Objects *objects; /* for JSON */
    bool has_objects;
    gint64 now_s;
    bool is_activity;
    Period period; /* of that */
} Slice;

typedef struct {
    const char *headings[GRID_COLUMNS_MAX];
    bool is_history;  /* it has the jobs that have left the queue */
    bool is_activity; /* and all that have run, finished or not */
} Listing;

static const Listing queue = {
    {"ID", "NAME", "OWNER", "STATE", "REQUEST", "USAGE", "REASON", "COMMAND"}, false, false};
static const Listing history = {
    {"ID", "NAME", "OWNER", "STATE", "REQUEST", "USAGE", "EXIT", "COMMAND"}, true, false};
static const Listing activity = {{"ID", "NAME", "OWNER", "STATE", "STARTED", "ENDED", "TIME", "CPU",
                                  "RUNS", "REQUEST", "USAGE", "REASON", "COMMAND"},
                                 true,
                                 true};

static void add_mebibytes(Slice *slice, const Ad *ad, const char *name)
{
    g_auto(Value) value = ad_eval(ad, name, NULL, slice->now_s);
    char text[G_ASCII_DTOSTR_BUF_SIZE] = "";
    double mib;

    if (value.type == VALUE_INT && value.integer >= 0)
        *decimal_write(text, (guint64)value.integer) = 'M';
    else if (value_as_real(&value, &mib))
        snprintf(text, sizeof text, "%.0fM", mib);
    grid_add(slice->grid, text);
}

static void add_row(Slice *slice, JobId id, JobState state, const Ad *ad, const char *remark)
{
    g_autofree char *command = command_of_ad(ad);
    g_autofree char *clipped = strlen(command) > COMMAND_SHOWN_MAX
                                   ? g_strdup_printf("%.*s...", COMMAND_SHOWN_MAX, command)
                                   : NULL;

    grid_add(slice->grid, job_id_text(id).text);
    grid_add(slice->grid, ad_string(ad, ATTR_Name));
    grid_add(slice->grid, ad_string(ad, ATTR_Owner));
    grid_add(slice->grid, job_state_name(state));
    if (slice->is_activity)
        activity_add_times(slice->grid, state, ad, slice->now_s);
    add_mebibytes(slice, ad, ATTR_RequestMemory);
    add_mebibytes(slice, ad, ATTR_MemoryUsage);
    grid_add(slice->grid, remark);
    grid_add(slice->grid, clipped ? clipped : command);
}

static void add_history_row(Slice *slice, JobId id, JobState state, const Ad *ad)
{
    gint64 signal = ad_int(ad, ATTR_ExitSignal, 0);
    gint64 code = ad_int(ad, ATTR_ExitCode, -1);
    g_autofree char *end = NULL;

    if (slice->is_activity)
        end = activity_reason(state, ad);
    else if (signal > 0)
        end = g_strdup_printf("signal-%" G_GINT64_FORMAT, signal);
    else if (code >= 0)
        end = g_strdup_printf("%" G_GINT64_FORMAT, code);
    add_row(slice, id, state, ad, end);
}

static void add_object(Slice *slice, JobId id, JobState state, const Ad *ad, bool shows_secrets)
{
    g_autoptr(Ad) full = jobad_has_started(ad) ? ad_copy(ad) : NULL;

    if (full)
        jobad_imply(full);
    g_string_append(slice->out, slice->has_objects ? ",\n" : "\n");
    objects_print(slice->objects, id, state, full ? full : ad, shows_secrets, slice->out);
    slice->has_objects = true;
}

static bool is_left_out(const Slice *slice, JobState state, const Ad *ad)
{
    return slice->is_activity && !activity_is_in(slice->period, state, ad, slice->now_s);
}

static void add_job(Slice *slice, const Listing *listing, const Job *job)
{
    g_autoptr(Ad) given = listing->is_history ? given_ad(job) : NULL;

    if (is_left_out(slice, job_state(job), given))
        return;
    if (slice->objects) {
        g_autoptr(Ad) ad = given ? ad_ref(given) : job_current_ad(job);
        add_object(
            slice, job_id(job), job_state(job), ad,
            secrets_are_open_to(slice->call->sched, slice->call->caller.user, job_owner(job)));
    } else if (listing->is_history) {
        add_history_row(slice, job_id(job), job_state(job), given);
    } else {
        job_why_short(job, g_string_truncate(slice->reason, 0));
        add_row(slice, job_id(job), job_state(job), job_ad(job), slice->reason->str);
    }
}

static void add_departed(JobId id, JobState state, const Ad *ad, void *data)
{
    Slice *slice = data;

    if (is_left_out(slice, state, ad))
        return;
    if (slice->objects)
        add_object(slice, id, state, ad,
                   sched_is_administrator(slice->call->sched, slice->call->caller.user));
    else
        add_history_row(slice, id, state, ad);
}

/* Merges the states' own orders. Looking ahead in a state may skip much of the queue, so it is done
 * once for each job of that state, and not for each of the others. */
static const Job *take_first(Sched *sched, const Job *heads[JOB_STATE_COUNT])
{
    const Job **first = NULL;

    for (JobState state = 0; state < JOB_STATE_COUNT; state++)
        if (heads[state] && (!first || job_id(heads[state]) < job_id(*first)))
            first = &heads[state];
    if (!first)
        return NULL;

    const Job *job = *first;
    *first = queue_next(sched, job_id(job), (JobState)(first - heads), ANY_OWNER);
    return job;
}

static void add_queued(Slice *slice, const Listing *listing, Handle *handle)
{
    Sched *sched = slice->call->sched;
    gint64 until_us = g_get_monotonic_time() + SLICE_US;
    const Job *heads[JOB_STATE_COUNT] = {0};

    for (JobState state = 0; state < JOB_STATE_COUNT; state++)
        if (job_state_is_finished(state) || !listing->is_history || listing->is_activity)
            heads[state] = queue_next(sched, handle->cursor, state, ANY_OWNER);
    for (guint done = 1;; done++) {
        const Job *job = take_first(sched, heads);
        handle->exhausted = !job;
        if (!job)
            return;
        handle->cursor = job_id(job);
        if (listing->is_history || !job_state_is_finished(job_state(job)) ||
            job_is_left_in_queue(job))
            add_job(slice, listing, job);
        if (done % JOBS_AT_ONCE > 0)
            continue;
        /* At fixed rows, so that the padding does not depend on where the time ran out. */
        if (slice->grid)
            grid_flush(slice->grid, slice->out);
        if (g_get_monotonic_time() >= until_us)
            return;
    }
}

static void add_jobs(Slice *slice, const Listing *listing, Handle *handle)
{
    Sched *sched = slice->call->sched;

    slice->now_s = sched_date_us(sched) / G_USEC_PER_SEC;
    slice->is_activity = listing->is_activity;
    if (listing->is_activity)
        slice->period = report_period_of(slice->call);
    if (listing->is_history && (handle->cursor == 0 || (handle->cursor & AMONG_DEPARTED))) {
        guint64 last = queue_each_departed(sched, handle->cursor & ~AMONG_DEPARTED, JOBS_AT_ONCE,
                                           add_departed, slice);
        handle->cursor = last ? last | AMONG_DEPARTED : 0;
        if (last)
            return;
    }
    handle->cursor = MAX(handle->cursor, AFTER_HEADING);
    add_queued(slice, listing, handle);
}

static void forget_grid(Handle *handle)
{
    g_clear_pointer(&handle->state, grid_free);
}

static int more_rows(const Listing *listing, Handle *handle, const Call *call, GString *out)
{
    g_autoptr(GString) reason = g_string_new(NULL);

    if (handle->cursor == 0) {
        forget_grid(handle);
        handle->state = grid_new(listing->headings);
    }
    add_jobs(&(Slice){call, out, .grid = handle->state, .reason = reason}, listing, handle);
    grid_flush(handle->state, out);
    return 0;
}

static int more_objects(const Listing *listing, Handle *handle, const Call *call, GString *out)
{
    g_auto(Objects) objects = {0};
    Slice slice = {call, out, .objects = &objects,
                   .has_objects = handle->cursor > 0 && handle->state};

    if (handle->cursor == 0)
        g_string_append_c(out, '[');
    add_jobs(&slice, listing, handle);
    /* Whole slices may be left out, so the cursor does not tell. */
    handle->state = GINT_TO_POINTER(slice.has_objects);
    if (handle->exhausted)
        g_string_append(out, "\n]\n");
    return 0;
}

#define DEFINE_SOURCE(name, listing, make, on_close)                                               \
    static int more_##name(Handle *handle, const Call *call, GString *out)                         \
    {                                                                                              \
        return make(&(listing), handle, call, out);                                                \
    }                                                                                              \
    const Source name = {.more = more_##name, .close = (on_close)}

DEFINE_SOURCE(queue_table, queue, more_rows, forget_grid);
DEFINE_SOURCE(queue_json, queue, more_objects, NULL);
DEFINE_SOURCE(history_table, history, more_rows, forget_grid);
DEFINE_SOURCE(history_json, history, more_objects, NULL);
DEFINE_SOURCE(activity_table, activity, more_rows, forget_grid);
DEFINE_SOURCE(activity_json, activity, more_objects, NULL);
