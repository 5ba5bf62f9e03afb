/* `jobfs log`: the files behind a job's `stdout` and `stderr`, or its `log`. */
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "conf/refusal.h"
#include "fs/clients/cli/client.h"
#include "fs/common/command.h"

/* inotify does not see what another machine writes to a shared file. */
#define FOLLOW_MS 100

typedef struct {
    const char *name;
    int to;
    int fd;
    struct stat status;
} Copy;

static bool is_same_file(const struct stat *a, const struct stat *b)
{
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

/* Until the job starts there may be no file, and each start empties or replaces it. */
static int open_current(Copy *copy, const char *path, GError **error)
{
    struct stat now;

    if (stat(path, &now) != 0)
        return errno == ENOENT ? 0 : refuse_errno(error, "%s", path);
    if (!S_ISREG(now.st_mode) || (copy->fd >= 0 && is_same_file(&now, &copy->status) &&
                                  now.st_size >= copy->status.st_size)) {
        copy->status = now;
        return 0;
    }
    if (copy->fd >= 0 && copy->status.st_size > 0)
        fprintf(stderr, "jobfs: the job's %s starts again\n", copy->name);
    if (copy->fd >= 0)
        close(copy->fd);
    copy->status = now;
    copy->fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    return copy->fd < 0 ? refuse_errno(error, "%s", path) : 0;
}

static int copy_more(Copy *copies, guint count, const char *folder, GError **error)
{
    for (Copy *copy = copies; copy < copies + count; copy++) {
        g_autofree char *path = g_build_filename(folder, copy->name, NULL);
        /* The event log is the tree's own file, whose reader carries on whatever its size. */
        int result = count == 1 && copy->fd >= 0 ? 0 : open_current(copy, path, error);
        char buffer[65536];
        ssize_t length;

        if (result < 0)
            return result;
        if (copy->fd < 0 || (copy != copies && is_same_file(&copy->status, &copies->status)))
            continue;
        while ((length = read(copy->fd, buffer, sizeof buffer)) > 0)
            if (!client_write_all(copy->to, buffer, (gsize)length))
                return refuse_errno(error, "cannot print %s", path);
        if (length < 0)
            return refuse_errno(error, "%s", path);
    }
    return 0;
}

static int print_log(const char *folder, Copy *copies, guint count, const char *wait,
                     GError **error)
{
    struct pollfd end = {wait ? open(wait, O_RDONLY | O_CLOEXEC) : -1, POLLIN, 0};
    int result = wait && end.fd < 0 ? refuse_errno(error, "%s", wait) : 0;

    while (result == 0 && (result = copy_more(copies, count, folder, error)) == 0 && wait &&
           !end.revents)
        poll(&end, 1, FOLLOW_MS);
    for (guint i = 0; i < count; i++)
        if (copies[i].fd >= 0)
            close(copies[i].fd);
    if (end.fd >= 0)
        close(end.fd);
    return result;
}

static int print_job(const char *tree, const char *selector, bool follows, bool wants_events,
                     GError **error)
{
    Copy output[] = {{"stdout", STDOUT_FILENO, .fd = -1}, {"stderr", STDERR_FILENO, .fd = -1}};
    Copy events = {"log", STDOUT_FILENO, .fd = -1};
    g_autofree char *job = NULL;
    int result = client_find_job(tree, selector, &job, error);

    if (result < 0)
        return result;

    g_autofree char *folder = g_build_filename(tree, job, NULL);
    g_autofree char *name = g_path_get_basename(job);
    g_autofree char *wait = follows ? g_build_filename(tree, "wait", name, NULL) : NULL;
    return print_log(folder, wants_events ? &events : output, wants_events ? 1 : 2, wait, error);
}

static int log_main(int argc, char **argv)
{
    gboolean follows = FALSE, wants_events = FALSE;
    const GOptionEntry entries[] = {
        {"follow", 'f', 0, G_OPTION_ARG_NONE, &follows,
         "Go on until the job is finished, held or suspended", NULL},
        {"events", 'e', 0, G_OPTION_ARG_NONE, &wants_events, "Print its event log instead", NULL},
        {0},
    };
    g_autofree char *tree = NULL;
    g_autoptr(GError) error = NULL;

    if (!command_parse_options(entries, FALSE, &argc, &argv))
        return EXIT_USAGE;
    if (argc > 2)
        return command_usage("log");
    if (client_find_tree(&tree, &error) < 0)
        return command_fail(error);

    g_autoptr(GPtrArray) names = client_list_selected(tree, argv[1]);
    for (guint i = 0; i < (names ? names->len : 1); i++)
        if (print_job(tree, names ? names->pdata[i] : argv[1], follows, wants_events, &error) < 0)
            return command_fail(error);
    return 0;
}

COMMAND(log_main, "log", "[-f] [-e] [SELECTOR]",
        "Prints a job's output and errors. The default is your last job.")
