/* condor_wait: blocks until an event log shows that jobs have ended. It needs no tree. */
#include "conf/backport.h"
#include "fs/clients/htcondor/follow.h"
#include "fs/clients/htcondor/tool.h"

#define USAGE "LOG [CLUSTER[.PROC]]"
#define ANY (-1)

typedef struct {
    int cluster, proc;
    gint64 enough; /* -num */
    bool shows_status, echoes;
    GHashTable *unfinished; /* JobId */
    gint64 ended;
} LogWait;

static void show_status(const LoggedEvent *event)
{
    const char *host = event->text + strcspn(event->text, "<\n");
    JobIdText id = job_id_text(event->job);

    if (event->kind == LOG_EXECUTING)
        tool_say(stdout, "%s.0 executing on host %.*s", id.text, (int)strcspn(host, "\n"), host);
    else if (event->kind == LOG_SUBMITTED)
        printf("%s.0 submitted\n", id.text);
    else if (event->kind == LOG_TERMINATED || event->kind == LOG_ABORTED)
        printf("%s.0 %s\n", id.text, event->kind == LOG_ABORTED ? "aborted" : "completed");
}

static void echo(const LoggedEvent *event)
{
    g_auto(GStrv) lines = g_strsplit(event->text, "\n", -1);

    for (char **line = lines; line[1]; line++) {
        int tabs = (int)strspn(*line, "\t");
        printf("%.*s", tabs, *line);
        tool_say(stdout, "%s", *line + tabs);
    }
}

static void note_event(const LoggedEvent *event, void *data)
{
    LogWait *wait = data;

    if ((wait->cluster != ANY && job_id_cluster(event->job) != (guint32)wait->cluster) ||
        (wait->proc != ANY && job_id_proc(event->job) != (guint32)wait->proc))
        return;
    if (wait->echoes)
        echo(event);
    if (wait->shows_status)
        show_status(event);
    /* A job that is retried, or run again, executes after it has ended. */
    if (event->kind == LOG_SUBMITTED || event->kind == LOG_EXECUTING) {
        g_hash_table_add(wait->unfinished, memory_dup(&event->job, sizeof event->job));
    } else if (event->kind == LOG_TERMINATED || event->kind == LOG_ABORTED) {
        g_hash_table_remove(wait->unfinished, &event->job);
        wait->ended++;
    }
}

static bool has_seen_enough(void *data)
{
    const LogWait *wait = data;

    fflush(stdout);
    return wait->enough == ANY ? g_hash_table_size(wait->unfinished) == 0
                               : wait->ended >= wait->enough;
}

static int choose_job(LogWait *wait, const char *word, GError **error)
{
    if (!g_regex_match_simple("^(-1|\\d{1,9}(\\.\\d{1,9}(\\.0+)?)?)$", word, 0, 0))
        return refuse(error, EINVAL, "Couldn't understand job number: %s", word);
    sscanf(word, "%d.%d", &wait->cluster, &wait->proc);
    return 0;
}

static int await(LogWait *wait, const char *path, gint64 seconds, GError **error)
{
    Follow follow = {.path = path, .visit = note_event, .is_done = has_seen_enough, .data = wait};

    follow.deadline_us =
        seconds == ANY ? FOLLOW_FOR_EVER : g_get_monotonic_time() + seconds * G_USEC_PER_SEC;
    int result = follow_log(&follow, error);
    if (result < 0)
        return result;
    if (result == 0)
        puts("Time expired.");
    else if (wait->enough == ANY)
        puts("All jobs done.");
    else /* HTCondor's spelling, which scripts may match */
        printf("Specifed number of jobs (%" G_GINT64_FORMAT ") done.\n", wait->enough);
    return result == 0;
}

static int condor_wait(char **argv, GError **error)
{
    g_autoptr(GPtrArray) words = g_ptr_array_new();
    g_autoptr(GHashTable) unfinished =
        g_hash_table_new_full(job_id_hash, g_int64_equal, g_free, NULL);
    LogWait wait = {.cluster = ANY, .proc = ANY, .enough = ANY, .unfinished = unfinished};
    gint64 seconds = ANY;
    const Flag flags[] = {
        {"wait", 1, "SECONDS", flag_count, &seconds},
        {"num", 1, "JOBS", flag_count, &wait.enough},
        {"status", 1, "", flag_switch, &wait.shows_status},
        {"echo", 1, "", flag_switch, &wait.echoes},
        {0},
    };
    int result = flags_parse(argv, USAGE, flags, words, error);

    if (result < 0)
        return result;
    if (words->len < 1 || words->len > 2)
        return refuse(error, EINVAL, "usage: condor_wait [FLAG...] " USAGE);
    if (wait.enough == 0)
        return refuse(error, EINVAL, "-num must be greater than zero");
    if (words->len == 2)
        result = choose_job(&wait, words->pdata[1], error);
    return result < 0 ? result : await(&wait, words->pdata[0], seconds, error);
}

TOOL(condor_wait)
