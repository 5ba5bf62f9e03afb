/* The files of a parked job. criu opens them again by name, as root, and checks little. So each is
 * described at the dump, and must fit that both before the restore and once criu has opened it. */
#include <inttypes.h>
#include <linux/magic.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "exec/park/park.h"

#define FUSE_MAGIC 0x65735546 /* in linux/magic.h only from 5.17 */

/* Each is a list of descriptions, which begin and end with a NUL. */
#define JOB_FILES "files"
#define IMAGE_FILES "contents"
#define DELETED " (deleted)"

/* What must stay the same. It is the first character of a description, and the path is the rest
 * from the first blank. */
typedef enum {
    SAME_CONTENTS = 'c',
    SAME_COPY = 'o',      /* as that, but it may have been put back */
    SAME_FILE = 'f',      /* a folder, or a log that the job only appends to */
    SAME_OR_LONGER = 'l', /* such a log, besides */
    SAME_DEVICE = 'd',
    SAME_NAME = 'n', /* the kernel's own files, and deleted ones, which the image holds */
} Sameness;

typedef struct {
    char text[PATH_MAX + 128];
} Description;

typedef struct {
    KeeperRun *run;
    FILE *list; /* or NULL */
    pid_t pid;
    bool is_fit;
} Survey;

static Description describe(Sameness sameness, const char *path, const struct stat *file)
{
    Description description;
    bool has_contents = sameness == SAME_CONTENTS || sameness == SAME_COPY;
    uintmax_t number = sameness == SAME_DEVICE ? file->st_rdev : file->st_ino;

    snprintf(description.text, sizeof description.text, "%c:%ju:%u:%jd:%jd.%ld %s", sameness,
             sameness == SAME_NAME || sameness == SAME_COPY ? 0 : number, file->st_uid,
             has_contents || sameness == SAME_OR_LONGER ? (intmax_t)file->st_size : 0,
             has_contents ? (intmax_t)file->st_mtim.tv_sec : 0,
             has_contents ? file->st_mtim.tv_nsec : 0, path);
    return description;
}

static void add(FILE *list, Sameness sameness, const char *path, const struct stat *file)
{
    if (list)
        fprintf(list, "%s%c", describe(sameness, path, file).text, '\0');
}

static bool starts_with(const char *text, const char *start)
{
    return strncmp(text, start, strlen(start)) == 0;
}

/* criu makes deleted files and sockets again by name. The job's owner must not be able to lead it
 * elsewhere with a link. */
static bool root_may_create(const KeeperRun *run, const char *path)
{
    bool are_links_safe = sysfile_number(AT_FDCWD, "/proc/sys/fs/protected_symlinks") == 1 &&
                          sysfile_number(AT_FDCWD, "/proc/sys/fs/protected_hardlinks") == 1;
    char folder[PATH_MAX];
    struct stat status;

    if (run->plan->head->uid == geteuid())
        return true;
    snprintf(folder, sizeof folder, "%s", path);
    for (char *slash; (slash = strrchr(folder, '/')) > folder;) {
        *slash = '\0';
        if (lstat(folder, &status) != 0 || status.st_uid != 0 ||
            (status.st_mode & (S_IWGRP | S_IWOTH) && !(status.st_mode & S_ISVTX && are_links_safe)))
            return false;
    }
    return path[0] == '/';
}

static bool check_socket(KeeperRun *run, uintmax_t inode)
{
    FILE *sockets = fopen("/proc/net/unix", "re");
    char line[512];
    char number[32];
    bool is_fit = true;

    snprintf(number, sizeof number, " %ju ", inode);
    while (is_fit && sockets && fgets(line, sizeof line, sockets)) {
        char *path = strstr(line, number);

        line[strcspn(line, "\n")] = '\0';
        if (path && (path += strlen(number))[0] != '@' && !root_may_create(run, path))
            is_fit =
                park_fail(run, 0, "it has the socket %s, in a folder that is not root's", path);
    }
    if (sockets)
        fclose(sockets);
    return is_fit;
}

static bool is_anonymous(const char *path)
{
    return starts_with(path, "/memfd:") || strcmp(path, "/dev/zero" DELETED) == 0 ||
           strcmp(path, "/[aio]" DELETED) == 0;
}

/* `link` is in /proc, and `info` is the fdinfo of a descriptor. */
static bool survey_link(const Survey *survey, const char *link, const char *info)
{
    KeeperRun *run = survey->run;
    char path[PATH_MAX] = "";
    struct statfs filesystem;
    struct stat file;

    if (readlink(link, path, sizeof path - 1) < 0)
        return true;
    if (starts_with(path, "socket:["))
        return check_socket(run, strtoumax(strchr(path, '[') + 1, NULL, 10));
    if (path[0] != '/')
        return true;
    if (statfs(link, &filesystem) != 0 || stat(link, &file) != 0)
        return errno == ENOENT || park_fail(run, errno, "cannot look at %s", path);
    /* While criu restores a deleted file, that has a name of criu's own. */
    bool is_deleted = file.st_nlink == 0 ||
                      (run->park.method == PARKED_IN_IMAGE && g_str_has_suffix(path, DELETED));
    /* criu has folders of /proc open while it restores, and they give no rights. */
    if ((is_deleted && is_anonymous(path)) ||
        (filesystem.f_type == PROC_SUPER_MAGIC && S_ISDIR(file.st_mode)))
        return true;
    if (filesystem.f_type == FUSE_MAGIC && !S_ISDIR(file.st_mode))
        return park_fail(run, 0, "it has %s open, which is on a FUSE filesystem", path);
    if (S_ISFIFO(file.st_mode))
        return park_fail(run, 0, "it has the named pipe %s open, which parking would close", path);
    if (is_deleted && !root_may_create(run, path))
        return park_fail(run, 0, "it has %s open, in a folder that is not root's", path);
    /* A lock on a file with contents guards those, and they are checked. */
    if (strstr(info, "\nlock:") && (file.st_size == 0 || !S_ISREG(file.st_mode)))
        return park_fail(run, 0, "it holds a lock on %s, which parking would release", path);

    if (!is_deleted && S_ISREG(file.st_mode) && starts_with(path, JVM_FOLDERS)) {
        add(survey->list, SAME_COPY, path, &file);
        return !survey->list || run->park.method == PARKED_IN_IMAGE ||
               jvm_save_counters(run, link, path);
    }

    const char *flags = strstr(info, "flags:");
    bool appends = flags && (strtol(flags + strlen("flags:"), NULL, 8) & (O_ACCMODE | O_APPEND)) ==
                                (O_WRONLY | O_APPEND);
    add(survey->list,
        is_deleted || filesystem.f_type == PROC_SUPER_MAGIC || filesystem.f_type == SYSFS_MAGIC
            ? SAME_NAME
        : S_ISCHR(file.st_mode)             ? SAME_DEVICE
        : S_ISREG(file.st_mode) && !appends ? SAME_CONTENTS
                                            : SAME_FILE,
        path, &file);
    /* Not once it is restored, when the size may be another. */
    if (appends && S_ISREG(file.st_mode) && !is_deleted && run->park.method != PARKED_IN_IMAGE)
        add(survey->list, SAME_OR_LONGER, path, &file);
    return true;
}

static void survey_descriptor(int fd, void *data)
{
    Survey *survey = data;
    char name[32];
    char info[1024];

    snprintf(name, sizeof name, "fdinfo/%d", fd);
    sysfile_read(AT_FDCWD, proc_path(survey->pid, name).text, info, sizeof info);
    survey->is_fit =
        survey->is_fit && survey_link(survey, proc_descriptor(survey->pid, fd).text, info);
}

static void survey_process(pid_t pid, void *data)
{
    static const char *const links[] = {"cwd", "root", "exe"};
    Survey *survey = data;
    DIR *maps = opendir(proc_path(pid, "map_files").text);
    char link[sizeof(ProcPath) + NAME_MAX + 1];

    survey->pid = pid;
    for (size_t i = 0; i < G_N_ELEMENTS(links); i++)
        survey->is_fit = survey->is_fit && survey_link(survey, proc_path(pid, links[i]).text, "");
    proc_each_number(pid, "fd", survey_descriptor, survey);
    if (!maps && errno != ENOENT && errno != ESRCH)
        survey->is_fit = park_fail(survey->run, errno, "cannot list the files that it has mapped");
    for (const struct dirent *entry; maps && survey->is_fit && (entry = readdir(maps));) {
        snprintf(link, sizeof link, "%s/%s", proc_path(pid, "map_files").text, entry->d_name);
        survey->is_fit = survey_link(survey, link, "");
    }
    if (maps)
        closedir(maps);
}

static bool list_job(KeeperRun *run, FILE *list)
{
    Survey survey = {.run = run, .list = list, .is_fit = true};

    family_each(survey_process, &survey);
    return survey.is_fit;
}

static bool list_image(KeeperRun *run, FILE *list)
{
    DIR *folder = opendir(image_path(run, "").text);
    struct stat file;

    if (!folder)
        return park_fail(run, errno, "cannot list its image");
    for (const struct dirent *entry; (entry = readdir(folder));)
        if (fstatat(dirfd(folder), entry->d_name, &file, 0) == 0 && S_ISREG(file.st_mode))
            add(list, SAME_CONTENTS, image_path(run, entry->d_name).text, &file);
    closedir(folder);
    return true;
}

typedef bool Lister(KeeperRun *run, FILE *list);

/* NULL if it fails. */
static char *make_list(KeeperRun *run, Lister *lister, size_t *size)
{
    char *text = NULL;
    FILE *list = open_memstream(&text, size);
    bool is_made = list && fputc('\0', list) != EOF && lister(run, list);

    if (list && fclose(list) == 0 && is_made)
        return text;
    free(text);
    return NULL;
}

static bool record(KeeperRun *run, Lister *lister, const char *name)
{
    size_t size;
    char *list = make_list(run, lister, &size);
    bool is_recorded = list && image_write(run, name, list, size);

    free(list);
    return is_recorded;
}

bool files_can_be_parked(KeeperRun *run)
{
    return list_job(run, NULL);
}

bool files_record(KeeperRun *run)
{
    return record(run, list_job, JOB_FILES) && record(run, list_image, IMAGE_FILES);
}

static const char *path_of(const char *description)
{
    return strchr(description, ' ') ? strchr(description, ' ') + 1 : "";
}

static off_t size_of(const char *description)
{
    for (int field = 0; field < 3 && strchr(description, ':'); field++)
        description = strchr(description, ':') + 1;
    return (off_t)strtoimax(description, NULL, 10);
}

static bool fits(const char *description)
{
    const char *path = path_of(description);
    struct stat file;

    if (*description == SAME_NAME)
        return true;
    if (lstat(path, &file) != 0)
        return false;
    if (*description == SAME_OR_LONGER)
        file.st_size = MIN(file.st_size, size_of(description));
    return strcmp(describe((Sameness)*description, path, &file).text, description) == 0;
}

/* Returns the description of the first that has changed, or NULL. */
static const char *find_change(const char *list, size_t size)
{
    for (const char *at = list + 1; at < list + size; at += strlen(at) + 1)
        if (!fits(at))
            return at;
    return NULL;
}

bool files_image_is_whole(const KeeperRun *run)
{
    size_t size;
    char *list = image_read(run, IMAGE_FILES, &size);
    bool is_whole = list && size > 1 && !find_change(list, size);

    free(list);
    return is_whole;
}

bool files_are_unchanged(KeeperRun *run)
{
    size_t size;
    char *list = files_image_is_whole(run) ? image_read(run, JOB_FILES, &size) : NULL;

    if (!list)
        return park_fail(run, 0, "its image is damaged");

    for (const char *at = list + 1; at < list + size; at += strlen(at) + 1)
        if (*at == SAME_COPY)
            jvm_put_back_counters(run, path_of(at));

    const char *changed = find_change(list, size);
    if (changed)
        park_fail(run, 0, "%s, which it was using, %s", path_of(changed),
                  access(path_of(changed), F_OK) == 0 ? "has changed" : "is gone");
    free(list);
    return !changed;
}

bool files_are_those_recorded(KeeperRun *run)
{
    size_t recorded_size = 0;
    size_t size = 0;
    char *recorded = image_read(run, JOB_FILES, &recorded_size);
    char *list = make_list(run, list_job, &size);
    bool are_same = list && recorded;

    if (!recorded)
        park_fail(run, 0, "its image is damaged");
    for (size_t at = 1; are_same && at < size; at += strlen(list + at) + 1)
        if (!memmem(recorded, recorded_size, list + at - 1, strlen(list + at) + 2))
            are_same = park_fail(run, 0, "%s is not a file that it was using", path_of(list + at));
    free(recorded);
    free(list);
    return are_same;
}
