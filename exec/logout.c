#include "exec/logout.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "conf/backport.h"

#define USER_SCOPE "systemd-run --user --quiet --collect --scope --"
#define MOVE_TIME_S 120

static const char *problem;
static char *linger_file; /* if there, it ends the problem */

/* The cgroup that systemd has the process in, on v1 or v2. Empty if there is none. */
static char *unit_path(pid_t pid)
{
    g_autofree char *file = g_strdup_printf("/proc/%d/cgroup", pid);
    g_autofree char *text = NULL;
    g_autoptr(GMatchInfo) match = NULL;
    g_autoptr(GRegex) line = g_regex_new("(?:^0:|:name=systemd):(/.+)", G_REGEX_MULTILINE, 0, NULL);

    if (g_file_get_contents(file, &text, NULL, NULL) && g_regex_match(line, text, 0, &match))
        return g_match_info_fetch(match, 1);
    return g_strdup("");
}

static bool is_beneath(const char *part)
{
    g_autofree char *path = unit_path(getpid());

    return strstr(path, part);
}

/* NULL if it fails. */
static char *output_of(const char *command)
{
    g_autofree char *line = g_strconcat("timeout 20 ", command, NULL);
    g_autofree char *output = NULL;
    g_autofree char *complaints = NULL;
    int status;

    if (!g_spawn_command_line_sync(line, &output, &complaints, &status, NULL) || status != 0)
        return NULL;
    return g_steal_pointer(&output);
}

static bool lists_user(char **settings, const char *name)
{
    g_auto(GStrv) users = g_strsplit(g_environ_getenv(settings, name) ?: "", " ", -1);

    return g_strv_contains((const char *const *)users, g_get_user_name());
}

/* The rule of logind.conf(5). Without a session's name, loginctl shows logind's own settings. */
static bool logout_kills_session(void)
{
    g_autofree char *text = output_of("loginctl show-session");
    g_auto(GStrv) settings = g_strsplit(text ?: "", "\n", -1);

    if (g_environ_getenv(settings, "KillExcludeUsers") ? lists_user(settings, "KillExcludeUsers")
                                                       : getuid() == 0)
        return false;
    if (g_environ_getenv(settings, "KillOnlyUsers"))
        return lists_user(settings, "KillOnlyUsers");
    return g_strcmp0(g_environ_getenv(settings, "KillUserProcesses"), "yes") == 0;
}

char **logout_wrapper(void)
{
    if (!is_beneath(".slice/session-") || !logout_kills_session())
        return NULL;

    g_autofree char *trial = output_of(USER_SCOPE " true");
    return trial ? g_strsplit(USER_SCOPE, " ", -1) : NULL;
}

/* Returns its cgroup.events, or -1 if the process has ended or stayed. */
static int await_scope(pid_t pid)
{
    for (int tries = 0; tries < MOVE_TIME_S * 50 && kill(pid, 0) == 0; tries++) {
        g_autofree char *path = unit_path(pid);
        char *end = strstr(path, "/user@") ? strstr(path, ".scope") : NULL;

        if (end) {
            *end = '\0';
            g_autofree char *file =
                g_strconcat("/sys/fs/cgroup", path, ".scope/cgroup.events", NULL);
            return open(file, O_RDONLY);
        }
        g_usleep(G_USEC_PER_SEC / 50);
    }
    return -1;
}

static void outlast_scope_of(pid_t pid)
{
    char text[100] = "";

    prctl(PR_SET_NAME, "jobfs-session");
    close_from(0);
    if (setsid() < 0 || chdir("/") < 0)
        return;

    struct pollfd events = {await_scope(pid), POLLPRI, 0};
    while (pread(events.fd, text, sizeof text - 1, 0) > 0 && strstr(text, "populated 1"))
        poll(&events, 1, -1);
}

bool logout_hold_session(void)
{
    g_autofree char *own_session = g_strdup_printf("/user-%u.slice/session-", getuid());
    pid_t daemon = getpid();
    int status = 1;

    if (getuid() == 0 || !is_beneath(own_session) || logout_kills_session())
        return false;

    /* Twice, so that it is no child of the daemon's. */
    pid_t child = fork();
    if (child == 0) {
        pid_t holder = fork();
        if (holder == 0)
            outlast_scope_of(daemon);
        _exit(holder < 0);
    }
    return child > 0 && waitpid(child, &status, 0) == child && status == 0;
}

void logout_assess(bool session_is_held)
{
    if (is_beneath(".slice/user@") && !session_is_held) {
        linger_file = g_build_filename("/var/lib/systemd/linger", g_get_user_name(), NULL);
        problem = "your last logout will end this daemon and its jobs; to keep them, run "
                  "`loginctl enable-linger`, or ask an administrator to run it for you";
    } else if (is_beneath(".slice/session-") && logout_kills_session()) {
        problem = "logging out will end this daemon and its jobs, as logind has KillUserProcesses "
                  "on; ask an administrator to add you to KillExcludeUsers in logind.conf";
    }
}

const char *logout_problem(void)
{
    return linger_file && access(linger_file, F_OK) == 0 ? NULL : problem;
}
