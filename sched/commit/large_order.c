/* A large order order goes through its lines twice. The first time, each step is undone, and a
 * refusal ends it. Then it is stored, and carried out with a record of how far it has come; a job
 * that would refuse by then has changed meanwhile, and is skipped. After a restart no room is set
 * aside for it, so a job that has none is skipped too. */
#include "sched/commit/large_order.h"

#include "sched/commit/commit.h"
#include "sched/core/quota.h"
#include "sched/core/task.h"
#include "sched/edit/ctl_command.h"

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
    LargeOrderDone done; /* NULL once it has been answered */
    void *data;
    guint64 visits;
    char *key;
    JobId newest; /* a job that is submitted after the order is not meant */
    Allowance *allowance;
    Progress at;
    Line *line; /* the one in hand */
} LargeOrder;

static bool apply_some(Task *task);

static void answer(LargeOrder *large_order, int result, const GError *error)
{
    LargeOrderDone done = large_order->done;

    large_order->done = NULL;
    if (done)
        done(large_order->data, result, error, large_order->lines[large_order->at.line]);
}

static void answer_early(Task *task)
{
    answer((LargeOrder *)task, 0, NULL);
}

static void end_line(LargeOrder *large_order)
{
    g_clear_pointer(&large_order->line, line_free);
    large_order->at = (Progress){large_order->at.line + 1, JOB_ID_NONE};
}

/* Reads the line in hand and finds its jobs. It stays NULL if it is blank. */
static int find_jobs(LargeOrder *large_order, gint *budget, GError **error)
{
    const char *text = large_order->lines[large_order->at.line];
    int result = 0;

    if (!large_order->line) {
        if (--*budget < 0)
            return -EAGAIN;
        if (large_order->task.step == apply_some)
            large_order->line = line_parse_again(large_order->task.sched, large_order->user, text);
        else
            result = line_parse(large_order->task.sched, large_order->user, text,
                                &large_order->line, error);
        if (large_order->line)
            line_narrow(large_order->line, large_order->at.job, large_order->newest);
    }
    return large_order->line ? line_select(large_order->line, budget, error) : result;
}

static void store_progress(LargeOrder *large_order)
{
    g_autofree char *key = g_strconcat(large_order->key, PROGRESS_SUFFIX, NULL);
    g_autofree char *at =
        g_strdup_printf("%u %" G_GUINT64_FORMAT, large_order->at.line, large_order->at.job);
    bool is_over = !large_order->lines[large_order->at.line];

    transaction_put_record(large_order->task.sched, key, is_over ? NULL : at);
    if (is_over)
        transaction_put_record(large_order->task.sched, large_order->key, NULL);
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
static void pause_owners(LargeOrder *large_order, guint from)
{
    Sched *sched = large_order->task.sched;

    for (guint i = from; large_order->line && i < large_order->line->ids->len; i++) {
        Job *job = queue_find(sched, g_array_index(large_order->line->ids, JobId, i));
        if (job && job_check_access(sched, large_order->user, job, NULL) == 0)
            task_pause_owner(&large_order->task, job->owner);
    }
}

static void apply_lines(LargeOrder *large_order)
{
    gint budget = STEP_BUDGET;

    while (large_order->lines[large_order->at.line]) {
        guint found = large_order->line ? large_order->line->ids->len : 0;
        int result = find_jobs(large_order, &budget, NULL);

        pause_owners(large_order, found);
        if (result == 0 && large_order->line)
            result = line_apply(large_order->line, &budget, any_refusal, NULL);
        if (large_order->line && large_order->line->ids_done > 0)
            large_order->at.job =
                g_array_index(large_order->line->ids, JobId, large_order->line->ids_done - 1);
        if (result == -EAGAIN)
            return;
        end_line(large_order);
    }
    task_resume_owners(&large_order->task);
}

static bool apply_some(Task *task)
{
    LargeOrder *large_order = (LargeOrder *)task;
    Progress before = large_order->at;
    int result = sched_begin(task->sched, NULL);

    if (result == 0) {
        allowance_begin(large_order->allowance, false);
        apply_lines(large_order);
        allowance_end(large_order->allowance, false);
        store_progress(large_order);
        result = transaction_finish(task->sched, 0, SYNC_SOON, NULL);
    }
    if (result < 0) {
        g_clear_pointer(&large_order->line, line_free);
        large_order->at = before;
    }
    if (result < 0 || !large_order->lines[large_order->at.line])
        answer(large_order, 0, NULL);
    return large_order->lines[large_order->at.line] != NULL;
}

static int decide(LargeOrder *large_order, GError **error)
{
    Sched *sched = large_order->task.sched;
    g_autofree char *text = g_strjoinv("\n", large_order->lines);
    g_autofree char *record = g_strdup_printf("%u %" G_GUINT64_FORMAT "\n%s", large_order->user,
                                              large_order->newest, text);
    int result = sched_begin(sched, error);

    large_order->at.line = 0;
    large_order->task.step = apply_some;
    large_order->task.stop = answer_early;
    if (result < 0)
        return result;
    transaction_put_record(sched, large_order->key, record);
    return sched_finish(sched, 0, error);
}

/* An earlier line may bring the job to the state that this one needs. */
static bool is_wrong_state(int code)
{
    return code == EBUSY;
}

static int check_lines(LargeOrder *large_order, GError **error)
{
    guint64 visits_max =
        (guint64)queue_count(large_order->task.sched, ANY_STATE) * VISITS_PER_JOB_MAX +
        VISITS_TO_SPARE;

    for (gint budget = STEP_BUDGET; large_order->lines[large_order->at.line];
         end_line(large_order)) {
        int result = find_jobs(large_order, &budget, error);
        Line *line = large_order->line;

        /* A verb on many jobs skips those that refuse. */
        if (result == 0 && line && (!line->verb || line->names_one_job))
            result =
                line_apply(line, &budget, large_order->at.line > 0 ? is_wrong_state : NULL, error);
        if (result < 0)
            return result;
        large_order->visits += line ? line->visits : 0;
        if (large_order->visits > visits_max)
            return refuse_with_cure(error, EFBIG, "write fewer lines at a time",
                                    "one write may not go through the same jobs over and over");
    }
    return 0;
}

static bool check_some(Task *task)
{
    LargeOrder *large_order = (LargeOrder *)task;
    g_autoptr(GError) error = NULL;
    int result = sched_begin(task->sched, &error);

    if (result == 0) {
        allowance_begin(large_order->allowance, true);
        result = check_lines(large_order, &error);
        allowance_end(large_order->allowance, true);
        sched_finish(task->sched, -ECANCELED, NULL);
    }
    if (result == 0)
        result = decide(large_order, &error);
    if (result == 0 || result == -EAGAIN)
        return true;
    answer(large_order, result, error);
    return false;
}

static void large_order_free(Task *task)
{
    LargeOrder *large_order = (LargeOrder *)task;

    line_free(large_order->line);
    allowance_free(large_order->allowance);
    g_strfreev(large_order->lines);
    g_free(large_order->key);
    g_free(large_order);
}

static LargeOrder *large_order_new(Sched *sched, bool (*step)(Task *task), uid_t user, char **lines)
{
    LargeOrder *large_order = g_new(LargeOrder, 1);

    *large_order = (LargeOrder){
        {.sched = sched, .step = step, .free = large_order_free}, .user = user, .lines = lines};
    large_order->allowance = allowance_new(sched);
    task_start(&large_order->task);
    return large_order;
}

void large_order_start(Sched *sched, uid_t user, char **lines, LargeOrderDone done, void *data)
{
    g_autofree char *unique = g_uuid_string_random();
    LargeOrder *large_order = large_order_new(sched, check_some, user, lines);

    large_order->done = done;
    large_order->data = data;
    large_order->key = g_strconcat(RECORD_BULK, unique, NULL);
    large_order->newest = job_id_make(queue_last_cluster(sched), G_MAXUINT32);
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
bool large_order_restore(Sched *sched, const char *key, const char *value)
{
    LargeOrder *large_order = g_queue_peek_tail(&sched->tasks);
    guint user;
    JobId newest;

    if (g_str_has_suffix(key, PROGRESS_SUFFIX))
        return large_order && g_str_has_prefix(key, large_order->key) &&
               !*read_pair(value, &large_order->at.line, &large_order->at.job) &&
               large_order->at.line < g_strv_length(large_order->lines);

    const char *text = read_pair(value, &user, &newest);
    large_order = large_order_new(sched, apply_some, user, g_strsplit(text, "\n", -1));
    large_order->key = g_strdup(key);
    large_order->newest = newest;
    return true;
}
