/* A bulk order goes through its lines twice. The first time, each step is undone, and a refusal
 * ends it. Then it is stored, and carried out with a record of how far it has come; a job that
 * would refuse by then has changed meanwhile, and is skipped. After a restart no room is set aside
 * for it, so a job that has none is skipped too. */
#include "sched/commit/large_order.h"

#include "sched/commit/transaction.h"
#include "sched/core/task.h"
#include "sched/edit/ctl_command.h"
#include "sched/large.h"
#include "sched/quota.h"

#define STEP_BUDGET 1024
#define VISITS_PER_JOB_MAX 8
#define VISITS_TO_SPARE 200000
#define PROGRESS_SUFFIX ":at"

typedef struct {
    guint line;
    JobId job; /* the last that this line has been applied to */
} Progress;

typedef struct {
    Task task;
    uid_t user;
    char **lines;
    BulkDone done; /* NULL once it has been answered */
    void *data;
    guint64 visits;
    char *key;
    JobId newest; /* a job that is submitted after the order is not meant */
    Allowance *allowance;
    Progress at;
    Line *line; /* the one in hand */
} Bulk;

static bool apply_some(Task *task);

static void answer(Bulk *bulk, int result, const GError *error)
{
    BulkDone done = bulk->done;

    bulk->done = NULL;
    if (done)
        done(bulk->data, result, error, bulk->lines[bulk->at.line]);
}

static void answer_early(Task *task)
{
    answer((Bulk *)task, 0, NULL);
}

static void end_line(Bulk *bulk)
{
    g_clear_pointer(&bulk->line, line_free);
    bulk->at = (Progress){bulk->at.line + 1, JOB_ID_NONE};
}

/* Reads the line in hand and finds its jobs. It stays NULL if it is blank. */
static int find_jobs(Bulk *bulk, gint *budget, GError **error)
{
    const char *text = bulk->lines[bulk->at.line];
    int result = 0;

    if (!bulk->line) {
        if (--*budget < 0)
            return -EAGAIN;
        if (bulk->task.step == apply_some)
            bulk->line = line_parse_again(bulk->task.sched, bulk->user, text);
        else
            result = line_parse(bulk->task.sched, bulk->user, text, &bulk->line, error);
        if (bulk->line)
            line_narrow(bulk->line, bulk->at.job, bulk->newest);
    }
    return bulk->line ? line_select(bulk->line, budget, error) : result;
}

static void store_progress(Bulk *bulk)
{
    g_autofree char *key = g_strconcat(bulk->key, PROGRESS_SUFFIX, NULL);
    g_autofree char *at = g_strdup_printf("%u %" G_GUINT64_FORMAT, bulk->at.line, bulk->at.job);
    bool is_over = !bulk->lines[bulk->at.line];

    transaction_put_record(bulk->task.sched, key, is_over ? NULL : at);
    if (is_over)
        transaction_put_record(bulk->task.sched, bulk->key, NULL);
}

static bool any_refusal(int code)
{
    static bool has_told;

    if (code == EDQUOT && !has_told)
        g_message("a large order skips the jobs whose owner is past limits.bytes_per_user");
    has_told |= code == EDQUOT;
    return true;
}

/* Or the room that each step frees would go to jobs that the next one stops. */
static void pause_owners(Bulk *bulk, guint from)
{
    Sched *sched = bulk->task.sched;

    for (guint i = from; bulk->line && i < bulk->line->ids->len; i++) {
        Job *job = queue_find(sched, g_array_index(bulk->line->ids, JobId, i));
        if (job && job_check_access(sched, bulk->user, job, NULL) == 0)
            task_pause_owner(&bulk->task, job->owner);
    }
}

static void apply_lines(Bulk *bulk)
{
    gint budget = STEP_BUDGET;

    while (bulk->lines[bulk->at.line]) {
        guint found = bulk->line ? bulk->line->ids->len : 0;
        int result = find_jobs(bulk, &budget, NULL);

        pause_owners(bulk, found);
        if (result == 0 && bulk->line)
            result = line_apply(bulk->line, &budget, any_refusal, NULL);
        if (bulk->line && bulk->line->ids_done > 0)
            bulk->at.job = g_array_index(bulk->line->ids, JobId, bulk->line->ids_done - 1);
        if (result == -EAGAIN)
            return;
        end_line(bulk);
    }
    task_resume_owners(&bulk->task);
}

static bool apply_some(Task *task)
{
    Bulk *bulk = (Bulk *)task;
    Progress before = bulk->at;
    int result = sched_begin(task->sched, NULL);

    if (result == 0) {
        allowance_begin(bulk->allowance, false);
        apply_lines(bulk);
        allowance_end(bulk->allowance, false);
        store_progress(bulk);
        result = transaction_finish(task->sched, 0, SYNC_SOON, NULL);
    }
    if (result < 0) {
        g_clear_pointer(&bulk->line, line_free);
        bulk->at = before;
    }
    if (result < 0 || !bulk->lines[bulk->at.line])
        answer(bulk, 0, NULL);
    return bulk->lines[bulk->at.line] != NULL;
}

static int decide(Bulk *bulk, GError **error)
{
    Sched *sched = bulk->task.sched;
    g_autofree char *text = g_strjoinv("\n", bulk->lines);
    g_autofree char *record =
        g_strdup_printf("%u %" G_GUINT64_FORMAT "\n%s", bulk->user, bulk->newest, text);
    int result = sched_begin(sched, error);

    bulk->at.line = 0;
    bulk->task.step = apply_some;
    bulk->task.stop = answer_early;
    if (result < 0)
        return result;
    transaction_put_record(sched, bulk->key, record);
    return sched_finish(sched, 0, error);
}

/* An earlier line may bring the job to the state that this one needs. */
static bool is_wrong_state(int code)
{
    return code == EBUSY;
}

static int check_lines(Bulk *bulk, GError **error)
{
    guint64 visits_max =
        (guint64)queue_count(bulk->task.sched, ANY_STATE) * VISITS_PER_JOB_MAX + VISITS_TO_SPARE;

    for (gint budget = STEP_BUDGET; bulk->lines[bulk->at.line]; end_line(bulk)) {
        int result = find_jobs(bulk, &budget, error);
        Line *line = bulk->line;

        /* A verb on many jobs skips those that refuse. */
        if (result == 0 && line && (!line->verb || line->names_one_job))
            result = line_apply(line, &budget, bulk->at.line > 0 ? is_wrong_state : NULL, error);
        if (result < 0)
            return result;
        bulk->visits += line ? line->visits : 0;
        if (bulk->visits > visits_max)
            return refuse_with_cure(error, EFBIG, "write fewer lines at a time",
                                    "one write may not go through the same jobs over and over");
    }
    return 0;
}

static bool check_some(Task *task)
{
    Bulk *bulk = (Bulk *)task;
    g_autoptr(GError) error = NULL;
    int result = sched_begin(task->sched, &error);

    if (result == 0) {
        allowance_begin(bulk->allowance, true);
        result = check_lines(bulk, &error);
        allowance_end(bulk->allowance, true);
        sched_finish(task->sched, -ECANCELED, NULL);
    }
    if (result == 0)
        result = decide(bulk, &error);
    if (result == 0 || result == -EAGAIN)
        return true;
    answer(bulk, result, error);
    return false;
}

static void bulk_free(Task *task)
{
    Bulk *bulk = (Bulk *)task;

    line_free(bulk->line);
    allowance_free(bulk->allowance);
    g_strfreev(bulk->lines);
    g_free(bulk->key);
    g_free(bulk);
}

static Bulk *bulk_new(Sched *sched, bool (*step)(Task *task), uid_t user, char **lines)
{
    Bulk *bulk = g_new(Bulk, 1);

    *bulk = (Bulk){{.sched = sched, .step = step, .free = bulk_free}, .user = user, .lines = lines};
    bulk->allowance = allowance_new(sched);
    task_start(&bulk->task);
    return bulk;
}

void bulk_start(Sched *sched, uid_t user, char **lines, BulkDone done, void *data)
{
    g_autofree char *unique = g_uuid_string_random();
    Bulk *bulk = bulk_new(sched, check_some, user, lines);

    bulk->done = done;
    bulk->data = data;
    bulk->key = g_strconcat(RECORD_BULK, unique, NULL);
    bulk->newest = job_id_make(sched->last_cluster, G_MAXUINT32);
}

/* Reads two numbers that end a line, and gives what follows. */
static const char *read_pair(const char *text, guint *first, guint64 *second)
{
    char *end;

    *first = (guint)g_ascii_strtoull(text, &end, 10);
    *second = g_ascii_strtoull(end, &end, 10);
    return *end == '\n' ? end + 1 : end;
}

/* Records come in the order of their keys, so an order's progress follows it. */
bool bulk_restore(Sched *sched, const char *key, const char *value)
{
    Bulk *bulk = g_queue_peek_tail(&sched->tasks);
    guint user;
    JobId newest;

    if (g_str_has_suffix(key, PROGRESS_SUFFIX))
        return bulk && g_str_has_prefix(key, bulk->key) &&
               !*read_pair(value, &bulk->at.line, &bulk->at.job) &&
               bulk->at.line < g_strv_length(bulk->lines);

    const char *text = read_pair(value, &user, &newest);
    bulk = bulk_new(sched, apply_some, user, g_strsplit(text, "\n", -1));
    bulk->key = g_strdup(key);
    bulk->newest = newest;
    return true;
}
