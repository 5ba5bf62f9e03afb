/* A link that is named, or that leads to a file, is followed. Other links stay links, so that no
 * walk goes round in circles. */
#include "exec/transfer/copy.h"

#include <dirent.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "conf/refusal.h"
#include "exec/transfer/place.h"

static char *resolved(const char *path)
{
    char real[PATH_MAX];

    return g_strdup(realpath(path, real) ? real : path);
}

void copier_init(Copier *copier, const char *scratch, bool is_leaving)
{
    g_autofree char *real = resolved(scratch);

    *copier = (Copier){
        .noun = is_leaving ? "output" : "input",
        .is_leaving = is_leaving,
        .scratch = g_strconcat(real, "/", NULL),
        .remaps = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
        .targets = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
    };
    stat(scratch, &copier->scratch_status);
    place_handle_signals();
}

int copier_finish(Copier *copier, GError **error)
{
    g_autoptr(GError) first = copier->failure;

    g_hash_table_destroy(copier->remaps);
    g_hash_table_destroy(copier->targets);
    g_free(copier->scratch);
    if (copier->failure_count > 1)
        return refuse(error, first->code, "%s (and %u more failed)", first->message,
                      copier->failure_count - 1);
    return first ? refuse(error, first->code, "%s", first->message) : 0;
}

void copier_fail(Copier *copier, GError *failure)
{
    if (copier->failure_count++ == 0)
        copier->failure = failure;
    else
        g_error_free(failure);
}

/* A file in the scratch directory goes by the name that the job knows. */
static const char *shown(const Copier *copier, const char *path)
{
    return g_str_has_prefix(path, copier->scratch) && path[strlen(copier->scratch)]
               ? path + strlen(copier->scratch)
               : path;
}

/* With errno. `target` is NULL if the fault is the source's. */
static void fail(Copier *copier, const char *source, const char *target)
{
    GError *failure = NULL;

    if (target && copier->is_leaving)
        refuse_errno(&failure, "cannot transfer the output %.120s to %.160s", shown(copier, source),
                     target);
    else
        refuse_errno(&failure, "cannot transfer the %s %.280s", copier->noun,
                     shown(copier, source));
    copier_fail(copier, failure);
}

GPtrArray *copier_list(Copier *copier, const char *directory)
{
    GPtrArray *names = g_ptr_array_new_with_free_func(g_free);
    struct dirent **entries = NULL;
    int count = scandir(directory, &entries, NULL, alphasort);

    if (count < 0)
        fail(copier, directory, NULL);
    for (int i = 0; i < count; i++) {
        if (strcmp(entries[i]->d_name, ".") != 0 && strcmp(entries[i]->d_name, "..") != 0)
            g_ptr_array_add(names, g_strdup(entries[i]->d_name));
        free(entries[i]);
    }
    free(entries);
    return names;
}

static bool make_parent(const char *path)
{
    g_autofree char *parent = g_path_get_dirname(path);

    return g_mkdir_with_parents(parent, 0777) == 0;
}

/* One output must not overwrite another. */
static bool claim_target(Copier *copier, const char *source, const char *target)
{
    const char *earlier = g_hash_table_lookup(copier->targets, target);
    GError *failure = NULL;

    if (!earlier || strcmp(earlier, source) == 0 || !g_file_test(target, G_FILE_TEST_IS_REGULAR)) {
        g_hash_table_insert(copier->targets, g_strdup(target), g_strdup(source));
        return true;
    }
    refuse(&failure, EEXIST, "the outputs %.80s and %.80s would both become %.140s",
           shown(copier, earlier), shown(copier, source), target);
    copier_fail(copier, failure);
    return false;
}

static void send_file(Copier *copier, const char *source, const char *target)
{
    g_autofree char *real_source = resolved(source);
    g_autofree char *real_target = resolved(target);
    bool is_doomed = g_str_has_prefix(real_source, copier->scratch);

    if (claim_target(copier, real_source, real_target) &&
        !(make_parent(target) && (is_doomed ? place_share : place_copy)(real_source, real_target)))
        fail(copier, source, target);
}

static void copy_file(Copier *copier, const char *source, const char *target)
{
    if (copier->is_leaving)
        send_file(copier, source, target);
    else if (!make_parent(target) || !place_copy(source, target))
        fail(copier, source, target);
}

/* A directory among the inputs may hold the scratch directory itself. */
static bool would_feed_itself(const Copier *copier, const struct stat *directory)
{
    return !copier->is_leaving && directory->st_dev == copier->scratch_status.st_dev &&
           directory->st_ino == copier->scratch_status.st_ino;
}

/* Sockets, FIFOs and devices in a directory are left out. */
static void copy_entry(Copier *copier, const char *source, const char *name, const char *target)
{
    struct stat status;

    if (g_file_test(source, G_FILE_TEST_IS_REGULAR)) {
        copy_file(copier, source, target);
    } else if (lstat(source, &status) != 0) {
        fail(copier, source, NULL);
    } else if (S_ISLNK(status.st_mode)) {
        if (!place_symlink(source, target))
            fail(copier, source, target);
    } else if (S_ISDIR(status.st_mode) && !would_feed_itself(copier, &status)) {
        copier_copy(copier, source, name, target);
    }
}

static void copy_directory(Copier *copier, const char *source, const char *name, const char *target)
{
    g_autoptr(GPtrArray) entries = copier_list(copier, source);

    for (guint i = 0; i < entries->len; i++) {
        g_autofree char *inner_source = g_build_filename(source, entries->pdata[i], NULL);
        g_autofree char *inner_name = g_build_filename(name, entries->pdata[i], NULL);
        g_autofree char *inner_target = g_build_filename(target, entries->pdata[i], NULL);
        const char *remapped = g_hash_table_lookup(copier->remaps, inner_name);

        copy_entry(copier, inner_source, inner_name, remapped ? remapped : inner_target);
    }
}

void copier_copy(Copier *copier, const char *source, const char *name, const char *target)
{
    struct stat status;

    if (stat(source, &status) != 0) {
        fail(copier, source, NULL);
    } else if (S_ISDIR(status.st_mode)) {
        if (make_parent(target) &&
            g_mkdir_with_parents(target, (int)(status.st_mode & 0777) | 0700) == 0)
            copy_directory(copier, source, name, target);
        else
            fail(copier, source, target);
    } else if (S_ISREG(status.st_mode) || strcmp(source, "/dev/null") == 0 ||
               (S_ISFIFO(status.st_mode) && !copier->is_leaving)) {
        copy_file(copier, source, target);
    } else {
        errno = ENOTSUP;
        fail(copier, source, NULL);
    }
}
