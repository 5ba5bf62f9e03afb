/* The rest of a call on several buffers is asked for a buffer at a time, so that the job's memory
 * is only ever read. */
#include "exec/keeper/short_call.h"

#include "exec/keeper/system.h"

#ifdef __x86_64__

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/xattr.h>

#define MOST_IN_ONE_CALL 0x7ffff000ULL /* the kernel's MAX_RW_COUNT */
#define CODE_SEGMENT_64 0x33

typedef unsigned long long Word;

static bool peek(pid_t thread, Word address, void *copy, size_t size)
{
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): an address in another process */
    struct iovec here = {copy, size}, there = {(void *)address, size};

    return process_vm_readv(thread, &here, 1, &there, 1, 0) == (ssize_t)size;
}

static Inode file_of(pid_t thread, Word fd)
{
    Inode file = {0};

    inode_at(proc_descriptor(thread, (int)fd).text, &file);
    return file;
}

/* /dev/zero, /dev/random and /dev/urandom, which give all that is asked of them. */
static bool is_endless(Inode file)
{
    return S_ISCHR(file.mode) && (file.special == makedev(1, 5) || file.special == makedev(1, 8) ||
                                  file.special == makedev(1, 9));
}

/* A pipe, a socket or a terminal, which makes a writer wait for room. */
static bool is_stream(Inode file)
{
    return S_ISFIFO(file.mode) || S_ISSOCK(file.mode) || S_ISCHR(file.mode);
}

/* A datagram is whole however short. Before Linux 5.15 a local socket does not tell its type. */
static CallState judge_receive(pid_t thread, Word fd, Word flags)
{
    char protocol[32] = "";

    if (!(flags & MSG_WAITALL) || flags & MSG_DONTWAIT)
        return CALL_WHOLE;
    getxattr(proc_descriptor(thread, (int)fd).text, "system.sockprotoname", protocol,
             sizeof protocol - 1);
    if (strstr(protocol, "TCP") || strstr(protocol, "STREAM"))
        return flags & MSG_PEEK ? CALL_SPOILT : CALL_SHORT;
    return strcmp(protocol, "UNIX") == 0 ? CALL_SPOILT : CALL_WHOLE;
}

/* What a call that has done less than it was asked to comes to. */
static CallState judge_part(pid_t thread, const Registers *call)
{
    struct msghdr message;
    CallState state;

    switch (call->orig_rax) {
    case SYS_read:
    case SYS_readv:
    case SYS_pread64:
    case SYS_preadv:
    case SYS_preadv2:
        return is_endless(file_of(thread, call->rdi)) ? CALL_SHORT : CALL_WHOLE;
    case SYS_write:
    case SYS_writev:
    case SYS_pwritev2:
        return is_stream(file_of(thread, call->rdi)) ? CALL_SHORT : CALL_WHOLE;
    case SYS_recvfrom:
        return judge_receive(thread, call->rdi, call->r10);
    case SYS_recvmsg:
        state = judge_receive(thread, call->rdi, call->rdx);
        /* The rest may come with descriptors, which recvfrom() would lose. */
        return state == CALL_SHORT &&
                       (!peek(thread, call->rsi, &message, sizeof message) || message.msg_control)
                   ? CALL_SPOILT
                   : state;
    /* Into a pipe, these two stop as soon as it is full, pause or no pause. */
    case SYS_sendfile:
        return S_ISFIFO(file_of(thread, call->rdi).mode) ? CALL_WHOLE : CALL_SHORT;
    case SYS_splice:
        return S_ISFIFO(file_of(thread, call->rdx).mode) ? CALL_WHOLE : CALL_SHORT;
    default:
        return CALL_SHORT;
    }
}

/* These count messages or events, and wait until they have enough. */
static bool lacks_items(const Registers *call)
{
    switch (call->orig_rax) {
    case SYS_recvmmsg:
        return call->rax < call->rdx && !(call->r10 & (MSG_WAITFORONE | MSG_DONTWAIT));
    case SYS_sendmmsg:
        return call->rax < call->rdx && !(call->r10 & MSG_DONTWAIT);
    case SYS_io_getevents:
    case SYS_io_pgetevents:
        return call->rax < call->rsi;
    default:
        return false;
    }
}

CallState short_call_judge(pid_t thread, const Registers *result)
{
    long long value = (long long)result->rax;
    Registers rest;

    if ((long long)result->orig_rax < 0)
        return CALL_WHOLE;
    /* A 32-bit program has other numbers for its calls. */
    if (result->cs != CODE_SEGMENT_64)
        return (int)value > 0 || (int)value == -EINTR ? CALL_SPOILT : CALL_WHOLE;
    /* close() has done its work even then. */
    if (value == -EINTR)
        return result->orig_rax == SYS_close ? CALL_WHOLE : CALL_INTERRUPTED;
    if (value <= 0)
        return CALL_WHOLE;
    if (lacks_items(result))
        return CALL_SPOILT;
    return short_call_rest(thread, result, &rest) ? judge_part(thread, result) : CALL_WHOLE;
}

static bool shorten(Word *length, Word done)
{
    *length = MIN(*length, MOST_IN_ONE_CALL);
    if (done >= *length)
        return false;
    *length -= done;
    return true;
}

static bool rest_of_buffers(pid_t thread, Word buffers, Word count, Word done, Registers *rest)
{
    struct iovec buffer;
    Word skip = done;

    for (Word i = 0; i < count && done < MOST_IN_ONE_CALL &&
                     peek(thread, buffers + i * sizeof buffer, &buffer, sizeof buffer);
         i++) {
        if (skip < buffer.iov_len) {
            rest->rsi = (Word)buffer.iov_base + skip;
            rest->rdx = MIN(buffer.iov_len - skip, MOST_IN_ONE_CALL - done);
            return true;
        }
        skip -= buffer.iov_len;
    }
    return false;
}

bool short_call_rest(pid_t thread, const Registers *result, Registers *rest)
{
    Word done = result->rax;
    struct msghdr message;

    *rest = *result;
    rest->rax = result->orig_rax;
    switch (result->orig_rax) {
    case SYS_sendto:
    case SYS_recvfrom:
        rest->r8 = rest->r9 = 0;
        rest->r10 &= ~(Word)MSG_FASTOPEN;
        /* fall through */
    case SYS_read:
    case SYS_pread64:
    case SYS_write:
        rest->rsi += done;
        return shorten(&rest->rdx, done);
    case SYS_getrandom:
        rest->rdi += done;
        return shorten(&rest->rsi, done);
    case SYS_sendfile:
        return shorten(&rest->r10, done);
    case SYS_splice:
        /* It would not have waited for more to come into its pipe. */
        rest->r9 |= SPLICE_F_NONBLOCK;
        /* fall through */
    case SYS_copy_file_range:
        return shorten(&rest->r8, done);
    case SYS_readv:
    case SYS_preadv:
    case SYS_preadv2:
        rest->rax = SYS_read;
        return rest_of_buffers(thread, result->rsi, result->rdx, done, rest);
    case SYS_writev:
    case SYS_pwritev2:
        rest->rax = SYS_write;
        return (result->orig_rax == SYS_writev || !(result->r9 & RWF_NOWAIT)) &&
               rest_of_buffers(thread, result->rsi, result->rdx, done, rest);
    case SYS_sendmsg:
    case SYS_recvmsg:
        rest->rax = result->orig_rax == SYS_sendmsg ? SYS_sendto : SYS_recvfrom;
        rest->r10 = result->rdx & ~(Word)MSG_FASTOPEN;
        rest->r8 = rest->r9 = 0;
        return peek(thread, result->rsi, &message, sizeof message) &&
               rest_of_buffers(thread, (Word)message.msg_iov, message.msg_iovlen, done, rest);
    default:
        return false;
    }
}

#endif
