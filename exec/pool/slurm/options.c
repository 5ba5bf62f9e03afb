/* What a job asks of Slurm. Each option is one argument of sbatch, and no shell ever sees it. */
#include <signal.h>

#include "conf/arguments.h"
#include "conf/attributes.h"
#include "conf/backport.h"
#include "conf/refusal.h"
#include "exec/pool/pool.h"
#include "exec/pool/slurm/slurm.h"

static const struct {
    const char *attribute;
    const char *option;
} passed_through[] = {
    {ATTR_Partition, "partition"},   {ATTR_Account, "account"},         {ATTR_QOS, "qos"},
    {ATTR_Constraint, "constraint"}, {ATTR_Reservation, "reservation"}, {ATTR_Licenses, "licenses"},
    {ATTR_TimeLimit, "time"},
};

/* jobfs sets these, or could not follow a job that had them. */
static const char *const reserved[] = {
    "array",       "chdir",        "clusters",      "error",     "export",
    "export-file", "get-user-env", "help",          "input",     "job-name",
    "mem",         "mem-per-cpu",  "mem-per-gpu",   "open-mode", "output",
    "quiet",       "requeue",      "test-only",     "usage",     "version",
    "wait",        "wrap",         "cpus-per-task", "uid",       "gid",
};

/* NULL unless it is a string or an integer. */
static char *setting(const Ad *ad, const char *name)
{
    g_auto(Value) value = ad_eval(ad, name, NULL, 0);

    if (value.type == VALUE_INT)
        return g_strdup_printf("%" G_GINT64_FORMAT, value.integer);
    return value.type == VALUE_STRING && *value.string ? g_strdup(value.string) : NULL;
}

static int add_line(GString *out, const char *attribute, const char *line, GError **error)
{
    for (const char *at = line; *at; at++)
        if (g_ascii_iscntrl(*at))
            return refuse(error, EINVAL, "its +%s has a control character", attribute);
    g_string_append_printf(out, "%s\n", line);
    return 0;
}

/* sbatch takes any start of a name for the name. */
static int check_option(const char *word, GError **error)
{
    if (!g_str_has_prefix(word, "--") || !g_ascii_isalpha(word[2]))
        return refuse(error, EINVAL, "its +SbatchOptions has \"%.100s\", which is not --NAME=VALUE",
                      word);

    g_autofree char *name = g_strndup(word + 2, strcspn(word + 2, "="));
    for (guint i = 0; i < G_N_ELEMENTS(reserved); i++)
        if (g_str_has_prefix(reserved[i], name))
            return refuse(error, EINVAL, "its +SbatchOptions has --%s, which jobfs must control",
                          reserved[i]);
    return 0;
}

/* Of --signal=B:NAME@TIME, which Slurm sends to the wrapper alone. Else NULL. */
static const char *batch_signal(const char *word)
{
    if (!g_regex_match_simple("^--sig\\w*=R?BR?:", word, G_REGEX_CASELESS | G_REGEX_RAW, 0))
        return NULL;

    const char *start = strchr(word, ':') + 1;
    g_autofree char *given = g_strndup(start, strcspn(start, "@"));
    const char *bare = given + (g_ascii_strncasecmp(given, "SIG", 3) == 0 ? 3 : 0);
    for (int signal = 1; signal < NSIG; signal++) {
        const char *name = signal_abbreviation(signal);
        if (name &&
            (g_ascii_strcasecmp(name, bare) == 0 || g_ascii_strtoll(given, NULL, 10) == signal))
            return name;
    }
    return NULL;
}

const char *slurm_warning_signal(const Ad *ad)
{
    g_autofree char *text = setting(ad, ATTR_SbatchOptions);
    g_auto(GStrv) words = NULL;
    const char *name = NULL;

    arguments_split(text ? text : "", &words, NULL);
    for (char **word = words; word && *word; word++)
        name = batch_signal(*word) ?: name;
    return name;
}

/* The wrapper passes URG on as the job's signal. Under its own name, one that is sent to all of the
 * job's processes would arrive twice. */
static char *with_relay(const char *word)
{
    return g_strdup_printf("%.*sURG%s", (int)strcspn(word, ":") + 1, word, strchr(word, '@') ?: "");
}

static int add_own_options(const Ad *ad, bool is_for_sbatch, GString *out, GError **error)
{
    g_autofree char *text = setting(ad, ATTR_SbatchOptions);
    g_auto(GStrv) words = NULL;
    int result = arguments_split(text ? text : "", &words, error);

    if (result < 0)
        g_prefix_error(error, "its +SbatchOptions: ");
    for (char **word = words; result == 0 && *word; word++) {
        g_autofree char *relayed = is_for_sbatch && batch_signal(*word) ? with_relay(*word) : NULL;
        result = check_option(*word, error);
        if (result == 0)
            result = add_line(out, ATTR_SbatchOptions, relayed ?: *word, error);
    }
    return result;
}

static void add_requests(const EngineJob *job, GString *out)
{
    gint64 limit_s = ad_int(job->ad, ATTR_AllowedExecuteDuration, 0);
    gint64 priority = ad_int(job->ad, ATTR_JobPrio, 0);

    g_string_append_printf(out, "--nodes=1\n--cpus-per-task=%" G_GINT64_FORMAT "\n", job->cpus);
    if (ad_bool(job->ad, ATTR_RequiresWholeMachine, false))
        g_string_append_printf(out, "--exclusive\n%s",
                               job->memory_option == MEMORY_PER_NODE ? "--mem=0\n" : "");
    else if (job->memory_option == MEMORY_PER_NODE)
        g_string_append_printf(out, "--mem=%" G_GINT64_FORMAT "M\n", job->memory_mib);
    else if (job->memory_option == MEMORY_PER_CPU)
        g_string_append_printf(out, "--mem-per-cpu=%" G_GINT64_FORMAT "M\n",
                               (job->memory_mib + job->cpus - 1) / job->cpus);
    if (job->gpus > 0)
        g_string_append_printf(out, "--gres=gpu:%" G_GINT64_FORMAT "\n", job->gpus);
    /* jobfs keeps the limit itself, to the second. Slurm can plan better for knowing it. */
    if (limit_s > 0)
        g_string_append_printf(out, "--time=%" G_GINT64_FORMAT "\n", limit_s / 60 + 1);
    /* Only an administrator may raise a priority. */
    if (priority < 0)
        g_string_append_printf(out, "--nice=%" G_GINT64_FORMAT "\n", -MAX(priority, -1000000));
}

/* Slurm knows nothing of Requirements, but can be told which nodes to avoid. */
static void add_requirements(const EngineJob *job, const GPtrArray *machines, GString *out)
{
    const Expr *requirements = ad_get(job->ad, ATTR_Requirements);
    gint64 now_s = g_get_real_time() / G_USEC_PER_SEC;
    guint excluded = 0;

    if (!requirements || expr_is_literal(requirements))
        return;
    if (!machines)
        expr_print(requirements, out);
    for (guint i = 0; machines && i < machines->len; i++) {
        const Ad *machine = machines->pdata[i];
        if (!pool_machine_meets(machine, job->ad, now_s))
            g_string_append_printf(out, excluded++ ? ",%s" : "--exclude=%s",
                                   ad_string(machine, ATTR_Name));
    }
    if (excluded > 0 || !machines)
        g_string_append_c(out, '\n');
}

int slurm_describe(const EngineJob *job, const GPtrArray *machines, GString *out, GError **error)
{
    int result = slurm_check_transfer(job->ad, error);

    add_requests(job, out);
    add_requirements(job, machines, out);
    for (guint i = 0; result == 0 && i < G_N_ELEMENTS(passed_through); i++) {
        g_autofree char *value = setting(job->ad, passed_through[i].attribute);
        g_autofree char *line = g_strconcat("--", passed_through[i].option, "=", value, NULL);
        if (value)
            result = add_line(out, passed_through[i].attribute, line, error);
    }
    return result < 0 ? result : add_own_options(job->ad, machines != NULL, out, error);
}
