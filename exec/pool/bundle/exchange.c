/* One round with a queue's files, on a worker: new tasks and orders go out, and news comes in. */
#include <fcntl.h>
#include <unistd.h>

#include "conf/backport.h"
#include "exec/pool/bundle/model.h"

/* The shell reads a whole file for each of its tasks. */
#define TASKS_PER_FILE 100
#define JOURNAL_BYTES_MAX (256 << 20)
/* A slow file system is kept busy with our reading for at most a part of its time. */
#define REST_PER_READING_TIME 2

/* What passes between the daemon and one bundle. */
typedef struct {
    guint number;
    gsize offset;
    GString *orders;
    char *journal;
} Letter;

typedef struct {
    TaskQueue *queue; /* the worker reads only what never changes */
    const Engine *engine;
    GString *record;
    GPtrArray *tasks;    /* to write */
    GPtrArray *recalled; /* the targets of their links */
    GArray *letters;
    gint64 limit_s;
    bool wants_claims;
    char *claims;
    gint64 reading_us;
} Exchange;

static void exchange_free(gpointer data)
{
    Exchange *exchange = data;

    for (guint i = 0; i < exchange->letters->len; i++) {
        g_string_free(g_array_index(exchange->letters, Letter, i).orders, TRUE);
        g_free(g_array_index(exchange->letters, Letter, i).journal);
    }
    g_array_unref(exchange->letters);
    g_string_free(exchange->record, TRUE);
    g_ptr_array_unref(exchange->tasks);
    g_ptr_array_unref(exchange->recalled);
    g_free(exchange->claims);
    g_free(exchange);
}

static int sync_and_close(int fd, const GString *text, const char *path, GError **error)
{
    int result = 0;

    errno = fd < 0 ? errno : ENOSPC;
    if (fd < 0 || (text && write(fd, text->str, text->len) != (ssize_t)text->len) || fsync(fd) < 0)
        result = refuse_errno(error, "cannot write %s", path);
    if (fd >= 0)
        close(fd);
    return result;
}

static int write_record(const Exchange *exchange, GError **error)
{
    const TaskQueue *queue = exchange->queue;
    const char *directory = queue->pool->directory;
    g_autofree char *path = g_strconcat(queue->folder.spool, QUEUE_SUFFIX, NULL);
    int result = sync_and_close(open(path, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0600),
                                exchange->record, path, error);

    if (result < 0 || access(queue->folder.spool, F_OK) == 0)
        return result;
    return sync_and_close(open(directory, O_RDONLY | O_CLOEXEC), NULL, directory, error);
}

/* `ln` fails for the tasks that a bundle has, so the listing tells who won. */
static int settle_claims(EngineCall *call, Exchange *exchange, GError **error)
{
    static const char script[] = "mkdir -p \"$0/claims\" && cd \"$0/claims\" || exit\n"
                                 "[ $# = 0 ] || ln -s -- \"$@\" . 2>/dev/null\n"
                                 "exec find . -type l -printf '%f %l\\n'";
    g_autoptr(GPtrArray) words = strv_new();

    strv_add_many(words, "sh", "-c", script, exchange->queue->folder.spool);
    for (guint i = 0; i < exchange->recalled->len; i++)
        strv_add(words, exchange->recalled->pdata[i]);

    g_auto(GStrv) argv = strv_end(words);
    return engine_run(call, (const char *const *)argv, &exchange->claims, error);
}

static int write_tasks(EngineCall *call, const Exchange *exchange, GError **error)
{
    Task *const *tasks = (Task *const *)exchange->tasks->pdata;
    guint count = exchange->tasks->len;
    int result = 0;

    for (guint i = 0; result == 0 && i < count; i += TASKS_PER_FILE)
        result = task_files_write(call, exchange->engine, exchange->queue->folder.spool, tasks + i,
                                  MIN(count - i, TASKS_PER_FILE), error);
    return result;
}

static int pass_letter(EngineCall *call, const char *folder, Letter *letter, GError **error)
{
    g_autofree char *orders = g_strdup_printf("%s/%u.orders", folder, letter->number);
    g_autofree char *journal = g_strdup_printf("%s/%u.journal", folder, letter->number);
    g_autofree char *from = g_strdup_printf("+%zu", letter->offset + 1);

    if (letter->orders->len > 0 &&
        user_file_append(call->files, orders, letter->orders->str, letter->orders->len, error) < 0)
        return -EIO;
    g_string_truncate(letter->orders, 0);
    if (letter->offset == 0) {
        g_autoptr(GError) failure = NULL;
        int result = user_file_read(call->files, journal, JOURNAL_BYTES_MAX, &letter->journal, NULL,
                                    &failure);
        return result == 0 || result == -ENOENT ? 0 : refuse(error, EIO, "%s", failure->message);
    }
    return engine_run(call, (const char *[]){"tail", "-c", from, journal, NULL}, &letter->journal,
                      error);
}

static int work(EngineCall *call, void *data, GError **error)
{
    Exchange *exchange = data;
    const TaskQueue *queue = exchange->queue;
    int result = exchange->record->len > 0 ? write_record(exchange, error) : 0;

    if (result == 0 && access(queue->folder.spool, F_OK) != 0)
        result = batch_make_spool(&queue->folder, error);
    if (result == 0 && exchange->wants_claims)
        result = settle_claims(call, exchange, error);
    if (result == 0)
        result = write_tasks(call, exchange, error);
    if (result == 0 && exchange->limit_s < 0)
        exchange->limit_s = exchange->engine->time_limit_s
                                ? exchange->engine->time_limit_s(call, queue->likeness)
                                : 0;

    gint64 began_us = g_get_monotonic_time();
    for (guint i = 0; result == 0 && i < exchange->letters->len; i++)
        result = pass_letter(call, queue->folder.spool,
                             &g_array_index(exchange->letters, Letter, i), error);
    exchange->reading_us = g_get_monotonic_time() - began_us;
    return result;
}

/* The last line may not be whole yet. */
static void read_letter(TaskQueue *queue, const Letter *letter)
{
    Bundle *bundle = bundle_get(queue, letter->number);

    for (char *line = letter->journal, *end; line && (end = strchr(line, '\n')); line = end + 1) {
        *end = '\0';
        bundle->journal_read += (gsize)(end + 1 - line);
        journal_hear(bundle, line);
    }
}

static void take_news(Exchange *exchange)
{
    TaskQueue *queue = exchange->queue;

    queue->limit_s = exchange->limit_s;
    for (; queue->written < queue->writing; queue->written++)
        g_clear_pointer(&((Task *)queue->tasks->pdata[queue->written])->spec, job_spec_free);
    journal_hear_claims(queue, exchange->claims);
    for (guint i = 0; i < exchange->letters->len; i++)
        read_letter(queue, &g_array_index(exchange->letters, Letter, i));
    for (guint i = queue->bundles->len; i-- > 0;)
        if (((Bundle *)queue->bundles->pdata[i])->is_final)
            bundle_conclude(queue->bundles->pdata[i]);
    bundles_adjust(queue);
}

static void on_done(void *data, const GError *error)
{
    Exchange *exchange = data;
    TaskQueue *queue = exchange->queue;

    if (error && !queue->problem)
        g_message("bundles: %s", error->message);
    g_free(queue->problem);
    queue->problem = error ? g_strdup(error->message) : NULL;
    for (guint i = 0; i < exchange->letters->len; i++) {
        const Letter *letter = &g_array_index(exchange->letters, Letter, i);
        g_string_prepend(bundle_get(queue, letter->number)->orders, letter->orders->str);
    }
    if (!error)
        take_news(exchange);
    task_queue_rest(queue, exchange->reading_us * REST_PER_READING_TIME);
}

static void gather_tasks(TaskQueue *queue, Exchange *exchange)
{
    if (queue->writing == queue->written)
        queue->writing = queue->tasks->len;
    if (queue->written == 0 && queue->writing > 0) {
        task_queue_print(queue, exchange->record);
        exchange->wants_claims = true;
    }
    for (guint i = 0; i < queue->writing; i++) {
        Task *task = queue->tasks->pdata[i];
        if (i >= queue->written) {
            task->file = i - exchange->tasks->len % TASKS_PER_FILE;
            task_print(task, exchange->record);
            g_ptr_array_add(exchange->tasks, task);
        }
        if (!task || task->has_ended)
            continue;
        if (task->is_recalled && !task->holder)
            g_ptr_array_add(exchange->recalled, g_strdup_printf("none/%u", i));
        if (task->orders && task->holder) {
            g_string_append(task->holder->orders, task->orders->str);
            g_string_truncate(task->orders, 0);
        }
    }
}

void exchange_start(TaskQueue *queue)
{
    static const OwnerWorkerKind exchanging = {work, on_done, exchange_free, false};
    Exchange *exchange = g_new(Exchange, 1);

    *exchange = (Exchange){.queue = queue,
                           .engine = queue->pool->engine,
                           .record = g_string_new(NULL),
                           .tasks = g_ptr_array_new(),
                           .recalled = g_ptr_array_new_with_free_func(g_free),
                           .letters = g_array_new(FALSE, FALSE, sizeof(Letter)),
                           .limit_s = queue->limit_s};
    gather_tasks(queue, exchange);
    exchange->wants_claims |= exchange->recalled->len > 0;
    for (guint i = 0; i < queue->bundles->len; i++) {
        Bundle *bundle = queue->bundles->pdata[i];
        Letter letter = {bundle->number, bundle->journal_read, bundle->orders, NULL};
        g_array_append_val(exchange->letters, letter);
        bundle->orders = g_string_new(NULL);
        bundle->is_final = bundle->has_ended;
        /* It may have died between taking a task and saying so. */
        exchange->wants_claims |= bundle->is_final;
    }
    queue->worker = owner_worker_start(queue->pool, queue->folder.identity, &exchanging, exchange);
}
