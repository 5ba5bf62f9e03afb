#include "exec/keeper/holdings.h"

#include <fcntl.h>
#include <linux/sock_diag.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Rereading less than this fits in the room above any limit. */
#define NOTABLE_READ_KIB (32 * MIB)
#define PIPE_BYTES 65536

typedef enum {
    USE_INPUT,
    USE_REREAD,
    USE_BUFFER,
    /* What is on its way through a local socket shows at both ends, if both are the job's. */
    USE_LOCAL_SENT,
    USE_LOCAL_UNREAD,
    USE_COUNT,
} Use;

/* Several descriptors may stand for one. */
typedef struct {
    dev_t device;
    ino_t inode;
    Use use;
    int64_t bytes;
} Item;

typedef struct {
    Item *items;
    size_t count;
    size_t capacity;
    const Member *member;
    int process; /* a pidfd, if its buffers are wanted */
} Walk;

static void add(Walk *walk, const Inode *file, Use use, int64_t bytes)
{
    if (bytes <= 0)
        return;
    if (walk->count == walk->capacity) {
        walk->capacity = walk->capacity * 2 + 16;
        walk->items = must_resize(walk->items, walk->capacity, sizeof *walk->items);
    }
    walk->items[walk->count++] = (Item){file->device, file->number, use, bytes};
}

/* Through a copy of the descriptor: opening a pipe anew would make the keeper one of its ends. */
static void add_buffer(Walk *walk, const Inode *file, int fd)
{
    int copy = (int)syscall(__NR_pidfd_getfd, walk->process, fd, 0);
    uint32_t memory[SK_MEMINFO_VARS] = {0};
    struct pollfd waiting = {copy, POLLIN, 0};
    int unread = 0, domain = 0;

    if (copy < 0)
        return;
    getsockopt(copy, SOL_SOCKET, SO_DOMAIN, &domain, &(socklen_t){sizeof domain});
    /* FIONREAD needs a pipe's lock, which a splice() holds for as long as it waits. */
    if (domain == AF_UNIX)
        ioctl(copy, FIONREAD, &unread);
    else if (!domain && poll(&waiting, 1, 0) > 0 && waiting.revents & POLLIN)
        unread = PIPE_BYTES;
    getsockopt(copy, SOL_SOCKET, SO_MEMINFO, memory, &(socklen_t){sizeof memory});
    close(copy);

    int64_t sent = MAX(memory[SK_MEMINFO_WMEM_ALLOC], memory[SK_MEMINFO_WMEM_QUEUED]);
    if (domain == AF_UNIX) {
        add(walk, file, USE_LOCAL_SENT, sent);
        add(walk, file, USE_LOCAL_UNREAD, unread);
    } else {
        add(walk, file, USE_BUFFER, domain ? sent + memory[SK_MEMINFO_RMEM_ALLOC] : unread);
    }
}

static void add_descriptor(int fd, void *data)
{
    Walk *walk = data;
    ProcPath path = proc_descriptor(walk->member->pid, fd);
    struct stat link;
    Inode file;

    if (!inode_at(path.text, &file))
        return;
    if (walk->process >= 0 && (S_ISFIFO(file.mode) || S_ISSOCK(file.mode)))
        add_buffer(walk, &file, fd);
    /* The link's mode tells how the file was opened. */
    if (!S_ISREG(file.mode) || lstat(path.text, &link) != 0 || !(link.st_mode & S_IRUSR))
        return;
    add(walk, &file, USE_INPUT, file.kib * 1024);
    if (walk->member->any_read_kib > file.kib * 3 / 2 && walk->member->is_leaf)
        add(walk, &file, USE_REREAD, file.kib * 1024);
}

static int compare_items(const void *first, const void *second)
{
    const Item *a = first, *b = second;

    if (a->inode != b->inode)
        return a->inode < b->inode ? -1 : 1;
    if (a->device != b->device)
        return a->device < b->device ? -1 : 1;
    return (int)a->use - (int)b->use;
}

typedef struct {
    int64_t size_kib;
    int64_t locked_kib; /* this process's share */
} Mappings;

/* Of files. Only `smaps` tells what is locked, and the kernel walks the page tables for it. */
static Mappings read_mappings(const Member *member)
{
    FILE *maps = fopen(proc_path(member->thread, member->has_locked ? "smaps" : "maps").text, "re");
    Mappings sum = {0};
    int64_t anonymous_kib = 0;
    bool is_file = false;
    char *line = NULL;

    if (!maps)
        return sum;
    for (size_t size = 0; getline(&line, &size, maps) > 0;) {
        char *end;
        uint64_t from = strtoull(line, &end, 16);

        if (*end == '-') {
            /* Shared memory has a name too, and is counted elsewhere. */
            is_file = strchr(line, '/') && !strstr(line, " (deleted)") && !strstr(line, " /dev/");
            sum.size_kib += is_file ? (int64_t)((strtoull(end + 1, NULL, 16) - from) / 1024) : 0;
            anonymous_kib = 0;
        } else if (is_file) {
            anonymous_kib += sysfile_key(line, "Anonymous");
            sum.locked_kib += MAX(0, sysfile_key(line, "Locked") - anonymous_kib);
        }
    }
    free(line);
    fclose(maps);
    return sum;
}

static void add_descriptors(Walk *walk, const Member *member, HoldingsSearch search)
{
    if (!search.counts_buffers && !search.suspects_thrashing &&
        member->any_read_kib < NOTABLE_READ_KIB)
        return;
    walk->member = member;
    walk->process = search.counts_buffers ? (int)syscall(SYS_pidfd_open, member->pid, 0) : -1;
    proc_each_number(member->pid, "fd", add_descriptor, walk);
    if (walk->process >= 0)
        close(walk->process);
}

Holdings holdings_find(const Family *family, HoldingsSearch search)
{
    int64_t bytes[USE_COUNT] = {0};
    Holdings holdings = {0};
    Walk walk = {0};

    for (size_t i = 0; i < family->count; i++) {
        const Member *member = &family->members[i];

        add_descriptors(&walk, member, search);
        if (member->has_locked || search.suspects_thrashing) {
            Mappings mappings = read_mappings(member);

            holdings.locked_kib += MIN(mappings.locked_kib, member->mapped_kib);
            holdings.input_kib = MAX(holdings.input_kib, mappings.size_kib);
        }
    }
    if (walk.count > 0)
        qsort(walk.items, walk.count, sizeof *walk.items, compare_items);
    for (size_t i = 0; i < walk.count; i++)
        if (i == 0 || compare_items(&walk.items[i - 1], &walk.items[i]) != 0)
            bytes[walk.items[i].use] += walk.items[i].bytes;
    free(walk.items);
    holdings.buffers_kib =
        (bytes[USE_BUFFER] + MAX(bytes[USE_LOCAL_SENT], bytes[USE_LOCAL_UNREAD])) / 1024;
    holdings.input_kib = MAX(holdings.input_kib, bytes[USE_INPUT] / 1024);
    holdings.reread_kib = bytes[USE_REREAD] / 1024;
    return holdings;
}
