#include "exec/account.h"

#include <errno.h>
#include <grp.h>
#include <pwd.h>

#include "exec/worker.h"

#define FOUND_LASTS_MS 60000
#define MISSING_LASTS_MS 2000
#define WAIT_FOR_FIRST_MS 250
#define WAIT_FOR_NEWER_MS 50
#define NAMES_KEPT 1000
#define THREADS 8
#define BUFFER_MAX (64 << 20)

/* What is remembered of one uid or name. */
typedef struct {
    uid_t uid;
    char *name; /* NULL if it goes by `uid` */
    Account *account;
    gint64 time_ms;   /* of the question while it is open, then of the answer */
    guint generation; /* of the configuration that it was answered for */
    bool is_asked;
    GSList *waiters; /* GSource */
} Entry;

typedef struct {
    guint busy;
    GQueue waiting; /* Question */
} Threads;

/* A thread has it until it is handed back. */
typedef struct {
    Entry *entry; /* NULL to check the administrators' names */
    char **administrators;
    guint generation;
    Threads *threads;
    Worker *worker;
    Account *account;
    bool has_failed;
    char *warning;
} Question;

/* One for the process, since a thread that the name service holds cannot be stopped. */
static struct {
    GHashTable *by_uid;
    GHashTable *by_name;
    /* Apart, so that a flood of made-up names keeps no user waiting. */
    Threads uid_threads;
    Threads name_threads;
    char **administrators;
    guint generation;
    char *warning;
} known;

static gint64 now_ms(void)
{
    return g_get_monotonic_time() / 1000;
}

static void account_free(Account *account)
{
    if (!account)
        return;
    g_free(account->name);
    g_free(account->home);
    g_free(account->shell);
    g_strfreev(account->groups);
    g_free(account);
}

/* By `name`, or if that is NULL by `uid`. */
static Account *find_user(const char *name, uid_t uid, bool *has_failed)
{
    Account *account = g_new0(Account, 1);
    struct passwd user, *found = NULL;
    char *buffer = NULL;
    int code = ERANGE;

    for (size_t size = 4096; code == ERANGE && size <= BUFFER_MAX; size *= 4) {
        buffer = g_realloc(buffer, size);
        code = name ? getpwnam_r(name, &user, buffer, size, &found)
                    : getpwuid_r(uid, &user, buffer, size, &found);
    }
    *has_failed = code != 0;
    if (found)
        *account = (Account){true,
                             user.pw_uid,
                             user.pw_gid,
                             g_strdup(user.pw_name),
                             g_strdup(user.pw_dir),
                             g_strdup(user.pw_shell),
                             NULL};
    else
        account->name = name ? g_strdup(name) : g_strdup_printf("%u", uid);
    g_free(buffer);
    return account;
}

static bool read_number(const char *text, guint64 *number)
{
    return g_ascii_string_to_unsigned(text, 10, 0, G_MAXUINT32 - 1, number, NULL);
}

static bool find_group(const char *name, gid_t *gid)
{
    struct group group, *found = NULL;
    char *buffer = NULL;
    guint64 number = 0;
    int code = ERANGE;

    for (size_t size = 4096; code == ERANGE && size <= BUFFER_MAX; size *= 4)
        code = getgrnam_r(name, &group, buffer = g_realloc(buffer, size), size, &found);

    bool exists = found || read_number(name, &number);
    *gid = found ? group.gr_gid : (gid_t)number;
    g_free(buffer);
    return exists;
}

static char **find_memberships(const Account *account, char **administrators)
{
    char **memberships = g_new0(char *, (administrators ? g_strv_length(administrators) : 0) + 1);
    gid_t *groups = NULL;
    int count = NGROUPS_MAX + 1;
    gid_t gid;

    for (char **name = administrators, **next = memberships; name && *name; name++) {
        if (**name != '@' || !find_group(*name + 1, &gid))
            continue;
        if (!groups && getgrouplist(account->name, account->exists ? account->gid : (gid_t)-1,
                                    groups = g_new(gid_t, (gsize)count), &count) < 0)
            break;
        for (int i = 0; i < count && !*next; i++)
            *next = groups[i] == gid ? g_strdup(*name) : NULL;
        next += *next != NULL;
    }
    g_free(groups);
    return memberships;
}

static char *warn_of_unknown(char **administrators)
{
    g_autoptr(GString) names = g_string_new(NULL);

    for (char **name = administrators; *name; name++) {
        Account *user = **name == '@' ? NULL : find_user(*name, 0, &(bool){0});
        if (user ? !user->exists && !read_number(*name, &(guint64){0})
                 : !find_group(*name + 1, &(gid_t){0}))
            g_string_append_printf(names, "%s%s", names->len ? ", " : "", *name);
        account_free(user);
    }
    return names->len ? g_strconcat("administrators: no user or group is called ", names->str, NULL)
                      : NULL;
}

static void look_up(void *data)
{
    Question *question = data;
    const Entry *entry = question->entry;

    if (!entry) {
        question->warning = warn_of_unknown(question->administrators);
        return;
    }
    question->account = find_user(entry->name, entry->uid, &question->has_failed);
    question->account->groups =
        find_memberships(question->account, entry->name ? NULL : question->administrators);
}

static void wake(gpointer waiter)
{
    if (!g_source_is_destroyed(waiter))
        g_source_set_ready_time(waiter, 0);
    g_source_unref(waiter);
}

static void take_answer(Question *question)
{
    Entry *entry = question->entry;

    if (entry) {
        /* Through an outage, the last answer stands. */
        if (!question->has_failed || !entry->account) {
            account_free(entry->account);
            entry->account = g_steal_pointer(&question->account);
        }
        entry->generation = question->generation;
        entry->time_ms = now_ms();
        entry->is_asked = false;
        g_slist_free_full(g_steal_pointer(&entry->waiters), wake);
    } else if (question->generation == known.generation) {
        g_free(known.warning);
        known.warning = g_steal_pointer(&question->warning);
        if (known.warning)
            g_message("%s", known.warning);
    }
    account_free(question->account);
    g_strfreev(question->administrators);
    g_free(question->warning);
    g_free(question);
}

static void start_next(Threads *threads);

static void finish(void *data)
{
    Question *question = data;
    Threads *threads = question->threads;

    worker_free(question->worker);
    take_answer(question);
    threads->busy--;
    start_next(threads);
}

static void start_next(Threads *threads)
{
    Question *question = threads->busy < THREADS ? g_queue_pop_head(&threads->waiting) : NULL;

    if (question) {
        threads->busy++;
        worker_start(question->worker = worker_new(look_up, finish, question));
    }
}

/* Without `threads`, it blocks. */
static void ask(Entry *entry, Threads *threads)
{
    Question *question = g_new(Question, 1);

    *question =
        (Question){entry, g_strdupv(known.administrators), known.generation, .threads = threads};
    if (threads) {
        g_queue_push_tail(&threads->waiting, question);
        start_next(threads);
    } else {
        look_up(question);
        take_answer(question);
    }
}

static const Account *account_in(GHashTable *table, gconstpointer key)
{
    const Entry *entry = table ? g_hash_table_lookup(table, key) : NULL;

    return entry ? entry->account : NULL;
}

const Account *account_of(uid_t uid)
{
    return account_in(known.by_uid, GUINT_TO_POINTER(uid));
}

const Account *account_named(const char *name)
{
    return account_in(known.by_name, name);
}

static Entry *entry_of(uid_t uid)
{
    if (!known.by_uid)
        known.by_uid = g_hash_table_new(NULL, NULL);

    Entry *entry = g_hash_table_lookup(known.by_uid, GUINT_TO_POINTER(uid));
    if (!entry) {
        entry = g_new0(Entry, 1);
        entry->uid = uid;
        g_hash_table_insert(known.by_uid, GUINT_TO_POINTER(uid), entry);
    }
    return entry;
}

void account_load(uid_t uid)
{
    if (!account_of(uid))
        ask(entry_of(uid), NULL);
}

static GSource *await(Entry *entry, Await how, Threads *threads)
{
    bool is_valid = entry->account && entry->generation == known.generation;

    if (!entry->is_asked) {
        if (is_valid && now_ms() - entry->time_ms <
                            (entry->account->exists ? FOUND_LASTS_MS : MISSING_LASTS_MS))
            return NULL;
        entry->is_asked = true;
        entry->time_ms = now_ms();
        ask(entry, threads);
    }

    gint64 left_ms =
        !is_valid && how == AWAIT_ANSWER
            ? G_MAXINT
            : entry->time_ms + (is_valid ? WAIT_FOR_NEWER_MS : WAIT_FOR_FIRST_MS) - now_ms();
    if (left_ms <= 0)
        return NULL;

    GSource *waiter = g_timeout_source_new((guint)left_ms);
    g_source_attach(waiter, NULL);
    entry->waiters = g_slist_append(entry->waiters, waiter);
    return waiter;
}

GSource *account_await(uid_t uid, Await how)
{
    return await(entry_of(uid), how, &known.uid_threads);
}

static gboolean forget_if_old(gpointer name, gpointer data, gpointer unused G_GNUC_UNUSED)
{
    Entry *entry = data;

    if (entry->is_asked || now_ms() - entry->time_ms < MISSING_LASTS_MS)
        return FALSE;
    account_free(entry->account);
    g_free(name);
    g_free(entry);
    return TRUE;
}

GSource *account_await_named(const char *name, Await how)
{
    Entry *entry = g_hash_table_lookup(known.by_name, name);

    if (!entry) {
        if (g_hash_table_size(known.by_name) % NAMES_KEPT == NAMES_KEPT - 1)
            g_hash_table_foreach_remove(known.by_name, forget_if_old, NULL);
        entry = g_new0(Entry, 1);
        entry->name = g_strdup(name);
        g_hash_table_insert(known.by_name, entry->name, entry);
    }
    return await(entry, how, &known.name_threads);
}

void accounts_start(char *const *administrators)
{
    known.by_name = g_hash_table_new(g_str_hash, g_str_equal);
    known.administrators = g_strdupv((char **)administrators);
    ask(NULL, NULL);
}

void accounts_reconfigure(char *const *administrators)
{
    g_strfreev(known.administrators);
    known.administrators = g_strdupv((char **)administrators);
    known.generation++;
    ask(NULL, &known.uid_threads);
}

const char *accounts_warning(void)
{
    return known.warning;
}
