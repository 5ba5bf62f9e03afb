/* Which system calls a pause cuts short, and how to ask for the rest. For x86-64. */
#pragma once

#ifdef __x86_64__

#include <stdbool.h>
#include <sys/types.h>
#include <sys/user.h>

typedef struct user_regs_struct Registers;

typedef enum {
    CALL_WHOLE,       /* the pause did nothing to it that the kernel will not put right */
    CALL_INTERRUPTED, /* it did nothing, and is about to return EINTR */
    CALL_SHORT,       /* it did a part, and short_call_rest() gives the rest */
    CALL_SPOILT,      /* it may have done only a part, and cannot be finished */
} CallState;

/* `result` is the registers of a traced thread that has stopped on its way out of the call. */
CallState short_call_judge(pid_t thread, const Registers *result);
/* Gives the call for what follows the `result->rax` bytes that are done, with its number in rax.
 * False if nothing follows. */
bool short_call_rest(pid_t thread, const Registers *result, Registers *rest);

#endif
