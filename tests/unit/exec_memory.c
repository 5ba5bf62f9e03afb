/* Measuring memory and keeping jobs to their limits. */
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "exec/keeper/cgroup.h"
#include "exec/keeper/idle_watcher.h"
#include "exec/keeper/system.h"
#include "exec/local/base_cgroup.h"
#include "tests/support/execrig.h"

static const Enforcement modes[] = {ENFORCE_CGROUP, ENFORCE_POLL, ENFORCE_NONE};
#define ENFORCING_MODES 2

static void assert_peak(const Heard *heard, gint64 low_mib, gint64 high_mib)
{
    gint64 mib = (heard->outcome.usage.peak_memory_kib + 1023) / 1024;

    ck_assert_msg(mib >= low_mib && mib <= high_mib, "the peak is %ld MiB", (long)mib);
}

static void assert_fits(const char *command, gint64 limit_mib, gint64 low_mib, gint64 high_mib)
{
    Heard *heard = rig_shell(command, limit_mib, AT_LIMIT_KILL);

    rig_assert_exits(heard, 0);
    assert_peak(heard, low_mib, high_mib);
}

static void assert_outgrows(Heard *heard)
{
    ck_assert_int_eq(rig_outcome(heard)->cause, END_MEMORY);
    ck_assert_int_gt(heard->outcome.usage.peak_memory_kib, heard->limits.memory_mib * 1024);
}

START_TEST(keys_are_matched_whole)
{
    const char *text = "SwapPss: 1 kB\nPss_Dirty: 2 kB\nPss:   3 kB\nfile_mapped 4\nfile 5\n";

    ck_assert_int_eq(sysfile_key(text, "Pss"), 3);
    ck_assert_int_eq(sysfile_key(text, "file"), 5);
    ck_assert_int_eq(sysfile_key(text, "mapped"), 0);
}
END_TEST

START_TEST(a_spike_before_exit_counts)
{
    if (!rig_open(modes[_i]))
        return;
    assert_fits("hog -w 0.3 200", 512, 200, 210);
    /* Polling cannot prove a spike of huge pages. */
    if (modes[_i] == ENFORCE_CGROUP)
        assert_outgrows(rig_shell("hog -w 0.3 72; exit 0", 64, AT_LIMIT_KILL));
}
END_TEST

START_TEST(a_spike_of_several_processes_counts)
{
    if (!rig_open(ENFORCE_CGROUP))
        return;
    Heard *heard = rig_shell("hog -g a 40 & hog -g b 40 & gate c; hog 30", 512, AT_LIMIT_KILL);
    AWAIT(rig_exists("a.reached") && rig_exists("b.reached"));
    rig_create("c.open");
    rig_assert_exits(heard, 0);
    assert_peak(heard, 108, 116);
}
END_TEST

START_TEST(the_keepers_memory_is_not_the_jobs)
{
    if (!rig_open(modes[_i]))
        return;
    Heard *heard = rig_launch_stuck();
    EXEC(stop, heard->id, SIGKILL, 0);
    ck_assert_int_eq(rig_outcome(heard)->cause, END_STOPPED);
    if (modes[_i] != ENFORCE_CGROUP)
        ck_assert_int_le(heard->outcome.usage.peak_resident_kib, 1);
}
END_TEST

START_TEST(a_job_just_within_its_limit_is_left_alone)
{
    if (rig_open(modes[_i]))
        assert_fits("hog 62 0.3", 64, 62, 64);
}
END_TEST

START_TEST(file_cache_does_not_count)
{
    if (!rig_open(modes[_i]))
        return;
    assert_fits("head -c 200M /dev/zero > file; cat file > /dev/null", 32, 0, 5);
    assert_fits("hog -m file 1 0.1", 32, 1, 20);
    assert_fits("sleep 0.3; hog -m file 1", 32, 1, 20);
    assert_fits("sleep 0.3; head -c 50M /dev/zero > brief; rm brief", 32, 0, 5);
    assert_fits("truncate -s 200M holes; cat holes > /dev/null; rm holes", 32, 0, 10);
}
END_TEST

START_TEST(dirty_pages_do_not_count_and_page_tables_do)
{
    if (!rig_open(ENFORCE_CGROUP))
        return;
    assert_fits("hog -g g 60 & until [ -e g.reached ]; do sleep 0.05; done;"
                "head -c 200M /dev/zero > file; touch g.open; wait $!",
                64, 60, 64);
    /* Page tables, in each of the 60 children. */
    assert_fits("hog -f 60 300 2", 360, 320, 350);
}
END_TEST

START_TEST(a_spike_amid_file_cache_counts)
{
    if (rig_open(ENFORCE_CGROUP))
        assert_fits("head -c 100M /dev/zero > file; sleep 0.3; hog 50", 512, 48, 55);
}
END_TEST

static bool hangs_up(int wake_fd, int within_ms)
{
    return poll(&(struct pollfd){.fd = wake_fd}, 1, within_ms) == 1;
}

START_TEST(the_idle_watcher_rings_for_the_total_that_moved)
{
    int idle_watcher = idle_watcher_start();
    int total = memfd_create("total", 0);

    ck_assert_int_eq(pwrite(total, "10485760", 8, 0), 8);
    int near = idle_watcher_watch(idle_watcher, total, 10 * MIB + 1000);
    int far = idle_watcher_watch(idle_watcher, total, 12 * MIB);
    ck_assert(hangs_up(far, -1) && !hangs_up(near, 0));
    ck_assert_int_eq(pwrite(total, "2", 1, 0), 1);
    ck_assert(hangs_up(near, -1));

    int last = idle_watcher_watch(idle_watcher, total, 20485760 / 1024);
    close(idle_watcher);
    ck_assert(last >= 0 && hangs_up(last, -1));
}
END_TEST

static void note_pipe(pid_t fd, void *keeper)
{
    g_autofree char *file = g_file_read_link(proc_descriptor(*(pid_t *)keeper, fd).text, NULL);

    if (file && g_str_has_prefix(file, "pipe:"))
        *(pid_t *)keeper = 0;
}

static bool relies_on_idle_watcher(pid_t keeper)
{
    proc_each_number(keeper, "fd", note_pipe, &keeper);
    return keeper == 0;
}

START_TEST(a_job_that_the_idle_watcher_watches_is_still_measured_and_limited)
{
    if (!rig_open(ENFORCE_CGROUP))
        return;
    ck_assert_int_eq(mkfifo("fifo", 0600), 0);
    Heard *heard = rig_shell("echo $PPID > keeper; read line < fifo; hog -g g 30; hog 300 999", 200,
                             AT_LIMIT_KILL);
    pid_t keeper = rig_await_pid("keeper");
    AWAIT(relies_on_idle_watcher(keeper));
    close(open("fifo", O_WRONLY));
    AWAIT(heard->usage.memory_kib >= 30 * MIB);
    rig_create("g.open");
    assert_outgrows(heard);
}
END_TEST

START_TEST(shared_pages_count_once)
{
    if (rig_open(modes[_i]))
        assert_fits("hog -f 10 100 0.6", 160, 100, 110);
}
END_TEST

START_TEST(a_daemonised_process_counts)
{
    if (rig_open(modes[_i]))
        assert_outgrows(rig_shell("(setsid hog 50 999 &); hog 50 999", 64, AT_LIMIT_KILL));
}
END_TEST

START_TEST(a_paused_job_keeps_its_work)
{
    if (!rig_open(modes[_i]))
        return;
    Heard *heard = rig_shell("hog -g g 100 && cat /proc/self/oom_score_adj", 32, AT_LIMIT_PAUSE);
    AWAIT(heard->exceeded == 1);
    rig_reconnect();
    AWAIT(heard->exceeded == 2);
    EXEC(set_limits, heard->id, &(Limits){200, .at_limit = AT_LIMIT_PAUSE});
    AWAIT(heard->usage.memory_kib > 100 * 1024);
    rig_create("g.open");
    rig_assert_exits(heard, 0);
    assert_peak(heard, 100, 105);
    ck_assert_int_lt(strtol(rig_output(heard), NULL, 10), 1000);
}
END_TEST

START_TEST(a_lender_is_paused_within_its_limit_and_not_blamed)
{
    if (!rig_open(modes[_i]))
        return;
    Heard *heard = rig_shell("hog -g a 1; hog -g b 300", 400, AT_LIMIT_KILL);
    AWAIT(rig_exists("a.reached"));
    EXEC(set_limits, heard->id, &(Limits){400, AT_LIMIT_KILL, .pause_mib = 32});
    rig_create("a.open");
    AWAIT(heard->exceeded == 1);
    rig_reconnect();
    AWAIT(heard->exceeded == 2);
    ck_assert(!rig_exists("b.reached"));
    EXEC(set_limits, heard->id, &(Limits){400, .at_limit = AT_LIMIT_KILL});
    rig_create("b.open");
    rig_assert_exits(heard, 0);
    assert_peak(heard, 300, 305);
}
END_TEST

START_TEST(a_job_grows_unharmed)
{
    if (!rig_open(modes[_i]))
        return;
    rig_assert_exits(rig_shell("truncate -s 300M holes", 64, AT_LIMIT_KILL), 0);
    Heard *fast = rig_shell("hog 300 0.5", 64, AT_LIMIT_PAUSE);
    Heard *in_one_read = rig_shell("hog -i holes 300 0.5", 64, AT_LIMIT_PAUSE);
    fast->grows = in_one_read->grows = true;
    rig_assert_exits(fast, 0);
    rig_assert_exits(in_one_read, 0);
    assert_peak(fast, 300, 310);
    assert_peak(in_one_read, 300, 310);
}
END_TEST

START_TEST(lowering_a_limit_forgives_the_past)
{
    if (!rig_open(modes[_i]))
        return;
    Heard *heard = rig_shell("hog 100; hog -g g 20", 200, AT_LIMIT_KILL);
    AWAIT(rig_exists("g.reached"));
    EXEC(set_limits, heard->id, &(Limits){40, .at_limit = AT_LIMIT_KILL});
    EXEC(set_limits, heard->id, &(Limits){10, .at_limit = AT_LIMIT_PAUSE});
    heard->grows = true;
    AWAIT(heard->exceeded);
    rig_create("g.open");
    rig_assert_exits(heard, 0);
}
END_TEST

START_TEST(files_in_memory_count)
{
    if (rig_open(ENFORCE_CGROUP))
        assert_outgrows(rig_shell("f=$(mktemp /dev/shm/jobfs-test.XXXXXX); exec > $f; rm $f;"
                                  "head -c 512M /dev/zero",
                                  64, AT_LIMIT_KILL));
}
END_TEST

static BaseCgroup base;
static Confinement cell;

static void leave_cell(void)
{
    g_autofree char *processes = g_build_filename(base.path, "cgroup.procs", NULL);

    sysfile_write(AT_FDCWD, processes, "0");
    while (rmdir(cell.cgroup) != 0 && errno == EBUSY)
        g_usleep(10 * MS);
}

/* Moves the test to a cgroup of its own, which stands for a small machine. */
static bool enter_cell(gint64 mib)
{
    Cgroup cgroup;

    base_cgroup_find(&base);
    cell.version = base.version;
    snprintf(cell.cgroup, sizeof cell.cgroup, "%s/jobfs-test-%d", base.path ?: "", getpid());
    if (!base.path)
        return false;
    atexit(leave_cell);
    bool entered = cgroup_create(&cgroup, &cell, mib * MIB) && cgroup_join(&cgroup);
    cgroup_close(&cgroup);
    return entered;
}

START_TEST(a_growing_job_never_harms_a_neighbour)
{
    if (!enter_cell(400)) {
        puts("skip a_growing_job_never_harms_a_neighbour: no cgroup can be had here");
        return;
    }
    rig_open(ENFORCE_CGROUP);
    ck_assert_int_eq(ad_int(EXEC(facts)->machine, "TotalMemory", 0), 400);
    Heard *neighbour = rig_shell("truncate -s 1G holes; hog -g g 220", 230, AT_LIMIT_KILL);
    AWAIT(rig_exists("g.reached"));
    /* No pause stops one read(). On v1 it runs the machine out; on v2 it is slowed to a crawl. */
    Heard *greedy = rig_shell("hog -i holes 1024", 32, AT_LIMIT_PAUSE);
    if (cell.version == CGROUP_V1)
        assert_outgrows(greedy);
    AWAIT(greedy->exceeded || greedy->ended);
    rig_create("g.open");
    rig_assert_exits(neighbour, 0);
}
END_TEST

START_TEST(none_only_measures)
{
    rig_open(ENFORCE_NONE);
    assert_fits("hog 100 0.1", 16, 100, 105);
}
END_TEST

START_TEST(an_rlimit_refuses_and_can_be_raised)
{
    rig_open(ENFORCE_RLIMIT);
    Heard *heard =
        rig_shell("hog 100; echo $?; gate g; until hog 100; do sleep 0.1; done", 64, AT_LIMIT_KILL);
    AWAIT(rig_exists("g.reached"));
    EXEC(set_limits, heard->id, &(Limits){200, .at_limit = AT_LIMIT_KILL});
    rig_create("g.open");
    rig_assert_exits(heard, 0);
    ck_assert_str_eq(rig_output(heard), "3\n");
}
END_TEST

START_TEST(reserved_memory_is_only_image)
{
    if (!rig_open(modes[_i]))
        return;
    Heard *heard = rig_shell("hog -r 1024 -g g 10", 64, AT_LIMIT_KILL);
    AWAIT(heard->usage.peak_image_kib > 1024 * 1024 && rig_exists("g.reached"));
    rig_create("g.open");
    rig_assert_exits(heard, 0);
    assert_peak(heard, 10, 13);
}
END_TEST

void unit_tests(TCase *tests)
{
    tcase_add_test(tests, keys_are_matched_whole);
    tcase_add_test(tests, the_idle_watcher_rings_for_the_total_that_moved);
    tcase_add_test(tests, a_job_that_the_idle_watcher_watches_is_still_measured_and_limited);
    tcase_add_loop_test(tests, a_spike_before_exit_counts, 0, ENFORCING_MODES);
    tcase_add_test(tests, a_spike_of_several_processes_counts);
    tcase_add_loop_test(tests, the_keepers_memory_is_not_the_jobs, 0, G_N_ELEMENTS(modes));
    tcase_add_loop_test(tests, a_job_just_within_its_limit_is_left_alone, 0, ENFORCING_MODES);
    tcase_add_loop_test(tests, file_cache_does_not_count, 0, ENFORCING_MODES);
    tcase_add_test(tests, dirty_pages_do_not_count_and_page_tables_do);
    tcase_add_test(tests, a_spike_amid_file_cache_counts);
    tcase_add_loop_test(tests, shared_pages_count_once, 0, G_N_ELEMENTS(modes));
    tcase_add_loop_test(tests, a_daemonised_process_counts, 0, ENFORCING_MODES);
    tcase_add_loop_test(tests, a_paused_job_keeps_its_work, 0, ENFORCING_MODES);
    tcase_add_loop_test(tests, a_lender_is_paused_within_its_limit_and_not_blamed, 0,
                        ENFORCING_MODES);
    tcase_add_loop_test(tests, a_job_grows_unharmed, 0, ENFORCING_MODES);
    tcase_add_loop_test(tests, lowering_a_limit_forgives_the_past, 0, ENFORCING_MODES);
    tcase_add_test(tests, files_in_memory_count);
    tcase_add_test(tests, a_growing_job_never_harms_a_neighbour);
    tcase_add_test(tests, none_only_measures);
    tcase_add_test(tests, an_rlimit_refuses_and_can_be_raised);
    tcase_add_loop_test(tests, reserved_memory_is_only_image, 0, ENFORCING_MODES);
}
