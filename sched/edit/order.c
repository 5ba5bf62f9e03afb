#include "sched/edit/order.h"

#include "conf/text.h"
#include "sched/core/edit.h"
#include "sched/core/events.h"
#include "sched/core/hooks.h"
#include "sched/core/index.h"
#include "sched/core/placement.h"
#include "sched/core/quota.h"
#include "sched/core/signals.h"
#include "sched/core/state.h"
#include "sched/edit/admit.h"
#include "sched/edit/array.h"
#include "sched/match/claim.h"
#include "sched/match/parked.h"
#include "sched/policy/after.h"
#include "sched/policy/memory.h"
#include "sched/policy/request.h"
#include "sched/run/run.h"

#define REASON_MAX 1000
#define FREE_LOG_BYTES 4096

typedef enum {
    TAKES_NOTHING,
    TAKES_REASON,
    TAKES_SIGNAL,
} Takes;

struct Verb {
    const char *word;
    const char *done; /* for "it cannot be held" */
    JobEvent event;
    Takes takes;
    int (*check)(const Job *job, GError **error);
};

static int check_command(const Job *job, GError **error)
{
    if (job_expr(job, ATTR_Cmd))
        return job->state == JOB_DRAFT ? admit_check_directory(job, error) : 0;

    g_autofree char *cure = job_echo(job, "YOUR COMMAND", "command");
    return refuse_with_cure(error, EINVAL, cure, "job %s has no command",
                            job_id_text(job->id).text);
}

static int check_rerun(const Job *job, GError **error)
{
    int result = check_command(job, error);

    if (result == 0 && job_state_is_finished(job->state))
        result = admit_check_quota(job->owner, false, error);
    return result;
}

static int check_release(const Job *job, GError **error)
{
    int result = job_is_dag(job) ? 0 : memory_check_release(job, error);

    return result < 0 ? result : after_check_release(job, error);
}

static int check_continue(const Job *job, GError **error)
{
    if (!job_flag(job, NOTE_MEMORY_SUSPENDED))
        return 0;

    g_autofree char *cure = memory_cure(job);
    return refuse_with_cure(error, EBUSY, cure, "job %s has no memory to continue with",
                            job_id_text(job->id).text);
}

static int check_park(const Job *job, GError **error)
{
    Sched *sched = job_sched(job);
    const char *reason = sched->executor->ops->facts(sched->executor)->parking_reason;
    g_autofree char *suspend = job_echo(job, "suspend", "ctl");
    g_autofree char *hold = job_echo(job, "hold", "ctl");
    g_autofree char *cure = g_strdup_printf(
        "to stop it and keep its memory: %s; to give up this run: %s", suspend, hold);
    JobIdText id = job_id_text(job->id);

    if (job_is_dag(job))
        return refuse_with_cure(error, EBUSY, "suspend it, and park the jobs of its nodes",
                                "job %s is a DAG, which has no process of its own", id.text);
    if (placement_of(job)->is_remote)
        return refuse_with_cure(error, EBUSY, cure,
                                "job %s runs in a pool, where jobs cannot be parked", id.text);
    if (!park_is_in_force(sched) && !park_cause(job))
        return refuse_with_cure(error, EBUSY, cure, "job %s cannot be parked here: %s", id.text,
                                reason ?: "there is neither swap nor criu");
    return 0;
}

static const Verb verbs[] = {
    {"submit", "submitted", EVENT_SUBMIT, TAKES_NOTHING, check_command},
    {"hold", "held", EVENT_HOLD, TAKES_REASON, check_command},
    {"release", "released", EVENT_RELEASE, TAKES_NOTHING, check_release},
    {"remove", "removed", EVENT_REMOVE, TAKES_REASON, NULL},
    {"evict", "evicted", EVENT_EVICT, TAKES_REASON, NULL},
    {"suspend", "suspended", EVENT_SUSPEND, TAKES_NOTHING, NULL},
    {"park", "parked", EVENT_SUSPEND, TAKES_NOTHING, check_park},
    {"continue", "continued", EVENT_CONTINUE, TAKES_NOTHING, check_continue},
    {"signal", "signalled", EVENT_SIGNAL, TAKES_SIGNAL, NULL},
    {"rerun", "rerun", EVENT_RERUN, TAKES_NOTHING, check_rerun},
};

const Verb *verb_find(const char *word)
{
    for (guint i = 0; i < G_N_ELEMENTS(verbs); i++)
        if (g_ascii_strcasecmp(word, verbs[i].word) == 0)
            return &verbs[i];
    return NULL;
}

int verb_refuse(const char *word, GError **error)
{
    g_autoptr(GString) cure = g_string_new(NULL);
    Nearest nearest = {.typed = word};

    for (guint i = 0; i < G_N_ELEMENTS(verbs); i++) {
        nearest_offer(&nearest, verbs[i].word);
        g_string_append_printf(cure, i ? ", %s" : "the verbs are %s", verbs[i].word);
    }
    if (nearest.best)
        g_string_printf(cure, "did you mean %s?", nearest.best);
    return refuse_with_cure(error, EINVAL, cure->str, "\"%.100s\" is no verb", word);
}

bool verb_needs_argument(const Verb *verb)
{
    return verb->takes == TAKES_SIGNAL;
}

int verb_check_argument(const Verb *verb, const char *argument, GError **error)
{
    int signal;

    if (verb->takes == TAKES_SIGNAL && !signal_parse_with_target(argument, &signal))
        return refuse_with_cure(error, EINVAL, "name one, as in: signal USR1",
                                "\"%.100s\" is no signal", argument);
    if (verb->takes == TAKES_NOTHING && *argument)
        return refuse_with_cure(error, EINVAL, "write the verb alone",
                                "%s takes nothing after it, but got \"%.100s\"", verb->word,
                                argument);
    if (strlen(argument) > REASON_MAX)
        return refuse(error, EFBIG, "a reason is at most %d bytes", REASON_MAX);
    return 0;
}

static int refuse_in_state(const Job *job, const char *wanted, GError **error)
{
    static const char *const ways_on[JOB_STATE_COUNT] = {
        [JOB_DRAFT] = "submit",    [JOB_SUSPENDED] = "continue", [JOB_HELD] = "release",
        [JOB_COMPLETED] = "rerun", [JOB_FAILED] = "rerun",       [JOB_REMOVED] = "rerun",
        [JOB_RUNNING] = "evict",
    };
    const char *verb = ways_on[job->state];
    g_autofree char *command = verb ? job_echo(job, verb, "ctl") : job_file(job, "why");
    g_autofree char *cure =
        verb ? g_strdup_printf("to %s it: %s", verb, command) : g_strconcat("see ", command, NULL);

    return refuse_with_cure(error, EBUSY, cure, "job %s is %s, so it cannot be %s",
                            job_id_text(job->id).text, job_state_name(job->state), wanted);
}

static int send_signal(Job *job, const char *argument, GError **error)
{
    int signal;

    if (!job_is_active(job) || !signal_parse_with_target(argument, &signal))
        return refuse_in_state(job, "signalled", error);
    job_touch(job);
    events_add(job, "signalled", signal_name(signal).text);
    run_queue_signal(job, signal);
    return 0;
}

static void follow_up(Job *job, JobEvent event)
{
    /* A person has looked at it, so the bounds on loops start afresh. */
    if (event == EVENT_RELEASE) {
        job_unset(job, NOTE_EVICTIONS);
        job_unset(job, NOTE_AUTO_RELEASES);
    } else if (event == EVENT_RERUN) {
        request_forget_guess(job);
        after_rearm(job);
    }
    job_sched(job)->hooks->after_order(job, event);
}

/* Stopping a job is never refused, and cannot be repeated without one of these. */
static bool takes_room(const Job *job, JobEvent event)
{
    if (event == EVENT_RERUN && job_expr(job, ATTR_After))
        return true;
    return job->log_bytes > FREE_LOG_BYTES &&
           (event == EVENT_RELEASE || event == EVENT_CONTINUE || event == EVENT_RERUN);
}

/* It suspends the job too, if it is not suspended yet. */
static int park(const Verb *verb, uid_t user, Job *job, GError **error)
{
    int result = job_state_is_active(job->state) ? check_park(job, error)
                                                 : refuse_in_state(job, verb->done, error);
    ParkCause cause = park_cause(job);

    if (result < 0 || (job->state == JOB_SUSPENDED && cause >= PARK_ON_REQUEST))
        return result;

    g_autofree char *by_whom =
        g_strdup_printf("requested by %s", owner_get(job_sched(job), user)->name);
    park_begin(job, job->state == JOB_RUNNING ? PARK_ON_REQUEST : PARK_SUSPENDED, by_whom);
    job_apply(job, EVENT_SUSPEND, (Cause){.reason = by_whom});
    return 0;
}

static int submit_tasks(const Verb *verb, uid_t user, Job *draft, const char *argument,
                        GError **error)
{
    g_auto(Array) array = {0};
    int result = check_command(draft, error) ?: array_begin(draft, false, &array, error);

    for (guint i = 0; result == 0 && i < array.tasks->len; i++)
        result = verb_apply(verb, user, i ? array_add(draft, &array, i) : draft, argument, error);
    return result;
}

int verb_apply(const Verb *verb, uid_t user, Job *job, const char *argument, GError **error)
{
    if (job_is_array_draft(job) && (verb->event == EVENT_SUBMIT || verb->event == EVENT_HOLD))
        return submit_tasks(verb, user, job, argument, error);

    bool submits_held = verb->event == EVENT_HOLD && job->state == JOB_DRAFT;
    JobState next;

    if (verb->check == check_park)
        return park(verb, user, job, error);

    int result = job_sched(job)->hooks->before_order(job, verb->event, error);
    if (result == 0 && placement_of(job)->check_order)
        result = placement_of(job)->check_order(job, verb->event, error);
    if (result < 0)
        return result;
    if (verb->takes == TAKES_SIGNAL)
        return send_signal(job, argument, error);

    Step step = state_step(submits_held ? JOB_IDLE : job->state, verb->event, &next);
    if (step != STEP_TAKEN)
        return step == STEP_ALREADY ? 0 : refuse_in_state(job, verb->done, error);

    result = verb->check ? verb->check(job, error) : 0;
    if (result == 0 && takes_room(job, verb->event))
        result = quota_check(job, 0, error);
    if (result < 0)
        return result;

    g_autofree char *by_whom =
        g_strdup_printf("requested by %s", owner_get(job_sched(job), user)->name);
    /* `mkdir` does not wait for a slow name service, so a draft may bear a mere number. */
    if (job->state == JOB_DRAFT)
        job_set_string(job, ATTR_Owner, owner_get(job_sched(job), job->owner->uid)->name);
    if (submits_held)
        job_apply(job, EVENT_SUBMIT, (Cause){0});
    job_apply(job, verb->event,
              (Cause){.reason = *argument ? argument : by_whom,
                      .hold_code = submits_held ? HOLD_SUBMITTED : HOLD_BY_USER});
    follow_up(job, verb->event);
    return 0;
}

/* NULL if no verb leads there. */
static const char *verb_towards(JobState from, JobState wanted)
{
    static const char *const to_idle[JOB_STATE_COUNT] = {
        [JOB_DRAFT] = "submit", [JOB_RUNNING] = "evict",   [JOB_SUSPENDED] = "evict",
        [JOB_HELD] = "release", [JOB_COMPLETED] = "rerun", [JOB_FAILED] = "rerun",
        [JOB_REMOVED] = "rerun"};
    static const char *const to_others[JOB_STATE_COUNT] = {[JOB_RUNNING] = "continue",
                                                           [JOB_SUSPENDED] = "suspend",
                                                           [JOB_HELD] = "hold",
                                                           [JOB_REMOVED] = "remove"};

    if (wanted == JOB_RUNNING && from != JOB_SUSPENDED)
        return NULL;
    return wanted == JOB_IDLE ? to_idle[from] : to_others[wanted];
}

int job_order(Sched *sched, uid_t user, Job *job, const char *line, GError **error)
{
    g_autofree char *word = text_trimmed(line);
    char *end = word + strcspn(word, " \t\r\n");
    const char *argument = *end ? g_strchug(end + 1) : "";
    JobState wanted;
    int result = job_check_access(sched, user, job, error);

    *end = '\0';
    if (result < 0 || !*word)
        return result;

    const Verb *verb = verb_find(word);
    if (!verb && job_state_parse(word, &wanted)) {
        if (wanted == job->state)
            return 0;
        if (!verb_towards(job->state, wanted)) {
            g_autofree char *made = g_strconcat("made ", job_state_name(wanted), NULL);
            return refuse_in_state(job, made, error);
        }
        verb = verb_find(verb_towards(job->state, wanted));
    }
    if (!verb)
        return verb_refuse(word, error);
    result = verb_check_argument(verb, argument, error);
    return result < 0 ? result : verb_apply(verb, user, job, argument, error);
}
