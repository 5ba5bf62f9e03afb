/* What a job is charged and what it is limited to are two things. Here they differ. */
#include "sched/slot.h"
#include "tests/support/simulation.h"
#include "tests/support/unit.h"

#define SPARE_MIB 100

/* In place of sched/match/charge.c: a little more than it has used. */
gint64 job_charge_mib(const Job *job)
{
    return MIN(job_limit_mib(job), ad_int(job_ad(job), "MemoryUsage", G_MAXINT32) + SPARE_MIB);
}

static gint64 slot_mib(Simulation *sim, const char *slot)
{
    g_autoptr(Ad) ad = slot_public_ad(sim->sched, slot);

    return ad_int(ad, "Memory", -1);
}

static gint64 enforced_mib(const Simulation *sim, guint run)
{
    return ((SimRun *)sim->runs->pdata[run])->limits.memory_mib;
}

START_TEST(accounts_follow_the_charge_and_the_executor_the_limit)
{
    g_autoptr(Simulation) sim = sim_new_stored("machine = { memory = 4000; };");
    const Job *job = sim_submit(sim, SIM_FIRST_USER,
                                "RequestMemory=3000 +FirstMiB=100 +PeakMiB=700 +Seconds=40");

    ck_assert_int_eq(slot_mib(sim, "slot1"), 3800);
    ck_assert_int_eq(enforced_mib(sim, 0), 3000);
    ck_assert_int_eq(sim_number(sim, job, "MemoryProvisioned"), 3000);
    ck_assert_int_eq(slot_mib(sim, job_slot(job)), 3000);

    ck_assert_int_eq(job_state(sim_submit(sim, SIM_FIRST_USER, "RequestMemory=3000")), JOB_RUNNING);
    sim_pass(sim, 35);
    ck_assert_int_eq(slot_mib(sim, "slot1"), 3200);
    sim_restart(sim);
    ck_assert_int_eq(slot_mib(sim, "slot1"), 3200);
    ck_assert_int_eq(enforced_mib(sim, 0), 3000);
    sim_pass(sim, 5);
    ck_assert_int_eq(slot_mib(sim, "slot1"), 4000);
}

START_TEST(a_limit_rises_only_as_far_as_could_be_charged)
{
    g_autoptr(Simulation) sim = sim_new("machine = { memory = 4000; };");
    Job *job = sim_submit(sim, SIM_FIRST_USER, "RequestMemory=2000 +FirstMiB=100");

    sim_submit(sim, SIM_FIRST_USER, "RequestMemory=1500 +FirstMiB=900");
    ck_assert_int_eq(sim_write(sim, job, "RequestMemory", "3001"), -EBUSY);
    ck_assert_int_eq(sim_write(sim, job, "RequestMemory", "3000"), 0);
    ck_assert_int_eq(enforced_mib(sim, 0), 3000);
    ck_assert_int_eq(slot_mib(sim, "slot1"), 2800);
}

void unit_tests(TCase *tests)
{
    tcase_add_test(tests, accounts_follow_the_charge_and_the_executor_the_limit);
    tcase_add_test(tests, a_limit_rises_only_as_far_as_could_be_charged);
}
