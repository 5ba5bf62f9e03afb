/* A user normally has one writer, which takes their files in turn. When it stalls on a file,
 * another starts beside it. A thread touches only a writer's `files`, `block` and result. */
#include "fs/userlog/appender.h"

#include <string.h>

#include "conf/backport.h"
#include "exec/userfile.h"
#include "exec/worker.h"

/* Bounds the commit that follows an append. */
#define TEXTS_AT_ONCE 1000
#define WRITERS_PER_USER 64
#define STALL_US 100000
#define IDLE_US (2 * G_USEC_PER_SEC)

typedef struct {
    JobId job;
    char *text;
} Text;

/* It exists while it has texts, and is either in its user's `waiting` or with a writer. */
typedef struct {
    char *path;
    Context *context;
    GQueue texts;
} File;

typedef struct {
    GHashTable *files; /* by path */
    GQueue waiting;
    GPtrArray *writers;
} UserWriters;

typedef struct {
    Appender *appender;
    Worker *worker;
    UserWriters *user;
    Context *context;
    UserFiles *files;
    gint64 since_us; /* busy or idle */
    File *file;      /* NULL while idle */
    guint count;     /* of the file's texts that are in `block` */
    GString *block;
    GError *failure;
    bool is_written;
} Writer;

struct Appender {
    Appended appended;
    void *data;
    GHashTable *users; /* by uid */
    GPtrArray *busy;   /* Writer */
    GSource *alarm;
};

static void text_free(void *data)
{
    g_free(((Text *)data)->text);
    g_free(data);
}

static void file_free(void *data)
{
    File *file = data;

    g_queue_clear_full(&file->texts, text_free);
    context_unref(file->context);
    g_free(file->path);
    g_free(file);
}

static void writer_free(void *data)
{
    Writer *writer = data;

    worker_free(writer->worker);
    user_files_free(writer->files);
    context_unref(writer->context);
    g_string_free(writer->block, TRUE);
    g_clear_error(&writer->failure);
    g_free(writer);
}

static void user_free(void *data)
{
    UserWriters *user = data;

    g_ptr_array_unref(user->writers);
    g_queue_clear(&user->waiting);
    g_hash_table_destroy(user->files);
    g_free(user);
}

static void append(void *data)
{
    Writer *writer = data;

    writer->is_written = user_file_append(writer->files, writer->file->path, writer->block->str,
                                          writer->block->len, &writer->failure) == 0;
}

static void begin_append(Appender *appender, Writer *writer, File *file)
{
    writer->file = file;
    writer->since_us = g_get_monotonic_time();
    g_string_truncate(writer->block, 0);
    for (GList *link = file->texts.head; link && writer->count < TEXTS_AT_ONCE; link = link->next) {
        g_string_append(writer->block, ((Text *)link->data)->text);
        writer->count++;
    }
    writer->is_written = false;
    g_ptr_array_add(appender->busy, writer);
    worker_start(writer->worker);
}

static void end_append(void *data)
{
    Writer *writer = data;
    Appender *appender = writer->appender;
    g_autoptr(GError) failure = g_steal_pointer(&writer->failure);
    File *file = g_steal_pointer(&writer->file);

    for (; writer->count > 0; writer->count--) {
        Text *text = g_queue_pop_head(&file->texts);

        appender->appended(appender->data, text->job, failure ? failure->message : NULL);
        text_free(text);
    }
    if (g_queue_is_empty(&file->texts))
        g_hash_table_remove(writer->user->files, file->path);
    else
        g_queue_push_tail(&writer->user->waiting, file);
    writer->since_us = g_get_monotonic_time();
    g_ptr_array_remove_fast(appender->busy, writer);
    g_source_set_ready_time(appender->alarm, 0);
}

static bool make_files_alike(const Context *a, const Context *b)
{
    return a->gid == b->gid && a->umask == b->umask && a->group_count == b->group_count &&
           (a->group_count == 0 ||
            memcmp(a->groups, b->groups, a->group_count * sizeof(gid_t)) == 0);
}

/* NULL if the file has to wait for a writer that is at work. */
static Writer *writer_for(Appender *appender, UserWriters *user, const File *file, gint64 now_us)
{
    bool all_stalled = true;

    for (guint i = user->writers->len; i-- > 0;) {
        Writer *writer = user->writers->pdata[i];

        if (writer->file)
            all_stalled &= now_us >= writer->since_us + STALL_US;
        else if (make_files_alike(writer->context, file->context))
            return writer;
        else
            g_ptr_array_remove_index(user->writers, i);
    }
    if (!all_stalled || user->writers->len >= WRITERS_PER_USER)
        return NULL;

    Writer *writer = g_new(Writer, 1);
    *writer = (Writer){.appender = appender,
                       .worker = worker_new(append, end_append, writer),
                       .user = user,
                       .context = context_ref(file->context),
                       .files = user_files_new(file->context),
                       .block = g_string_new(NULL)};
    g_ptr_array_add(user->writers, writer);
    return writer;
}

/* Returns when to look again, even if no append has ended by then. */
static gint64 serve_user(Appender *appender, UserWriters *user)
{
    gint64 now_us = g_get_monotonic_time();
    gint64 next_us = G_MAXINT64;
    Writer *writer;

    while (user->waiting.head &&
           (writer = writer_for(appender, user, user->waiting.head->data, now_us)))
        begin_append(appender, writer, g_queue_pop_head(&user->waiting));

    for (guint i = user->writers->len; i-- > 0;) {
        writer = user->writers->pdata[i];
        gint64 due_us = writer->since_us + (writer->file ? STALL_US : IDLE_US);

        if (due_us > now_us && (!writer->file || user->waiting.head))
            next_us = MIN(next_us, due_us);
        else if (!writer->file)
            g_ptr_array_remove_index(user->writers, i);
    }
    return next_us;
}

static gint64 serve(Appender *appender)
{
    gint64 next_us = G_MAXINT64;
    GHashTableIter users;
    void *user;

    g_hash_table_iter_init(&users, appender->users);
    while (g_hash_table_iter_next(&users, NULL, &user)) {
        gint64 due_us = serve_user(appender, user);
        next_us = MIN(next_us, due_us);
    }
    return next_us;
}

static gboolean dispatch_alarm(GSource *alarm, GSourceFunc unused G_GNUC_UNUSED, void *data)
{
    Appender *appender = data;
    gint64 next_us = serve(appender);

    g_source_set_ready_time(alarm, next_us == G_MAXINT64 ? -1 : next_us);
    return G_SOURCE_CONTINUE;
}

Appender *appender_new(Appended appended, void *data)
{
    static GSourceFuncs functions = {.dispatch = dispatch_alarm};
    Appender *appender = g_new(Appender, 1);

    *appender = (Appender){
        .appended = appended,
        .data = data,
        .users = g_hash_table_new_full(NULL, NULL, NULL, user_free),
        .busy = g_ptr_array_new(),
        .alarm = g_source_new(&functions, sizeof(GSource)),
    };
    g_source_set_callback(appender->alarm, NULL, appender, NULL);
    g_source_attach(appender->alarm, NULL);
    return appender;
}

static UserWriters *user_get(Appender *appender, uid_t uid)
{
    UserWriters *user = g_hash_table_lookup(appender->users, GUINT_TO_POINTER(uid));

    if (!user) {
        user = g_new0(UserWriters, 1);
        user->files = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, file_free);
        user->writers = g_ptr_array_new_with_free_func(writer_free);
        g_hash_table_insert(appender->users, GUINT_TO_POINTER(uid), user);
    }
    return user;
}

void appender_add(Appender *appender, Context *user, const char *path, JobId job, char *text)
{
    UserWriters *owner = user_get(appender, user->uid);
    File *file = g_hash_table_lookup(owner->files, path);

    if (!file) {
        file = g_new(File, 1);
        *file = (File){.path = g_strdup(path), .context = context_ref(user)};
        g_hash_table_insert(owner->files, file->path, file);
        g_queue_push_tail(&owner->waiting, file);
        g_source_set_ready_time(appender->alarm, 0);
    }
    g_queue_push_tail(&file->texts, memory_dup(&(Text){job, text}, sizeof(Text)));
}

void appender_close(Appender *appender, gint64 patience_us)
{
    gint64 deadline_us = g_get_monotonic_time() + patience_us;
    GPtrArray *busy = appender->busy;

    for (serve(appender); busy->len > 0 && g_get_monotonic_time() < deadline_us; serve(appender))
        for (guint i = busy->len; i-- > 0;)
            if (worker_wait(((Writer *)busy->pdata[i])->worker, 1000))
                end_append(busy->pdata[i]);
    for (guint i = busy->len; i-- > 0;) {
        Writer *writer = busy->pdata[i];

        user_files_cancel(writer->files);
        g_clear_pointer(&writer->worker, worker_free);
        if (writer->is_written)
            end_append(writer);
    }
    g_hash_table_destroy(appender->users);
    g_ptr_array_unref(busy);
    g_source_destroy(appender->alarm);
    g_source_unref(appender->alarm);
    g_free(appender);
}
