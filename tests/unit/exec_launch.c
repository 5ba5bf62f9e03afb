/* What a job gets from the executor, and how it is signalled and ended. */
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "conf/backport.h"
#include "exec/keeper/system.h"
#include "tests/support/execrig.h"

#define NOBODY 65534
#define ARGV(...) .argv = ((const char *[]){__VA_ARGS__, NULL})

static const Enforcement modes[] = {ENFORCE_CGROUP, ENFORCE_POLL};

static Heard *shell(const char *command)
{
    return rig_shell(command, 64, AT_LIMIT_KILL);
}

START_TEST(exit_codes_and_signals_are_not_overruns)
{
    rig_open(ENFORCE_AUTO);
    rig_assert_exits(shell("exit 137"), 137);
    const Outcome *outcome = rig_outcome(shell("kill -9 $$"));
    ck_assert_int_eq(outcome->cause, END_EXITED);
    ck_assert_int_eq(outcome->exit_code, -1);
    ck_assert_int_eq(outcome->exit_signal, SIGKILL);
}
END_TEST

START_TEST(nothing_of_the_daemon_is_inherited)
{
    sigset_t blocked;

    g_setenv("EXTRA", "1", TRUE);
    ck_assert_int_ge(open("/dev/null", O_RDONLY), 0);
    signal(SIGPIPE, SIG_IGN);
    sigemptyset(&blocked);
    sigaddset(&blocked, SIGUSR1);
    sigprocmask(SIG_BLOCK, &blocked, NULL);
    rig_open(ENFORCE_AUTO);

    Heard *env = rig_launch(
        (Launch){ARGV("/usr/bin/env"), .environment = (const char *[]){"PATH=x", "A=b", NULL}});
    Heard *signals = rig_launch((Launch){ARGV("grep", "^Sig[BI]", "/proc/self/status")});
    Heard *descriptors = shell("ls /proc/$$/fd");
    AWAIT(env->ended && signals->ended && descriptors->ended);
    ck_assert_str_eq(rig_output(env), "PATH=x\nA=b\n");
    ck_assert_str_eq(rig_output(signals), "SigBlk:\t0000000000000000\nSigIgn:\t0000000000000000\n");
    ck_assert_str_eq(rig_output(descriptors), "0\n1\n2\n");
}
END_TEST

START_TEST(umask_and_rlimits_are_the_contexts)
{
    rig_open(ENFORCE_AUTO);
    rig.context->umask = 027;
    rig.context->rlimits[RLIMIT_CPU] = (struct rlimit){100, 200};
    rig.context->rlimits[RLIMIT_NOFILE] = (struct rlimit){77, RLIM_INFINITY};
    Heard *heard = shell("umask; ulimit -t; ulimit -Ht; ulimit -n; ulimit -v");
    rig_assert_exits(heard, 0);
    ck_assert_str_eq(rig_output(heard), "0027\n100\n200\n77\nunlimited\n");
}
END_TEST

START_TEST(a_large_environment_arrives_whole)
{
    g_autoptr(GPtrArray) builder = strv_new();
    g_autofree char *value = g_strnfill(100000, 'x');

    rig_open(ENFORCE_AUTO);
    for (int i = 0; i < 8; i++) {
        g_autofree char *variable = g_strdup_printf("V%d=%s", i, value);
        strv_add(builder, variable);
    }
    g_auto(GStrv) variables = strv_end(builder);
    Heard *heard = rig_launch(
        (Launch){ARGV("sh", "-c", "echo ${#V7}"), .environment = (const char **)variables});
    rig_assert_exits(heard, 0);
    ck_assert_str_eq(rig_output(heard), "100000\n");
}
END_TEST

START_TEST(output_is_truncated_and_one_file_is_shared)
{
    rig_open(ENFORCE_AUTO);
    rig_assert_exits(shell("seq 100 > both; echo in > input"), 0);
    rig_assert_exits(rig_launch((Launch){ARGV("sh", "-c", "cat; echo err >&2; echo out"),
                                         .in = "input", .out = "both", .err = "./both"}),
                     0);
    ck_assert_str_eq(rig_read("both"), "in\nerr\nout\n");
}
END_TEST

START_TEST(kept_output_is_counted_and_discarded)
{
    rig_open(ENFORCE_AUTO);
    Heard *heard = shell("echo abc; echo d >&2");
    rig_assert_exits(heard, 0);
    ck_assert_int_eq(EXEC(kept_output_bytes, heard->id.job), 6);
    EXEC(discard_output, heard->id.job);
    ck_assert_int_eq(EXEC(kept_output_bytes, heard->id.job), 0);
}
END_TEST

static Heard *run_and_forget(const char *command)
{
    Heard *heard = shell(command);

    rig_assert_exits(heard, 0);
    EXEC(forget, heard->id);
    return heard;
}

START_TEST(each_job_has_its_own_output_though_run_files_are_reused)
{
    const char *commands[] = {"true", "echo one", "true", "chmod 666 /dev/stdout", "echo two"};
    const char *outputs[] = {"", "one\n", "", "", "two\n"};
    struct stat kept;

    rig_open(ENFORCE_AUTO);
    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++)
        run_and_forget(commands[i]);
    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++)
        ck_assert_str_eq(rig_output(rig.heard->pdata[i]), outputs[i]);
    ck_assert(stat("state/output/5.0.out", &kept) == 0 && (kept.st_mode & 0777) == 0600);
}
END_TEST

/* The file is opened before the job starts, or as it starts. */
START_TEST(a_reader_gets_that_jobs_output_and_no_other)
{
    bool is_silent = _i % 2;
    char text[16] = "";

    rig_open(ENFORCE_AUTO);
    run_and_forget("true");
    if (_i < 2)
        g_free(EXEC(kept_output, job_id_make(2, 0), STREAM_OUT, getuid()));
    Heard *heard = shell(is_silent ? "true" : "echo mine");
    g_autofree char *path = EXEC(kept_output, heard->id.job, STREAM_OUT, getuid());
    int reader = open(path, O_RDONLY);
    rig_assert_exits(heard, 0);
    EXEC(forget, heard->id);
    run_and_forget("echo other");
    ck_assert_int_ge(read(reader, text, sizeof text - 1), 0);
    ck_assert_str_eq(text, is_silent ? "" : "mine\n");
}
END_TEST

START_TEST(a_descriptor_that_outlives_its_job_reaches_no_other)
{
    rig_open(ENFORCE_AUTO);
    Heard *heard = shell("echo $$ > pid; until [ -e opened ]; do :; done");
    int writer = open(proc_descriptor(rig_await_pid("pid"), STDOUT_FILENO).text, O_WRONLY);
    rig_create("opened");
    rig_assert_exits(heard, 0);
    EXEC(forget, heard->id);
    ck_assert_int_eq(write(writer, "late\n", 5), 5);
    ck_assert_str_eq(rig_output(run_and_forget("true")), "");
    ck_assert_str_eq(rig_output(heard), "late\n");
}
END_TEST

START_TEST(a_script_needs_no_first_line)
{
    rig_open(ENFORCE_AUTO);
    rig_assert_exits(shell("echo 'exit $1' > script; chmod +x script"), 0);
    rig_assert_exits(rig_launch((Launch){ARGV("script", "5")}), 5);
}
END_TEST

static const struct {
    const char *program, *directory, *in, *out;
    int hold_code;
    const char *message;
} failures[] = {
    {"absent", NULL, NULL, NULL, 6, "cannot run absent: No such file or directory"},
    {"plain", NULL, NULL, NULL, 6, "cannot run plain: Permission denied"},
    {"./odd", NULL, NULL, NULL, 6,
     "cannot find the interpreter (the #! line) of ./odd: No such file or directory"},
    {"true", "/absent", NULL, NULL, 14,
     "cannot enter the directory /absent: No such file or directory"},
    {"true", NULL, "absent", NULL, 8,
     "cannot read the input file absent: No such file or directory"},
    {"true", NULL, NULL, ".", 7, "cannot write the output file .: Is a directory"},
};

START_TEST(a_failed_setup_names_its_cause)
{
    rig_open(ENFORCE_AUTO);
    rig_assert_exits(shell("touch plain; echo '#!/absent' > odd; chmod +x odd"), 0);
    const Outcome *outcome = rig_outcome(
        rig_launch((Launch){ARGV(failures[_i].program), .directory = failures[_i].directory,
                            .in = failures[_i].in, .out = failures[_i].out}));
    ck_assert_int_eq(outcome->cause, END_SETUP_FAILED);
    ck_assert_int_eq(outcome->hold_code, failures[_i].hold_code);
    ck_assert_str_eq(outcome->message, failures[_i].message);
    rig_assert_exits(shell("true"), 0);
}
END_TEST

START_TEST(a_job_blocked_on_a_fifo_can_be_stopped)
{
    rig_open(ENFORCE_AUTO);
    Heard *heard = rig_launch_stuck();
    EXEC(stop, heard->id, SIGTERM, G_MAXINT64);
    ck_assert_int_eq(rig_outcome(heard)->cause, END_STOPPED);
    ck_assert_int_eq(heard->outcome.exit_signal, SIGTERM);
}
END_TEST

START_TEST(nothing_outlives_the_main_process)
{
    if (!rig_open(modes[_i]))
        return;
    rig_assert_exits(shell("(setsid sleep 999 & echo $! > pid); sleep 999 &"), 0);
    ck_assert(rig_is_gone(rig_await_pid("pid")));
}
END_TEST

START_TEST(children_get_the_grace_time_too)
{
    rig_open(ENFORCE_AUTO);
    Heard *heard = shell("sh -c 'trap \"sleep 0.1; touch saved; exit\" TERM; gate g'; true");
    AWAIT(rig_exists("g.reached"));
    EXEC(set_suspended, heard->id, true);
    EXEC(stop, heard->id, SIGTERM, G_MAXINT64);
    ck_assert_int_eq(rig_outcome(heard)->cause, END_STOPPED);
    ck_assert(rig_exists("saved"));
}
END_TEST

START_TEST(a_signal_reaches_a_shells_children)
{
    rig_open(ENFORCE_AUTO);
    Heard *heard = shell("trap : USR1; gate g; exit $?");
    AWAIT(rig_exists("g.reached"));
    EXEC(signal, heard->id, SIGUSR1);
    rig_assert_exits(heard, 128 + SIGUSR1);
}
END_TEST

static bool stands_still(const char *path)
{
    size_t before = strlen(rig_read(path));

    g_usleep(200000);
    return strlen(rig_read(path)) == before;
}

START_TEST(a_suspended_job_stands_still)
{
    if (!rig_open(modes[_i]))
        return;
    Heard *heard = shell("until [ -e done ]; do echo >> ticks; sleep 0.01; done");
    AWAIT(rig_exists("ticks"));
    EXEC(set_suspended, heard->id, true);
    AWAIT(stands_still("ticks"));
    rig_create("done");
    EXEC(set_suspended, heard->id, false);
    rig_assert_exits(heard, 0);
}
END_TEST

START_TEST(a_job_runs_as_its_owner)
{
    if (geteuid() != 0) {
        puts("skip a_job_runs_as_its_owner: needs root");
        return;
    }
    struct stat kept;
    rig_open(ENFORCE_AUTO);
    rig.context->uid = NOBODY;
    rig.context->gid = 4001;
    rig.context->groups = g_renew(gid_t, rig.context->groups, 1);
    rig.context->groups[0] = 4002;
    rig.context->group_count = 1;

    Heard *heard = shell("id -u; id -G; ls state/runs || kill -0 $PPID || echo shut out");
    rig_assert_exits(heard, 0);
    ck_assert_str_eq(rig_output(heard), "65534\n4001 4002\nshut out\n");
    ck_assert_int_eq(stat("state/output/1.0.out", &kept), 0);
    ck_assert(kept.st_uid == NOBODY && (kept.st_mode & 0777) == 0600);
    ck_assert_int_eq(rig_outcome(rig_launch((Launch){ARGV("true"), .out = "roots"}))->error_number,
                     EACCES);
}
END_TEST

START_TEST(scratch_is_measured_and_removed_without_following_links)
{
    rig_open(ENFORCE_AUTO);
    Heard *heard = rig_launch(
        (Launch){ARGV("sh", "-ec",
                      "mkdir keep; seq 999999 > keep/file; ln -s $PWD/keep $TMPDIR/link;"
                      "cd $_CONDOR_SCRATCH_DIR; head -c 2M /dev/urandom > big; ln big same;"
                      "mkdir -p shut/in $(yes d | head -n 300 | tr '\\n' /); chmod 0 shut; pwd"),
                 .limits.disk_kib = 4096});
    rig_assert_exits(heard, 0);
    ck_assert_int_ge(heard->outcome.usage.peak_disk_kib, 2048);
    ck_assert(g_str_has_suffix(rig_output(heard), "/state/scratch/1.0.1\n"));
    ck_assert(!rig_exists("state/scratch/1.0.1") && rig_exists("keep/file"));
}
END_TEST

START_TEST(scratch_is_limited)
{
    rig_open(ENFORCE_AUTO);
    Heard *heard =
        rig_launch((Launch){ARGV("sh", "-c", "head -c 2M /dev/urandom > $TMPDIR/big; gate g"),
                            .limits.disk_kib = 1024});
    ck_assert_int_eq(rig_outcome(heard)->cause, END_DISK);
    ck_assert_int_gt(heard->outcome.usage.peak_disk_kib, 1024);
}
END_TEST

void unit_tests(TCase *tests)
{
    tcase_add_test(tests, exit_codes_and_signals_are_not_overruns);
    tcase_add_test(tests, nothing_of_the_daemon_is_inherited);
    tcase_add_test(tests, umask_and_rlimits_are_the_contexts);
    tcase_add_test(tests, a_large_environment_arrives_whole);
    tcase_add_test(tests, output_is_truncated_and_one_file_is_shared);
    tcase_add_test(tests, kept_output_is_counted_and_discarded);
    tcase_add_test(tests, each_job_has_its_own_output_though_run_files_are_reused);
    tcase_add_loop_test(tests, a_reader_gets_that_jobs_output_and_no_other, 0, 4);
    tcase_add_test(tests, a_descriptor_that_outlives_its_job_reaches_no_other);
    tcase_add_test(tests, a_script_needs_no_first_line);
    tcase_add_loop_test(tests, a_failed_setup_names_its_cause, 0, G_N_ELEMENTS(failures));
    tcase_add_test(tests, a_job_blocked_on_a_fifo_can_be_stopped);
    tcase_add_loop_test(tests, nothing_outlives_the_main_process, 0, G_N_ELEMENTS(modes));
    tcase_add_test(tests, children_get_the_grace_time_too);
    tcase_add_test(tests, a_signal_reaches_a_shells_children);
    tcase_add_loop_test(tests, a_suspended_job_stands_still, 0, G_N_ELEMENTS(modes));
    tcase_add_test(tests, a_job_runs_as_its_owner);
    tcase_add_test(tests, scratch_is_measured_and_removed_without_following_links);
    tcase_add_test(tests, scratch_is_limited);
}
