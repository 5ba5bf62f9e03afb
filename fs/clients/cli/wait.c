/* `jobfs wait`: reads wait/SELECTOR, and turns the states into an exit status. Progress is drawn
 * by a second thread, so that the answer never waits for a look at the queue. */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "conf/refusal.h"
#include "conf/text.h"
#include "fs/clients/cli/client.h"
#include "fs/clients/cli/follow_stuck.h"
#include "fs/clients/cli/terminal.h"
#include "fs/common/command.h"

#define EXIT_FAILED 1
#define EXIT_STOPPED 3
#define REDRAW_US 300000
#define BAR_CELLS 20
#define JOBS_NAMED_MAX 10
#define ERASE_LINE "\r\033[K"

static const struct {
    const char *name;
    bool at_rest;
    int exit_status;
} states[] = {
    {"completed", true, 0},       {"failed", true, EXIT_FAILED},     {"removed", true, EXIT_FAILED},
    {"held", true, EXIT_STOPPED}, {"suspended", true, EXIT_STOPPED}, {"running", false, 0},
    {"idle", false, 0},
};

#define STATE_COUNT G_N_ELEMENTS(states)

typedef struct {
    const char *tree;
    const char *const *selectors;
    bool returns_if_stuck;
    GAsyncQueue *finished;
    gint64 first_us; /* when progress was first drawn, and how many jobs were at rest then */
    guint first_at_rest;
} Wait;

/* The selected jobs, by the names that folders list them under. */
static GHashTable *selected_jobs(const Wait *wait)
{
    GHashTable *jobs = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);

    for (const char *const *selector = wait->selectors; *selector; selector++) {
        g_autoptr(GPtrArray) names = client_list_selected(wait->tree, *selector);
        if (!names) {
            g_autofree char *path = g_build_filename(wait->tree, "jobs", *selector, NULL);
            g_autofree char *target = g_file_read_link(path, NULL);
            g_hash_table_add(jobs, g_path_get_basename(target ? target : path));
        }
        for (guint i = 0; names && i < names->len; i++)
            g_hash_table_add(jobs, g_steal_pointer(&names->pdata[i]));
    }
    return jobs;
}

static GPtrArray *jobs_in_state(const Wait *wait, GHashTable *selected, guint state)
{
    g_autofree char *folder = g_build_filename("by-state", states[state].name, NULL);
    GPtrArray *jobs = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GPtrArray) names = NULL;

    if (client_list(wait->tree, folder, &names, NULL) == 0)
        for (guint i = 0; i < names->len; i++)
            if (g_hash_table_contains(selected, names->pdata[i]))
                g_ptr_array_add(jobs, g_steal_pointer(&names->pdata[i]));
    return jobs;
}

static void print_counts(const guint *counts, GString *out)
{
    const char *separator = "";

    for (guint state = 0; state < STATE_COUNT; state++) {
        if (counts[state]) {
            g_string_append_printf(out, "%s%u %s", separator, counts[state], states[state].name);
            separator = ", ";
        }
    }
    if (!*separator)
        g_string_append(out, "no jobs");
}

static void count_as_they_are(const Wait *wait, guint *counts)
{
    g_autoptr(GHashTable) selected = selected_jobs(wait);

    for (guint state = 0; state < STATE_COUNT; state++) {
        g_autoptr(GPtrArray) jobs = jobs_in_state(wait, selected, state);
        counts[state] = jobs->len;
    }
}

/* A batch knows how long its jobs take. For others there is only the pace so far. -1 if unknown. */
static gint64 seconds_left(Wait *wait, guint at_rest, guint total)
{
    g_autofree char *file = g_build_filename("batches", wait->selectors[0], "progress", NULL);
    g_autofree char *progress = NULL;
    gint64 now_us = g_get_monotonic_time();

    if (!wait->first_us) {
        wait->first_us = now_us;
        wait->first_at_rest = at_rest;
    }
    if (!wait->selectors[1] && client_read_value(wait->tree, file, &progress, NULL) == 0) {
        const char *line = strstr(progress, "seconds_left ");
        return line ? g_ascii_strtoll(strchr(line, ' '), NULL, 10) : -1;
    }
    if (at_rest <= wait->first_at_rest)
        return -1;
    return (now_us - wait->first_us) / (at_rest - wait->first_at_rest) * (total - at_rest) /
           G_USEC_PER_SEC;
}

static void draw_progress(Wait *wait)
{
    g_autoptr(GString) line = g_string_new(NULL);
    guint counts[STATE_COUNT], total = 0, at_rest = 0;

    count_as_they_are(wait, counts);
    for (guint state = 0; state < STATE_COUNT; state++) {
        total += counts[state];
        at_rest += states[state].at_rest ? counts[state] : 0;
    }
    terminal_append_bar(line, BAR_CELLS, (double)at_rest / MAX(total, 1), 0);
    g_string_append_printf(line, " %u/%u  ", at_rest, total);
    print_counts(counts, line);

    gint64 left_s = seconds_left(wait, at_rest, total);
    if (left_s >= 0)
        g_string_append_printf(line, "; about %d:%02d:%02d left", (int)(left_s / 3600),
                               (int)(left_s / 60 % 60), (int)(left_s % 60));
    fprintf(stderr, "\r%.*s\033[K", (int)terminal_size(STDERR_FILENO).columns - 1, line->str);
}

static void *show_progress(void *data)
{
    Wait *wait = data;
    gint64 pause_us = REDRAW_US;

    while (!g_async_queue_timeout_pop(wait->finished, (guint64)pause_us)) {
        gint64 started_us = g_get_monotonic_time();
        draw_progress(wait);
        pause_us = terminal_pause_us(started_us, REDRAW_US);
    }
    fputs(ERASE_LINE, stderr);
    return NULL;
}

static int check_selector(const char *tree, const char *selector, GError **error)
{
    g_autofree char *path = g_build_filename(tree, "wait", selector, NULL);
    bool well_formed = *selector && *selector != '.' && !strchr(selector, '/') &&
                       !g_str_has_prefix(selector, "events");

    if (well_formed && access(path, F_OK) == 0)
        return 0;
    if (well_formed && errno != ENOENT)
        return refuse_errno(error, "%s", path);
    return refuse_with_cure(error, ENOENT, "give an id, a name, a cluster number, @USER or all",
                            "there is no job \"%s\"", selector);
}

static int read_states(const Wait *wait, guint *counts, GError **error)
{
    g_autoptr(GString) text = g_string_new(NULL);
    int result = follow_waits(wait->tree, wait->selectors, wait->returns_if_stuck, text, error);

    if (result != 0)
        return result;
    for (char *rest = text->str, *line; (line = strsep(&rest, "\n"));)
        for (guint state = 0; state < STATE_COUNT; state++)
            counts[state] += strcmp(line, states[state].name) == 0;
    return 0;
}

static int await_states(Wait *wait, guint *counts, GError **error)
{
    if (!isatty(STDERR_FILENO))
        return read_states(wait, counts, error);

    g_autoptr(GAsyncQueue) finished = g_async_queue_new();
    wait->finished = finished;
    GThread *drawer = g_thread_try_new("progress", show_progress, wait, NULL);
    int result = read_states(wait, counts, error);
    g_async_queue_push(finished, wait);
    g_clear_pointer(&drawer, g_thread_join);
    return result;
}

static void name_unsuccessful(const Wait *wait, const guint *counts)
{
    g_autoptr(GHashTable) selected = selected_jobs(wait);
    g_autoptr(GString) tree = g_string_new(NULL);

    text_append_shell_word(tree, wait->tree);
    for (guint state = 0; state < STATE_COUNT; state++) {
        if (!counts[state] || !states[state].exit_status)
            continue;
        g_autoptr(GPtrArray) jobs = jobs_in_state(wait, selected, state);
        for (guint i = 0; i < MIN(jobs->len, JOBS_NAMED_MAX); i++)
            fprintf(stderr, "jobfs: %s: %s; see %s/jobs/%s/why\n", (char *)jobs->pdata[i],
                    states[state].name, tree->str, (char *)jobs->pdata[i]);
        if (jobs->len > JOBS_NAMED_MAX)
            fprintf(stderr, "jobfs: and %u more; see %s/by-state/%s\n", jobs->len - JOBS_NAMED_MAX,
                    tree->str, states[state].name);
    }
}

/* A failure outranks a hold, since no release will mend it. */
static int exit_status_of(const guint *counts)
{
    for (guint state = 0; state < STATE_COUNT; state++)
        if (counts[state] && states[state].exit_status)
            return states[state].exit_status;
    return 0;
}

static int wait_main(int argc, char **argv)
{
    static const char *const own_jobs[] = {"all", NULL};
    g_autoptr(GString) summary = g_string_new(NULL);
    g_autoptr(GError) error = NULL;
    g_autofree char *tree = NULL;
    guint counts[STATE_COUNT] = {0};
    gboolean returns_if_stuck = FALSE;
    const GOptionEntry entries[] = {
        {"return-if-stuck", 's', 0, G_OPTION_ARG_NONE, &returns_if_stuck,
         "Return as soon as a job needs a person", NULL},
        {0},
    };

    if (!command_parse_options(entries, FALSE, &argc, &argv))
        return EXIT_USAGE;

    int result = client_find_tree(&tree, &error);
    Wait wait = {tree, argc > 1 ? (const char *const *)argv + 1 : own_jobs,
                 .returns_if_stuck = returns_if_stuck};
    for (const char *const *selector = wait.selectors; result == 0 && *selector; selector++)
        result = check_selector(tree, *selector, &error);
    if (result < 0 || (result = await_states(&wait, counts, &error)) < 0) {
        command_fail(error);
        return EXIT_TROUBLE;
    }
    if (result == FOLLOW_STUCK)
        count_as_they_are(&wait, counts);
    else if (exit_status_of(counts) != 0)
        name_unsuccessful(&wait, counts);
    print_counts(counts, summary);
    puts(summary->str);
    return result == FOLLOW_STUCK && !exit_status_of(counts) ? EXIT_STOPPED
                                                             : exit_status_of(counts);
}

COMMAND(wait_main, "wait", "[--return-if-stuck] [SELECTOR...]",
        "Waits for jobs, by default all yours. Exits 0 if all completed, 1 if any failed or was "
        "removed, else 3 if any needs a person.")
