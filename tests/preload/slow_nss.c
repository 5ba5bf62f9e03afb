/* Stalls the name service while the file $SLOW_NSS exists, and adds a line to it for each call. */
#include <dlfcn.h>
#include <fcntl.h>
#include <grp.h>
#include <pwd.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static void stall(const char *function)
{
    const char *path = getenv("SLOW_NSS");
    int fd = path ? open(path, O_WRONLY | O_APPEND | O_CLOEXEC) : -1;

    if (fd < 0)
        return;
    dprintf(fd, "%s\n", function);
    close(fd);
    for (int i = 0; i < 12000 && access(path, F_OK) == 0; i++)
        usleep(10000);
}

#define STALLED(type, function, parameters, ...)                                                   \
    type function parameters                                                                       \
    {                                                                                              \
        stall(#function);                                                                          \
        return ((__typeof__(&(function)))dlsym(RTLD_NEXT, #function))(__VA_ARGS__);                \
    }

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): glibc's names are reserved */
/* clang-format off */
STALLED(struct passwd *, getpwuid, (uid_t uid), uid)
STALLED(struct passwd *, getpwnam, (const char *name), name)
STALLED(struct group *, getgrgid, (gid_t gid), gid)
STALLED(struct group *, getgrnam, (const char *name), name)
STALLED(int, getgrouplist, (const char *user, gid_t gid, gid_t *groups, int *count),
        user, gid, groups, count)
STALLED(int, getpwuid_r,
        (uid_t uid, struct passwd *entry, char *buffer, size_t size, struct passwd **found),
        uid, entry, buffer, size, found)
STALLED(int, getpwnam_r,
        (const char *name, struct passwd *entry, char *buffer, size_t size, struct passwd **found),
        name, entry, buffer, size, found)
STALLED(int, getgrnam_r,
        (const char *name, struct group *entry, char *buffer, size_t size, struct group **found),
        name, entry, buffer, size, found)
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
