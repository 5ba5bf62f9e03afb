/* A misspelt name is `undefined`, and so would select no job, or every job, without a word. */
#include "conf/text.h"
#include "sched/edit/attributes.h"

/* Nearly any two shorter names are one slip apart. */
#define LETTERS_MIN 4
#define CLUSTERS_SAMPLED 100
#define NAMES_CHECKED_MAX 16

typedef struct {
    Sched *sched;
    guint64 *visits;
    Ad *known; /* the names that need no further look */
    guint checked;
    GError *refusal;
} Check;

/* This may read the whole queue, so it is asked only when a refusal depends on it. */
static bool any_job_has(const Check *check, const char *name)
{
    const Job *job = queue_next(check->sched, JOB_ID_NONE, ANY_STATE, ANY_OWNER);

    for (; job && !ad_get(job->ad, name); ++*check->visits)
        job = queue_next(check->sched, job->id, ANY_STATE, ANY_OWNER);
    return job != NULL;
}

/* Run2 is no misspelling of Run1. */
static void offer_attribute(const char *name, Expr *expr G_GNUC_UNUSED, void *data)
{
    Nearest *nearest = data;

    if (name[0] != '.' && !strpbrk(name, G_CSET_DIGITS))
        nearest_offer(nearest, name);
}

static const char *nearest_name(const Check *check, const char *name)
{
    Nearest nearest = {.typed = name};
    guint32 newest = queue_last_cluster(check->sched);

    nearest.best = attribute_nearest(name, &nearest.distance);
    nearest_offer(&nearest, ATTR_State);
    nearest_offer(&nearest, ATTR_JobId);
    for (guint32 cluster = newest; cluster > 0 && newest - cluster < CLUSTERS_SAMPLED; cluster--) {
        const Job *job = queue_find(check->sched, job_id_make(cluster, 0));
        if (job)
            ad_each(job->ad, offer_attribute, &nearest);
        *check->visits += job ? 10 : 0;
    }
    return strpbrk(name, G_CSET_DIGITS) && nearest.distance > 0 ? NULL : nearest.best;
}

/* NULL if nothing else is likely. A shell may have taken the quotes from a state or an owner. */
static char *likely_meaning(const Check *check, const char *name)
{
    g_autoptr(GPtrArray) owners = queue_owners(check->sched);
    JobState state;

    if (job_state_parse(name, &state) ||
        g_ptr_array_find_with_equal_func(owners, name, g_str_equal, NULL))
        return g_strdup_printf("\"%s\", in quotes", name);
    return g_strdup(strlen(name) < LETTERS_MIN ? NULL : nearest_name(check, name));
}

static void check_name(Scope scope, const char *name, void *data)
{
    Check *check = data;

    if (check->refusal || scope == SCOPE_MY || ad_get(check->known, name) ||
        attribute_named(check->sched, name) || ++check->checked > NAMES_CHECKED_MAX)
        return;
    ad_set_bool(check->known, name, true);

    g_autofree char *meant = likely_meaning(check, name);
    if (!meant || g_ascii_strcasecmp(meant, name) == 0 || any_job_has(check, name))
        return;

    g_autofree char *cure = g_strdup_printf(
        "did you mean %s? If it is your own and no job has it yet, write MY.%.100s", meant, name);
    refuse_with_cure(&check->refusal, EINVAL, cure, "where: no job has an attribute \"%.100s\"",
                     name);
}

static void check_states(Check *check, const Expr *expr)
{
    g_autofree char *text = expr_text(expr);
    g_autoptr(GRegex) comparison =
        g_regex_new("(?<![\\w.])State (?:[=!][?!]?=|is|isnt) \"([^\"]*)\"",
                    G_REGEX_CASELESS | G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    JobState state;

    for (g_regex_match(comparison, text, 0, &match); g_match_info_matches(match);
         g_match_info_next(match, NULL)) {
        g_autofree char *value = g_match_info_fetch(match, 1);
        if (job_state_parse(value, &state))
            continue;
        if (!any_job_has(check, ATTR_State))
            refuse_with_cure(&check->refusal, EINVAL, "`ls by-state` lists them",
                             "where: there is no state \"%.100s\"", value);
        return;
    }
}

int where_check_spelling(Sched *sched, const Where *where, const Ad *exempt, guint64 *visits,
                         GError **error)
{
    g_autoptr(Ad) known = ad_new((Ad *)exempt);
    Check check = {sched, visits, known, 0, NULL};

    ad_set_bool(known, ATTR_State, true);
    ad_set_bool(known, ATTR_JobId, true);
    ad_set_bool(known, ATTR_CurrentTime, true);
    /* The names in such a condition may be those of a nested ad. */
    if (!expr_is_opaque(where->expr))
        expr_each_reference(where->expr, check_name, &check);
    if (!check.refusal && where->reads_extras)
        check_states(&check, where->expr);
    if (!check.refusal)
        return 0;
    g_propagate_error(error, check.refusal);
    return -EINVAL;
}
