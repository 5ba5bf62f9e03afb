/* The rules for whether a job may run here at all, and for running it again. */
#include "conf/cron.h"
#include "conf/host.h"
#include "conf/submit/commands.h"

#define DEFAULT_RETRIES 2
#define NOT_HERE "which jobfs does not provide here"

static const char *const universes[] = {"vanilla", "local", "scheduler", "docker", "container",
                                        "grid",    "java",  "parallel",  "vm",     NULL};
static const int universe_numbers[] = {5, 12, 7, 5, 5, 9, 10, 11, 13};

/* The universes come in three runs: those that run here, those with an image, and the rest. */
enum {
    FIRST_WITH_IMAGE = 3,
    FIRST_FOREIGN = 5,
};

int rule_universe(Build *build, const SubmitCommand *command, const char *value, GError **error)
{
    int universe = text_choice(value, universes, error);

    if (universe >= 0)
        ad_set_int(build->ad, command->attribute, universe_numbers[universe]);
    return MIN(universe, 0);
}

static int find_image(Build *build, char **image, GError **error)
{
    Macro *singularity = macros_find(&build->reading->macros, CUSTOM_PREFIX "SingularityImage");
    int result = build_value(build, "container_image", image, error);

    if (result == 0 && !*image)
        result = build_value(build, "docker_image", image, error);
    if (result == 0 && !*image && singularity)
        result = build_macro_value(build, singularity, image, error);
    return result;
}

/* What a job needs beside a slot. */
typedef struct {
    bool has_image;
    char *unmet; /* NULL if this machine has all of it */
    const char
        *feature; /* the attribute that a slot would have to offer, unless it is the runtime */
} Needs;

static void needs_clear(Needs *needs)
{
    g_free(needs->unmet);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Needs, needs_clear)

static bool is_foreign_image(const char *image)
{
    static const char *const known[] = {"file", "docker", "oras",  "library",
                                        "shub", "http",   "https", NULL};
    const char *scheme = strstr(image, "://") ? g_uri_peek_scheme(image) : NULL;

    return scheme && !g_strv_contains(known, scheme);
}

static int find_needs(Build *build, Needs *needs, GError **error)
{
    g_autofree char *name = NULL;
    g_autofree char *written = NULL;
    g_autofree char *url = NULL;
    int result = build_value(build, "universe", &name, error);
    int universe = name ? text_choice(name, universes, NULL) : 0;

    if (result == 0)
        result = find_image(build, &written, error);
    if (result < 0)
        return result;
    if (build->reading->for_pool && universe < (written ? FIRST_FOREIGN : FIRST_WITH_IMAGE))
        return 0;
    if (!written && universe >= FIRST_WITH_IMAGE && universe < FIRST_FOREIGN)
        return refuse(error, EINVAL, "this universe needs container_image or docker_image");

    g_autofree char *image = written ? without_quotes(written) : NULL;
    if (image && is_foreign_image(image))
        url = g_strdup(image);
    result = transfer_foreign_url(build, &url, error);
    needs->has_image = image;
    needs->feature = universe >= FIRST_FOREIGN ? "HasUniverse" : url ? "HasUrlScheme" : NULL;
    if (universe >= FIRST_FOREIGN)
        needs->unmet = g_strdup_printf("the %s universe, " NOT_HERE, universes[universe]);
    else if (url)
        needs->unmet = g_strdup_printf("a transfer by the URL scheme %s (%.200s), " NOT_HERE,
                                       g_uri_peek_scheme(url), url);
    else if (image && !host_container_runtime())
        needs->unmet = g_strdup_printf(
            "a container (%.200s), and jobfs had no apptainer in its PATH when it was mounted",
            image);
    return result;
}

int rule_hold(Build *build, G_GNUC_UNUSED const SubmitCommand *command, const char *value,
              GError **error)
{
    g_auto(Needs) needs = {0};
    g_autofree char *reason = NULL;
    bool asked = false;
    int result = value ? build_bool(build, value, &asked, error) : 0;

    if (result == 0)
        result = find_needs(build, &needs, error);
    if (result < 0 || (!asked && !needs.unmet))
        return result;
    if (needs.unmet) {
        reason = g_strdup_printf("the job needs %s", needs.unmet);
        build_warn(build, "submitted held: %s", reason);
    }
    ad_set_int(build->ad, ATTR_JobStatus, STATUS_HELD);
    ad_set_int(build->ad, ATTR_HoldReasonCode, HOLD_SUBMITTED);
    ad_set_string(build->ad, ATTR_HoldReason,
                  reason ? reason : "submitted on hold at user's request");
    return 0;
}

/* jobfs does not look at GPUs, so a slot that is not told their properties passes. */
static int require_gpus(Build *build, GError **error)
{
    static const char *const tests[][2] = {
        {"require_gpus", "MY.RequireGPUs"},
        {"gpus_minimum_capability", "TARGET.Capability >= MY.GPUsMinCapability"},
        {"gpus_maximum_capability", "TARGET.Capability <= MY.GPUsMaxCapability"},
        {"gpus_minimum_memory", "TARGET.GlobalMemoryMb >= MY.GPUsMinMemory"},
    };
    int result = 0;

    for (guint i = 0; i < G_N_ELEMENTS(tests) && result == 0; i++) {
        g_autofree char *value = NULL;

        result = build_value(build, tests[i][0], &value, error);
        if (value && build->reading->for_pool)
            build_warn(build, "%s is left to the pool: HTCondor heeds it, Slurm does not",
                       tests[i][0]);
        if (!value || build->reading->for_pool)
            continue;

        g_autofree char *clause =
            g_strdup_printf("(MY.RequestGPUs == 0 || (%s) =!= false)", tests[i][1]);
        build_warn(build, "%s rules out only slots whose `attributes` describe their GPUs",
                   tests[i][0]);
        result = build_require(build, clause, error);
    }
    return result;
}

/* A hold alone would not do: periodic_release and `condor_release -all` lift it unasked. */
int rule_requirements(Build *build, const SubmitCommand *command, const char *value, GError **error)
{
    g_auto(Needs) needs = {0};
    int result = value ? rule_expr(build, command, value, error) : 0;

    if (result == 0)
        result = require_gpus(build, error);
    if (result == 0)
        result = find_needs(build, &needs, error);
    if (result == 0 && needs.has_image)
        result = build_require(build, "TARGET.HasContainer", error);
    if (result < 0 || !needs.feature)
        return result;

    g_autofree char *clause = g_strconcat("TARGET.", needs.feature, NULL);
    return build_require(build, clause, error);
}

/* Only ?: binds less tightly than ||, and so needs parentheses. */
static void append_alternative(GString *condition, const Expr *expr)
{
    g_autofree char *text = expr_text(expr);
    bool is_loose = false;
    int depth = 0;
    bool quoted = false;

    for (const char *c = text; *c; c++) {
        if (*c == '"')
            quoted = !quoted;
        else if (quoted)
            c += *c == '\\';
        else
            depth += (*c == '(') - (*c == ')');
        is_loose |= !quoted && depth == 0 && *c == '?' && c[1] != '=';
    }
    g_string_append_printf(condition, is_loose ? " || (%s)" : " || %s", text);
}

/* An exit code, or a condition. */
static int append_retry_until(Build *build, GString *condition, const char *text, GError **error)
{
    g_autoptr(Expr) expr = NULL;
    int result = build_parse(build, text, &expr, error);

    if (result < 0)
        return result;
    g_auto(Value) value = expr_eval(expr, NULL, NULL, build->reading->macros.now);
    if (value.type == VALUE_INT && submit_expr_is_fixed(expr))
        g_string_append_printf(condition, " || ExitCode =?= %" G_GINT64_FORMAT, value.integer);
    else
        append_alternative(condition, expr);
    return 0;
}

static int set_exit_policy(Build *build, const char *command, const char *attribute, GError **error)
{
    g_autofree char *value = NULL;
    int result = build_value(build, command, &value, error);

    return result < 0 || !value ? result : build_expr(build, attribute, value, error);
}

/* Retries are an OnExitRemove, which takes in the one that was written. */
int rule_retries(Build *build, const SubmitCommand *command, const char *value, GError **error)
{
    g_autoptr(GString) done = g_string_new("NumJobCompletions > JobMaxRetries || ExitCode =?= ");
    g_autofree char *success = NULL;
    g_autofree char *until = NULL;
    int result = value ? rule_int(build, command, value, error) : 0;

    if (result == 0)
        result = set_exit_policy(build, "on_exit_hold", ATTR_OnExitHold, error);
    if (result == 0)
        result = set_exit_policy(build, "on_exit_remove", ATTR_OnExitRemove, error);
    if (result == 0)
        result = build_value(build, "success_exit_code", &success, error);
    if (result == 0)
        result = build_value(build, "retry_until", &until, error);
    if (result < 0 || (!value && !success && !until))
        return result;

    g_string_append(done, success ? ATTR_JobSuccessExitCode : "0");
    if (until && (result = append_retry_until(build, done, until, error)) < 0)
        return result;
    if (ad_get_own(build->ad, ATTR_OnExitRemove))
        append_alternative(done, ad_get_own(build->ad, ATTR_OnExitRemove));
    if (!ad_get_own(build->ad, ATTR_OnExitHold))
        ad_set_bool(build->ad, ATTR_OnExitHold, false);
    if (!value)
        ad_set_int(build->ad, command->attribute, DEFAULT_RETRIES);
    return build_printed_expr(build, ATTR_OnExitRemove, done->str, error);
}

int rule_notification(Build *build, const SubmitCommand *command, const char *value, GError **error)
{
    static const char *const times[] = {"Never", "Always", "Complete", "Error", "Start", NULL};
    int when = text_choice(value, times, error);

    if (when > 0)
        build_warn(build, "notification has no effect here: jobfs sends no mail");
    if (when >= 0)
        ad_set_int(build->ad, command->attribute, when);
    return MIN(when, 0);
}

int rule_cron(Build *build, const SubmitCommand *command, const char *value, GError **error)
{
    gint64 next;

    rule_label(build, command, value, error);
    return cron_next(build->ad, build->reading->macros.now, &next, error);
}
