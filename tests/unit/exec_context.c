/* Capturing a process's context, and storing it. */
#include <errno.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "exec/context.h"
#include "tests/support/unit.h"

static Context *sample(void)
{
    Context fields = {
        .uid = 1000, .gid = 100, .groups = (gid_t[]){4, 27}, .group_count = 2, .umask = 027};

    fields.rlimits[RLIMIT_NOFILE] = (struct rlimit){1024, RLIM_INFINITY};
    return context_with_environment(&fields, (const char *[]){"A=\xff\n", "B=", NULL});
}

START_TEST(a_context_survives_storage)
{
    g_autoptr(Context) context = sample();
    g_autoptr(GBytes) bytes = context_encode(context);
    g_autoptr(Context) decoded = NULL;
    g_autoptr(GString) limits = g_string_new("");

    ck_assert_int_eq(context_decode(bytes, &decoded, NULL), 0);
    g_autoptr(GBytes) again = context_encode(decoded);
    ck_assert(g_bytes_equal(bytes, again));
    ck_assert(decoded->uid == 1000 && decoded->group_count == 2 && decoded->groups[1] == 27);
    ck_assert_str_eq(decoded->environment[0], "A=\xff\n");
    context_print_limits(decoded, limits);
    ck_assert(g_str_has_prefix(limits->str, "umask 0027\n"));
    ck_assert_ptr_nonnull(strstr(limits->str, "\nnofile 1024 unlimited\n"));
}
END_TEST

START_TEST(a_cut_off_context_is_refused)
{
    g_autoptr(Context) context = sample();
    g_autoptr(GBytes) bytes = context_encode(context);

    for (gsize size = 0; size < g_bytes_get_size(bytes); size++) {
        g_autoptr(GBytes) part = g_bytes_new(g_bytes_get_data(bytes, NULL), size);
        g_autoptr(Context) decoded = NULL;

        ck_assert_int_eq(context_decode(part, &decoded, NULL), -EINVAL);
    }
}
END_TEST

START_TEST(a_process_is_captured)
{
    g_auto(Origin) origin;

    umask(077);
    ck_assert(chdir("/usr") == 0 && setrlimit(RLIMIT_RTTIME, &(struct rlimit){5, 6}) == 0);
    origin_capture(getpid(), getuid(), getgid(), &origin);
    ck_assert_str_eq(origin.directory, "/usr");
    ck_assert_str_eq(origin.program, "exec_context");
    ck_assert_int_eq(origin.context->umask, 077);
    ck_assert_int_eq(origin.context->rlimits[RLIMIT_RTTIME].rlim_max, 6);
    ck_assert_str_eq(g_environ_getenv(origin.context->environment, "PATH"), g_getenv("PATH"));
}
END_TEST

START_TEST(a_second_capture_sees_what_has_changed)
{
    g_auto(Origin) first;
    g_auto(Origin) second;

    umask(022);
    origin_capture(getpid(), getuid(), getgid(), &first);
    if (_i == 0)
        umask(077);
    else if (_i == 1)
        ck_assert_int_eq(setrlimit(RLIMIT_RTTIME, &(struct rlimit){5, 6}), 0);
    else if (_i == 2)
        *getenv("PATH") ^= 1;
    origin_capture(getpid(), getuid(), getgid(), &second);

    g_autoptr(GBytes) before = context_encode(first.context);
    g_autoptr(GBytes) after = context_encode(second.context);
    ck_assert_int_eq(g_bytes_equal(before, after), _i == 3);
}
END_TEST

static void assert_variable(pid_t pid, const char *value)
{
    g_auto(Origin) origin;

    origin_capture(pid, getuid(), getgid(), &origin);
    ck_assert_pstr_eq(g_environ_getenv(origin.context->environment, "STAGE"), value);
}

START_TEST(a_capture_follows_a_process_through_its_exec_and_its_end)
{
    const char *argv[] = {"/bin/sh", "-c",
                          "echo; read line; STAGE=second exec sh -c 'echo; read line'", NULL};
    const char *environment[] = {"STAGE=first", "PATH=/usr/bin:/bin", NULL};
    int in, out;
    char byte;
    GPid pid;

    ck_assert(g_spawn_async_with_pipes(NULL, (char **)argv, (char **)environment,
                                       G_SPAWN_DO_NOT_REAP_CHILD, NULL, NULL, &pid, &in, &out, NULL,
                                       NULL));
    ck_assert_int_eq(read(out, &byte, 1), 1);
    assert_variable(pid, "first");
    ck_assert(write(in, "\n", 1) == 1 && read(out, &byte, 1) == 1);
    assert_variable(pid, "second");
    close(in);
    ck_assert_int_eq(waitpid(pid, NULL, 0), pid);
    assert_variable(pid, NULL);
}
END_TEST

START_TEST(a_hidden_or_foreign_process_gives_a_plain_environment)
{
    g_auto(Origin) origin;

    origin_capture(_i == 0 ? 0 : getpid(), 4242, 4242, &origin);
    ck_assert_ptr_null(origin.directory);
    ck_assert_int_eq(origin.context->group_count, 0);
    ck_assert_int_eq(g_strv_length(origin.context->environment), 1);
    ck_assert_str_eq(origin.context->environment[0], "PATH=/usr/local/bin:/usr/bin:/bin");
}
END_TEST

void unit_tests(TCase *tests)
{
    tcase_add_test(tests, a_context_survives_storage);
    tcase_add_test(tests, a_cut_off_context_is_refused);
    tcase_add_test(tests, a_process_is_captured);
    tcase_add_loop_test(tests, a_second_capture_sees_what_has_changed, 0, 4);
    tcase_add_test(tests, a_capture_follows_a_process_through_its_exec_and_its_end);
    tcase_add_loop_test(tests, a_hidden_or_foreign_process_gives_a_plain_environment, 0, 2);
}
