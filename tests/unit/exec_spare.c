/* Handing a barely used cgroup on to the next run. */
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "exec/keeper/spare.h"
#include "exec/keeper/system.h"
#include "exec/local/home.h"
#include "tests/support/unit.h"

#define OWNER 1000

static Confinement first;
static Confinement second;
static Cgroup cgroup;
static Spare spare;

static void remove_cgroups(void)
{
    cgroup_remove(first.cgroup);
    cgroup_remove(second.cgroup);
}

static bool make_first(const char *test)
{
    g_auto(Home) home = {0};

    home_find(&home);
    first.version = second.version = home.version;
    snprintf(first.cgroup, sizeof first.cgroup, "%s/jobfs-test-%d-1", home.path ?: "", getpid());
    snprintf(second.cgroup, sizeof second.cgroup, "%s/jobfs-test-%d-2", home.path ?: "", getpid());
    atexit(remove_cgroups);
    if (home.version == CGROUP_V1 && spare_take(&spare, &cgroup, &first, OWNER, 64 * MIB))
        return true;
    printf("skip %s: no v1 cgroup can be had here\n", test);
    return false;
}

/* A process of the cgroup fills a file in memory, which lasts while the result is open. */
static int leave_file(int64_t kib)
{
    int file = memfd_create("left", 0);
    int status;
    pid_t pid = fork();

    if (pid == 0)
        _exit(!cgroup_join(&cgroup) || fallocate(file, 0, 0, kib * 1024) != 0);
    ck_assert(waitpid(pid, &status, 0) == pid && status == 0);
    return file;
}

static ino_t inode_of(const Cgroup *of)
{
    struct stat status;

    ck_assert_int_eq(fstat(of->directory, &status), 0);
    return status.st_ino;
}

START_TEST(it_gets_the_next_runs_name_and_limit_and_only_within_one_owner)
{
    if (!make_first(tcase_name()))
        return;
    ino_t inode = inode_of(&cgroup);
    ck_assert(sysfile_write(cgroup.directory, "memory.limit_in_bytes", "5M"));
    ck_assert(spare_keep(&spare, &cgroup));

    int64_t limit_kib = _i == 1 ? 128 * MIB : 64 * MIB;
    ck_assert(spare_take(&spare, &cgroup, &second, _i == 2 ? OWNER + 1 : OWNER, limit_kib));
    ck_assert_int_eq(inode_of(&cgroup) == inode, _i != 2);
    ck_assert_int_eq(cgroup_hard_limit_at(CGROUP_V1, second.cgroup), limit_kib);
    ck_assert(access(first.cgroup, F_OK) != 0 && !spare.exists);
}
END_TEST

START_TEST(one_that_has_been_removed_is_replaced)
{
    if (!make_first(tcase_name()))
        return;
    ck_assert(spare_keep(&spare, &cgroup) && rmdir(first.cgroup) == 0);
    ck_assert(spare_take(&spare, &cgroup, &second, OWNER, 64 * MIB));
    ck_assert_int_eq(cgroup_hard_limit_at(CGROUP_V1, second.cgroup), 64 * MIB);
}
END_TEST

START_TEST(one_can_be_made_ahead)
{
    if (!make_first(tcase_name()))
        return;
    cgroup_close(&cgroup);
    cgroup_remove(first.cgroup);
    spare_make(&spare);
    ck_assert(spare.exists);

    ino_t inode = inode_of(&spare.cgroup);
    ck_assert(spare_take(&spare, &cgroup, &second, OWNER, 64 * MIB));
    ck_assert(inode_of(&cgroup) == inode && access(first.cgroup, F_OK) != 0);
    ck_assert_int_eq(cgroup_hard_limit_at(CGROUP_V1, second.cgroup), 64 * MIB);
}
END_TEST

START_TEST(one_that_is_not_as_new_is_not_kept)
{
    if (!make_first(tcase_name()))
        return;
    if (_i == 0)
        leave_file(4 * MIB);
    else if (_i == 1)
        ck_assert_int_eq(mkdirat(cgroup.directory, "child", 0755), 0);
    else
        ck_assert(cgroup_arm(&cgroup, 32 * MIB));
    ck_assert(!spare_keep(&spare, &cgroup) && !spare.exists);
}
END_TEST

START_TEST(the_next_run_is_not_charged_with_the_last)
{
    if (!make_first(tcase_name()))
        return;
    leave_file(256);
    close(leave_file(16 * MIB));
    /* Else what the kernel has charged ahead on each CPU might count as use. */
    ck_assert(sysfile_write(cgroup.directory, "memory.force_empty", "0"));
    ck_assert(spare_keep(&spare, &cgroup));
    ck_assert(spare_take(&spare, &cgroup, &second, OWNER, 64 * MIB));
    ck_assert_int_le(cgroup_peak_kib(&cgroup), MIB);
    ck_assert_int_eq(cgroup_charge(&cgroup).memory_kib, 0);
}
END_TEST

void unit_tests(TCase *tests)
{
    tcase_add_loop_test(tests, it_gets_the_next_runs_name_and_limit_and_only_within_one_owner, 0,
                        3);
    tcase_add_test(tests, one_that_has_been_removed_is_replaced);
    tcase_add_test(tests, one_can_be_made_ahead);
    tcase_add_loop_test(tests, one_that_is_not_as_new_is_not_kept, 0, 3);
    tcase_add_test(tests, the_next_run_is_not_charged_with_the_last);
}
