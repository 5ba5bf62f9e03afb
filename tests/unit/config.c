#include "conf/config.h"
#include "conf/refusal.h"
#include "tests/support/unit.h"

static Config *parsed(const char *text)
{
    g_autoptr(GError) error = NULL;
    Config *config = NULL;

    if (config_parse(text, "f", &config, &error) < 0)
        ck_abort_msg("%s", error->message);
    return config;
}

static gint64 integer_of(const Expr *expr)
{
    return expr_eval(expr, NULL, NULL, 0).integer;
}

START_TEST(an_empty_file_gives_the_defaults)
{
    g_autoptr(Config) config = parsed("");

    ck_assert_int_eq(config->slots->len, 1);
    ck_assert(g_array_index(config->slots, SlotConfig, 0).partitionable);
    ck_assert_int_eq(config->enforce, ENFORCE_AUTO);
    ck_assert_int_eq(integer_of(config->default_request), 256);
    ck_assert(expr_holds(config->start, NULL, NULL, 0));
    ck_assert_ptr_null(config->system_periodic_hold_reason);
    ck_assert_ptr_null(config->administrators[0]);
}
END_TEST

START_TEST(an_expression_past_a_limit_is_refused_as_such)
{
    g_autofree char *opening = g_strnfill(10000, '(');
    g_autofree char *text = g_strdup_printf("policy = { start = \"%s\"; };", opening);
    g_autoptr(GError) error = NULL;
    Config *config = NULL;

    ck_assert_int_eq(config_parse(text, "f", &config, &error), -EFBIG);
    ck_assert_int_eq(error->code, EFBIG);
}
END_TEST

START_TEST(the_machine_and_its_slots_are_read)
{
    g_autoptr(Config) config = parsed(
        "slots = ({ count = 2; cpus = 1; memory = \"2G\"; gpus = 1; start = \"Owner == "
        "\\\"a\\\"\"; },"
        "         { partitionable = true; resources = { keys = 2; }; });"
        "machine = { cpus = 8; memory = 32768; disk = 5000000000; gpus = 2; arch = \"INTEL\";"
        "            resources = { Keys = [\"a\", \"b\"]; };"
        "            attributes = { Site = \"x @include 1\"; Fast = true; Racks = [1, 2]; }; };");
    const SlotConfig *slots = &g_array_index(config->slots, SlotConfig, 0);
    const ResourceConfig *resources = &g_array_index(config->resources, ResourceConfig, 0);

    ck_assert_int_eq(config->disk_kib, 5000000000);
    ck_assert_str_eq(resources[0].name, "GPUs");
    ck_assert_str_eq(resources[0].ids[1], "1");
    ck_assert_str_eq(resources[1].ids[1], "b");
    ck_assert_str_eq(ad_string(config->attributes, "Arch"), "INTEL");
    ck_assert_str_eq(ad_string(config->attributes, "Site"), "x @include 1");
    ck_assert(ad_bool(config->attributes, "Fast", false));
    ck_assert_int_eq(slots[0].count, 2);
    ck_assert_int_eq(slots[0].memory_mib, 2048);
    ck_assert_int_eq(ad_int(slots[0].resources, "GPUs", 0), 1);
    ck_assert_ptr_nonnull(ad_get(slots[0].attributes, "Start"));
    ck_assert(slots[1].partitionable && !slots[0].partitionable);
    ck_assert_int_eq(ad_int(slots[1].resources, "Keys", 0), 2);
}
END_TEST

START_TEST(values_take_any_fair_spelling)
{
    g_autoptr(Config) config =
        parsed("\xef\xbb\xbfMemory = { Enforce = \" POLL\"; default_request = \"1G\";\r\n"
               "  suspend_timeout = \"1.5h\"; learn = false; };\xc2\xa0\r\n"
               "policy = { rank = 4294967297; start = false; grace_time = 3;\r\n"
               "  system_periodic_hold_reason = \"it is stuck\"; };\r\n"
               "retention = { finished_age = \"7 days\"; }; administrators = [\"ann\"]; # \"end");

    ck_assert_int_eq(config->enforce, ENFORCE_POLL);
    ck_assert_int_eq(integer_of(config->default_request), 1024);
    ck_assert_int_eq(config->suspend_timeout_s, 5400);
    ck_assert(!config->learn && !expr_holds(config->start, NULL, NULL, 0));
    ck_assert_int_eq(integer_of(config->rank), 4294967297);
    ck_assert_int_eq(config->grace_time_s, 3);
    ck_assert_str_eq(expr_string(config->system_periodic_hold_reason), "it is stuck");
    ck_assert_int_eq(config->finished_age_s, 7 * 86400);
    ck_assert_str_eq(config->administrators[0], "ann");
}
END_TEST

START_TEST(a_default_request_may_depend_on_the_job)
{
    g_autoptr(Config) config =
        parsed("memory = { default_request = \"Max(500, MemoryUsage)\"; };"
               "policy = { preempt = \"regexp(\\\"a\\\", Owner) && member(Owner, Banned)\";"
               "           rank = \"floor(RequestMemory / 2) + int(JobPrio) + pow(Cpus, 2)\"; };");

    ck_assert(!expr_is_literal(config->default_request));
}
END_TEST

static const char *const refusals[][2] = {
    {"pool = { engine = \"pbs\"; };", "f:1: pool.engine: "},
    {"pool = { max_jobs = 0; };", "f:1: pool.max_jobs: "},
    {"pool = { qos = \"a\"; attributes = { QOS = \"b\"; }; };", "QOS is set twice"},
    {"machine = {\n memroy = 1; };", "f:2: machine.memroy: unknown key; did you mean memory?"},
    {"slots = ({}, {\n\ncpu = 1; });", "f:3: slots[1].cpu: unknown key; did you mean cpus?"},
    {"machine = { cpus = 1; CPUs = 2; };", "set twice"},
    {"machine = 4;", "must be a group"},
    {"slots = { cpus = 1; };", "must be a list"},
    {"machine = { cpus = 0; };", "whole number from 1"},
    {"machine = { cpus = 1.5; };", "whole number from 1"},
    {"machine = { cpus = 4294967297; };", "whole number from 1"},
    {"machine = { cpus = 0x100000001; };", "whole number from 1"},
    {"policy = { rank = 99999999999999999999; };", "too large"},
    {"machine = { memory = 32G; };", "f:1: 32G is not a number"},
    {"machine = { memory = true; };", "not a size"},
    {"machine = { memory = 0; };", "above 0"},
    {"machine = { memory = [1]; };", "one value"},
    {"machine = { gpus = 1; resources = { gpus = 2; }; };", "set twice"},
    {"machine = { gpus = [\"0\", \"0\"]; };", "twice"},
    {"machine = { resources = { a = 65536; b = 1; }; };", "resources.b: the resources may count"},
    {"machine = { attributes = { memory = 1; }; };", "built in"},
    {"machine = { cpus = 2; }; slots = ({ count = 3; cpus = 1; });", "take 3 CPUs"},
    {"machine = { gpus = 1; }; slots = ({ count = 2; gpus = 1; });", "take 2 GPUs"},
    {"slots = ({ gpus = 1; });", "has no GPUs"},
    {"memory = { enforce = \"yes\"; };", "not one of auto, cgroup, poll, rlimit, none"},
    {"memory = { default_request = \"1/0\"; };", "evaluates to error"},
    {"memory = { default_request = \"Owner * 2\"; };", "evaluates to error"},
    {"# a\rb = 1;", "b: unknown key"},
    {"memory = { default_request = \"5 - 9\"; };", "above 0"},
    {"memory = { default_request = true; };", "above 0"},
    {"memory = { suspend_timeout = \"5ms\"; };", "not a time"},
    {"policy = { grace_time = -1; };", "not a time"},
    {"policy = { start = \"maxx(1, 2)\"; };", "no function maxx"},
    {"policy = { start = \"a &&\"; };", "policy.start"},
    {"policy = { start = \"\\\"yes\\\"\"; };", "neither a number"},
    {"\n@include \"other\"\n", "f:2: @include"},
    {"/* machine = { cpus = 1; };", "comment is never closed"},
    {"\nmachine = { arch = \"x; };", "f:2: a string is never closed"},
    {"machine = {\n cpus = ; };", "f:2: syntax error at cpus = ; };"},
};

START_TEST(mistakes_are_refused_by_place_and_cause)
{
    g_autoptr(GError) error = NULL;
    Config *config = NULL;

    ck_assert_int_eq(config_parse(refusals[_i][0], "f", &config, &error), -EINVAL);
    ck_assert_msg(strstr(error->message, refusals[_i][1]), "%s", error->message);
    ck_assert_ptr_null(config);
}
END_TEST

void unit_tests(TCase *tests)
{
    tcase_add_test(tests, an_empty_file_gives_the_defaults);
    tcase_add_test(tests, an_expression_past_a_limit_is_refused_as_such);
    tcase_add_test(tests, the_machine_and_its_slots_are_read);
    tcase_add_test(tests, values_take_any_fair_spelling);
    tcase_add_test(tests, a_default_request_may_depend_on_the_job);
    tcase_add_loop_test(tests, mistakes_are_refused_by_place_and_cause, 0, G_N_ELEMENTS(refusals));
}
