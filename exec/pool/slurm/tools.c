/* Running Slurm's commands, and telling what their failures mean. */
#include "conf/backport.h"
#include "conf/refusal.h"
#include "exec/pool/slurm/slurm.h"

/* The first that matches counts. A site's filter may say anything, and may fail for a while. */
static const struct {
    const char *pattern;
    int code;
} failures[] = {
    {"ended with signal|timed out|zero bytes|(send|receive|shutdown) failure|unexpected message|"
     "connection reset|insane message|shutting down",
     EIO},
    {"connect failure|standby mode|rate limit|authentication|munge|configuration source|"
     "configuration file|failed to execute|unable to (contact|resolve|connect)|resolve_ctls|"
     "cannot allocate memory|error writing",
     EAGAIN},
    {"try again|retrying|temporarily|MaxSubmit|GrpSubmit|MaxJobCount|inactive or drain|"
     "DOWN state|not available now|node not available|currently unavailable|are busy|"
     "(submissions|presently) disabled",
     EDQUOT},
    {"job array", E2BIG},
    {"invalid|unrecognized|ambiguous|requires an argument|is not available|can ?not be satisfied|"
     "violates|denied|not permitted|not allowed|required, but|mutually exclusive|--mem",
     EINVAL},
};

int slurm_judge_failure(const char *message)
{
    for (guint i = 0; i < G_N_ELEMENTS(failures); i++)
        if (g_regex_match_simple(failures[i].pattern, message, G_REGEX_CASELESS | G_REGEX_RAW, 0))
            return failures[i].code;
    return EBUSY;
}

/* Slurm's own words, on one line. */
static int restate(int code, const GError *failure, GError **error)
{
    g_autoptr(GRegex) noise = g_regex_new(
        "^\\w+ ended with status \\d+: |(Batch job submission failed|s\\w+: error): ", 0, 0, NULL);
    g_autofree char *bare = g_regex_replace_literal(noise, failure->message, -1, 0, "", 0, NULL);
    g_autoptr(GString) text = g_string_new(bare ? bare : failure->message);

    string_replace(text, "\n", "; ");
    return refuse(error, code, "%s", text->str);
}

int slurm_run(EngineCall *call, const char *const *argv, char **output, GError **error)
{
    g_autoptr(GError) failure = NULL;

    if (engine_run(call, argv, output, &failure) == 0)
        return 0;
    return restate(failure->code == EINVAL ? slurm_judge_failure(failure->message) : EIO, failure,
                   error);
}
