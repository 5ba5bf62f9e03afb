#include "sched/why/process.h"

#include "exec/environment.h"
#include "exec/keeper/command.h"
#include "sched/core/edit.h"
#include "sched/why/cpus.h"
#include "sched/why/say.h"

void process_explain_environment(const Job *job, GString *out)
{
    g_autofree char *command = job_command(job);
    g_autofree char *file = job_file(job, "env");
    const char *warning = ad_string(job->ad, ATTR_RunWarning);

    /* No variable explains a signal, a broken script, or a command that only fails. */
    if (!program_is_shell(ad_string(job->ad, NOTE_WRITER)) || job_expr(job, ATTR_ExitSignal) ||
        job_int(job, ATTR_ExitCode) > 128 || (warning && strstr(warning, "carriage return")) ||
        g_regex_match_simple("\\A((echo|sleep|true)\\b(>&2|[^$`;&|\\n])*+(;|&&|\\n)\\s*+)*+"
                             "(false|exit \\d+)\\z",
                             command, 0, 0))
        return;
    say(out, "A shell's built-in command wrote this job, so it got the environment that the shell");
    say(out, "was started with, and missed any later export or conda activate.");
    say_command(out, "If it needs those, give it your present environment before you rerun it:",
                g_strconcat("env -0 > ", file, NULL));
    say(out, "For later jobs, put this in ~/.bashrc or ~/.zshrc: eval \"$(jobfs shell-init)\"");
}

void process_warn(const Job *job, GString *out)
{
    const char *killed = ad_string(job->ad, ATTR_KilledProcesses);
    const char *warning = ad_string(job->ad, ATTR_RunWarning);
    g_autofree char *command = job_command(job);
    const char *directive = command_find_directive(command);
    g_autoptr(GArray) attempts = job_earlier_attempts(job);

    cpus_warn(job, out);
    if (killed) {
        say(out, "Warning: jobfs killed what its main process left running: %s.", killed);
        say(out, "Their output may be cut short. Have the job wait for them, or raise "
                 "policy.linger_time.");
    }
    for (guint i = 0; i < attempts->len; i++) {
        guint32 attempt = g_array_index(attempts, guint32, i);
        g_autofree char *path = job_earlier_output(job_sched(job), job, STREAM_ERR, attempt);
        g_autofree char *name = g_strdup_printf("stderr.%u", attempt);
        g_autofree char *file = job_file(job, name);

        if (path && job->state != JOB_COMPLETED) {
            say_command(
                out, "To see the errors of an earlier attempt:", g_strconcat("cat ", file, NULL));
            break;
        }
    }
    if (warning)
        say(out, "Warning: %s.", warning);
    if (directive)
        say(out, "Warning: " DIRECTIVE_WARNING ".", directive);
}
