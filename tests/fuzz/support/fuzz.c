/* libFuzzer's entry points. Its own limits count time on the clock; these count CPU time, so
 * that a busy machine neither shortens a run nor makes an input look slow. */
#include "tests/fuzz/support/fuzz.h"

#include <sanitizer/lsan_interface.h>
#include <signal.h>
#include <time.h>

#define INPUT_SECONDS_MAX 2

static timer_t input_timer;
static volatile sig_atomic_t time_is_up;

static timer_t cpu_timer_new(int signal_number)
{
    struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = signal_number};
    timer_t timer;

    g_assert_no_errno(timer_create(CLOCK_PROCESS_CPUTIME_ID, &event, &timer));
    return timer;
}

/* 0 stops it. */
static void cpu_timer_set(timer_t timer, time_t seconds)
{
    g_assert_no_errno(
        timer_settime(timer, 0, &(struct itimerspec){.it_value = {seconds, 0}}, NULL));
}

static void report_slow_input(int signal_number G_GNUC_UNUSED)
{
    static const char message[] = "too slow: " G_STRINGIFY(INPUT_SECONDS_MAX) " s on one input\n";

    (void)!write(STDERR_FILENO, message, sizeof message - 1);
    abort();
}

static void note_time_is_up(int signal_number G_GNUC_UNUSED)
{
    time_is_up = true;
}

int LLVMFuzzerInitialize(int *argc G_GNUC_UNUSED, char ***argv G_GNUC_UNUSED)
{
    const char *seconds = g_getenv("FUZZ_SECONDS");

    sigaction(SIGPROF, &(struct sigaction){.sa_handler = note_time_is_up}, NULL);
    if (seconds)
        cpu_timer_set(cpu_timer_new(SIGPROF), g_ascii_strtoll(seconds, NULL, 10));
    sigaction(SIGXCPU, &(struct sigaction){.sa_handler = report_slow_input}, NULL);
    input_timer = cpu_timer_new(SIGXCPU);
    return 0;
}

int LLVMFuzzerTestOneInput(const guint8 *data, size_t length)
{
    char *text = g_malloc0(length + 1);

    memcpy(text, data, length);
    cpu_timer_set(input_timer, INPUT_SECONDS_MAX);
    fuzz_one(text, length);
    cpu_timer_set(input_timer, 0);
    g_free(text);
    /* libFuzzer ends in good order on SIGUSR1, but without a last look for leaks. */
    if (time_is_up) {
        __lsan_do_leak_check();
        raise(SIGUSR1);
    }
    return 0;
}

bool fuzz_refused(int result, const GError *error)
{
    if (result >= 0) {
        g_assert_no_error(error);
        return false;
    }
    g_assert_nonnull(error);
    g_assert_cmpint(error->code, ==, -result);
    g_assert_cmpstr(error->message, !=, "");
    return true;
}

void fuzz_check_expr(const Expr *expr)
{
    g_autofree char *printed = expr_text(expr);
    g_autoptr(Expr) again = NULL;
    g_autoptr(GError) error = NULL;

    g_assert_null(strchr(printed, '\n'));
    expr_parse(printed, &again, &error);
    g_assert_no_error(error);

    g_autofree char *printed_again = expr_text(again);
    g_assert_cmpstr(printed, ==, printed_again);
    g_assert_true(expr_equal(expr, again));
}

static void check_attribute(const char *name, Expr *expr, void *again)
{
    g_assert_true(expr_equal(expr, ad_get_own(again, name)));
}

void fuzz_check_ad(const Ad *ad)
{
    g_autoptr(GString) printed = g_string_new(NULL);
    g_autoptr(Ad) again = NULL;
    g_autoptr(GError) error = NULL;

    ad_print(ad, printed);
    g_assert_null(strchr(printed->str, '\n'));
    ad_parse(printed->str, &again, &error);
    g_assert_no_error(error);
    g_assert_cmpuint(ad_own_count(ad), ==, ad_own_count(again));
    ad_each_own(ad, check_attribute, again);
}
