#include "fs/files/batches.h"

#include "conf/attributes.h"
#include "conf/refusal.h"
#include "conf/runline.h"
#include "fs/files/jobs.h"
#include "fs/files/root.h"
#include "fs/view/batch.h"

static int refuse_gone(GError **error)
{
    return refuse(error, ENOENT, "the batch has just gone");
}

static int show_max_running(const Call *call, GString *out, GError **error)
{
    if (!call_batch(call))
        return refuse_gone(error);

    gint64 most = batch_max_running(call_batch(call));
    g_string_append_printf(out, most > 0 ? "%" G_GINT64_FORMAT "\n" : "undefined\n", most);
    return 0;
}

static int store_max_running(const Call *call, const char *text, GError **error)
{
    return call_batch(call)
               ? batch_write_max_running(call_batch(call), call->caller.user, text, error)
               : refuse_gone(error);
}

/* Adds the line of the root `ctl` that it stands for. A word that would be a selector there would
 * widen the order, where its writer means to narrow it. */
static int translate(const Batch *batch, const char *line, GString *out, GError **error)
{
    g_autoptr(GString) states = g_string_new(NULL);
    g_autofree char *verb = NULL, *path = g_strconcat("batches/", batch_label(batch), NULL);
    const char *at = line, *end = line, *condition = NULL;
    int result = shell_word_next(&at, &verb, error);

    if (result < 0 || !verb || *verb == '#')
        return result;
    if (g_ascii_strcasecmp(verb, "drain") == 0)
        return refuse_with_cure(error, EINVAL, "to start no more of its jobs: hold idle",
                                "only the whole queue and slots are drained");
    end = at;
    for (guint place = 1; *at; place++) {
        g_autofree char *word = NULL;
        JobState state;

        if ((result = shell_word_next(&at, &word, error)) < 0)
            return result;
        if (strcmp(word, "where") == 0) {
            condition = at;
            break;
        }
        if (job_state_parse(word, &state))
            g_string_append_printf(states, "State == \"%s\" || ", job_state_name(state));
        else if (states->len == 0 && (g_ascii_strcasecmp(verb, "set") == 0
                                          ? strchr(word, '=') != NULL
                                          : place == 1 && g_ascii_strcasecmp(verb, "signal") == 0))
            end = at;
        else
            return refuse_with_cure(
                error, EINVAL, "write, for example: rerun failed, or: remove where ArrayTask > 7",
                "\"%.100s\" is no state and no condition", word);
    }

    g_autofree char *selector = g_shell_quote(path);
    g_string_append_printf(out, "%.*s %s", (int)(end - line), line, selector);
    if (states->len > 0)
        g_string_append_printf(out, " where (%sfalse) && (%s)", states->str, condition ?: "true");
    else if (condition)
        g_string_append_printf(out, " where %s", condition);
    g_string_append_c(out, '\n');
    return 0;
}

static int write_orders(Input *input, const Call *call, const char *text, gsize size G_GNUC_UNUSED,
                        GError **error)
{
    const Batch *batch = call_batch(call);
    g_autoptr(GString) lines = g_string_new(NULL);
    int result = batch ? batch_check_access(batch, call->caller.user, error) : refuse_gone(error);

    while (result == 0 && *text) {
        g_autofree char *line = input_next_line(&text);
        result = translate(batch, line, lines, error);
    }
    return result < 0 ? result : control_give_orders(input, call, lines->str, error);
}

static const InputOps orders_input = {.write = write_orders};

static void filter_by_batch(const Call *call, JobFilter *filter)
{
    filter->batch = call_batch(call);
    filter->owner = filter->batch ? batch_owner(filter->batch) : NO_OWNER;
}

static const Directory links = {.find = jobs_find_link, .filter = filter_by_batch};

static const Entry rows[] = {
    {ATTR_MaxRunning, MODE_WRITABLE, ENTRY_CACHED, .show = show_max_running,
     .store = store_max_running},
    {"progress", MODE_READ_ONLY, ENTRY_CACHED | ENTRY_UNSIZED, .show = batch_show_progress},
    {"summary", MODE_READ_ONLY, ENTRY_CACHED, .source = &batch_summary},
    {"ctl", MODE_WRITABLE, ENTRY_FRESH, .input = &orders_input},
    {"jobs", MODE_DIRECTORY, ENTRY_CACHED, .directory = &links},
    {0},
};

static bool batch_exists(const Call *call)
{
    return batch_labelled(call->sched, call->node->name) != NULL;
}

bool batch_max_running_is_news(Node *directory)
{
    const Batch *batch = batch_labelled(directory->tree->sched, directory->name);
    gint64 most = batch ? batch_max_running(batch) : 0;
    gint64 *known = directory->data = directory->data ?: g_new0(gint64, 1);
    bool is_news = *known != most;

    *known = most;
    return is_news;
}

static int show_link(const Call *call, GString *out, GError **error)
{
    const Batch *batch = batch_lookup(call->sched, call->caller.user, call->node->name);

    if (!batch)
        return refuse_gone(error);
    g_string_append(out, batch_label(batch));
    return 0;
}

static int find_batch(const Call *call, const char *name, Node **node, GError **error)
{
    static const Directory directory = {.rows = rows};
    static const Entry entry = {NULL,
                                MODE_DIRECTORY,
                                ENTRY_EVICTABLE,
                                .present = batch_exists,
                                .directory = &directory,
                                .free_data = g_free};
    /* Where it leads depends on who asks. */
    static const Entry link = {NULL, MODE_LINK, ENTRY_FRESH, .show = show_link};
    const Batch *batch = batch_lookup(call->sched, call->caller.user, name);

    if (!batch)
        return refuse_with_cure(error, ENOENT, "`ls batches` lists them",
                                "there is no batch \"%.200s\"", name);
    *node = node_get(call->node, strcmp(name, batch_label(batch)) == 0 ? &entry : &link,
                     JOB_ID_NONE, name);
    if ((*node)->entry == &entry && !(*node)->data)
        batch_max_running_is_news(*node);
    return 0;
}

static void list_batches(const Call *call, GPtrArray *names)
{
    g_ptr_array_extend_and_steal(names, batch_labels(call->sched));
}

const Directory batches_directory = {
    .find = find_batch, .list = list_batches, .has_directories = true};
