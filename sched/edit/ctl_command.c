#include "sched/edit/ctl_command.h"

#include "conf/backport.h"
#include "conf/runline.h"
#include "conf/text.h"
#include "sched/core/select.h"
#include "sched/match/pause.h"

/* In the budget, where looking at a job costs 1. */
#define COST_OF_A_CHANGE 16

void ctl_command_free(CtlCommand *command)
{
    if (!command)
        return;
    g_free(command->argument);
    g_ptr_array_unref(command->assignments);
    g_array_unref(command->ranges);
    where_free(command->condition);
    g_array_unref(command->ids);
    g_free(command);
}

static int read_word(CtlCommand *command, const char *word, GHashTable *selectors, GError **error)
{
    Range range;

    if (!command->verb && command->ranges->len == 0 && strchr(word, '=')) {
        g_ptr_array_add(command->assignments, g_strdup(word));
        return 0;
    }
    if (command->verb && verb_needs_argument(command->verb) && !command->argument) {
        command->argument = g_strdup(word);
        return verb_check_argument(command->verb, word, error);
    }
    if (!g_hash_table_add(selectors, g_strdup(word)))
        return 0;
    command->names_one_job =
        command->ranges->len == 0 && queue_lookup(command->sched, command->user, word);

    int result = range_parse(command->sched, command->user, JOB_ID_NONE, word, &range, error);
    if (result < 0)
        range = RANGE_EMPTY;
    g_array_append_val(command->ranges, range);
    return command->is_accepted ? 0 : result;
}

static int read_condition(CtlCommand *command, const char *text, GError **error)
{
    g_autoptr(Ad) assigned = ad_new(NULL);
    int result = where_parse(text, &command->condition, error);

    if (command->ranges->len == 0)
        g_array_append_vals(command->ranges,
                            &(Range){JOB_ID_NONE, G_MAXUINT64, ANY_OWNER, JOB_ID_NONE, 0}, 1);
    if (result < 0 || command->is_accepted)
        return result;
    if (command->verb && verb_needs_argument(command->verb) && !command->argument)
        return verb_check_argument(command->verb, "where", error);
    for (guint i = 0; i < command->assignments->len; i++) {
        const char *assignment = command->assignments->pdata[i];
        g_autofree char *name = g_strndup(assignment, strcspn(assignment, "="));
        ad_set_bool(assigned, name + (*name == '+'), true);
    }
    return where_check_spelling(command->sched, command->condition, assigned, &command->visits,
                                error);
}

static int read_words(CtlCommand *command, const char *cursor, GError **error)
{
    g_autoptr(GHashTable) selectors = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);

    for (;;) {
        g_autofree char *word = NULL;
        int result = shell_word_next(&cursor, &word, error);
        if (result < 0 || !word)
            return result;
        if (strcmp(word, "where") == 0)
            return read_condition(command, cursor, error);
        result = read_word(command, word, selectors, error);
        if (result < 0)
            return result;
    }
}

static CtlCommand *command_new(Sched *sched, uid_t user, const Verb *verb)
{
    CtlCommand command = {.sched = sched,
                          .user = user,
                          .verb = verb,
                          .assignments = g_ptr_array_new_with_free_func(g_free),
                          .ranges = g_array_new(FALSE, FALSE, sizeof(Range)),
                          .ids = g_array_new(FALSE, FALSE, sizeof(JobId))};

    return memory_dup(&command, sizeof command);
}

static int parse(Sched *sched, uid_t user, const char *text, bool is_accepted, CtlCommand **command,
                 GError **error)
{
    g_autofree char *trimmed = text_trimmed(text);
    g_autofree char *word = g_strndup(trimmed, strcspn(trimmed, " \t"));
    const char *rest = trimmed + strlen(word);

    *command = NULL;
    if (!*word || *word == '#')
        return 0;
    if (!verb_find(word) && pause_is_order(word))
        return refuse_with_cure(error, EINVAL,
                                "write it by itself; for jobs there are hold and release, or "
                                "suspend and continue",
                                "%s is for the whole queue", word);
    if (!verb_find(word) && g_ascii_strcasecmp(word, "set") != 0)
        return verb_refuse(word, error);

    g_autoptr(CtlCommand) parsed = command_new(sched, user, verb_find(word));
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
    *command = g_steal_pointer(&parsed);
    return 0;
}

int ctl_command_parse(Sched *sched, uid_t user, const char *text, CtlCommand **command,
                      GError **error)
{
    return parse(sched, user, text, false, command, error);
}

CtlCommand *ctl_command_parse_again(Sched *sched, uid_t user, const char *text)
{
    CtlCommand *command;

    parse(sched, user, text, true, &command, NULL);
    return command;
}

void ctl_command_narrow(CtlCommand *command, JobId after, JobId newest)
{
    for (guint i = 0; i < command->ranges->len; i++) {
        Range *range = &g_array_index(command->ranges, Range, i);
        if (range->after == range->last && range->last > after && range->last <= newest)
            continue;
        range->after = MAX(range->after, after);
        range->last = MIN(range->last, newest);
        if (range->after >= range->last)
            *range = RANGE_EMPTY;
    }
}

static void add_id(CtlCommand *command, JobId id)
{
    command->is_unsorted |=
        command->ids->len > 0 && g_array_index(command->ids, JobId, command->ids->len - 1) > id;
    g_array_append_val(command->ids, id);
}

int ctl_command_select(CtlCommand *command, gint *budget, GError **error)
{
    while (command->ranges_done < command->ranges->len) {
        if (--*budget < 0)
            return -EAGAIN;

        const Job *job = range_take(command->sched,
                                    &g_array_index(command->ranges, Range, command->ranges_done));
        int holds = !job                 ? 0
                    : command->condition ? where_test(command->condition, command->user, job, error)
                                         : 1;
        if (holds < 0)
            return holds;
        if (holds)
            add_id(command, job->id);
        command->ranges_done += !job;
        command->visits++;
    }
    if (command->is_unsorted)
        g_array_sort(command->ids, job_id_compare);
    command->is_unsorted = false;
    return 0;
}

static int assign(const CtlCommand *command, Job *job, GError **error)
{
    int result = 0;

    if (job_state_is_finished(job->state) && !command->names_one_job)
        return 0;
    for (guint i = 0; result == 0 && i < command->assignments->len; i++) {
        g_auto(GStrv) parts = g_strsplit(command->assignments->pdata[i], "=", 2);
        result = job_attribute_write(command->sched, command->user, job, parts[0], parts[1], error);
        if (result == -EBUSY && !command->names_one_job) {
            g_clear_error(error);
            result = 0;
        }
    }
    return result;
}

static int apply_to(const CtlCommand *command, Job *job, GError **error)
{
    GError **if_named = command->names_one_job ? error : NULL;
    int result = job_check_access(command->sched, command->user, job, if_named);

    if (result == 0 && !command->verb)
        return assign(command, job, error);
    if (result == 0)
        result = verb_apply(command->verb, command->user, job,
                            command->argument ? command->argument : "", if_named);
    return command->names_one_job ? result : 0;
}

int ctl_command_apply(CtlCommand *command, gint *budget, bool (*is_excused)(int code),
                      GError **error)
{
    for (const JobId *ids = (JobId *)(void *)command->ids->data;
         command->ids_done < command->ids->len; command->ids_done++) {
        guint i = command->ids_done;
        Job *job = queue_find(command->sched, ids[i]);
        g_autoptr(GError) refusal = NULL;

        if (!job || (i > 0 && ids[i] == ids[i - 1]))
            continue;
        if (*budget <= 0)
            return -EAGAIN;
        *budget -= COST_OF_A_CHANGE * (gint)MAX(command->assignments->len, 1);

        int result = apply_to(command, job, &refusal);
        if (result < 0 && !(is_excused && is_excused(-result))) {
            g_propagate_error(error, g_steal_pointer(&refusal));
            return result;
        }
    }
    return 0;
}

int queue_order(Sched *sched, uid_t user, const char *text, gint *budget, GError **error)
{
    g_autoptr(CtlCommand) command = NULL;

    if (pause_is_order(text))
        return pause_order(sched, user, text, error);

    int result = ctl_command_parse(sched, user, text, &command, error);
    if (result < 0 || !command)
        return result;
    *budget -= (gint)MIN(command->visits, ORDER_BUDGET);
    result = ctl_command_select(command, budget, error);
    return result == 0 ? ctl_command_apply(command, budget, NULL, error) : result;
}
