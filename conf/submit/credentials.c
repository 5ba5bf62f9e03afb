/* The commands that give a job a proxy or tokens. */
#include "conf/attributes.h"
#include "conf/submit/commands.h"

static const char *submitters(const Build *build, const char *variable)
{
    return g_environ_getenv(build->reading->macros.environment, variable);
}

/* Without the variable, the job's tools look in the usual place themselves. In a pool that is on
 * another machine, so HTCondor is asked to look. */
int rule_default_proxy(Build *build, const SubmitCommand *command, const char *value,
                       GError **error)
{
    const char *proxy = submitters(build, "X509_USER_PROXY");
    bool is_wanted = false;
    int result = build_bool(build, value, &is_wanted, error);

    if (is_wanted && !proxy && build->reading->for_pool)
        ad_set_bool(build->ad, ATTR_UseX509UserProxy, true);
    return is_wanted && proxy ? rule_log(build, command, proxy, error) : result;
}

int rule_default_token(Build *build, const SubmitCommand *command, const char *value,
                       GError **error)
{
    const char *token = submitters(build, "BEARER_TOKEN_FILE");
    bool is_wanted = token != NULL;
    int result =
        g_ascii_strcasecmp(value, "auto") == 0 ? 0 : build_bool(build, value, &is_wanted, error);

    if (result == 0 && is_wanted && !token &&
        !macros_find(&build->reading->macros, "scitokens_file"))
        build_warn(build, "use_scitokens finds neither scitokens_file nor BEARER_TOKEN_FILE");
    return result == 0 && is_wanted && token ? rule_log(build, command, token, error) : result;
}

/* Each service has commands of its own, such as box_oauth_permissions. */
int rule_oauth(Build *build, const SubmitCommand *command, const char *value, GError **error)
{
    const GPtrArray *macros = build->reading->macros.in_order;
    g_autoptr(GString) requests = g_string_new(NULL);

    if (!build->reading->for_pool)
        build_warn(build, "%s has no effect here", command->name);
    for (guint i = 0; i < macros->len; i++) {
        Macro *macro = macros->pdata[i];
        g_autofree char *name = g_ascii_strdown(macro->name, -1);
        g_autofree char *request = NULL;

        if (!macro->definition ||
            !g_regex_match_simple("^\\w+_oauth_(permissions|resource|options)", name, G_REGEX_RAW,
                                  0))
            continue;

        int result = build_macro_value(build, macro, &request, error);
        if (result < 0)
            return result;
        g_string_append_printf(requests, "%s=%s\n", name, request ?: "");
    }
    if (requests->len > 0)
        ad_set_string(build->ad, ATTR_OAuthRequests, requests->str);
    return rule_string(build, command, value, error);
}
