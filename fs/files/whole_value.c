/* A job's `command` and `env`: streams in which all that one open has written is one value.
 * Each write stores the whole lines so far. While these only repeat what the file reads, nothing is
 * stored, so that writing it back line by line never passes through a shorter value. */
#include "conf/backport.h"
#include "conf/refusal.h"
#include "conf/text.h"
#include "fs/files/root.h"

typedef struct WholeValue WholeValue;

typedef struct {
    gsize size_max;
    int (*store)(const WholeValue *value, const Call *call, gsize size, GError **error);
} WholeValueKind;

struct WholeValue {
    const WholeValueKind *kind;
    bool appends;
    GString *shown; /* before the first write, as are `context` and `environment` */
    Context *context;
    char **environment;
    gsize environment_bytes;
    GString *typed;
    gsize stored;
    char separator; /* NUL once one has been seen, as `env -0` writes */
};

static WholeValue *whole_value_new(const WholeValueKind *kind, const Input *input, const Call *call)
{
    WholeValue *value = g_new(WholeValue, 1);

    *value = (WholeValue){.kind = kind,
                          .appends = input->handle->flags & O_APPEND,
                          .shown = g_string_new(NULL),
                          .context = context_ref((Context *)job_context(call->job)),
                          .environment = job_environment(call->job),
                          .typed = g_string_new(NULL),
                          .separator = '\n'};
    for (char **each = value->environment; *each; each++)
        value->environment_bytes += strlen(*each);
    call->node->entry->show(call, value->shown, NULL);
    return value;
}

static void whole_value_free(gpointer data)
{
    WholeValue *value = data;

    g_string_free(value->shown, TRUE);
    g_string_free(value->typed, TRUE);
    context_unref(value->context);
    g_strfreev(value->environment);
    g_free(value);
}

static gsize ended_size(const WholeValue *value)
{
    const char *last = memrchr(value->typed->str, value->separator, value->typed->len);

    return last ? (gsize)(last + 1 - value->typed->str) : 0;
}

static bool only_repeats(const WholeValue *value, gsize size)
{
    return !value->appends && size <= value->shown->len &&
           memcmp(value->typed->str, value->shown->str, size) == 0;
}

static int store(WholeValue *value, const Call *call, gsize size, GError **error)
{
    if (size <= value->stored)
        return 0;

    int result = call_begin(call, error);
    if (result < 0)
        return result;
    value->stored = size;
    return sched_finish(call->sched, value->kind->store(value, call, size, error), error);
}

static int write_whole_value(const WholeValueKind *kind, Input *input, const Call *call,
                             const char *text, gsize size, GError **error)
{
    if (!input->state)
        input->state = whole_value_new(kind, input, call);

    WholeValue *value = input->state;
    int result = 0;

    g_string_append_len(value->typed, text, (gssize)size);
    if (memchr(text, '\0', size))
        value->separator = '\0';
    if (value->typed->len > kind->size_max)
        result = refuse(error, EFBIG, "%s is at most %zu bytes", call->node->name, kind->size_max);
    else if (!only_repeats(value, ended_size(value)))
        result = store(value, call, ended_size(value), error);
    input->state_bytes = value->typed->allocated_len + value->shown->len + value->environment_bytes;
    input->broken = result < 0;
    return result;
}

static int close_whole_value(Input *input, const Call *call, GError **error)
{
    WholeValue *value = input->state;
    gsize size = value->typed->len;

    if (ended_size(value) < size && input_was_cut(input))
        return input_refuse_tail(input, value->typed->str + ended_size(value), error);
    if (size + 1 >= value->shown->len && only_repeats(value, size))
        return 0;
    return store(value, call, size, error);
}

/* The first `size` bytes, without the marks of another system's editor. */
static GString *plain_lines(const WholeValue *value, gsize size)
{
    g_autofree char *typed = g_strndup(value->typed->str, size);
    GString *lines = g_string_new(text_after_mark(typed));

    string_replace(lines, "\r\n", "\n");
    return lines;
}

int command_show(const Call *call, GString *out, GError **error G_GNUC_UNUSED)
{
    g_autofree char *command = job_command(call->job);

    for (char *at = command; *at;) {
        size_t length = strcspn(at, "\n\t");
        g_autofree char *run = g_strndup(at, length);
        if (call_is_owners(call))
            g_string_append(out, run);
        else
            text_append_safe(out, run);
        at += length;
        if (*at)
            g_string_append_c(out, *at++);
    }
    if (*command)
        g_string_append_c(out, '\n');
    return 0;
}

static int store_command(const WholeValue *value, const Call *call, gsize size, GError **error)
{
    if (value->separator == '\0')
        return refuse(error, EINVAL, "a command cannot hold a NUL byte");

    g_autoptr(GString) command = plain_lines(value, size);
    if (value->appends)
        g_string_prepend(command, value->shown->str);
    if (g_str_has_suffix(command->str, "\n"))
        g_string_truncate(command, command->len - 1);
    return job_command_write(call->sched, call->caller.user, call->job, command->str, error);
}

static int write_command(Input *input, const Call *call, const char *text, gsize size,
                         GError **error)
{
    static const WholeValueKind kind = {JOB_VALUE_MAX, store_command};

    return write_whole_value(&kind, input, call, text, size, error);
}

const InputOps command_input = {.raw = true,
                                .write = write_command,
                                .close = close_whole_value,
                                .free_state = whole_value_free};

int environment_show(const Call *call, GString *out, GError **error G_GNUC_UNUSED)
{
    g_auto(GStrv) environment = job_environment(call->job);

    for (char **each = environment; *each; each++)
        text_append_line(out, "", *each);
    return 0;
}

/* What each line of the file stood for. For a variable that the slot or the executor adds, that is
 * nothing: it is not the job's own, and stays free to change. */
static GHashTable *meanings_of_lines(const WholeValue *value)
{
    GHashTable *meanings = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);

    for (char **each = value->environment; *each; each++)
        g_hash_table_insert(meanings, text_safe(*each), "");
    for (char **each = value->context->environment; *each; each++)
        g_hash_table_insert(meanings, text_safe(*each), *each);
    return meanings;
}

static void add_typed_variables(const WholeValue *value, gsize size, GPtrArray *variables)
{
    const char *typed = value->typed->str;

    if (value->separator == '\0') {
        for (const char *each = typed; each < typed + size; each += strlen(each) + 1)
            g_ptr_array_add(variables, g_strdup(each));
        return;
    }

    g_autoptr(GHashTable) meanings = meanings_of_lines(value);
    g_autoptr(GString) text = plain_lines(value, size);
    g_auto(GStrv) lines = g_strsplit(text->str, "\n", -1);
    for (char **line = lines; *line; line++) {
        const char *meaning = g_hash_table_lookup(meanings, *line);
        g_ptr_array_add(variables, g_strdup(meaning ? meaning : *line));
    }
}

/* A later value of a variable takes the place of an earlier one. `merged` borrows its strings. */
static int merge_variables(const GPtrArray *variables, GPtrArray *merged, GError **error)
{
    g_autoptr(GHashTable) places = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);

    for (guint i = 0; i < variables->len; i++) {
        char *variable = variables->pdata[i];
        size_t length = strcspn(variable, "=");
        if (*variable == '\0')
            continue;
        if (length == 0 || variable[length] != '=')
            return refuse_with_cure(error, EINVAL, "for values of several lines, use `env -0`",
                                    "\"%.100s\" is not of the form NAME=value", variable);

        char *name = g_strndup(variable, length);
        guint place = GPOINTER_TO_UINT(g_hash_table_lookup(places, name));
        if (place == 0) {
            g_ptr_array_add(merged, variable);
            place = merged->len;
        }
        merged->pdata[place - 1] = variable;
        g_hash_table_insert(places, name, GUINT_TO_POINTER(place));
    }
    g_ptr_array_add(merged, NULL);
    return 0;
}

static int store_environment(const WholeValue *value, const Call *call, gsize size, GError **error)
{
    g_autoptr(GPtrArray) variables = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GPtrArray) merged = g_ptr_array_new();

    for (char **each = value->context->environment; value->appends && *each; each++)
        g_ptr_array_add(variables, g_strdup(*each));
    add_typed_variables(value, size, variables);

    int result = merge_variables(variables, merged, error);
    if (result < 0)
        return result;
    return job_environment_write(call->sched, call->caller.user, call->job,
                                 (const char *const *)merged->pdata, error);
}

static int write_environment(Input *input, const Call *call, const char *text, gsize size,
                             GError **error)
{
    static const WholeValueKind kind = {(gsize)JOB_ENVIRONMENT_MAX, store_environment};

    return write_whole_value(&kind, input, call, text, size, error);
}

const InputOps environment_input = {.raw = true,
                                    .write = write_environment,
                                    .close = close_whole_value,
                                    .free_state = whole_value_free};
