/* criu forgets which system call a thread was in. Without that the keeper could not finish a call
 * that the stop cut short, and a sleep would end early with EINTR. */
#include "exec/park/park.h"

#ifdef __x86_64__

#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "exec/keeper/short_call.h"

#define CALLS_FILE "calls"
/* The kernel's results for a call that it is to repeat: whole, or from notes that criu loses. */
#define ERESTARTNOHAND 514
#define ERESTART_RESTARTBLOCK 516

typedef struct {
    pid_t own_pid;
    Registers registers;
} SavedCall;

typedef struct {
    SavedCall *calls;
    size_t count;
    PidVisitor visit;
} Calls;

/* The thread is stopped, and stays so when it is detached. */
static bool attach(pid_t thread, Registers *registers)
{
    return ptrace(PTRACE_SEIZE, thread, NULL, NULL) == 0 &&
           ptrace(PTRACE_INTERRUPT, thread, NULL, NULL) == 0 &&
           waitid(P_PID, (id_t)thread, &(siginfo_t){0}, WSTOPPED | WEXITED | WNOWAIT | __WALL) ==
               0 &&
           ptrace(PTRACE_GETREGS, thread, NULL, registers) == 0;
}

static void save_call(pid_t thread, void *data)
{
    Calls *saved = data;
    SavedCall call = {.own_pid = namespace_own_pid(thread)};

    if (attach(thread, &call.registers) && (long long)call.registers.orig_rax >= 0) {
        saved->calls = must_resize(saved->calls, saved->count + 1, sizeof call);
        saved->calls[saved->count++] = call;
    }
    ptrace(PTRACE_DETACH, thread, NULL, NULL);
}

static void restore_call(pid_t thread, void *data)
{
    const Calls *saved = data;
    const Registers *before = NULL;
    pid_t own_pid = namespace_own_pid(thread);
    Registers now;

    for (size_t i = 0; i < saved->count && !before; i++)
        if (saved->calls[i].own_pid == own_pid)
            before = &saved->calls[i].registers;
    if (!before)
        return;
    /* Else criu has set it back to repeat the call. */
    if (attach(thread, &now) && now.rip == before->rip && before->orig_rax != SYS_restart_syscall) {
        now.orig_rax = before->orig_rax;
        if ((long long)before->rax == -ERESTART_RESTARTBLOCK)
            now.rax = (unsigned long long)-ERESTARTNOHAND;
        ptrace(PTRACE_SETREGS, thread, NULL, &now);
    }
    ptrace(PTRACE_DETACH, thread, NULL, NULL);
}

static void visit_threads(pid_t pid, void *calls)
{
    proc_each_number(pid, "task", ((Calls *)calls)->visit, calls);
}

bool calls_save(KeeperRun *run)
{
    Calls saved = {.visit = save_call};

    family_each(visit_threads, &saved);
    bool is_saved = image_write(run, CALLS_FILE, saved.calls, saved.count * sizeof(SavedCall));
    free(saved.calls);
    return is_saved;
}

void calls_restore(const KeeperRun *run)
{
    size_t size = 0;
    Calls saved = {.calls = (SavedCall *)image_read(run, CALLS_FILE, &size), .visit = restore_call};

    saved.count = saved.calls ? size / sizeof(SavedCall) : 0;
    family_each(visit_threads, &saved);
    free(saved.calls);
}

#else

bool calls_save(G_GNUC_UNUSED KeeperRun *run)
{
    return true;
}

void calls_restore(G_GNUC_UNUSED const KeeperRun *run)
{
}

#endif
