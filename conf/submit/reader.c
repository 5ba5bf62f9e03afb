/* The reader: it runs the text up to each `queue` statement, and then yields that one's jobs. */
#include "conf/slurm/batch.h"
#include "conf/slurm/script.h"
#include "conf/submit/cluster.h"
#include "conf/submit/commands.h"
#include "conf/submit/items.h"
#include "conf/submit/script.h"

struct SubmitReader {
    Reading reading;
    Script script;
    Cluster *cluster;
    char **prepended; /* NULL once read */
    char **appended;
    char *default_queue;
    bool has_queued;
    Place last_queue;
    Items *items; /* the `queue` statement under way */
    guint64 next_job;
    GError *failure;
    /* While the text is or may yet be a batch script. Its first comments go both ways. */
    Sbatch *batch;
    GString *batch_text;
    TextKind kind;
};

SubmitReader *submit_reader_new(const SubmitSetup *setup)
{
    SubmitReader *reader = g_new0(SubmitReader, 1);

    reading_init(&reader->reading, setup);
    script_init(&reader->script, &reader->reading, reader->reading.macros.file_name, true);
    reader->cluster = cluster_new(&reader->reading, &reader->script.source);
    reader->prepended = g_strdupv((char **)setup->prepended);
    reader->appended = g_strdupv((char **)setup->appended);
    reader->default_queue = g_strdup(setup->queue);
    reader->kind = setup->sbatch && *setup->sbatch ? TEXT_BATCH_SCRIPT : TEXT_UNDECIDED;
    if (setup->user) {
        reader->batch = sbatch_new(setup);
        reader->batch_text = g_string_new(NULL);
    }
    return reader;
}

static void drop_batch(SubmitReader *reader)
{
    if (reader->batch)
        g_string_free(reader->batch_text, TRUE);
    g_clear_pointer(&reader->batch, sbatch_free);
}

static bool is_batch(const SubmitReader *reader)
{
    return reader->batch && reader->kind == TEXT_BATCH_SCRIPT;
}

void submit_reader_free(SubmitReader *reader)
{
    if (!reader)
        return;
    drop_batch(reader);
    items_free(reader->items);
    cluster_free(reader->cluster);
    script_clear(&reader->script);
    reading_clear(&reader->reading);
    g_strfreev(reader->prepended);
    g_strfreev(reader->appended);
    g_free(reader->default_queue);
    g_clear_error(&reader->failure);
    g_free(reader);
}

void submit_reader_feed(SubmitReader *reader, const char *text, gsize length)
{
    if (reader->failure || reading_count(&reader->reading, length, &reader->failure) < 0)
        return;
    /* What is kept is enough to tell that it is too long. */
    if (reader->batch && reader->batch_text->len <= BATCH_SCRIPT_MAX)
        g_string_append_len(reader->batch_text, text, (gssize)MIN(length, BATCH_SCRIPT_MAX + 1));
    if (reader->batch && reader->kind == TEXT_UNDECIDED)
        reader->kind = batch_text_kind(reader->batch_text);
    if (reader->kind == TEXT_OTHER)
        drop_batch(reader);
    if (!is_batch(reader))
        source_feed(&reader->script.source, text, length);
}

void submit_reader_end(SubmitReader *reader)
{
    reader->script.source.ended = true;
}

SubmitReader *submit_read_whole(const SubmitSetup *setup, const char *text, gsize length)
{
    SubmitReader *reader = submit_reader_new(setup);

    submit_reader_feed(reader, text, length);
    submit_reader_end(reader);
    return reader;
}

const char *submit_reader_warnings(const SubmitReader *reader)
{
    return reader->reading.warnings->str;
}

/* A description without a `queue` statement, now that it has ended. */
static int take_default_queue(SubmitReader *reader, const char **arguments, GError **error)
{
    if (!reader->default_queue) {
        refuse_with_cure(error, EINVAL, "end it with a line that says `queue`",
                         "there is no `queue` statement, so no job was submitted");
        return place_blame(reader->script.source.place, -EINVAL, error);
    }
    const char *after_word = after_keyword(reader->default_queue, "queue");
    *arguments = after_word ? after_word : reader->default_queue;
    return 1;
}

static void warn_of_late_commands(SubmitReader *reader)
{
    const GPtrArray *macros = reader->reading.macros.in_order;

    for (guint i = 0; i < macros->len; i++) {
        const Macro *macro = macros->pdata[i];

        if (macro->place.file == reader->last_queue.file &&
            macro->place.line > reader->last_queue.line &&
            (submit_command_named(macro->name) || custom_is_one(macro)))
            reading_warn(&reader->reading, macro->place,
                         "%.80s has no effect after the last `queue`", macro->name);
    }
}

/* This and the next return 1 on success, and 0 if they need more text. */
static int start_statement(SubmitReader *reader, GError **error)
{
    g_auto(GStrv) prepended = g_steal_pointer(&reader->prepended);
    const char *arguments = NULL;
    int result = script_run_lines(&reader->reading, prepended, error);

    if (result == 0)
        result = script_run(&reader->script, &arguments, error);
    if (result == 0 && reader->script.source.ended && !reader->has_queued)
        result = take_default_queue(reader, &arguments, error);
    if (result == 0 && reader->script.source.ended)
        warn_of_late_commands(reader);
    if (result <= 0)
        return result;
    reader->has_queued = true;
    reader->next_job = 0;
    result = script_run_lines(&reader->reading, reader->appended, error);
    if (result < 0)
        return result;

    Place place = reader->last_queue = reader->script.source.place;
    result = items_new(&reader->reading, place, arguments, &reader->items, error);
    return result < 0 ? place_blame(place, result, error) : 1;
}

static int finish_list(SubmitReader *reader, GError **error)
{
    Source *source = &reader->script.source;

    while (reader->items->is_open) {
        const char *line;
        int result = source_next(source, &line, error);

        if (result == 0 && source->ended) {
            result = refuse(error, EINVAL, "the list is not closed by a line that starts with )");
            return place_blame(reader->items->place, result, error);
        }
        if (result <= 0)
            return result;
        result = items_add_line(reader->items, line, error);
        if (result < 0)
            return place_blame(source->place, result, error);
    }
    return 1;
}

static int make_job(SubmitReader *reader, SubmitJob *job, GError **error)
{
    Macros *macros = &reader->reading.macros;
    Items *items = reader->items;
    guint64 left = items_job_count(items) - reader->next_job;

    if (macros->proc + left > SUBMIT_JOBS_MAX) {
        refuse_with_cure(error, EFBIG, "submit them in several parts",
                         "a cluster has at most %d jobs", SUBMIT_JOBS_MAX);
        return place_blame(items->place, -EFBIG, error);
    }
    items_select(items, reader->next_job);

    Turn turn = {
        .place = items->place,
        .is_first = reader->next_job == 0,
        .jobs_left = left,
        .steps_left = (guint64)items->count - macros->step,
    };
    int result = cluster_make_job(reader->cluster, &turn, job, error);
    reader->next_job++;
    job->proc = macros->proc++;
    return result < 0 ? result : 1;
}

static int advance(SubmitReader *reader, SubmitJob *job, GError **error)
{
    if (is_batch(reader))
        return reader->script.source.ended ? sbatch_next(reader->batch, reader->batch_text, job,
                                                         reader->reading.warnings, error)
                                           : sbatch_check(reader->batch, reader->batch_text, error);
    for (;;) {
        int result = reader->items ? 1 : start_statement(reader, error);

        if (result > 0)
            result = finish_list(reader, error);
        if (result <= 0)
            return result;
        if (reader->next_job < items_job_count(reader->items))
            return make_job(reader, job, error);
        if (reader->next_job == 0)
            reading_warn(&reader->reading, reader->items->place, "this `queue` makes no jobs");
        g_clear_pointer(&reader->items, items_free);
    }
}

int submit_reader_next(SubmitReader *reader, SubmitJob *job, GError **error)
{
    int result = reader->failure ? 0 : advance(reader, job, &reader->failure);

    if (!reader->failure)
        return result;
    g_propagate_error(error, g_error_copy(reader->failure));
    return -reader->failure->code;
}

bool submit_text_ends_in_queue(const char *text, gsize length)
{
    g_autofree char *copy = g_strndup(text, length);
    const char *newline = strrchr(g_strchomp(copy), '\n');
    g_autofree char *line = text_trimmed(newline ? newline + 1 : copy);
    bool is_open = strchr(line, '(') && !strchr(line, ')');

    return *line == ')' ||
           (after_keyword(line, "queue") && !is_open && !g_str_has_suffix(line, "\\"));
}

bool submit_text_is_plain(const char *text, gsize length)
{
    for (const char *at = text; at < text + length; at++) {
        if ((!g_ascii_isprint(*at) && *at != '\n' && *at != '\t') || strchr("$:\\([", *at))
            return false;
    }

    g_autofree char *lower = g_ascii_strdown(text, (gssize)length);
    return g_str_has_suffix(lower, "\n") && !strstr(lower, "from") && !strstr(lower, "matching");
}
