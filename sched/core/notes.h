/* Notes are attributes that users can neither see nor set. Their names are a stored format.
 * The three that an executor reads are in exec/transfer.h and exec/pool/pool.h. */
#pragma once

#define NOTE_SLOT ".Slot"                       /* set while the job has processes */
#define NOTE_PARENT_SLOT ".ParentSlot"          /* the configured slot that it is part of */
#define NOTE_WHOLE ".Whole"                     /* it holds every slot */
#define NOTE_STARTED_US ".StartedUs"            /* of the current run */
#define NOTE_FIRST_STARTED_US ".FirstStartedUs" /* of a DAG */
#define NOTE_ENTERED_US ".EnteredUs"            /* of a hold, a suspension, an end or a clone */
#define NOTE_STOPPING ".Stopping"               /* the signal that its processes are to get */
#define NOTE_PAUSED_AT ".PausedAt"              /* MiB used when it was paused at its limit */
#define NOTE_CHARGE ".Charge"                   /* MiB, while it lends the rest of its limit */
#define NOTE_MEMORY_SUSPENDED ".ForMemory"      /* suspended by OnMemoryExceeded, not by a person */
#define NOTE_GUESSED ".Guessed"                 /* no RequestMemory was given */
#define NOTE_PINNED ".Pinned"                   /* a draft's guess was written back, so is meant */
#define NOTE_ACTION_CHOSEN ".ActionChosen"      /* OnMemoryExceeded was given */
#define NOTE_REQUEST_GIVEN ".RequestGiven"      /* RequestMemory before growth raised it */
#define NOTE_LOWER_BOUND ".LowerBound"          /* its last run was cut short for memory */
#define NOTE_FORGETTING ".Forgetting"           /* rerun while its last run was still stopping */
#define NOTE_ADDRESS_LIMIT ".AddressLimit"      /* its last run had RLIMIT_AS */
#define NOTE_WAITING ".Waiting"                 /* for the jobs of After: since which epoch */
#define NOTE_NOT_BEFORE_US ".NotBeforeUs"       /* a pause between starts */
#define NOTE_EVICTIONS ".Evictions"             /* by policy, since a person last released it */
#define NOTE_PREEMPTIONS ".Preemptions"         /* by a slot's Rank */
#define NOTE_AUTO_RELEASES ".AutoReleases"      /* by policy */
#define NOTE_RELEASED_START ".ReleasedStart"    /* NumJobStarts at the last of those */
#define NOTE_UNWRITTEN ".Unwritten"             /* how many log entries have yet to reach UserLog */
#define NOTE_LOG_PROBLEM ".LogProblem"          /* why the last of them did not */
#define NOTE_STAGED ".Batch"       /* while it is staged: its large submission's first job */
#define NOTE_NAME_FROM ".NameFrom" /* and the finished job whose name it took */
#define NOTE_LOST_SUSPENSION ".LostSuspension" /* seconds, in runs that were cut short */
#define NOTE_PROCESS_LIMIT ".ProcessLimit"     /* the bound on processes that its last run hit */
#define NOTE_WARNED ".Warned"                  /* NumJobMatches when it got its WarningSignal */
#define NOTE_WRITER ".Writer"                  /* the program that submitted it */
#define NOTE_HOME ".Home"                      /* its owner's, when it was submitted */
/* Before NumJobStarts, a dot and an attribute's name: the value that that run had. */
#define NOTE_GIVEN ".Given."

/* The RunFindings of its last run. */
#define NOTE_FILES_MIB ".FilesMib"
#define NOTE_THRASHED_MIB ".ThrashedMib"
#define NOTE_RUNTIME_MIB ".RuntimeMib"
#define NOTE_LEFT_BEHIND ".LeftBehind" /* in words, of the last run that left any */

/* Of a DAG's job. The values of their enums are a stored format too. */
#define NOTE_DAG_BUSY ".DagBusy"       /* what a claim is to other jobs: it has work under way */
#define NOTE_DAG_VERSION ".DagVersion" /* counts the commits that changed the DAG */
#define NOTE_DAG_MODE ".DagMode"
#define NOTE_DAG_STAGE ".DagStage"
#define NOTE_DAG_HALTING ".DagHalting" /* its jobs are being removed, and no more may start */
#define NOTE_DAG_CUT ".DagCut"         /* the DagStatus of an abort, a removal or a halt */
#define NOTE_DAG_ABORTER ".DagAborter" /* the node that aborted it */
#define NOTE_DAG_EXIT ".DagExit"
#define NOTE_DAG_RERUN ".DagRerun"       /* asked for, and yet to be done */
#define NOTE_DAG_FORCE ".DagForce"       /* sub-DAGs are to ignore their rescue files */
#define NOTE_DAG_WARNINGS ".DagWarnings" /* lines, from its nodes' submit files */
#define NOTE_DAG_DEPTH ".DagDepth"
#define NOTE_DAG_RESCUE ".DagRescue" /* the file that it wrote */
#define NOTE_DAG_RESCUE_PROBLEM ".DagRescueProblem"
/* Of a node's job: the MiB that its description asked for. */
#define NOTE_DAG_REQUEST ".DagRequest"
#define NOTE_DAG_HOLDS ".DagHolds" /* NumHolds when its HOLD script last ran */

/* Of a run that waits for memory. The values of ParkCause are a stored format too. */
#define NOTE_PARKING ".Parking"       /* a ParkCause, from the order until it has a slot again */
#define NOTE_UNPARKABLE ".Unparkable" /* why its run could not be parked */
#define NOTE_YIELDING ".Yielding"     /* paused, because other programs need the memory */
#define NOTE_WAITING_US ".WaitingUs"  /* since when its time limit has stood still */
#define NOTE_WAITED_US ".WaitedUs"    /* and for how long before that, in this run */
#define NOTE_UNPARKABLE_US ".UnparkableUs" /* when parking last failed */
#define NOTE_PARKED_AT_US ".ParkedAtUs"    /* since when it has had no slot */
#define NOTE_PARKED_US ".ParkedUs"         /* and for how long before that, in its latest run */
#define NOTE_GAVE_WAY ".GaveWay"           /* it has been restarted to make room */
#define NOTE_RESTART_AFTER ".RestartAfter" /* the job whose run it waits out, having given way */
#define NOTE_AWAITED_BY ".AwaitedBy"       /* the jobs that wait out its run: numbers and blanks */

/* The ids of the unfinished jobs that name it in CallerJob. */
#define NOTE_NESTED ".Nested"

#define NOTE_CPUS_GIVEN ".CpusGiven" /* RequestCpus was written, if only as 1 */

/* Of reservations. */
#define NOTE_RESERVED ".Reserved"          /* its place among the firm reservations, from 1 */
#define NOTE_RESERVED_SLOT ".ReservedSlot" /* where room is being saved up for it */

/* Of After. */
#define NOTE_COMPLETED_BEFORE ".CompletedBefore" /* an epoch */
#define NOTE_LOST ".Lost"                        /* a parent that left without completing */
#define NOTE_ROOT ".Root"                        /* the job whose end has it held */
/* Format 1 began with a list in NOTE_WAITING, which moves here and stands in for After. */
#define NOTE_WAITING_FOR ".WaitingFor"

/* Of a start at a set time. */
#define NOTE_DEFERRED_TO ".DeferredTo" /* when it is next to start, in seconds since 1970 */
#define NOTE_DEFERRED_BY ".DeferredBy" /* the attributes which that was worked out from */

/* Of a job in a pool. Like NOTE_POOL_CUSTOM, these last while the engine has the job. */
#define NOTE_POOL_PROCESS ".PoolProcess"   /* a digest of what it was to run */
#define NOTE_POOL_REQUEST ".PoolRequest"   /* and one of what it asked of the engine */
#define NOTE_POOL_REASON ".PoolReason"     /* the engine's, for where it stands */
#define NOTE_POOL_HOPELESS ".PoolHopeless" /* the engine says that it will never start */
#define NOTE_POOL_HELD ".PoolHeld"         /* the hold is the engine's */
#define NOTE_POOL_RELEASE ".PoolRelease"   /* which is to lift it */
#define NOTE_POOL_WITHDRAW ".PoolWithdraw" /* to be submitted afresh, unless it has started */
/* Of a foreign job: one that was submitted to the pool without jobfs. */
#define NOTE_POOL_ENGINE ".PoolEngine"       /* the pool.engine that has it */
#define NOTE_POOL_ORDERS ".PoolOrders"       /* lines, since the engine's last report */
#define NOTE_POOL_SUSPENDED ".PoolSuspended" /* the engine has been told so */
#define NOTE_POOL_DENIAL ".PoolDenial"       /* the engine's answer to the last of those */
/* NOTE_SLOT starts with this while the job waits in the engine's queue. */
#define POOL_WAITING_MARK '@'
/* While it is held because the engine would not take it: NOTE_POOL_REQUEST as it was then. */
#define NOTE_POOL_REFUSED ".PoolRefused"

/* Of a slot's edits. The last two come before an attribute's name. */
#define NOTE_DRAINING ".Draining"
#define NOTE_CONFIGURED ".Configured." /* what the configuration said when the edit was made */
#define NOTE_EDITOR ".Editor."         /* the administrator who made it */
