/* Replays curves of memory through the scheduler on a simulated clock, without lending and with it.
 * The scheduler learns of a curve only by the executor's reports.
 * docs/development/benchmarks.md has the method.
 */
#include <stdio.h>

#include "bench/pack/trace.h"
#include "conf/refusal.h"
#include "conf/size.h"
#include "conf/text.h"
#include "tests/support/simulation.h"

#define N G_GINT64_FORMAT
#define CPUS_MAX 100000

/* What a job requests if the trace does not say. */
typedef enum {
    REQUEST_PEAK,
    REQUEST_LEARNED,
} Request;

typedef struct {
    gint64 cpus;
    gint64 memory_mib;
    Request request;
    GPtrArray *jobs;
} Setup;

typedef struct {
    double seconds;
    double most_mib;
    double parkings;
    double restarts;
    double lost_seconds;
} Result;

static int submit(const Setup *setup, Simulation *sim, GError **error)
{
    int result = sched_begin(sim->sched, error);

    for (guint i = 0; result == 0 && i < setup->jobs->len; i++) {
        const TracedJob *traced = setup->jobs->pdata[i];
        gint64 mib = traced->request_mib ?: setup->request == REQUEST_PEAK ? traced->peak_mib : 0;
        g_autofree char *kind = g_compute_checksum_for_string(G_CHECKSUM_MD5, traced->category, -1);
        g_autofree char *words = g_strdup_printf("Kind=k%s RequestMemory=%" N, kind, mib);
        Job *job;

        result = sim_add(sim, SIM_FIRST_USER, words, &job);
        if (result < 0)
            refuse(error, -result, "the scheduler refused job %s: %s", traced->name,
                   g_strerror(-result));
        else
            sim_set_curve(sim, job, traced->curve);
    }
    return sched_finish(sim->sched, result, result == 0 ? error : NULL);
}

static int replay(const Setup *setup, const char *lend, Result *result, GError **error)
{
    g_autofree char *config =
        g_strdup_printf("machine = { cpus = %" N "; memory = \"%" N "M\"; };"
                        "memory = { on_exceeded = \"grow\"; lend = \"%s\"; };",
                        setup->cpus, setup->memory_mib, lend);
    g_autoptr(Simulation) sim = sim_new(config);
    gint64 started_us = sim->now_us;

    sim_set_parking(sim, G_MAXINT64 / 4);
    sim->parks_in_turn = true;
    if (submit(setup, sim, error) < 0)
        return -EINVAL;
    sim_settle(sim);
    *result = (Result){0};
    while (sim->totals.exits < setup->jobs->len) {
        result->most_mib = MAX(result->most_mib, (double)sim_resident_mib(sim));
        if (sim->runs->len == 0 && queue_count(sim->sched, JOB_IDLE) == 0)
            break;
        if (!sim_advance(sim, SCHED_NEVER))
            break;
    }
    if (sim->totals.exits < setup->jobs->len)
        return refuse(error, EINVAL, "with memory.lend = \"%s\", only %u of %u jobs finished", lend,
                      sim->totals.exits, setup->jobs->len);
    result->seconds = (double)(sim->now_us - started_us) / G_USEC_PER_SEC;
    result->parkings = sim->totals.parkings;
    result->restarts = g_hash_table_size(sim->started) - setup->jobs->len;
    result->lost_seconds = (double)sim->totals.lost_us / G_USEC_PER_SEC;
    return 0;
}

static void print_row(const char *title, int decimals, const char *unit, double off, double on)
{
    printf("%-18s %12.*f%-2s %12.*f%s\n", title, decimals, off, unit, decimals, on, unit);
}

static void print_results(const Setup *setup, const Result *off, const Result *on)
{
    double used = 0, at_peak = 0, work = 0, longest = 0; /* MiB seconds, and seconds */
    double memory = (double)setup->memory_mib;

    for (guint i = 0; i < setup->jobs->len; i++) {
        const TracedJob *job = setup->jobs->pdata[i];
        double seconds = 0;
        for (guint j = 0; j < job->curve->len; j++) {
            const SimStep *step = &g_array_index(job->curve, SimStep, j);
            double until = (double)step->until_us / G_USEC_PER_SEC;
            used += (until - seconds) * (double)step->mib;
            seconds = until;
        }
        at_peak += seconds * (double)job->peak_mib;
        work += seconds;
        longest = MAX(longest, seconds);
    }

    double by_cpus = work / (double)setup->cpus;
    double least = MAX(MAX(used / memory, by_cpus), longest);
    printf("%u jobs on %" N " CPUs and %s. They use %.0f%% of their own peaks on average.\n",
           setup->jobs->len, setup->cpus, size_text(setup->memory_mib).text, 100 * used / at_peak);
    printf("No schedule takes less than %.0f s, because of %s.\n\n", least,
           least == longest   ? "the longest job"
           : least == by_cpus ? "the CPUs"
                              : "the memory");
    printf("%-18s %12s   %12s\n", "", "not lending", "lending");
    print_row("time", 0, " s", off->seconds, on->seconds);
    print_row("memory in use", 1, "%", 100 * used / memory / off->seconds,
              100 * used / memory / on->seconds);
    print_row("at most", 1, "%", 100 * off->most_mib / memory, 100 * on->most_mib / memory);
    print_row("times parked", 0, "", off->parkings, on->parkings);
    print_row("restarts", 0, "", off->restarts, on->restarts);
    print_row("work lost", 0, " s", off->lost_seconds, on->lost_seconds);
    printf("\nspeed-up %.2f\n", off->seconds / on->seconds);
}

static int read_setup(char **words, Setup *setup, GError **error)
{
    static const char *const requests[] = {"peak", "learned", NULL};
    int request;

    if (!g_ascii_string_to_signed(words[1], 10, 1, CPUS_MAX, &setup->cpus, NULL))
        return refuse(error, EINVAL, "CPUS: \"%s\" is no number from 1 to %d", words[1], CPUS_MAX);
    if (size_parse(words[2], MIB, &setup->memory_mib, NULL) < 0 || setup->memory_mib < 1 ||
        setup->memory_mib > G_MAXINT32)
        return refuse(error, EINVAL, "MEMORY: \"%s\" is no size such as 100G", words[2]);
    if ((request = text_choice(words[3], requests, error)) < 0) {
        g_prefix_error(error, "REQUEST: ");
        return request;
    }
    setup->request = (Request)request;
    if (trace_read(words[0], &setup->jobs, error) < 0)
        return -EINVAL;
    for (guint i = 0; i < setup->jobs->len; i++) {
        const TracedJob *job = setup->jobs->pdata[i];
        if (MAX(job->peak_mib, job->request_mib) > setup->memory_mib)
            return refuse(error, EINVAL, "job %s %s %" N " MiB, and MEMORY is only %" N " MiB",
                          job->name, job->request_mib > job->peak_mib ? "requests" : "uses",
                          MAX(job->peak_mib, job->request_mib), setup->memory_mib);
    }
    return 0;
}

int main(int argc, char **argv)
{
    g_autoptr(GError) error = NULL;
    Setup setup = {0};
    Result off = {0}, on = {0};

    if (argc != 5) {
        fputs("usage: pack TRACE.csv CPUS MEMORY peak|learned\n", stderr);
        return 2;
    }
    if (read_setup(argv + 1, &setup, &error) == 0 && replay(&setup, "none", &off, &error) == 0 &&
        replay(&setup, "growing", &on, &error) == 0) {
        print_results(&setup, &off, &on);
    } else {
        g_autofree char *cause = text_safe(error->message);
        fprintf(stderr, "pack: %s\n", cause);
    }
    g_clear_pointer(&setup.jobs, g_ptr_array_unref);
    return error != NULL;
}
