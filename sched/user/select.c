/* Selectors, and the root `ctl` lines that use them. */
#include <pwd.h>

#include "conf/runline.h"
#include "conf/text.h"
#include "sched/edit.h"
#include "sched/user/order.h"
#include "sched/user/value.h"
#include "sched/user/write.h"
#include "sched/where.h"

/* A write is one transaction, which is held in memory. */
#define EVENTS_PER_JOB_MAX 4
#define EVENTS_TO_SPARE 100000

static void add_if_present(gpointer uid G_GNUC_UNUSED, gpointer data, gpointer names)
{
    const Owner *owner = data;

    if (owner->jobs > 0)
        g_ptr_array_add(names, g_strdup(owner->name));
}

GPtrArray *queue_owners(Sched *sched)
{
    GPtrArray *names = g_ptr_array_new_with_free_func(g_free);

    g_hash_table_foreach(sched->owners, add_if_present, names);
    g_ptr_array_sort(names, value_compare_names);
    return names;
}

static gboolean is_called(gpointer uid G_GNUC_UNUSED, gpointer owner, gpointer name)
{
    return strcmp(((Owner *)owner)->name, name) == 0;
}

bool queue_find_owner(Sched *sched, const char *name, uid_t *owner)
{
    const Owner *known = g_hash_table_find(sched->owners, is_called, (gpointer)name);
    const struct passwd *entry = known ? NULL : getpwnam(name);

    if (known || entry)
        *owner = known ? known->uid : entry->pw_uid;
    return known || entry;
}

static void add_range(Sched *sched, JobId after, JobId last, uid_t owner, GArray *ids)
{
    for (Job *job = queue_next(sched, after, ANY_STATE, owner); job && job->id <= last;
         job = queue_next(sched, job->id, ANY_STATE, owner))
        g_array_append_val(ids, job->id);
}

static int add_selected(Sched *sched, uid_t user, const char *selector, GArray *ids, GError **error)
{
    const Job *job = queue_lookup(sched, selector);
    guint length = ids->len;
    guint64 cluster;

    if (*selector == '@' && !queue_find_owner(sched, selector + 1, &user))
        return refuse(error, ENOENT, "there is no user \"%.100s\"", selector + 1);
    if (*selector == '@' || strcmp(selector, "all") == 0) {
        add_range(sched, JOB_ID_NONE, G_MAXUINT64, user, ids);
        return 0;
    }
    if (job)
        g_array_append_val(ids, job->id);
    else if (*selector != '0' &&
             g_ascii_string_to_unsigned(selector, 10, 1, JOB_ID_PART_MAX, &cluster, NULL))
        add_range(sched, job_id_make((guint32)cluster, 0) - 1,
                  job_id_make((guint32)cluster, G_MAXUINT32), ANY_OWNER, ids);
    if (ids->len > length)
        return 0;
    return refuse_with_cure(error, ENOENT, "give an id, a name, a cluster number, @USER or all",
                            "there is no job \"%.100s\"", selector);
}

int queue_select(Sched *sched, uid_t user, const char *selector, GArray **ids, GError **error)
{
    g_autoptr(GArray) found = g_array_new(FALSE, FALSE, sizeof(JobId));
    int result = add_selected(sched, user, selector, found, error);

    if (result == 0)
        *ids = g_steal_pointer(&found);
    return result;
}

static int add_where(Sched *sched, const char *text, GArray *ids, GError **error)
{
    g_autoptr(Expr) condition = NULL;
    int result = value_parse_expr("where", text, &condition, error);

    for (Job *job = queue_next(sched, JOB_ID_NONE, ANY_STATE, ANY_OWNER); result == 0 && job;
         job = queue_next(sched, job->id, ANY_STATE, ANY_OWNER)) {
        int holds = where_test(condition, job, error);
        if (holds > 0)
            g_array_append_val(ids, job->id);
        result = MIN(holds, 0);
    }
    return result;
}

typedef struct {
    const Verb *verb; /* NULL for `set` */
    char *argument;
    GPtrArray *assignments;
    GArray *ids;
    GHashTable *seen; /* selectors: each job is then selected a few times at most */
    guint selectors;
    bool names_one_job; /* then a refusal is reported, not skipped */
} Order;

static void order_clear(Order *order)
{
    g_free(order->argument);
    g_ptr_array_unref(order->assignments);
    g_array_unref(order->ids);
    g_hash_table_destroy(order->seen);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Order, order_clear)

static int read_word(Sched *sched, uid_t user, const char *word, Order *order, GError **error)
{
    if (!order->verb && order->selectors == 0 && strchr(word, '=')) {
        g_ptr_array_add(order->assignments, g_strdup(word));
        return 0;
    }
    if (order->verb && verb_needs_argument(order->verb) && !order->argument) {
        order->argument = g_strdup(word);
        return verb_check_argument(order->verb, word, error);
    }
    if (!g_hash_table_add(order->seen, g_strdup(word)))
        return 0;
    order->names_one_job = order->selectors++ == 0 && queue_lookup(sched, word);
    return add_selected(sched, user, word, order->ids, error);
}

static int read_order(Sched *sched, uid_t user, const char *cursor, Order *order, GError **error)
{
    for (;;) {
        g_autofree char *word = NULL;
        int result = shell_word_next(&cursor, &word, error);
        if (result < 0 || !word)
            return result;
        if (strcmp(word, "where") == 0) {
            order->selectors++;
            order->names_one_job = false;
            return add_where(sched, cursor, order->ids, error);
        }
        result = read_word(sched, user, word, order, error);
        if (result < 0)
            return result;
    }
}

static int apply_to(const Order *order, uid_t user, Job *job, GError **error)
{
    int result = 0;

    if (order->verb)
        return verb_apply(order->verb, user, job, order->argument ? order->argument : "", error);
    if (job_state_is_finished(job->state) && !order->names_one_job)
        return 0;
    for (guint i = 0; result == 0 && i < order->assignments->len; i++) {
        g_auto(GStrv) parts = g_strsplit(order->assignments->pdata[i], "=", 2);
        result = job_attribute_write(job_sched(job), user, job, parts[0], parts[1], error);
        if (result == -EBUSY && !order->names_one_job) {
            g_clear_error(error);
            result = 0;
        }
    }
    return result;
}

static int carry_out(Sched *sched, uid_t user, const Order *order, GError **error)
{
    g_array_sort(order->ids, job_id_compare);
    for (guint i = 0; i < order->ids->len; i++) {
        JobId id = g_array_index(order->ids, JobId, i);
        Job *job = queue_find(sched, id);
        g_autoptr(GError) refusal = NULL;

        if (i > 0 && id == g_array_index(order->ids, JobId, i - 1))
            continue;
        int result = job_check_access(sched, user, job, &refusal);
        bool skippable = result < 0 || order->verb;
        if (result == 0)
            result = apply_to(order, user, job, &refusal);
        if (result < 0 && (order->names_one_job || !skippable)) {
            g_propagate_error(error, g_steal_pointer(&refusal));
            return result;
        }
    }
    return 0;
}

int queue_order(Sched *sched, uid_t user, const char *line, GError **error)
{
    g_autofree char *trimmed = text_trimmed(line);
    g_autofree char *word = g_strndup(trimmed, strcspn(trimmed, " \t"));
    const char *rest = trimmed + strlen(word);
    g_auto(Order) order = {.verb = verb_find(word),
                           .assignments = g_ptr_array_new_with_free_func(g_free),
                           .seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
                           .ids = g_array_new(FALSE, FALSE, sizeof(JobId))};

    if (!*word || *word == '#')
        return 0;
    if (!order.verb && g_ascii_strcasecmp(word, "set") != 0)
        return verb_refuse(word, error);

    int result = read_order(sched, user, rest + strspn(rest, " \t"), &order, error);
    if (result < 0)
        return result;
    if (!order.verb && order.assignments->len == 0)
        return refuse_with_cure(error, EINVAL, "write, for example: set RequestMemory=2G all",
                                "set needs ATTRIBUTE=VALUE");
    if (order.selectors == 0)
        return refuse_with_cure(error, EINVAL,
                                "add an id, a name, a cluster number, @USER, all or where EXPR",
                                "%s needs the jobs to act on", word);
    if (sched->events->len > queue_count(sched, ANY_STATE) * EVENTS_PER_JOB_MAX + EVENTS_TO_SPARE)
        return refuse_with_cure(error, EFBIG, "write fewer lines at a time",
                                "one write may not change the same jobs over and over");
    return carry_out(sched, user, &order, error);
}
