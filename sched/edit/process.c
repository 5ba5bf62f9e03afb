/* What a job runs, and with what: its command, environment, limits and output. */
#include "conf/arguments.h"
#include "conf/backport.h"
#include "conf/text.h"
#include "exec/transfer.h"
#include "sched/core/edit.h"
#include "sched/core/events.h"
#include "sched/core/quota.h"
#include "sched/core/shared.h"
#include "sched/edit/write.h"
#include "sched/run/run.h"

int job_command_write(Sched *sched, uid_t user, Job *job, const char *text, GError **error)
{
    g_autoptr(GString) script = g_string_new(text_after_mark(text));
    g_autofree char *current =
        job_expr(job, ATTR_Arguments) || job->listed ? job_command(job) : NULL;
    int result = write_begin(sched, user, job, error);

    /* A carriage return would become part of each line's last word. */
    string_replace(script, "\r\n", "\n");
    if (g_str_has_suffix(script->str, "\n") || g_str_has_suffix(script->str, "\r"))
        g_string_truncate(script, script->len - 1);
    if (result < 0 || g_strcmp0(text, current) == 0 || g_strcmp0(script->str, current) == 0)
        return result;
    if (script->len > JOB_VALUE_MAX)
        return refuse_with_cure(error, EFBIG, "put it in a file, and run that",
                                "a command is at most %d bytes", JOB_VALUE_MAX);

    g_autofree char *interpreter = command_interpreter(script->str);
    if (!interpreter)
        return refuse_with_cure(error, EINVAL, "put it in a file, and run that",
                                "a #! line here may name only a shell or python, with no options");

    g_autofree char *arguments = arguments_join((const char *[]){"-c", script->str, NULL});
    g_autoptr(Expr) arguments_expr = expr_new_string(arguments);
    g_autoptr(Expr) program_expr = expr_new_string(interpreter);
    result = rights_check(user, job, "the command", NULL, error);
    if (result == 0)
        result = write_check_at_rest(job, "the command", error);
    if (result == 0)
        result = write_expr(user, job, ATTR_Arguments, arguments_expr, error);
    if (result == 0 && !expr_equal(program_expr, ad_get(job->ad, ATTR_Cmd)))
        result = write_expr(user, job, ATTR_Cmd, program_expr, error);
    if (result == 0 && !g_str_has_prefix(script->str, "#!") && !job_expr(job, ATTR_UsesBash))
        job_set_bool(job, ATTR_UsesBash, true);
    return result;
}

/* Takes over both. */
static char **overlay(char **environment, char **added)
{
    for (char **entry = added; entry && *entry; entry++) {
        g_auto(GStrv) parts = g_strsplit(*entry, "=", 2);
        environment = g_environ_setenv(environment, parts[0], parts[1], TRUE);
    }
    g_strfreev(added);
    return environment;
}

static char **added_environment(const Job *job)
{
    Executor *executor = run_executor(job);
    bool has_run = job->claim || job_state_is_finished(job->state);
    RunId run = {job->id, (guint32)job_int(job, ATTR_NumJobMatches) + !has_run};

    if (!executor->ops->own_environment)
        return run_environment(job);
    return overlay(run_environment(job), executor->ops->own_environment(executor, run, job->ad));
}

char **job_environment(const Job *job)
{
    return overlay(g_strdupv(job_context(job)->environment), added_environment(job));
}

/* What jobfs adds was read from the same file, and is not the user's to keep. */
static GPtrArray *without_additions(const Job *job, const char *const *environment)
{
    g_auto(GStrv) added = added_environment(job);
    GPtrArray *kept = g_ptr_array_new();

    for (; *environment; environment++)
        if (!g_strv_contains((const char *const *)added, *environment))
            g_ptr_array_add(kept, (gpointer)*environment);
    g_ptr_array_add(kept, NULL);
    return kept;
}

static int check_environment(const char *const *environment, GError **error)
{
    int total = 0;

    for (; *environment; environment++) {
        if (**environment == '=' || !strchr(*environment, '='))
            return refuse(error, EINVAL, "env: \"%.100s\" is not NAME=value", *environment);
        total += (int)strnlen(*environment, JOB_ENVIRONMENT_MAX) + 1;
        if (total > JOB_ENVIRONMENT_MAX)
            return refuse(error, EFBIG, "env: an environment is at most %d bytes",
                          JOB_ENVIRONMENT_MAX);
    }
    return 0;
}

int job_environment_write(Sched *sched, uid_t user, Job *job, const char *const *environment,
                          GError **error)
{
    g_auto(GStrv) current = job_environment(job);
    int result = write_begin(sched, user, job, error);

    if (result < 0 || g_strv_equal((const char *const *)current, environment))
        return result;
    result = rights_check(user, job, "the environment", NULL, error);
    if (result == 0)
        result = check_environment(environment, error);
    if (result == 0)
        result = write_check_at_rest(job, "the environment", error);
    if (result < 0)
        return result;

    g_autoptr(GPtrArray) kept = without_additions(job, environment);
    g_autoptr(Context) context =
        context_with_environment(job_context(job), (const char *const *)kept->pdata);
    gssize old_bytes = shared_bytes(job->context);
    job_touch(job);
    shared_release(sched, job->context);
    job->context = shared_from_context(sched, context);
    if (job_expr(job, NOTE_WRITER))
        job_set_string(job, NOTE_WRITER, "");
    given_note_environment(job);
    if (job->state != JOB_DRAFT)
        events_add(job, "edited", "env");
    return shared_bytes(job->context) > old_bytes ? quota_check(job, 0, error) : 0;
}

void job_print_limits(const Job *job, GString *out)
{
    context_print_limits(job_context(job), out);
    if (run_is_current(job))
        job->run->executor->ops->print_limits(job->run->executor, job->run->id, out);
    else if (job_expr(job, ATTR_MemoryProvisioned))
        g_string_append_printf(out, "last_memory_limit_mib %" G_GINT64_FORMAT "\n",
                               job_limit_mib(job));
}

char *job_output_path(Sched *sched, const Job *job, Stream stream)
{
    g_autofree char *named =
        transfer_stream_path(job->ad, stream == STREAM_OUT ? ATTR_Out : ATTR_Err);

    if (!named)
        return sched->executor->ops->kept_output(sched->executor, job->id, stream, job->owner->uid);
    return path_from(ad_string(job->ad, ATTR_Iwd), named);
}

char *job_earlier_output(Sched *sched, const Job *job, Stream stream, guint32 attempt)
{
    const ExecOps *ops = sched->executor->ops;

    return ops->earlier_output
               ? ops->earlier_output(sched->executor, (RunId){job->id, attempt}, stream)
               : NULL;
}

GArray *job_earlier_attempts(const Job *job)
{
    GArray *attempts = g_array_new(FALSE, FALSE, sizeof(guint32));
    guint32 latest = (guint32)job_int(job, ATTR_NumJobMatches);

    for (guint32 attempt = 1; attempt < latest;
         attempt = MAX(attempt + 1, latest - MIN(latest, EARLIER_ATTEMPTS)))
        g_array_append_val(attempts, attempt);
    return attempts;
}
