/* condor_submit. */
#include "fs/clients/htcondor/submit.h"

#include "conf/arguments.h"
#include "conf/attributes.h"
#include "conf/backport.h"
#include "fs/clients/htcondor/preflight.h"
#include "fs/clients/htcondor/query.h"

#define SUBMIT_USAGE "[NAME=VALUE...] [FILE]"
/* What HTCondor gives a spooled job, whose submitter polls for its end. */
#define SPOOL_LINE "leave_in_queue = JobStatus == 4 && time() - CompletionDate < 864000"
#define SPOOL_WARNING                                                                              \
    "-spool copies nothing here: a job reads its input when it starts, and its output needs no "   \
    "fetching\n"

int submitted_parse(const GString *ids, Submitted *submitted, GError **error)
{
    g_autofree char *first = g_strndup(ids->str, strcspn(ids->str, "\n"));

    *submitted = (Submitted){0};
    for (const char *c = ids->str; *c; c++)
        submitted->count += *c == '\n';
    if (!job_id_parse(first, &submitted->first))
        return refuse(error, EINVAL, "no job was submitted: the description queues none");
    return 0;
}

void submitted_print(Submitted submitted)
{
    g_autofree char *dots = g_strnfill(submitted.count, '.');

    printf("Submitting job(s)%s\n%u job(s) submitted to cluster %u.\n", dots, submitted.count,
           job_id_cluster(submitted.first));
}

typedef struct {
    const char *tree_name;
    const char *file;
    const char *batch_name;
    const char *dry_run; /* the file for the ads */
    bool is_terse, is_verbose, skips_checks, spools;
} Request;

/* It takes the rest of the command line. */
static int flag_queue(FlagUse *use, void *statement, GError **error G_GNUC_UNUSED)
{
    *(char **)statement = g_strjoinv(" ", use->rest);
    use->rest += g_strv_length(use->rest);
    return 0;
}

char *batch_name_line(const char *name)
{
    g_autoptr(Expr) literal = expr_new_string(name);
    GString *line = g_string_new("MY.JobBatchName = ");

    expr_print(literal, line);
    string_replace(line, "$", "$(DOLLAR)");
    return g_string_free(line, FALSE);
}

static char **lines_to_append(const GPtrArray *lines, const Request *request, SubmitHeader *header)
{
    g_autoptr(GPtrArray) appended = strv_new();

    for (guint i = 0; i < lines->len; i++) {
        const char *line = lines->pdata[i];
        if (!header->queue && submit_text_ends_in_queue(line, strlen(line)))
            header->queue = g_strdup(line);
        else
            strv_add(appended, line);
    }
    if (request->batch_name) {
        g_autofree char *line = batch_name_line(request->batch_name);
        strv_add(appended, line);
    }
    return strv_end(appended);
}

static int read_request(char **argv, Request *request, SubmitHeader *header, GError **error)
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
        {"dry-run", 3, "FILE", flag_text, &request->dry_run},
        {"verbose", 1, "", flag_switch, &request->is_verbose},
        {"spool", 1, "", flag_switch, &request->spools},
        {"queue", 1, "ARGUMENT...", flag_queue, &header->queue},
        {0},
    };
    int result = flags_parse(argv, SUBMIT_USAGE, flags, words, error);

    if (request->spools)
        strv_add(prepended, SPOOL_LINE);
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
    header->file_name = g_strcmp0(request->file, "-") == 0 ? NULL : g_strdup(request->file);
    header->prepended = strv_end(prepended);
    header->appended = lines_to_append(lines, request, header);
    return result;
}

static void print_outcome(const Request *request, Submitted submitted)
{
    if (request->is_terse)
        printf("%s - %s\n", job_id_text(submitted.first).text,
               job_id_text(submitted.first + submitted.count - 1).text);
    else if (!request->is_verbose && !request->dry_run)
        submitted_print(submitted);
    else if (!request->is_verbose)
        printf("%u job(s) dry-run to cluster 1.\n", submitted.count);
}

static void print_ads(const char *tree, Submitted submitted)
{
    puts("Submitting job(s)");
    for (JobId id = submitted.first; id < submitted.first + submitted.count; id++) {
        g_autofree char *file = g_strdup_printf("jobs/%s/ad", job_id_text(id).text);
        g_autoptr(GString) ad = g_string_new(NULL);

        client_read(tree, file, ad, NULL);
        printf("\n** Proc %s:\n%s", job_id_text(id).text, ad->str);
    }
}

static int submit(const Request *request, const SubmitHeader *header, const GString *text,
                  GString *warnings, GError **error)
{
    g_autoptr(GString) ids = g_string_new(NULL);
    g_autoptr(GPtrArray) logs = NULL;
    g_autofree char *tree = NULL;
    Submitted submitted = {0};
    int result = tree_named(request->tree_name, &tree, error);

    if (result == 0 && description_runs_dagman(text)) {
        result = description_submit_dag(tree, text, header, &submitted, warnings, error);
    } else if (result == 0) {
        result = preflight(header, text, !request->skips_checks, &logs, error);
        if (result == 0)
            result = submit_send(tree, header, text, ids, warnings, error);
        if (result == 0)
            result = submitted_parse(ids, &submitted, error);
    }
    if (result != 0)
        return result;
    if (request->is_verbose && !request->is_terse)
        print_ads(tree, submitted);
    print_outcome(request, submitted);
    if (logs && fflush(stdout) == 0)
        preflight_await_logs(logs, job_id_cluster(submitted.first));
    return 0;
}

typedef struct {
    GString *ads;
    GString *verbose; /* or NULL */
    guint count;
} DryRun;

static void print_attribute(const char *name, Expr *expr, void *out)
{
    g_string_append_printf(out, "%s=", name);
    expr_print(expr, out);
    g_string_append_c(out, '\n');
}

static void list_job(const SubmitJob *job, void *data)
{
    g_autofree char *environment = arguments_join(job->environment);
    g_autoptr(Ad) ad = ad_new(NULL);
    DryRun *run = data;

    ad_set_int(ad, ATTR_ClusterId, 1);
    ad_set_int(ad, ATTR_ProcId, run->count);
    ad_set_int(ad, ATTR_JobStatus, STATUS_IDLE);
    ad_set_string(ad, ATTR_Environment, environment);
    ad_each(job->ad, ad_copy_attribute, ad);
    ad_each(ad, print_attribute, run->count ? g_string_append_c(run->ads, '\n') : run->ads);
    if (run->verbose) {
        g_string_append_printf(run->verbose, "\n** Proc 1.%u:\n", run->count);
        ad_print_long(ad, run->verbose);
    }
    run->count++;
}

static int write_ads(const char *path, const GString *ads, GError **error)
{
    FILE *file = strcmp(path, "-") == 0 ? stdout : fopen(path, "we");
    bool is_written = file && fputs(ads->str, file) >= 0;

    if (file && file != stdout && fclose(file) != 0)
        is_written = false;
    return is_written ? 0 : refuse_errno(error, "%s", path);
}

static int dry_run(const Request *request, const SubmitHeader *header, const GString *text,
                   GString *warnings, GError **error)
{
    g_autoptr(GString) ads = g_string_new(NULL);
    g_autoptr(GString) verbose = g_string_new(NULL);
    g_autoptr(GPtrArray) logs = NULL;
    DryRun run = {ads, request->is_verbose ? verbose : NULL, 0};
    int result = preflight(header, text, !request->skips_checks, &logs, error);

    if (result == 0)
        result = submit_read_here(header, text, list_job, &run, warnings, error);
    if (result == 0 && !request->is_terse)
        printf("Dry-Run job(s)\n%s", verbose->str);
    if (result == 0)
        result = write_ads(request->dry_run, ads, error);
    if (result == 0 && run.count > 0)
        print_outcome(request, (Submitted){job_id_make(1, 0), run.count});
    return result;
}

static int condor_submit(char **argv, GError **error)
{
    g_auto(SubmitHeader) header = {0};
    g_autoptr(GString) text = g_string_new(NULL);
    g_autoptr(GString) warnings = g_string_new(NULL);
    Request request = {0};
    int result = read_request(argv, &request, &header, error);

    if (result == 0)
        result = submit_load(request.file ? request.file : "-", text, error);
    if (result == 0)
        result = (request.dry_run ? dry_run : submit)(&request, &header, text, warnings, error);
    if (result == 0 && request.spools)
        g_string_append(warnings, SPOOL_WARNING);
    submit_print_warnings("WARNING: ", warnings);
    return result;
}

TOOL(condor_submit)
