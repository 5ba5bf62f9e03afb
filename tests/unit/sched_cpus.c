/* What `why` says of a job's use of CPUs. */
#include "sched/core/edit.h"
#include "tests/support/simulation.h"
#include "tests/support/unit.h"

static char *why_after_using(const char *words, double cpu_seconds)
{
    g_autoptr(Simulation) sim = sim_new("machine = { cpus = 8; };");
    Job *job = sim_submit(sim, SIM_FIRST_USER, "+Seconds=10 %s", words);

    sim_pass(sim, 11);
    ad_set_real(job->ad, ATTR_RemoteUserCpu, cpu_seconds);
    return sim_why(sim, job);
}

START_TEST(it_warns_only_of_far_more)
{
    g_autofree char *greedy = why_after_using("RequestCpus=2", 58);
    g_autofree char *fair = why_after_using("RequestCpus=2", 25);

    ck_assert_ptr_nonnull(strstr(greedy, "kept 5.8 CPUs busy on average, but asked for 2."));
    ck_assert_ptr_nonnull(strstr(greedy, "ask for 6 "));
    ck_assert_ptr_null(strstr(fair, "CPUs busy"));
}
END_TEST

void unit_tests(TCase *tests)
{
    tcase_add_test(tests, it_warns_only_of_far_more);
}
