#include "sched/match/pause.h"

#include "conf/datetime.h"
#include "conf/runline.h"
#include "conf/text.h"
#include "sched/core/edit.h"
#include "sched/core/runtime.h"
#include "sched/core/settings.h"
#include "sched/core/transaction.h"
#include "sched/match/claim.h"
#include "sched/match/machine.h"

#define SETTING_FROM "pause.from"
#define SETTING_IS_AHEAD "pause.ahead" /* it was set for a later time */
#define SETTING_REASON "pause.reason"
#define REASON_MAX 1000

Pause queue_pause(const Sched *sched)
{
    gint64 from_s = settings_number(sched, SETTING_FROM, -1);

    if (from_s < 0)
        return (Pause){.reason = ""};
    return (Pause){true, !settings_text(sched, SETTING_IS_AHEAD) || from_s <= sched_date_s(sched),
                   from_s, settings_text(sched, SETTING_REASON) ?: ""};
}

static bool starts_with_word(const char *line, const char *word)
{
    const char *rest = line + strlen(word);

    return g_ascii_strncasecmp(line, word, strlen(word)) == 0 && (!*rest || text_blank_at(rest));
}

bool pause_is_order(const char *line)
{
    line = text_after_blanks(line);
    return g_ascii_strcasecmp(line, "pause") == 0 || g_ascii_strcasecmp(line, "resume") == 0 ||
           starts_with_word(line, "drain");
}

/* A time is one word, which may be in quotes, or two: a day and a time of day. */
static int take_time(const char **cursor, gint64 now_s, gint64 *from_s, GError **error)
{
    g_autofree char *first = NULL, *second = NULL;
    int result = shell_word_next(cursor, &first, error);
    const char *further = *cursor;

    if (result < 0)
        return result;
    if (first && shell_word_next(&further, &second, NULL) == 0 && second) {
        g_autofree char *both = g_strconcat(first, " ", second, NULL);
        if (datetime_parse(both, now_s, from_s, NULL) == 0) {
            *cursor = further;
            return 0;
        }
    }
    return datetime_parse(first ?: "", now_s, from_s, error);
}

static int read_drain(const char **rest, gint64 *from_s, GError **error)
{
    gint64 now_s = *from_s;
    const char *trial = *rest = text_after_blanks(*rest);
    bool is_marked = starts_with_word(trial, "from") || starts_with_word(trial, "at");

    trial += is_marked ? strcspn(trial, " \t") : 0;
    int result = take_time(&trial, now_s, from_s, is_marked ? error : NULL);
    if (result < 0 && is_marked)
        return result;
    if (result < 0)
        *from_s = now_s;
    else
        *rest = trial;
    if (strlen(*rest) > REASON_MAX)
        return refuse(error, EFBIG, "a reason is at most %d bytes", REASON_MAX);
    return 0;
}

/* Jobs that wait in a pool's queue are taken back as they are settled. */
static void follow_change(Sched *sched, bool regroup)
{
    g_autoptr(GPtrArray) holders = claim_holders(sched);

    for (guint i = 0; i < holders->len; i++)
        job_unsettle(holders->pdata[i]);
    limits_changed(sched, regroup);
    /* For those who poll `status`. */
    slot_touch(sched, ((Slot *)sched->machine->slots->pdata[0])->name);
}

int pause_order(Sched *sched, uid_t user, const char *line, GError **error)
{
    gint64 now_s = sched_date_s(sched), from_s = now_s;
    bool was_ahead = settings_text(sched, SETTING_IS_AHEAD) != NULL;
    const char *reason = "";

    line = text_after_blanks(line);
    if (!sched_is_administrator(sched, user))
        return refuse_with_cure(error, EACCES, "to stop your own jobs: hold all",
                                "only an administrator may pause, drain or resume the queue");
    if (starts_with_word(line, "drain")) {
        reason = line + strlen("drain");
        int result = read_drain(&reason, &from_s, error);
        if (result < 0)
            return result;
    }
    if (starts_with_word(line, "resume"))
        settings_put(sched, SETTING_FROM, NULL);
    else
        settings_put_number(sched, SETTING_FROM, from_s);
    settings_put(sched, SETTING_IS_AHEAD, from_s > now_s ? "yes" : NULL);
    settings_put(sched, SETTING_REASON, *reason ? reason : NULL);
    follow_change(sched, was_ahead || from_s > now_s);
    return 0;
}

static char *ask_for_less_time(const Job *job, const Take *take)
{
    g_autofree char *seconds = g_strdup_printf("%.0f", MAX(take->capacity * 0.9, 1));

    return job_echo(job, seconds, ATTR_AllowedExecuteDuration);
}

void pause_take(const Job *job, Takes **takes)
{
    const Sched *sched = job_sched(job);
    gint64 least_s = settings_text(sched, SETTING_IS_AHEAD) ? runtime_limit(job).seconds : 0;

    if (least_s > 0)
        limit_take(takes, (Take){"drain", g_strdup("seconds of run time before the drain"),
                                 (double)least_s,
                                 (double)MAX(queue_pause(sched).from_s - sched_date_s(sched), 0),
                                 true, ask_for_less_time});
}
