/* The job of a PRE, POST or HOLD script, and the words in its arguments. */
#include "conf/arguments.h"
#include "sched/dag/model.h"

/* A script is short and others wait for it, so it goes before its owner's other jobs. */
#define SCRIPT_PRIORITY 1000000
#define EXIT_LEAST (-128)
#define EXIT_MOST 255

/* False for a job that has not exited, or was removed. */
static bool exit_of(const Node *node, gint64 proc, gint64 *value)
{
    const Job *job =
        queue_find(node->dag->sched, job_id_make((guint32)node->record.job_cluster, (guint32)proc));

    *value = job ? member_return_value(job) : RETURN_REMOVED;
    return *value >= EXIT_LEAST && *value <= EXIT_MOST && job_state_is_finished(job->state);
}

static char *expand_exits(const Node *node, DagWord word)
{
    guint counts[EXIT_MOST - EXIT_LEAST + 1] = {0};
    GString *text = g_string_new(NULL);
    guint removed = 0;

    for (gint64 proc = 0, value; proc < node->record.job_count; proc++) {
        bool has_exited = exit_of(node, proc, &value);
        removed += value == RETURN_REMOVED;
        if (has_exited)
            counts[value - EXIT_LEAST]++;
        if (word == WORD_EXIT_CODE_LIST && proc > 0)
            g_string_append_c(text, ',');
        if (word == WORD_EXIT_CODE_LIST && has_exited)
            g_string_append_printf(text, "%d", (int)value);
    }
    for (int value = EXIT_LEAST; word != WORD_EXIT_CODE_LIST && value <= EXIT_MOST; value++) {
        if (counts[value - EXIT_LEAST] > 0)
            g_string_append_printf(text, "%s%d", text->len ? "," : "", value);
        if (counts[value - EXIT_LEAST] > 0 && word == WORD_EXIT_CODE_COUNTS)
            g_string_append_printf(text, ":%u", counts[value - EXIT_LEAST]);
    }
    if (word == WORD_JOB_ABORT_COUNT)
        g_string_printf(text, "%u", removed);
    return g_string_free(text, FALSE);
}

static char *expand(const Node *node, const char *argument, bool is_pre)
{
    const NodeRecord *record = &node->record;
    const GQueue *shown = node->dag->shown;
    const gint64 numbers[WORD_COUNT] = {
        [WORD_RETRY] = record->attempt,
        [WORD_MAX_RETRIES] = node->plan->retries,
        [WORD_DAG_STATUS] = dag_status(node->dag),
        [WORD_DAGID] = job_id_cluster(node->dag->id),
        [WORD_NODE_COUNT] = dag_total(node->dag),
        [WORD_QUEUED_COUNT] =
            shown[SHOWN_IDLE].length + shown[SHOWN_RUNNING].length + shown[SHOWN_HELD].length,
        [WORD_DONE_COUNT] = shown[SHOWN_DONE].length,
        [WORD_FAILED_COUNT] = shown[SHOWN_FAILED].length,
        [WORD_FUTILE_COUNT] = shown[SHOWN_FUTILE].length,
        [WORD_RETURN] = record->job_return,
        [WORD_PRE_SCRIPT_RETURN] = record->pre_return,
        [WORD_CLUSTERID] = record->job_cluster > 0 ? record->job_cluster : -1,
        [WORD_JOB_COUNT] = record->job_count,
    };
    DagWord word = dag_script_word(argument, is_pre);

    switch (word) {
    case WORD_PLAIN:
        return g_strdup(argument);
    case WORD_NODE:
        return g_strdup(node->plan->name);
    case WORD_SUCCESS:
        return g_strdup(record->job_return == 0 ? "True" : "False");
    case WORD_JOBID:
        return g_strdup_printf("%d.%d", (int)numbers[WORD_CLUSTERID], (int)record->job_count - 1);
    case WORD_JOB_ABORT_COUNT:
    case WORD_EXIT_CODES:
    case WORD_EXIT_CODE_COUNTS:
    case WORD_EXIT_CODE_LIST:
        return expand_exits(node, word);
    default:
        return g_strdup_printf("%" G_GINT64_FORMAT, numbers[word]);
    }
}

Ad *script_describe(const Node *node, const DagScript *script)
{
    g_autofree char *program = g_canonicalize_filename(script->words[0], node->plan->directory);
    g_auto(GStrv) words = g_new0(char *, g_strv_length(script->words));
    Ad *ad = ad_new(NULL);

    for (guint i = 1; script->words[i]; i++)
        words[i - 1] = expand(node, script->words[i], script == node->plan->pre);

    g_autofree char *arguments = arguments_join((const char *const *)words);
    ad_set_string(ad, ATTR_Cmd, program);
    ad_set_string(ad, ATTR_Arguments, arguments);
    ad_set_string(ad, ATTR_Iwd, node->plan->directory);
    ad_set_int(ad, ATTR_JobUniverse, UNIVERSE_LOCAL);
    ad_set_int(ad, ATTR_JobPrio, SCRIPT_PRIORITY);
    return ad;
}

void script_queue_for_hold(const Node *node)
{
    Sched *sched = node->dag->sched;
    g_autoptr(Ad) ad = script_describe(node, node->plan->hold);
    Description description = {job_id_make(queue_reserve_cluster(sched), 0), ad,
                               (Context *)job_context(dag_job(node->dag))};
    Job *job;

    queue_add_description(sched, &description, NULL, &job, NULL);
}
