/* Commands that a description names itself: +Attribute, and request_RESOURCE. */
#include "conf/jobad.h"
#include "conf/submit/commands.h"

#define REQUEST_PREFIX "request_"

static const char *after_prefix(const char *name, const char *prefix)
{
    return g_ascii_strncasecmp(name, prefix, strlen(prefix)) == 0 ? name + strlen(prefix) : NULL;
}

bool custom_is_one(const Macro *macro)
{
    return after_prefix(macro->name, CUSTOM_PREFIX) ||
           (after_prefix(macro->name, REQUEST_PREFIX) && !submit_command_named(macro->name));
}

static int set_attribute(Build *build, const char *name, const char *value, GError **error)
{
    if (!g_ascii_isalpha(*name) && *name != '_')
        return refuse(error, EINVAL, "the name of an attribute starts with a letter");
    if (g_ascii_strcasecmp(name, ATTR_Owner) == 0 && g_ascii_strcasecmp(value, "undefined") != 0)
        return refuse(error, EACCES, "a job belongs to whoever submits it");
    if (!(attribute_flags(name) & SUBMIT_IGNORES) && !ad_get(jobad_implied(), name))
        return build_expr(build, name, value, error);
    build_warn(build, "+%s has no effect here: jobfs sets it", name);
    return 0;
}

/* Left to the warning about unused names: as a resource, it would keep the job idle for ever. A
 * name such as request_tpus is as near to request_cpus as a typo is, and is taken at its word. */
static bool is_misspelt(const char *name)
{
    const char *meant = submit_command_nearest(name);

    if (!meant || !g_str_has_suffix(meant, "pus"))
        return meant != NULL;
    return g_ascii_strncasecmp(name, meant, strlen(REQUEST_PREFIX) + 2) == 0;
}

int custom_run(Build *build, Macro *macro, GError **error)
{
    const char *attribute = after_prefix(macro->name, CUSTOM_PREFIX);
    g_autofree char *value = NULL;

    if (!macro->item && !macro->definition)
        return 0;
    if (!attribute && !macro->is_command && (macro->referenced || is_misspelt(macro->name)))
        return 0;
    int result = build_macro_value(build, macro, &value, error);
    if (result < 0)
        return result;
    build->blamed = macro;
    if (attribute)
        return set_attribute(build, attribute, value ? value : "undefined", error);

    g_autofree char *request = g_strconcat("Request", macro->name + strlen(REQUEST_PREFIX), NULL);
    return value ? build_expr(build, request, value, error) : 0;
}

/* The matchmaker counts the resources that slots have; an unknown one it takes for any attribute.
 */
int custom_require(Build *build, const Macro *macro, GError **error)
{
    const char *resource = after_prefix(macro->name, REQUEST_PREFIX);
    g_autofree char *request = resource ? g_strconcat("Request", resource, NULL) : NULL;

    if (!request || !macro->is_command || ad_int(build->ad, request, 1) == 0 ||
        !ad_get(build->ad, request))
        return 0;

    g_autofree char *clause = g_strdup_printf("TARGET.'%s' =!= undefined", resource);
    return build_require(build, clause, error);
}
