#include "fs/clients/slurm/hosts.h"

#include "fs/clients/htcondor/tool.h"

#define HOSTS_MAX 100000
#define NAME_PATTERN "^(?:[^][]|\\[\\d{1,9}(?:-\\d{1,9})?(?:,\\d{1,9}(?:-\\d{1,9})?)*\\])*$"

/* Adds to `names` what comes of the first brackets in `name`. A number is as wide as its range's
 * first. */
static bool expand_first(const char *name, GQueue *names)
{
    const char *open = strchr(name, '[');
    const char *close = strchr(open, ']');

    for (const char *at = open; at < close;) {
        char *end;
        gint64 first = g_ascii_strtoll(++at, &end, 10);
        int width = (int)(end - at);
        gint64 last = *end == '-' ? g_ascii_strtoll(end + 1, &end, 10) : first;

        if (last < first || names->length + last - first > HOSTS_MAX)
            return false;
        for (gint64 i = first; i <= last; i++)
            g_queue_push_tail(names,
                              g_strdup_printf("%.*s%0*" G_GINT64_FORMAT "%s", (int)(open - name),
                                              name, width, i, close + 1));
        at = end;
    }
    return true;
}

static bool print_names(const char *pattern)
{
    GQueue names = G_QUEUE_INIT;
    bool is_valid = g_regex_match_simple(NAME_PATTERN, pattern, G_REGEX_RAW, 0);

    for (g_queue_push_tail(&names, g_strdup(pattern)); names.length > 0;) {
        g_autofree char *name = g_queue_pop_head(&names);

        if (is_valid && strchr(name, '['))
            is_valid = expand_first(name, &names);
        else if (is_valid && *name)
            tool_say(stdout, "%s", name);
    }
    return is_valid;
}

int hosts_print(const char *list, GError **error)
{
    g_auto(GStrv) patterns = g_regex_split_simple("[,\\s](?![^[]*\\])", list ?: "", G_REGEX_RAW, 0);

    if (!list)
        return refuse(error, EINVAL, "host list is empty");
    for (char **pattern = patterns; *pattern; pattern++)
        if (!print_names(*pattern))
            return refuse(error, EINVAL, "Invalid hostlist: %s", list);
    return 0;
}
