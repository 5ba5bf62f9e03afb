/* The input is a configuration file. What is accepted must be within the documented bounds, and a
 * refusal must name a line that exists. */
#include "conf/config.h"
#include "tests/fuzz/support/fuzz.h"

/* libconfig 1.5 leaks a string at which it finds a syntax error. */
const char *__lsan_default_suppressions(void)
{
    return "leak:strbuf_append\nleak:libconfig_yylex\n";
}

static void check_refusal(const char *text, const char *message)
{
    guint64 lines = 1;

    for (; *text; text++)
        lines += *text == '\n';
    g_assert_true(g_str_has_prefix(message, "f:"));

    char *cause;
    guint64 line = g_ascii_strtoull(message + strlen("f:"), &cause, 10);
    g_assert_true(line >= 1 && line <= lines);
    /* libconfig's words when it has followed an @include. */
    g_assert_false(g_str_has_prefix(cause, ": cannot open include file"));
}

static void check_resource(const ResourceConfig *resource, const GArray *slots)
{
    gint64 shared = 0;

    for (guint i = 0; i < slots->len; i++) {
        const SlotConfig *slot = &g_array_index(slots, SlotConfig, i);
        shared += slot->count * ad_int(slot->resources, resource->name, 0);
    }
    g_assert_cmpint(shared, <=, g_strv_length(resource->ids));
}

static void check_machine(const Config *config)
{
    gint64 slots = 0, cpus = 0;

    g_assert_true(config->cpus >= 0 && config->memory_mib >= 0 && config->disk_kib >= 0);
    fuzz_check_ad(config->attributes);
    for (guint i = 0; i < config->slots->len; i++) {
        const SlotConfig *slot = &g_array_index(config->slots, SlotConfig, i);

        g_assert_true(slot->count > 0 && slot->cpus >= 0 && slot->memory_mib >= 0);
        fuzz_check_ad(slot->attributes);
        slots += slot->count;
        cpus += slot->count * slot->cpus;
    }
    g_assert_true(slots >= 1 && slots <= 4096);
    g_assert_true(config->cpus == 0 || cpus <= config->cpus);
    for (guint i = 0; i < config->resources->len; i++)
        check_resource(&g_array_index(config->resources, ResourceConfig, i), config->slots);
}

static void check_policy(const Config *config)
{
    const Expr *exprs[] = {
        config->default_request,
        config->start,
        config->rank,
        config->preempt,
        config->system_periodic_hold,
        config->system_periodic_release,
        config->system_periodic_remove,
    };

    for (guint i = 0; i < G_N_ELEMENTS(exprs); i++) {
        fuzz_check_expr(exprs[i]);
        g_assert_null(expr_unknown_function(exprs[i]));
    }
    g_assert_nonnull(enforcement_name(config->enforce));
    g_assert_nonnull(on_exceeded_name(config->on_exceeded));
    g_assert_true(config->suspend_timeout_s > 0 && config->fair_share_half_life_s > 0);
    g_assert_true(config->grace_time_s >= 0 && config->finished_age_s >= 0);
    g_assert_true(config->events > 0 && config->jobs_per_user > 0);
    g_assert_false(g_strv_contains((const char **)config->administrators, ""));
}

void fuzz_one(const char *text, gsize length G_GNUC_UNUSED)
{
    g_autoptr(Config) config = NULL;
    g_autoptr(GError) error = NULL;
    int result = config_parse(text, "f", &config, &error);

    if (fuzz_refused(result, error)) {
        g_assert_null(config);
        check_refusal(text, error->message);
    } else {
        check_machine(config);
        check_policy(config);
    }
}
