#include "sched/edit/attributes.h"

#include "conf/attributes.h"
#include "conf/text.h"
#include "sched/match/machine.h"

#define AT_START true
#define MEASURED(name)                                                                             \
    {                                                                                              \
        name, KIND_MEASURED, false, NULL                                                           \
    }

/* Every job's directory lists these. */
static const Attribute listed[] = {
    {ATTR_After, KIND_AFTER, AT_START, NULL},
    {ATTR_AllowedExecuteDuration, KIND_SECONDS, false, NULL},
    {ATTR_Arguments, KIND_ARGUMENTS, AT_START, NULL},
    MEASURED(ATTR_ClusterId),
    {ATTR_Cmd, KIND_STRING, AT_START, "executable"},
    MEASURED(ATTR_CompletionDate),
    MEASURED(ATTR_CurrentMemoryUsage),
    MEASURED(ATTR_DiskUsage),
    {ATTR_Err, KIND_STRING, AT_START, "error"},
    MEASURED(ATTR_ExitCode),
    MEASURED(ATTR_ExitSignal),
    MEASURED(ATTR_HoldReason),
    MEASURED(ATTR_HoldReasonCode),
    MEASURED(ATTR_ImageSize),
    {ATTR_In, KIND_STRING, AT_START, "input"},
    {ATTR_Iwd, KIND_DIRECTORY, AT_START, "initialdir"},
    {ATTR_JobMaxRetries, KIND_INTEGER, false, "max_retries"},
    {ATTR_JobPrio, KIND_INTEGER, false, "priority"},
    MEASURED(ATTR_JobStatus),
    {ATTR_MaxMemory, KIND_FIXED_MEMORY, false, NULL},
    MEASURED(ATTR_MemoryProvisioned),
    MEASURED(ATTR_MemoryUsage),
    {ATTR_Name, KIND_NAME, false, NULL},
    MEASURED(ATTR_NumJobStarts),
    {ATTR_OnMemoryExceeded, KIND_ACTION, false, NULL},
    {ATTR_Out, KIND_STRING, AT_START, "output"},
    MEASURED(ATTR_Owner),
    {ATTR_PeriodicHold, KIND_EXPR, false, NULL},
    {ATTR_PeriodicRelease, KIND_EXPR, false, NULL},
    {ATTR_PeriodicRemove, KIND_EXPR, false, NULL},
    MEASURED(ATTR_ProcId),
    MEASURED(ATTR_ProportionalSetSizeKb),
    MEASURED(ATTR_QDate),
    {ATTR_Rank, KIND_EXPR, false, NULL},
    MEASURED(ATTR_RemoteSysCpu),
    MEASURED(ATTR_RemoteUserCpu),
    MEASURED(ATTR_RemoteWallClockTime),
    {ATTR_RequestCpus, KIND_COUNT, AT_START, NULL},
    {ATTR_RequestDisk, KIND_DISK, AT_START, NULL},
    {ATTR_RequestGPUs, KIND_COUNT, AT_START, NULL},
    {ATTR_RequestMemory, KIND_MEMORY, false, NULL},
    {ATTR_Requirements, KIND_EXPR, false, NULL},
    {ATTR_RequiresWholeMachine, KIND_BOOL, AT_START, NULL},
    MEASURED(ATTR_ResidentSetSize),
    MEASURED(ATTR_SuggestedMemory),
};

/* These are files too, but would crowd the listing. */
static const Attribute unlisted[] = {
    {ATTR_AllowedJobDuration, KIND_SECONDS, false, NULL},
    {ATTR_DAGMan_MaxJobs, KIND_INTEGER, false, NULL},
    {ATTR_DAGMan_MaxIdle, KIND_INTEGER, false, NULL},
    {ATTR_DAGManJobId, KIND_INTEGER, false, NULL},
    {ATTR_DAGNodeName, KIND_STRING, false, NULL},
    {ATTR_ExpandArguments, KIND_BOOL, AT_START, NULL},
    {ATTR_HoldKillSig, KIND_SIGNAL, false, NULL},
    {ATTR_JobBatchName, KIND_STRING, false, "batch_name"},
    {ATTR_JobSuccessExitCode, KIND_INTEGER, false, "success_exit_code"},
    {ATTR_JobUniverse, KIND_INTEGER, AT_START, NULL},
    {ATTR_KillSig, KIND_SIGNAL, false, NULL},
    {ATTR_OnExitHold, KIND_EXPR, false, NULL},
    {ATTR_OnExitHoldReason, KIND_EXPR, false, NULL},
    {ATTR_OnExitHoldSubCode, KIND_EXPR, false, NULL},
    {ATTR_OnExitRemove, KIND_EXPR, false, NULL},
    {ATTR_PeriodicHoldReason, KIND_EXPR, false, NULL},
    {ATTR_PeriodicHoldSubCode, KIND_EXPR, false, NULL},
    {ATTR_PeriodicRemoveReason, KIND_EXPR, false, NULL},
    {ATTR_RemoveKillSig, KIND_SIGNAL, false, NULL},
    {ATTR_RetryRequestMemory, KIND_EXPR, false, NULL},
    {ATTR_RetryRequestMemoryIncrease, KIND_MEMORY, false, NULL},
    {ATTR_RetryRequestMemoryMax, KIND_MEMORY, false, NULL},
    {ATTR_ShouldTransferFiles, KIND_STRING, AT_START, NULL},
    {ATTR_SubmitWarnings, KIND_STRING, false, NULL},
    {ATTR_TransferExecutable, KIND_BOOL, AT_START, NULL},
    {ATTR_TransferInput, KIND_STRING, AT_START, "transfer_input_files"},
    {ATTR_TransferOutput, KIND_STRING, AT_START, "transfer_output_files"},
    {ATTR_TransferOutputRemaps, KIND_STRING, AT_START, NULL},
    {ATTR_UserLog, KIND_STRING, AT_START, NULL},
    {ATTR_UsesBash, KIND_BOOL, AT_START, NULL},
    {ATTR_WhenToTransferOutput, KIND_STRING, AT_START, NULL},
    MEASURED(ATTR_ActivationDuration),
    MEASURED(ATTR_AssignedGPUs),
    MEASURED(ATTR_CommittedSlotTime),
    MEASURED(ATTR_CommittedSuspensionTime),
    MEASURED(ATTR_CommittedTime),
    MEASURED(ATTR_CpusProvisioned),
    MEASURED(ATTR_CpusUsage),
    MEASURED(ATTR_CumulativeRemoteSysCpu),
    MEASURED(ATTR_CumulativeRemoteUserCpu),
    MEASURED(ATTR_CumulativeSlotTime),
    MEASURED(ATTR_CumulativeSuspensionTime),
    MEASURED(ATTR_CurrentHosts),
    MEASURED(ATTR_DAG_JobsHeld),
    MEASURED(ATTR_DAG_JobsIdle),
    MEASURED(ATTR_DAG_JobsRunning),
    MEASURED(ATTR_DAG_NodesDone),
    MEASURED(ATTR_DAG_NodesFailed),
    MEASURED(ATTR_DAG_NodesFutile),
    MEASURED(ATTR_DAG_NodesPostrun),
    MEASURED(ATTR_DAG_NodesPrerun),
    MEASURED(ATTR_DAG_NodesQueued),
    MEASURED(ATTR_DAG_NodesReady),
    MEASURED(ATTR_DAG_NodesTotal),
    MEASURED(ATTR_DAG_NodesUnready),
    MEASURED(ATTR_DAG_Status),
    MEASURED(ATTR_DiskProvisioned),
    MEASURED(ATTR_EngineJobId),
    MEASURED(ATTR_EnteredCurrentStatus),
    MEASURED(ATTR_ExitBySignal),
    MEASURED(ATTR_ExitStatus),
    MEASURED(ATTR_GPUsProvisioned),
    MEASURED(ATTR_HoldReasonSubCode),
    MEASURED(ATTR_InitialWaitDuration),
    MEASURED(ATTR_JobCurrentStartDate),
    MEASURED(ATTR_JobCurrentStartExecutingDate),
    MEASURED(ATTR_JobLastStartDate),
    MEASURED(ATTR_JobRunCount),
    MEASURED(ATTR_JobStartDate),
    MEASURED(ATTR_KilledProcesses),
    MEASURED(ATTR_LastHoldReason),
    MEASURED(ATTR_LastHoldReasonCode),
    MEASURED(ATTR_LastHoldReasonSubCode),
    MEASURED(ATTR_LastJobStatus),
    MEASURED(ATTR_LastMatchTime),
    MEASURED(ATTR_LastRemoteHost),
    MEASURED(ATTR_LastRemoteWallClockTime),
    MEASURED(ATTR_LastSuspensionTime),
    MEASURED(ATTR_LastVacateTime),
    MEASURED(ATTR_MyType),
    MEASURED(ATTR_NumCkpts),
    MEASURED(ATTR_NumHolds),
    MEASURED(ATTR_NumJobCompletions),
    MEASURED(ATTR_NumJobMatches),
    MEASURED(ATTR_NumJobReconnects),
    MEASURED(ATTR_NumRestarts),
    MEASURED(ATTR_NumShadowExceptions),
    MEASURED(ATTR_NumShadowStarts),
    MEASURED(ATTR_NumSystemHolds),
    MEASURED(ATTR_NumVacates),
    MEASURED(ATTR_OsUser),
    MEASURED(ATTR_ReleaseReason),
    MEASURED(ATTR_RemoteHost),
    MEASURED(ATTR_RemoveReason),
    MEASURED(ATTR_ShadowBday),
    MEASURED(ATTR_RunWarning),
    MEASURED(ATTR_TargetType),
    MEASURED(ATTR_TotalSuspensions),
    MEASURED(ATTR_UncommittedTime),
    MEASURED(ATTR_VacateReason),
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
