/* What a job's ad asks of file transfer. */
#include "exec/transfer.h"

static bool says(const Ad *ad, const char *name, const char *word)
{
    const char *value = ad_string(ad, name);

    return value && g_ascii_strcasecmp(value, word) == 0;
}

static bool names_files(const Ad *ad)
{
    static const char *const lists[] = {"TransferInput", "TransferOutput", "TransferOutputRemaps",
                                        "OutputDestination"};

    for (gsize i = 0; i < G_N_ELEMENTS(lists); i++) {
        const char *value = ad_string(ad, lists[i]);

        if (value && *value)
            return true;
    }
    return false;
}

/* IF_NEEDED with a list transfers too: such a job looks for its inputs under their base names. */
TransferRules transfer_rules(const Ad *ad)
{
    if (!ad || says(ad, "ShouldTransferFiles", "NO") ||
        !(says(ad, "ShouldTransferFiles", "YES") || names_files(ad)))
        return (TransferRules){0};

    /* A line of `run` is a command for the machine's own shell. */
    bool is_shell = g_strcmp0(ad_string(ad, "Cmd"), "/bin/sh") == 0;
    return (TransferRules){
        .is_wanted = true,
        .takes_program = ad_bool(ad, "TransferExecutable", !is_shell),
        .leaves_binary =
            !says(ad, "ShouldTransferFiles", "YES") && !ad_bool(ad, "TransferExecutable", false),
        .lists_outputs = ad_string(ad, "TransferOutput") != NULL,
        .preserves_paths = ad_bool(ad, "PreserveRelativePaths", false),
        .when = says(ad, "WhenToTransferOutput", "ON_SUCCESS")         ? RETURN_ON_SUCCESS
                : says(ad, "WhenToTransferOutput", "ON_EXIT_OR_EVICT") ? RETURN_ON_EXIT_OR_EVICT
                                                                       : RETURN_ON_EXIT,
        .success_code = (int)ad_int(ad, "JobSuccessExitCode", 0),
        .reruns = (int)ad_int(ad, NOTE_RERUNS, 0),
    };
}
