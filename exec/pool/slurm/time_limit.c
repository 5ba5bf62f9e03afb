/* How long Slurm would let a job run. */
#include "conf/slurm/values.h"
#include "exec/pool/slurm/slurm.h"

/* The last counts, as for sbatch. NULL if there is none. */
static const char *option_in(char **options, const char *start)
{
    const char *value = NULL;

    for (; *options; options++)
        if (g_str_has_prefix(*options, start))
            value = *options + strlen(start);
    return value;
}

gint64 slurm_time_limit_s(EngineCall *call, const char *description)
{
    static const char *const argv[] = {"sinfo", "--all", "--noheader", "--format=%P %L %l", NULL};
    g_auto(GStrv) options = g_strsplit(description, "\n", -1);
    const char *given = option_in(options, "--time=");
    g_auto(GStrv) wanted =
        g_strsplit(option_in(options, "--partition=") ?: g_getenv("SBATCH_PARTITION") ?: "", ",", -1);
    g_autofree char *output = NULL;
    gint64 least = 0;

    if (given)
        return slurm_time_parse(given, &least) ? least : 0;
    if (slurm_run(call, argv, &output, NULL) < 0)
        return 0;
    for (char *rest = output; rest;) {
        g_auto(GStrv) words = g_strsplit(strsep(&rest, "\n"), " ", -1);
        gint64 seconds = 0;
        if (g_strv_length(words) != 3)
            continue;

        bool is_default = g_str_has_suffix(words[0], "*");
        words[0][strcspn(words[0], "*")] = '\0';
        if ((*wanted ? g_strv_contains((const char *const *)wanted, words[0]) : is_default) &&
            (slurm_time_parse(words[1], &seconds) || slurm_time_parse(words[2], &seconds)) &&
            seconds > 0)
            least = least ? MIN(least, seconds) : seconds;
    }
    return least;
}
