#include "conf/jobad.h"
#include "conf/attributes.h"

/* None is a literal, so none is taken for a value that was set. */
static const char implied[] =
    "[JobRunCount = NumJobStarts; NumShadowStarts = NumJobStarts; NumSystemHolds = (0);"
    " NumShadowExceptions = (0); NumJobReconnects = (0); NumRestarts = (0); NumCkpts = (0);"
    " TotalSuspensions = (0); LastSuspensionTime = (0); CumulativeSuspensionTime = (0);"
    " CommittedSuspensionTime = (0); CurrentHosts = int(JobStatus == 2 || JobStatus == 7);"
    " CommittedTime = int(RemoteWallClockTime - (UncommittedTime ?: 0));"
    " CommittedSlotTime = CommittedTime * (CpusProvisioned ?: 1);"
    " CumulativeSlotTime = int(RemoteWallClockTime) * (CpusProvisioned ?: 1);"
    " ActivationDuration = LastRemoteWallClockTime; LastMatchTime = JobCurrentStartDate;"
    " ShadowBday = CurrentHosts > 0 ? JobCurrentStartDate : undefined;"
    " InitialWaitDuration = JobStartDate - QDate; ExitStatus = ExitCode ?: 0; OsUser = Owner;"
    " CpusUsage = LastRemoteWallClockTime > 0"
    " ? (RemoteUserCpu + RemoteSysCpu) / LastRemoteWallClockTime : undefined]";

/* From the manual's list, less what only a submit file or another universe would set. */
static const char unkept[] =
    "ActivationExecutionDuration ActivationSetupDuration ActivationTeardownDuration AllRemoteHosts "
    "Args BlockReadKbytes BlockReads BlockWriteKbytes BlockWrites CondorPlatform CondorVersion "
    "CumulativeTransferTime DAGManNodeRetry DAGParentNodeNames DAG_AdUpdateTime DAG_InRecovery "
    "DAG_JobsCompleted DAG_JobsSubmitted ExecutableSize FirstJobMatchDate GlobalJobId IOWait "
    "JobCoolDownExpiration JobCurrentFinishTransferInputDate JobCurrentFinishTransferOutputDate "
    "JobCurrentReconnectAttempt JobCurrentStartTransferInputDate JobCurrentStartTransferOutputDate "
    "JobDisconnectedDate JobSubmitFile JobSubmitMethod LastRejMatchReason LastRejMatchTime "
    "LastRemotePool LastShadowException MaxHosts MinHosts NumHoldsByReason NumInputTransferStarts "
    "NumJobCoolDowns NumOutputTransferStarts NumPids NumVacatesByReason "
    "NumVacatesByReasonPreExecution NumVacatesPreExecution OSHomeDir RecentBlockReadKbytes "
    "RecentBlockReads RecentBlockWriteKbytes RecentBlockWrites RemotePool ScratchDirFileCount "
    "ServerTime StageOutFinish StageOutStart StderrMtime StdoutMtime TotalJobReconnectAttempts "
    "TransferInFinished TransferInQueued TransferInStarted TransferInputFileCounts "
    "TransferInputSizeMB TransferInputStats TransferOutFinished TransferOutQueued "
    "TransferOutStarted TransferOutputStats TransferQueued TransferringInput TransferringOutput "
    "BytesRecvd BytesSent VacateReasonCode VacateReasonSubCode X509UserProxyExpiration "
    "X509UserProxySubject";

static gpointer parse_implied(gpointer unused G_GNUC_UNUSED)
{
    Ad *ad = NULL;

    ad_parse(implied, &ad, NULL);
    return ad;
}

Ad *jobad_implied(void)
{
    static GOnce once = G_ONCE_INIT;

    return g_once(&once, parse_implied, NULL);
}

void jobad_inherit(Ad *ad)
{
    while (ad_parent(ad))
        ad = ad_parent(ad);
    if (ad != jobad_implied())
        ad_set_parent(ad, jobad_implied());
}

bool jobad_has_started(const Ad *ad)
{
    return ad_int(ad, ATTR_NumJobStarts, 0) > 0;
}

static void imply(const char *name, Expr *expr, void *ad)
{
    if (ad_get_own(ad, name))
        return;

    g_auto(Value) value = expr_eval(expr, ad, NULL, 0);
    if (value.type == VALUE_INT)
        ad_set_int(ad, name, value.integer);
    else if (value.type == VALUE_REAL)
        ad_set_real(ad, name, value.real);
    else if (value.type == VALUE_STRING)
        ad_set_string(ad, name, value.string);
}

/* Each comes after those that it reads. */
void jobad_imply(Ad *ad)
{
    ad_each_own(jobad_implied(), imply, ad);
}

static gpointer split_unkept(gpointer unused G_GNUC_UNUSED)
{
    return g_strsplit(unkept, " ", -1);
}

const char *jobad_unkept(const char *name)
{
    static GOnce once = G_ONCE_INIT;

    for (char **each = g_once(&once, split_unkept, NULL); *each; each++)
        if (g_ascii_strcasecmp(name, *each) == 0)
            return *each;
    return NULL;
}
