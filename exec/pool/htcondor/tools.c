/* Running HTCondor's commands. */
#include "exec/pool/htcondor/htcondor.h"

#define OUTPUT_BYTES_MAX (256 << 20)

static char *replaced(const char *text, const char *pattern, const char *replacement)
{
    g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_RAW, 0, NULL);

    return g_regex_replace_literal(regex, text, -1, 0, replacement, 0, NULL);
}

int htcondor_run(EngineCall *call, const char *directory, const char *const *argv, char **output,
                 GError **error)
{
    static const char noise[] = "\\A\\S+ ended with status \\d+: |WARNING: .*|(?i:error): |^-- |"
                                "Extra Info:[\\s\\S]*";
    g_autoptr(GError) failure = NULL;
    int result =
        user_file_run(call->files, directory, argv, OUTPUT_BYTES_MAX, output, NULL, &failure);

    if (result == 0)
        return 0;

    g_autofree char *gist = g_strstrip(replaced(failure->message, noise, ""));
    g_autofree char *line = replaced(gist, "\\.?\\s*\\n\\s*", "; ");
    return refuse(error, -result, "%s", *line ? line : failure->message);
}
