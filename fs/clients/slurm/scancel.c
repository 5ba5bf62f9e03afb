/* scancel */
#include <pwd.h>
#include <signal.h>
#include <unistd.h>

#include "conf/signals.h"
#include "fs/clients/slurm/jobs.h"

static const Option table[] = {
    {"account", 'A', OPTION_VALUE, "ACCOUNT"},
    {"batch", 'b', 0, "BATCH"},
    {"ctld", 0, 0, NULL},
    {"full", 'f', 0, "FULL"},
    {"hurry", 'H', 0, NULL},
    {"jobname", 0, OPTION_VALUE, NULL},
    {"me", 0, 0, NULL},
    {"name", 'n', OPTION_VALUE, "NAME"},
    {"nodelist", 'w', OPTION_VALUE, NULL},
    {"partition", 'p', OPTION_VALUE, "PARTITION"},
    {"qos", 'q', OPTION_VALUE, "QOS"},
    {"quiet", 'Q', 0, NULL},
    {"signal", 's', OPTION_VALUE, NULL},
    {"state", 't', OPTION_VALUE, "STATE"},
    {"user", 'u', OPTION_VALUE, "USER"},
    SLURM_HELP_OPTIONS(0),
    {0},
};

typedef struct {
    const char *tree;
    const Options *options;
    guint states;
    int signal; /* 0 if none was given */
} Cancelling;

static char *order_for(const Cancelling *cancelling, const char *id)
{
    const char *step = id ? strchr(id, '.') : NULL;
    bool to_script = option_get(cancelling->options, "batch") || g_strcmp0(step, ".batch") == 0;
    const char *target = option_get(cancelling->options, "full") ? "all"
                         : to_script                             ? "main"
                                                                 : "steps";

    if ((!step || to_script) && (!cancelling->signal || cancelling->signal == SIGKILL))
        return g_strdup_printf("remove " CANCELLED_BY "%u", geteuid());
    return g_strdup_printf("signal %s:%d", target, cancelling->signal ?: SIGKILL);
}

static int complain(const Cancelling *cancelling, const char *id, const char *problem)
{
    if (!option_get(cancelling->options, "quiet"))
        tool_say(stderr, "scancel: error: Kill job error on job id %s: %s", id, problem);
    return 1;
}

/* Newest first, so that what running jobs give up does not start the ones that wait. Returns the
 * exit status. `id` is NULL for all the jobs that fit the options. */
static int cancel(const Cancelling *cancelling, const char *id, GError **error)
{
    g_autoptr(GPtrArray) jobs = ads_new();
    g_autofree char *order = order_for(cancelling, id);
    g_autoptr(GPtrArray) rest = g_ptr_array_new();
    guint count = 0;
    bool is_signal = g_str_has_prefix(order, "signal");
    int result = slurm_find(cancelling->tree, id, false, jobs, error);

    if (result == 0 && id && is_signal && jobs->len == 0)
        return complain(cancelling, id, "Invalid job id specified");
    for (guint i = jobs->len; result >= 0 && i-- > 0;) {
        const Ad *job = jobs->pdata[i];
        g_autoptr(GError) problem = NULL;

        if (!(cancelling->states & 1U << slurm_state(job)) ||
            !slurm_job_fits(job, cancelling->options))
            continue;
        if (count++ >= ORDERED_SINGLY_MAX) {
            g_ptr_array_add(rest, jobs->pdata[i]);
            continue;
        }
        /* A job that has ended meanwhile, or is yet to start, needs nothing. */
        if (queued_write(cancelling->tree, job, "ctl", order, &problem) < 0 &&
            problem->code != EBUSY && problem->code != ENOENT && (id || problem->code != EACCES))
            result =
                complain(cancelling, id ?: job_id_text(queued_id(job)).text,
                         problem->code == EACCES ? "Access/permission denied" : problem->message);
    }
    g_ptr_array_sort(rest, queued_compare_ids);
    jobs_order_all(cancelling->tree, is_signal ? order : "remove", rest);
    return result;
}

static bool has_filter(const Options *options)
{
    static const char *const filters[] = {"account", "name",  "nodelist", "partition",
                                          "qos",     "state", "user"};

    for (guint i = 0; i < G_N_ELEMENTS(filters); i++)
        if (*(option_get(options, filters[i]) ?: ""))
            return true;
    return false;
}

static int scancel(char **argv, GError **error)
{
    g_auto(Options) options = options_new(table);
    g_autofree char *tree = NULL;
    int result = slurm_start(&options, argv, "[JOB...]", &tree, error);
    const char *signal = option_get(&options, "signal");
    const char *user = option_get(&options, "user");
    Cancelling cancelling = {.tree = tree, .options = &options};

    result = result
                 ?: slurm_states_parse(option_get(&options, "state") ?: "all", &cancelling.states,
                                       error);
    if (result < 0)
        return result;
    if (signal && !signal_parse(signal, &cancelling.signal))
        return refuse(error, EINVAL, "Unknown job signal: %s", signal);
    if (user && user[strspn(user, G_CSET_DIGITS)] && !getpwnam(user))
        return refuse(error, EINVAL, "Invalid user name: %s", user);
    if (option_get(&options, "me"))
        option_set(&options, "user", query_my_name());
    if (option_get(&options, "jobname"))
        option_set(&options, "name", option_get(&options, "jobname"));
    if (options.operands->len == 0)
        return has_filter(&options) ? cancel(&cancelling, NULL, error)
                                    : refuse(error, EINVAL, "No job identification provided");
    for (guint i = options.operands->len; result >= 0 && i-- > 0;)
        result = cancel(&cancelling, options.operands->pdata[i], error) ?: result;
    return result;
}

SLURM_TOOL(scancel)
