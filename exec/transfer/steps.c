/* The steps of a transfer: what each entry of a list means, and where it goes. */
#include <elf.h>
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "conf/refusal.h"
#include "conf/text.h"
#include "exec/transfer.h"
#include "exec/transfer/copy.h"
#include "exec/transfer/names.h"
#include "exec/transfer/url.h"
#include "exec/userfile.h"

/* The path that an entry stands for. NULL, and a failure, for a URL of anything but a local file.
 */
static char *locate(Copier *copier, const char *directory, const char *entry)
{
    const char *scheme = g_uri_peek_scheme(entry);
    g_autofree char *host = NULL;
    GError *failure = NULL;

    if (!scheme || !g_str_has_prefix(entry + strlen(scheme), "://"))
        return path_from(directory, entry);

    g_autofree char *path = g_filename_from_uri(entry, &host, NULL);
    if (path && (!host || strcmp(host, "localhost") == 0))
        return g_steal_pointer(&path);
    refuse(
        &failure, EPROTONOSUPPORT,
        "cannot transfer %.280s: only file:///PATH URLs work here, and http and https for inputs",
        entry);
    copier_fail(copier, failure);
    return NULL;
}

/* A line of the catalog. It changes when the file does, and is NULL for anything but a file. */
static char *describe_file(const Copier *copier, const char *name)
{
    g_autofree char *path = g_build_filename(copier->scratch, name, NULL);
    g_autofree char *escaped = g_strescape(name, NULL);
    struct stat status;

    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode))
        return NULL;
    return g_strdup_printf("%jd %jd.%ld %s", (intmax_t)status.st_size,
                           (intmax_t)status.st_mtim.tv_sec, status.st_mtim.tv_nsec, escaped);
}

static void write_catalog(Copier *copier, int catalog)
{
    g_autoptr(GPtrArray) names = copier_list(copier, copier->scratch);

    for (guint i = 0; i < names->len; i++) {
        g_autofree char *line = describe_file(copier, names->pdata[i]);

        if (line)
            dprintf(catalog, "%s\n", line);
    }
}

static void fetch(Copier *copier, const Transfer *transfer, const char *entry, bool preserves_paths)
{
    if (transfer_is_web_url(entry)) {
        url_fetch(copier, entry, transfer->environment);
        return;
    }

    g_autofree char *source = locate(copier, transfer->directory, entry);
    if (!source)
        return;
    g_autofree char *name = transfer_arrival_name(entry, source, preserves_paths);
    g_autofree char *target = g_build_filename(copier->scratch, name, NULL);
    copier_copy(copier, source, name, target);
}

/* Its S_IFMT bits, or 0 if it is not there. */
static mode_t kind_of(const Transfer *transfer, const char *entry)
{
    g_autofree char *path = path_from(transfer->directory, entry);
    struct stat status;

    return stat(path, &status) == 0 ? status.st_mode & S_IFMT : 0;
}

/* A FIFO or a device is read where it is. */
static void fetch_stdin(Copier *copier, const Transfer *transfer)
{
    mode_t kind = kind_of(transfer, transfer->in);

    if (kind == 0 || kind == S_IFREG)
        fetch(copier, transfer, transfer->in, false);
}

static bool is_runnable_binary(const Transfer *transfer)
{
    g_autofree char *path = path_from(transfer->directory, transfer->program);
    int fd = access(path, X_OK) == 0 ? open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK) : -1;
    char magic[SELFMAG];

    if (fd < 0)
        return false;
    bool is_binary = read(fd, magic, SELFMAG) == SELFMAG && memcmp(magic, ELFMAG, SELFMAG) == 0;
    close(fd);
    return is_binary;
}

static void fetch_program(Copier *copier, const Transfer *transfer)
{
    g_autofree char *name = g_path_get_basename(transfer->program);
    g_autofree char *copy = g_build_filename(copier->scratch, name, NULL);
    struct stat status;

    /* It is left to the search of PATH. */
    if (!strchr(transfer->program, '/') && kind_of(transfer, transfer->program) != S_IFREG)
        return;
    if (transfer->rules.leaves_binary && is_runnable_binary(transfer))
        return;
    fetch(copier, transfer, transfer->program, false);
    if (stat(copy, &status) == 0)
        chmod(copy, (status.st_mode & 0777) | S_IRUSR | S_IXUSR);
}

/* A folder for each rerun, since the run before one may still be saving when it is asked for. */
static char *saved_folder(const Transfer *transfer)
{
    return g_strdup_printf("%s/%d", transfer->saved, transfer->rules.reruns);
}

/* Remaps make the directories that they lead to, and these two files are opened before the run. */
static void make_room_for(const Transfer *transfer, const char *stream)
{
    g_autofree char *path = path_from(transfer->directory, stream);
    g_autofree char *directory = g_path_get_dirname(path);

    if (*stream && (*transfer->remaps || *transfer->destination) &&
        access(transfer->directory, F_OK) == 0)
        g_mkdir_with_parents(directory, 0777);
}

int transfer_inputs(const Transfer *transfer, GError **error)
{
    g_autofree char *saved = saved_folder(transfer);
    g_autoptr(GPtrArray) entries = transfer_split_list(transfer->inputs);
    Copier copier;

    copier_init(&copier, transfer->scratch, false);
    for (guint i = 0; i < entries->len; i++)
        fetch(&copier, transfer, entries->pdata[i], transfer->rules.preserves_paths);
    if (*transfer->in)
        fetch_stdin(&copier, transfer);
    if (transfer->rules.takes_program)
        fetch_program(&copier, transfer);
    write_catalog(&copier, transfer->catalog);
    make_room_for(transfer, transfer->out);
    make_room_for(transfer, transfer->err);
    /* After the catalog, since these are outputs. */
    if ((transfer->rules.when == RETURN_ON_EXIT_OR_EVICT || transfer->rules.checkpoint_code >= 0) &&
        access(saved, F_OK) == 0)
        copier_copy(&copier, saved, "", copier.scratch);
    return copier_finish(&copier, error);
}

/* The files at the top of the scratch directory that the catalog does not have as they are now. */
static GPtrArray *list_news(Copier *copier, const Transfer *transfer)
{
    g_autoptr(GPtrArray) names = copier_list(copier, copier->scratch);
    g_autoptr(GHashTable) known = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GString) catalog = g_string_new(NULL);
    g_autofree char *program = g_path_get_basename(transfer->program);
    g_autofree char *program_entry = g_strconcat(" ", program, "\n", NULL);
    GPtrArray *news = g_ptr_array_new_with_free_func(g_free);

    lseek(transfer->catalog, 0, SEEK_SET);
    user_file_slurp(transfer->catalog, "the catalog", G_MAXSSIZE, catalog, NULL);
    bool has_program = transfer->rules.takes_program && strstr(catalog->str, program_entry);
    for (char *rest = catalog->str; rest;)
        g_hash_table_add(known, strsep(&rest, "\n"));
    for (guint i = 0; i < names->len; i++) {
        g_autofree char *line = describe_file(copier, names->pdata[i]);
        bool is_program = has_program && strcmp(names->pdata[i], program) == 0;

        if (line && !is_program && !g_hash_table_contains(known, line))
            g_ptr_array_add(news, g_strdup(names->pdata[i]));
    }
    return news;
}

static GPtrArray *list_outputs(Copier *copier, const Transfer *transfer)
{
    return transfer->rules.lists_outputs ? transfer_split_list(transfer->outputs)
                                         : list_news(copier, transfer);
}

static void add_remap(Copier *copier, const char *directory, const char *from, const char *to)
{
    g_autofree char *base = g_path_get_basename(from);
    g_autofree char *path = *from && *to ? locate(copier, directory, to) : NULL;
    g_autofree char *source = path_from(copier->scratch, from);
    bool goes_inside = g_str_has_suffix(to, "/") && !g_file_test(source, G_FILE_TEST_IS_DIR);
    GError *failure = NULL;

    if (path) {
        g_hash_table_insert(copier->remaps, transfer_tidied(from),
                            g_build_filename(path, goes_inside ? base : NULL, NULL));
    } else if (!*from != !*to) {
        refuse(&failure, EINVAL, "transfer_output_remaps: \"%.200s\" is not NAME = PATH",
               *from ? from : to);
        copier_fail(copier, failure);
    }
}

static void read_remaps(Copier *copier, const char *text, const char *directory)
{
    while (*text) {
        g_autofree char *from = NULL;
        g_autofree char *to = NULL;
        transfer_take_remap(&text, &from, &to);
        add_remap(copier, directory, from, to);
    }
}

/* Descriptions often list them, but here they were written in place. */
static bool is_stream(const Transfer *transfer, const char *source)
{
    const char *name = basename(source);

    return *name && (strcmp(name, basename(transfer->out)) == 0 ||
                     strcmp(name, basename(transfer->err)) == 0);
}

static void deliver(Copier *copier, const Transfer *transfer, const char *entry,
                    const char *directory)
{
    g_autofree char *source = path_from(copier->scratch, entry);
    g_autofree char *name = transfer_arrival_name(entry, source, transfer->rules.preserves_paths);
    g_autofree char *listed = transfer_tidied(entry);
    g_autofree char *usual = g_build_filename(directory, name, NULL);
    const char *target = g_hash_table_lookup(copier->remaps, listed);

    if (!target)
        target = g_hash_table_lookup(copier->remaps, name);
    if (!is_stream(transfer, target ? target : source) || access(source, F_OK) == 0)
        copier_copy(copier, source, name, target ? target : usual);
}

int transfer_outputs(const Transfer *transfer, GError **error)
{
    Copier copier;

    copier_init(&copier, transfer->scratch, true);
    g_autoptr(GPtrArray) entries = list_outputs(&copier, transfer);
    g_autofree char *directory = locate(&copier, transfer->directory, transfer->destination);
    if (directory)
        read_remaps(&copier, transfer->remaps, directory);
    for (guint i = 0; directory && i < entries->len; i++)
        deliver(&copier, transfer, entries->pdata[i], directory);
    return copier_finish(&copier, error);
}

int transfer_save(const Transfer *transfer, GError **error)
{
    g_autofree char *saved = saved_folder(transfer);
    Copier copier;

    copier_init(&copier, transfer->scratch, true);
    g_autoptr(GPtrArray) entries = list_outputs(&copier, transfer);
    for (guint i = 0; i < entries->len; i++) {
        g_autofree char *source = g_build_filename(copier.scratch, entries->pdata[i], NULL);
        g_autofree char *target = g_build_filename(saved, entries->pdata[i], NULL);

        if (transfer_stays_below(entries->pdata[i]) && access(source, F_OK) == 0)
            copier_copy(&copier, source, "", target);
    }
    return copier_finish(&copier, error);
}
