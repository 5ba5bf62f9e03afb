#include "sched/edit/ctl_command.h"

#include "conf/backport.h"
#include "conf/runline.h"
#include "conf/text.h"
#include "sched/core/select.h"

/* In the budget, where looking at a job costs 1. */
#define COST_OF_A_CHANGE 16

void line_free(Line *line)
{
    if (!line)
        return;
    g_free(line->argument);
    g_ptr_array_unref(line->assignments);
    g_array_unref(line->ranges);
    where_free(line->condition);
    g_array_unref(line->ids);
    g_free(line);
}

static int read_word(Line *line, const char *word, GHashTable *selectors, GError **error)
{
    Range range;

    if (!line->verb && line->ranges->len == 0 && strchr(word, '=')) {
        g_ptr_array_add(line->assignments, g_strdup(word));
        return 0;
    }
    if (line->verb && verb_needs_argument(line->verb) && !line->argument) {
        line->argument = g_strdup(word);
        return verb_check_argument(line->verb, word, error);
    }
    if (!g_hash_table_add(selectors, g_strdup(word)))
        return 0;
    line->names_one_job = line->ranges->len == 0 && queue_lookup(line->sched, line->user, word);

    int result = range_parse(line->sched, line->user, JOB_ID_NONE, word, &range, error);
    if (result < 0)
        range = RANGE_EMPTY;
    g_array_append_val(line->ranges, range);
    return line->is_accepted ? 0 : result;
}

static int read_condition(Line *line, const char *text, GError **error)
{
    g_autoptr(Ad) assigned = ad_new(NULL);
    int result = where_parse(text, &line->condition, error);

    if (line->ranges->len == 0)
        g_array_append_vals(line->ranges,
                            &(Range){JOB_ID_NONE, G_MAXUINT64, ANY_OWNER, JOB_ID_NONE}, 1);
    if (result < 0 || line->is_accepted)
        return result;
    if (line->verb && verb_needs_argument(line->verb) && !line->argument)
        return verb_check_argument(line->verb, "where", error);
    for (guint i = 0; i < line->assignments->len; i++) {
        const char *assignment = line->assignments->pdata[i];
        g_autofree char *name = g_strndup(assignment, strcspn(assignment, "="));
        ad_set_bool(assigned, name + (*name == '+'), true);
    }
    return where_check_spelling(line->sched, line->condition, assigned, &line->visits, error);
}

static int read_words(Line *line, const char *cursor, GError **error)
{
    g_autoptr(GHashTable) selectors = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);

    for (;;) {
        g_autofree char *word = NULL;
        int result = shell_word_next(&cursor, &word, error);
        if (result < 0 || !word)
            return result;
        if (strcmp(word, "where") == 0)
            return read_condition(line, cursor, error);
        result = read_word(line, word, selectors, error);
        if (result < 0)
            return result;
    }
}

static Line *blank_line(Sched *sched, uid_t user, const Verb *verb)
{
    Line line = {.sched = sched,
                 .user = user,
                 .verb = verb,
                 .assignments = g_ptr_array_new_with_free_func(g_free),
                 .ranges = g_array_new(FALSE, FALSE, sizeof(Range)),
                 .ids = g_array_new(FALSE, FALSE, sizeof(JobId))};

    return memory_dup(&line, sizeof line);
}

static int parse(Sched *sched, uid_t user, const char *text, bool is_accepted, Line **line,
                 GError **error)
{
    g_autofree char *trimmed = text_trimmed(text);
    g_autofree char *word = g_strndup(trimmed, strcspn(trimmed, " \t"));
    const char *rest = trimmed + strlen(word);

    *line = NULL;
    if (!*word || *word == '#')
        return 0;
    if (!verb_find(word) && g_ascii_strcasecmp(word, "set") != 0)
        return verb_refuse(word, error);

    g_autoptr(Line) parsed = blank_line(sched, user, verb_find(word));
    parsed->is_accepted = is_accepted;
    int result = read_words(parsed, rest + strspn(rest, " \t"), error);
    if (result < 0)
        return result;
    if (!parsed->verb && parsed->assignments->len == 0)
        return refuse_with_cure(error, EINVAL, "write, for example: set RequestMemory=2G all",
                                "set needs ATTRIBUTE=VALUE");
    if (parsed->ranges->len == 0)
        return refuse_with_cure(error, EINVAL,
                                "add an id, a name, a cluster number, @USER, all or where EXPR",
                                "%s needs the jobs to act on", word);
    *line = g_steal_pointer(&parsed);
    return 0;
}

int line_parse(Sched *sched, uid_t user, const char *text, Line **line, GError **error)
{
    return parse(sched, user, text, false, line, error);
}

Line *line_parse_again(Sched *sched, uid_t user, const char *text)
{
    Line *line;

    parse(sched, user, text, true, &line, NULL);
    return line;
}

void line_narrow(Line *line, JobId after, JobId newest)
{
    for (guint i = 0; i < line->ranges->len; i++) {
        Range *range = &g_array_index(line->ranges, Range, i);
        if (range->after == range->last && range->last > after && range->last <= newest)
            continue;
        range->after = MAX(range->after, after);
        range->last = MIN(range->last, newest);
        if (range->after >= range->last)
            *range = RANGE_EMPTY;
    }
}

static void add_id(Line *line, JobId id)
{
    line->is_unsorted |=
        line->ids->len > 0 && g_array_index(line->ids, JobId, line->ids->len - 1) > id;
    g_array_append_val(line->ids, id);
}

int line_select(Line *line, gint *budget, GError **error)
{
    while (line->ranges_done < line->ranges->len) {
        if (--*budget < 0)
            return -EAGAIN;

        const Job *job =
            range_take(line->sched, &g_array_index(line->ranges, Range, line->ranges_done));
        int holds = !job              ? 0
                    : line->condition ? where_test(line->condition, line->user, job, error)
                                      : 1;
        if (holds < 0)
            return holds;
        if (holds)
            add_id(line, job->id);
        line->ranges_done += !job;
        line->visits++;
    }
    if (line->is_unsorted)
        g_array_sort(line->ids, job_id_compare);
    line->is_unsorted = false;
    return 0;
}

static int assign(const Line *line, Job *job, GError **error)
{
    int result = 0;

    if (job_state_is_finished(job->state) && !line->names_one_job)
        return 0;
    for (guint i = 0; result == 0 && i < line->assignments->len; i++) {
        g_auto(GStrv) parts = g_strsplit(line->assignments->pdata[i], "=", 2);
        result = job_attribute_write(line->sched, line->user, job, parts[0], parts[1], error);
        if (result == -EBUSY && !line->names_one_job) {
            g_clear_error(error);
            result = 0;
        }
    }
    return result;
}

static int apply_to(const Line *line, Job *job, GError **error)
{
    GError **if_named = line->names_one_job ? error : NULL;
    int result = job_check_access(line->sched, line->user, job, if_named);

    if (result == 0 && !line->verb)
        return assign(line, job, error);
    if (result == 0)
        result =
            verb_apply(line->verb, line->user, job, line->argument ? line->argument : "", if_named);
    return line->names_one_job ? result : 0;
}

int line_apply(Line *line, gint *budget, bool (*is_excused)(int code), GError **error)
{
    for (const JobId *ids = (JobId *)(void *)line->ids->data; line->ids_done < line->ids->len;
         line->ids_done++) {
        guint i = line->ids_done;
        Job *job = queue_find(line->sched, ids[i]);
        g_autoptr(GError) refusal = NULL;

        if (!job || (i > 0 && ids[i] == ids[i - 1]))
            continue;
        if (*budget <= 0)
            return -EAGAIN;
        *budget -= COST_OF_A_CHANGE * (gint)MAX(line->assignments->len, 1);

        int result = apply_to(line, job, &refusal);
        if (result < 0 && !(is_excused && is_excused(-result))) {
            g_propagate_error(error, g_steal_pointer(&refusal));
            return result;
        }
    }
    return 0;
}

int queue_order(Sched *sched, uid_t user, const char *text, gint *budget, GError **error)
{
    g_autoptr(Line) line = NULL;
    int result = line_parse(sched, user, text, &line, error);

    if (result < 0 || !line)
        return result;
    *budget -= (gint)MIN(line->visits, ORDER_BUDGET);
    result = line_select(line, budget, error);
    return result == 0 ? line_apply(line, budget, NULL, error) : result;
}
