/* condor_qedit: writes `Name = expression` lines to the `ad` of each job. */
#include "conf/attributes.h"
#include "fs/clients/htcondor/query.h"

#define USAGE "JOB...|CLUSTER...|USER ATTRIBUTE VALUE [ATTRIBUTE VALUE...]"

typedef struct {
    GPtrArray *names;
    GString *lines;
} Edits;

static int add_edit(Edits *edits, char *name, const char *value, GError **error)
{
    g_ptr_array_add(edits->names, g_strstrip(name));
    if (!g_regex_match_simple("^\\+?[A-Za-z_]\\w*$", name, 0, 0))
        return refuse(error, EINVAL, "\"%s\" cannot be the name of an attribute", name);
    if (!value || !*value)
        return refuse(error, EINVAL, "expression required after attribute %s", name);

    /* A second line would be an edit of its own. */
    g_autofree char *line = g_strdelimit(g_strdup(value), "\r\n", ' ');
    /* HTCondor's older name, which here would be a custom attribute that nothing reads. */
    const char *attribute = g_ascii_strcasecmp(name, ATTR_Args) == 0 ? ATTR_Arguments : name;
    g_string_append_printf(edits->lines, "%s = %s\n", attribute, line);
    return 0;
}

/* Ids and clusters come first, or else one user, unless a flag has picked the jobs. */
static int read_words(const GPtrArray *words, Query *query, Edits *edits, GError **error)
{
    char **word = (char **)words->pdata;
    int result = 0;

    for (; result == 0 && *word; word++) {
        if (!g_ascii_isdigit(**word) && query_names(query) + query->constraints->len > 0)
            break;
        result = query_add(query, *word, error);
    }
    while (result == 0 && *word) {
        const char *pair = *word++;
        const char *sign = strchr(pair, '=');
        const char *value = sign ? sign + 1 : *word;

        word += !sign && value;
        result = add_edit(edits, g_strndup(pair, strcspn(pair, "=")), value, error);
    }
    if (result == 0 && edits->names->len == 0)
        return refuse(error, EINVAL, "usage: condor_qedit [FLAG...] " USAGE);
    return result;
}

/* Other users' jobs are left out when only a constraint picks them. */
static int edit_jobs(const Query *query, const char *tree, const GPtrArray *jobs,
                     const Edits *edits, GError **error)
{
    guint edited = 0;

    for (guint i = 0; i < jobs->len; i++) {
        g_autoptr(GError) refusal = NULL;
        const Ad *job = jobs->pdata[i];
        int result = queued_write(tree, job, "ad", edits->lines->str, &refusal);

        edited += result == 0;
        if (result == 0 || (result == -EACCES && query_names(query) == 0 && !queued_is_mine(job)))
            continue;
        tool_report(refusal);
        return refuse(error, refusal->code,
                      "Failed to edit job %s; %u job(s) before it were edited",
                      job_id_text(queued_id(job)).text, edited);
    }
    if (edited == 0)
        return refuse(error, EACCES, "None of the jobs that match may be changed by you");
    for (guint i = 0; i < edits->names->len; i++)
        printf("Set attribute \"%s\" for %u matching jobs.\n", (char *)edits->names->pdata[i],
               edited);
    return 0;
}

static int condor_qedit(char **argv, GError **error)
{
    g_auto(Query) query = query_new();
    g_autoptr(GPtrArray) words = g_ptr_array_new();
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GPtrArray) jobs = ads_new();
    g_autoptr(GString) lines = g_string_new(NULL);
    g_autofree char *tree = NULL;
    Edits edits = {names, lines};
    const Flag flags[] = {
        QUERY_FLAGS(query),
        {"owner", 1, "USER", flag_list, query.users},
        {0},
    };
    int result = flags_parse(argv, USAGE, flags, words, error);

    g_ptr_array_add(words, NULL);
    if (result == 0)
        result = read_words(words, &query, &edits, error);
    if (result == 0 && query.users->len > 0 && query_names(&query) > query.users->len)
        return refuse(error, EINVAL, "name either a user or jobs, not both");
    if (result == 0)
        result = tree_named(query.tree_name, &tree, error);
    if (result == 0)
        result = query_queue(&query, tree, jobs, error);
    if (result == 0)
        result = query_check_found(&query, jobs, error);
    return result < 0 ? result : edit_jobs(&query, tree, jobs, &edits, error);
}

TOOL(condor_qedit)
