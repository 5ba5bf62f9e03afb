#include "conf/backport.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "tests/support/unit.h"

START_TEST(replacing_keeps_what_follows_a_nul)
{
    g_autoptr(GString) text = g_string_new_len("%a%%\0%", 6);

    string_replace(text, "%", "%%");
    ck_assert_uint_eq(text->len, 9);
    ck_assert_mem_eq(text->str, "%%a%%%%\0%", 9);
}
END_TEST

/* The second time, as on a kernel without close_range(). */
START_TEST(close_from_closes_no_less_and_no_more)
{
    struct sock_filter steps[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, __NR_close_range, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | ENOSYS),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    struct sock_fprog filter = {G_N_ELEMENTS(steps), steps};

    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
    ck_assert(_i == 0 || prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) == 0);
    for (int fd = 100; fd < 300; fd++)
        ck_assert_int_eq(dup2(STDERR_FILENO, fd), fd);
    close_from(110);
    for (int fd = 100; fd < 300; fd++)
        ck_assert_int_eq(fcntl(fd, F_GETFD) >= 0, fd < 110);
}
END_TEST

void unit_tests(TCase *tests)
{
    tcase_add_test(tests, replacing_keeps_what_follows_a_nul);
    tcase_add_loop_test(tests, close_from_closes_no_less_and_no_more, 0, 2);
}
