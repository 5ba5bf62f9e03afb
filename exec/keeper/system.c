/* The kernel's small text files, and its clocks. */
#include "exec/keeper/system.h"

#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

bool sysfile_read(int directory, const char *path, char *text, size_t size)
{
    int fd = openat(directory, path, O_RDONLY | O_CLOEXEC);

    text[0] = '\0';
    if (fd < 0)
        return false;
    ssize_t length = read(fd, text, size - 1);
    close(fd);
    if (length < 0)
        return false;
    text[length] = '\0';
    return true;
}

bool sysfile_write(int directory, const char *path, const char *text)
{
    int fd = openat(directory, path, O_WRONLY | O_CLOEXEC);

    if (fd < 0)
        return false;
    bool written = write(fd, text, strlen(text)) >= 0;
    int cause = errno;
    close(fd);
    errno = cause;
    return written;
}

bool sysfile_write_number(int directory, const char *path, int64_t number)
{
    char text[24];

    snprintf(text, sizeof text, "%" PRId64, number);
    return sysfile_write(directory, path, text);
}

int64_t sysfile_number(int directory, const char *path)
{
    char text[32];

    sysfile_read(directory, path, text, sizeof text);
    return isdigit(text[0]) ? strtoll(text, NULL, 10) : -1;
}

int64_t sysfile_key(const char *text, const char *key)
{
    size_t length = strlen(key);

    for (const char *at = strstr(text, key); at; at = strstr(at + length, key)) {
        if ((at == text || at[-1] == '\n') && (at[length] == ' ' || at[length] == ':'))
            return strtoll(at + length + 1, NULL, 10);
    }
    return 0;
}

void sysfile_each_pid(int directory, const char *path, PidVisitor visit, void *data)
{
    int fd = openat(directory, path, O_RDONLY | O_CLOEXEC);
    char text[4096];
    ssize_t length;
    pid_t pid = 0;

    if (fd < 0)
        return;
    while ((length = read(fd, text, sizeof text)) > 0) {
        for (ssize_t i = 0; i < length; i++) {
            if (isdigit(text[i])) {
                pid = pid * 10 + (text[i] - '0');
            } else if (pid > 0) {
                visit(pid, data);
                pid = 0;
            }
        }
    }
    close(fd);
}

ProcPath proc_path(pid_t pid, const char *file)
{
    ProcPath path;

    snprintf(path.text, sizeof path.text, "/proc/%d/%s", pid, file);
    return path;
}

ProcPath proc_descriptor(pid_t pid, int fd)
{
    ProcPath path;

    snprintf(path.text, sizeof path.text, "/proc/%d/fd/%d", pid, fd);
    return path;
}

void proc_each_number(pid_t pid, const char *folder, PidVisitor visit, void *data)
{
    DIR *entries = opendir(proc_path(pid, folder).text);

    if (!entries)
        return;
    for (const struct dirent *entry; (entry = readdir(entries));) {
        if (isdigit(entry->d_name[0]))
            visit((pid_t)strtol(entry->d_name, NULL, 10), data);
    }
    closedir(entries);
}

ProcIo proc_io(pid_t pid)
{
    char text[512];
    bool is_known = sysfile_read(AT_FDCWD, proc_path(pid, "io").text, text, sizeof text);
    int64_t written_kib = sysfile_key(text, "write_bytes") / 1024;
    return (ProcIo){sysfile_key(text, "read_bytes") / 1024, written_kib,
                    sysfile_key(text, "rchar") / 1024,
                    sysfile_key(text, "wchar") / 1024 - written_kib, is_known};
}

#define PF_FORKNOEXEC 0x40 /* the kernel's, which no header has */

bool proc_stat(pid_t pid, ProcStat *stat)
{
    /* Numbered as in proc(5). */
    enum {
        PPID = 4,
        SESSION = 6,
        FLAGS = 9,
        MINFLT,
        CMINFLT,
        UTIME = 14,
        STIME,
        CUTIME,
        CSTIME,
        THREADS = 20,
        STARTTIME = 22,
        VSIZE,
        RSS,
        EXIT_CODE = 52,
    };
    int64_t field[EXIT_CODE + 1];
    int64_t tick_us = 1000 * MS / sysconf(_SC_CLK_TCK);
    char text[1280];

    sysfile_read(AT_FDCWD, proc_path(pid, "stat").text, text, sizeof text);
    char *name_end = strrchr(text, ')');
    if (!name_end || strlen(name_end) < 4)
        return false;
    char *at = name_end + 3;
    for (int i = PPID; i <= EXIT_CODE; i++)
        field[i] = strtoll(at, &at, 10);
    *stat = (ProcStat){
        .is_zombie = name_end[2] == 'Z' && field[THREADS] <= 1,
        .is_stopped = name_end[2] == 'T',
        .status = (int)field[EXIT_CODE],
        .is_before_exec = field[FLAGS] & PF_FORKNOEXEC,
        .parent = (pid_t)field[PPID],
        .session = (pid_t)field[SESSION],
        .faults = field[MINFLT] + field[CMINFLT],
        .user_us = (field[UTIME] + field[CUTIME]) * tick_us,
        .system_us = (field[STIME] + field[CSTIME]) * tick_us,
        .started_us = field[STARTTIME] * tick_us,
        .image_bytes = field[VSIZE],
        .resident_pages = field[RSS],
    };
    return true;
}

bool inode_at(const char *path, Inode *inode)
{
    struct statx file;

    if (statx(AT_FDCWD, path, AT_STATX_DONT_SYNC | AT_NO_AUTOMOUNT, STATX_BASIC_STATS, &file) != 0)
        return false;
    *inode = (Inode){
        .device = makedev(file.stx_dev_major, file.stx_dev_minor),
        .number = file.stx_ino,
        .mode = file.stx_mode,
        .special = makedev(file.stx_rdev_major, file.stx_rdev_minor),
        .kib = (int64_t)file.stx_blocks / 2,
    };
    return true;
}

int64_t clock_us(clockid_t clock)
{
    struct timespec time;

    if (clock_gettime(clock, &time) != 0)
        return -1;
    return time.tv_sec * 1000 * MS + time.tv_nsec / 1000;
}

void *must_resize(void *array, size_t count, size_t size)
{
    void *resized = reallocarray(array, count, size);

    if (!resized)
        abort();
    return resized;
}
