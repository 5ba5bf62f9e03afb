/* SCRIPT, and the words that a script's arguments may stand for. */
#include "conf/dag/reading.h"

DagWord dag_script_word(const char *argument, bool is_pre)
{
    static const char *const names[WORD_COUNT] = {
        [WORD_NODE] = "$NODE",
        [WORD_RETRY] = "$RETRY",
        [WORD_MAX_RETRIES] = "$MAX_RETRIES",
        [WORD_DAG_STATUS] = "$DAG_STATUS",
        [WORD_DAGID] = "$DAGID",
        [WORD_NODE_COUNT] = "$NODE_COUNT",
        [WORD_QUEUED_COUNT] = "$QUEUED_COUNT",
        [WORD_DONE_COUNT] = "$DONE_COUNT",
        [WORD_FAILED_COUNT] = "$FAILED_COUNT",
        [WORD_FUTILE_COUNT] = "$FUTILE_COUNT",
        [WORD_RETURN] = "$RETURN",
        [WORD_PRE_SCRIPT_RETURN] = "$PRE_SCRIPT_RETURN",
        [WORD_JOBID] = "$JOBID",
        [WORD_CLUSTERID] = "$CLUSTERID",
        [WORD_JOB_COUNT] = "$JOB_COUNT",
        [WORD_JOB_ABORT_COUNT] = "$JOB_ABORT_COUNT",
        [WORD_SUCCESS] = "$SUCCESS",
        [WORD_EXIT_CODES] = "$EXIT_CODES",
        [WORD_EXIT_CODE_COUNTS] = "$EXIT_CODE_COUNTS",
        [WORD_EXIT_CODE_LIST] = "$EXIT_CODE_LIST",
    };

    for (DagWord word = WORD_NODE; word < (is_pre ? WORD_RETURN : WORD_COUNT); word++)
        if (g_ascii_strcasecmp(argument, names[word]) == 0)
            return word;
    return g_ascii_strcasecmp(argument, "$JOB") == 0 ? WORD_NODE : WORD_PLAIN;
}

static int take_options(DagLine *line, DagScript *script)
{
    int result = 0;

    while (result == 0) {
        if (dag_take_keyword(&line->rest, "DEFER")) {
            result = dag_line_number(line, G_MININT, &script->defer_status);
            if (result == 0)
                result = dag_line_number(line, 0, &script->defer_s);
        } else if (dag_take_keyword(&line->rest, "DEBUG")) {
            dag_word(&line->rest);
            dag_word(&line->rest);
            dag_line_warn(line, "DEBUG has no effect here: a script's job keeps its output");
        } else {
            break;
        }
    }
    return result;
}

static int take_words(DagLine *line, DagScript *script, bool is_pre)
{
    g_autoptr(GPtrArray) words = g_ptr_array_new();
    int result = 0;

    line->scope->reading->memory_bytes += BYTES_OF_SMALL + BYTES_OF_LIST;
    for (char *word; result == 0 && (word = dag_word(&line->rest));) {
        if (*word == '$' && dag_script_word(word, is_pre) == WORD_PLAIN)
            dag_line_warn(line, "%.100s stands for nothing in %s script, which gets it as it is",
                          word, is_pre ? "a PRE" : "a");
        result =
            dag_reading_charge(line->scope->reading, BYTES_OF_SMALL + strlen(word), line->error);
        g_ptr_array_add(words, word);
    }
    g_ptr_array_add(words, NULL);
    script->words = g_strdupv((char **)words->pdata);
    return result;
}

int dag_set_script(DagLine *line)
{
    g_autoptr(GPtrArray) nodes = g_ptr_array_new();
    DagScript *script = g_new(DagScript, 1);

    *script = (DagScript){.defer_status = DAG_NO_VALUE};
    g_ptr_array_add(line->scope->reading->plan->scripts, script);

    int result = take_options(line, script);
    const char *when = dag_word(&line->rest);
    bool is_pre = dag_word_is(when, "PRE");
    bool is_hold = dag_word_is(when, "HOLD");
    if (result == 0)
        result = dag_line_find(line, dag_word(&line->rest), nodes);
    if (result == 0)
        result = take_words(line, script, is_pre);
    if (result != 0)
        return result;
    if (!script->words[0] || (!is_pre && !is_hold && !dag_word_is(when, "POST")))
        return dag_line_misused(line);
    for (guint i = 0; i < nodes->len; i++) {
        DagNode *node = nodes->pdata[i];
        *(is_pre ? &node->pre : is_hold ? &node->hold : &node->post) = script;
    }
    return 0;
}
