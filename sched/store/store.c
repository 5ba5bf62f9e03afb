/* The store's tables, read and written. */
#include "sched/store/database.h"

#define LAST_CLUSTER "last-cluster"
#define SAMPLE_FIELDS 6
#define LOG_ENTRY_BYTES "length(CAST(facts AS BLOB)) + 64"
/* A larger ad counts as several jobs, which bounds the history's bytes. */
#define HISTORY_JOB_BYTES "16384"

static bool load_shared(Store *store, const StoreLoader *loader, void *data)
{
    sqlite3_stmt *query =
        database_query(store, "SELECT id, kind, content FROM shared ORDER BY id", "");
    bool sound = true;

    while (sound && database_next(store, query)) {
        g_autoptr(GBytes) bytes = column_bytes(query, 2);
        sound = loader->shared(data, sqlite3_column_int64(query, 0),
                               (SharedKind)sqlite3_column_int(query, 1), bytes);
    }
    return sound;
}

static bool load_records(Store *store, const StoreLoader *loader, void *data)
{
    sqlite3_stmt *query = database_query(store, "SELECT key, value FROM records ORDER BY key", "");
    bool sound = true;

    while (sound && database_next(store, query))
        sound = loader->record(data, column_text(query, 0), column_text(query, 1));
    return sound;
}

static bool load_jobs(Store *store, const StoreLoader *loader, void *data)
{
    sqlite3_stmt *query = database_query(
        store, "SELECT id, state, listed, common, context, modified, ad FROM jobs ORDER BY id", "");
    bool sound = true;

    while (sound && database_next(store, query)) {
        JobRow row = {.id = (JobId)sqlite3_column_int64(query, 0),
                      .listed = sqlite3_column_int(query, 2),
                      .common_row = sqlite3_column_int64(query, 3),
                      .context_row = sqlite3_column_int64(query, 4),
                      .modified_us = sqlite3_column_int64(query, 5)};
        sound = job_state_parse(column_text(query, 1), &row.state) &&
                ad_parse(column_text(query, 6), &row.ad, NULL) == 0 && loader->job(data, &row);
        g_clear_pointer(&row.ad, ad_unref);
    }
    return sound;
}

static int end_load(Store *store, bool sound, GError **error)
{
    database_await_integrity_check(store);
    if (!store->failure && !sound)
        return database_damaged(store, "one of its rows makes no sense", error);
    return database_result(store, error);
}

int store_load(Store *store, const StoreLoader *loader, void *data, GError **error)
{
    bool sound = load_shared(store, loader, data) && load_records(store, loader, data) &&
                 load_jobs(store, loader, data);

    return end_load(store, sound, error);
}

static bool load_dag_plans(Store *store, const DagLoader *loader, void *data)
{
    sqlite3_stmt *query = database_query(store, "SELECT job, plan FROM dags", "");
    bool sound = true;

    while (sound && database_next(store, query)) {
        g_autoptr(GBytes) plan = column_bytes(query, 1);
        sound = loader->plan(data, (JobId)sqlite3_column_int64(query, 0), plan);
    }
    return sound;
}

static bool load_dag_nodes(Store *store, const DagLoader *loader, void *data)
{
    sqlite3_stmt *query = database_query(store, "SELECT job, name, record FROM dag_nodes", "");
    bool sound = true;

    while (sound && database_next(store, query)) {
        g_autoptr(Ad) record = NULL;
        sound = ad_parse(column_text(query, 2), &record, NULL) == 0 &&
                loader->node(data, (JobId)sqlite3_column_int64(query, 0), column_text(query, 1),
                             record);
    }
    return sound;
}

int store_load_dags(Store *store, const DagLoader *loader, void *data, GError **error)
{
    bool sound = load_dag_plans(store, loader, data) && load_dag_nodes(store, loader, data);

    if (sound && !store->failure)
        database_trust(store);
    return end_load(store, sound, error);
}

void store_put_dag(Store *store, JobId job, GBytes *plan)
{
    database_run(store, "INSERT OR REPLACE INTO dags VALUES (?, ?)", "ib", job, plan);
}

void store_put_dag_node(Store *store, JobId job, const char *name, const Ad *record)
{
    database_run(store, "INSERT OR REPLACE INTO dag_nodes VALUES (?, ?, ?)", "isa", job, name,
                 record);
}

void store_follow_jobs(Store *store, StoreFollower follower, void *data)
{
    store->follower = follower;
    store->follower_data = data;
}

guint32 store_last_cluster(Store *store)
{
    gint64 recorded =
        database_number(store, "SELECT value FROM records WHERE key = '" LAST_CLUSTER "'", "");
    JobId newest = (JobId)database_number(store, "SELECT max(id) FROM jobs", "");

    return MAX((guint32)recorded, job_id_cluster(newest));
}

guint64 store_last_event(Store *store)
{
    return (guint64)database_number(store, "SELECT max(number) FROM events", "");
}

void store_put_job(Store *store, const JobRow *row)
{
    database_run(store, "INSERT OR REPLACE INTO jobs VALUES (?, ?, ?, ?, ?, ?, ?)", "isiiiia",
                 row->id, job_state_name(row->state), (gint64)row->listed, row->common_row,
                 row->context_row, row->modified_us, row->ad);
    if (store->follower)
        store->follower(store->follower_data, row->id);
}

void store_delete_job(Store *store, JobId job)
{
    database_run(store, "DELETE FROM jobs WHERE id = ?", "i", job);
    database_run(store, "DELETE FROM log WHERE job = ?", "i", job);
    database_run(store, "DELETE FROM samples WHERE job = ?", "i", job);
    database_run(store, "DELETE FROM dags WHERE job = ?", "i", job);
    database_run(store, "DELETE FROM dag_nodes WHERE job = ?", "i", job);
}

void store_put_shared(Store *store, gint64 row, SharedKind kind, GBytes *bytes)
{
    database_run(store, "INSERT OR REPLACE INTO shared VALUES (?, ?, ?)", "iib", row, (gint64)kind,
                 bytes);
}

void store_delete_shared(Store *store, gint64 row)
{
    database_run(store, "DELETE FROM shared WHERE id = ?", "i", row);
}

void store_put_record(Store *store, const char *key, const char *value)
{
    if (value)
        database_run(store, "INSERT OR REPLACE INTO records VALUES (?, ?)", "ss", key, value);
    else
        database_run(store, "DELETE FROM records WHERE key = ?", "s", key);
}

void store_put_last_cluster(Store *store, guint32 cluster)
{
    database_run(store, "INSERT OR REPLACE INTO records VALUES ('" LAST_CLUSTER "', ?)", "i",
                 (gint64)cluster);
}

void store_add_event(Store *store, const Event *event)
{
    database_run(store, "INSERT OR REPLACE INTO events VALUES (?, ?, ?, ?, ?)", "iiiss",
                 event->number, event->time_us, event->job, event->name, event->detail);
}

void store_trim_events(Store *store, guint64 up_to)
{
    database_run(store, "DELETE FROM events WHERE number <= ?", "i", up_to);
}

void store_each_event(Store *store, guint64 after, guint most, EventVisitor visit, void *data)
{
    sqlite3_stmt *query = database_query(store,
                                         "SELECT number, time, job, name, detail FROM events"
                                         " WHERE number > ? ORDER BY number LIMIT ?",
                                         "ii", (gint64)MIN(after, G_MAXINT64), (gint64)most);

    while (database_next(store, query)) {
        Event event = {(guint64)sqlite3_column_int64(query, 0), sqlite3_column_int64(query, 1),
                       (JobId)sqlite3_column_int64(query, 2), column_text(query, 3),
                       column_text(query, 4)};
        visit(&event, data);
    }
}

void store_add_log_entry(Store *store, JobId job, const LogEntry *entry)
{
    database_run(store,
                 "INSERT INTO log VALUES (?1,"
                 " (SELECT ifnull(max(number), 0) + 1 FROM log WHERE job = ?1), ?2, ?3, ?4)",
                 "iiia", job, entry->time_us, (gint64)entry->kind, entry->facts);
}

guint64 store_last_log_entry(Store *store, JobId job)
{
    return (guint64)database_number(store, "SELECT max(number) FROM log WHERE job = ?", "i", job);
}

gsize store_log_bytes(Store *store, JobId job)
{
    return (gsize)database_number(store, "SELECT sum(" LOG_ENTRY_BYTES ") FROM log WHERE job = ?",
                                  "i", job);
}

void store_each_log(Store *store, void (*visit)(void *data, JobId job, gsize bytes), void *data)
{
    sqlite3_stmt *query =
        database_query(store, "SELECT job, sum(" LOG_ENTRY_BYTES ") FROM log GROUP BY job", "");

    while (database_next(store, query))
        visit(data, (JobId)sqlite3_column_int64(query, 0), (gsize)sqlite3_column_int64(query, 1));
}

void store_trim_log(Store *store, JobId job, gsize bytes, guint count)
{
    database_run(store,
                 "DELETE FROM log WHERE job = ?1 AND number <= (SELECT number FROM"
                 " (SELECT number, count(*) OVER newer AS kept, sum(" LOG_ENTRY_BYTES
                 ") OVER newer AS bytes"
                 " FROM log WHERE job = ?1 WINDOW newer AS (ORDER BY number DESC))"
                 " WHERE bytes > ?2 AND kept > ?3 LIMIT 1)",
                 "iii", job, (gint64)bytes, (gint64)count);
}

void store_read_log(Store *store, JobId job, guint64 from, GArray *entries)
{
    sqlite3_stmt *query = database_query(
        store, "SELECT kind, time, facts FROM log WHERE job = ? AND number >= ? ORDER BY number",
        "ii", job, from);

    while (database_next(store, query)) {
        LogEntry entry = {(LogKind)sqlite3_column_int(query, 0), sqlite3_column_int64(query, 1),
                          NULL};
        if (ad_parse(column_text(query, 2), &entry.facts, NULL) == 0)
            g_array_append_val(entries, entry);
    }
}

/* A series is six little-endian 64-bit numbers for each sample, in Sample's order. */
void store_put_samples(Store *store, JobId job, const GArray *samples)
{
    gint64 *numbers = g_new(gint64, (gsize)samples->len * SAMPLE_FIELDS);
    gint64 *next = numbers;

    for (guint i = 0; i < samples->len; i++) {
        const Sample *sample = &g_array_index(samples, Sample, i);
        gint64 fields[SAMPLE_FIELDS] = {sample->time_us,     sample->attempt,   sample->memory_kib,
                                        sample->request_mib, sample->limit_mib, sample->cpu_us};
        for (guint field = 0; field < SAMPLE_FIELDS; field++)
            *next++ = GINT64_TO_LE(fields[field]);
    }

    g_autoptr(GBytes) bytes = g_bytes_new_take(numbers, (gsize)(next - numbers) * sizeof *numbers);
    database_run(store, "INSERT OR REPLACE INTO samples VALUES (?, ?)", "ib", job, bytes);
}

GArray *store_read_samples(Store *store, JobId job)
{
    sqlite3_stmt *query =
        database_query(store, "SELECT series FROM samples WHERE job = ?", "i", job);
    GArray *samples = g_array_new(FALSE, FALSE, sizeof(Sample));

    while (database_next(store, query)) {
        g_autoptr(GBytes) bytes = column_bytes(query, 0);
        gsize size;
        const gint64 *at = g_bytes_get_data(bytes, &size);
        for (gsize left = size / (SAMPLE_FIELDS * sizeof *at); left; left--, at += SAMPLE_FIELDS) {
            Sample sample = {GINT64_FROM_LE(at[0]), (guint32)GINT64_FROM_LE(at[1]),
                             GINT64_FROM_LE(at[2]), GINT64_FROM_LE(at[3]),
                             GINT64_FROM_LE(at[4]), GINT64_FROM_LE(at[5])};
            g_array_append_val(samples, sample);
        }
    }
    return samples;
}

void store_add_departed(Store *store, JobId job, JobState state, const Ad *ad, gint64 most_kept)
{
    database_run(store,
                 "INSERT INTO history VALUES ((SELECT ifnull(max(number), 0) FROM history) + 1"
                 " + length(CAST(?3 AS BLOB)) / " HISTORY_JOB_BYTES ", ?1, ?2, ?3)",
                 "isa", job, job_state_name(state), ad);
    database_run(store, "DELETE FROM history WHERE number <= last_insert_rowid() - ?", "i",
                 most_kept);
}

guint64 store_each_departed(Store *store, guint64 after, guint most, HistoryVisitor visit,
                            void *data)
{
    sqlite3_stmt *query = database_query(
        store,
        "SELECT job, state, ad, number FROM history WHERE number > ? ORDER BY number LIMIT ?", "ii",
        after, (gint64)most);
    guint count = 0;

    while (database_next(store, query)) {
        g_autoptr(Ad) ad = NULL;
        JobState state;
        count++;
        after = (guint64)sqlite3_column_int64(query, 3);
        if (job_state_parse(column_text(query, 1), &state) &&
            ad_parse(column_text(query, 2), &ad, NULL) == 0)
            visit((JobId)sqlite3_column_int64(query, 0), state, ad, data);
    }
    return count < most ? 0 : after;
}
