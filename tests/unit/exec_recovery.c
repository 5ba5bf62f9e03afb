/* Runs when the daemon, a keeper, the zygote or the machine goes away. */
#include <fcntl.h>
#include <sched.h>
#include <stdio.h>
#include <sys/mount.h>
#include <unistd.h>

#include "exec/keeper/protocol.h"
#include "exec/keeper/system.h"
#include "tests/support/execrig.h"

static const Enforcement modes[] = {ENFORCE_CGROUP, ENFORCE_POLL};

static Heard *shell(const char *command)
{
    return rig_shell(command, 64, AT_LIMIT_KILL);
}

static bool find_record(const Heard *heard, Record *record)
{
    int runs = open("state/" RUNS_FOLDER, O_RDONLY);
    g_autoptr(GDir) entries = g_dir_open("state/" RUNS_FOLDER, 0, NULL);
    bool is_found = false;

    for (const char *name; !is_found && (name = g_dir_read_name(entries));)
        is_found = record_read(runs, name, record) && record->run.job == heard->id.job;
    close(runs);
    return is_found;
}

static Record record_of(const Heard *heard)
{
    Record record;

    ck_assert(find_record(heard, &record));
    return record;
}

START_TEST(a_result_waits_for_the_next_daemon)
{
    rig_open(ENFORCE_AUTO);
    Heard *heard = shell("echo $PPID > keeper; gate g; exit 7");
    pid_t keeper = rig_await_pid("keeper");
    rig_disconnect();
    rig_create("g.open");
    AWAIT(rig_is_gone(keeper));
    for (int daemon = 0; daemon < 2; daemon++) {
        heard->ended = false;
        rig_reconnect();
        rig_assert_exits(heard, 7);
    }
    EXEC(forget, heard->id);
    ck_assert(!find_record(heard, &(Record){0}));
}
END_TEST

START_TEST(limits_and_grace_times_need_no_daemon)
{
    if (!rig_open(modes[_i]))
        return;
    Heard *hog = shell("echo $PPID > hog; gate g; hog 100 999");
    Heard *deaf = shell("trap '' TERM; echo $PPID > deaf; sleep 999");
    pid_t keepers[] = {rig_await_pid("hog"), rig_await_pid("deaf")};
    EXEC(stop, deaf->id, SIGTERM, 100000);
    rig_disconnect();
    rig_create("g.open");
    AWAIT(rig_is_gone(keepers[0]) && rig_is_gone(keepers[1]));
    rig_reconnect();
    ck_assert_int_eq(rig_outcome(hog)->cause, END_MEMORY);
    ck_assert_int_eq(rig_outcome(deaf)->cause, END_STOPPED);
    ck_assert_int_eq(deaf->outcome.exit_signal, SIGKILL);
}
END_TEST

START_TEST(never_started_is_certain_whenever_the_daemon_ends)
{
    rig_open(ENFORCE_AUTO);
    Heard *unsent = rig_expect();
    rig_reconnect();
    ck_assert_int_eq(rig_outcome(unsent)->cause, END_NEVER_STARTED);
    for (guint i = 0; i < 40; i++) {
        rig_assert_exits(shell("true"), 0);
        Heard *heard = shell("echo ran");
        g_usleep(i * i);
        rig_reconnect();
        rig_outcome(heard);
    }
    for (guint i = 2; i < rig.heard->len; i += 2) {
        Heard *heard = rig.heard->pdata[i];
        bool started = heard->outcome.cause != END_NEVER_STARTED;

        ck_assert_str_eq(rig_output(heard), started ? "ran\n" : "");
        if (started)
            rig_assert_exits(heard, 0);
    }
}
END_TEST

START_TEST(a_killed_keepers_job_is_ended)
{
    if (!rig_open(modes[_i % 2]))
        return;
    Heard *heard = shell("(setsid hog 20 999 & echo $! > daemon); echo $PPID > keeper; sleep 999");
    pid_t keeper = rig_await_pid("keeper");
    AWAIT(heard->usage.memory_kib > 20 * 1024 && record_of(heard).processes.count >= 2);
    EXEC(set_suspended, heard->id, true);
    if (_i >= 2)
        rig_disconnect();
    kill(keeper, SIGKILL);
    if (_i >= 2)
        rig_reconnect();
    ck_assert_int_eq(rig_outcome(heard)->cause, END_LOST);
    ck_assert(rig_is_gone(rig_await_pid("daemon")));
    Record record = record_of(heard);
    ck_assert(!rig_exists(record.confinement.cgroup) && !rig_exists(record.confinement.freezer));
}
END_TEST

START_TEST(a_killed_zygote_or_idle_keeper_costs_nothing)
{
    ProcStat keeper;

    rig_open(ENFORCE_AUTO);
    rig_assert_exits(shell("echo $PPID > keeper"), 0);
    ck_assert(proc_stat(rig_await_pid("keeper"), &keeper));
    kill(keeper.parent, SIGKILL);
    kill(rig_await_pid("keeper"), SIGKILL);
    rig_assert_exits(shell("exit 3"), 3);
}
END_TEST

START_TEST(starts_do_not_wait_for_a_stuck_zygote)
{
    ProcStat keeper;

    rig_open(ENFORCE_AUTO);
    rig_assert_exits(shell("echo $PPID > keeper"), 0);
    ck_assert(proc_stat(rig_await_pid("keeper"), &keeper));
    kill(keeper.parent, SIGSTOP);
    for (int i = 0; i < 320; i++)
        shell("true");
    kill(keeper.parent, SIGKILL);
    for (guint i = 0; i < rig.heard->len; i++)
        rig_assert_exits(rig.heard->pdata[i], 0);
}
END_TEST

START_TEST(a_shutdown_is_not_the_jobs_failure)
{
    rig_open(ENFORCE_AUTO);
    ck_assert_int_eq(rig_outcome(shell("kill $PPID $$"))->cause, END_LOST);
}
END_TEST

START_TEST(a_full_disk_loses_no_result)
{
    rig_open(ENFORCE_AUTO);
    if (unshare(CLONE_NEWNS) != 0 || mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) != 0 ||
        mount("tmpfs", "state", "tmpfs", 0, "size=64k") != 0) {
        puts("skip a_full_disk_loses_no_result: needs root");
        return;
    }
    rig_reconnect();
    Heard *heard = shell("cat /dev/zero > state/filler; exit 7");
    rig_assert_exits(heard, 7);
    ck_assert_int_eq(record_of(heard).report.outcome.exit_code, 7);

    const Outcome *refused = rig_outcome(shell("touch ran"));
    ck_assert(refused->cause == END_SETUP_FAILED && refused->error_number == ENOSPC);
    ck_assert(!rig_exists("ran") && unlink("state/filler") == 0);
    rig_assert_exits(shell("true"), 0);
    umount2("state", MNT_DETACH);
}
END_TEST

START_TEST(the_next_daemon_hears_of_a_changed_limit_being_exceeded)
{
    rig_open(ENFORCE_AUTO);
    Heard *heard = rig_shell("gate g; hog 100 999", 32, AT_LIMIT_PAUSE);
    AWAIT(rig_exists("g.reached"));
    EXEC(set_limits, heard->id, &(Limits){48, .at_limit = AT_LIMIT_PAUSE});
    rig_reconnect();
    rig_create("g.open");
    AWAIT(heard->exceeded);
    ck_assert_int_gt(heard->usage.memory_kib, 48 * 1024);
}
END_TEST

/* A record of a keeper that is gone, whose job had the pid that this test has now. */
static Heard *leave_stale_record(BootId boot, gint64 recorded_us)
{
    Heard *heard = rig_expect();
    Record record = {.magic = RECORD_MAGIC,
                     .run = heard->id,
                     .boot = boot,
                     .keeper = KEEPERS_FOLDER "/gone",
                     .report = report_new(),
                     .processes = {recorded_us, 1, {getpid()}}};

    ck_assert(g_file_set_contents("state/runs/stale.run", (char *)&record, sizeof record, NULL));
    return heard;
}

START_TEST(a_reused_pid_is_not_signalled)
{
    rig_open(ENFORCE_AUTO);
    Heard *heard = leave_stale_record(boot_id(), 1);
    rig_reconnect();
    ck_assert_int_eq(rig_outcome(heard)->cause, END_LOST);
}
END_TEST

START_TEST(a_reboot_loses_runs_with_or_without_a_record)
{
    rig_open(ENFORCE_AUTO);
    Heard *runs[] = {leave_stale_record((BootId){"earlier"}, G_MAXINT64), rig_expect()};
    ck_assert(g_file_set_contents("state/runs/boot", "earlier", -1, NULL));
    rig_reconnect();
    for (int i = 0; i < 2; i++) {
        ck_assert_int_eq(rig_outcome(runs[i])->cause, END_LOST);
        ck_assert_str_eq(runs[i]->outcome.message, REBOOT_MESSAGE);
    }
}
END_TEST

START_TEST(a_start_that_a_loss_of_power_undid_can_be_made_again)
{
    rig_open(ENFORCE_AUTO);
    g_free(leave_stale_record((BootId){"earlier"}, G_MAXINT64));
    g_ptr_array_set_size(rig.heard, 0);
    rig_reconnect();
    ck_assert_int_eq(rig_outcome(shell("true"))->cause, END_LOST);

    ck_assert_int_eq(mkdir("state/scratch/2.0.1", 0700), 0);
    rig_assert_exits(
        rig_launch((Launch){.argv = (const char *[]){"true", NULL}, .limits.disk_kib = 1024}), 0);
}
END_TEST

START_TEST(a_run_is_not_taken_for_the_last_in_its_files)
{
    rig_open(ENFORCE_AUTO);
    Heard *first = shell("echo $PPID > keeper; exit 7");
    rig_assert_exits(first, 7);
    EXEC(forget, first->id);
    kill(rig_await_pid("keeper"), SIGSTOP);
    Heard *second = shell("exit 3");
    kill(rig_await_pid("keeper"), SIGKILL);
    rig_assert_exits(second, 3);
    ck_assert(!find_record(first, &(Record){0}));
}
END_TEST

START_TEST(a_run_that_nobody_adopts_is_swept)
{
    rig_open(ENFORCE_AUTO);
    Heard *heard = shell("echo $$ > pid; sleep 999");
    pid_t pid = rig_await_pid("pid");
    heard->ended = true;
    rig_reconnect();
    AWAIT(rig_is_gone(pid) && !find_record(heard, &(Record){0}));
}
END_TEST

START_TEST(no_cgroup_is_left)
{
    if (!rig_open(ENFORCE_CGROUP))
        return;
    Heard *heard = rig_shell("hog 100 999", 16, AT_LIMIT_PAUSE);
    EXEC(set_suspended, heard->id, true);
    EXEC(set_suspended, heard->id, false);
    AWAIT(heard->exceeded);
    Confinement where = record_of(heard).confinement;
    ck_assert(rig_exists(where.cgroup));
    EXEC(stop, heard->id, SIGKILL, 0);
    rig_outcome(heard);
    rig_disconnect();
    ck_assert(!rig_exists(where.cgroup) && !rig_exists(where.freezer));
}
END_TEST

void unit_tests(TCase *tests)
{
    tcase_add_test(tests, a_result_waits_for_the_next_daemon);
    tcase_add_loop_test(tests, limits_and_grace_times_need_no_daemon, 0, 2);
    tcase_add_test(tests, never_started_is_certain_whenever_the_daemon_ends);
    tcase_add_loop_test(tests, a_killed_keepers_job_is_ended, 0, 4);
    tcase_add_test(tests, a_killed_zygote_or_idle_keeper_costs_nothing);
    tcase_add_test(tests, starts_do_not_wait_for_a_stuck_zygote);
    tcase_add_test(tests, a_shutdown_is_not_the_jobs_failure);
    tcase_add_test(tests, a_full_disk_loses_no_result);
    tcase_add_test(tests, the_next_daemon_hears_of_a_changed_limit_being_exceeded);
    tcase_add_test(tests, a_reused_pid_is_not_signalled);
    tcase_add_test(tests, a_reboot_loses_runs_with_or_without_a_record);
    tcase_add_test(tests, a_start_that_a_loss_of_power_undid_can_be_made_again);
    tcase_add_test(tests, a_run_is_not_taken_for_the_last_in_its_files);
    tcase_add_test(tests, a_run_that_nobody_adopts_is_swept);
    tcase_add_test(tests, no_cgroup_is_left);
}
