/* The input is a submit description and the files that it names. It is read whole and in pieces,
 * and must give the same jobs, and the same refusal, both times. */
#include "conf/arguments.h"
#include "tests/fuzz/support/files.h"
#include "tests/fuzz/support/fuzz.h"

/* `queue 2000000` is slow by right. */
#define JOBS_READ_MAX 6
#define PIECE_MAX 13

typedef struct {
    SubmitReader *reader;
    GString *outcome;
    char **environment; /* of the job before */
    guint jobs;
    bool checks_jobs;
} Reading;

static void check_job(const Reading *reading, const SubmitJob *job)
{
    const char *arguments = ad_string(job->ad, "Arguments");
    g_auto(GStrv) words = NULL;

    g_assert_cmpuint(job->proc, ==, reading->jobs);
    g_assert_nonnull(ad_get(job->ad, "Cmd"));
    g_assert_nonnull(ad_get(job->ad, "Iwd"));
    if (arguments)
        g_assert_cmpint(arguments_split(arguments, &words, NULL), ==, 0);
    for (const char *const *entry = job->environment; *entry; entry++)
        g_assert_true(**entry != '=' && strchr(*entry, '='));
    if (job->same_environment)
        g_assert_cmpstrv(job->environment, reading->environment);
    for (const Ad *ad = job->ad; ad; ad = ad_parent(ad))
        fuzz_check_ad(ad);
}

static void copy_attribute(const char *name, Expr *expr, void *ad)
{
    /* Whether a macro looks unused depends on how much text has come. */
    if (g_ascii_strcasecmp(name, "SubmitWarnings") != 0)
        ad_set(ad, name, expr_ref(expr));
}

static void record_job(Reading *reading, const SubmitJob *job)
{
    g_autoptr(Ad) compared = ad_new(NULL);

    if (reading->checks_jobs)
        check_job(reading, job);
    ad_each(job->ad, copy_attribute, compared);
    ad_print_long(compared, reading->outcome);
    for (const char *const *entry = job->environment; *entry; entry++)
        g_string_append_printf(reading->outcome, "env %s\n", *entry);
    g_strfreev(reading->environment);
    reading->environment = g_strdupv((char **)job->environment);
}

/* Whether the reader wants more text. */
static bool take_jobs(Reading *reading)
{
    for (; reading->jobs < JOBS_READ_MAX; reading->jobs++) {
        g_autoptr(GError) error = NULL;
        SubmitJob job;
        int result = submit_reader_next(reading->reader, &job, &error);

        if (fuzz_refused(result, error)) {
            g_assert_cmpint(submit_reader_next(reading->reader, &job, NULL), ==, result);
            g_string_append_printf(reading->outcome, "%d %s", result, error->message);
        }
        if (result <= 0)
            return result == 0;
        record_job(reading, &job);
    }
    return false;
}

static char *outcome_of(const GString *input, bool whole)
{
    SubmitSetup setup = {
        .cluster = 7,
        .directory = "/home/ann",
        .file_name = "job.sub",
        .environment = (const char *[]){"HOME=/home/ann", "PATH=/bin", "EMPTY=", NULL},
        .now = FUZZ_NOW,
        .files = fuzz_files(input),
    };
    g_autoptr(SubmitReader) reader = submit_reader_new(&setup);
    Reading reading = {reader, g_string_new(NULL), .checks_jobs = whole};
    gsize length = fuzz_first_length(input);
    bool wants_more = true;

    g_random_set_seed(1);
    for (gsize at = 0, piece; wants_more && at < length; at += piece) {
        piece = whole ? length : MIN(length - at, 1 + (guchar)input->str[at] % PIECE_MAX);
        submit_reader_feed(reader, input->str + at, piece);
        wants_more = whole || take_jobs(&reading);
    }
    if (wants_more) {
        submit_reader_end(reader);
        take_jobs(&reading);
    }
    g_strfreev(reading.environment);
    return g_string_free(reading.outcome, FALSE);
}

void fuzz_one(const char *text, gsize length)
{
    g_autoptr(GString) input = g_string_new_len(text, (gssize)length);
    g_autofree char *whole = outcome_of(input, true);
    g_autofree char *in_pieces = outcome_of(input, false);

    g_assert_cmpstr(whole, ==, in_pieces);
    submit_text_ends_in_queue(text, length);
}
