/* Clearing up after a run whose keeper died without a result. */
#include <fcntl.h>
#include <unistd.h>

#include "exec/keeper/cpu_share.h"
#include "exec/keeper/run.h"

#define ROUND_US (10 * MS)

typedef struct {
    pid_t pid;
    ProcStat stat;
    bool is_the_jobs;
} Process;

typedef struct {
    Process *all;
    size_t count;
} Processes;

static bool was_recorded(const RecordedPids *recorded, const Process *process)
{
    for (uint32_t i = 0; i < MIN(recorded->count, RECORDED_PIDS_MAX); i++) {
        if (recorded->pids[i] == process->pid)
            return process->stat.started_us <= recorded->at_us;
    }
    return false;
}

static Processes list_processes(const RecordedPids *recorded)
{
    Processes list = {0};
    DIR *proc = opendir("/proc");

    if (!proc)
        return list;
    for (const struct dirent *entry; (entry = readdir(proc));) {
        Process process = {.pid = (pid_t)strtol(entry->d_name, NULL, 10)};

        if (process.pid <= 0 || !proc_stat(process.pid, &process.stat))
            continue;
        process.is_the_jobs = was_recorded(recorded, &process);
        list.all = must_resize(list.all, list.count + 1, sizeof process);
        list.all[list.count++] = process;
    }
    closedir(proc);
    return list;
}

/* A session can be entered only by birth, so one that a process of the job leads or has joined
 * since its first setsid() holds nothing else. Returns whether it found more. */
static bool mark_relatives(const Processes *list, const Process *known)
{
    bool found = false;

    for (Process *other = list->all; other < list->all + list->count; other++) {
        if (!other->is_the_jobs &&
            (other->stat.parent == known->pid || other->stat.session == known->stat.session))
            other->is_the_jobs = found = true;
    }
    return found;
}

/* Signals the job's processes and makes them the recorded ones. Returns how many there are. */
static uint32_t signal_survivors(RecordedPids *recorded, int signal)
{
    Processes list = list_processes(recorded);

    for (bool found = true; found;) {
        found = false;
        for (size_t i = 0; i < list.count; i++)
            found = (list.all[i].is_the_jobs && mark_relatives(&list, &list.all[i])) || found;
    }
    *recorded = (RecordedPids){.at_us = clock_us(CLOCK_BOOTTIME)};
    for (const Process *process = list.all; process < list.all + list.count; process++) {
        if (process->is_the_jobs && !process->stat.is_zombie && kill(process->pid, signal) == 0 &&
            recorded->count < RECORDED_PIDS_MAX)
            recorded->pids[recorded->count++] = process->pid;
    }
    free(list.all);
    return recorded->count;
}

void reap_survivors(Record *record)
{
    /* Stopped first, so that none forks away from a parent that is being killed. */
    signal_survivors(&record->processes, SIGSTOP);
    for (;;) {
        bool any = signal_survivors(&record->processes, SIGKILL) > 0;

        any = cgroup_kill(&record->confinement) || any;
        cgroup_thaw(&record->confinement);
        if (!any)
            break;
        usleep(ROUND_US);
    }
    cgroup_remove(record->confinement.cgroup);
    cgroup_remove(record->confinement.freezer);
    pids_remove(record);
    cpu_share_remove(record);
}

void reap_orphans(Keeper *keeper, const Order *order)
{
    Record record;

    if (!record_read(AT_FDCWD, run_file_path(order->files, RECORD_SUFFIX).text, &record))
        record = (Record){.boot = boot_id(), .report = report_new()};
    bool rebooted = strcmp(record.boot.text, boot_id().text) != 0;
    /* After a loss of power, the record may be older than the output beside it. */
    if (!rebooted) {
        reap_survivors(&record);
        for (Stream stream = STREAM_OUT; stream <= STREAM_ERR; stream++)
            output_publish(&(Output){AT_FDCWD, order->run.job, order->files, stream});
    }
    scratch_unlink(order->run);
    scratch_remove(run_path(SCRATCH_FOLDER, order->run));
    scratch_remove(run_path(IMAGES_FOLDER, order->run));
    unlink(record.keeper);

    report_explain(&record.report, END_LOST, 0, "%s",
                   rebooted ? REBOOT_MESSAGE : "the job's keeper was killed, so the job was ended");
    if (order->kind == ORDER_REVIVE)
        report_explain(&record.report, END_RESTORE_FAILED, 0,
                       "it could not be brought back from parking: its image is damaged, or is of "
                       "another version of jobfs%s",
                       rebooted ? ", or the machine went down before that was on the disk" : "");
    report_end(&record.report);
    keeper_send(keeper, &record.report, 0);
}
