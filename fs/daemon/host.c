#include "fs/daemon/host.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "conf/refusal.h"
#include "exec/ownership.h"

#define MOUNTED "mounted"
#define UNMOUNTED "unmounted"
/* Holds the directory's inode number and path, by which a copy finds its original. */
#define PLACE_FILE "place"

/* @HOST@MACHINE. Cloned machines may share an id, and others a name. */
static char *this_host(void)
{
    g_autofree char *name = g_uri_escape_string(g_get_host_name(), NULL, FALSE);
    g_autofree char *id = NULL;

    g_file_get_contents("/etc/machine-id", &id, NULL, NULL);

    g_autofree char *hash = g_compute_checksum_for_string(G_CHECKSUM_SHA256, id ? id : "", -1);
    return g_strdup_printf("@%s@%.8s", name, hash);
}

/* The names of other hosts' files of that kind. */
static int list_others(const char *directory, const char *kind, GPtrArray *names, GError **error)
{
    g_autofree char *host = this_host();
    g_autoptr(GDir) entries = g_dir_open(directory, 0, NULL);

    if (!entries)
        return refuse_errno(error, "cannot read %s", directory);
    for (const char *name; (name = g_dir_read_name(entries));)
        if (g_str_has_prefix(name, kind) && name[strlen(kind)] == '@' &&
            strcmp(name + strlen(kind), host) != 0)
            g_ptr_array_add(names, g_strdup(name));
    return 0;
}

static int refuse_other(const char *directory, const char *file, GError **error)
{
    g_auto(GStrv) parts = g_strsplit(file, "@", 3);
    g_autofree char *cure = g_strdup_printf(
        "use it on %s; if that host is gone for good, or is this one under an old name, mount with "
        "--take-over",
        parts[1]);

    return refuse_with_cure(
        error, EBUSY, cure, "the state in %s %s on the host %s, and this is %s", directory,
        strcmp(parts[0], MOUNTED) == 0 ? "is in use" : "has jobs that may still be running",
        parts[1],
        strcmp(parts[1], g_get_host_name()) == 0 ? "a machine of that name with another machine-id"
                                                 : g_get_host_name());
}

int host_check(const char *state_directory, GError **error)
{
    g_autoptr(GPtrArray) others = g_ptr_array_new_with_free_func(g_free);
    int result = list_others(state_directory, MOUNTED, others, error);

    return others->len > 0 ? refuse_other(state_directory, others->pdata[0], error) : result;
}

static int displace_others(const Options *options, GError **error)
{
    const char *directory = options->state_directory;
    g_autoptr(GPtrArray) others = g_ptr_array_new_with_free_func(g_free);
    int result = list_others(directory, MOUNTED, others, error);
    bool is_mounted = others->len > 0;

    if (result == 0)
        result = list_others(directory, UNMOUNTED, others, error);
    if (result == 0 && others->len > 0 && !options->take_over &&
        (is_mounted || ownership_has_runs(directory)))
        return refuse_other(directory, others->pdata[0], error);
    for (guint i = 0; result == 0 && i < others->len; i++) {
        g_autofree char *path = g_build_filename(directory, others->pdata[i], NULL);
        if (unlink(path) < 0 && errno != ENOENT)
            result = refuse_errno(error, "cannot remove %s", path);
    }
    return result;
}

/* The directory that `place` names, if it is still there and is not `here`. */
static const char *find_original(const char *place, const struct stat *here)
{
    char *path;
    guint64 inode = g_ascii_strtoull(place, &path, 10);
    struct stat there;

    if (*path++ != ' ' || stat(path, &there) < 0 || there.st_ino != inode)
        return NULL;
    return there.st_ino == here->st_ino && there.st_dev == here->st_dev ? NULL : path;
}

static int part_from_original(const char *directory, GError **error)
{
    g_autofree char *file = g_build_filename(directory, PLACE_FILE, NULL);
    g_autofree char *before = NULL;
    struct stat here;

    if (stat(directory, &here) < 0)
        return refuse_errno(error, "cannot read %s", directory);
    g_file_get_contents(file, &before, NULL, NULL);

    g_autofree char *now =
        g_strdup_printf("%" G_GUINT64_FORMAT " %s", (guint64)here.st_ino, directory);
    const char *original = before ? find_original(before, &here) : NULL;
    int result = ownership_drop_foreign(directory, original, error);

    /* With no room for it, the old one must still go. */
    if (result == 0 && g_strcmp0(before, now) != 0 &&
        !g_file_set_contents_full(file, now, -1, G_FILE_SET_CONTENTS_CONSISTENT, 0600, NULL))
        unlink(file);
    return result;
}

static char *path_for(const char *directory, const char *kind)
{
    g_autofree char *host = this_host();

    return g_strconcat(directory, "/", kind, host, NULL);
}

int host_mark(const Options *options, char **host_file, GError **error)
{
    g_autofree char *mounted = path_for(options->state_directory, MOUNTED);
    g_autofree char *unmounted = path_for(options->state_directory, UNMOUNTED);
    bool is_known = rename(unmounted, mounted) == 0 || access(mounted, F_OK) == 0;
    int file = open(mounted, O_WRONLY | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);

    if (file < 0)
        return refuse_errno(error, "cannot make %s", mounted);
    close(file);

    int result = displace_others(options, error);
    if (result == 0)
        result = part_from_original(options->state_directory, error);
    if (result == 0)
        *host_file = g_steal_pointer(&mounted);
    else if (is_known)
        host_unmark(mounted);
    else
        unlink(mounted);
    return result;
}

void host_unmark(const char *host_file)
{
    g_autofree char *directory = g_path_get_dirname(host_file);
    g_autofree char *unmounted = path_for(directory, UNMOUNTED);

    rename(host_file, unmounted);
}
