/* Picks the request that would have cost least over the recent peaks, among those that few jobs
 * outgrow. It assumes nothing about their distribution. docs/learning.md has the method. */
#include "sched/learn/peaks.h"

#include <stdlib.h>

#include "conf/decimal.h"
#include "sched/learn/estimator.h"

/* Below this a request saves nothing, and the noise in measuring would make jobs grow. */
#define REQUEST_LEAST_MIB 16
#define PEAK_LEAST_MIB 8
#define GROWING_PERCENT 8
/* Growing may mean a pause or a restart, so it is charged this share of the job's peak. */
#define GROWING_COST 0.1
/* The margin after one run. It shrinks as runs add up. */
#define FIRST_MARGIN 0.2
#define HEADROOM_UNIT 10000
#define HEADROOM_STEP 100
/* So many peaks in a row, clearly apart from the rest, mean that the command has changed. */
#define RISEN_RUN 3
#define FALLEN_RUN 12

gint64 estimator_grown(gint64 provisioned_mib, gint64 used_mib)
{
    gint64 geometric = provisioned_mib + (provisioned_mib + 1) / 2;

    return MAX(MAX(geometric, used_mib + used_mib / 4 + 1), REQUEST_LEAST_MIB);
}

static int compare_falling(const void *a, const void *b)
{
    guint32 first = *(const guint32 *)a, second = *(const guint32 *)b;

    return (first < second) - (first > second);
}

static void sort_falling(const guint32 *mib, guint count, guint32 *sorted)
{
    memcpy(sorted, mib, count * sizeof *mib);
    qsort(sorted, count, sizeof *sorted, compare_falling);
}

static double cost_of_request(const Peaks *peaks, gint64 request_mib)
{
    double cost = 0;

    for (guint i = 0; i < peaks->count; i++) {
        gint64 size = request_mib;
        while (size < peaks->mib[i])
            size = estimator_grown(size, size);
        cost += (double)size + (size > request_mib ? GROWING_COST * peaks->mib[i] : 0);
    }
    return cost;
}

static gint64 choose_request(const Peaks *peaks)
{
    guint32 sorted[PEAKS_MAX];
    /* A new peak beats the k-th largest of n with a chance of k in n + 1. */
    guint candidates = (peaks->count + 1) * GROWING_PERCENT / 100;

    sort_falling(peaks->mib, peaks->count, sorted);
    double request = sorted[0], least_cost = cost_of_request(peaks, sorted[0]);
    for (guint k = 1; k < candidates; k++) {
        double cost = cost_of_request(peaks, sorted[k]);
        if (cost < least_cost) {
            least_cost = cost;
            request = sorted[k];
        }
    }

    /* With too few peaks even the largest is beaten often, the more so the wider they lie. */
    if (candidates == 0)
        request +=
            (request * FIRST_MARGIN + (request - sorted[peaks->count - 1]) / 2) / peaks->count;
    request += request * peaks->headroom / HEADROOM_UNIT;
    return MAX((gint64)request + 1, REQUEST_LEAST_MIB);
}

static void keep_newest(Peaks *peaks, guint count)
{
    memmove(peaks->mib, peaks->mib + peaks->count - count, count * sizeof *peaks->mib);
    peaks->count = count;
}

static void forget_before_change(Peaks *peaks)
{
    guint32 sorted[PEAKS_MAX];
    guint risen = 0, fallen = 0;

    if (peaks->count <= FALLEN_RUN)
        return;
    sort_falling(peaks->mib, peaks->count, sorted);
    guint32 usual = sorted[peaks->count / 2], high = sorted[RISEN_RUN];
    for (guint age = 0; age < FALLEN_RUN; age++) {
        guint32 peak = peaks->mib[peaks->count - 1 - age];
        risen += age < RISEN_RUN && peak > high * (1 + FIRST_MARGIN);
        fallen += peak * (1 + FIRST_MARGIN) < usual;
    }
    if (risen == RISEN_RUN)
        keep_newest(peaks, RISEN_RUN);
    else if (fallen == FALLEN_RUN)
        keep_newest(peaks, FALLEN_RUN);
}

/* The steps up and down balance when GROWING_PERCENT of jobs grow, so a trend is followed. */
static void adjust_headroom(Peaks *peaks, bool outgrown)
{
    guint32 down = HEADROOM_STEP * GROWING_PERCENT / 100;

    if (outgrown)
        peaks->headroom = MIN(peaks->headroom + HEADROOM_STEP - down, HEADROOM_UNIT);
    else
        peaks->headroom -= MIN(peaks->headroom, down);
}

bool peaks_add(Peaks *peaks, gint64 peak_mib)
{
    Peaks before = *peaks;

    if (peaks->count > 0)
        adjust_headroom(peaks, peak_mib > peaks->request_mib);
    if (peaks->count == PEAKS_MAX)
        keep_newest(peaks, PEAKS_MAX - 1);
    peaks->mib[peaks->count++] = (guint32)CLAMP(peak_mib, PEAK_LEAST_MIB, G_MAXINT32);
    if (memcmp(&before, peaks, sizeof before) == 0)
        return false;
    forget_before_change(peaks);
    peaks->request_mib = choose_request(peaks);
    return true;
}

char *peaks_encode(const Peaks *peaks)
{
    GString *text = g_string_sized_new(PEAKS_MAX * sizeof " 256");

    decimal_append(text, peaks->headroom);
    for (guint i = 0; i < peaks->count; i++)
        decimal_append(g_string_append_c(text, ' '), peaks->mib[i]);
    return g_string_free(text, FALSE);
}

bool peaks_decode(const char *text, Peaks *peaks)
{
    g_auto(GStrv) words = g_strsplit(text, " ", PEAKS_MAX + 1);
    guint64 number = 0;

    if (!words[0] || !words[1] ||
        !g_ascii_string_to_unsigned(words[0], 10, 0, HEADROOM_UNIT, &number, NULL))
        return false;
    *peaks = (Peaks){.headroom = (guint32)number};
    for (char **word = words + 1; *word; word++) {
        if (!g_ascii_string_to_unsigned(*word, 10, 1, G_MAXINT32, &number, NULL))
            return false;
        peaks->mib[peaks->count++] = (guint32)number;
    }
    peaks->request_mib = choose_request(peaks);
    return true;
}
