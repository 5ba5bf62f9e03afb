/* A fork() and the exec() that undoes it cost a third as much as all the rest of a short job.
 * vfork() would save that, but would stop the keeper for as long as the child blocks on a user's
 * path. So the child shares the keeper's memory as a thread would, which libc has no call for. */
#include "exec/keeper/child.h"

#include <link.h>
#include <linux/sched.h>
#include <signal.h>
#include <stdint.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

/* ASan must know of every stack. */
#if defined(__x86_64__) && defined(__LP64__) && !defined(__SANITIZE_ADDRESS__)

/* By the ABI, thread-local variables lie just below the thread pointer. At it is a header, whose
 * first and third words point to itself. */
#define HEADER_BYTES 128

static struct {
    _Alignas(4096) char stack[CHILD_STACK_BYTES];
    char variables[4096];
    void *header[512];
} room;

static int lower_to_variables(struct dl_phdr_info *module, size_t size, void *data)
{
    char **lowest = data;

    (void)size;
    if (module->dlpi_tls_data && (char *)module->dlpi_tls_data < *lowest)
        *lowest = module->dlpi_tls_data;
    return 0;
}

static bool copy_thread_variables(void)
{
    char *own = __builtin_thread_pointer();
    char *lowest = own;

    dl_iterate_phdr(lower_to_variables, &lowest);
    size_t size = (size_t)(own - lowest);
    if (size > sizeof room.variables)
        return false;
    memcpy(room.variables + sizeof room.variables - size, lowest, size);
    memcpy(room.header, own, HEADER_BYTES);
    room.header[0] = room.header[2] = room.header;
    return true;
}

static long clone_sharing(struct clone_args arguments, const Child *child)
{
    long result = SYS_clone3;

    if (!room.header[0] && !copy_thread_variables())
        return -1;
    arguments.flags |= CLONE_VM | CLONE_SETTLS;
    arguments.stack = (uintptr_t)room.stack;
    arguments.stack_size = sizeof room.stack;
    arguments.tls = (uintptr_t)room.header;
    /* The child wakes on an empty stack, so it has no function to return to. */
    __asm__ volatile("syscall; test %%rax, %%rax; jnz 1f; mov %%rdx, %%rdi; call *%%rbx; 1:"
                     : "+a"(result)
                     : "D"(&arguments), "S"(sizeof arguments), "d"(child), "b"(child->run)
                     : "rcx", "r11", "cc", "memory");
    return result;
}

#else

static long clone_sharing(struct clone_args arguments, const Child *child)
{
    (void)arguments, (void)child;
    return -1;
}

#endif

pid_t child_start(Child *child)
{
    struct clone_args arguments = {.exit_signal = SIGCHLD};

    /* Moving a process on v2 can wait milliseconds for a machine-wide lock; being born there does
     * not. */
    child->is_in_cgroup = child->cgroup >= 0;
    if (child->is_in_cgroup) {
        arguments.flags = CLONE_INTO_CGROUP;
        arguments.cgroup = (unsigned)child->cgroup;
    }
    long pid = child->may_share ? clone_sharing(arguments, child) : -1;
    if (pid < 0 && child->is_in_cgroup)
        pid = syscall(SYS_clone3, &arguments, sizeof arguments);
    /* Container runtimes forbid clone3(). */
    if (pid < 0) {
        child->is_in_cgroup = false;
        pid = fork();
    }
    if (pid == 0)
        child->run(child);
    return (pid_t)pid;
}
