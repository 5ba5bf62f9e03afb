/* The part of `why` that is about the pool. */
#include "sched/policy/after.h"
#include "sched/policy/memory.h"
#include "sched/pool/model.h"
#include "sched/why/idle.h"
#include "sched/why/say.h"

#define BRIEF_CODE_MAX 30

typedef enum {
    NEVER_FITS,
    NEVER_STARTS,
    WAITS_TO_STOP,
    WAITS_FOR_JOBS,
    WAITS_BETWEEN_STARTS,
    WAITS_IN_LINE,
    WAITS_FOR_ENGINE,
    WAITS_FOR_ROOM,
    WAITS_TO_GO,
    WAITS_FOR_BUNDLE,
    WAITS_IN_ENGINE,
} Wait;

static const char *problem_of(const Job *job)
{
    return pool_problem(job_sched(job)->pool->pool, job->owner->uid,
                        job_expr(job, ATTR_EngineJobId) != NULL);
}

static Wait wait_of(const Job *job)
{
    if (job_int(job, NOTE_STOPPING) || job_flag(job, NOTE_POOL_WITHDRAW))
        return WAITS_TO_STOP;
    if (pool_fit(job) != FITS)
        return NEVER_FITS;
    if (job_expr(job, NOTE_POOL_HOPELESS))
        return NEVER_STARTS;
    if (job_expr(job, NOTE_WAITING))
        return WAITS_FOR_JOBS;
    if (!job->claim)
        return job_int(job, NOTE_NOT_BEFORE_US) > sched_now_us(job_sched(job))
                   ? WAITS_BETWEEN_STARTS
                   : WAITS_IN_LINE;
    if (job_expr(job, ATTR_EngineJobId))
        return WAITS_IN_ENGINE;
    if (problem_of(job))
        return WAITS_FOR_ENGINE;
    if (bundling_facts(job).is_task)
        return WAITS_FOR_BUNDLE;
    return job_expr(job, NOTE_POOL_REASON) ? WAITS_FOR_ROOM : WAITS_TO_GO;
}

/* NEED_COUNT if no one resource is to blame. */
static guint short_kind(const Job *job)
{
    guint kind = 0;

    while (kind < NEED_COUNT && pool_need(job, kind) <= job_sched(job)->pool->most[kind])
        kind++;
    return kind;
}

static char *describe_misfit(const Job *job)
{
    Fitting fitting = pool_fit(job);
    guint kind = short_kind(job);
    g_autofree char *requirements = expr_text(ad_get(job->ad, ATTR_Requirements));

    if (fitting == FITS_NO_PARTITION)
        return g_strdup("no machine is in the partition that +Partition or pool.partition names");
    if (fitting == FITS_NO_REQUIREMENTS)
        return g_strdup_printf("no machine that is large enough meets its Requirements: %.1000s",
                               requirements);
    if (kind == NEED_COUNT)
        return g_strdup("no one machine that it may use has all that it asks for");
    return g_strdup_printf("%s is %" N "%s, and the pool's largest machine has %" N "%s",
                           need_kinds[kind].request, pool_need(job, kind), need_kinds[kind].unit,
                           job_sched(job)->pool->most[kind], need_kinds[kind].unit);
}

static char *describe_parents(const Job *job)
{
    guint count;
    g_autoptr(GPtrArray) first = after_waiting(job, 1, &count);
    g_autofree char *label = first->len > 0 ? job_label(first->pdata[0]) : g_strdup("a job");

    if (count > 1)
        return g_strdup_printf("it comes After %s and %u more", label, count - 1);
    return g_strdup_printf("it comes After %s", label);
}

static char *describe_bundles(const Job *job)
{
    BundleFacts facts = bundling_facts(job);

    return g_strdup_printf("it waits its turn in a bundle, a job of %s that runs many like it; "
                           "%u of those are running and %u waiting%s%s",
                           pool_facts_of(job).title, facts.running, facts.waiting,
                           facts.reason ? ": " : "", facts.reason ?: "");
}

static char *describe(const Job *job, Wait wait)
{
    const char *title = pool_facts_of(job).title;
    const char *reason = ad_string(job->ad, NOTE_POOL_REASON);

    switch (wait) {
    case NEVER_FITS:
        return describe_misfit(job);
    case WAITS_TO_STOP:
        return g_strdup_printf("%s has yet to let go of it, and then it is submitted afresh",
                               title);
    case WAITS_FOR_JOBS:
        return describe_parents(job);
    case WAITS_BETWEEN_STARTS:
        return g_strdup("it keeps being started again, so it waits a few seconds between starts");
    case WAITS_IN_LINE:
        return g_strdup_printf(
            "%s already has %" N " jobs of %s (pool.max_jobs), and %u more go first", title,
            job_sched(job)->config->pool.max_jobs, job->owner->name, pending_ahead(job));
    case WAITS_FOR_ENGINE:
    case WAITS_TO_GO:
        return g_strdup_printf("it is being handed to %s", title);
    case WAITS_FOR_BUNDLE:
        return describe_bundles(job);
    case WAITS_FOR_ROOM:
        return g_strdup_printf("%s does not take it for now, and jobfs keeps trying: %s", title,
                               reason);
    case NEVER_STARTS:
    case WAITS_IN_ENGINE:
        break;
    }
    return g_strdup_printf("it waits in the queue of %s%s%s", title, reason ? ": " : "",
                           reason ? reason : "");
}

bool pool_never_starts(const Job *job)
{
    return wait_of(job) <= NEVER_STARTS;
}

char *pool_describe_idle(const Job *job)
{
    return describe(job, wait_of(job));
}

/* Makes the change that it offers. False if it has none. */
static bool say_cure(Job *trial, GString *out)
{
    guint kind = short_kind(trial);

    if (kind < NEED_COUNT) {
        gint64 most = job_sched(trial)->pool->most[kind];
        g_autofree char *text = g_strdup_printf("%" N, most);
        say_command(out, "To ask for the most that there is:",
                    job_echo(trial, text, need_kinds[kind].request));
        ad_set_int(trial->ad, need_kinds[kind].request, most);
    } else if (pool_fit(trial) == FITS_NO_REQUIREMENTS) {
        say_command(out, "Each machine's attributes are in slots/. To accept any:",
                    job_echo(trial, "true", ATTR_Requirements));
        ad_set_bool(trial->ad, ATTR_Requirements, true);
    } else {
        return false;
    }
    return true;
}

void pool_say_obstacles(const Job *job, const char *introduction, GString *out)
{
    g_autoptr(Ad) ad = ad_copy(job->ad);
    Job trial = *job;

    trial.ad = ad;
    for (guint i = 0; i <= NEED_COUNT && pool_fit(&trial) != FITS; i++) {
        g_autofree char *reason = describe_misfit(&trial);
        if (i > 0 || introduction)
            say(out, "%s: %s.", i > 0 ? "That is not all" : introduction, reason);
        if (!say_cure(&trial, out))
            break;
    }
}

void pool_explain_idle(const Job *job, GString *out)
{
    Wait wait = wait_of(job);
    g_autofree char *reason = describe(job, wait);

    if (wait <= NEVER_STARTS)
        say(out, "idle, and will never start as things stand: %s.", reason);
    else
        say(out, "idle, not yet started: %s.", reason);
    say(out, "It asks for RequestCpus = %" N ", RequestMemory = %" N " MiB.",
        pool_need(job, NEED_CPUS), pool_need(job, NEED_MEMORY));
    say_culprit(job, out);
    if (job_is_foreign(job) && job_int(job, ATTR_MemoryUsage) > pool_need(job, NEED_MEMORY)) {
        say(out, "It has already used %" N " MiB, which may be why no machine takes it.",
            job_int(job, ATTR_MemoryUsage));
        say_command(out, "To give it more:", memory_cure(job));
    }
    if (wait == NEVER_FITS)
        pool_say_obstacles(job, NULL, out);
}

/* An engine's reason may end in its own short name for it, in brackets. */
static void append_code(const Job *job, GString *out)
{
    const char *reason = ad_string(job->ad, NOTE_POOL_REASON);
    const char *code = reason && g_str_has_suffix(reason, ")") ? strrchr(reason, '(') : NULL;
    gsize length = code ? strspn(code + 1, G_CSET_A_2_Z G_CSET_a_2_z) : 0;

    g_string_append_printf(out, "in %s", pool_facts_of(job).title);
    if (length > 0 && length <= BRIEF_CODE_MAX && code[length + 1] != ' ' &&
        !g_str_has_prefix(code, "(None"))
        g_string_append_printf(out, " (%.*s)", (int)length, code + 1);
}

void pool_explain_idle_briefly(const Job *job, GString *out)
{
    static const char *const words[] = {
        [NEVER_FITS] = "never: ",
        [NEVER_STARTS] = "never: ",
        [WAITS_TO_STOP] = "not yet: stopping",
        [WAITS_FOR_JOBS] = "not yet: After",
        [WAITS_BETWEEN_STARTS] = "not yet: backing off",
        [WAITS_IN_LINE] = "not yet: pool.max_jobs",
        [WAITS_FOR_ENGINE] = "not yet: engine unavailable",
        [WAITS_FOR_ROOM] = "not yet: not taken by ",
        [WAITS_TO_GO] = "not yet: submitting",
        [WAITS_FOR_BUNDLE] = "not yet: bundle",
        [WAITS_IN_ENGINE] = "not yet: ",
    };
    Wait wait = wait_of(job);

    g_string_append(out, words[wait]);
    if (wait == NEVER_STARTS || wait == WAITS_IN_ENGINE)
        append_code(job, out);
    else if (wait == WAITS_FOR_ROOM)
        g_string_append(out, pool_facts_of(job).title);
    else if (wait == NEVER_FITS && short_kind(job) < NEED_COUNT)
        g_string_append(out, need_kinds[short_kind(job)].request);
    else if (wait == NEVER_FITS)
        g_string_append(out, pool_fit(job) == FITS_NO_REQUIREMENTS ? ATTR_Requirements
                                                                   : "no such machine");
}

void pool_explain_running(const Job *job, GString *out)
{
    static const char *const past_limit[] = {
        [ON_EXCEEDED_HOLD] = "it is held",
        [ON_EXCEEDED_GROW] = "it starts afresh with more",
        [ON_EXCEEDED_SUSPEND] = "it is held, since it cannot be paused there",
        [ON_EXCEEDED_REMOVE] = "it is removed",
    };
    const char *title = pool_facts_of(job).title;

    say(out, "running on %s, with %" N " MiB of memory.", ad_string(job->ad, ATTR_RemoteHost),
        job_limit_mib(job));
    if (job_expr(job, NOTE_POOL_REASON))
        say(out, "Just now, %s.", ad_string(job->ad, NOTE_POOL_REASON));
    if (job_flag(job, NOTE_POOL_WITHDRAW))
        say(out, "It started before an edit reached %s, so that counts from its next run.", title);
    if (job_expr(job, ATTR_CurrentMemoryUsage))
        say(out, "It used %" N " MiB when last measured, and its peak is %" N " MiB.",
            job_int(job, ATTR_CurrentMemoryUsage), job_int(job, ATTR_MemoryUsage));
    if (pool_room_mib(job) > 0)
        say(out, "Its bundle has room for it to grow in place to %" N " MiB.", pool_room_mib(job));
    else if (!job_is_foreign(job))
        say(out, "%s cannot grow a job in place. If it stops this one for memory, %s.", title,
            past_limit[request_action(job)]);
}

void pool_explain_engine(const Job *job, GString *out)
{
    const char *title = pool_facts_of(job).title;
    const char *id = ad_string(job->ad, ATTR_EngineJobId);

    if (job_expr(job, NOTE_POOL_REFUSED))
        say(out, "A change to what it asks of %s releases it too.", title);
    if (id && bundling_facts(job).is_task)
        say(out, "It runs in a bundle, job %s of %s (EngineJobId), which other jobs share.", id,
            title);
    else if (id)
        say(out, "In %s it %s job %s (EngineJobId).", title, job->claim ? "is" : "was", id);
    if (job_is_foreign(job))
        say(out, "It was submitted without jobfs, which follows it and passes on what you ask.");
    if (job_expr(job, NOTE_POOL_DENIAL))
        say(out, "%s denied the last order, %s.", title, ad_string(job->ad, NOTE_POOL_DENIAL));
    if (job->claim && problem_of(job))
        say(out, "There is trouble with %s, so this may be out of date; jobfs keeps trying: %s",
            title, problem_of(job));
}
