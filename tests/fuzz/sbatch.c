/* The input is a batch script, and after a form feed sbatch's words, a line each. It is read whole
 * and in pieces, and must give the same jobs both times. */
#include "conf/arguments.h"
#include "conf/slurm/values.h"
#include "conf/submit/submit.h"
#include "tests/fuzz/support/fuzz.h"

#define JOBS_READ_MAX 3
#define PIECE_BYTES 7

static void record_job(const SubmitJob *job, GString *outcome)
{
    g_autofree char *number =
        g_strdup_printf("%" G_GUINT64_FORMAT, slurm_job_number(job_id_make(1, job->proc), true));
    g_auto(GStrv) words = NULL;
    bool is_task;
    JobId id;

    g_assert_true(slurm_id_parse(number, &id, &is_task) && id == job_id_make(1, job->proc));
    g_assert_cmpint(arguments_split(ad_string(job->ad, "Arguments"), &words, NULL), ==, 0);
    g_assert_cmpint(ad_int(job->ad, "RequestCpus", 0), >, 0);
    g_assert_cmpint(ad_int(job->ad, "RequestMemory", 1), >, 0);
    g_assert_true(*ad_string(job->ad, "Iwd") == '/');
    for (const Ad *ad = job->ad; ad; ad = ad_parent(ad))
        fuzz_check_ad(ad);
    ad_print_long(job->ad, outcome);
    for (const char *const *entry = job->environment; *entry; entry++) {
        g_assert_true(**entry != '=' && strchr(*entry, '='));
        g_string_append_printf(outcome, "env %s\n", *entry);
    }
}

/* NULL for a refusal, whose cause may be another when it comes before the end. */
static char *outcome_of(const SubmitSetup *setup, const char *text, gsize length, gsize piece)
{
    g_autoptr(SubmitReader) reader = submit_reader_new(setup);
    g_autoptr(GString) outcome = g_string_new(NULL);
    g_autoptr(GError) error = NULL;
    SubmitJob job;
    int result = 0;

    for (gsize at = 0; at < length && result == 0; at += piece) {
        submit_reader_feed(reader, text + at, MIN(piece, length - at));
        result = submit_reader_next(reader, &job, &error);
        g_assert_cmpint(result, <=, 0);
    }
    submit_reader_end(reader);
    for (int i = 0; i < JOBS_READ_MAX && result >= 0; i++)
        if ((result = submit_reader_next(reader, &job, &error)) > 0)
            record_job(&job, outcome);
    return fuzz_refused(result, error) ? NULL : g_strdup(outcome->str);
}

void fuzz_one(const char *text, gsize length)
{
    const char *feed = memchr(text, '\f', length);
    g_autofree char *line = g_strconcat("sbatch", feed ? "\n" : "", feed ? feed + 1 : "", NULL);
    g_auto(GStrv) words = g_strsplit(line, "\n", -1);
    gsize bytes = feed ? (gsize)(feed - text) : length;
    const SubmitSetup setup = {
        .cluster = 1,
        .directory = "/work",
        .environment = (const char *[]){"PATH=/bin", "SBATCH_ACCOUNT=lab", "SLURM_NTASKS=9", NULL},
        .now = FUZZ_NOW,
        .sbatch = (const char *const *)words,
        .user = "user",
        .site = {.engine = length % 2 ? POOL_SLURM : POOL_NONE},
    };
    g_autofree char *whole = outcome_of(&setup, text, bytes, MAX(bytes, 1));
    g_autofree char *in_pieces = outcome_of(&setup, text, bytes, PIECE_BYTES);

    g_assert_cmpstr(whole, ==, in_pieces);
}
