/* Following the jobs that the daemon's owner submitted without jobfs. The engine's queue is their
 * only record. Orders and listings go one at a time, so no listing is older than an order. */
#include <unistd.h>

#include "conf/backport.h"
#include "exec/pool/core.h"

#define IDS_PER_ORDER_MAX 200
#define LISTINGS_PER_MEASUREMENT 6
/* A job that has just left the queue may not be in the engine's history yet. */
#define LISTINGS_BEFORE_FORGOTTEN 3
/* An engine looks up at least so many in its history at a time, in the order given. */
#define RECALLED_LEAST 500

typedef struct {
    char *id;
    RunId run;
    char *told; /* the last report, as text */
    char *refusal;
    gsize orders_taken; /* bytes of those since the last report */
    guint orders_due;
    guint missed;
    guint listing; /* the last that had it */
    bool is_running;
    bool lingers;
    bool has_ended;
} Foreigner;

typedef struct {
    Foreigner *job;
    char *verb;
    gint64 number;
} DueOrder;

struct Foreigners {
    Pool *pool;
    GHashTable *by_id;
    GQueue orders; /* DueOrder */
    OwnerWorker *worker;
    guint timer;
    guint listings;
    bool was_adopting; /* at the last of those */
    gint64 listing_us; /* when the next is due */
    gint64 retry_us;
    char *problem;
};

/* A listing, or one order for several jobs. */
typedef struct {
    Foreigners *foreigners;
    const Engine *engine;
    char **ids;
    ForeignOrder order;
    bool measures;
    GPtrArray *jobs;
} Errand;

static void foreign_job_free(gpointer data)
{
    ForeignJob *job = data;

    engine_status_clear(&job->status);
    ad_unref(job->ad);
    g_free(job);
}

ForeignJob *foreign_job_add(GPtrArray *jobs, char *id)
{
    ForeignJob *job = g_new(ForeignJob, 1);

    *job = (ForeignJob){{.id = id, .outcome = outcome_unknown(END_EXITED, NULL)}, ad_new(NULL)};
    g_ptr_array_add(jobs, job);
    return job;
}

static void foreigner_free(gpointer data)
{
    Foreigner *job = data;

    g_free(job->id);
    g_free(job->told);
    g_free(job->refusal);
    g_free(job);
}

static Foreigner *foreigner_get(const Foreigners *foreigners, const char *id)
{
    Foreigner *job = g_hash_table_lookup(foreigners->by_id, id);

    if (!job) {
        job = g_new0(Foreigner, 1);
        job->id = g_strdup(id);
        g_hash_table_insert(foreigners->by_id, job->id, job);
    }
    return job;
}

static void due_order_free(gpointer data)
{
    g_free(((DueOrder *)data)->verb);
    g_free(data);
}

static void errand_free(gpointer data)
{
    Errand *errand = data;

    g_strfreev(errand->ids);
    g_clear_pointer(&errand->jobs, g_ptr_array_unref);
    g_free(errand);
}

static void report(const Foreigners *foreigners, Foreigner *job, const ForeignJob *listed)
{
    static const PlaceState places[] = {[ENGINE_WAITING] = PLACE_WAITING,
                                        [ENGINE_HELD] = PLACE_HELD,
                                        [ENGINE_RUNNING] = PLACE_RUNNING,
                                        [ENGINE_REMOVED] = PLACE_REMOVED,
                                        [ENGINE_ENDED] = PLACE_RUNNING};
    const Pool *pool = foreigners->pool;
    const EngineStatus *status = &listed->status;
    const Usage *usage = &status->outcome.usage;
    g_autoptr(GString) text = g_string_new(status->reason);

    g_string_append_printf(text, " %d %" G_GINT64_FORMAT " %" G_GINT64_FORMAT " %" G_GINT64_FORMAT,
                           status->state, status->started_us, usage->peak_memory_kib,
                           usage->user_cpu_us);
    if (listed->ad)
        ad_print(listed->ad, text);

    g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_MD5, text->str, -1);
    if (g_strcmp0(digest, job->told) == 0)
        return;
    g_free(job->told);
    job->told = g_steal_pointer(&digest);
    job->orders_taken = 0;
    job->lingers = status->lingers;
    job->has_ended = status->state == ENGINE_ENDED || status->state == ENGINE_REMOVED;
    pool->listener->found(pool->base.listener_data,
                          &(ForeignReport){.place = {.state = places[status->state],
                                                     .id = job->id,
                                                     .reason = status->reason,
                                                     .machine = status->machine,
                                                     .is_hopeless = status->is_hopeless,
                                                     .hold_code = status->outcome.hold_code,
                                                     .started_us = status->started_us},
                                           .ad = listed->ad,
                                           .outcome = &status->outcome,
                                           .has_ended = job->has_ended,
                                           .lingers = job->lingers,
                                           .refusal = job->refusal});
}

static void hear(const Foreigners *foreigners, const ForeignJob *listed)
{
    const EngineStatus *status = &listed->status;
    bool is_known = g_hash_table_contains(foreigners->by_id, status->id);
    bool is_over =
        status->state == ENGINE_ENDED || status->state == ENGINE_REMOVED || status->lingers;

    if (!is_known && !foreigners->pool->config.adopt)
        return;

    Foreigner *job = foreigner_get(foreigners, status->id);
    job->listing = foreigners->listings;
    job->missed = 0;
    job->is_running = status->state == ENGINE_RUNNING;
    /* What was over before we looked may have been in the tree already. */
    job->has_ended |= !is_known && is_over && !foreigners->was_adopting;
    if (job->orders_due == 0 && !(job->has_ended && is_over))
        report(foreigners, job, listed);
}

static gboolean is_forgotten(gpointer id G_GNUC_UNUSED, gpointer value, gpointer data)
{
    const Foreigners *foreigners = data;
    Foreigner *job = value;

    if (job->listing == foreigners->listings || job->orders_due > 0 ||
        (!job->has_ended && job->missed < LISTINGS_BEFORE_FORGOTTEN))
        return FALSE;

    g_autofree char *reason =
        g_strdup_printf("it has left the queue of %s, which does not tell how it ended",
                        foreigners->pool->engine->title);
    if (!job->has_ended)
        report(foreigners, job,
               &(ForeignJob){.status = {.state = ENGINE_REMOVED,
                                        .reason = reason,
                                        .outcome = outcome_unknown(END_LOST, NULL)}});
    return TRUE;
}

/* Only those that the engine's history was surely asked about have been missed. */
static void count_missed(const Errand *errand)
{
    const Foreigners *foreigners = errand->foreigners;
    guint asked = 0;

    for (char **id = errand->ids; *id && asked < RECALLED_LEAST; id++) {
        Foreigner *job = g_hash_table_lookup(foreigners->by_id, *id);
        bool is_missed = job->listing != foreigners->listings;
        job->missed += is_missed;
        asked += is_missed || job->has_ended || job->orders_due > 0;
    }
}

static void finish_errand(Foreigners *foreigners, const GError *error)
{
    gint64 interval_us = foreigners->pool->interval_us;

    g_free(foreigners->problem);
    foreigners->problem = error ? g_strdup(error->message) : NULL;
    foreigners->retry_us = error ? g_get_monotonic_time() + 2 * interval_us : 0;
    foreigners->worker = NULL;
    foreigners_wake(foreigners);
}

static int list(EngineCall *call, void *data, GError **error)
{
    const Errand *errand = data;

    return errand->engine->list_foreign(call, (const char *const *)errand->ids, errand->measures,
                                        errand->jobs, error);
}

static void on_listed(void *data, const GError *error)
{
    const Errand *errand = data;
    Foreigners *foreigners = errand->foreigners;

    foreigners->listing_us = g_get_monotonic_time() + foreigners->pool->interval_us;
    if (!error) {
        foreigners->listings++;
        for (guint i = 0; i < errand->jobs->len; i++)
            hear(foreigners, errand->jobs->pdata[i]);
        count_missed(errand);
        g_hash_table_foreach_remove(foreigners->by_id, is_forgotten, foreigners);
        foreigners->was_adopting = foreigners->pool->config.adopt;
    }
    finish_errand(foreigners, error);
}

static int give(EngineCall *call, void *data, GError **error)
{
    const Errand *errand = data;

    return errand->engine->order_foreign(call, &errand->order, (const char *const *)errand->ids,
                                         error);
}

static void on_given(void *data, const GError *error)
{
    const Errand *errand = data;
    Foreigners *foreigners = errand->foreigners;
    bool is_answered = !error || error->code == EINVAL;
    bool stops = g_strv_contains((const char *[]){"hold", "evict", NULL}, errand->order.verb);

    for (char **id = errand->ids; is_answered && *id; id++) {
        DueOrder *order = g_queue_pop_head(&foreigners->orders);
        Foreigner *job = order->job;

        job->orders_due--;
        if (error) {
            g_free(job->refusal);
            job->refusal = g_strdup_printf("%s: %s", order->verb, error->message);
        }
        job->is_running &= error || !stops;
        job->lingers &= error || strcmp(order->verb, "remove") == 0;
        g_clear_pointer(&job->told, g_free);
        due_order_free(order);
    }
    foreigners->listing_us =
        MIN(foreigners->listing_us, g_get_monotonic_time() + foreigners->pool->interval_us / 10);
    finish_errand(foreigners, is_answered ? NULL : error);
}

static ForeignOrder order_of(const DueOrder *due)
{
    return (ForeignOrder){due->verb, due->number, due->job->is_running, due->job->lingers};
}

static void choose_order(const Foreigners *foreigners, Errand *errand, GPtrArray *ids)
{
    const ForeignOrder *first = &errand->order;

    errand->order = order_of(foreigners->orders.head->data);
    for (const GList *at = foreigners->orders.head; at && ids->len < IDS_PER_ORDER_MAX;
         at = at->next) {
        ForeignOrder next = order_of(at->data);
        if (strcmp(next.verb, first->verb) != 0 || next.number != first->number ||
            next.is_running != first->is_running || next.lingers != first->lingers)
            return;
        strv_add(ids, ((DueOrder *)at->data)->job->id);
    }
}

static void add_if_followed(gpointer id, gpointer job, gpointer ids)
{
    if (!((Foreigner *)job)->has_ended)
        strv_add(ids, id);
}

static gboolean step(gpointer data)
{
    static const OwnerWorkerKind listing = {list, on_listed, errand_free, false};
    static const OwnerWorkerKind ordering = {give, on_given, errand_free, false};
    Foreigners *foreigners = data;
    /* An engine that was down may have given the ids to other jobs, so it is asked first. */
    bool orders = foreigners->orders.length > 0 && !foreigners->problem && foreigners->listings > 0;
    gint64 due_us = orders ? 0 : MAX(foreigners->listing_us, foreigners->retry_us);
    g_autoptr(GPtrArray) ids = strv_new();

    foreigners->timer = 0;
    if (due_us > g_get_monotonic_time()) {
        foreigners->timer =
            g_timeout_add((guint)((due_us - g_get_monotonic_time()) / 1000 + 1), step, data);
        return G_SOURCE_REMOVE;
    }

    Errand errand = {.foreigners = foreigners,
                     .engine = foreigners->pool->engine,
                     .measures = foreigners->listings % LISTINGS_PER_MEASUREMENT == 0};
    if (orders)
        choose_order(foreigners, &errand, ids);
    else
        g_hash_table_foreach(foreigners->by_id, add_if_followed, ids);
    if (ids->len == 0 && !foreigners->pool->config.adopt) {
        g_clear_pointer(&foreigners->problem, g_free);
        return G_SOURCE_REMOVE;
    }
    errand.ids = strv_end(ids);
    errand.jobs = g_ptr_array_new_with_free_func(foreign_job_free);
    foreigners->worker = owner_worker_start(
        foreigners->pool, &(Context){.uid = geteuid(), .gid = getegid(), .umask = 022},
        orders ? &ordering : &listing, memory_dup(&errand, sizeof errand));
    return G_SOURCE_REMOVE;
}

void foreigners_wake(Foreigners *foreigners)
{
    g_clear_handle_id(&foreigners->timer, g_source_remove);
    if (!foreigners->worker)
        foreigners->timer = g_timeout_add(0, step, foreigners);
}

static void add_order(Foreigners *foreigners, Foreigner *job, const char *verb, gint64 number)
{
    DueOrder order = {job, g_strdup(verb), number};

    if (job->orders_due++ == 0)
        g_clear_pointer(&job->refusal, g_free);
    g_queue_push_tail(&foreigners->orders, memory_dup(&order, sizeof order));
    foreigners_wake(foreigners);
}

static gboolean has_run(gpointer id G_GNUC_UNUSED, gpointer job, gpointer run)
{
    return ((Foreigner *)job)->run.job == ((RunId *)run)->job;
}

void foreigners_order(Foreigners *foreigners, RunId id, const char *verb, gint64 number)
{
    Foreigner *job = g_hash_table_find(foreigners->by_id, has_run, &id);

    if (job)
        add_order(foreigners, job, verb, number);
}

/* The last daemon may have given these already, and a second time they would stop a later run. */
static bool must_not_repeat(char *const *line)
{
    const char *const *later = (const char *const *)line + 1;

    return strcmp(*line, "evict") == 0 ||
           (strcmp(*line, "hold") == 0 && g_strv_contains(later, "release"));
}

void pool_follow(Pool *pool, RunId id, const char *engine_id, const char *orders)
{
    bool is_new = !g_hash_table_contains(pool->foreigners->by_id, engine_id);
    Foreigner *job = foreigner_get(pool->foreigners, engine_id);
    g_auto(GStrv) lines = g_strsplit(orders + MIN(job->orders_taken, strlen(orders)), "\n", -1);

    /* After a restart it was taken for a run of ours that never reached the engine. */
    pool->base.ops->forget(&pool->base, id);
    job->run = id;
    job->orders_taken = strlen(orders);
    for (char **line = lines; *line && **line; line++) {
        if (is_new && must_not_repeat(line))
            continue;

        char *number = *line;
        const char *verb = strsep(&number, " ");
        add_order(pool->foreigners, job, verb, number ? g_ascii_strtoll(number, NULL, 10) : 0);
    }
    if (is_new)
        foreigners_wake(pool->foreigners);
}

const char *foreigners_problem(const Foreigners *foreigners)
{
    return foreigners->problem;
}

Foreigners *foreigners_new(Pool *pool)
{
    Foreigners *foreigners = g_new0(Foreigners, 1);

    foreigners->pool = pool;
    foreigners->by_id = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, foreigner_free);
    return foreigners;
}

void foreigners_free(Foreigners *foreigners)
{
    owner_worker_abandon(foreigners->worker);
    g_clear_handle_id(&foreigners->timer, g_source_remove);
    g_queue_clear_full(&foreigners->orders, due_order_free);
    g_hash_table_unref(foreigners->by_id);
    g_free(foreigners->problem);
    g_free(foreigners);
}
