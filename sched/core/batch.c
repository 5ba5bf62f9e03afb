#include "sched/core/batch.h"

#include "conf/text.h"
#include "sched/core/edit.h"
#include "sched/core/index.h"
#include "sched/core/settings.h"
#include "sched/core/transaction.h"
#include "sched/core/value.h"

/* Each comes before a batch's key. */
#define SETTING_LIMIT "batch.limit:"
#define SETTING_DEPARTED                                                                           \
    "batch.departed:" /* its lowest id, and a tally of those that have left                        \
                       */

#define LABEL_BYTES_MAX 200

struct Batches {
    GHashTable *by_key;
    GHashTable *by_label;
    GHashTable *by_serial;
    GHashTable *changed; /* Batch, since the last announcement */
    guint last_serial;
    bool are_limited;
};

static void batch_free(void *data)
{
    Batch *batch = data;

    g_free(batch->key);
    g_free(batch->name);
    g_free(batch->label);
    g_free(batch);
}

void batches_init(Sched *sched)
{
    sched->batches = g_new(Batches, 1);
    *sched->batches =
        (Batches){g_hash_table_new_full(g_str_hash, g_str_equal, NULL, batch_free),
                  g_hash_table_new(g_str_hash, g_str_equal), g_hash_table_new(NULL, NULL),
                  .changed = g_hash_table_new(NULL, NULL)};
}

void batches_clear(Sched *sched)
{
    g_hash_table_unref(sched->batches->changed);
    g_hash_table_unref(sched->batches->by_serial);
    g_hash_table_unref(sched->batches->by_label);
    g_hash_table_unref(sched->batches->by_key);
    g_free(sched->batches);
}

static const char *name_in(const Ad *ad)
{
    const char *name = ad_string(ad, ATTR_JobBatchName);

    return name && *name ? name : NULL;
}

static char *key_for(uid_t owner, const char *name, JobId id)
{
    return name ? g_strdup_printf("%u:%s", owner, name) : g_strdup_printf("%u", job_id_cluster(id));
}

char *batch_key_of(const Job *job)
{
    return key_for(job->owner->uid, name_in(job->ad), job->id);
}

static Batch *find(const Sched *sched, uid_t owner, const char *name, JobId id)
{
    GHashTable *by_key = sched->batches->by_key;
    g_autofree char *key = g_hash_table_size(by_key) > 0 ? key_for(owner, name, id) : NULL;

    return key ? g_hash_table_lookup(by_key, key) : NULL;
}

Batch *batch_of(const Job *job)
{
    return find(job_sched(job), job->owner->uid, name_in(job->ad), job->id);
}

/* As one file name, which is not hidden and not a cluster's number. */
static GString *escaped(const char *name)
{
    GString *label = g_string_new(NULL);
    bool is_odd = *name == '.' || !name[strspn(name, G_CSET_DIGITS)];
    const char *at = name;

    while (*at && label->len < LABEL_BYTES_MAX) {
        gunichar letter = g_utf8_get_char_validated(at, -1);
        if (g_unichar_validate(letter) && text_is_shown_raw(letter) && !strchr("/%@", *at) &&
            !(is_odd && at == name)) {
            g_string_append_unichar(label, letter);
            at = g_utf8_next_char(at);
        } else {
            g_string_append_printf(label, "%%%02X", (guchar)*at++);
        }
    }

    g_autofree char *sum = *at ? g_compute_checksum_for_string(G_CHECKSUM_SHA256, name, -1) : NULL;
    if (sum)
        g_string_append_printf(label, "%%%%%.12s", sum);
    return label;
}

static char *label_for(const Owner *owner, const char *name)
{
    GString *label = escaped(name);

    if (owner->uid != owner->sched->daemon_owner)
        g_string_append_printf(label, "@%.32s", owner->name);
    return g_string_free(label, FALSE);
}

static char *setting_of(const char *prefix, const char *key)
{
    return g_strconcat(prefix, key, NULL);
}

static BatchTally read_departed(const Sched *sched, const char *key, JobId *first)
{
    g_autofree char *setting = setting_of(SETTING_DEPARTED, key);
    char *at = (char *)settings_text(sched, setting);
    BatchTally tally = {0};

    if (!at)
        return tally;

    JobId lowest = g_ascii_strtoull(at, &at, 10);
    *first = MIN(*first, lowest);
    tally.counts[JOB_COMPLETED] = (guint)g_ascii_strtoull(at, &at, 10);
    tally.counts[JOB_FAILED] = (guint)g_ascii_strtoull(at, &at, 10);
    tally.counts[JOB_REMOVED] = (guint)g_ascii_strtoull(at, &at, 10);
    tally.timed = (guint)g_ascii_strtoull(at, &at, 10);
    tally.seconds = g_ascii_strtod(at, &at) / 1000;
    return tally;
}

BatchTally batch_departed(const Batch *batch)
{
    return read_departed(batch->owner->sched, batch->key, &(JobId){0});
}

static Batch *batch_new(const Job *job)
{
    Batches *batches = job_sched(job)->batches;
    const char *name = name_in(job->ad);
    Batch *batch = g_new(Batch, 1);

    *batch = (Batch){batch_key_of(job), g_strdup(name), .owner = job->owner,
                     .serial = ++batches->last_serial, .first = job->id};
    batch->label = name ? label_for(job->owner, name) : g_strdup(batch->key);
    read_departed(job_sched(job), batch->key, &batch->first);
    g_hash_table_insert(batches->by_key, batch->key, batch);
    g_hash_table_insert(batches->by_label, batch->label, batch);
    g_hash_table_insert(batches->by_serial, GUINT_TO_POINTER(batch->serial), batch);
    g_hash_table_add(batches->changed, batch);
    return batch;
}

static Batch *take_in(const Job *job)
{
    Batch *batch = batch_of(job) ?: batch_new(job);

    batch->first = MIN(batch->first, job->id);
    batch->last = MAX(batch->last, job->id);
    return batch;
}

void batch_reindex(const Job *job)
{
    if (job->before && !job->dropped && name_in(job->ad))
        take_in(job);
}

static bool belongs_to_one(const Job *job)
{
    return job->is_in_batch || job_id_proc(job->id) > 0 || name_in(job->ad) ||
           job_expr(job, ATTR_ArrayTask) || job_expr(job, ATTR_MaxRunning) ||
           queue_find(job_sched(job), job->id + 1);
}

static void add_to_tally(BatchTally *tally, JobState state, const Ad *ad, int sign)
{
    tally->counts[state] += (guint)sign;
    if (state != JOB_COMPLETED && state != JOB_FAILED)
        return;
    tally->timed += (guint)sign;
    tally->seconds += sign * ad_real(ad, ATTR_LastRemoteWallClockTime, 0);
}

static void count(Batch *batch, bool is_listed, JobState state, const Ad *ad, int sign)
{
    batch->members += (guint)sign;
    if (is_listed)
        add_to_tally(&batch->listed, state, ad, sign);
}

/* A lone job that has lost its JobBatchName is in no batch again. */
static Batch *count_in(Job *job)
{
    job->is_in_batch = job->is_in_batch && batch_of(job);
    job->is_in_batch = !job->dropped && belongs_to_one(job);

    Batch *batch = job->is_in_batch ? take_in(job) : NULL;
    if (batch)
        count(batch, job->listed, job->state, job->ad, 1);
    return batch;
}

BatchMove batch_count(Job *job)
{
    const Snapshot *before = job->before;
    Sched *sched = job_sched(job);
    Batch *old =
        job->is_in_batch ? find(sched, job->owner->uid, name_in(before->ad), job->id) : NULL;
    Batch *batch = count_in(job);
    bool is_news = old != batch || before->state != job->state || before->listed != job->listed ||
                   before->logged;

    if (old)
        count(old, before->listed, before->state, before->ad, -1);
    if (old && is_news)
        g_hash_table_add(sched->batches->changed, old);
    if (batch && is_news)
        g_hash_table_add(sched->batches->changed, batch);
    return (BatchMove){old ? old->serial : 0, batch ? batch->serial : 0};
}

void batch_note_drop(const Job *job)
{
    const Batch *batch = job->is_in_batch && job->state != JOB_DRAFT ? batch_of(job) : NULL;

    if (!batch)
        return;

    BatchTally tally = batch_departed(batch);
    add_to_tally(&tally, job->state, job->ad, 1);

    g_autofree char *setting = setting_of(SETTING_DEPARTED, batch->key);
    g_autofree char *text = g_strdup_printf(
        "%" G_GUINT64_FORMAT " %u %u %u %u %.0f", batch->first, tally.counts[JOB_COMPLETED],
        tally.counts[JOB_FAILED], tally.counts[JOB_REMOVED], tally.timed, tally.seconds * 1000);
    settings_put(job_sched(job), setting, text);
}

static void forget_settings(Sched *sched, const char *key)
{
    g_autofree char *limit = setting_of(SETTING_LIMIT, key);
    g_autofree char *departed = setting_of(SETTING_DEPARTED, key);

    settings_put(sched, limit, NULL);
    settings_put(sched, departed, NULL);
}

static gboolean announce(gpointer key, gpointer value G_GNUC_UNUSED, gpointer data)
{
    Sched *sched = data;
    Batch *batch = key;
    guint listed = 0;

    for (JobState state = 0; state < JOB_STATE_COUNT; state++)
        listed += batch->listed.counts[state];

    bool is_news = listed > 0 || batch->is_announced;
    SlotChange change = !listed ? SLOT_DELETED : batch->is_announced ? SLOT_CHANGED : SLOT_CREATED;
    batch->is_announced = listed > 0;
    for (guint i = 0; is_news && i < sched->transaction->observers->len; i++) {
        const Observer *observer = &g_array_index(sched->transaction->observers, Observer, i);
        if (observer->calls->batch_changed)
            observer->calls->batch_changed(observer->data, batch->label, change);
    }
    if (batch->members == 0) {
        forget_settings(sched, batch->key);
        g_hash_table_remove(sched->batches->by_serial, GUINT_TO_POINTER(batch->serial));
        g_hash_table_remove(sched->batches->by_label, batch->label);
        g_hash_table_remove(sched->batches->by_key, batch->key);
    }
    return TRUE;
}

void batches_announce(Sched *sched)
{
    if (batches_have_news(sched))
        g_hash_table_foreach_remove(sched->batches->changed, announce, sched);
}

bool batches_have_news(const Sched *sched)
{
    return g_hash_table_size(sched->batches->changed) > 0;
}

void batches_count_loaded(Sched *sched)
{
    g_autoptr(GPtrArray) settings = settings_under(sched, "batch.");
    g_autoptr(GPtrArray) limits = settings_under(sched, SETTING_LIMIT);

    sched->batches->are_limited = limits->len > 0;
    for (Job *job = index_next(sched, JOB_ID_NONE); job; job = index_next(sched, job->id))
        count_in(job);
    for (guint i = 0; i < settings->len; i++) {
        const char *key = strchr(settings->pdata[i], ':');
        Job *first = key && !strchr(key + 1, ':')
                         ? queue_find(sched, job_id_make((guint32)strtoul(key + 1, NULL, 10), 0))
                         : NULL;

        /* All the others of its cluster have left. */
        if (first && !first->is_in_batch) {
            first->is_in_batch = true;
            count(take_in(first), first->listed, first->state, first->ad, 1);
        }
        if (key && !g_hash_table_contains(sched->batches->by_key, key + 1))
            forget_settings(sched, key + 1);
    }
    batches_announce(sched);
}

gint64 batch_limit(const Sched *sched, const char *key)
{
    g_autofree char *setting = setting_of(SETTING_LIMIT, key);

    return settings_number(sched, setting, 0);
}

bool batch_set_limit(Sched *sched, const char *key, gint64 most)
{
    g_autofree char *setting = setting_of(SETTING_LIMIT, key);
    Batch *batch = g_hash_table_lookup(sched->batches->by_key, key);

    if (!(most > 0 ? settings_put_number(sched, setting, most)
                   : settings_put(sched, setting, NULL)))
        return false;
    sched->batches->are_limited = true;
    if (batch)
        g_hash_table_add(sched->batches->changed, batch);
    return true;
}

bool batches_are_limited(const Sched *sched)
{
    return sched->batches->are_limited;
}

Batch *batch_labelled(Sched *sched, const char *label)
{
    Batch *batch = g_hash_table_lookup(sched->batches->by_label, label);

    return batch && batch->is_announced ? batch : NULL;
}

Batch *batch_numbered(const Sched *sched, guint serial)
{
    return g_hash_table_lookup(sched->batches->by_serial, GUINT_TO_POINTER(serial));
}

static Batch *owners_batch(const Owner *owner, const char *name)
{
    Sched *sched = owner->sched;
    g_autofree char *label = owner->uid == sched->daemon_owner
                                 ? g_strdup(name)
                                 : g_strdup_printf("%s@%.32s", name, owner->name);
    Batch *batch = find(sched, owner->uid, name, JOB_ID_NONE) ?: batch_labelled(sched, label);

    return batch && batch->owner == owner ? batch : NULL;
}

Batch *batch_lookup(Sched *sched, uid_t user, const char *name)
{
    Batch *another = NULL;
    guint others = 0;

    for (guint i = 0; i < index_owners(sched)->len; i++) {
        Batch *batch = owners_batch(index_owners(sched)->pdata[i], name);
        if (batch && batch->owner->uid == user)
            return batch;
        another = batch ?: another;
        others += batch != NULL;
    }
    return batch_labelled(sched, name) ?: others == 1 ? another : NULL;
}

GPtrArray *batch_labels(Sched *sched)
{
    g_autoptr(GList) all = g_hash_table_get_values(sched->batches->by_label);
    GPtrArray *labels = g_ptr_array_new_with_free_func(g_free);

    for (const GList *each = all; each; each = each->next)
        if (((Batch *)each->data)->is_announced)
            g_ptr_array_add(labels, g_strdup(((Batch *)each->data)->label));
    g_ptr_array_sort(labels, value_compare_names);
    return labels;
}

const char *batch_label(const Batch *batch)
{
    return batch->label;
}

guint batch_serial(const Batch *batch)
{
    return batch->serial;
}

uid_t batch_owner(const Batch *batch)
{
    return batch->owner->uid;
}

JobId batch_first(const Batch *batch)
{
    return batch->first;
}

bool batch_has(const Batch *batch, JobId id, const Ad *ad)
{
    if (id < batch->first || g_strcmp0(name_in(ad), batch->name) != 0)
        return false;
    if (!batch->name)
        return job_id_cluster(id) == job_id_cluster(batch->first);

    const Job *job = queue_find(batch->owner->sched, id);
    return job ? job->owner == batch->owner
               : g_strcmp0(ad_string(ad, ATTR_Owner), batch->owner->name) == 0;
}

Job *batch_next(const Batch *batch, JobId after)
{
    Job *job;

    after = MAX(after, batch->first - 1);
    while ((job = queue_next(batch->owner->sched, after, ANY_STATE, batch->owner->uid)) &&
           job->id <= batch->last && !batch_has(batch, job->id, job->ad))
        after = job->id;
    return job && job->id <= batch->last ? job : NULL;
}

Batch *batch_selected(Sched *sched, uid_t user, const char *selector)
{
    Batch *by_path = g_str_has_prefix(selector, "batches/")
                         ? batch_labelled(sched, selector + strlen("batches/"))
                         : NULL;

    return by_path ?: batch_lookup(sched, user, selector);
}
