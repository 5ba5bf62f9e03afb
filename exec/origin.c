/* Reading a caller's context from /proc. */
#include <fcntl.h>
#include <grp.h>
#include <pwd.h>
#include <sys/stat.h>
#include <unistd.h>

#include "exec/context.h"
#include "exec/keeper/system.h"

#define LOGIN_PATH "/usr/local/bin:/usr/bin:/bin"
/* Where the figures start in a line of /proc/PID/limits. */
#define LIMITS_NAME_WIDTH 26
#define FIRST_READ 16384

/* `process` is its folder in /proc, whose files give a short read only at their end. */
static char *read_proc(int process, const char *file, gsize *length)
{
    int fd = openat(process, file, O_RDONLY | O_CLOEXEC);
    char *text = NULL;
    gsize size = 0;
    gsize done = 0;

    if (fd < 0)
        return NULL;
    while (done == size) {
        size = size * 2 + FIRST_READ;
        text = g_realloc(text, size);

        ssize_t count = read(fd, text + done, size - done);
        if (count < 0) {
            g_clear_pointer(&text, g_free);
            break;
        }
        done += (gsize)count;
    }
    close(fd);
    if (text)
        text[done] = '\0';
    if (length)
        *length = done;
    return text;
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
    const struct passwd *user = getpwuid(uid);

    if (user) {
        variables = g_environ_setenv(variables, "HOME", user->pw_dir, TRUE);
        variables = g_environ_setenv(variables, "USER", user->pw_name, TRUE);
        variables = g_environ_setenv(variables, "LOGNAME", user->pw_name, TRUE);
        variables = g_environ_setenv(variables, "SHELL", user->pw_shell, TRUE);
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
static void read_rlimits(int process, struct rlimit *rlimits)
{
    g_autofree char *text = read_proc(process, "limits", NULL);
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

/* NULL unless the path still names that directory. The path is not looked up: it may lead into
 * the tree. */
static char *read_directory(int process)
{
    char directory[PATH_MAX + 1] = "";

    if (readlinkat(process, "cwd", directory, PATH_MAX) < 0 || directory[0] != '/' ||
        g_str_has_suffix(directory, " (deleted)"))
        return NULL;
    return g_strdup(directory);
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

static void capture(int process, uid_t uid, gid_t gid, Origin *origin)
{
    g_autofree char *status = read_proc(process, "status", NULL);
    bool is_the_users = is_wholly(status, uid);
    g_autoptr(GArray) groups = status_numbers(is_the_users ? status : NULL, "\nGroups:");
    const char *mask = status_field(status, "\nUmask:");
    const char *name = status_field(status, "Name:\t");
    Context fields = {
        .uid = uid,
        .gid = gid,
        .groups = (gid_t *)groups->data,
        .group_count = groups->len,
        .umask = is_the_users && mask ? (mode_t)strtoul(mask, NULL, 8) : 022,
    };
    gsize length = 0;
    g_autofree char *text = is_the_users ? read_proc(process, "environ", &length) : NULL;
    /* Checked after the reading, in case the process has become another meanwhile. */
    g_autoptr(GPtrArray) own =
        text && may_inspect(process, uid) ? split_environment(text, length) : NULL;
    g_auto(GStrv) plain = own ? NULL : login_environment(uid);

    fields.environment = own ? (char **)own->pdata : plain;
    read_rlimits(process, fields.rlimits);
    *origin = (Origin){
        .context = make_context(&fields),
        .directory = is_the_users ? read_directory(process) : NULL,
        .program = name ? g_strndup(name, strcspn(name, "\n")) : NULL,
    };
}

void origin_capture(pid_t pid, uid_t uid, gid_t gid, Origin *origin)
{
    int process = open(proc_path(pid, "").text, O_PATH | O_CLOEXEC);

    capture(process, uid, gid, origin);
    if (process >= 0)
        close(process);
}

void origin_clear(Origin *origin)
{
    context_unref(origin->context);
    g_free(origin->directory);
    g_free(origin->program);
    *origin = (Origin){0};
}
