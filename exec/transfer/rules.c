/* What a job's ad asks of file transfer. */
#include "conf/attributes.h"
#include "conf/text.h"
#include "exec/transfer.h"
#include "exec/transfer/names.h"

static bool says(const Ad *ad, const char *name, const char *word)
{
    const char *value = ad_string(ad, name);

    return value && g_ascii_strcasecmp(value, word) == 0;
}

bool transfer_is_web_url(const char *entry)
{
    return entry && (!g_ascii_strncasecmp(entry, "http://", 7) ||
                     !g_ascii_strncasecmp(entry, "https://", 8));
}

char *transfer_url_name(const char *url)
{
    g_autofree char *path = g_strndup(url, strcspn(url, "?#"));

    return g_strdup(strrchr(path, '/') + 1);
}

static bool names_files(const Ad *ad)
{
    static const char *const lists[] = {ATTR_TransferInput, ATTR_TransferOutput,
                                        ATTR_TransferOutputRemaps, ATTR_OutputDestination};

    for (gsize i = 0; i < G_N_ELEMENTS(lists); i++) {
        const char *value = ad_string(ad, lists[i]);

        if (value && *value)
            return true;
    }
    return transfer_is_web_url(ad_string(ad, ATTR_Cmd)) ||
           transfer_is_web_url(ad_string(ad, ATTR_In));
}

/* IF_NEEDED with a list transfers too: such a job looks for its inputs under their base names. */
TransferRules transfer_rules(const Ad *ad)
{
    if (!ad || says(ad, ATTR_ShouldTransferFiles, "NO") ||
        !(says(ad, ATTR_ShouldTransferFiles, "YES") || names_files(ad)))
        return (TransferRules){0};

    /* A line of `run` is a command for the machine's own shell. */
    bool is_shell = g_strcmp0(ad_string(ad, ATTR_Cmd), "/bin/sh") == 0;
    return (TransferRules){
        .is_wanted = true,
        .takes_program = ad_bool(ad, ATTR_TransferExecutable, !is_shell),
        .leaves_binary = !says(ad, ATTR_ShouldTransferFiles, "YES") &&
                         !ad_bool(ad, ATTR_TransferExecutable, false),
        .lists_outputs = ad_string(ad, ATTR_TransferOutput) != NULL,
        .preserves_paths = ad_bool(ad, ATTR_PreserveRelativePaths, false),
        .when = says(ad, ATTR_WhenToTransferOutput, "ON_SUCCESS")         ? RETURN_ON_SUCCESS
                : says(ad, ATTR_WhenToTransferOutput, "ON_EXIT_OR_EVICT") ? RETURN_ON_EXIT_OR_EVICT
                                                                          : RETURN_ON_EXIT,
        .success_code = (int)ad_int(ad, ATTR_JobSuccessExitCode, 0),
        .checkpoint_code = (int)ad_int(ad, ATTR_SuccessCheckpointExitCode, -1),
        .reruns = (int)ad_int(ad, NOTE_RERUNS, 0),
    };
}

/* NULL for the URL of anything but a local file. */
static char *local_path(const char *directory, const char *entry)
{
    if (strstr(entry, "://"))
        return g_filename_from_uri(entry, NULL, NULL);
    return directory ? path_from(directory, entry) : g_strdup(entry);
}

char *transfer_stream_path(const Ad *ad, const char *attribute)
{
    const char *path = ad_string(ad, attribute);

    if (!path || !*path || g_str_has_prefix(path, "/dev/") || !transfer_rules(ad).is_wanted)
        return g_strdup(path);

    const char *destination = ad_string(ad, ATTR_OutputDestination);
    g_autofree char *directory = destination && *destination ? local_path(NULL, destination) : NULL;
    g_autofree char *name = g_path_get_basename(path);
    char *moved = directory ? path_from(directory, name) : NULL;

    for (const char *text = ad_string(ad, ATTR_TransferOutputRemaps); text && *text;) {
        g_autofree char *from = NULL;
        g_autofree char *to = NULL;

        transfer_take_remap(&text, &from, &to);
        g_autofree char *target = *to ? local_path(directory, to) : NULL;
        if (target && (strcmp(from, name) == 0 || strcmp(from, path) == 0)) {
            g_free(moved);
            moved = g_build_filename(target, g_str_has_suffix(to, "/") ? name : NULL, NULL);
        }
    }
    return moved ? moved : g_strdup(path);
}
