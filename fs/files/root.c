/* The root directory. */
#include "fs/files/root.h"

#include "conf/text.h"
#include "fs/files/attach.h"
#include "fs/files/batches.h"
#include "fs/files/control.h"
#include "fs/files/jobs.h"
#include "fs/files/reports.h"
#include "fs/files/wait.h"
#include "fs/notify/notices.h"
#include "fs/tree/terminals.h"
#include "fs/tree/tree.h"
#include "fs/view/report.h"
#include "fs/view/status.h"
#include "fs/view/tables.h"
#include "sched/job.h"
#include "sched/queue.h"

#define MODE_OPEN_TO_ALL (S_IFREG | 0666)

static const char help[] =
    "jobfs: a job scheduler that is a filesystem. In this directory:\n"
    "\n"
    "  echo 'RequestMemory=2G Name=big sort big.txt' > run    a job for each line\n"
    "  echo 'Array=1-500%4 Name=s ./sim $JOBFS_TASK' > run    see batches/s/\n"
    "  echo 'StartAfter=22:00 After=big ./report' > run       later; or AfterAny\n"
    "  cat job.sub > submit; echo work.dag > dag              HTCondor's; or #SBATCH\n"
    "  mkdir jobs/x; echo date > jobs/x/command; echo submit > jobs/x/ctl\n"
    "\n"
    "  cat queue history status       unfinished jobs, finished ones, the daemon\n"
    "  cat activity report shares     what ran, totals, fair share; also budget\n"
    "  cat wait/big                   blocks until it ends or is held; or wait/all\n"
    "  cat wait/events, stuck/all     all that happens; jobs that need a person\n"
    "  cat jobs/big/why               why it is in its state, and what to type\n"
    "  cat jobs/big/stdout            also: stderr state log usage MemoryUsage ad\n"
    "  echo 4G > jobs/big/RequestMemory     every attribute is a file\n"
    "  echo hold > jobs/big/ctl      release remove evict suspend park continue rerun\n"
    "  echo 'remove all' > ctl        id, name, batch, @USER, where EXPR; or: pause\n"
    "  rm -r jobs/big                 drops a job that is not running\n"
    "  ls by-state/held 'where/MemoryUsage > 1000' slots\n"
    "  ls last/                       the newest job from this terminal\n"
    "  cat error                      why your last write failed, and the cure\n"
    "\n"
    "A job gets the directory of its writer, and the environment that the writer was\n"
    "started with. So that echo sees a later `export`: eval \"$(jobfs shell-init)\"\n";

static int show_help(const Call *call G_GNUC_UNUSED, GString *out, GError **error G_GNUC_UNUSED)
{
    g_string_append(out, help);
    return 0;
}

static int show_budget(const Call *call, GString *out, GError **error G_GNUC_UNUSED)
{
    quota_print(call->sched, out);
    return 0;
}

static int show_shares(const Call *call, GString *out, GError **error G_GNUC_UNUSED)
{
    share_print(call->sched, out);
    return 0;
}

static int show_error(const Call *call, GString *out, GError **error G_GNUC_UNUSED)
{
    const User *user = tree_user(call->tree, call->caller.user);

    if (user->error)
        g_string_append(out, user->error);

    /* Scripts fill a paused queue, and take an empty `error` for success. */
    const Job *job = queue_find(call->sched, user->never);
    g_autofree char *never = job && !job_meets_closed_slot(job)
                                 ? tree_never_warning(call->tree, call->caller.user)
                                 : NULL;
    const char *warnings[] = {user->warning, never};
    for (guint i = 0; i < G_N_ELEMENTS(warnings); i++)
        if (warnings[i])
            text_append_line(out, "warning ", warnings[i]);
    return 0;
}

static int show_clone(const Call *call, GString *out, GError **error)
{
    g_auto(Origin) origin = {0};
    Job *job = NULL;

    tree_capture_origin(call->tree, call->caller, &origin);

    int result = sched_begin(call->sched, error);
    if (result < 0)
        return result;
    result = queue_add_clone(call->sched, &origin, &job, error);

    JobId id = result == 0 ? job_id(job) : JOB_ID_NONE;
    result = sched_finish(call->sched, result, error);
    if (result < 0)
        return result;
    terminal_note_clone(call, id);
    g_string_append_printf(out, "%s\n", job_id_text(id).text);
    return 0;
}

static bool has_last(const Call *call)
{
    return terminal_newest_job(call) != NULL;
}

static int show_last(const Call *call, GString *out, GError **error G_GNUC_UNUSED)
{
    return jobs_print_link(call, terminal_newest_job(call), out);
}

static const Entry rows[] = {
    {"help", MODE_READ_ONLY, ENTRY_CACHED, .show = show_help},
    {"run", MODE_OPEN_TO_ALL, ENTRY_FRESH, .input = &run_input},
    {"submit", MODE_OPEN_TO_ALL, ENTRY_FRESH, .input = &submit_input},
    {"dag", MODE_OPEN_TO_ALL, ENTRY_FRESH, .input = &dag_input},
    {"ctl", MODE_OPEN_TO_ALL, ENTRY_FRESH, .input = &control_input},
    {"clone", MODE_READ_ONLY, ENTRY_CACHED | ENTRY_UNSIZED | ENTRY_READ_ONCE, .show = show_clone},
    {"last", MODE_LINK, ENTRY_FRESH, .present = has_last, .show = show_last},
    {"error", MODE_READ_ONLY, ENTRY_FRESH | ENTRY_SPARED, .show = show_error},
    {"jobs", S_IFDIR | 0777, ENTRY_CACHED, .directory = &jobs_directory},
    {"slots", MODE_DIRECTORY, ENTRY_CACHED, .directory = &slots_directory},
    {"batches", MODE_DIRECTORY, ENTRY_CACHED, .directory = &batches_directory},
    {"machine", MODE_DIRECTORY, ENTRY_CACHED, .directory = &machine_directory},
    {"concurrency", MODE_DIRECTORY, ENTRY_CACHED, .directory = &concurrency_directory},
    {"limits", MODE_READ_ONLY, ENTRY_CACHED | ENTRY_UNSIZED, .show = limits_show},
    {"by-state", MODE_DIRECTORY, ENTRY_CACHED, .directory = &by_state_directory},
    {"by-owner", MODE_DIRECTORY, ENTRY_CACHED, .directory = &by_owner_directory},
    {"where", MODE_DIRECTORY, ENTRY_CACHED, .directory = &where_directory},
    {"wait", MODE_DIRECTORY, ENTRY_CACHED, .directory = &wait_directory},
    {"stuck", MODE_DIRECTORY, ENTRY_CACHED, .directory = &stuck_directory},
    {"attach", MODE_DIRECTORY, ENTRY_CACHED, .directory = &attach_directory},
    {"queue", MODE_READ_ONLY, ENTRY_CACHED, .source = &queue_table},
    {"queue.json", MODE_READ_ONLY, ENTRY_CACHED, .source = &queue_json},
    {"history", MODE_READ_ONLY, ENTRY_CACHED, .source = &history_table},
    {"history.json", MODE_READ_ONLY, ENTRY_CACHED, .source = &history_json},
    {"activity", MODE_READ_ONLY, ENTRY_CACHED, .source = &activity_table},
    {"activity.json", MODE_READ_ONLY, ENTRY_CACHED, .source = &activity_json},
    {"report", MODE_READ_ONLY, ENTRY_CACHED, .source = &report_table},
    {"report.json", MODE_READ_ONLY, ENTRY_CACHED, .source = &report_json},
    {"reports", MODE_DIRECTORY, ENTRY_CACHED, .directory = &reports_directory},
    {"status", MODE_READ_ONLY, ENTRY_CACHED | ENTRY_UNSIZED, .show = status_show},
    {"budget", MODE_READ_ONLY, ENTRY_CACHED | ENTRY_UNSIZED, .show = show_budget},
    {"shares", MODE_READ_ONLY, ENTRY_CACHED | ENTRY_UNSIZED, .show = show_shares},
    {"metrics", MODE_READ_ONLY, ENTRY_CACHED | ENTRY_UNSIZED, .show = metrics_show},
    {0},
};

static const Entry root = {NULL, MODE_DIRECTORY, .directory = &(const Directory){.rows = rows}};

Tree *root_new(const TreeSetup *setup, Sched *sched)
{
    Tree *tree = tree_new(setup, sched, &root);

    tree->followers = g_hash_table_new(NULL, NULL);
    tree->waiters = waiters_new(sched);
    tree->attachments = attachments_new(sched);
    tree->notices = notices_new(tree);
    changes_observe(tree);
    return tree;
}

void root_free(Tree *tree)
{
    notices_free(tree->notices);
    attachments_free(tree->attachments);
    waiters_free(tree->waiters);
    g_hash_table_unref(tree->followers);
    tree_free(tree);
}
