/* The root's `dag` file. Each line names a DAG, and those of one write go in together or not at
 * all. The write is parked while their files are read. */
#include "sched/dag.h"
#include "conf/refusal.h"
#include "fs/files/root.h"
#include "sched/queue.h"

/* While the worker works, `wanted` and `failure` are its alone. */
typedef struct {
    Input *input;
    Sched *sched;
    UserFiles *files;
    Worker *worker;
    GArray *wanted; /* DagDescription */
    GError *failure;
    Budget *budget;
    gsize charged; /* for the plans */
} Loading;

static void loading_free(void *data)
{
    Loading *loading = data;

    user_files_cancel(loading->files);
    worker_free(loading->worker);
    user_files_free(loading->files);
    budget_charge(loading->budget, &loading->charged, 0);
    g_array_unref(loading->wanted);
    g_clear_error(&loading->failure);
    g_free(loading);
}

static void read_files(void *data)
{
    Loading *loading = data;

    for (guint i = 0; !loading->failure && i < loading->wanted->len; i++) {
        DagDescription *wanted = &g_array_index(loading->wanted, DagDescription, i);

        user_files_charge(loading->files, loading->budget);
        if (dag_load(loading->files, wanted, &loading->failure) < 0)
            return;
        user_files_charge(loading->files, NULL);
        budget_charge(loading->budget, &loading->charged, loading->charged + wanted->plan->bytes);
        budget_check(loading->budget, 0, &loading->failure);
    }
}

static int add_dags(const Loading *loading, GError **error)
{
    Sched *sched = loading->sched;
    int result = sched_begin(sched, error);

    if (result < 0)
        return result;
    for (guint i = 0; result == 0 && i < loading->wanted->len; i++) {
        DagDescription *description = &g_array_index(loading->wanted, DagDescription, i);
        Job *job;

        if (description->cluster == 0)
            description->cluster = queue_reserve_cluster(sched);
        result = queue_add_dag(sched, description, &job, error);
        input_add_job(loading->input, job_id_make(description->cluster, 0));
    }
    return sched_finish(sched, result, error);
}

static int conclude(Input *input, GError **error)
{
    Loading *loading = input->state;

    budget_charge(loading->budget, &loading->charged, 0);

    int result = loading->failure ? input_refuse_reading(g_steal_pointer(&loading->failure), error)
                                  : add_dags(loading, error);

    for (guint i = loading->wanted->len; result < 0 && i-- > 0;)
        queue_return_cluster(loading->sched,
                             g_array_index(loading->wanted, DagDescription, i).cluster);
    g_clear_pointer(&input->state, loading_free);
    return result;
}

static void resume(void *data)
{
    Input *input = ((Loading *)data)->input;
    g_autoptr(GError) error = NULL;
    int result = conclude(input, &error);

    input_resume(input, result, error);
}

static void interrupt(void *loading)
{
    user_files_cancel(((Loading *)loading)->files);
}

static int parse_lines(Input *input, const char *text, GArray *all, GError **error)
{
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);

    for (char **line = lines; *line; line++) {
        DagDescription wanted = {0};
        int result = dag_request_parse(*line, input->origin.directory, &wanted.request, error);
        if (result < 0)
            return result;
        if (wanted.request.path)
            g_array_append_val(all, wanted);
    }
    return 0;
}

static int write_dag(Input *input, const Call *call, const char *text, gsize size G_GNUC_UNUSED,
                     GError **error)
{
    g_autoptr(GArray) wanted = g_array_new(FALSE, FALSE, sizeof(DagDescription));

    g_array_set_clear_func(wanted, dag_description_clear);

    int result = origin_check(&input->origin, error) ?: parse_lines(input, text, wanted, error);
    if (result < 0 || wanted->len == 0)
        return result;

    for (guint i = 0; i < wanted->len; i++) {
        DagDescription *description = &g_array_index(wanted, DagDescription, i);
        /* Only appended lines can ask for the number, and a refusal might leave it unused. */
        if (description->request.appended)
            description->cluster = queue_reserve_cluster(call->sched);
        description->context = context_ref(input->origin.context);
    }

    Loading *loading = input->state = g_new(Loading, 1);
    *loading = (Loading){.input = input,
                         .sched = call->sched,
                         .budget = quota_budget(call->sched, call->caller.user),
                         .files = user_files_new(input->origin.context),
                         .worker = worker_new(read_files, resume, loading),
                         .wanted = g_steal_pointer(&wanted)};
    input_blame(input, text);
    if (!worker_try_start(loading->worker)) {
        g_clear_pointer(&input->state, loading_free);
        return refuse(error, EAGAIN, "the daemon cannot start a thread to read the DAG");
    }
    return input_await(input, loading->worker) ?: conclude(input, error);
}

const InputOps dag_input = {
    .reads_ids = true, .write = write_dag, .interrupt = interrupt, .free_state = loading_free};
