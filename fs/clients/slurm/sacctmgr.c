/* sacctmgr, as far as managers use it: to ask whether an account is the user's. Any account is, so
 * this lists those that it can know of. */
#include "fs/clients/slurm/jobs.h"

static const Option table[] = {
    {"associations", 's', 0, NULL}, {"noheader", 'n', 0, NULL}, {"parsable", 'p', 0, NULL},
    {"parsable2", 'P', 0, NULL},    SLURM_HELP_OPTIONS('h'),    {0},
};

static int sacctmgr(char **argv, GError **error)
{
    g_auto(Options) options = options_new(table);
    g_autoptr(GPtrArray) jobs = ads_new();
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    g_autofree char *tree = NULL;
    int result = slurm_start(&options, argv, "list user NAME format=account", &tree, error);

    g_ptr_array_add(options.operands, NULL);

    g_autofree char *question = g_strjoinv(" ", (char **)options.operands->pdata);
    if (result == 0 &&
        !g_regex_match_simple("^(list|show) (user|assoc).* format=account(%-?\\d+)?$", question,
                              G_REGEX_RAW | G_REGEX_CASELESS, 0))
        return refuse(error, EINVAL, "jobfs supports only: list user NAME format=account");
    result = result ?: slurm_find(tree, NULL, true, jobs, error);
    if (result == 0 && !option_get(&options, "noheader"))
        puts("Account");
    for (guint i = 0; result == 0 && i <= jobs->len; i++) {
        const char *account = i == jobs->len ? g_getenv("SBATCH_ACCOUNT") ?: "default"
                              : queued_is_mine(jobs->pdata[i])
                                  ? ad_string(jobs->pdata[i], ATTR_Account)
                                  : NULL;
        if (account && g_hash_table_add(seen, (char *)account))
            tool_say(stdout, "%s%s", account, option_get(&options, "parsable") ? "|" : "");
    }
    return result;
}

SLURM_TOOL(sacctmgr)
