#include "sched/learn/estimator.h"

#include <math.h>

#include "sched/learn/command_key.h"
#include "tests/support/unit.h"

#define UNLIKE KEY_LEVELS

static const struct {
    const char *first, *second;
    KeyLevel closest;
} pairs[] = {
    {"sim 5", "nice -n 5 /usr/bin/time -o t timeout 2h ./sim  '5'", KEY_EXACT},
    {"sim 5", "/bin/sh -ec 'sim 5' # again", KEY_EXACT},
    {"./a.sh 1", "bash a.sh 1", KEY_EXACT},
    {"sim 5", "cd x && env -u A N=3 sim 70 >out 2>&1", KEY_SHAPE},
    {"sort -S 1G --out=a.txt in/a", "sort -S 20G --out=b.csv b.txt", KEY_SHAPE},
    {"python3 -u a.py --lr 0.1", "python3 -u a.py --lr 0.03", KEY_SHAPE},
    {"python3 -c 'f(10)'", "python3 -c 'f(200)'", KEY_SHAPE},
    {"samtools sort a.bam", "samtools view a.bam", KEY_PROGRAM},
    {"python3 a.py", "python3 -W ignore a.py --big", KEY_PROGRAM},
    {"python3 step1.py", "python3 step2.py", UNLIKE},
    {"python3.11 -m a", "python3.11 -m b", UNLIKE},
    {"python3 -c 'f()'", "python3 -c 'g()'", UNLIKE},
    {"java -Xmx2g -jar a.jar", "java -Xmx2g -jar b.jar", UNLIKE},
    {"bash -euo pipefail a.sh", "bash -euo pipefail b.sh", UNLIKE},
    {"conda run -n e python a.py", "conda run -n e python b.py", UNLIKE},
    {"mpirun -np 4 a", "mpirun -np 4 b", UNLIKE},
    {"cd x && a", "cd x && b", UNLIKE},
    {"zcat f | sort", "zcat f | wc", UNLIKE},
    {"for i in 1 2; do a $i; done", "for i in 1 2; do b $i; done", UNLIKE},
    {"sh -c", "a '' \"\\", UNLIKE},
};

START_TEST(commands_are_alike_in_the_right_way)
{
    g_auto(CommandKeys) first, second;
    KeyLevel level = 0;

    command_keys_of(pairs[_i].first, &first);
    command_keys_of(pairs[_i].second, &second);
    while (level < KEY_LEVELS && !g_string_equal(first.text[level], second.text[level]))
        level++;
    ck_assert_int_eq(level, pairs[_i].closest);
}
END_TEST

static void assert_covers(gint64 request, gint64 peak)
{
    ck_assert_int_gt(request, peak);
    ck_assert_int_le(request, peak * 3 / 2);
}

START_TEST(the_closest_history_of_the_owner_answers)
{
    g_autoptr(Estimator) estimator = estimator_new(NULL, NULL);

    estimator_observe(estimator, 1, "tool sort 1", 100);
    estimator_observe(estimator, 1, "tool sort 2", 1000);
    estimator_observe(estimator, 1, "tool join 1", 9000);
    assert_covers(estimator_predict(estimator, 1, "tool sort 1"), 100);
    assert_covers(estimator_predict(estimator, 1, "tool sort 3"), 1000);
    assert_covers(estimator_predict(estimator, 1, "tool view"), 9000);
    ck_assert_int_eq(estimator_predict(estimator, 1, "other sort 1"), 0);
    ck_assert_int_eq(estimator_predict(estimator, 2, "tool sort 1"), 0);
}
END_TEST

static void save_record(const char *key, const char *record, void *records)
{
    if (record)
        g_hash_table_insert(records, g_strdup(key), g_strdup(record));
    else
        ck_assert(g_hash_table_remove(records, key));
}

static void restore_record(void *key, void *record, void *estimator)
{
    estimator_restore(estimator, key, record);
}

START_TEST(records_are_bounded_and_survive_a_restart)
{
    g_autoptr(GHashTable) records = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    g_autoptr(Estimator) before = estimator_new(save_record, records);
    g_autoptr(Estimator) after = estimator_new(NULL, NULL);

    estimator_observe(before, 1, "rare", 700);
    for (int i = 0; i < 10000; i++) {
        g_autofree char *command = g_strdup_printf("sweep %d", i);
        estimator_observe(before, 1, command, 100 + i % 37);
    }
    ck_assert_int_lt(g_hash_table_size(records), 9000);
    g_hash_table_foreach(records, restore_record, after);
    estimator_restore(after, "0:1:damaged", "0 x");
    estimator_restore(after, "", "");
    assert_covers(estimator_predict(after, 1, "rare"), 700);
    ck_assert_int_eq(estimator_predict(after, 1, "sweep 10001"),
                     estimator_predict(before, 1, "sweep 10001"));
}
END_TEST

static double narrow(GRand *random, int i G_GNUC_UNUSED)
{
    return g_rand_double_range(random, 900, 1100);
}

static double bimodal(GRand *random, int i)
{
    return narrow(random, i) * (g_rand_boolean(random) ? 1 : 10);
}

static double heavy_tailed(GRand *random, int i G_GNUC_UNUSED)
{
    return 300 / sqrt(g_rand_double_range(random, 0.0001, 1));
}

static double rising(GRand *random G_GNUC_UNUSED, int i)
{
    return 500 + 5 * i;
}

static double in_phases(GRand *random, int i)
{
    return narrow(random, i) * (i / 200 % 2 ? 1 : 8);
}

static const struct {
    double (*peak)(GRand *random, int i);
    double unused_most;
} workloads[] = {
    {narrow, 0.11}, {bimodal, 0.52}, {heavy_tailed, 0.62}, {rising, 0.06}, {in_phases, 0.16},
};

START_TEST(few_jobs_grow_whatever_the_distribution)
{
    g_autoptr(Estimator) estimator = estimator_new(NULL, NULL);
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    gint64 used = 0, handed_out = 0;
    int grown = 0, jobs = 2000;

    for (int i = 0; i < jobs; i++) {
        gint64 peak = (gint64)workloads[_i].peak(random, i);
        gint64 size = estimator_predict(estimator, 1, "a");
        grown += size < peak;
        while (size < peak)
            size = estimator_grown(size, size + 1);
        used += peak;
        handed_out += size;
        estimator_observe(estimator, 1, "a", peak);
    }
    ck_assert_int_le(grown, jobs / 10);
    ck_assert_double_le(1 - (double)used / handed_out, workloads[_i].unused_most);
}
END_TEST

START_TEST(growth_is_geometric_and_above_what_is_used)
{
    ck_assert_int_eq(estimator_grown(1000, 1001), 1500);
    ck_assert_int_gt(estimator_grown(100, 5000), 5000);
    ck_assert_int_gt(estimator_grown(0, 0), 0);
}
END_TEST

void unit_tests(TCase *tests)
{
    tcase_add_loop_test(tests, commands_are_alike_in_the_right_way, 0, G_N_ELEMENTS(pairs));
    tcase_add_test(tests, the_closest_history_of_the_owner_answers);
    tcase_add_test(tests, records_are_bounded_and_survive_a_restart);
    tcase_add_loop_test(tests, few_jobs_grow_whatever_the_distribution, 0, G_N_ELEMENTS(workloads));
    tcase_add_test(tests, growth_is_geometric_and_above_what_is_used);
}
