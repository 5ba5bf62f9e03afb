/* Turning a job into an image and back, so that at every moment just one of the two is the job. */
#include <inttypes.h>
#include <sys/file.h>
#include <sys/statvfs.h>
#include <sys/wait.h>
#include <unistd.h>

#include "exec/keeper/cpu_share.h"
#include "exec/keeper/pause_fixup.h"
#include "exec/park/park.h"

#define STOP_PATIENCE_US (5000 * MS)
#define STOP_STEP_MS 2
#define TURN_STEP_MS 20
#define NEGLIGIBLE_KIB (32 * MIB)

static bool shares_namespaces(pid_t pid, pid_t model)
{
    static const char *const kinds[] = {"ns/mnt", "ns/pid", "ns/user", "ns/net", "ns/ipc"};
    Inode own;
    Inode wanted;

    for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++)
        if (inode_at(proc_path(pid, kinds[i]).text, &own) &&
            inode_at(proc_path(model, kinds[i]).text, &wanted) && own.number != wanted.number)
            return false;
    return true;
}

/* criu takes one tree of processes, and would leave any other behind. */
static bool is_one_plain_tree(KeeperRun *run)
{
    Family *family = &run->meter.family;
    ProcStat stat;

    family_list(family);
    if (!run_main_pid(run) || !proc_stat(run_main_pid(run), &stat) || stat.is_zombie)
        return park_fail(run, 0, "it is ending");
    if (!run->park.init && stat.is_before_exec)
        return park_fail(run, 0, "it has not started its program yet");
    for (const Member *member = family->members; member < family->members + family->count;
         member++) {
        if (!member->parent && member->pid != run_main_pid(run))
            return park_fail(run, 0,
                             "its process %d has outlived its parent, which criu cannot save",
                             member->pid);
        if (!shares_namespaces(member->pid, run->park.init ?: getpid()))
            return park_fail(run, 0, "it has namespaces of its own, as in a container");
    }
    return true;
}

static bool has_room(KeeperRun *run)
{
    int64_t kib = family_census(&run->meter.family, &(Totals){0}).memory_kib;
    struct statvfs disk = {0};

    statvfs(IMAGES_FOLDER, &disk);
    int64_t room_kib = (int64_t)(disk.f_bavail * disk.f_frsize / 1024) - DISK_RESERVE_MIB * MIB;
    return kib <= room_kib ||
           park_fail(run, 0,
                     "it has %" PRId64 " MiB, and the state directory's disk can spare %" PRId64,
                     kib / MIB, MAX(0, room_kib) / MIB);
}

/* criu leaves files in a tmpfs where they are. A shutdown needs no memory back. */
static bool would_free_memory(KeeperRun *run)
{
    int64_t all_kib = run->meter.usage.memory_kib;
    int64_t left_kib = all_kib - family_census(&run->meter.family, &(Totals){0}).memory_kib;

    return run->keeper->parks_for_shutdown || run->park.method == PARKED_IN_SWAP ||
           left_kib <= MAX(all_kib / 2, NEGLIGIBLE_KIB) ||
           park_fail(run, 0,
                     "%" PRId64 " of its %" PRId64
                     " MiB are files in memory, as in /dev/shm, which criu would not free",
                     left_kib / MIB, all_kib / MIB);
}

static void check_thread(pid_t thread, void *are_stopped)
{
    ProcStat stat;

    if (proc_stat(thread, &stat) && !stat.is_stopped && !stat.is_zombie)
        *(bool *)are_stopped = false;
}

static void check_process(pid_t pid, void *are_stopped)
{
    proc_each_number(pid, "task", check_thread, are_stopped);
}

/* By SIGSTOP alone, whatever pause there was: criu can take no thread that is frozen or traced, and
 * it restores a stopped job as stopped. */
static bool await_stop(KeeperRun *run)
{
    int64_t until_us = clock_us(CLOCK_MONOTONIC) + STOP_PATIENCE_US;

    while (supervise_reap(run) && clock_us(CLOCK_MONOTONIC) < until_us) {
        bool are_stopped = pause_fixup_let_go();

        family_each(check_process, &are_stopped);
        if (are_stopped)
            return true;
        park_listen(run, -1, STOP_STEP_MS);
    }
    return park_fail(run, 0, "its processes did not stop");
}

static bool stop(KeeperRun *run)
{
    run->park.holds_job = true;
    if (run->pause == PAUSE_NONE)
        pause_fixup_prepare();
    family_stop();
    if (run->pause == PAUSE_FROZEN)
        cgroup_thaw(&run->record.confinement);
    pause_fixup_release();
    run->pause = PAUSE_STOPPED;
    return await_stop(run);
}

/* Into an ordinary pause, which finishes the calls that were cut short. */
static void hold(KeeperRun *run)
{
    run->park.holds_job = true;
    run->pause = PAUSE_STOPPED;
    run->can_be_woken = !pause_fixup_hold();
}

/* One dump at a time, so that each knows the disk's room. Closing `folder` ends the turn. */
static bool await_turn(KeeperRun *run, int folder)
{
    while (park_is_wanted(run) && flock(folder, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK)
        park_listen(run, -1, TURN_STEP_MS);
    return park_is_wanted(run);
}

static bool confirm_dump(KeeperRun *run)
{
    Usage *usage = &run->meter.usage;
    Totals totals = run->meter.reaped;

    if (!park_is_wanted(run) || !is_one_plain_tree(run))
        return false;
    family_census(&run->meter.family, &totals);
    usage->user_cpu_us = MAX(usage->user_cpu_us, totals.user_us);
    usage->system_cpu_us = MAX(usage->system_cpu_us, totals.system_us);
    return files_record(run) && image_commit(run);
}

/* Their ends are not the job's, and their CPU time is in its usage already. */
static void bury(KeeperRun *run)
{
    int status;

    family_signal(SIGKILL);
    namespace_destroy(run);
    for (pid_t pid; (pid = waitpid(-1, &status, __WALL)) > 0;)
        pause_fixup_take_status(pid, status);
    pause_fixup_release();
    run->pause = PAUSE_NONE;
    run->record.processes.count = 0;
    run->meter.reaped = (Totals){.user_us = run->meter.usage.user_cpu_us,
                                 .system_us = run->meter.usage.system_cpu_us};
}

bool checkpoint_dump(KeeperRun *run)
{
    if (run->plan->caller[0])
        return park_fail(run, 0, "it has the input and output of the command that waits for it");
    if (!is_one_plain_tree(run) || !files_can_be_parked(run) || !has_room(run) ||
        !would_free_memory(run))
        return false;

    int folder = open(IMAGES_FOLDER, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    run->park.own_pid = namespace_own_pid(run_main_pid(run));
    bool is_saved = stop(run) && await_turn(run, folder) && is_one_plain_tree(run) &&
                    has_room(run) && image_create(run) && calls_save(run) &&
                    criu_dump(run, confirm_dump);
    close(folder);
    if (is_saved) {
        bury(run);
    } else {
        image_remove(run);
        hold(run);
    }
    return is_saved;
}

static bool confirm_restore(KeeperRun *run)
{
    return !run->park.must_end && files_are_those_recorded(run) && image_revoke(run);
}

static bool find_main(KeeperRun *run)
{
    Family *family = &run->meter.family;

    family_list(family);
    for (size_t i = 0; i < family->count; i++)
        if (namespace_own_pid(family->members[i].pid) == run->park.own_pid) {
            family->main_pid = family->members[i].pid;
            return true;
        }
    return park_fail(run, 0, "its main process was killed");
}

bool checkpoint_restore(KeeperRun *run)
{
    run->meter.family.main_pid = 0;
    bool is_back = files_are_unchanged(run) && namespace_create(run) &&
                   criu_restore(run, confirm_restore) && find_main(run) && await_stop(run);

    /* The image's cache has raised the cgroup's mark. */
    if (run_has_cgroup(run))
        run->meter.baseline = (Baseline){.peak_kib = cgroup_peak_kib(&run->cgroup)};
    if (!is_back) {
        bury(run);
        return false;
    }
    calls_restore(run);
    namespace_scatter_pids(run);
    if (run->next_share_cpu_us)
        cpu_share_apply(&run->record);
    hold(run);
    run->record.processes = (RecordedPids){clock_us(CLOCK_BOOTTIME), 1, {run_main_pid(run)}};
    return true;
}
