#include "fs/tree/input.h"

#include <unistd.h>

#include "conf/refusal.h"
#include "conf/text.h"
#include "exec/environment.h"
#include "fs/tree/terminals.h"
#include "fs/tree/tree.h"

#define INTERRUPTION_CHECK_MS 50
/* Nobody waits for a close, so the next command would overtake it. Most take far less than this. */
#define CLOSE_PATIENCE_US 50000

static const InputOps *ops_of(const Input *input)
{
    return input->handle->node->entry->input;
}

Input *input_new(Handle *handle, pid_t writer)
{
    Input *input = g_new(Input, 1);
    Caller caller = {handle->opener.user, handle->opener.group, writer};

    *input = (Input){.handle = handle, .partial = g_string_new(NULL), .added = g_string_new(NULL)};
    /* Not at open, because a shell opens the file before it starts the writer. */
    if (ops_of(input)->reads_ids) {
        tree_capture_origin(handle->tree, caller, &input->origin);
        input->session = terminal_session_of_program(writer, input->origin.program);
    }
    return input;
}

void input_follow_writer(Input *input, pid_t writer)
{
    const Handle *handle = input->handle;
    g_auto(Origin) earlier = {0};

    if (!ops_of(input)->follows_writer)
        return;
    earlier = input->origin;
    tree_capture_origin(handle->tree, (Caller){handle->opener.user, handle->opener.group, writer},
                        &input->origin);
    /* A program that the shell has started knew its environment better. */
    if (program_is_shell(input->origin.program) && !program_is_shell(earlier.program)) {
        Context *context = input->origin.context;
        char *program = input->origin.program;

        input->origin.context = earlier.context;
        input->origin.program = earlier.program;
        earlier.context = context;
        earlier.program = program;
    }
}

void input_free(Input *input)
{
    g_clear_handle_id(&input->interruption_timer, g_source_remove);
    if (input->state)
        ops_of(input)->free_state(input->state);
    if (input->origin.context)
        origin_clear(&input->origin);
    g_string_free(input->partial, TRUE);
    g_string_free(input->added, TRUE);
    g_free(input->culprit);
    g_free(input);
}

gsize input_bytes(const Input *input)
{
    gsize bytes = input->state_bytes + input->partial->allocated_len + input->added->allocated_len;

    for (char **each = input->origin.context ? input->origin.context->environment : NULL;
         each && *each; each++)
        bytes += strlen(*each);
    return bytes + (input->handle->parked.request ? input->handle->parked.size : 0);
}

void input_add_job(Input *input, JobId id)
{
    input->newest = id;
    if ((input->handle->flags & O_ACCMODE) == O_RDWR)
        g_string_append_c(g_string_append(input->added, job_id_text(id).text), '\n');
}

void input_blame(Input *input, const char *text)
{
    g_free(input->culprit);
    input->culprit = g_strdup(text);
}

bool input_was_cut(const Input *input)
{
    return input->received % INPUT_BLOCK == 0;
}

int input_refuse_tail(Input *input, const char *tail, GError **error)
{
    input_blame(input, tail);
    return refuse_with_cure(error, EINVAL, "write that line again, with a newline at its end",
                            "the input stopped in mid-line after %" G_GUINT64_FORMAT
                            " bytes, as if its writer was cut off, so the last line was dropped",
                            input->received);
}

char *input_next_line(const char **text)
{
    if (!**text)
        return NULL;

    const char *line = text_after_mark(*text);
    size_t length = strcspn(line, "\n");
    *text = line + length + (line[length] == '\n');
    return g_strndup(line, length - (length && line[length - 1] == '\r'));
}

int input_each_line(Input *input, const Call *call, const char *text, InputLine apply,
                    GError **error)
{
    int result = call_begin(call, error);

    if (result < 0)
        return result;
    while (result == 0 && *text) {
        g_autofree char *line = input_next_line(&text);
        result = apply(input, call, line, error);
        if (result < 0)
            input_blame(input, line);
    }
    return sched_finish(call->sched, result, error);
}

static void publish_jobs(Input *input)
{
    Handle *handle = input->handle;

    if (input->newest == JOB_ID_NONE)
        return;
    terminal_note_job(handle->tree, handle->opener.user, input->session, input->newest);
    g_string_erase(handle->text, 0, handle->position - handle->start);
    handle->start = handle->position;
    g_string_append_len(handle->text, input->added->str, (gssize)input->added->len);
}

/* `text` is what a refusal quotes if nothing else has been blamed. */
static int conclude(Input *input, int result, const char *text, gsize size, const GError *error)
{
    const Handle *handle = input->handle;

    if (result == INPUT_PARKED)
        return result;

    g_autofree char *culprit = g_steal_pointer(&input->culprit);
    g_clear_handle_id(&input->interruption_timer, g_source_remove);
    if (result == 0) {
        publish_jobs(input);
    } else {
        /* The other half of a line that was refused must not be taken for a whole one. */
        input->broken |= input->mid_line;
        tree_report(handle->node, NULL, handle->opener.user, culprit ? culprit : text,
                    culprit ? strlen(culprit) : size, error);
    }
    input->newest = JOB_ID_NONE;
    g_string_truncate(input->added, 0);
    return result;
}

static int check_lines(const GString *text, GError **error)
{
    if (strlen(text->str) != text->len)
        return refuse(error, EINVAL, "a line cannot hold a NUL byte");
    for (const char *line = text->str; *line;) {
        size_t length = strcspn(line, "\n");
        if (length > INPUT_LINE_MAX)
            return refuse(error, EFBIG, "a line is at most %d bytes", INPUT_LINE_MAX);
        line += length + (line[length] == '\n');
    }
    return 0;
}

static int write_lines(Input *input, const Call *call, const char *text, gsize size, GError **error)
{
    GString *partial = input->partial;

    input->mid_line = partial->len > 0 || (size > 0 && text[size - 1] != '\n');
    g_string_append_len(partial, text, (gssize)size);

    int result = check_lines(partial, error);
    if (result < 0) {
        g_string_truncate(partial, 0);
        return result;
    }

    const char *last = strrchr(partial->str, '\n');
    if (!last)
        return 0;

    gsize length = (gsize)(last + 1 - partial->str);
    g_autofree char *lines = g_strndup(partial->str, length);
    g_string_erase(partial, 0, (gssize)length);
    return ops_of(input)->write(input, call, lines, length, error);
}

int input_write(Input *input, const Call *call, const char *text, gsize size)
{
    g_autoptr(GError) error = NULL;

    if (input->broken)
        return -EINVAL;
    input->received += size;

    int result = handle_check_room(input->handle, size, &error);
    if (result < 0)
        input->broken = true;
    else if (ops_of(input)->raw)
        result = ops_of(input)->write(input, call, text, size, &error);
    else
        result = write_lines(input, call, text, size, &error);
    return conclude(input, result, text, size, error);
}

static int write_tail(Input *input, const Call *call, GError **error)
{
    if (input->partial->len == 0)
        return 0;
    if (input_was_cut(input))
        return input_refuse_tail(input, input->partial->str, error);
    return write_lines(input, call, "\n", 1, error);
}

static int close_stage(Input *input)
{
    g_autoptr(GError) error = NULL;
    const InputOps *ops = ops_of(input);
    Call call;
    int result = 0;

    input->stage++;
    if (handle_call(input->handle, &call) < 0)
        return -ENOENT;
    if (input->stage == INPUT_ENDING)
        result = write_tail(input, &call, &error);
    else if (ops->close)
        result = ops->close(input, &call, &error);
    return conclude(input, result, NULL, 0, error);
}

int input_close(Input *input)
{
    int result = 0;

    while (result == 0 && !input->broken && input->stage != INPUT_CLOSED)
        result = close_stage(input);
    return result;
}

/* Even a killed writer waits for its answer, and a FIFO may never give one. */
static gboolean check_interruption(void *data)
{
    const Input *input = data;

    if (fuse_req_interrupted(input->handle->parked.request))
        ops_of(input)->interrupt(input->state);
    return G_SOURCE_CONTINUE;
}

int input_await(Input *input, Worker *worker)
{
    if (input->stage != INPUT_OPEN)
        return worker_wait(worker, CLOSE_PATIENCE_US) ? 0 : INPUT_PARKED;
    input->interruption_timer = g_timeout_add(INTERRUPTION_CHECK_MS, check_interruption, input);
    return INPUT_PARKED;
}

/* Another file's ENOENT would read as if the one that is written were missing. */
int input_refuse_reading(GError *failure, GError **error)
{
    int code = failure->code;

    if (code != EFBIG && code != EDQUOT && code != EACCES)
        code = code == ECANCELED ? EINTR : EINVAL;
    failure->code = code;
    g_propagate_error(error, failure);
    return -code;
}

void input_resume(Input *input, int result, const GError *error)
{
    Handle *handle = input->handle;

    conclude(input, result, NULL, 0, error);
    if (input->stage != INPUT_OPEN) {
        if (result < 0 || input_close(input) != INPUT_PARKED)
            handle_free(handle);
    } else if (result < 0) {
        fuse_reply_err(handle_unpark(handle), -result);
    } else {
        fuse_reply_write(handle_unpark(handle), handle->parked.size);
    }
}
