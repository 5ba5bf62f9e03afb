/* Keeps a history of peaks for each owner and each way in which commands are alike, and answers
 * from the closest one there is. */
#include "sched/learn/estimator.h"

#include "conf/decimal.h"
#include "sched/learn/command_key.h"
#include "sched/learn/peaks.h"

/* For each level, so that a flood of one-off commands cannot push out what programs need. */
#define HISTORIES_MAX 8192
#define DIGEST_LENGTH 20

/* "LEVEL:UID:DIGEST". The digest bounds its length, and keeps commands out of the record. */
typedef struct {
    char text[40];
} HistoryKey;

typedef struct {
    HistoryKey key;
    GList link;
    Peaks peaks;
    guint used_share; /* in its record after the peaks and a slash, unless it is 0 */
} History;

/* The last key of a level: most jobs are like the one before. */
typedef struct {
    uid_t owner;
    GString *text;
    HistoryKey key;
} Recent;

struct Estimator {
    Recent recent[KEY_LEVELS];
    GChecksum *checksum;
    GHashTable *histories;
    GQueue by_age[KEY_LEVELS]; /* the longest unobserved first */
    EstimatorSave save;
    void *data;
};

Estimator *estimator_new(EstimatorSave save, void *data)
{
    Estimator *estimator = g_new0(Estimator, 1);

    estimator->histories = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free);
    estimator->checksum = g_checksum_new(G_CHECKSUM_MD5);
    for (KeyLevel level = 0; level < KEY_LEVELS; level++)
        estimator->recent[level].text = g_string_new(NULL);
    estimator->save = save;
    estimator->data = data;
    return estimator;
}

void estimator_free(Estimator *estimator)
{
    if (!estimator)
        return;
    g_hash_table_unref(estimator->histories);
    g_checksum_free(estimator->checksum);
    for (KeyLevel level = 0; level < KEY_LEVELS; level++)
        g_string_free(estimator->recent[level].text, TRUE);
    g_free(estimator);
}

/* It lasts until the next call. */
static const char *history_key(Estimator *estimator, uid_t owner, const CommandKeys *keys,
                               KeyLevel level)
{
    const GString *text = keys->text[level];
    Recent *recent = &estimator->recent[level];
    char *at = recent->key.text;

    if (*at && recent->owner == owner && g_string_equal(recent->text, text))
        return at;
    recent->owner = owner;
    g_string_assign(recent->text, text->str);
    g_checksum_reset(estimator->checksum);
    g_checksum_update(estimator->checksum, (const guchar *)text->str, (gssize)text->len);

    *(at = decimal_write(at, level)) = ':';
    *(at = decimal_write(at + 1, owner)) = ':';
    g_strlcpy(at + 1, g_checksum_get_string(estimator->checksum), DIGEST_LENGTH + 1);
    return recent->key.text;
}

static void drop_oldest(Estimator *estimator, GQueue *by_age)
{
    History *oldest = g_queue_pop_head_link(by_age)->data;

    if (estimator->save)
        estimator->save(oldest->key.text, NULL, estimator->data);
    g_hash_table_remove(estimator->histories, oldest->key.text);
}

/* Finds or adds it, and makes it the newest. */
static History *touch_history(Estimator *estimator, const char *key, KeyLevel level)
{
    History *history = g_hash_table_lookup(estimator->histories, key);
    GQueue *by_age = &estimator->by_age[level];

    if (history) {
        g_queue_unlink(by_age, &history->link);
    } else {
        if (by_age->length == HISTORIES_MAX)
            drop_oldest(estimator, by_age);
        history = g_new0(History, 1);
        history->link.data = history;
        g_strlcpy(history->key.text, key, sizeof history->key.text);
        g_hash_table_insert(estimator->histories, history->key.text, history);
    }
    g_queue_push_tail_link(by_age, &history->link);
    return history;
}

void estimator_restore(Estimator *estimator, const char *key, const char *record)
{
    int level = g_ascii_digit_value(*key);
    g_auto(GStrv) parts = g_strsplit(record, "/", 2);
    guint64 share = 0;
    Peaks peaks;

    if (level < 0 || level >= KEY_LEVELS || strlen(key) >= sizeof(HistoryKey) || !parts[0] ||
        !peaks_decode(parts[0], &peaks) ||
        (parts[1] && !g_ascii_string_to_unsigned(parts[1], 10, 1, 1000, &share, NULL)))
        return;

    History *history = touch_history(estimator, key, (KeyLevel)level);
    history->peaks = peaks;
    history->used_share = (guint)share;
}

static const History *closest_history(Estimator *estimator, uid_t owner, const char *command)
{
    g_auto(CommandKeys) keys;
    const History *history = NULL;

    command_keys_of(command, &keys);
    for (KeyLevel level = 0; !history && level < KEY_LEVELS; level++)
        history =
            g_hash_table_lookup(estimator->histories, history_key(estimator, owner, &keys, level));
    return history;
}

gint64 estimator_predict(Estimator *estimator, uid_t owner, const char *command)
{
    const History *history = closest_history(estimator, owner, command);

    return history ? history->peaks.request_mib : 0;
}

guint estimator_used_share(Estimator *estimator, uid_t owner, const char *command)
{
    const History *history = closest_history(estimator, owner, command);

    return history ? history->used_share : 0;
}

static void save_history(const Estimator *estimator, const History *history)
{
    if (!estimator->save)
        return;

    g_autofree char *peaks = peaks_encode(&history->peaks);
    g_autofree char *with_share =
        history->used_share ? g_strdup_printf("%s/%u", peaks, history->used_share) : NULL;
    estimator->save(history->key.text, with_share ?: peaks, estimator->data);
}

void estimator_observe(Estimator *estimator, uid_t owner, const char *command, gint64 peak_mib)
{
    g_auto(CommandKeys) keys;

    command_keys_of(command, &keys);
    for (KeyLevel level = 0; level < KEY_LEVELS; level++) {
        History *history =
            touch_history(estimator, history_key(estimator, owner, &keys, level), level);
        if (peaks_add(&history->peaks, peak_mib))
            save_history(estimator, history);
    }
}

void estimator_observe_share(Estimator *estimator, uid_t owner, const char *command, guint share)
{
    g_auto(CommandKeys) keys;

    command_keys_of(command, &keys);
    for (KeyLevel level = 0; level < KEY_LEVELS; level++) {
        History *history =
            g_hash_table_lookup(estimator->histories, history_key(estimator, owner, &keys, level));
        if (!history)
            continue;

        /* A moving average, in which the latest run counts for a quarter. */
        guint average = (3 * (history->used_share ?: share) + share + 2) / 4;
        if (average != history->used_share) {
            history->used_share = average;
            save_history(estimator, history);
        }
    }
}
