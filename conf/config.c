/* The keys of the configuration file, and their defaults. */
#include "conf/config.h"

#include "conf/attributes.h"
#include "conf/config/machine.h"
#include "conf/config/source.h"
#include "conf/config/users.h"
#include "conf/refusal.h"
#include "conf/text.h"

static const char *const enforcement_names[] = {
    [ENFORCE_AUTO] = "auto",     [ENFORCE_CGROUP] = "cgroup", [ENFORCE_POLL] = "poll",
    [ENFORCE_RLIMIT] = "rlimit", [ENFORCE_NONE] = "none",     NULL,
};

static const char *const on_exceeded_names[] = {
    [ON_EXCEEDED_HOLD] = "hold",
    [ON_EXCEEDED_GROW] = "grow",
    [ON_EXCEEDED_SUSPEND] = "suspend",
    [ON_EXCEEDED_REMOVE] = "remove",
    NULL,
};

static const char *const parking_names[] = {
    [PARKING_AUTO] = "auto",
    [PARKING_SWAP] = "swap",
    [PARKING_CRIU] = "criu",
    [PARKING_NONE] = "none",
    NULL,
};

static const char *const lend_names[] = {
    [LEND_GROWING] = "growing",
    [LEND_ALL] = "all",
    [LEND_NONE] = "none",
    NULL,
};

static const char *const pool_engine_names[] = {
    [POOL_NONE] = "local",
    [POOL_SLURM] = "slurm",
    [POOL_HTCONDOR] = "htcondor",
    NULL,
};

const char *pool_engine_name(PoolEngine engine)
{
    return pool_engine_names[engine];
}

const char *enforcement_name(Enforcement enforcement)
{
    return enforcement_names[enforcement];
}

const char *on_exceeded_name(OnExceeded action)
{
    return on_exceeded_names[action];
}

bool on_exceeded_parse(const char *text, OnExceeded *action)
{
    g_autofree char *name = text_trimmed(text);
    int index = text_choice(name, on_exceeded_names, NULL);

    if (index >= 0)
        *action = (OnExceeded)index;
    return index >= 0;
}

#define FIELD(member) .offset = offsetof(Config, member)

static const Key memory_keys[] = {
    {"enforce", setting_read_choice, FIELD(enforce), .choices = enforcement_names},
    {"on_exceeded", setting_read_choice, FIELD(on_exceeded), .choices = on_exceeded_names},
    {"default_request", setting_read_request, FIELD(default_request)},
    {"suspend_timeout", setting_read_seconds, FIELD(suspend_timeout_s), .least = 1},
    {"hard_sbatch_limit", setting_read_bool, FIELD(hard_sbatch_limit)},
    {"learn", setting_read_bool, FIELD(learn)},
    {"parking", setting_read_choice, FIELD(parking), .choices = parking_names},
    {"lend", setting_read_choice, FIELD(lend), .choices = lend_names},
    {"lend_limit", setting_read_mib, FIELD(lend_limit_mib)},
    {"yield", setting_read_bool, FIELD(yield)},
    {0},
};

static const Key policy_keys[] = {
    {"start", setting_read_policy, FIELD(start)},
    {"rank", setting_read_policy, FIELD(rank)},
    {"preempt", setting_read_policy, FIELD(preempt)},
    {"park_preempted", setting_read_bool, FIELD(park_preempted)},
    {"system_periodic_hold", setting_read_policy, FIELD(system_periodic_hold)},
    {"system_periodic_hold_reason", setting_read_reason, FIELD(system_periodic_hold_reason)},
    {"system_periodic_release", setting_read_policy, FIELD(system_periodic_release)},
    {"system_periodic_remove", setting_read_policy, FIELD(system_periodic_remove)},
    {"system_periodic_remove_reason", setting_read_reason, FIELD(system_periodic_remove_reason)},
    {"grace_time", setting_read_seconds, FIELD(grace_time_s)},
    {"linger_time", setting_read_seconds, FIELD(linger_time_s)},
    {"max_evictions", setting_read_count, FIELD(max_evictions), .least = 1},
    {"max_processes", setting_read_count, FIELD(max_processes), .most = 4194304},
    {"fair_share_half_life", setting_read_seconds, FIELD(fair_share_half_life_s), .least = 1},
    {0},
};

static const Key retention_keys[] = {
    {"finished_jobs", setting_read_count, FIELD(finished_jobs)},
    {"finished_age", setting_read_seconds, FIELD(finished_age_s)},
    {"history_jobs", setting_read_count, FIELD(history_jobs)},
    {"events", setting_read_count, FIELD(events), .least = 1},
    {"output", setting_read_mib, FIELD(output_mib)},
    {"job_output", setting_read_mib, FIELD(job_output_mib)},
    {0},
};

static const Key limits_keys[] = {
    {"jobs_per_user", setting_read_count, FIELD(jobs_per_user), .least = 1},
    {"drafts_per_user", setting_read_count, FIELD(drafts_per_user), .least = 1},
    {"bytes_per_user", setting_read_mib, FIELD(bytes_per_user_mib), .least = 1},
    {"handles_per_user", setting_read_count, FIELD(handles_per_user), .least = 1},
    {"waiters_per_user", setting_read_count, FIELD(waiters_per_user), .least = 1},
    {0},
};

static const char *const memory_option_names[] = {
    [MEMORY_PER_NODE] = "mem", [MEMORY_PER_CPU] = "mem-per-cpu", [MEMORY_UNSAID] = "none", NULL};

static const Key pool_keys[] = {
    {"engine", setting_read_choice, FIELD(pool.engine), .choices = pool_engine_names},
    {"max_jobs", setting_read_count, FIELD(pool.max_jobs), .least = 1, .most = 100000},
    {"batch_jobs", setting_read_count, FIELD(pool.batch_jobs), .least = 1, .most = 1000},
    {"poll_interval", setting_read_seconds, FIELD(pool.poll_interval_s), .least = 1, .most = 3600},
    {"timeout", setting_read_seconds, FIELD(pool.timeout_s), .least = 1, .most = 300},
    {"adopt", setting_read_bool, FIELD(pool.adopt)},
    {"bundle", setting_read_bool, FIELD(pool.bundle)},
    {"memory_option", setting_read_choice, FIELD(pool.memory_option),
     .choices = memory_option_names},
    {"partition", config_read_string_attribute, FIELD(pool.attributes),
     .attribute = ATTR_Partition},
    {"account", config_read_string_attribute, FIELD(pool.attributes), .attribute = ATTR_Account},
    {"qos", config_read_string_attribute, FIELD(pool.attributes), .attribute = ATTR_QOS},
    {"attributes", config_read_attributes, FIELD(pool.attributes)},
    {0},
};

static const Key root_keys[] = {
    {"machine", setting_read_group, .members = config_machine_keys},
    {"slots", config_read_slots, FIELD(slots)},
    {"memory", setting_read_group, .members = memory_keys},
    {"policy", setting_read_group, .members = policy_keys},
    {"retention", setting_read_group, .members = retention_keys},
    {"limits", setting_read_group, .members = limits_keys},
    {"per_user", setting_read_group, FIELD(per_user), .members = config_user_keys},
    {"users", config_read_users, FIELD(users)},
    {"pool", setting_read_group, .members = pool_keys},
    {"administrators", setting_read_words, FIELD(administrators)},
    {0},
};

static Config *config_new(void)
{
    Config *config = g_new(Config, 1);

    *config = (Config){
        .enforce = ENFORCE_AUTO,
        .on_exceeded = ON_EXCEEDED_HOLD,
        .default_request = expr_new_int(256),
        .suspend_timeout_s = 86400,
        .learn = true,
        .lend_limit_mib = -1,
        .parking = (ParkingMethod)MAX(
            0, text_choice(g_getenv("JOBFS_PARKING") ?: "", parking_names, NULL)),
        .yield = true,
        .start = expr_new_bool(true),
        .rank = expr_new_int(0),
        .preempt = expr_new_bool(false),
        .system_periodic_hold = expr_new_bool(false),
        .system_periodic_release = expr_new_bool(false),
        .system_periodic_remove = expr_new_bool(false),
        .grace_time_s = 10,
        .linger_time_s = 5,
        .max_evictions = 5,
        .max_processes = -1,
        .fair_share_half_life_s = 86400,
        .finished_jobs = 10000,
        .history_jobs = 100000,
        .events = 100000,
        .job_output_mib = 10240,
        .jobs_per_user = 1000000,
        .drafts_per_user = 10000,
        .handles_per_user = 4096,
        .waiters_per_user = 2048,
        .per_user = {USER_UNLIMITED, USER_UNLIMITED, USER_UNLIMITED, USER_UNLIMITED, USER_UNLIMITED,
                     USER_UNLIMITED, .weight = 1},
        .users = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
        .pool = {.max_jobs = 1000,
                 .batch_jobs = 200,
                 .poll_interval_s = 5,
                 .timeout_s = 120,
                 .attributes = ad_new(NULL)},
        .administrators = g_new0(char *, 1),
    };
    config_machine_init(config);
    return config;
}

void config_free(Config *config)
{
    if (!config)
        return;
    config_machine_clear(config);
    g_clear_pointer(&config->default_request, expr_unref);
    for (const Key *key = policy_keys; key->name; key++)
        if (key->read == setting_read_policy || key->read == setting_read_reason)
            g_clear_pointer(&G_STRUCT_MEMBER(Expr *, config, key->offset), expr_unref);
    ad_unref(config->pool.attributes);
    g_hash_table_unref(config->users);
    g_strfreev(config->administrators);
    g_free(config);
}

static int refuse_syntax(const char *cause, const char *source, guint line, GError **error)
{
    g_auto(GStrv) lines = g_strsplit(source, "\n", 0);
    const char *place = line > 0 && line <= g_strv_length(lines) ? g_strstrip(lines[line - 1]) : "";

    return refuse_with_cure(error, EINVAL,
                            "write key = value; with text in double quotes, groups in { } and the "
                            "list of slots in ( )",
                            "%s at %.120s", cause, *place ? place : "the end");
}

/* On failure `*line` is the line at fault. */
static int read_text(const char *text, Config *config, guint *line, GError **error)
{
    g_autoptr(GString) source = g_string_new(NULL);
    __attribute__((cleanup(config_destroy))) config_t file;

    config_init(&file);
    if (config_source_prepare(text, source, line, error) < 0)
        return -EINVAL;
    if (!config_read_string(&file, source->str)) {
        *line = (guint)config_error_line(&file);
        return refuse_syntax(config_error_text(&file), text_after_mark(text), *line, error);
    }

    Reading reading = {config, config_root_setting(&file)};
    if (setting_read_group(&reading, &(Key){.members = root_keys}, config, error) < 0) {
        g_autoptr(GString) path = g_string_new(NULL);
        setting_print_path(reading.at, path);
        g_prefix_error(error, "%s: ", path->str);
        *line = config_setting_source_line(reading.at);
        return -EINVAL;
    }
    return 0;
}

int config_parse(const char *text, const char *file_name, Config **config, GError **error)
{
    g_autoptr(Config) read = config_new();
    GError *refusal = NULL;
    guint line = 0;

    if (read_text(text, read, &line, &refusal) < 0) {
        int code = refusal->code;

        g_propagate_prefixed_error(error, refusal, "%s:%u: ", file_name, line);
        return -code;
    }
    if (read->slots->len == 0)
        config_add_slot(read)->partitionable = true;
    /* With a pool, this machine runs only the odd script: that is worth no cgroup unless asked. */
    if (read->pool.engine != POOL_NONE && read->enforce != ENFORCE_CGROUP)
        read->enforce = ENFORCE_POLL;
    *config = g_steal_pointer(&read);
    return 0;
}
