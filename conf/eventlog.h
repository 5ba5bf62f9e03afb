/* HTCondor's job event log format. */
#pragma once

#include "conf/classad/classad.h"
#include "conf/jobid.h"

/* HTCondor's numbers. */
typedef enum {
    LOG_SUBMITTED = 0,
    LOG_EXECUTING = 1,
    LOG_EVICTED = 4,
    LOG_TERMINATED = 5,
    LOG_IMAGE_SIZE = 6,
    LOG_GENERIC = 8,
    LOG_ABORTED = 9,
    LOG_SUSPENDED = 10,
    LOG_UNSUSPENDED = 11,
    LOG_HELD = 12,
    LOG_RELEASED = 13,
} LogKind;

/* `facts` has those of these that were known at the time: Reason, HoldReasonCode,
 * HoldReasonSubCode, RemoteHost, DAGNodeName, NumJobStarts, ExitCode or ExitSignal, ImageSize,
 * ResidentSetSize, ProportionalSetSizeKb, MemoryUsage, DiskUsage, RequestCpus, RequestMemory,
 * RequestDisk, CpusProvisioned, MemoryProvisioned, DiskProvisioned, RemoteUserCpu, RemoteSysCpu,
 * CumulativeRemoteUserCpu, CumulativeRemoteSysCpu. All are literals. Each run has one
 * LOG_EXECUTING and ends in one LOG_EVICTED or LOG_TERMINATED, with that run's own usage. */
typedef struct {
    LogKind kind;
    gint64 time_us;
    Ad *facts;
} LogEntry;

void log_entry_print(const LogEntry *entry, JobId job, GString *out);
