/* Finishing the system calls that a pause cuts short.
 *
 * SIGSTOP and both freezers make a read() of /dev/zero, or a write() that waits for room in a pipe,
 * return what it has done so far. A program that does not ask for the rest, such as dd, then exits
 * 0 with wrong output. So each thread is looked at with ptrace() as it pauses. One that was cut
 * short repeats its call for the rest, is given the sum as its result, and is let go. */
#include "exec/keeper/pause_fixup.h"

#include <sys/wait.h>

#ifdef __x86_64__

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/user.h>

#include "exec/keeper/family.h"

#define MOST_IN_ONE_CALL 0x7ffff000 /* the kernel's MAX_RW_COUNT */
#define ERESTARTSYS 512             /* the kernel's "interrupted before it did anything" */
#define SYSCALL_INSTRUCTION_BYTES 2
#define SYSCALL_STOP (SIGTRAP | 0x80)

typedef struct user_regs_struct Registers;

typedef struct {
    pid_t thread;
    Registers result; /* as the call will return: rax counts the bytes done */
    bool is_in_kernel;
} Call;

static Call *calls;
static size_t call_count;

static void trace(enum __ptrace_request request, pid_t thread, long data)
{
    ptrace(request, thread, NULL, data);
}

static void seize_thread(pid_t thread, void *data)
{
    (void)data;
    if (ptrace(PTRACE_SEIZE, thread, NULL, (long)PTRACE_O_TRACESYSGOOD) == 0)
        trace(PTRACE_INTERRUPT, thread, 0);
}

static void seize_process(pid_t pid, void *data)
{
    proc_each_number(pid, "task", seize_thread, data);
}

void pause_fixup_prepare(void)
{
    family_each(seize_process, NULL);
}

static bool is_unfinished(const Registers *result)
{
    return result->rax > 0 && result->rax < MIN(result->rdx, MOST_IN_ONE_CALL);
}

/* /dev/zero, /dev/random and /dev/urandom, which give all that is asked of them. */
static bool is_endless(const Inode *file)
{
    return S_ISCHR(file->mode) &&
           (file->special == makedev(1, 5) || file->special == makedev(1, 8) ||
            file->special == makedev(1, 9));
}

static bool was_cut_short(pid_t thread, const Registers *result)
{
    Inode file;

    if ((result->orig_rax != SYS_read && result->orig_rax != SYS_write) || !is_unfinished(result))
        return false;
    if (!inode_at(proc_descriptor(thread, (int)result->rdi).text, &file))
        return false;
    return result->orig_rax == SYS_read ? is_endless(&file)
                                        : S_ISFIFO(file.mode) || S_ISSOCK(file.mode);
}

static void ask_for_the_rest(Call *call)
{
    Registers rest = call->result;

    rest.rsi += rest.rax;
    rest.rdx = MIN(rest.rdx, MOST_IN_ONE_CALL) - rest.rax;
    rest.rax = rest.orig_rax;
    rest.orig_rax = ~0ULL;
    rest.rip -= SYSCALL_INSTRUCTION_BYTES;
    ptrace(PTRACE_SETREGS, call->thread, NULL, &rest);
    call->is_in_kernel = false;
}

static Call *find_call(pid_t thread)
{
    for (size_t i = 0; i < call_count; i++) {
        if (calls[i].thread == thread)
            return &calls[i];
    }
    return NULL;
}

/* NULL if the thread needs no help. */
static Call *begin_call(pid_t thread)
{
    Registers result;

    if (ptrace(PTRACE_GETREGS, thread, NULL, &result) != 0 || !was_cut_short(thread, &result))
        return NULL;
    calls = must_resize(calls, call_count + 1, sizeof *calls);
    calls[call_count] = (Call){.thread = thread, .result = result};
    ask_for_the_rest(&calls[call_count]);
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

/* Returns whether there is more to do, as after another pause. */
static bool count_progress(Call *call)
{
    Registers now;

    if (ptrace(PTRACE_GETREGS, call->thread, NULL, &now) != 0)
        return false;
    if ((long long)now.rax <= 0)
        return (long long)now.rax == -ERESTARTSYS;
    call->result.rax += now.rax;
    return is_unfinished(&call->result);
}

static void hear_syscall(Call *call)
{
    if (!call->is_in_kernel) {
        call->is_in_kernel = true;
    } else if (count_progress(call)) {
        ask_for_the_rest(call);
    } else {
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

/* A signal that the program handles would have cut the call short anyway. */
static void hear_signal(Call *call, int signal)
{
    if (has_handler(call->thread, signal))
        end_call(call, signal);
    else
        trace(PTRACE_SYSCALL, call->thread, signal);
}

bool pause_fixup_take_status(pid_t thread, int status)
{
    Call *call = find_call(thread);

    if (!WIFSTOPPED(status)) {
        if (call)
            forget_call(call);
        return false;
    }
    int signal = WSTOPSIG(status);
    bool is_event = status >> 16 == PTRACE_EVENT_STOP;

    if (!call)
        call = begin_call(thread);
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

void pause_fixup_prepare(void)
{
}

bool pause_fixup_take_status(pid_t thread, int status)
{
    (void)thread;
    return WIFSTOPPED(status);
}

#endif
