/* A large order goes through its lines twice. The first time, each step is undone, and a
 * refusal ends it. Then it is stored, and carried out with a record of how far it has come; a job
 * that would refuse by then has changed meanwhile, and is skipped. After a restart no room is set
 * aside for it, so a job that has none is skipped too. */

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
    CtlCommand *command; /* of the line in hand */
} LargeOrder;

static bool apply_some(Task *task);

static void answer(LargeOrder *order, int result, const GError *error)
{
    LargeOrderDone done = order->done;

    order->done = NULL;
    if (done)
        done(order->data, result, error, order->lines[order->at.line]);
}

static void answer_early(Task *task)
{
    answer((LargeOrder *)task, 0, NULL);
}

static void end_line(LargeOrder *order)
{
    g_clear_pointer(&order->command, ctl_command_free);
    order->at = (Progress){order->at.line + 1, JOB_ID_NONE};
}

/* Reads the line in hand and finds its jobs. It stays NULL if it is blank. */
static int find_jobs(LargeOrder *order, gint *budget, GError **error)
{
    const char *text = order->lines[order->at.line];
    int result = 0;

    if (!order->command) {
        if (--*budget < 0)
            return -EAGAIN;
        if (order->task.step == apply_some)
            order->command = ctl_command_parse_again(order->task.sched, order->user, text);
        else
            result =
                ctl_command_parse(order->task.sched, order->user, text, &order->command, error);
        if (order->command)
            ctl_command_narrow(order->command, order->at.job, order->newest);
    }
    return order->command ? ctl_command_select(order->command, budget, error) : result;
}

static void store_progress(LargeOrder *order)
{
    g_autofree char *key = g_strconcat(order->key, PROGRESS_SUFFIX, NULL);
    g_autofree char *at = g_strdup_printf("%u %" G_GUINT64_FORMAT, order->at.line, order->at.job);
    bool is_over = !order->lines[order->at.line];

    transaction_put_record(order->task.sched, key, is_over ? NULL : at);
    if (is_over)
        transaction_put_record(order->task.sched, order->key, NULL);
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
static void pause_owners(LargeOrder *order, guint from)
{
    Sched *sched = order->task.sched;

    for (guint i = from; order->command && i < order->command->ids->len; i++) {
        Job *job = queue_find(sched, g_array_index(order->command->ids, JobId, i));
        if (job && job_check_access(sched, order->user, job, NULL) == 0)
            task_pause_owner(&order->task, job->owner);
    }
}

static void apply_lines(LargeOrder *order)
{
    gint budget = STEP_BUDGET;

    while (order->lines[order->at.line]) {
        guint found = order->command ? order->command->ids->len : 0;
        int result = find_jobs(order, &budget, NULL);

        pause_owners(order, found);
        if (result == 0 && order->command)
            result = ctl_command_apply(order->command, &budget, any_refusal, NULL);
        if (order->command && order->command->ids_done > 0)
            order->at.job = g_array_index(order->command->ids, JobId, order->command->ids_done - 1);
        if (result == -EAGAIN)
            return;
        end_line(order);
    }
    task_resume_owners(&order->task);
}

static bool apply_some(Task *task)
{
    LargeOrder *order = (LargeOrder *)task;
    Progress before = order->at;
    int result = sched_begin(task->sched, NULL);

    if (result == 0) {
        allowance_begin(order->allowance, false);
        apply_lines(order);
        allowance_end(order->allowance, false);
        store_progress(order);
        result = transaction_finish(task->sched, 0, SYNC_SOON, NULL);
    }
    if (result < 0) {
        g_clear_pointer(&order->command, ctl_command_free);
        order->at = before;
    }
    if (result < 0 || !order->lines[order->at.line])
        answer(order, 0, NULL);
    return order->lines[order->at.line] != NULL;
}

static int decide(LargeOrder *order, GError **error)
{
    Sched *sched = order->task.sched;
    g_autofree char *text = g_strjoinv("\n", order->lines);
    g_autofree char *record =
        g_strdup_printf("%u %" G_GUINT64_FORMAT "\n%s", order->user, order->newest, text);
    int result = sched_begin(sched, error);

    order->at.line = 0;
    order->task.step = apply_some;
    order->task.stop = answer_early;
    if (result < 0)
        return result;
    transaction_put_record(sched, order->key, record);
    return sched_finish(sched, 0, error);
}

/* An earlier line may bring the job to the state that this one needs. */
static bool is_wrong_state(int code)
{
    return code == EBUSY;
}

static int check_lines(LargeOrder *order, GError **error)
{
    guint64 visits_max =
        (guint64)queue_count(order->task.sched, ANY_STATE) * VISITS_PER_JOB_MAX + VISITS_TO_SPARE;

    for (gint budget = STEP_BUDGET; order->lines[order->at.line]; end_line(order)) {
        int result = find_jobs(order, &budget, error);
        CtlCommand *command = order->command;

        /* A verb on many jobs skips those that refuse. */
        if (result == 0 && command && (!command->verb || command->names_one_job))
            result = ctl_command_apply(command, &budget, order->at.line > 0 ? is_wrong_state : NULL,
                                       error);
        if (result < 0)
            return result;
        order->visits += command ? command->visits : 0;
        if (order->visits > visits_max)
            return refuse_with_cure(error, EFBIG, "write fewer lines at a time",
                                    "one write may not go through the same jobs over and over");
    }
    return 0;
}

static bool check_some(Task *task)
{
    LargeOrder *order = (LargeOrder *)task;
    g_autoptr(GError) error = NULL;
    int result = sched_begin(task->sched, &error);

    if (result == 0) {
        allowance_begin(order->allowance, true);
        result = check_lines(order, &error);
        allowance_end(order->allowance, true);
        sched_finish(task->sched, -ECANCELED, NULL);
    }
    if (result == 0)
        result = decide(order, &error);
    if (result == 0 || result == -EAGAIN)
        return true;
    answer(order, result, error);
    return false;
}

static void large_order_free(Task *task)
{
    LargeOrder *order = (LargeOrder *)task;

    ctl_command_free(order->command);
    allowance_free(order->allowance);
    g_strfreev(order->lines);
    g_free(order->key);
    g_free(order);
}

static LargeOrder *large_order_new(Sched *sched, bool (*step)(Task *task), uid_t user, char **lines)
{
    LargeOrder *order = g_new(LargeOrder, 1);

    *order = (LargeOrder){
        {.sched = sched, .step = step, .free = large_order_free}, .user = user, .lines = lines};
    order->allowance = allowance_new(sched);
    task_start(&order->task);
    return order;
}

void large_order_start(Sched *sched, uid_t user, char **lines, LargeOrderDone done, void *data)
{
    g_autofree char *unique = g_uuid_string_random();
    LargeOrder *order = large_order_new(sched, check_some, user, lines);

    order->done = done;
    order->data = data;
    order->key = g_strconcat(RECORD_LARGE_ORDER, unique, NULL);
    order->newest = job_id_make(queue_last_cluster(sched), G_MAXUINT32);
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
    LargeOrder *order = g_queue_peek_tail(&sched->tasks);
    guint user;
    JobId newest;

    if (g_str_has_suffix(key, PROGRESS_SUFFIX))
        return order && g_str_has_prefix(key, order->key) &&
               !*read_pair(value, &order->at.line, &order->at.job) &&
               order->at.line < g_strv_length(order->lines);

    const char *text = read_pair(value, &user, &newest);
    order = large_order_new(sched, apply_some, user, g_strsplit(text, "\n", -1));
    order->key = g_strdup(key);
    order->newest = newest;
    return true;
}
