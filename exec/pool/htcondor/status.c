/* What a job's ad in HTCondor means to us. */
#include "conf/attributes.h"
#include "exec/pool/htcondor/htcondor.h"

const char htcondor_queue_attributes[] =
    HTCONDOR_TOKEN ",ClusterId,ProcId,JobStatus,EnteredCurrentStatus,JobCurrentStartDate,"
                   "RemoteHost,LastRemoteHost,NumJobStarts,LastRejMatchReason,HoldReason,"
                   "HoldReasonCode,HoldReasonSubCode,RemoveReason,ExitCode,ExitSignal,"
                   "RequestMemory,ResidentSetSize,ResidentSetSize_RAW,ImageSize,ImageSize_RAW,"
                   "DiskUsage,DiskUsage_RAW,RemoteUserCpu,RemoteSysCpu,ExitBySignal";

/* The schedd rounds these up by as much as a quarter, and keeps the true figure beside. */
static gint64 size_kib(const Ad *job, const char *name)
{
    g_autofree char *raw = g_strconcat(name, "_RAW", NULL);
    gint64 kib = ad_int(job, raw, ad_int(job, name, 0));

    return kib > 0 ? kib : -1;
}

static gint64 seconds_as_us(const Ad *job, const char *name, gint64 fallback)
{
    double seconds = ad_real(job, name, -1);

    return seconds < 0 || seconds > G_MAXUINT32 ? fallback : (gint64)(seconds * G_USEC_PER_SEC);
}

static Usage usage_of(const Ad *job)
{
    gint64 resident_kib = size_kib(job, ATTR_ResidentSetSize);

    /* Until it has been measured, ImageSize and DiskUsage are guesses from its files. */
    return (Usage){.memory_kib = resident_kib,
                   .peak_memory_kib = resident_kib,
                   .peak_image_kib = resident_kib < 0 ? -1 : size_kib(job, ATTR_ImageSize),
                   .peak_resident_kib = resident_kib,
                   .peak_proportional_kib = -1,
                   .peak_disk_kib = resident_kib < 0 ? -1 : size_kib(job, ATTR_DiskUsage),
                   .user_cpu_us = seconds_as_us(job, ATTR_RemoteUserCpu, -1),
                   .system_cpu_us = seconds_as_us(job, ATTR_RemoteSysCpu, -1)};
}

static gint64 request_kib(const Ad *job)
{
    return CLAMP(ad_int(job, ATTR_RequestMemory, 0), 0, G_MAXINT32) * 1024;
}

/* HTCondor 23 gives code 34 no subcode. */
static bool is_held_for_disk(const Ad *job)
{
    gint64 code = ad_int(job, ATTR_HoldReasonCode, 0);

    return (code == HOLD_MEMORY || code == HOLD_SLOT_POLICY) &&
           (ad_int(job, ATTR_HoldReasonSubCode, 0) == HOLD_SUBCODE_DISK ||
            strstr(ad_string_or_empty(job, ATTR_HoldReason), "exceeded request_disk"));
}

/* A pool's own policy may use any subcode, so there the reason and the figures must agree. */
static bool is_held_for_memory(const Ad *job)
{
    gint64 code = ad_int(job, ATTR_HoldReasonCode, 0);

    if (code == HOLD_MEMORY)
        return !is_held_for_disk(job);
    if (code != HOLD_SLOT_POLICY && code != HOLD_SYSTEM_POLICY)
        return false;
    return ad_int(job, ATTR_HoldReasonSubCode, 0) == HOLD_SUBCODE_MEMORY ||
           (strcasestr(ad_string_or_empty(job, ATTR_HoldReason), "memory") &&
            size_kib(job, ATTR_ResidentSetSize) > request_kib(job));
}

/* Its program, files or directory (6 to 14), their size (32, 33) or its image (35). */
static bool is_held_for_its_setup(const Ad *job)
{
    gint64 code = ad_int(job, ATTR_HoldReasonCode, 0);

    return (code >= 6 && code <= 14) || code == 32 || code == 33 || code == 35;
}

bool htcondor_hold_ends_it(const Ad *job)
{
    return is_held_for_memory(job) || is_held_for_disk(job) || is_held_for_its_setup(job);
}

static char *clause(const char *start, const char *engines_words)
{
    g_autofree char *words = g_strstrip(g_strdup(engines_words));

    if (g_str_has_suffix(words, "."))
        words[strlen(words) - 1] = '\0';
    return *words ? g_strdup_printf("%s (%s)", start, words) : g_strdup(start);
}

static char *reason_to_wait(const Ad *job)
{
    static const struct {
        const char *phrase;
        const char *meaning;
    } rejections[] = {
        {"no match found", "no machine that suits it is free"},
        {"priority", "other users have a better priority"},
        {"concurrency limit", "too many jobs with its concurrency limit are running"},
        {"submitter limit", "you have your fair share of the pool already"},
        {"PREEMPTION", "the machines that suit it are busy, and their jobs may not be evicted"},
    };
    const char *rejection = ad_string_or_empty(job, ATTR_LastRejMatchReason);

    for (gsize i = 0; i < G_N_ELEMENTS(rejections); i++)
        if (strcasestr(rejection, rejections[i].phrase))
            return clause(rejections[i].meaning, rejection);
    if (*rejection)
        return clause("it has not been given a machine", rejection);
    return g_strdup(ad_int(job, ATTR_NumJobStarts, 0) > 0
                        ? "it lost its machine, and will start again on the next that is free"
                        : "it has not been matched with a machine yet");
}

static void judge_hold(const Ad *job, EngineStatus *status)
{
    Outcome *outcome = &status->outcome;

    status->state = htcondor_hold_ends_it(job) ? ENGINE_ENDED : ENGINE_HELD;
    status->reason = clause("it was held in HTCondor", ad_string_or_empty(job, ATTR_HoldReason));
    outcome->hold_code = (int)ad_int(job, ATTR_HoldReasonCode, 0);
    if (is_held_for_memory(job)) {
        outcome->cause = END_MEMORY;
        /* The last measurement may be from before it crossed the line. */
        outcome->usage.peak_memory_kib =
            MAX(outcome->usage.peak_memory_kib, request_kib(job) + 1024);
    } else if (is_held_for_disk(job)) {
        outcome->cause = END_DISK;
    } else if (is_held_for_its_setup(job)) {
        outcome->cause = END_SETUP_FAILED;
        outcome->error_number = (int)ad_int(job, ATTR_HoldReasonSubCode, 0);
    }
}

static void take_place(const Ad *job, EngineStatus *status)
{
    const char *slot =
        ad_string(job, ad_get(job, ATTR_RemoteHost) ? ATTR_RemoteHost : ATTR_LastRemoteHost);

    status->started_us = seconds_as_us(job, ATTR_JobCurrentStartDate, 0);
    if (slot)
        status->machine = g_strdup(strchr(slot, '@') ? strrchr(slot, '@') + 1 : slot);
}

void htcondor_judge(const Ad *job, EngineStatus *status)
{
    gint64 state = ad_int(job, ATTR_JobStatus, STATUS_IDLE);
    Outcome *outcome = &status->outcome;

    outcome->usage = usage_of(job);
    if (state != STATUS_IDLE)
        take_place(job, status);
    switch (state) {
    case STATUS_IDLE:
        status->state = ENGINE_WAITING;
        status->reason = reason_to_wait(job);
        break;
    case STATUS_HELD:
        judge_hold(job, status);
        break;
    case STATUS_REMOVED:
        status->state = ENGINE_REMOVED;
        status->reason =
            clause("it was removed in HTCondor", ad_string_or_empty(job, ATTR_RemoveReason));
        break;
    case STATUS_COMPLETED:
        status->state = ENGINE_ENDED;
        outcome->cause = END_EXITED;
        /* The signal of an earlier eviction stays in the ad. */
        outcome->exit_signal =
            ad_bool(job, ATTR_ExitBySignal, true) ? (int)ad_int(job, ATTR_ExitSignal, 0) : 0;
        outcome->exit_code = outcome->exit_signal ? -1 : (int)ad_int(job, ATTR_ExitCode, -1);
        outcome->ended_us = seconds_as_us(job, ATTR_EnteredCurrentStatus, outcome->ended_us);
        break;
    default:
        status->state = ENGINE_RUNNING;
    }
}
