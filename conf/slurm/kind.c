/* What a batch job is like. Workflow managers give all their jobs one name, or each a new one, and
 * say the rule elsewhere. */
#include "conf/slurm/request.h"

#define KIND_MAX 200

typedef enum {
    IN_NAME,
    IN_COMMENT,
    IN_SCRIPT,
} Place;

/* The first group is the kind. `mark` spares other jobs the cost of compiling the pattern. */
static const struct {
    Place place;
    const char *mark;
    const char *pattern;
} rules[] = {
    /* Snakemake: its Slurm plugin, --slurm and --cluster */
    {IN_COMMENT, "rule_", "^rule_(.+?)(_wildcards_|$)"},
    {IN_COMMENT, "group_", "^group_(.+?)(_wildcards_|$)"},
    {IN_SCRIPT, "# properties = ", "# properties = [^\n]{0,100}?\"rule\": \"(\\w+)\""},
    {IN_SCRIPT, "--target-jobs", "--target-jobs ['\"]*(\\w+):"},
    {IN_NAME, "nf-", "^nf-(.+?)(_\\(.*)?$"},
    {IN_NAME, "toil_job_", "^toil_job_\\d+_(?!None$)(.+)"},
    {IN_SCRIPT, "_toil_worker ", "_toil_worker ([\\w.-]+) "},
    {IN_NAME, "parsl.", "^parsl\\.(.+)\\.block-\\d+\\."}, /* the executor's label */
    /* batchtools: the registry's folder, unless the job was given a name */
    {IN_SCRIPT, "doJobCollection(",
     "\\A(?s)(?=.*?[= ]job[0-9a-f]{32}\\s).*?doJobCollection\\(.(?:[^\"'\n]*/)?([^/\"'\n]+)/jobs/"},
    {IN_NAME, "job", "^job[0-9a-f]{32}$()"},
};

static char *find_rule(const char *const *texts)
{
    for (guint i = 0; i < G_N_ELEMENTS(rules); i++) {
        const char *text = texts[rules[i].place];
        if (!text || !strstr(text, rules[i].mark))
            continue;

        g_autoptr(GRegex) regex = g_regex_new(rules[i].pattern, G_REGEX_RAW, 0, NULL);
        g_autoptr(GMatchInfo) match = NULL;
        if (g_regex_match(regex, text, 0, &match))
            return g_match_info_fetch(match, 1);
    }
    return NULL;
}

/* sample_017 is like sample_018, but step1 is not like step2. */
static char *without_serials(const char *name)
{
    g_autoptr(GRegex) serial =
        g_regex_new("(^|[-_. ])([0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}|\\d+|"
                    "(?=[a-f]*\\d)[0-9a-f]{8,})(?=$|[-_. ])",
                    G_REGEX_RAW, 0, NULL);

    return g_regex_replace_literal(serial, name, -1, 0, "", 0, NULL) ?: g_strdup("");
}

char *slurm_kind(const char *name, const char *comment, const char *script)
{
    g_autofree char *start = g_strndup(name ?: "", KIND_MAX);
    g_autofree char *kind = find_rule((const char *[]){start, comment, script});

    if (!kind)
        kind = strpbrk(start, G_CSET_DIGITS) ? without_serials(start) : g_strdup(start);
    return *kind ? g_utf8_make_valid(kind, (gssize)strnlen(kind, KIND_MAX)) : NULL;
}
