/* Reading v2's memory.stat, as kernels of several ages write it. */
#include <unistd.h>

#include "exec/keeper/cgroup.h"
#include "exec/keeper/system.h"
#include "tests/support/unit.h"

/* In MiB: 100 of its own and 10 shared; 50 of files, 30 of them locked; 40 of dentries, 8 of page
 * tables, 2 of other slab and 20 of sockets. With 900 of pipes, that makes 1,130. */
#define COMMON_KEYS                                                                                \
    "anon 104857600\nfile 62914560\npagetables 8388608\nsock 20971520\nshmem 10485760\n"           \
    "inactive_file 15728640\nactive_file 5242880\nunevictable 41943040\n"                          \
    "slab_reclaimable 41943040\nslab_unreclaimable 2097152\nslab 44040192\n"

START_TEST(locked_pages_and_kernel_memory_are_told_from_what_can_be_freed)
{
    Charge charge = cgroup_charge_v2(COMMON_KEYS "kernel 996147200\n", 0, 0);

    ck_assert_int_eq(charge.memory_kib, 110 * MIB);
    ck_assert_int_eq(charge.locked_kib, 30 * MIB);
    ck_assert_int_eq(charge.cache_kib, 20 * MIB);
    ck_assert_int_eq(charge.unreclaimable_kib, 930 * MIB);
}
END_TEST

START_TEST(without_the_key_kernel_pipes_are_found_from_the_total)
{
    int64_t doubt_kib = 4 * MIB + sysconf(_SC_NPROCESSORS_ONLN) * MIB / 2;

    ck_assert_int_eq(cgroup_charge_v2(COMMON_KEYS, 230 * MIB, 0).unreclaimable_kib, 30 * MIB);
    ck_assert_int_eq(cgroup_charge_v2(COMMON_KEYS, 1130 * MIB, 0).unreclaimable_kib,
                     930 * MIB - doubt_kib);
}
END_TEST

void unit_tests(TCase *tests)
{
    tcase_add_test(tests, locked_pages_and_kernel_memory_are_told_from_what_can_be_freed);
    tcase_add_test(tests, without_the_key_kernel_pipes_are_found_from_the_total);
}
