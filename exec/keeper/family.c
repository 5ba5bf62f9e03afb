/* Finding, measuring and signalling a job's processes through /proc. */
#include "exec/keeper/family.h"

#include <fcntl.h>
#include <linux/kcmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Writing to tmpfs shows only as system time. */
#define BUSY_SYSTEM_US (20 * MS)
#define OWN_CHILDREN "/proc/thread-self/children"
#define KERNEL_STACK_KIB 16

typedef struct {
    Family *family;
    pid_t parent;
    size_t index; /* of the parent */
} Listing;

static ProcPath root_children = {OWN_CHILDREN};
static pid_t left_out;

static bool is_restored;

void family_choose(pid_t root, pid_t stranger)
{
    root_children = (ProcPath){OWN_CHILDREN};
    if (root)
        snprintf(root_children.text, sizeof root_children.text, "/proc/%d/task/%d/children", root,
                 root);
    left_out = stranger;
    is_restored = root != 0;
}

static void add_member(pid_t pid, void *data)
{
    const Listing *listing = data;
    Family *family = listing->family;
    Member member = {
        .pid = pid, .thread = pid, .parent = listing->parent, .fingerprint_cpu_us = -1};

    if (pid == left_out || clock_getcpuclockid(pid, &member.clock) != 0)
        return;
    member.cpu_us = clock_us(member.clock);
    if (family->count == family->capacity) {
        family->capacity = family->capacity * 2 + 8;
        family->members = must_resize(family->members, family->capacity, sizeof member);
    }
    family->members[family->count++] = member;
}

static void add_children(pid_t thread, void *data)
{
    const Listing *listing = data;
    char children[32];

    listing->family->members[listing->index].thread = thread;
    snprintf(children, sizeof children, "task/%d/children", thread);
    sysfile_each_pid(AT_FDCWD, proc_path(listing->parent, children).text, add_member, data);
}

void family_list(Family *family)
{
    family->count = 0;
    sysfile_each_pid(AT_FDCWD, root_children.text, add_member, &(Listing){.family = family});
    for (size_t i = 0; i < family->count; i++) {
        Listing listing = {family, family->members[i].pid, i};
        size_t before = family->count;

        proc_each_number(listing.parent, "task", add_children, &listing);
        family->members[i].is_leaf = family->count == before;
    }
}

void family_clear(Family *family)
{
    free(family->members);
    *family = (Family){0};
}

bool family_has_run(const Family *family)
{
    for (size_t i = 0; i < family->count; i++) {
        if (clock_us(family->members[i].clock) != family->members[i].cpu_us)
            return true;
    }
    return family->count == 0;
}

static void mix(uint64_t *fingerprint, int64_t number)
{
    *fingerprint = *fingerprint * 1000003 + (uint64_t)number;
}

static void mix_pid(pid_t pid, void *fingerprint)
{
    mix(fingerprint, pid);
}

static uint64_t process_fingerprint(pid_t pid)
{
    uint64_t fingerprint = 0;
    ProcStat stat = {0};
    char children[32];

    proc_stat(pid, &stat);
    mix(&fingerprint, stat.faults);
    mix(&fingerprint, stat.system_us / BUSY_SYSTEM_US);
    mix(&fingerprint, stat.image_bytes);
    mix(&fingerprint, stat.resident_pages);
    snprintf(children, sizeof children, "task/%d/children", pid);
    sysfile_each_pid(AT_FDCWD, proc_path(pid, children).text, mix_pid, &fingerprint);
    return fingerprint;
}

uint64_t family_fingerprint(Family *family)
{
    uint64_t fingerprint = 0;

    for (Member *member = family->members; member < family->members + family->count; member++) {
        int64_t cpu_us = clock_us(member->clock);

        if (cpu_us < 0 || cpu_us != member->fingerprint_cpu_us)
            member->fingerprint = process_fingerprint(member->pid);
        member->fingerprint_cpu_us = cpu_us;
        mix(&fingerprint, (int64_t)member->fingerprint);
    }
    return fingerprint;
}

/* As between vfork() and exec(). Until its exec(), the first process has the keeper's. One that
 * criu has restored never makes that call. */
static bool borrows_memory(const Family *family, const Member *member, const ProcStat *stat)
{
    if (member->pid == family->main_pid)
        return stat->is_before_exec && !is_restored;
    return member->parent && syscall(SYS_kcmp, member->pid, member->parent, KCMP_VM, 0, 0) == 0;
}

/* False if its input and output are not known. */
static bool add_counters(Member *member, const ProcStat *stat, Totals *totals)
{
    ProcIo io = proc_io(member->pid);

    totals->user_us += stat->user_us;
    totals->system_us += stat->system_us;
    totals->faults += stat->faults;
    totals->read_kib += io.read_kib;
    totals->written_kib += io.written_kib;
    member->unstored_kib = io.unstored_kib;
    member->any_read_kib = io.any_read_kib;
    return io.is_known;
}

/* A main thread that has exited shows no memory, though its process lives on. */
static void read_status(Member *member, char *text)
{
    sysfile_read(AT_FDCWD, proc_path(member->pid, "status").text, text, PROC_STATUS_MAX);
    if (sysfile_key(text, "VmSize") > 0)
        member->thread = member->pid;
    else
        sysfile_read(AT_FDCWD, proc_path(member->thread, "status").text, text, PROC_STATUS_MAX);
}

/* Returns its high-water mark. */
static int64_t add_memory(Member *member, Census *census)
{
    char text[PROC_STATUS_MAX];

    read_status(member, text);
    member->share_kib =
        sysfile_key(text, "RssAnon") + sysfile_key(text, "RssShmem") + sysfile_key(text, "VmSwap");
    census->memory_kib += member->share_kib;
    census->largest_memory_kib = MAX(census->largest_memory_kib, member->share_kib);
    member->mapped_kib = sysfile_key(text, "RssFile");
    member->has_locked = sysfile_key(text, "VmLck") >= MIB;
    census->largest_mapped_kib = MAX(census->largest_mapped_kib, member->mapped_kib);
    census->kernel_kib +=
        sysfile_key(text, "VmPTE") + sysfile_key(text, "Threads") * KERNEL_STACK_KIB;
    if (strchr(text, '\t'))
        census->runtime = MAX(census->runtime, heap_runtime_of(strchr(text, '\t') + 1));
    census->shared_kib += sysfile_key(text, "RssShmem");
    census->image_kib += sysfile_key(text, "VmSize");
    census->resident_kib += sysfile_key(text, "VmRSS");
    return sysfile_key(text, "VmHWM");
}

Census family_census(Family *family, Totals *totals)
{
    Census census = {0};

    for (Member *member = family->members; member < family->members + family->count; member++) {
        ProcStat stat;

        if (!proc_stat(member->pid, &stat)) {
            totals->misses_io = true;
            continue;
        }
        /* The mark comes first, so that the writes cover any mapped file that went into it. */
        int64_t mark_kib = borrows_memory(family, member, &stat) ? 0 : add_memory(member, &census);
        if (add_counters(member, &stat, totals))
            totals->largest_resident_kib = MAX(totals->largest_resident_kib, mark_kib);
        else
            totals->misses_io = true;
    }
    return census;
}

/* Only ever lowers a member's share. One that hides its maps, as setuid programs do, keeps the
 * figure from the census. */
Shares family_shares(Family *family)
{
    Shares shares = {0};
    char text[2048];

    for (Member *member = family->members; member < family->members + family->count; member++) {
        ProcPath path = proc_path(member->thread, "smaps_rollup");

        if (member->share_kib == 0)
            continue;
        if (sysfile_read(AT_FDCWD, path.text, text, sizeof text)) {
            int64_t share_kib = sysfile_key(text, "Pss_Anon") + sysfile_key(text, "Pss_Shmem") +
                                sysfile_key(text, "SwapPss");
            member->share_kib = MIN(member->share_kib, share_kib);
            shares.proportional_kib += sysfile_key(text, "Pss");
        } else if (sysfile_number(AT_FDCWD, proc_path(member->thread, "statm").text) <= 0) {
            member->share_kib = 0;
        }
        shares.memory_kib += member->share_kib;
    }
    return shares;
}

void family_each(PidVisitor visit, void *data)
{
    Family family = {0};

    family_list(&family);
    for (size_t i = 0; i < family.count; i++)
        visit(family.members[i].pid, data);
    family_clear(&family);
}

static void send_signal(pid_t pid, void *signal)
{
    kill(pid, *(const int *)signal);
}

void family_signal(int signal)
{
    family_each(send_signal, &signal);
}

static void stop_and_sum(pid_t pid, void *sum)
{
    kill(pid, SIGSTOP);
    *(int64_t *)sum += pid;
}

void family_stop(void)
{
    int64_t before = -1;
    int64_t sum = 0;

    /* Until a round meets the same processes as the last: one may fork before it stops. */
    for (int round = 0; round < 8 && sum != before; round++) {
        before = sum;
        sum = 0;
        family_each(stop_and_sum, &sum);
    }
}
