/* Reading a caller's context from /proc. */
#include <fcntl.h>
#include <grp.h>
#include <pwd.h>
#include <sys/stat.h>
#include <unistd.h>

#include "exec/context.h"

#define LOGIN_PATH "/usr/local/bin:/usr/bin:/bin"
/* Where the figures start in a line of /proc/PID/limits. */
#define LIMITS_NAME_WIDTH 26

static char *read_proc(pid_t pid, const char *file, gsize *length)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/%s", pid, file);
    char *text = NULL;

    return g_file_get_contents(path, &text, length, NULL) ? text : NULL;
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
static bool may_inspect(pid_t pid, uid_t uid)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/environ", pid);
    struct stat status;

    return stat(path, &status) == 0 && status.st_uid == uid;
}

static char **read_environment(pid_t pid)
{
    gsize length;
    g_autofree char *text = read_proc(pid, "environ", &length);

    if (!text)
        return NULL;
    g_autoptr(GStrvBuilder) variables = g_strv_builder_new();
    for (const char *at = text; at < text + length; at += strlen(at) + 1) {
        if (strchr(at, '='))
            g_strv_builder_add(variables, at);
    }
    return g_strv_builder_end(variables);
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
static void read_rlimits(pid_t pid, struct rlimit *rlimits)
{
    g_autofree char *text = read_proc(pid, "limits", NULL);
    const char *at = text;

    for (int i = 0; i < RLIM_NLIMITS && at && (at = strchr(at, '\n')); i++) {
        if (strlen(at) <= LIMITS_NAME_WIDTH)
            break;
        at += LIMITS_NAME_WIDTH;
        rlimits[i].rlim_cur = take_rlimit(&at);
        rlimits[i].rlim_max = take_rlimit(&at);
    }
}

/* NULL unless the path still names that directory. The path is not looked up: it may lead into
 * the tree. */
static char *read_directory(pid_t pid)
{
    g_autofree char *link = g_strdup_printf("/proc/%d/cwd", pid);
    g_autofree char *directory = g_file_read_link(link, NULL);

    if (!directory || directory[0] != '/' || g_str_has_suffix(directory, " (deleted)"))
        return NULL;
    return g_steal_pointer(&directory);
}

void origin_capture(pid_t pid, uid_t uid, gid_t gid, Origin *origin)
{
    g_autofree char *status = read_proc(pid, "status", NULL);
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

    for (unsigned i = 0; i < RLIM_NLIMITS; i++)
        getrlimit(i, &fields.rlimits[i]);
    read_rlimits(pid, fields.rlimits);

    /* Checked after the reading, in case the process has become another meanwhile. */
    g_auto(GStrv) environment = is_the_users ? read_environment(pid) : NULL;
    if (!environment || !may_inspect(pid, uid)) {
        g_strfreev(environment);
        environment = login_environment(uid);
    }
    *origin = (Origin){
        .context = context_with_environment(&fields, (const char *const *)environment),
        .directory = is_the_users ? read_directory(pid) : NULL,
        .program = name ? g_strndup(name, strcspn(name, "\n")) : NULL,
    };
}

void origin_clear(Origin *origin)
{
    context_unref(origin->context);
    g_free(origin->directory);
    g_free(origin->program);
    *origin = (Origin){0};
}
