#include "sched/edit/attributes.h"

#include "conf/text.h"
#include "sched/match/machine.h"

#define AT_START true
#define MEASURED(name)                                                                             \
    {                                                                                              \
        name, KIND_MEASURED, false, NULL                                                           \
    }

/* Every job's directory lists these. */
static const Attribute listed[] = {
    {"After", KIND_AFTER, AT_START, NULL},
    {"AllowedExecuteDuration", KIND_SECONDS, false, NULL},
    {"Arguments", KIND_ARGUMENTS, AT_START, NULL},
    MEASURED("ClusterId"),
    {"Cmd", KIND_STRING, AT_START, "executable"},
    MEASURED("CompletionDate"),
    MEASURED("CurrentMemoryUsage"),
    MEASURED("DiskUsage"),
    {"Err", KIND_STRING, AT_START, "error"},
    MEASURED("ExitCode"),
    MEASURED("ExitSignal"),
    MEASURED("HoldReason"),
    MEASURED("HoldReasonCode"),
    MEASURED("ImageSize"),
    {"In", KIND_STRING, AT_START, "input"},
    {"Iwd", KIND_DIRECTORY, AT_START, "initialdir"},
    {"JobMaxRetries", KIND_INTEGER, false, "max_retries"},
    {"JobPrio", KIND_INTEGER, false, "priority"},
    MEASURED("JobStatus"),
    {"MaxMemory", KIND_FIXED_MEMORY, false, NULL},
    MEASURED("MemoryProvisioned"),
    MEASURED("MemoryUsage"),
    {"Name", KIND_NAME, false, NULL},
    MEASURED("NumJobStarts"),
    {"OnMemoryExceeded", KIND_ACTION, false, NULL},
    {"Out", KIND_STRING, AT_START, "output"},
    MEASURED("Owner"),
    {"PeriodicHold", KIND_EXPR, false, NULL},
    {"PeriodicRelease", KIND_EXPR, false, NULL},
    {"PeriodicRemove", KIND_EXPR, false, NULL},
    MEASURED("ProcId"),
    MEASURED("ProportionalSetSizeKb"),
    MEASURED("QDate"),
    {"Rank", KIND_EXPR, false, NULL},
    MEASURED("RemoteSysCpu"),
    MEASURED("RemoteUserCpu"),
    MEASURED("RemoteWallClockTime"),
    {"RequestCpus", KIND_COUNT, AT_START, NULL},
    {"RequestDisk", KIND_DISK, AT_START, NULL},
    {"RequestGPUs", KIND_COUNT, AT_START, NULL},
    {"RequestMemory", KIND_MEMORY, false, NULL},
    {"Requirements", KIND_EXPR, false, NULL},
    {"RequiresWholeMachine", KIND_BOOL, AT_START, NULL},
    MEASURED("ResidentSetSize"),
    MEASURED("SuggestedMemory"),
};

/* These are files too, but would crowd the listing. */
static const Attribute unlisted[] = {
    {"AllowedJobDuration", KIND_SECONDS, false, NULL},
    {"DAGMan_MaxJobs", KIND_INTEGER, false, NULL},
    {"DAGMan_MaxIdle", KIND_INTEGER, false, NULL},
    {"DAGManJobId", KIND_INTEGER, false, NULL},
    {"DAGNodeName", KIND_STRING, false, NULL},
    {"ExpandArguments", KIND_BOOL, AT_START, NULL},
    {"HoldKillSig", KIND_SIGNAL, false, NULL},
    {"JobBatchName", KIND_STRING, false, "batch_name"},
    {"JobSuccessExitCode", KIND_INTEGER, false, "success_exit_code"},
    {"JobUniverse", KIND_INTEGER, AT_START, NULL},
    {"KillSig", KIND_SIGNAL, false, NULL},
    {"OnExitHold", KIND_EXPR, false, NULL},
    {"OnExitHoldReason", KIND_EXPR, false, NULL},
    {"OnExitHoldSubCode", KIND_EXPR, false, NULL},
    {"OnExitRemove", KIND_EXPR, false, NULL},
    {"PeriodicHoldReason", KIND_EXPR, false, NULL},
    {"PeriodicHoldSubCode", KIND_EXPR, false, NULL},
    {"PeriodicRemoveReason", KIND_EXPR, false, NULL},
    {"RemoveKillSig", KIND_SIGNAL, false, NULL},
    {"RetryRequestMemory", KIND_EXPR, false, NULL},
    {"RetryRequestMemoryIncrease", KIND_MEMORY, false, NULL},
    {"RetryRequestMemoryMax", KIND_MEMORY, false, NULL},
    {"ShouldTransferFiles", KIND_STRING, AT_START, NULL},
    {"SubmitWarnings", KIND_STRING, false, NULL},
    {"TransferExecutable", KIND_BOOL, AT_START, NULL},
    {"TransferInput", KIND_STRING, AT_START, "transfer_input_files"},
    {"TransferOutput", KIND_STRING, AT_START, "transfer_output_files"},
    {"TransferOutputRemaps", KIND_STRING, AT_START, NULL},
    {"UserLog", KIND_STRING, AT_START, NULL},
    {"UsesBash", KIND_BOOL, AT_START, NULL},
    {"WhenToTransferOutput", KIND_STRING, AT_START, NULL},
    MEASURED("ActivationDuration"),
    MEASURED("AssignedGPUs"),
    MEASURED("CommittedSlotTime"),
    MEASURED("CommittedSuspensionTime"),
    MEASURED("CommittedTime"),
    MEASURED("CpusProvisioned"),
    MEASURED("CpusUsage"),
    MEASURED("CumulativeRemoteSysCpu"),
    MEASURED("CumulativeRemoteUserCpu"),
    MEASURED("CumulativeSlotTime"),
    MEASURED("CumulativeSuspensionTime"),
    MEASURED("CurrentHosts"),
    MEASURED("DAG_JobsHeld"),
    MEASURED("DAG_JobsIdle"),
    MEASURED("DAG_JobsRunning"),
    MEASURED("DAG_NodesDone"),
    MEASURED("DAG_NodesFailed"),
    MEASURED("DAG_NodesFutile"),
    MEASURED("DAG_NodesPostrun"),
    MEASURED("DAG_NodesPrerun"),
    MEASURED("DAG_NodesQueued"),
    MEASURED("DAG_NodesReady"),
    MEASURED("DAG_NodesTotal"),
    MEASURED("DAG_NodesUnready"),
    MEASURED("DAG_Status"),
    MEASURED("DiskProvisioned"),
    MEASURED("EngineJobId"),
    MEASURED("EnteredCurrentStatus"),
    MEASURED("ExitBySignal"),
    MEASURED("ExitStatus"),
    MEASURED("GPUsProvisioned"),
    MEASURED("HoldReasonSubCode"),
    MEASURED("InitialWaitDuration"),
    MEASURED("JobCurrentStartDate"),
    MEASURED("JobCurrentStartExecutingDate"),
    MEASURED("JobLastStartDate"),
    MEASURED("JobRunCount"),
    MEASURED("JobStartDate"),
    MEASURED("KilledProcesses"),
    MEASURED("LastHoldReason"),
    MEASURED("LastHoldReasonCode"),
    MEASURED("LastHoldReasonSubCode"),
    MEASURED("LastJobStatus"),
    MEASURED("LastMatchTime"),
    MEASURED("LastRemoteHost"),
    MEASURED("LastRemoteWallClockTime"),
    MEASURED("LastSuspensionTime"),
    MEASURED("LastVacateTime"),
    MEASURED("MyType"),
    MEASURED("NumCkpts"),
    MEASURED("NumHolds"),
    MEASURED("NumJobCompletions"),
    MEASURED("NumJobMatches"),
    MEASURED("NumJobReconnects"),
    MEASURED("NumRestarts"),
    MEASURED("NumShadowExceptions"),
    MEASURED("NumShadowStarts"),
    MEASURED("NumSystemHolds"),
    MEASURED("NumVacates"),
    MEASURED("OsUser"),
    MEASURED("ReleaseReason"),
    MEASURED("RemoteHost"),
    MEASURED("RemoveReason"),
    MEASURED("ShadowBday"),
    MEASURED("RunWarning"),
    MEASURED("TargetType"),
    MEASURED("TotalSuspensions"),
    MEASURED("UncommittedTime"),
    MEASURED("VacateReason"),
};

static const Attribute *attribute_at(guint index)
{
    if (index < G_N_ELEMENTS(listed))
        return &listed[index];
    index -= (guint)G_N_ELEMENTS(listed);
    return index < G_N_ELEMENTS(unlisted) ? &unlisted[index] : NULL;
}

const char *job_attribute_name(guint index)
{
    return index < G_N_ELEMENTS(listed) ? listed[index].name : NULL;
}

typedef bool (*SameName)(const char *a, const char *b);

/* The machine's named resources bring three attributes each. A row lasts until the next call. */
static const Attribute *of_resource(const Machine *machine, const char *name, SameName same)
{
    static Attribute row;

    for (guint i = RESOURCE_GPUS + 1; i < machine->kind_count; i++) {
        const ResourceKind *kind = &machine->kinds[i];
        if (same(name, kind->request))
            row = (Attribute){kind->request, KIND_COUNT, AT_START, NULL};
        else if (same(name, kind->assigned))
            row = (Attribute)MEASURED(kind->assigned);
        else if (same(name, kind->provisioned))
            row = (Attribute)MEASURED(kind->provisioned);
        else
            continue;
        return &row;
    }
    return NULL;
}

static bool same_but_for_case(const char *a, const char *b)
{
    return (a[0] | 0x20) == (b[0] | 0x20) && g_ascii_strcasecmp(a, b) == 0;
}

const Attribute *attribute_named(const Sched *sched, const char *name)
{
    for (guint i = 0; attribute_at(i); i++)
        if (same_but_for_case(name, attribute_at(i)->name))
            return attribute_at(i);
    return of_resource(sched->machine, name, same_but_for_case);
}

const Attribute *attribute_spelt(const Sched *sched, const char *name)
{
    const Attribute *attribute = attribute_named(sched, name);

    for (guint i = 0; !attribute && name[0] != '_' && attribute_at(i); i++) {
        const Attribute *row = attribute_at(i);
        if (text_same_name(name, row->name) ||
            (row->submit_name && text_same_name(name, row->submit_name)))
            attribute = row;
    }
    return attribute ? attribute : of_resource(sched->machine, name, text_same_name);
}

const char *attribute_nearest(const char *name, guint *distance)
{
    Nearest nearest = {.typed = name};

    for (guint i = 0; attribute_at(i); i++)
        nearest_offer(&nearest, attribute_at(i)->name);
    if (distance)
        *distance = nearest.distance;
    return nearest.best;
}
