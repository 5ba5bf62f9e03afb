/* The files through which the daemon and the bundles share a queue of tasks. Each has one writer,
 * since appends from several hosts can overwrite each other.
 *
 *   FIRST.tasks  tasks from that index on, as a GVariant; FIRST.sh has the same for loop.sh
 *   claims/INDEX a symlink to the number of the bundle that took the task, or to none/INDEX if the
 *                daemon took it back. Only one can make it, so no task runs twice.
 *   N.orders     to bundle N, a line each: INDEX and then `signal SIGNAL`, `stop SIGNAL SECONDS`,
 *                `suspend 1|0` or `limit MIB AT_LIMIT`
 *   N.journal    from bundle N, a line each: INDEX and then
 *                  start DATE_US IS_KEPT HOST
 *                  usage USAGE
 *                  paused USAGE LIMIT_MIB
 *                  end USAGE CAUSE CODE SIGNAL HOLD_CODE ERRNO DATE_US ESCAPED_MESSAGE
 *                  log STATUS LOG   (wrapper.sh's, with LOG_NEWLINE between its lines)
 *                  oom              (in place of those two: the bundle's cgroup lost a process)
 *                  leave            (it takes no more tasks)
 */
#pragma once

#include "exec/exec.h"

/* A node's jobfs may be of another release. Change this with any of the above. */
#define BUNDLE_FORMAT "2"
#define LOG_NEWLINE '\037'
/* Words, variables, variables for which the node's own come first, directory, the three streams,
 * UsesBash, AppendOutput, and the limits. */
#define TASK_FIELDS "(^aay^aay^aay^ay^ay^ay^aybbxi)"
#define TASKS_TYPE G_VARIANT_TYPE("a(aayaayaayayayayaybbxi)")

/* The order of USAGE. */
#define USAGE_FIGURES(usage)                                                                       \
    {                                                                                              \
        &(usage)->memory_kib, &(usage)->peak_memory_kib, &(usage)->peak_image_kib,                 \
            &(usage)->peak_resident_kib, &(usage)->peak_proportional_kib, &(usage)->peak_disk_kib, \
            &(usage)->user_cpu_us, &(usage)->system_cpu_us                                         \
    }

/* Only the engine can tell whether that was for memory, and only at the bundle's end. So a bundle
 * leaves after such a task. */
static inline bool outcome_is_kill(const Outcome *outcome)
{
    return outcome->cause == END_EXITED && (outcome->exit_signal == 9 || outcome->exit_code == 137);
}

static inline gint64 take_integer(char **text)
{
    return g_ascii_strtoll(*text, text, 10);
}

/* Passes over the word if it comes next. */
static inline bool take_verb(char **text, const char *verb)
{
    if (**text != ' ' || !g_str_has_prefix(*text + 1, verb))
        return false;
    *text += 1 + strlen(verb);
    return true;
}
