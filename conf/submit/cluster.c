/* The first job of a `queue` statement runs every rule, and notes those that read something that
 * varies. The later jobs run only these. */
#include "conf/submit/cluster.h"

#include "conf/submit/commands.h"

/* What an attribute costs beside its text, towards SUBMIT_JOBS_SIZE_MAX. */
#define ATTRIBUTE_BYTES 32

/* A row of the table of commands, or a macro whose name makes it one. */
typedef struct {
    const SubmitCommand *command;
    Macro *macro;
} Rule;

struct Cluster {
    Reading *reading;
    const Source *source;
    Ad *parent;
    Ad *template;      /* a child of `parent` with what else this statement's jobs share */
    GArray *varying;   /* Rule */
    GPtrArray *custom; /* Macro: +Attribute and request_NAME */
    guint sorted;      /* macros that have been considered for `custom` */
    guint examined;    /* and for a warning */
    guint64 jobs_bytes;
    gsize charged; /* for the attributes of this statement's first job */
    Ad *job;
    char **environment;
};

Cluster *cluster_new(Reading *reading, const Source *source)
{
    Cluster *cluster = g_new0(Cluster, 1);

    cluster->reading = reading;
    cluster->source = source;
    cluster->varying = g_array_new(FALSE, FALSE, sizeof(Rule));
    cluster->custom = g_ptr_array_new();
    return cluster;
}

void cluster_free(Cluster *cluster)
{
    budget_hold(cluster->reading->files.budget, &cluster->charged, 0, NULL);
    g_clear_pointer(&cluster->parent, ad_unref);
    g_clear_pointer(&cluster->template, ad_unref);
    g_clear_pointer(&cluster->job, ad_unref);
    g_array_unref(cluster->varying);
    g_ptr_array_unref(cluster->custom);
    g_strfreev(cluster->environment);
    g_free(cluster);
}

static int run_rule(Build *build, Rule rule, GError **error)
{
    build->blamed = NULL;
    int result = rule.command ? submit_command_run(build, rule.command, error)
                              : custom_run(build, rule.macro, error);

    if (result < 0 && build->blamed)
        g_prefix_error(error, "%.80s: ", build->blamed->name);
    return place_blame(build_place(build), result, error);
}

/* How many of the names `other` has too. What differs goes into `different`, unless that is NULL.
 */
static guint count_common(const Ad *ad, const Ad *other, Ad *different)
{
    guint common = 0;

    for (guint i = 0; i < ad_own_count(ad); i++) {
        const Expr *theirs = ad_get(other, ad_name_at(ad, i));

        common += theirs != NULL;
        if (different && !expr_equal(ad_expr_at(ad, i), theirs))
            ad_copy_attribute(ad_name_at(ad, i), ad_expr_at(ad, i), different);
    }
    return common;
}

/* Runs a rule for the first job, and files its attributes as constant or as the job's own. One
 * that overrides a varying rule must run after it each time. */
static int sort_rule(Cluster *cluster, Build *build, Rule rule, Ad *constant, GError **error)
{
    Macros *macros = &cluster->reading->macros;
    gsize bytes = build->bytes;

    macros->varied = false;
    int result = run_rule(build, rule, error);

    bool varies = macros->varied || count_common(build->ad, cluster->job, NULL) > 0;
    if (varies) {
        g_array_append_val(cluster->varying, rule);
    } else {
        cluster->jobs_bytes += build->bytes - bytes;
        build->bytes = bytes;
    }
    if (result == 0 && ad_own_count(build->ad) > 0) {
        result = budget_hold(cluster->reading->files.budget, &cluster->charged,
                             cluster->charged + ad_bytes(build->ad), error);
        place_blame(build_place(build), result, error);
        ad_each_own(build->ad, ad_copy_attribute, varies ? cluster->job : constant);
        ad_unref(build->ad);
        build->ad = ad_new(NULL);
    }
    return result;
}

static int sort_rules(Cluster *cluster, Build *build, Ad *constant, GError **error)
{
    const GPtrArray *macros = cluster->reading->macros.in_order;
    int result = 0;

    for (; cluster->sorted < macros->len; cluster->sorted++)
        if (custom_is_one(macros->pdata[cluster->sorted]))
            g_ptr_array_add(cluster->custom, macros->pdata[cluster->sorted]);

    g_array_set_size(cluster->varying, 0);
    budget_hold(cluster->reading->files.budget, &cluster->charged, 0, NULL);
    build->ad = ad_new(NULL);
    for (const SubmitCommand *command = submit_commands(); result == 0 && command->rule; command++)
        result = sort_rule(cluster, build, (Rule){.command = command}, constant, error);
    for (guint i = 0; result == 0 && i < cluster->custom->len; i++)
        result =
            sort_rule(cluster, build, (Rule){.macro = cluster->custom->pdata[i]}, constant, error);
    g_clear_pointer(&build->ad, ad_unref);
    return result;
}

/* Lines from outside the file, such as a DAG's VARS, often go unused with good reason. */
static void warn_of_unused(Cluster *cluster)
{
    Reading *reading = cluster->reading;
    const GPtrArray *macros = reading->macros.in_order;

    for (; cluster->examined < macros->len && reading_can_warn(reading); cluster->examined++) {
        const Macro *macro = macros->pdata[cluster->examined];
        g_autofree char *use = g_strconcat("(", macro->name, NULL);

        if (macro->is_command || macro->referenced || !macro->definition ||
            source_mentions(cluster->source, use))
            continue;
        const char *meant = submit_command_nearest(macro->name);
        if (meant && (macro->place.line || strchr(meant, '_')))
            reading_warn(reading, macro->place, "%.80s is not a command; did you mean %s?",
                         macro->name, meant);
        else if (macro->place.line)
            reading_warn(reading, macro->place, "%.80s is not a command, and nothing uses it",
                         macro->name);
    }
}

/* Keeps the parent of the statements before, if all of it applies and that is the smaller way. */
static void share(Cluster *cluster, Ad *constant, guint64 jobs)
{
    g_clear_pointer(&cluster->template, ad_unref);
    if (cluster->parent) {
        g_autoptr(Ad) different = ad_new(cluster->parent);

        if (count_common(constant, cluster->parent, different) == ad_own_count(cluster->parent) &&
            ad_own_count(different) * jobs <= ad_own_count(constant)) {
            cluster->template = g_steal_pointer(&different);
            return;
        }
        ad_unref(cluster->parent);
    }
    cluster->parent = ad_ref(constant);
    cluster->template = ad_new(constant);
}

static int make_first(Cluster *cluster, Build *build, guint64 jobs, GError **error)
{
    g_autoptr(Ad) constant = ad_new(NULL);
    const GString *warnings = cluster->reading->warnings;

    cluster->job = ad_new(NULL);
    int result = sort_rules(cluster, build, constant, error);
    if (result < 0)
        return result;
    warn_of_unused(cluster);
    if (warnings->len > 0)
        ad_set_string(constant, ATTR_SubmitWarnings, warnings->str);
    share(cluster, constant, jobs);

    g_autoptr(Ad) own = cluster->job;
    cluster->job = ad_copy(cluster->template);
    ad_each_own(own, ad_copy_attribute, cluster->job);
    return 0;
}

static int make_later(Cluster *cluster, Build *build, GError **error)
{
    int result = 0;

    build->ad = cluster->job = ad_copy(cluster->template);
    for (guint i = 0; result == 0 && i < cluster->varying->len; i++)
        result = run_rule(build, g_array_index(cluster->varying, Rule, i), error);
    return result;
}

/* The jobs to come with the same item are about as large, so a refusal need not wait for them. */
static int check_size(Cluster *cluster, const Build *build, const Turn *turn, GError **error)
{
    guint64 bytes = build->bytes + (guint64)ad_own_count(cluster->job) * ATTRIBUTE_BYTES;

    if (cluster->jobs_bytes + bytes * turn->steps_left > SUBMIT_JOBS_SIZE_MAX) {
        refuse_with_cure(error, EFBIG, "submit them in several parts",
                         "the jobs' values come to more than %d bytes", SUBMIT_JOBS_SIZE_MAX);
        return place_blame(turn->place, -EFBIG, error);
    }
    cluster->jobs_bytes += bytes;
    return 0;
}

/* Takes over `environment`, which is NULL if it was not worked out again. */
static bool keep_environment(Cluster *cluster, char **environment)
{
    if (!environment)
        return true;

    g_auto(GStrv) before = cluster->environment;
    cluster->environment = environment;
    return before && g_strv_equal((const char *const *)before, (const char *const *)environment);
}

int cluster_make_job(Cluster *cluster, const Turn *turn, SubmitJob *job, GError **error)
{
    Build build = {.reading = cluster->reading, .queue = turn->place, .warns = turn->is_first};

    cluster->reading->macros.work = 0;
    g_clear_pointer(&cluster->job, ad_unref);
    int result = turn->is_first ? make_first(cluster, &build, turn->jobs_left, error)
                                : make_later(cluster, &build, error);

    build.ad = cluster->job;
    for (guint i = 0; result == 0 && i < cluster->custom->len; i++)
        result = custom_require(&build, cluster->custom->pdata[i], error);
    job->same_environment = keep_environment(cluster, build.environment);
    job->environment = (const char *const *)cluster->environment;
    job->ad = cluster->job;
    return result < 0 ? result : check_size(cluster, &build, turn, error);
}
