#include "conf/refusal.h"
#include "exec/pool/core.h"
#include "exec/pool/slurm/slurm.h"
#include "tests/support/unit.h"

#define STARTED "jobfs: started 1700000000.250000000 node2\n"
#define TIMES "0m0.000000s 0m0.000000s\n1m2.500000s 0m0.250000s\n"
#define ENDED(notice, status)                                                                      \
    STARTED "jobfs: ended 1700000003.5\n" notice "status " status "\n" TIMES

static const char *const versions[] = {"22.05", "24.11"};

static char *sample(const char *kind, int version)
{
    g_autofree char *path = g_strdup_printf("tests/data/slurm/%s-%s.txt", kind, versions[version]);
    char *text = NULL;

    ck_assert(g_file_get_contents(path, &text, NULL, NULL));
    return text;
}

static void status_clear(EngineStatus *status)
{
    g_free(status->reason);
    g_free(status->machine);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(EngineStatus, status_clear)

/* `line` is NULL for a job that Slurm has forgotten. */
static EngineStatus judge(const char *line, const char *log, const char *usage)
{
    EngineStatus status = {.spool = "/spool", .outcome = outcome_unknown(END_EXITED, NULL)};
    g_autofree char *copy = g_strdup(line);
    SlurmRow row;

    ck_assert(!line || slurm_parse_row(copy, &row));
    if (!line || !slurm_judge_live(&row, &status))
        slurm_judge_end(line ? &row : NULL, log, usage, &status);
    return status;
}

static EngineStatus judge_sample(int version, const char *start, const char *log)
{
    g_autofree char *text = sample("squeue", version);
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    char **line = lines;

    while (*line && !g_str_has_prefix(*line, start))
        line++;
    ck_assert_ptr_nonnull(*line);
    return judge(*line, log, "");
}

START_TEST(live_jobs_of_each_version)
{
    g_auto(EngineStatus) busy = judge_sample(_i, "busy|", "");
    g_auto(EngineStatus) held = judge_sample(_i, "held|", "");
    g_auto(EngineStatus) task = judge_sample(_i, "array|7_1", "");
    g_auto(EngineStatus) running = judge_sample(_i, "running|", "");

    ck_assert_int_eq(busy.state, ENGINE_WAITING);
    ck_assert_str_eq(busy.reason, "the nodes that fit it are busy (Resources)");
    ck_assert_int_eq(held.state, ENGINE_HELD);
    ck_assert_int_eq(task.state, ENGINE_WAITING);
    ck_assert_int_eq(task.started_us, 0);
    ck_assert_int_eq(running.state, ENGINE_RUNNING);
    ck_assert_str_eq(running.machine, "node1");
    ck_assert_int_eq(running.started_us / G_USEC_PER_SEC / 10, 179821255);
}
END_TEST

START_TEST(ended_jobs_of_each_version)
{
    g_autofree char *kill = sample("memory-kill", _i);
    g_autofree char *log = g_strconcat(STARTED, kill, NULL);
    g_auto(EngineStatus) three = judge_sample(_i, "three|", STARTED);
    g_auto(EngineStatus) killed = judge_sample(_i, "killed|", STARTED);
    g_auto(EngineStatus) memory = judge_sample(_i, "oom|", log);
    g_auto(EngineStatus) forgotten = judge(NULL, log, "");
    g_auto(EngineStatus) cancelled = judge_sample(_i, "cancelled|", ENDED("Terminated\n", "143"));

    ck_assert_int_eq(three.outcome.exit_code, 3);
    ck_assert_int_eq(three.outcome.exit_signal, 0);
    ck_assert_int_eq(killed.outcome.cause, END_EXITED);
    ck_assert_int_eq(killed.outcome.exit_signal, 9);
    ck_assert_int_eq(memory.outcome.cause, END_MEMORY);
    ck_assert_int_eq(memory.outcome.usage.peak_memory_kib, _i ? 208024 : 207352);
    ck_assert_int_eq(forgotten.outcome.cause, END_MEMORY);
    ck_assert_int_eq(cancelled.state, ENGINE_REMOVED);
}
END_TEST

START_TEST(nodes_of_each_version)
{
    g_autofree char *text = sample("nodes", _i);
    g_autoptr(GPtrArray) ads = g_ptr_array_new_with_free_func((GDestroyNotify)ad_unref);

    slurm_parse_nodes(text, ads);
    slurm_parse_nodes("NodeName=g CPUTot=8 Gres=gpu:a100:2(S:0,1),gpu:1,mps:9 RealMemory=900 "
                      "MemSpecLimit=100 State=IDLE+POWERED_DOWN Partitions=a,b\n"
                      "NodeName=unused CPUTot=8 State=IDLE\nnoise",
                      ads);
    ck_assert_uint_eq(ads->len, 3);
    ck_assert_str_eq(ad_string(ads->pdata[0], "Arch"), "X86_64");
    ck_assert_int_eq(ad_int(ads->pdata[0], "Memory", 0), 1998);
    ck_assert_int_eq(ad_int(ads->pdata[0], "Cpus", 0), 1);
    ck_assert_str_eq(ad_string(ads->pdata[1], "State"), "Drained");
    ck_assert_int_eq(ad_int(ads->pdata[1], "TotalMemory", 0), 2048);
    ck_assert_str_eq(ad_string(ads->pdata[2], "State"), "Unclaimed");
    ck_assert_int_eq(ad_int(ads->pdata[2], "TotalGPUs", 0), 3);
    ck_assert_int_eq(ad_int(ads->pdata[2], "TotalMemory", 0), 800);
}
END_TEST

static const struct {
    const char *line;
    const char *log;
    EngineState state;
    EndCause cause;
    int exit_code;
    int exit_signal;
} endings[] = {
    {"t|1|FAILED|137:0|1|n|x", ENDED("", "137"), ENGINE_ENDED, END_EXITED, 137, 0},
    {"t|1|FAILED|137:0|1|n|x", ENDED("Killed\n", "137"), ENGINE_ENDED, END_EXITED, -1, 9},
    {NULL, ENDED("signalled\n", "5"), ENGINE_ENDED, END_EXITED, 5, 0},
    {"t|1|OUT_OF_MEMORY|0:125|1|n|x", ENDED("", "0"), ENGINE_ENDED, END_MEMORY, 0, 0},
    {NULL, ENDED("", "0") "slurmstepd: error: Detected 1 oom-kill event(s) in StepId=1.batch.\n",
     ENGINE_ENDED, END_MEMORY, 0, 0},
    {NULL, ENDED("", "0") "slurmstepd: error: Detected 2 oom_kill events in StepId=1.batch.\n",
     ENGINE_ENDED, END_MEMORY, 0, 0},
    {NULL, STARTED "jobfs: failed 8 cannot read /Exceeded job memory limit\n", ENGINE_ENDED,
     END_SETUP_FAILED, -1, 0},
    {"t|1|TIMEOUT|0:0|1|n|x", STARTED, ENGINE_ENDED, END_SETUP_FAILED, -1, 0},
    {NULL, STARTED "error: *** JOB 1 ON n CANCELLED AT 1 DUE TO PREEMPTION ***\n", ENGINE_ENDED,
     END_LOST, -1, 0},
    {"t|1|NODE_FAIL|0:0|1|n|x", ENDED("", "4"), ENGINE_ENDED, END_EXITED, 4, 0},
    {"t|1|NODE_FAIL|0:0|1|n|x", "", ENGINE_ENDED, END_LOST, -1, 0},
    {"t|1|CANCELLED|256|1|n|None", "", ENGINE_ENDED, END_SETUP_FAILED, -1, 0},
    {"t|1|CANCELLED|0|1|n|None", "Error running slurm prolog: 1\n", ENGINE_ENDED, END_SETUP_FAILED,
     -1, 0},
    {"t|1|CANCELLED|0:15|1|n|None", STARTED, ENGINE_REMOVED, END_EXITED, -1, 0},
    {"t|1|CANCELLED|0|1||None", "", ENGINE_REMOVED, END_EXITED, -1, 0},
    {"t|1|FAILED|0:53|1|n|x", "", ENGINE_ENDED, END_SETUP_FAILED, -1, 0},
    {NULL, STARTED "error: *** JOB 1 ON n CANCELLED AT 1 ***\n", ENGINE_REMOVED, END_EXITED, -1, 0},
    {NULL, STARTED, ENGINE_UNKNOWN, END_EXITED, -1, 0},
    {NULL, "", ENGINE_UNKNOWN, END_EXITED, -1, 0},
    {"t|1|REVOKED|0:0|1||None", "", ENGINE_WAITING, END_EXITED, -1, 0},
    {"t|1|PREEMPTED|0:0|1|n|x", ENDED("", "0"), ENGINE_ENDED, END_EXITED, 0, 0},
    {"t|1|COMPLETED|0:0|1|n|x", STARTED "jobfs: requeued\n", ENGINE_ENDED, END_LOST, -1, 0},
    {"t|1|COMPLETING|0:0|1|n|x", "", ENGINE_RUNNING, END_EXITED, -1, 0},
    {"t|1|PENDING|0|N/A||launch failed requeued held", "", ENGINE_HELD, END_EXITED, -1, 0},
    {"t|1|SPECIAL_EXIT|0|N/A||None", "", ENGINE_HELD, END_EXITED, -1, 0},
};

START_TEST(endings_are_told_apart)
{
    g_auto(EngineStatus) status = judge(endings[_i].line, endings[_i].log, "");

    ck_assert_int_eq(status.state, endings[_i].state);
    ck_assert_int_eq(status.outcome.cause, endings[_i].cause);
    ck_assert_int_eq(status.outcome.exit_code, endings[_i].exit_code);
    ck_assert_int_eq(status.outcome.exit_signal, endings[_i].exit_signal);
}
END_TEST

static const struct {
    const char *line;
    const char *log;
    EngineState state;
    bool lingers;
} moves[] = {
    {"t|1|REVOKED|0:0|1||None", "", ENGINE_WAITING, false},
    {"t|1|REVOKED|0:0|1||None", STARTED, ENGINE_RUNNING, false},
    {"t|1|REVOKED|0:0|1||None", ENDED("", "3"), ENGINE_ENDED, false},
    {"t|1|PENDING|0:0|1||BeginTime", "", ENGINE_WAITING, false},
    {"t|1|PENDING|0:0|1||BeginTime", STARTED, ENGINE_ENDED, true},
};

START_TEST(a_job_that_slurm_moved_is_followed_by_its_log)
{
    g_autofree char *line = g_strdup(moves[_i].line);
    g_auto(EngineStatus) status = {.was_running = true,
                                   .outcome = outcome_unknown(END_EXITED, NULL)};
    SlurmRow row;

    ck_assert(slurm_parse_row(line, &row) && slurm_judge_live(&row, &status));
    ck_assert(slurm_needs_log(&row, &status));
    slurm_judge_moved(&row, moves[_i].log, "", &status);
    ck_assert_int_eq(status.state, moves[_i].state);
    ck_assert_int_eq(status.lingers, moves[_i].lingers);
}
END_TEST

START_TEST(usage_leaves_out_files)
{
    const char *samples = "jobfs: usage 10 3000 9000 500000\nrest of a longer line\n";
    g_auto(EngineStatus) mapped = judge(NULL, ENDED("", "0") "largest 502000\n", samples);
    g_auto(EngineStatus) spike = judge(NULL, ENDED("", "0") "largest 700000\n", samples);

    ck_assert_int_eq(mapped.outcome.usage.peak_memory_kib, 3000);
    ck_assert_int_eq(spike.outcome.usage.peak_memory_kib, 200000);
    ck_assert_int_eq(spike.outcome.usage.user_cpu_us, 62500000);
    ck_assert_int_eq(spike.outcome.usage.system_cpu_us, 250000);
    ck_assert_int_eq(spike.outcome.ended_us - spike.started_us, 3250000);
    ck_assert_str_eq(spike.machine, "node2");
}
END_TEST

START_TEST(a_log_may_be_cut_anywhere)
{
    const char *log = "jobfs: usage 1 2 3 4\n" ENDED("Killed\n", "137") "largest 9\n";

    for (gsize length = 0; length < strlen(log); length++) {
        g_autofree char *part = g_strndup(log, length);
        g_auto(EngineStatus) status = judge(NULL, part, part);
        ck_assert(status.state == ENGINE_UNKNOWN || status.outcome.exit_signal == 9);
    }
}
END_TEST

START_TEST(other_lines_are_no_rows)
{
    static const char *const lines[] = {"", "a|b", "name|x|PENDING|0|0||r",
                                        "n|7_[0-3]|PENDING|0|0||r"};
    SlurmRow row;

    for (guint i = 0; i < G_N_ELEMENTS(lines); i++) {
        g_autofree char *line = g_strdup(lines[i]);
        ck_assert(!slurm_parse_row(line, &row));
    }
}
END_TEST

START_TEST(limits_on_one_job_are_hopeless)
{
    g_auto(EngineStatus) one = judge("t|1|PENDING|0|N/A||QOSMaxMemoryPerJob", "", "");
    g_auto(EngineStatus) many = judge("t|1|PENDING|0|N/A||QOSMaxJobsPerUserLimit", "", "");

    ck_assert(one.is_hopeless);
    ck_assert(!many.is_hopeless);
}
END_TEST

START_TEST(only_a_sure_failure_is_submitted_again)
{
    ck_assert_int_eq(slurm_judge_failure("Unable to contact slurm controller (connect failure)"),
                     EAGAIN);
    ck_assert_int_eq(slurm_judge_failure("Invalid job array specification"), E2BIG);
    ck_assert_int_eq(slurm_judge_failure("QOSMaxSubmitJobPerUserLimit\nJob violates"), EDQUOT);
    ck_assert_int_eq(slurm_judge_failure("Unable to connect to database"), EAGAIN);
    ck_assert_int_eq(slurm_judge_failure("I/O error writing script/environment to file"), EAGAIN);
    ck_assert_int_eq(slurm_judge_failure("Unspecified error"), EBUSY);
    ck_assert_int_eq(slurm_judge_failure("Socket timed out on send/recv operation"), EIO);
    ck_assert_int_eq(slurm_judge_failure("Unable to contact slurm controller (receive failure)"),
                     EIO);
    ck_assert_int_eq(slurm_judge_failure("sbatch ended with signal 9"), EIO);
    ck_assert_int_eq(slurm_judge_failure("Requested node configuration is not available"), EINVAL);
}
END_TEST

static const struct {
    const char *ad;
    const char *expected; /* among the options, or in the refusal */
    bool is_refused;
} requests[] = {
    {"[]", "--cpus-per-task=2\n--mem=300M\n--gres=gpu:1\n", false},
    {"[RequiresWholeMachine = true]", "--exclusive\n--mem=0\n", false},
    {"[AllowedExecuteDuration = 90]", "--time=2\n", false},
    {"[Partition = \"a b;$(c)\"]", "--partition=a b;$(c)\n", false},
    {"[SbatchOptions = \"--mem-bind=local '--comment=a b'\"]", "--mem-bind=local\n--comment=a b\n",
     false},
    {"[Account = \"a\\n--wrap=x\"]", "control character", true},
    {"[SbatchOptions = \"-W\"]", "not --NAME=VALUE", true},
    {"[SbatchOptions = \"--job=x\"]", "--job-name", true},
    {"[TransferInput = \"file:///a, https://b/c\"]", "has a URL", true},
};

START_TEST(requests_become_options)
{
    g_autoptr(Ad) ad = NULL;
    g_autoptr(GError) error = NULL;
    g_autoptr(GString) options = g_string_new(NULL);

    ck_assert_int_eq(ad_parse(requests[_i].ad, &ad, NULL), 0);
    slurm_describe(&(EngineJob){.ad = ad, .memory_mib = 300, .cpus = 2, .gpus = 1}, NULL, options,
                   &error);
    ck_assert_int_eq(error != NULL, requests[_i].is_refused);
    ck_assert_ptr_nonnull(strstr(error ? error->message : options->str, requests[_i].expected));
}
END_TEST

START_TEST(a_job_needs_no_image)
{
    g_autoptr(Ad) ad = ad_new(NULL);

    if (_i)
        ad_set_string(ad, "DockerImage", "debian");

    g_autofree char *text = slurm_job_file(&(EngineJob){.ad = ad,
                                                        .argv = (const char *[]){"true", NULL},
                                                        .environment = (const char *[]){NULL},
                                                        .directory = "/",
                                                        .out = "/out",
                                                        .err = "/err"});
    ck_assert_ptr_nonnull(strstr(text, _i ? "image_name='docker://debian'\n" : "image_name=''\n"));
}
END_TEST

void unit_tests(TCase *tests)
{
    tcase_add_loop_test(tests, a_job_needs_no_image, 0, 2);
    tcase_add_loop_test(tests, live_jobs_of_each_version, 0, G_N_ELEMENTS(versions));
    tcase_add_loop_test(tests, ended_jobs_of_each_version, 0, G_N_ELEMENTS(versions));
    tcase_add_loop_test(tests, nodes_of_each_version, 0, G_N_ELEMENTS(versions));
    tcase_add_loop_test(tests, endings_are_told_apart, 0, G_N_ELEMENTS(endings));
    tcase_add_loop_test(tests, requests_become_options, 0, G_N_ELEMENTS(requests));
    tcase_add_loop_test(tests, a_job_that_slurm_moved_is_followed_by_its_log, 0,
                        G_N_ELEMENTS(moves));
    tcase_add_test(tests, usage_leaves_out_files);
    tcase_add_test(tests, a_log_may_be_cut_anywhere);
    tcase_add_test(tests, other_lines_are_no_rows);
    tcase_add_test(tests, limits_on_one_job_are_hopeless);
    tcase_add_test(tests, only_a_sure_failure_is_submitted_again);
}
