/* Which way of parking is in force, and the daemon's side of it. Keepers do the work. */
#include <fcntl.h>
#include <linux/capability.h>
#include <linux/magic.h>
#include <sys/prctl.h>
#include <sys/statvfs.h>
#include <sys/sysinfo.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "exec/keeper/system.h"
#include "exec/local/local.h"

/* Swap can be turned on at any time. */
#define LOOK_AGAIN_US (5000 * MS)
#define ONLY_ROOT ", but only root's, since the daemon lacks CAP_SYS_RESOURCE"
#define MAKE_SWAP                                                                                  \
    "`fallocate -l 16G /swapfile; chmod 600 /swapfile; mkswap /swapfile; swapon /swapfile`"

static bool has_swap(bool counts_zram)
{
    char text[4096];

    sysfile_read(AT_FDCWD, "/proc/swaps", text, sizeof text);
    for (const char *line = text; (line = strchr(line, '\n')) && *++line;)
        if (counts_zram || !g_str_has_prefix(line, "/dev/zram"))
            return true;
    return false;
}

/* These two give NULL if nothing is in the way. */
static const char *swap_obstacle(const Local *local)
{
    if (local->parking.wanted == PARKING_CRIU)
        return "memory.parking rules out swap";
    if (local->facts.enforcement != ENFORCE_CGROUP)
        return "a job can be sent to swap only if it has a cgroup (see enforce_reason)";
    if (has_swap(local->parking.wanted == PARKING_SWAP))
        return NULL;
    return has_swap(true)
               ? "the only swap is zram, which is memory itself (root can add some: " MAKE_SWAP ")"
               : "there is no swap (root can add some: " MAKE_SWAP ")";
}

static const char *criu_obstacle(const Local *local, const char *program)
{
    struct statfs disk = {0};

    if (local->parking.wanted == PARKING_SWAP || local->parking.wanted == PARKING_NONE)
        return "memory.parking rules out criu";
    if (geteuid() != 0)
        return "criu needs a daemon that is root (`sudo systemctl enable --now jobfs`)";
    if (!program)
        return "criu is not in PATH (`apt install criu`, or see scripts/install-criu)";
    fstatfs(local->state, &disk);
    if (disk.f_type == TMPFS_MAGIC || disk.f_flags & ST_NOEXEC)
        return "criu needs a state directory that is on a disk, and not mounted noexec (--state)";
    return NULL;
}

/* criu needs it to read the rlimits of another user's process. Containers often withhold it. */
static bool lacks_sys_resource(void)
{
    return prctl(PR_CAPBSET_READ, CAP_SYS_RESOURCE) == 0;
}

static void decide(Local *local)
{
    LocalParking *parking = &local->parking;
    const char *no_criu = parking->criu_obstacle;
    const char *no_swap = parking->wanted == PARKING_NONE ? "" : swap_obstacle(local);
    bool only_root = !no_criu && lacks_sys_resource();
    g_autofree char *reason =
        parking->wanted == PARKING_NONE ? g_strdup("memory.parking asks for it")
        : no_swap && no_criu            ? g_strdup_printf("%s; %s", no_swap, no_criu)
        : no_swap ? g_strdup_printf("jobs are saved in %s/" IMAGES_FOLDER "%s; %s",
                                    local->state_directory, only_root ? ONLY_ROOT : "", no_swap)
        : no_criu ? g_strdup_printf("jobs go to swap, and do not survive a reboot: %s", no_criu)
                  : g_strdup("jobs go to swap, and to criu for the verb park and at a shutdown");

    parking->may_swap = !no_swap;
    local->facts.parks_only_root = only_root;
    parking->decided_us = g_get_monotonic_time();
    local->facts.parking = !no_swap ? "swap" : !no_criu ? "criu" : "none";
    local->facts.parking_reason = g_intern_string(reason);
}

void parking_refresh(Local *local)
{
    if (local->parking.wanted != PARKING_NONE &&
        g_get_monotonic_time() - local->parking.decided_us > LOOK_AGAIN_US)
        decide(local);
}

static void on_probed(G_GNUC_UNUSED GPid pid, int status, void *data)
{
    Local *local = data;

    local->parking.probe = 0;
    if (status == 0)
        return;
    local->parking.criu_obstacle =
        "the criu in PATH does not work here (`unshare -mpf --mount-proc "
        "criu check` says why; see scripts/install-criu)";
    unlinkat(local->state, CRIU_LINK, 0);
    decide(local);
}

/* Nobody waits for it: until it says otherwise, a criu that does not work only refuses to dump. */
static void probe(Local *local, char *program)
{
    char *argv[] = {"unshare", "-mpf", "--mount-proc", program, "check", "--no-default-config",
                    NULL};
    GPid pid;

    if (g_spawn_async("/", argv, NULL,
                      G_SPAWN_SEARCH_PATH | G_SPAWN_DO_NOT_REAP_CHILD | G_SPAWN_STDOUT_TO_DEV_NULL |
                          G_SPAWN_STDERR_TO_DEV_NULL,
                      NULL, NULL, &pid, NULL))
        local->parking.probe = g_child_watch_add(pid, on_probed, local);
}

void parking_configure(Local *local, const Config *config)
{
    LocalParking *parking = &local->parking;
    g_autofree char *found = geteuid() == 0 ? g_find_program_in_path("criu") : NULL;
    g_autofree char *program = found ? g_canonicalize_filename(found, NULL) : NULL;

    parking->wanted = config->parking;
    parking->criu_obstacle = criu_obstacle(local, program);
    unlinkat(local->state, CRIU_LINK, 0);
    if (!parking->criu_obstacle) {
        mkdirat(local->state, IMAGES_FOLDER, 0700);
        if (symlinkat(program, local->state, CRIU_LINK) != 0)
            parking->criu_obstacle = "criu needs room in the state directory";
        else if (!parking->probe)
            probe(local, program);
    }
    decide(local);
}

gint64 parking_room_mib(Local *local)
{
    struct sysinfo machine;
    struct statvfs disk;
    gint64 mib = 0;

    parking_refresh(local);
    if (local->parking.may_swap && sysinfo(&machine) == 0)
        mib += (gint64)machine.freeswap * machine.mem_unit >> 20;
    if (!local->parking.criu_obstacle && fstatvfs(local->state, &disk) == 0)
        mib += MAX(0, (gint64)(disk.f_bavail * disk.f_frsize >> 20) - DISK_RESERVE_MIB);
    return mib;
}

bool parking_has_image(const Local *local, RunId id)
{
    g_autofree char *path = g_build_filename(run_path(IMAGES_FOLDER, id).text, PARKED_FILE, NULL);

    return faccessat(local->state, path, F_OK, 0) == 0;
}

void parking_tell(const Run *run, ReportKind kind, const char *message)
{
    const Executor *executor = &run->local->base;

    if (executor->listener->parked && !run->is_stray)
        executor->listener->parked(executor->listener_data, run->id,
                                   kind == REPORT_PARKED    ? PARK_STATE_PARKED
                                   : kind == REPORT_RESUMED ? PARK_STATE_RESUMED
                                                            : PARK_STATE_REFUSED,
                                   *message ? message : NULL);
}

static gboolean answer_for_old_keeper(void *data)
{
    Run *run = data;

    run->park_answer = 0;
    if (run->park_order.park.order == PARK_RESUME)
        parking_tell(run, REPORT_RESUMED, "");
    else
        parking_tell(run, REPORT_NOT_PARKED,
                     "it was started by a release of jobfs that cannot park");
    return G_SOURCE_REMOVE;
}

void parking_order(Run *run, ParkOrder order)
{
    if (!run)
        return;
    parking_refresh(run->local);
    run->park_order =
        (Order){.kind = ORDER_PARK, .run = run->id, .park = {order, run->local->parking.may_swap}};
    if (!run->has_old_keeper)
        run_order(run, &run->park_order);
    else if (!run->park_answer)
        run->park_answer = g_idle_add_full(G_PRIORITY_DEFAULT, answer_for_old_keeper, run, NULL);
}
