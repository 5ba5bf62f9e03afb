/* The kernel's small text files, and its clocks. Paths start from `directory`, as for openat(). */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <sys/types.h>
#include <time.h>

#define MIB INT64_C(1024) /* in KiB */
#define MS INT64_C(1000)  /* in microseconds */
/* Room for a status file with a long list of groups. */
#define PROC_STATUS_MAX 16384
#define HUGE_PAGE_KIB (2 * MIB)
#define NEVER INT64_MAX
#define OOM_FIRST_TO_GO 1000 /* as oom_score_adj */

/* On failure `text` is empty. */
bool sysfile_read(int directory, const char *path, char *text, size_t size);
/* False with errno set. */
bool sysfile_write(int directory, const char *path, const char *text);
bool sysfile_write_number(int directory, const char *path, int64_t number);
/* -1 if the file is missing or holds a word, such as "max". */
int64_t sysfile_number(int directory, const char *path);
/* The number on the line `key N` or `key: N`, else 0. Keys are matched whole. */
int64_t sysfile_key(const char *text, const char *key);

typedef void (*PidVisitor)(pid_t pid, void *data);
void sysfile_each_pid(int directory, const char *path, PidVisitor visit, void *data);

typedef struct {
    char text[64];
} ProcPath;

ProcPath proc_path(pid_t pid, const char *file);
ProcPath proc_descriptor(pid_t pid, int fd);
/* Visits the threads in "task", or the descriptors in "fd". */
void proc_each_number(pid_t pid, const char *folder, PidVisitor visit, void *data);

/* Like ProcStat's, these include the children that it has waited for. */
typedef struct {
    int64_t read_kib;     /* from disk */
    int64_t written_kib;  /* to disk */
    int64_t any_read_kib; /* with read() and its like, from anything */
    int64_t unstored_kib; /* written to anything else, such as pipes and tmpfs */
    bool is_known;        /* not of one that is gone, or that hides it, as a zombie may */
} ProcIo;

ProcIo proc_io(pid_t pid);

/* Faults and times include those of the children that it has waited for. */
typedef struct {
    bool is_zombie;
    bool is_stopped;
    bool is_before_exec;
    int status; /* of a zombie, as wait() will give it */
    pid_t parent;
    pid_t session;
    int64_t faults;
    int64_t user_us;
    int64_t system_us;
    int64_t started_us; /* since boot, rounded down */
    int64_t image_bytes;
    int64_t resident_pages;
} ProcStat;

bool proc_stat(pid_t pid, ProcStat *stat);

typedef struct {
    dev_t device;
    ino_t number;
    mode_t mode;
    dev_t special; /* the device that it stands for */
    int64_t kib;
} Inode;

/* Like stat(), but does not ask a file server, which may never answer, for fresh figures. */
bool inode_at(const char *path, Inode *inode);

/* -1 if there is no such clock. */
int64_t clock_us(clockid_t clock);

/* Like realloc() for an array. A keeper with no memory left dies, and another reaps its orphans. */
void *must_resize(void *array, size_t count, size_t size);
