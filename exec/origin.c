/* Reading a caller's context from /proc. */
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "conf/refusal.h"
#include "exec/account.h"
#include "exec/context.h"
#include "exec/environment.h"
#include "exec/keeper/system.h"
#include "exec/shortage.h"

#define LOGIN_PATH "/usr/local/bin:/usr/bin:/bin"
/* Where the figures start in a line of /proc/PID/limits. */
#define LIMITS_NAME_WIDTH 26
#define NO_GROUP 65534
#define FIRST_READ 16384

/* Its folder in /proc and three of the files there, each -1 if it is not open. */
typedef struct {
    pid_t pid;
    uid_t uid;
    int folder;
    int status;
    int environment;
    int limits;
} Process;

/* The errno of an open() that a shortage has failed during this capture, else 0. */
static int shortage;

static int open_in(int folder, const char *path, int flags)
{
    int fd = openat(folder, path, flags | O_CLOEXEC);

    if (fd < 0 && is_shortage(errno))
        shortage = errno;
    return fd;
}

static void close_if_open(int *fd)
{
    if (*fd >= 0)
        close(*fd);
    *fd = -1;
}

/* Files in /proc give a short read only at their end. NULL on failure. */
static char *read_whole(int fd, gsize *length)
{
    char *text = NULL;
    gsize size = 0;

    for (*length = 0; *length == size;) {
        size = size * 2 + FIRST_READ;
        text = g_realloc(text, size);

        ssize_t count = pread(fd, text + *length, size - *length, (off_t)*length);
        if (count < 0) {
            g_free(text);
            return NULL;
        }
        *length += (gsize)count;
    }
    text[*length] = '\0';
    return text;
}

/* A file that was opened before an exec() may read as empty, and is then opened again. */
static char *read_proc(int folder, const char *file, int *fd, gsize *length)
{
    char *text = *fd < 0 ? NULL : read_whole(*fd, length);

    if (text && *length > 0)
        return text;
    g_free(text);
    close_if_open(fd);
    *fd = open_in(folder, file, O_RDONLY);
    return *fd < 0 ? NULL : read_whole(*fd, length);
}

static const char *status_field(const char *status, const char *line_start)
{
    const char *at = status ? strstr(status, line_start) : NULL;

    return at ? at + strlen(line_start) : NULL;
}

static GArray *status_numbers(const char *status, const char *line_start)
{
    GArray *numbers = g_array_new(FALSE, FALSE, sizeof(guint32));
    const char *at = status_field(status, line_start);

    while (at && g_ascii_isdigit(*(at += strspn(at, " \t")))) {
        guint32 number = (guint32)strtoul(at, (char **)&at, 10);

        g_array_append_val(numbers, number);
    }
    return numbers;
}

/* A setuid program that only acts as the user has other ids too. */
static bool is_wholly(const char *status, uid_t uid)
{
    g_autoptr(GArray) ids = status_numbers(status, "\nUid:");

    for (guint i = 0; i < ids->len; i++) {
        if (g_array_index(ids, guint32, i) != uid)
            return false;
    }
    return ids->len > 0;
}

/* The kernel gives the files of a process with secrets to root. */
static bool may_inspect(int process, uid_t uid)
{
    struct stat status;

    return fstatat(process, "environ", &status, 0) == 0 && status.st_uid == uid;
}

/* The group that a request comes with is the effective one, which a setgid program has borrowed.
 * Such a program can make that its real group too, but it cannot then be inspected. */
static gid_t real_group(const char *status, const Context *user, gid_t effective, bool is_plain)
{
    g_autoptr(GArray) uids = status_numbers(status, "\nUid:");
    g_autoptr(GArray) gids = status_numbers(status, "\nGid:");
    const Account *account = account_of(user->uid);
    bool has_account = account && account->exists;

    if (uids->len > 0 && gids->len > 0 && g_array_index(uids, guint32, 0) == user->uid) {
        gid_t real = g_array_index(gids, guint32, 0);
        bool is_members = is_plain || !has_account;

        for (guint i = 0; i < user->group_count; i++)
            is_members |= user->groups[i] == real;
        if (is_members)
            return real;
    }
    return has_account ? account->gid : user->uid == geteuid() ? effective : NO_GROUP;
}

/* The variables point into `text`. */
static GPtrArray *split_environment(char *text, gsize length)
{
    GPtrArray *variables = g_ptr_array_sized_new(128);

    for (char *at = text; at < text + length; at += strlen(at) + 1) {
        if (strchr(at, '='))
            g_ptr_array_add(variables, at);
    }
    g_ptr_array_add(variables, NULL);
    return variables;
}

static char **login_environment(uid_t uid)
{
    char **variables = g_environ_setenv(NULL, "PATH", LOGIN_PATH, TRUE);
    const Account *user = account_of(uid);

    if (user && user->exists) {
        variables = g_environ_setenv(variables, "HOME", user->home, TRUE);
        variables = g_environ_setenv(variables, "USER", user->name, TRUE);
        variables = g_environ_setenv(variables, "LOGNAME", user->name, TRUE);
        variables = g_environ_setenv(variables, "SHELL", user->shell, TRUE);
    }
    return variables;
}

static rlim_t take_rlimit(const char **at)
{
    const char *word = *at + strspn(*at, " ");

    *at = word + strcspn(word, " \n");
    return g_ascii_isdigit(*word) ? g_ascii_strtoull(word, NULL, 10) : RLIM_INFINITY;
}

/* The lines are in the order of the limits' numbers. prlimit() would need a privilege. */
static void read_rlimits(Process *process, struct rlimit *rlimits)
{
    g_autofree char *text = read_proc(process->folder, "limits", &process->limits, &(gsize){0});
    const char *at = text;

    for (unsigned i = 0; i < RLIM_NLIMITS; i++) {
        at = at ? strchr(at, '\n') : NULL;
        if (at && strnlen(at, LIMITS_NAME_WIDTH + 1) > LIMITS_NAME_WIDTH) {
            at += LIMITS_NAME_WIDTH;
            rlimits[i].rlim_cur = take_rlimit(&at);
            rlimits[i].rlim_max = take_rlimit(&at);
        } else {
            getrlimit(i, &rlimits[i]);
        }
    }
}

/* The path is not looked up: it may lead into the tree. */
static char *read_directory(int process)
{
    char directory[PATH_MAX + 1] = "";

    if (readlinkat(process, "cwd", directory, PATH_MAX) < 0 || directory[0] != '/')
        return NULL;
    return g_strdup(directory);
}

/* A shell that runs a script bears the script's name. */
static char *read_program(int process, const char *status)
{
    const char *name = status_field(status, "Name:\t");
    char path[PATH_MAX + 1] = "";

    if (readlinkat(process, "exe", path, PATH_MAX) > 0 && strcmp(basename(path), "busybox") != 0 &&
        program_is_shell(basename(path)))
        return g_strdup(basename(path));
    return name ? g_strndup(name, strcspn(name, "\n")) : NULL;
}

/* A loop of submissions shares one context, which is then encoded only once. */
static Context *make_context(const Context *fields)
{
    static Context *last;

    if (!last || !context_equal(last, fields)) {
        context_unref(last);
        last = context_with_environment(fields, (const char *const *)fields->environment);
    }
    return context_ref(last);
}

/* A loop of submissions comes from one process, so its files stay open. They are that process's
 * for good: once it has gone they cannot be read, even if another has its pid. */
static char *read_status(Process *process, pid_t pid, uid_t uid)
{
    gsize length;
    char *status = process->pid == pid && process->uid == uid
                       ? read_proc(process->folder, "status", &process->status, &length)
                       : NULL;

    if (status)
        return status;
    close_if_open(&process->folder);
    close_if_open(&process->status);
    close_if_open(&process->environment);
    close_if_open(&process->limits);
    *process = (Process){pid, uid, open_in(AT_FDCWD, proc_path(pid, "").text, O_PATH), -1, -1, -1};
    return read_proc(process->folder, "status", &process->status, &length);
}

void origin_capture(pid_t pid, uid_t uid, gid_t gid, Origin *origin)
{
    static Process process = {.folder = -1, .status = -1, .environment = -1, .limits = -1};
    g_autofree char *status = read_status(&process, pid, uid);
    bool is_the_users = is_wholly(status, uid);
    g_autoptr(GArray) groups = status_numbers(is_the_users ? status : NULL, "\nGroups:");
    const char *mask = status_field(status, "\nUmask:");
    char *program = read_program(process.folder, status);
    Context fields = {
        .uid = uid,
        .groups = (gid_t *)groups->data,
        .group_count = groups->len,
        .umask = is_the_users && mask ? (mode_t)strtoul(mask, NULL, 8) : 022,
    };
    gsize length = 0;
    g_autofree char *text =
        is_the_users ? read_proc(process.folder, "environ", &process.environment, &length) : NULL;
    /* Checked after the reading, in case the process has become another meanwhile. */
    g_autoptr(GPtrArray) own =
        text && may_inspect(process.folder, uid) ? split_environment(text, length) : NULL;
    G_GNUC_UNUSED g_autofree char *added = own ? environment_correct(own, program) : NULL;
    g_auto(GStrv) plain = own ? NULL : login_environment(uid);

    fields.gid = real_group(status, &fields, gid, own != NULL);
    fields.environment = own ? (char **)own->pdata : plain;
    read_rlimits(&process, fields.rlimits);
    *origin = (Origin){
        .context = make_context(&fields),
        .directory = is_the_users ? read_directory(process.folder) : NULL,
        .program = program,
        .shortage = shortage,
    };
    shortage = 0;
}

int origin_check(const Origin *origin, GError **error)
{
    if (!origin->shortage)
        return 0;
    return refuse_with_cure(error, EAGAIN, "try again",
                            "the daemon cannot read the writer's environment just now: %s",
                            g_strerror(origin->shortage));
}

void origin_clear(Origin *origin)
{
    context_unref(origin->context);
    g_free(origin->directory);
    g_free(origin->program);
    g_free(origin->warning);
    *origin = (Origin){0};
}
