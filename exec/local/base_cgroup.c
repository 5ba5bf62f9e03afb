/* Finding the daemon's cgroup, and getting it ready for jobs.
 *
 * v2 hands a controller down only from a cgroup that holds no process. So the daemon moves to a
 * leaf, which helps only if nobody else is there: we move no process that is not ours. */
#include "exec/local/base_cgroup.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "conf/refusal.h"
#include "exec/keeper/cgroup.h"
#include "exec/keeper/system.h"

#define LEAF "jobfs-daemon"
#define DEFAULT_PROCESSES_MAX 16384
/* Room for the name of a run's cgroup. */
#define BASE_PATH_MAX (CGROUP_PATH_MAX - 64)

static char **read_words(const char *directory, const char *file, const char *separators)
{
    g_autofree char *path = g_build_filename(directory, file, NULL);
    g_autofree char *text = NULL;

    g_file_get_contents(path, &text, NULL, NULL);
    return g_strsplit_set(text ? text : "", separators, -1);
}

static bool list_has(const char *list, const char *word)
{
    g_auto(GStrv) words = g_strsplit(list, ",", -1);

    return g_strv_contains((const char *const *)words, word);
}

/* `controller` is a v1 controller, or NULL for v2. */
static char *own_cgroup_name(const char *controller)
{
    g_auto(GStrv) lines = read_words("/proc/self", "cgroup", "\n");

    for (char **line = lines; *line; line++) {
        g_auto(GStrv) fields = g_strsplit(*line, ":", 3);

        if (g_strv_length(fields) == 3 &&
            (controller ? list_has(fields[1], controller) : fields[1][0] == '\0'))
            return g_strdup(fields[2]);
    }
    return NULL;
}

/* Where a line of mountinfo shows the cgroup `name`, if it does. */
static char *place_in_mount(const char *line, const char *controller, const char *name)
{
    g_auto(GStrv) fields = g_strsplit(line, " ", -1);
    guint count = g_strv_length(fields);

    if (count < 10 || strcmp(fields[count - 3], controller ? "cgroup" : "cgroup2") != 0 ||
        (controller && !list_has(fields[count - 1], controller)))
        return NULL;
    g_autofree char *root = g_strcompress(fields[3]);
    g_autofree char *mount_point = g_strcompress(fields[4]);
    size_t length = strcmp(root, "/") == 0 ? 0 : strlen(root);
    if (strncmp(name, root, length) != 0 || (name[length] != '/' && name[length] != '\0') ||
        g_str_has_prefix(name, "/.."))
        return NULL;
    return g_strconcat(mount_point, strcmp(name, "/") == 0 ? "" : name + length, NULL);
}

static char *own_cgroup(const char *controller)
{
    g_autofree char *name = own_cgroup_name(controller);
    g_auto(GStrv) mounts = read_words("/proc/self", "mountinfo", "\n");
    char *path = NULL;

    for (char **line = mounts; name && *line && !path; line++)
        path = place_in_mount(*line, controller, name);
    return path;
}

static char *own_writable_cgroup(const char *controller)
{
    g_autofree char *path = own_cgroup(controller);

    return path && access(path, W_OK) == 0 && strlen(path) <= BASE_PATH_MAX ? g_steal_pointer(&path)
                                                                            : NULL;
}

void base_cgroup_find(BaseCgroup *base)
{
    *base = (BaseCgroup){
        .version = CGROUP_V1, .path = own_cgroup("memory"), .pids = own_writable_cgroup("pids")};
    if (base->path) {
        base->cpu = own_writable_cgroup("cpu");
        base->freezer = own_writable_cgroup("freezer");
        return;
    }
    base->path = own_cgroup(NULL);
    base->version = base->path ? CGROUP_V2 : CGROUP_NONE;
}

static bool lists_memory(const BaseCgroup *base, const char *file)
{
    g_auto(GStrv) controllers = read_words(base->path, file, " \n");

    return g_strv_contains((const char *const *)controllers, "memory");
}

static bool write_file(const char *directory, const char *file, const char *text)
{
    return sysfile_write(AT_FDCWD, cgroup_file(directory, file).text, text);
}

/* The daemon, its helpers and the `jobfs mount` that waits for it all run this very program. */
static bool holds_strangers(char **pids)
{
    struct stat ours;
    struct stat theirs;

    if (stat("/proc/self/exe", &ours) != 0)
        return true;
    for (char **pid = pids; *pid && **pid; pid++) {
        g_autofree char *program = g_build_filename("/proc", *pid, "exe", NULL);

        if (stat(program, &theirs) != 0
                ? errno != ENOENT || strcmp(*pid, "0") == 0
                : theirs.st_dev != ours.st_dev || theirs.st_ino != ours.st_ino)
            return true;
    }
    return false;
}

static void move_processes(char **pids, const char *to)
{
    for (char **pid = pids; *pid && **pid; pid++)
        write_file(to, "cgroup.procs", *pid);
}

static int check_usable(const BaseCgroup *base, GError **error)
{
    if (base->version == CGROUP_NONE)
        return refuse(error, ENOTSUP, "no cgroup filesystem with a memory controller is mounted");
    if (strlen(base->path) > BASE_PATH_MAX)
        return refuse(error, ENAMETOOLONG, "the path of the daemon's cgroup is too long");
    if (base->version == CGROUP_V2 && !lists_memory(base, "cgroup.controllers"))
        return refuse(error, ENOTSUP, "the memory controller is not delegated to %s", base->path);
    if (access(base->path, W_OK) != 0)
        return refuse_errno(error, "cannot make cgroups in %s", base->path);
    if (base->version == CGROUP_V1 || lists_memory(base, "cgroup.subtree_control"))
        return 0;

    g_auto(GStrv) pids = read_words(base->path, "cgroup.procs", "\n");
    if (holds_strangers(pids))
        return refuse(error, EBUSY,
                      "the daemon shares the cgroup %s with other programs, and systemd-run gave "
                      "it none of its own",
                      base->path);
    return 0;
}

static void leave_leaf(BaseCgroup *base)
{
    g_autofree char *leaf = g_build_filename(base->path, LEAF, NULL);
    g_auto(GStrv) pids = read_words(leaf, "cgroup.procs", "\n");

    write_file(base->path, "cgroup.subtree_control", "-memory");
    write_file(base->path, "cgroup.subtree_control", "-pids");
    write_file(base->path, "cgroup.subtree_control", "-cpu");
    move_processes(pids, base->path);
    /* A process that is exiting can be neither moved nor left inside. */
    for (int tries = 0; rmdir(leaf) != 0 && errno == EBUSY && tries < 100; tries++)
        g_usleep(10 * MS);
    base->has_leaf = false;
}

static int enter_leaf(BaseCgroup *base, GError **error)
{
    g_autofree char *leaf = g_build_filename(base->path, LEAF, NULL);
    g_auto(GStrv) pids = read_words(base->path, "cgroup.procs", "\n");

    if (mkdir(leaf, 0755) != 0 && errno != EEXIST)
        return refuse_errno(error, "cannot make cgroups in %s", base->path);
    base->has_leaf = true;
    move_processes(pids, leaf);
    if (write_file(base->path, "cgroup.subtree_control", "+memory"))
        return 0;
    int result = refuse_errno(error, "cannot enable the memory controller in %s", base->path);
    leave_leaf(base);
    return result;
}

static int try_cgroup(const BaseCgroup *base, GError **error)
{
    Confinement probe = {.version = base->version};
    Cgroup cgroup;
    int result = 0;

    snprintf(probe.cgroup, sizeof probe.cgroup, "%s/jobfs-probe-%d", base->path, getpid());
    if (!cgroup_create(&cgroup, &probe, 64 * MIB))
        result = refuse_errno(error, "cannot make and limit a cgroup in %s", base->path);
    cgroup_close(&cgroup);
    cgroup_remove(probe.cgroup);
    return result;
}

int base_cgroup_claim(BaseCgroup *base, GError **error)
{
    int result = base->is_claimed ? 0 : check_usable(base, error);

    if (result == 0 && base->version == CGROUP_V2 && !lists_memory(base, "cgroup.subtree_control"))
        result = enter_leaf(base, error);
    if (result == 0)
        result = try_cgroup(base, error);
    base->is_claimed = base->is_claimed || result == 0;
    return result;
}

static bool holds_only_leaf(const BaseCgroup *base)
{
    struct stat status;

    /* A directory has two links, and one more for each directory in it. */
    return stat(base->path, &status) == 0 && status.st_nlink == 3;
}

void base_cgroup_clear(BaseCgroup *base)
{
    if (base->has_leaf && holds_only_leaf(base))
        leave_leaf(base);
    g_free(base->path);
    g_free(base->freezer);
    g_free(base->pids);
    g_free(base->cpu);
    *base = (BaseCgroup){0};
}

typedef gint64 (*LimitReader)(CgroupVersion version, const char *directory);

static gint64 tightest(CgroupVersion version, const char *start, LimitReader read_limit)
{
    g_autofree char *directory = g_strdup(start ? start : "");
    gint64 least = G_MAXINT64;

    for (char *slash; (slash = strrchr(directory, '/')); *slash = '\0') {
        gint64 limit = read_limit(version, directory);

        if (limit > 0)
            least = MIN(least, limit);
    }
    return least;
}

gint64 base_cgroup_memory_kib(const BaseCgroup *base)
{
    return tightest(base->version, base->path, cgroup_hard_limit_at);
}

static gint64 read_number(const char *directory, const char *file, guint word)
{
    g_auto(GStrv) words = read_words(directory, file, " \n");

    return word < g_strv_length(words) ? g_ascii_strtoll(words[word], NULL, 10) : 0;
}

static gint64 cpu_quota(CgroupVersion version, const char *directory)
{
    bool v1 = version == CGROUP_V1;
    gint64 quota = read_number(directory, v1 ? "cpu.cfs_quota_us" : "cpu.max", 0);
    gint64 period = read_number(directory, v1 ? "cpu.cfs_period_us" : "cpu.max", v1 ? 0 : 1);

    return quota > 0 && period > 0 ? (quota + period - 1) / period : 0;
}

static gint64 pids_limit(G_GNUC_UNUSED CgroupVersion version, const char *directory)
{
    return read_number(directory, "pids.max", 0);
}

gint64 base_cgroup_process_limit(const BaseCgroup *base, bool jobs_get_cgroups, gint64 configured)
{
    if (configured == 0 ||
        !(base->pids || (jobs_get_cgroups && base->version == CGROUP_V2 &&
                         write_file(base->path, "cgroup.subtree_control", "+pids"))))
        return 0;
    if (configured > 0)
        return configured;

    gint64 of_kernel = MIN(read_number("/proc/sys/kernel", "pid_max", 0),
                           read_number("/proc/sys/kernel", "threads-max", 0));
    gint64 of_cgroups = tightest(base->version, base->pids ?: base->path, pids_limit);
    return MIN(MIN(of_kernel > 0 ? of_kernel : G_MAXINT64, of_cgroups) / 2, DEFAULT_PROCESSES_MAX);
}

gint64 base_cgroup_cpus(const BaseCgroup *base)
{
    g_autofree char *v1 = own_cgroup("cpu");

    return v1 ? tightest(CGROUP_V1, v1, cpu_quota) : tightest(CGROUP_V2, base->path, cpu_quota);
}

static bool gives_memory_controller(const char *wrapper)
{
    g_autofree char *line =
        g_strconcat("timeout 20 ", wrapper,
                    " sh -c 'grep -qw memory \"/sys/fs/cgroup$(sed -n s/^0:://p /proc/self/cgroup)"
                    "/cgroup.controllers\"'",
                    NULL);
    g_autofree char *output = NULL;
    g_autofree char *complaints = NULL;
    int status;

    return g_spawn_command_line_sync(line, &output, &complaints, &status, NULL) && status == 0;
}

char **executor_wrapper(const Config *config)
{
    const char *wrapper = geteuid() == 0
                              ? "systemd-run --quiet --collect --scope -p Delegate=yes --"
                              : "systemd-run --user --quiet --collect --scope -p Delegate=yes --";
    g_auto(BaseCgroup) base = {0};

    if (config->enforce != ENFORCE_AUTO && config->enforce != ENFORCE_CGROUP)
        return NULL;
    base_cgroup_find(&base);
    if (base.version != CGROUP_V2 || access("/run/systemd/system", F_OK) != 0 ||
        check_usable(&base, NULL) == 0)
        return NULL;
    return gives_memory_controller(wrapper) ? g_strsplit(wrapper, " ", -1) : NULL;
}
