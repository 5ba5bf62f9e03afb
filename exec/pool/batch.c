/* A submission's record, TOKEN.batch, and its spool directory, TOKEN.
 *
 * The record is on disk before the engine hears of the jobs. So a run that is in no record was
 * never submitted, and one that is can be looked for by the token. */
#include <glib/gstdio.h>
#include <unistd.h>

#include "exec/pool/core.h"

#define GROUP "batch"
/* A run is three numbers: cluster, process and attempt. */
#define RUN_NUMBERS 3

static Batch *batch_named(const char *directory, char *token)
{
    Batch *batch = g_new0(Batch, 1);

    batch->token = token;
    batch->spool = g_build_filename(directory, token, NULL);
    batch->runs = g_array_new(FALSE, FALSE, sizeof(RunId));
    return batch;
}

Batch *batch_new(const char *directory, Context *identity, const RunId *runs, guint count)
{
    Batch *batch = batch_named(directory, g_strdup_printf(TOKEN_PREFIX "%s-%08x%08x",
                                                          job_id_text(runs->job).text,
                                                          g_random_int(), g_random_int()));

    batch->identity = context_ref(identity);
    g_array_append_vals(batch->runs, runs, count);
    return batch;
}

void batch_free(Batch *batch)
{
    g_free(batch->token);
    g_free(batch->spool);
    context_unref(batch->identity);
    g_array_unref(batch->runs);
    g_free(batch);
}

int batch_save(const Batch *batch, PoolEngine engine, bool is_accepted, GError **error)
{
    g_autoptr(GKeyFile) file = g_key_file_new();
    g_autoptr(GArray) numbers = g_array_new(FALSE, FALSE, sizeof(int));
    g_autoptr(GBytes) identity = context_encode(batch->identity);
    g_autofree char *encoded =
        g_base64_encode(g_bytes_get_data(identity, NULL), g_bytes_get_size(identity));
    g_autofree char *path = g_strconcat(batch->spool, BATCH_SUFFIX, NULL);
    g_autoptr(GError) problem = NULL;

    for (guint i = 0; i < batch->runs->len; i++) {
        RunId run = g_array_index(batch->runs, RunId, i);
        guint32 parts[] = {job_id_cluster(run.job), job_id_proc(run.job), run.attempt};
        g_array_append_vals(numbers, parts, RUN_NUMBERS);
    }
    g_key_file_set_string(file, GROUP, "engine", pool_engine_name(engine));
    g_key_file_set_boolean(file, GROUP, "accepted", is_accepted);
    g_key_file_set_integer_list(file, GROUP, "runs", (int *)numbers->data, numbers->len);
    g_key_file_set_string(file, GROUP, "identity", encoded);

    g_autofree char *text = g_key_file_to_data(file, NULL, NULL);
    if (!g_file_set_contents_full(path, text, -1,
                                  G_FILE_SET_CONTENTS_CONSISTENT | G_FILE_SET_CONTENTS_DURABLE,
                                  0600, &problem))
        return refuse(error, EAGAIN, "cannot record the submission: %s", problem->message);
    return 0;
}

int batch_make_spool(const Batch *batch, GError **error)
{
    uid_t owner = batch->identity->uid;

    if (mkdir(batch->spool, 0700) < 0 ||
        (owner != geteuid() && chown(batch->spool, owner, batch->identity->gid) < 0))
        return refuse(error, EAGAIN, "cannot make %s: %s", batch->spool, g_strerror(errno));
    return 0;
}

void batch_erase(const Batch *batch)
{
    g_autofree char *record = g_strconcat(batch->spool, BATCH_SUFFIX, NULL);
    char *argv[] = {"/bin/rm", "-rf", "--one-file-system", batch->spool, NULL};

    g_spawn_sync(NULL, argv, NULL, G_SPAWN_LEAVE_DESCRIPTORS_OPEN, NULL, NULL, NULL, NULL, NULL,
                 NULL);
    unlink(record);
}

static bool read_record(GKeyFile *file, Batch *batch)
{
    gsize count = 0;
    gsize length = 0;
    g_autofree int *numbers = g_key_file_get_integer_list(file, GROUP, "runs", &count, NULL);
    g_autofree char *encoded = g_key_file_get_string(file, GROUP, "identity", NULL);

    if (!numbers || !encoded || count == 0 || count % RUN_NUMBERS != 0)
        return false;
    for (const int *at = numbers; at < numbers + count; at += RUN_NUMBERS) {
        RunId run = {job_id_make((guint32)at[0], (guint32)at[1]), (guint32)at[2]};
        g_array_append_val(batch->runs, run);
    }
    batch->is_accepted = g_key_file_get_boolean(file, GROUP, "accepted", NULL);

    guchar *decoded = g_base64_decode(encoded, &length);
    g_autoptr(GBytes) identity = g_bytes_new_take(decoded, length);
    return context_decode(identity, &batch->identity, NULL) == 0;
}

static int load(const char *directory, const char *name, PoolEngine engine, GPtrArray *batches,
                GError **error)
{
    g_autofree char *path = g_build_filename(directory, name, NULL);
    g_autoptr(GKeyFile) file = g_key_file_new();
    Batch *batch = batch_named(directory, g_strndup(name, strlen(name) - strlen(BATCH_SUFFIX)));

    g_ptr_array_add(batches, batch);
    if (!g_key_file_load_from_file(file, path, G_KEY_FILE_NONE, NULL) || !read_record(file, batch))
        return refuse_with_cure(error, EINVAL,
                                "cancel the engine's jobs of that name, and delete the file",
                                "%s is damaged", path);

    g_autofree char *theirs = g_key_file_get_string(file, GROUP, "engine", NULL);
    if (g_strcmp0(theirs, pool_engine_name(engine)) == 0)
        return 0;
    return refuse_with_cure(error, EBUSY, "mount with that pool.engine until they have ended",
                            "%s has jobs that are with the engine \"%s\"", directory,
                            theirs ? theirs : "");
}

int batches_load(const char *directory, PoolEngine engine, GPtrArray *batches, GError **error)
{
    g_autoptr(GDir) entries = g_dir_open(directory, 0, NULL);
    int result = 0;

    for (const char *name; result == 0 && entries && (name = g_dir_read_name(entries));) {
        g_autofree char *path = g_build_filename(directory, name, NULL);
        if (g_str_has_suffix(name, BATCH_SUFFIX))
            result = load(directory, name, engine, batches, error);
        else if (strstr(name, BATCH_SUFFIX "."))
            unlink(path); /* a record that was being written at a crash */
    }
    return result;
}
