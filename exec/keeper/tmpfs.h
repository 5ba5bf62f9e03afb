/* The files that a job has been seen writing in tmpfs. Only a cgroup counts them by itself. */
#pragma once

#include "exec/keeper/family.h"

typedef struct TmpfsFile TmpfsFile;

typedef struct {
    TmpfsFile *files;
    size_t count;
} Tmpfs;

/* Follows a census. */
void tmpfs_find_files(Tmpfs *tmpfs, const Family *family);
/* What the job has added to those that still exist. */
int64_t tmpfs_kib(Tmpfs *tmpfs);
void tmpfs_clear(Tmpfs *tmpfs);
