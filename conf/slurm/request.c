#include "conf/slurm/request.h"

#include "conf/arguments.h"
#include "conf/attributes.h"
#include "conf/backport.h"
#include "conf/refusal.h"
#include "conf/signals.h"
#include "conf/slurm/values.h"
#include "conf/text.h"

#define N G_GINT64_FORMAT
#define UNAVAILABLE "Requested node configuration is not available: "
#define DEFAULT_NICE 100
#define DEFAULT_WARNING_S 60

/* [TYPE:]COUNT. Types of GPU are not told apart. */
static bool add_gpus(const char *text, gint64 *gpus)
{
    const char *last = strrchr(text, ':') ? strrchr(text, ':') + 1 : text;
    gint64 count = 1;

    if (!*last || (last[strspn(last, G_CSET_DIGITS "-")] == '\0' &&
                   !g_ascii_string_to_signed(last, 10, 0, G_MAXINT16, &count, NULL)))
        return false;
    *gpus += count;
    return true;
}

static int read_gpus(const Options *options, const char *name, gint64 *gpus, GError **error)
{
    g_auto(GStrv) items = g_strsplit(option_get(options, name) ?: "", ",", -1);
    bool is_gres = strcmp(name, "gres") == 0;

    *gpus = 0;
    for (char **item = items; *item; item++) {
        if (is_gres && g_ascii_strcasecmp(*item, "none") == 0)
            continue;
        if ((is_gres && !g_regex_match_simple("^(gres[:/])?gpu(:|$)", *item, G_REGEX_RAW, 0)) ||
            !add_gpus(*item, gpus))
            return refuse(error, ERANGE, "Invalid generic resource (gres) specification: %.80s",
                          *item);
    }
    *gpus = MIN(*gpus, G_MAXINT16);
    return 0;
}

static gint64 share_of_node(const SlurmRequest *request, gint64 total)
{
    return (total + request->nodes - 1) / request->nodes;
}

/* MIN or MIN-MAX. */
static int read_nodes(const Options *options, gint64 *nodes, GError **error)
{
    const char *text = option_get(options, "nodes") ?: "1";

    *nodes = g_ascii_strtoll(text, NULL, 10);
    if (*nodes < 1 || !g_regex_match_simple("^\\d{1,6}(-\\d+)?$", text, G_REGEX_RAW, 0))
        return refuse(error, EINVAL, "\"%.80s\" is not a valid node count", text);
    return 0;
}

static int read_tasks(const Options *options, SlurmRequest *request, GError **error)
{
    gint64 per_node = 1;
    int result = read_nodes(options, &request->nodes, error)
                     ?: option_count(options, "tasks-per-node", 1, &per_node, error)
                     ?: option_count(options, "ntasks-per-node", 1, &per_node, error);

    if (result < 0)
        return result;
    request->tasks = MIN(per_node * request->nodes, G_MAXINT32);
    result = option_count(options, "ntasks", 1, &request->tasks, error)
                 ?: option_count(options, "cpus-per-task", 1, &request->cpus_per_task, error);
    request->nodes = MIN(request->nodes, request->tasks);
    if (option_get(options, "ntasks-per-node") || option_get(options, "tasks-per-node"))
        request->nodes = MAX(request->nodes, (request->tasks + per_node - 1) / per_node);
    return result;
}

static int read_processors(const Options *options, SlurmRequest *request, GError **error)
{
    gint64 tasks = share_of_node(request, request->tasks);
    gint64 gres, in_all, per_node, per_task;
    gint64 per_gpu = 0;
    gint64 tasks_per_gpu = 0;
    gint64 least = 1;
    int result = read_gpus(options, "gres", &gres, error)
                     ?: read_gpus(options, "gpus", &in_all, error)
                     ?: read_gpus(options, "gpus-per-node", &per_node, error)
                     ?: read_gpus(options, "gpus-per-task", &per_task, error)
                     ?: option_count(options, "cpus-per-gpu", 1, &per_gpu, error)
                     ?: option_count(options, "ntasks-per-gpu", 1, &tasks_per_gpu, error)
                     ?: option_count(options, "mincpus", 0, &least, error);

    if (result != 0)
        return result;
    request->gpus = MAX(MAX(gres, per_node), MAX(share_of_node(request, in_all), per_task * tasks));
    if (tasks_per_gpu > 0 && option_get(options, "ntasks"))
        request->gpus = MAX(request->gpus, (tasks + tasks_per_gpu - 1) / tasks_per_gpu);
    request->gpus = MIN(request->gpus, G_MAXINT16);
    if (tasks_per_gpu > 0 && request->gpus > 0 && !option_get(options, "ntasks")) {
        tasks = MIN(tasks_per_gpu * request->gpus, G_MAXINT32);
        request->tasks = MIN(tasks * request->nodes, G_MAXINT32);
    }
    request->cpus = request->cpus_per_task * (option_get(options, "overcommit") ? 1 : tasks);
    request->cpus = MIN(MAX(request->cpus, MAX(least, per_gpu * request->gpus)), G_MAXINT32);
    return 0;
}

static int read_memory(const Options *options, const char *name, gint64 times,
                       SlurmRequest *request, GError **error)
{
    const char *text = option_get(options, name);
    gint64 mib = 0;

    if (text && !slurm_size_parse(text, &mib))
        return refuse(error, EINVAL, "Invalid --%s specification: %.80s", name, text);
    request->memory_mib = MAX(request->memory_mib, mib * times);
    return 0;
}

int slurm_request_read(const Options *options, SlurmRequest *request, GError **error)
{
    const char *time = option_get(options, "time");

    *request = (SlurmRequest){.cpus_per_task = 1};
    if (time && !slurm_time_parse(time, &request->seconds))
        return refuse(error, EINVAL, "Invalid --time specification: %.80s", time);
    return read_tasks(options, request, error)
               ?: read_processors(options, request, error)
               ?: read_memory(options, "mem", 1, request, error)
               ?: read_memory(options, "mem-per-cpu", request->cpus, request, error)
               ?: read_memory(options, "mem-per-gpu", request->gpus, request, error);
}

int slurm_request_check(const SlurmRequest *request, const SlurmSite *site, GError **error)
{
    if (request->nodes > 1 && site->engine != POOL_SLURM)
        return refuse(error, ERANGE, UNAVAILABLE "it asks for %" N " nodes, and there is one",
                      request->nodes);
    if (site->cpus > 0 && request->cpus > site->cpus)
        return refuse(error, ERANGE, UNAVAILABLE "it asks for %" N " CPUs, and there are %" N,
                      request->cpus, site->cpus);
    if (site->cpus > 0 && request->gpus > site->gpus)
        return refuse(error, ERANGE, UNAVAILABLE "it asks for %" N " GPUs, and there are %" N,
                      request->gpus, site->gpus);
    if (site->memory_mib > 0 && request->memory_mib > site->memory_mib)
        return refuse_with_cure(error, ERANGE, "ask for less, or leave it out: a job grows",
                                UNAVAILABLE "it asks for %" N " MiB of memory, and there are %" N,
                                request->memory_mib, site->memory_mib);
    return 0;
}

/* [R:][B:]SIGNAL[@SECONDS] */
static int describe_signal(const char *text, Ad *ad, GError **error)
{
    g_auto(GStrv) parts = g_strsplit(text, "@", 2);
    gsize flags =
        *text && strrchr(parts[0], ':') ? (gsize)(strrchr(parts[0], ':') - parts[0]) + 1 : 0;
    gint64 seconds = DEFAULT_WARNING_S;
    int signal;

    if (!*text || strspn(text, "RBrb:") < flags || !signal_parse(parts[0] + flags, &signal) ||
        (parts[1] && !g_ascii_string_to_signed(parts[1], 10, 0, G_MAXUINT16, &seconds, NULL)))
        return refuse(error, EINVAL, "Invalid --signal specification: %.80s", text);

    g_autofree char *aimed = g_strconcat(
        strcspn(text, "Bb") < flags ? "main:" : "steps:", signal_name(signal).text, NULL);
    ad_set_string(ad, ATTR_WarningSignal, aimed);
    ad_set_int(ad, ATTR_WarningSeconds, seconds);
    return 0;
}

static void pass_on(const Options *options, Ad *ad)
{
    g_autoptr(GPtrArray) list = strv_new();

    for (guint i = 0; options->table[i].name; i++)
        if (options->values[i] && options->table[i].flags & OPTION_FOR_POOL)
            g_ptr_array_add(list,
                            g_strconcat("--", options->table[i].name,
                                        *options->values[i] ? "=" : "", options->values[i], NULL));

    g_auto(GStrv) words = strv_end(list);
    g_autofree char *joined = arguments_join((const char *const *)words);
    if (*words)
        ad_set_string(ad, ATTR_SbatchOptions, joined);
}

static void describe_labels(const Options *options, Ad *ad)
{
    static const struct {
        const char *option;
        const char *attribute;
    } labels[] = {
        {"partition", ATTR_Partition},
        {"account", ATTR_Account},
        {"qos", ATTR_QOS},
        {"reservation", ATTR_Reservation},
        {"constraint", ATTR_Constraint},
        {"licenses", ATTR_Licenses},
        {"comment", ATTR_SlurmComment},
        {"dependency", ATTR_SlurmDependency},
    };

    for (guint i = 0; i < G_N_ELEMENTS(labels); i++)
        if (*(option_get(options, labels[i].option) ?: ""))
            ad_set_string(ad, labels[i].attribute, option_get(options, labels[i].option));
}

static void describe_resources(const Options *options, const SlurmRequest *request,
                               const SlurmSite *site, Ad *ad)
{
    bool is_hard = site->hard_memory_limit && request->memory_mib > 0;
    gint64 per_cpu;

    /* A pool's Slurm is told the tasks, and takes RequestCpus for each. */
    ad_set_int(ad, ATTR_RequestCpus,
               site->engine == POOL_SLURM && request->tasks > 1 ? request->cpus_per_task
                                                                : request->cpus);
    ad_set_int(ad, ATTR_SlurmTasks, request->tasks);
    ad_set_string(ad, ATTR_OnMemoryExceeded,
                  on_exceeded_name(is_hard ? ON_EXCEEDED_HOLD : ON_EXCEEDED_GROW));
    if (request->memory_mib > 0)
        ad_set_int(ad, ATTR_RequestMemory, request->memory_mib);
    if (slurm_size_parse(option_get(options, "mem-per-cpu") ?: "", &per_cpu))
        ad_set_int(ad, ATTR_SlurmMemoryPerCpu, per_cpu);
    if (request->gpus > 0)
        ad_set_int(ad, ATTR_RequestGPUs, request->gpus);
    if (request->seconds > 0)
        ad_set_int(ad, ATTR_AllowedExecuteDuration, MIN(request->seconds, G_MAXINT32));
    /* With a value, it only keeps other people's jobs away. */
    if (g_strcmp0(option_get(options, "exclusive"), "") == 0)
        ad_set_bool(ad, ATTR_RequiresWholeMachine, true);
}

static int describe_deadline(const Options *options, gint64 now, Ad *ad, GError **error)
{
    const char *text = option_get(options, "deadline");
    gint64 deadline;

    if (!text)
        return 0;
    if (!slurm_date_parse(text, now, false, &deadline))
        return refuse(error, EINVAL, "Invalid --deadline specification: %.80s", text);
    if (ad_int(ad, ATTR_DeferralTime, now) > deadline)
        return refuse(error, ERANGE,
                      "Requested time limit is invalid: the job cannot end by its --deadline");
    ad_set_int(ad, ATTR_SlurmDeadline, deadline);
    return 0;
}

static int describe_start(const Options *options, gint64 now, Ad *ad, GError **error)
{
    const char *begin = option_get(options, "begin");
    const char *nice = option_get(options, "nice");
    gint64 number = DEFAULT_NICE;

    if (nice && *nice && option_count(options, "nice", -G_MAXINT32, &number, error) < 0)
        return -EINVAL;
    if (nice)
        ad_set_int(ad, ATTR_JobPrio, -number);
    if (begin && !slurm_date_parse(begin, now, false, &number))
        return refuse(error, EINVAL, "Invalid --begin specification: %.80s", begin);
    if (begin && number > now) {
        ad_set_int(ad, ATTR_DeferralTime, number);
        ad_set_int(ad, ATTR_DeferralWindow, G_MAXINT32);
    }
    if (option_get(options, "hold"))
        ad_set_int(ad, ATTR_JobStatus, STATUS_HELD);
    return 0;
}

static int check_words(const Options *options, GError **error)
{
    static const char *const patterns[][2] = {
        {"open-mode", "^[at]"},
        {"exclusive", "^(|user|mcs|topo|exclusive|oversubscribe)$"},
        {"mail-type", "(^|,)(NONE|BEGIN|END|FAIL|REQUEUE|ALL|INVALID_DEPEND|STAGE_OUT|ARRAY_TASKS|"
                      "TIME_LIMIT(_[589]0)?)(,|$)"},
    };

    for (guint i = 0; i < G_N_ELEMENTS(patterns); i++) {
        const char *value = option_get(options, patterns[i][0]);
        if (value &&
            !g_regex_match_simple(patterns[i][1], value, G_REGEX_RAW | G_REGEX_CASELESS, 0))
            return refuse(error, EINVAL, "Invalid --%s specification: %.80s", patterns[i][0],
                          value);
    }
    return 0;
}

int slurm_request_describe(const Options *options, const SlurmRequest *request,
                           const SlurmSite *site, gint64 now, Ad *ad, GError **error)
{
    const char *signal = option_get(options, "signal");
    int result = check_words(options, error) ?: signal ? describe_signal(signal, ad, error) : 0;

    if (g_ascii_tolower(*(option_get(options, "open-mode") ?: "")) == 'a')
        ad_set_bool(ad, ATTR_AppendOutput, true);
    describe_labels(options, ad);
    describe_resources(options, request, site, ad);
    if (site->engine == POOL_SLURM) {
        pass_on(options, ad);
        ad_remove(ad, ATTR_WarningSignal);
    }
    return result ?: describe_start(options, now, ad, error) ?: describe_deadline(options, now, ad, error);
}

/* A job that waits is overdue once the time that it needs no longer fits. */
static char *overdue_condition(const Options *options)
{
    gint64 least;
    g_autofree char *needed = slurm_time_parse(option_get(options, "time-min") ?: "", &least)
                                  ? g_strdup_printf("%" N, least)
                                  : g_strdup_printf("(%s ?: 0)", ATTR_AllowedExecuteDuration);

    return g_strdup_printf("time() + (JobStatus == %d ? %s : 0) > %s", STATUS_IDLE, needed,
                           ATTR_SlurmDeadline);
}

static void set_parsed(Ad *ad, const char *attribute, const char *text)
{
    Expr *expr;

    expr_parse(text, &expr, NULL);
    ad_set(ad, attribute, expr);
}

void slurm_describe_ending(const Options *options, bool kills_on_failed_dependency, Ad *ad)
{
    g_autoptr(GString) policy = g_string_new(NULL);
    g_autoptr(GString) reason = g_string_new(ATTR_HoldReason);

    g_string_printf(policy, "JobStatus == %d && !member(HoldReasonCode, {%d, %d", STATUS_HELD,
                    HOLD_BY_USER, HOLD_SUBMITTED);
    if (!kills_on_failed_dependency)
        g_string_append_printf(policy, ", %d", HOLD_AFTER);
    g_string_append(policy, "})");
    if (option_get(options, "deadline")) {
        g_autofree char *overdue = overdue_condition(options);

        g_string_printf(reason, "%s ? HoldReason : \"" SLURM_DEADLINE_REASON "\"", policy->str);
        g_string_append_printf(policy, " || %s", overdue);
    }
    set_parsed(ad, ATTR_PeriodicRemove, policy->str);
    set_parsed(ad, ATTR_PeriodicRemoveReason, reason->str);
}

/* Cuts +MINUTES off an id of `after`. A job has one delay, which is in the ad if it has such a
 * parent already. */
static int take_delay(char *id, bool is_first, Ad *ad, GError **error)
{
    char *plus = strchr(id, '+');
    gint64 minutes = 0;

    if (plus && !g_ascii_string_to_signed(plus + 1, 10, 1, G_MAXINT32, &minutes, NULL))
        return refuse(error, ERANGE, "Job dependency problem: \"%.80s\" is not ID+MINUTES", id);
    if (!is_first && minutes * 60 != ad_int(ad, ATTR_AfterStartDelay, 0))
        return refuse(error, ERANGE,
                      "Job dependency problem: jobfs needs the same +MINUTES for each job");
    if (minutes > 0)
        ad_set_int(ad, ATTR_AfterStartDelay, minutes * 60);
    if (plus)
        *plus = '\0';
    return 0;
}

static int add_parents(char **ids, const char *attribute, gint64 index, Ad *ad, GError **error)
{
    g_autoptr(GString) list = g_string_new(ad_string(ad, attribute));

    for (; *ids; ids++) {
        JobId id;
        bool is_task;

        if (strcmp(attribute, ATTR_AfterStart) == 0 &&
            take_delay(*ids, list->len == 0, ad, error) < 0)
            return -ERANGE;
        /* The whole array, as squeue prints it. */
        if (g_str_has_suffix(*ids, "_*"))
            (*ids)[strlen(*ids) - 2] = '\0';
        if (!slurm_id_parse(*ids, &id, &is_task))
            return refuse(error, ERANGE, "Job dependency problem: \"%.80s\" is no job's id", *ids);
        g_string_append_printf(list, "%s%u", list->len ? " " : "", job_id_cluster(id));
        if (is_task || index >= 0)
            g_string_append_printf(list, ".%u", is_task ? job_id_proc(id) : (guint32)index);
    }
    ad_set_string(ad, attribute, list->str);
    return 0;
}

int slurm_dependency_describe(const char *text, guint32 index, Ad *ad, GError **error)
{
    static const char *const types[] = {"afterany",   "afterok", "aftercorr",
                                        "afternotok", "after",   NULL};
    static const char *const attributes[] = {ATTR_AfterAny, ATTR_After, ATTR_After,
                                             ATTR_AfterFailure, ATTR_AfterStart};
    g_auto(GStrv) items = g_strsplit(text, ",", -1);
    int type = 0;
    int result = 0;

    if (strchr(text, '?'))
        return refuse_with_cure(error, ERANGE, "for a job's end of any kind, use afterany",
                                "Job dependency problem: jobfs does not support ?");
    for (char **item = items; result == 0 && *item; item++) {
        g_auto(GStrv) parts = g_strsplit(*item, ":", -1);
        bool has_type = g_ascii_isalpha(**item);

        /* A singleton's parents are for the tree to find. */
        if (!**item || strcmp(*item, "0") == 0 || strcmp(*item, "singleton") == 0)
            continue;
        if (has_type && ((type = text_choice(parts[0], types, NULL)) < 0 || !parts[1]))
            return refuse(error, ERANGE, "Job dependency problem: \"%.80s\" is not TYPE:ID", *item);
        result = add_parents(parts + has_type, attributes[type],
                             strcmp(types[type], "aftercorr") == 0 ? (gint64)index : -1, ad, error);
    }
    return result;
}
