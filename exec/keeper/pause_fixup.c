/* Finishing the system calls that a pause cuts short.
 *
 * SIGSTOP and both freezers make a read() of /dev/zero, or a write() that waits for room in a pipe,
 * return what it has done so far. A program that does not ask for the rest, such as dd, then exits
 * 0 with wrong output. So each thread is looked at with ptrace() as it pauses. One that was cut
 * short repeats its call for the rest, is given the sum as its result, and is let go. One that
 * would fail with EINTR, as epoll_wait() does, repeats it whole. */
#include "exec/keeper/pause_fixup.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

#include "exec/keeper/family.h"
#include "exec/keeper/short_call.h"

static char doubted[32];
static bool has_doubt;

static void doubt(pid_t thread)
{
    ProcStat stat;

    if (has_doubt || !proc_stat(thread, &stat) || stat.is_zombie)
        return;
    has_doubt = sysfile_read(AT_FDCWD, proc_path(thread, "comm").text, doubted, sizeof doubted);
    doubted[strcspn(doubted, "\n")] = '\0';
}

const char *pause_fixup_take_doubt(void)
{
    const char *name = has_doubt ? doubted : NULL;

    has_doubt = false;
    return name;
}

#ifdef __x86_64__

/* The kernel's results for "interrupted before it did anything". After the second it repeats the
 * call unless a signal handler runs. */
#define ERESTARTSYS 512
#define ERESTARTNOHAND 514
#define SYSCALL_INSTRUCTION_BYTES 2
#define SYSCALL_STOP (SIGTRAP | 0x80)

typedef struct {
    pid_t thread;
    Registers result; /* as the call will return: rax counts the bytes done */
    bool is_in_kernel;
    bool is_stopped; /* with its process */
} Call;

static Call *calls;
static size_t call_count;

/* A thread that its tracer leaves stopped does not hear SIGCONT. */
typedef struct {
    pid_t thread;
    int status;
} HeldStop;

static bool is_holding;
static HeldStop *held;
static size_t held_count;

static void trace(enum __ptrace_request request, pid_t thread, long data)
{
    ptrace(request, thread, NULL, data);
}

static bool is_dying(pid_t thread)
{
    char text[PROC_STATUS_MAX];

    sysfile_read(AT_FDCWD, proc_path(thread, "status").text, text, sizeof text);
    return sysfile_key(text, "VmSize") == 0;
}

/* The first request fails, and the second does not, for a thread that is traced already. */
static void seize_thread(pid_t thread, void *has_all)
{
    trace(PTRACE_SEIZE, thread, PTRACE_O_TRACESYSGOOD);
    if (ptrace(PTRACE_INTERRUPT, thread, NULL, NULL) == 0 || is_dying(thread))
        return;
    doubt(thread);
    *(bool *)has_all = false;
}

static void seize_process(pid_t pid, void *data)
{
    proc_each_number(pid, "task", seize_thread, data);
}

void pause_fixup_prepare(void)
{
    family_each(seize_process, &(bool){true});
}

bool pause_fixup_hold(void)
{
    bool has_all = true;

    is_holding = true;
    family_each(seize_process, &has_all);
    return has_all;
}

void pause_fixup_release(void)
{
    is_holding = false;
    for (size_t i = 0; i < held_count; i++)
        pause_fixup_take_status(held[i].thread, held[i].status);
    held_count = 0;
}

/* False if there is none. */
static bool ask_for_the_rest(Call *call)
{
    Registers rest;

    if (!short_call_rest(call->thread, &call->result, &rest))
        return false;
    rest.orig_rax = ~0ULL;
    rest.rip -= SYSCALL_INSTRUCTION_BYTES;
    ptrace(PTRACE_SETREGS, call->thread, NULL, &rest);
    call->is_in_kernel = false;
    return true;
}

static Call *find_call(pid_t thread)
{
    for (size_t i = 0; i < call_count; i++) {
        if (calls[i].thread == thread)
            return &calls[i];
    }
    return NULL;
}

/* NULL if the thread needs no more help. */
static Call *begin_call(pid_t thread)
{
    Call call = {.thread = thread};

    if (ptrace(PTRACE_GETREGS, thread, NULL, &call.result) != 0)
        return NULL;

    CallState state = short_call_judge(thread, &call.result);
    if (state == CALL_SPOILT)
        doubt(thread);
    if (state == CALL_INTERRUPTED) {
        call.result.rax = (unsigned long long)-ERESTARTNOHAND;
        ptrace(PTRACE_SETREGS, thread, NULL, &call.result);
    }
    if (state != CALL_SHORT || !ask_for_the_rest(&call))
        return NULL;
    calls = must_resize(calls, call_count + 1, sizeof *calls);
    calls[call_count] = call;
    return &calls[call_count++];
}

static void forget_call(Call *call)
{
    *call = calls[--call_count];
}

static void end_call(Call *call, int signal)
{
    ptrace(PTRACE_SETREGS, call->thread, NULL, &call->result);
    trace(PTRACE_DETACH, call->thread, signal);
    forget_call(call);
}

bool pause_fixup_let_go(void)
{
    for (size_t i = call_count; i-- > 0;)
        if (calls[i].is_stopped && ptrace(PTRACE_INTERRUPT, calls[i].thread, NULL, NULL) == 0 &&
            waitid(P_PID, (id_t)calls[i].thread, &(siginfo_t){0},
                   WSTOPPED | WEXITED | WNOWAIT | __WALL) == 0)
            end_call(&calls[i], 0);
    return call_count == 0;
}

/* Returns whether there may be more to do, as after another pause. */
static bool count_progress(Call *call)
{
    Registers now;

    if (ptrace(PTRACE_GETREGS, call->thread, NULL, &now) != 0)
        return false;
    if ((long long)now.rax <= 0)
        return (long long)now.rax == -ERESTARTSYS || (long long)now.rax == -EINTR;
    call->result.rax += now.rax;
    return true;
}

static void hear_syscall(Call *call)
{
    if (!call->is_in_kernel) {
        call->is_in_kernel = true;
    } else if (!count_progress(call) || !ask_for_the_rest(call)) {
        end_call(call, 0);
        return;
    }
    trace(PTRACE_SYSCALL, call->thread, 0);
}

static bool has_handler(pid_t thread, int signal)
{
    char text[PROC_STATUS_MAX];

    sysfile_read(AT_FDCWD, proc_path(thread, "status").text, text, sizeof text);
    const char *line = strstr(text, "\nSigCgt:");
    return !line || strtoull(strchr(line, ':') + 1, NULL, 16) >> (signal - 1) & 1;
}

/* A signal that the program handles would have cut the call short anyway, but for the SIGCONT
 * that ends a pause. */
static void hear_signal(Call *call, int signal)
{
    if (!has_handler(call->thread, signal)) {
        trace(PTRACE_SYSCALL, call->thread, signal);
        return;
    }
    if (signal == SIGCONT)
        doubt(call->thread);
    end_call(call, signal);
}

bool pause_fixup_take_status(pid_t thread, int status)
{
    Call *call = find_call(thread);

    if (!WIFSTOPPED(status)) {
        if (call)
            forget_call(call);
        return false;
    }
    if (is_holding) {
        held = must_resize(held, held_count + 1, sizeof *held);
        held[held_count++] = (HeldStop){thread, status};
        return true;
    }

    int signal = WSTOPSIG(status);
    bool is_event = status >> 16 == PTRACE_EVENT_STOP;

    if (!call)
        call = begin_call(thread);
    if (call)
        call->is_stopped = is_event && signal != SIGTRAP;
    if (!call)
        trace(PTRACE_DETACH, thread, is_event ? 0 : signal);
    else if (is_event) /* With any other signal than SIGTRAP, its process is stopped. */
        trace(signal == SIGTRAP ? PTRACE_SYSCALL : PTRACE_LISTEN, thread, 0);
    else if (signal == SYSCALL_STOP)
        hear_syscall(call);
    else
        hear_signal(call, signal);
    return true;
}

#else

static void doubt_process(pid_t pid, void *data)
{
    (void)data;
    doubt(pid);
}

void pause_fixup_prepare(void)
{
    family_each(doubt_process, NULL);
}

bool pause_fixup_hold(void)
{
    return false;
}

void pause_fixup_release(void)
{
}

bool pause_fixup_let_go(void)
{
    return true;
}

bool pause_fixup_take_status(pid_t thread, int status)
{
    (void)thread;
    return WIFSTOPPED(status);
}

#endif
