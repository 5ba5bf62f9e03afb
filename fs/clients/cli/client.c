#include "fs/clients/cli/client.h"

#include <dirent.h>
#include <fcntl.h>
#include <mntent.h>
#include <stdio.h>
#include <unistd.h>

#include "conf/backport.h"
#include "conf/refusal.h"
#include "fs/common/mountpoint.h"

G_DEFINE_AUTOPTR_CLEANUP_FUNC(DIR, closedir)

int client_check_tree(const char *path, GError **error)
{
    g_autofree char *jobs = g_build_filename(path, "jobs", NULL);

    if (access(jobs, F_OK) == 0)
        return 0;

    int code = errno;
    g_autofree char *quoted = g_shell_quote(path);
    g_autofree char *cure = g_strconcat("mount it with: jobfs mount ", quoted, NULL);
    if (code == ENOENT || code == ENOTCONN)
        return refuse_with_cure(error, code, cure, "no jobfs answers at %s", path);
    return refuse(error, code, "%s: %s", path, g_strerror(code));
}

/* Other users' private mounts are listed too, but are closed to us. */
static char **mounts_in_sight(void)
{
    g_autoptr(GPtrArray) paths = strv_new();
    FILE *table = setmntent("/proc/self/mounts", "re");

    for (const struct mntent *mount; table && (mount = getmntent(table));)
        if (strcmp(mount->mnt_type, MOUNT_TYPE) == 0 &&
            client_check_tree(mount->mnt_dir, NULL) == 0 &&
            !g_ptr_array_find_with_equal_func(paths, mount->mnt_dir, g_str_equal, NULL))
            strv_add(paths, mount->mnt_dir);
    if (table)
        endmntent(table);
    return strv_end(paths);
}

/* The entries of $JOBFS, made absolute; none if it is not set. */
static char **listed_trees(void)
{
    const char *list = g_getenv("JOBFS");
    bool is_one_path = list && strchr(list, ':') && client_check_tree(list, NULL) == 0;
    g_auto(GStrv) entries = g_strsplit(list ? list : "", ":", is_one_path ? 1 : -1);
    g_autoptr(GPtrArray) paths = strv_new();

    for (char **entry = entries; *entry; entry++) {
        g_autofree char *path = g_canonicalize_filename(*entry, NULL);
        if (**entry && !g_ptr_array_find_with_equal_func(paths, path, g_str_equal, NULL))
            strv_add(paths, path);
    }
    return strv_end(paths);
}

int client_find_trees(char ***trees, GError **error)
{
    g_auto(GStrv) listed = listed_trees();
    g_auto(GStrv) found = listed[0] ? g_steal_pointer(&listed) : mounts_in_sight();

    if (!found[0])
        return refuse_with_cure(error, ENOENT, "mount one with: jobfs mount ~/q",
                                "no jobfs is mounted, and $JOBFS is not set");
    *trees = g_steal_pointer(&found);
    return 0;
}

int client_find_tree(char **tree, GError **error)
{
    g_auto(GStrv) listed = listed_trees();
    g_auto(GStrv) trees = NULL;
    int result = client_find_trees(&trees, error);

    if (!trees)
        return result;
    if (!listed[0] && trees[1]) {
        g_autofree char *list = g_strjoinv(", ", trees);
        return refuse_with_cure(error, EINVAL, "choose one with: export JOBFS=DIR",
                                "several trees are mounted: %s", list);
    }
    result = client_check_tree(trees[0], error);
    if (result < 0)
        g_prefix_error(error, "$JOBFS: ");
    else
        *tree = g_strdup(trees[0]);
    return result;
}

int client_read(const char *tree, const char *file, GString *out, GError **error)
{
    g_autofree char *path = g_build_filename(tree, file, NULL);
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    char buffer[65536];
    ssize_t length;

    if (fd < 0)
        return refuse_errno(error, "%s", path);
    while ((length = TEMP_FAILURE_RETRY(read(fd, buffer, sizeof buffer))) > 0)
        g_string_append_len(out, buffer, length);

    int result = length < 0 ? refuse_errno(error, "%s", path) : 0;
    close(fd);
    return result;
}

int client_read_value(const char *tree, const char *file, char **value, GError **error)
{
    g_autoptr(GString) text = g_string_new(NULL);
    int result = client_read(tree, file, text, error);

    if (result == 0)
        *value = g_strndup(text->str, text->len - (g_str_has_suffix(text->str, "\n") ? 1 : 0));
    return result;
}

int client_read_status(const char *tree, const char *key, char **value, GError **error)
{
    g_autoptr(GString) status = g_string_new("\n");
    g_autofree char *start = g_strconcat("\n", key, " ", NULL);
    int result = client_read(tree, "status", status, error);

    if (result != 0)
        return result;

    const char *line = strstr(status->str, start);
    if (!line)
        return refuse(error, EINVAL, "%s/status has no %s", tree, key);
    line += strlen(start);
    *value = g_strndup(line, strcspn(line, "\n"));
    return 0;
}

int client_read_ad(const char *tree, const char *file, Ad **ad, GError **error)
{
    g_autofree char *text = NULL;
    int result = client_read_value(tree, file, &text, error);

    if (result < 0)
        return result;

    g_autofree char *record = g_strconcat("[", g_strdelimit(text, "\n", ';'), "]", NULL);
    return ad_parse(record, ad, error);
}

int client_list(const char *tree, const char *folder, GPtrArray **names, GError **error)
{
    g_autofree char *path = g_build_filename(tree, folder, NULL);
    g_autoptr(GPtrArray) found = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(DIR) directory = opendir(path);
    const struct dirent *entry;

    while (directory && (errno = 0, entry = readdir(directory)))
        if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0)
            g_ptr_array_add(found, g_strdup(entry->d_name));
    if (!directory || errno)
        return refuse_errno(error, "%s", path);
    *names = g_steal_pointer(&found);
    return 0;
}

/* The value of a `key value` or `key: value` line, or NULL. */
static const char *find_field(char **lines, const char *key)
{
    for (; *lines; lines++)
        if (g_str_has_prefix(*lines, key) && strspn(*lines + strlen(key), ": \t"))
            return *lines + strlen(key) + strspn(*lines + strlen(key), ": \t");
    return NULL;
}

int client_refusal(const char *tree, const char *file, GError **error)
{
    int code = errno ? errno : EIO;
    g_autoptr(GString) text = g_string_new(NULL);

    client_read(tree, "error", text, NULL);
    g_auto(GStrv) lines = g_strsplit(text->str, "\n", 0);
    const char *cause = find_field(lines, "cause");
    if (cause)
        return refuse_with_cure(error, code, find_field(lines, "cure"), "%s", cause);
    return refuse(error, code, "%s/%s: %s", tree, file, g_strerror(code));
}

bool client_write_all(int fd, const char *text, gsize length)
{
    for (ssize_t written; length > 0; text += written, length -= (gsize)written)
        if ((written = write(fd, text, length)) < 0)
            return false;
    return true;
}

int client_write(const char *tree, const char *file, const char *text, GError **error)
{
    g_autofree char *path = g_build_filename(tree, file, NULL);
    g_autofree char *line = g_strconcat(text, "\n", NULL);
    int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0644);

    if (fd < 0)
        return client_refusal(tree, file, error);

    int result = client_write_all(fd, line, strlen(line)) ? 0 : client_refusal(tree, file, error);
    if (close(fd) < 0 && result == 0)
        return client_refusal(tree, file, error);
    return result;
}

int client_find_job(const char *tree, const char *job, char **folder, GError **error)
{
    g_autofree char *link = g_build_filename(tree, "last", NULL);
    g_autofree char *last = job ? NULL : g_file_read_link(link, NULL);

    if (!job && !last)
        return refuse_with_cure(error, ENOENT, "give an id or a name, as `jobfs ls -a` lists them",
                                "there is no job from this terminal");
    job = job ?: strrchr(last, '/') + 1;

    g_autofree char *path = g_build_filename(tree, "jobs", job, NULL);
    if (!*job || *job == '.' || strchr(job, '/') || access(path, F_OK) < 0)
        return refuse(error, ENOENT, "there is no job \"%s\" in %s/jobs", job, tree);
    *folder = g_build_filename("jobs", job, NULL);
    return 0;
}

static char *folder_of_selector(const char *selector)
{
    if (strcmp(selector, "all") == 0)
        return g_build_filename("by-owner", g_get_user_name(), NULL);
    if (*selector == '@')
        return g_build_filename("by-owner", selector + 1, NULL);
    if (selector[strspn(selector, G_CSET_DIGITS)] == '\0')
        return g_strconcat("where/ClusterId==", selector, NULL);
    return g_build_filename("batches", selector, "jobs", NULL);
}

GPtrArray *client_list_selected(const char *tree, const char *selector)
{
    g_autofree char *job = NULL;
    g_autoptr(GPtrArray) names = NULL;

    if (!selector || !*selector || *selector == '.' || strchr(selector, '/') ||
        client_find_job(tree, selector, &job, NULL) == 0)
        return NULL;

    g_autofree char *folder = folder_of_selector(selector);
    if (client_list(tree, folder, &names, NULL) != 0 || !names || names->len == 0)
        return NULL;
    return g_steal_pointer(&names);
}
