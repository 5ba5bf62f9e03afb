/* The executor's folders in the state directory, and sweeping what no run owns. */
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "conf/refusal.h"
#include "exec/keeper/system.h"
#include "exec/local/local.h"

#define BOOT_FILE RUNS_FOLDER "/boot"

/* Owners reach their own output and scratch directories by name, and can list nothing. */
static const struct {
    const char *name;
    mode_t mode;
} folders[] = {
    {RUNS_FOLDER, 0700},
    {KEEPERS_FOLDER, 0700},
    {OUTPUT_FOLDER, 0711},
    {SCRATCH_FOLDER, 0711},
};

static bool is_this_boot(const Local *local, bool if_unknown)
{
    BootId last;

    if (!sysfile_read(local->state, BOOT_FILE, last.text, sizeof last.text))
        return if_unknown;
    return strcmp(last.text, boot_id().text) == 0;
}

int state_open(Local *local, GError **error)
{
    struct stat status;

    local->state = open(local->state_directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (local->state < 0 || fstat(local->state, &status) != 0)
        return refuse_errno(error, "cannot open the state directory %s", local->state_directory);
    for (size_t i = 0; i < G_N_ELEMENTS(folders); i++) {
        if ((mkdirat(local->state, folders[i].name, folders[i].mode) != 0 && errno != EEXIST) ||
            fchmodat(local->state, folders[i].name, folders[i].mode, 0) != 0)
            return refuse_errno(error, "cannot make %s/%s", local->state_directory,
                                folders[i].name);
    }
    local->cgroup_prefix =
        g_strdup_printf("jobfs-%08x-", g_str_hash(local->state_directory) ^ (guint)status.st_ino);
    local->run_files = run_files_new(local->state);
    local->has_rebooted = !is_this_boot(local, true);
    return 0;
}

static bool parse_run_name(const char *name, RunId *id)
{
    const char *dot = strrchr(name, '.');
    guint64 attempt;

    if (!dot || !g_ascii_string_to_unsigned(dot + 1, 10, 0, G_MAXUINT32, &attempt, NULL))
        return false;
    g_autofree char *job = g_strndup(name, (gsize)(dot - name));
    id->attempt = (guint32)attempt;
    return job_id_parse(job, &id->job);
}

/* The runs that have an entry PREFIX + RUN in `directory`, and that nobody follows. */
static GArray *list_strays(const Local *local, const char *directory, const char *prefix)
{
    GArray *strays = g_array_new(FALSE, FALSE, sizeof(RunId));
    g_autoptr(GDir) entries = directory ? g_dir_open(directory, 0, NULL) : NULL;
    RunId id;

    for (const char *name; entries && (name = g_dir_read_name(entries));) {
        if (g_str_has_prefix(name, prefix) && parse_run_name(name + strlen(prefix), &id) &&
            !run_find(local, id))
            g_array_append_val(strays, id);
    }
    return strays;
}

static void remove_stray_cgroups(const Local *local, const char *directory)
{
    g_autoptr(GArray) strays = list_strays(local, directory, local->cgroup_prefix);

    for (guint i = 0; i < strays->len; i++) {
        g_autofree char *path =
            g_strconcat(directory, "/", local->cgroup_prefix,
                        run_path(NULL, g_array_index(strays, RunId, i)).text, NULL);

        rmdir(path);
    }
}

void state_sweep_cgroups(const Local *local)
{
    remove_stray_cgroups(local, local->base_cgroup.path);
    remove_stray_cgroups(local, local->base_cgroup.freezer);
    remove_stray_cgroups(local, local->base_cgroup.pids);
    remove_stray_cgroups(local, local->base_cgroup.cpu);
}

static void end_strays(Local *local)
{
    g_autoptr(GArray) runs = run_files_list(local->run_files);

    for (guint i = 0; i < runs->len; i++) {
        if (!run_find(local, g_array_index(runs, RunId, i)))
            run_end_stray(local, g_array_index(runs, RunId, i));
    }
}

/* In the background, since they may be large. */
static void remove_stray_images(const Local *local)
{
    g_autofree char *directory = g_build_filename(local->state_directory, IMAGES_FOLDER, NULL);
    g_autoptr(GArray) strays = list_strays(local, directory, "");

    for (guint i = 0; i < strays->len; i++) {
        RunPath name = run_path(NULL, g_array_index(strays, RunId, i));

        g_spawn_async(directory, (char *[]){"rm", "-rf", name.text, NULL}, NULL,
                      G_SPAWN_SEARCH_PATH, NULL, NULL, NULL, NULL);
    }
}

static void remove_dead_sockets(const Local *local)
{
    g_autofree char *directory = g_build_filename(local->state_directory, KEEPERS_FOLDER, NULL);
    g_autoptr(GDir) entries = g_dir_open(directory, 0, NULL);

    for (const char *name; entries && (name = g_dir_read_name(entries));) {
        g_autofree char *path = g_build_filename(directory, name, NULL);
        pid_t pid = (pid_t)strtol(name, NULL, 10);

        if (access(proc_path(pid, "").text, F_OK) != 0)
            unlink(path);
    }
}

void state_sweep(Local *local)
{
    g_autofree char *boot_file = g_build_filename(local->state_directory, BOOT_FILE, NULL);

    runs_tell_recorded_usage(local);
    end_strays(local);
    state_sweep_cgroups(local);
    remove_stray_images(local);
    remove_dead_sockets(local);
    if (!is_this_boot(local, false))
        g_file_set_contents_full(boot_file, boot_id().text, -1,
                                 G_FILE_SET_CONTENTS_CONSISTENT | G_FILE_SET_CONTENTS_DURABLE, 0600,
                                 NULL);
    local->has_rebooted = false;
}
