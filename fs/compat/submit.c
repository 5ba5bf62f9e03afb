/* condor_submit and condor_submit_dag. */
#include "fs/cli/submit.h"

#include "conf/backport.h"
#include "fs/compat/follow.h"
#include "fs/compat/preflight.h"
#include "fs/compat/query.h"

#define SUBMIT_USAGE "[NAME=VALUE...] [FILE]"
#define DAG_USAGE "FILE"
#define RULE "-----------------------------------------------------------------------"

typedef struct {
    JobId first;
    guint count;
} Submitted;

static int read_ids(const GString *ids, Submitted *submitted, GError **error)
{
    g_autofree char *first = g_strndup(ids->str, strcspn(ids->str, "\n"));

    *submitted = (Submitted){0};
    for (const char *c = ids->str; *c; c++)
        submitted->count += *c == '\n';
    if (!job_id_parse(first, &submitted->first))
        return refuse(error, EINVAL, "no job was submitted: the description queues none");
    return 0;
}

static void print_submitted(Submitted submitted)
{
    g_autofree char *dots = g_strnfill(submitted.count, '.');

    printf("Submitting job(s)%s\n%u job(s) submitted to cluster %u.\n", dots, submitted.count,
           job_id_cluster(submitted.first));
}

typedef struct {
    const char *tree_name;
    const char *file;
    const char *batch_name;
    bool is_terse, skips_checks;
} Request;

/* It takes the rest of the command line. */
static int flag_queue(FlagUse *use, void *statement, GError **error G_GNUC_UNUSED)
{
    *(char **)statement = g_strjoinv(" ", use->rest);
    use->rest += g_strv_length(use->rest);
    return 0;
}

static char *batch_name_line(const char *name)
{
    g_autoptr(Expr) literal = expr_new_string(name);
    GString *line = g_string_new("MY.JobBatchName = ");

    expr_print(literal, line);
    string_replace(line, "$", "$(DOLLAR)");
    return g_string_free(line, FALSE);
}

static char **lines_to_append(const GPtrArray *lines, const Request *request, Parcel *parcel)
{
    g_autoptr(GPtrArray) appended = strv_new();

    for (guint i = 0; i < lines->len; i++) {
        const char *line = lines->pdata[i];
        if (!parcel->queue && submit_text_ends_in_queue(line, strlen(line)))
            parcel->queue = g_strdup(line);
        else
            strv_add(appended, line);
    }
    if (request->batch_name) {
        g_autofree char *line = batch_name_line(request->batch_name);
        strv_add(appended, line);
    }
    return strv_end(appended);
}

static int read_request(char **argv, Request *request, Parcel *parcel, GError **error)
{
    g_autoptr(GPtrArray) words = g_ptr_array_new();
    g_autoptr(GPtrArray) lines = g_ptr_array_new();
    g_autoptr(GPtrArray) prepended = strv_new();
    const Flag flags[] = {
        {"terse", 1, "", flag_switch, &request->is_terse},
        {"append", 1, "LINE", flag_list, lines},
        {"batch-name", 1, "NAME", flag_text, &request->batch_name},
        {"file", 1, "FILE", flag_text, &request->file},
        {"name", 1, "MACHINE|PATH", flag_text, &request->tree_name},
        {"disable", 2, "", flag_switch, &request->skips_checks},
        {"queue", 1, "ARGUMENT...", flag_queue, &parcel->queue},
        {0},
    };
    int result = flags_parse(argv, SUBMIT_USAGE, flags, words, error);

    for (guint i = 0; result == 0 && i < words->len; i++) {
        const char *word = words->pdata[i];
        if (strchr(word, '='))
            strv_add(prepended, word);
        else if (request->file)
            return refuse(error, EINVAL, "both %s and %s are named as the submit file",
                          request->file, word);
        else
            request->file = word;
    }
    parcel->file_name = g_strcmp0(request->file, "-") == 0 ? NULL : g_strdup(request->file);
    parcel->prepended = strv_end(prepended);
    parcel->appended = lines_to_append(lines, request, parcel);
    return result;
}

static int send_description(const char *tree, const Parcel *parcel, const GString *text,
                            Submitted *submitted, GError **error)
{
    g_autoptr(GString) ids = g_string_new(NULL);
    g_autoptr(GString) warnings = g_string_new(NULL);
    int result = submit_send(tree, parcel, text, ids, warnings, error);

    submit_print_warnings("WARNING: ", warnings);
    return result < 0 ? result : read_ids(ids, submitted, error);
}

static int condor_submit(char **argv, GError **error)
{
    g_auto(Parcel) parcel = {0};
    g_autoptr(GString) text = g_string_new(NULL);
    g_autoptr(GPtrArray) logs = NULL;
    g_autofree char *tree = NULL;
    Request request = {0};
    Submitted submitted = {0};
    int result = read_request(argv, &request, &parcel, error);

    if (result == 0)
        result = tree_named(request.tree_name, &tree, error);
    if (result == 0)
        result = submit_load(request.file ? request.file : "-", text, error);
    if (result == 0)
        result = preflight(&parcel, text, !request.skips_checks, &logs, error);
    if (result == 0)
        result = send_description(tree, &parcel, text, &submitted, error);
    if (result != 0)
        return result;

    preflight_await_logs(logs, job_id_cluster(submitted.first));
    if (request.is_terse)
        printf("%s - %s\n", job_id_text(submitted.first).text,
               job_id_text(submitted.first + submitted.count - 1).text);
    else
        print_submitted(submitted);
    return 0;
}

TOOL(condor_submit)

static int name_batch(const char *tree, JobId dag, const char *name, GError **error)
{
    g_autofree char *file = g_strdup_printf("jobs/%s/JobBatchName", job_id_text(dag).text);

    return client_write(tree, file, name, error);
}

static int send_dag(const char *tree, GString *options, const char *file, const char *batch_name,
                    GError **error)
{
    g_autofree char *path = g_canonicalize_filename(file, NULL);
    g_autofree char *log = g_strconcat(file, ".dagman.log", NULL);
    g_autoptr(GString) ids = g_string_new(NULL);
    g_autoptr(GString) warnings = g_string_new(NULL);
    gint64 offset = follow_end_of(log);
    Submitted submitted;

    if (strchr(path, '\n'))
        return refuse(error, EINVAL, "a DAG file's path cannot hold a newline");
    g_string_append_printf(options, "%s\n", path);
    int result = submit_send_dag(tree, options, ids, warnings, error);
    submit_print_warnings("WARNING: ", warnings);
    if (result == 0)
        result = read_ids(ids, &submitted, error);
    if (result != 0)
        return result;

    follow_until_submitted(log, offset, submitted.first);
    puts("\n" RULE);
    tool_say(stdout, "Log of the life of condor_dagman itself            : %s", log);
    putchar('\n');
    print_submitted(submitted);
    puts(RULE);
    return batch_name ? name_batch(tree, submitted.first, batch_name, error) : 0;
}

static int condor_submit_dag(char **argv, GError **error)
{
    g_autoptr(GPtrArray) words = g_ptr_array_new();
    g_autoptr(GString) options = g_string_new(NULL);
    g_autofree char *tree = NULL;
    const char *batch_name = NULL;
    bool forces = false;
    bool uses_own_directory = false;
    gint64 most_jobs = 0;
    const Flag flags[] = {
        {"force", 1, "", flag_switch, &forces},
        {"maxjobs", 4, "N", flag_count, &most_jobs},
        {"batch-name", 3, "NAME", flag_text, &batch_name},
        {"usedagdir", 3, "", flag_switch, &uses_own_directory},
        {"update_submit", 3, "", flag_always_so, NULL},
        {"suppress_notification", 3, "", flag_always_so, NULL},
        {"import_env", 3, "", flag_always_so, NULL},
        {0},
    };
    int result = flags_parse(argv, DAG_USAGE, flags, words, error);

    if (result == 0 && words->len != 1)
        return refuse(error, EINVAL, "usage: condor_submit_dag [FLAG...] " DAG_USAGE);
    if (result == 0)
        result = client_find_tree(&tree, error);
    if (forces)
        g_string_append(options, "-force ");
    if (uses_own_directory)
        g_string_append(options, "-usedagdir ");
    if (most_jobs > 0)
        g_string_append_printf(options, "-maxjobs %" G_GINT64_FORMAT " ", most_jobs);
    return result < 0 ? result : send_dag(tree, options, words->pdata[0], batch_name, error);
}

TOOL(condor_submit_dag)
