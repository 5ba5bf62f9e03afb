/* condor_submit_dag, and the description of DAGMan's own job that it can write instead. */
#include <unistd.h>

#include "conf/arguments.h"
#include "conf/backport.h"
#include "conf/text.h"
#include "fs/clients/htcondor/follow.h"
#include "fs/clients/htcondor/query.h"
#include "fs/clients/htcondor/submit.h"
#include "sched/dag.h"

#define USAGE "FILE"
#define RULE "-----------------------------------------------------------------------"
/* Of submit files that are read ahead for their warnings. */
#define PREVIEWS_MAX 100

#define LINE_FLAGS (G_REGEX_CASELESS | G_REGEX_MULTILINE | G_REGEX_RAW)
#define DAGMAN_LINE "^[ \t]*executable[ \t]*=[ \t]*(\\S*/)?condor_dagman\\s*$"
#define ARGUMENTS_LINE "^[ \t]*arguments[ \t]*=[ \t]*\"(.*)\"\\s*$"
#define OWN_LINE "^\\s*(#|$|queue\\s*$|(universe|executable|arguments|output|error)\\s*=)"

typedef struct {
    const char *file;
    GPtrArray *appended;
    gint64 max_jobs, max_idle;
    bool forces, uses_own_directory;
} DagOptions;

/* For the `dag` file, without a newline. */
static GString *request_line(const DagOptions *options)
{
    g_autofree char *path = g_canonicalize_filename(options->file, NULL);
    GString *line = g_string_new(options->forces ? "-force " : "");

    if (options->uses_own_directory)
        g_string_append(line, "-usedagdir ");
    g_string_append_printf(line, "-maxjobs %d -maxidle %d ", (int)options->max_jobs,
                           (int)options->max_idle);
    for (guint i = 0; i < options->appended->len; i++) {
        g_auto(GStrv) parts = g_strsplit(options->appended->pdata[i], "\n", -1);
        for (char **part = parts; *part; part++) {
            g_autofree char *quoted = g_shell_quote(*part);
            g_string_append_printf(line, "-append %s ", quoted);
        }
    }
    return g_string_append(line, path);
}

static void append_warnings(GString *warnings, const char *lines)
{
    g_auto(GStrv) each = g_strsplit(lines, "\n", -1);

    for (char **line = each; *line; line++) {
        g_autofree char *safe = text_safe(*line);
        if (*safe && !strstr(warnings->str, safe))
            g_string_append_printf(warnings, "%s\n", safe);
    }
}

static bool is_plain_file(const char *name, const char *directory)
{
    g_autofree char *path = g_canonicalize_filename(name, directory);

    return g_file_test(path, G_FILE_TEST_IS_REGULAR);
}

/* The tree reads a node's file only when the node is ready, so those that exist are read here too.
 * Their faults are not reported, since an earlier node may yet rewrite them. */
static void preview(const DagPlan *plan, UserFiles *files, GString *warnings)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    SubmitSetup setup = {.cluster = 1,
                         .environment = (const char *const *)environ,
                         .now = g_get_real_time() / G_USEC_PER_SEC,
                         .files = user_files_for_submit(files)};

    setup.files.run = NULL;
    append_warnings(warnings, plan->warnings->str);
    for (guint i = 0; i < plan->nodes->len && g_hash_table_size(seen) < PREVIEWS_MAX; i++) {
        const DagNode *node = plan->nodes->pdata[i];
        g_autoptr(SubmitReader) reader = NULL;

        if (node->is_subdag || node->is_noop || !g_hash_table_add(seen, (char *)node->file) ||
            (!node->text && !is_plain_file(node->file, node->directory)) ||
            dag_node_reader(node, (DagMacros){0}, setup, &reader, NULL) < 0)
            continue;
        submit_reader_next(reader, &(SubmitJob){0}, NULL);
        append_warnings(warnings, submit_reader_warnings(reader));
    }
}

/* For the warnings; with `prepares`, also to do all that submitting does before it queues. */
static int read_here(const DagOptions *options, bool prepares, GString *warnings, GError **error)
{
    g_autoptr(GString) line = request_line(options);
    g_autofree char *here = g_get_current_dir();
    g_auto(Origin) origin = {0};

    origin_capture(getpid(), geteuid(), getegid(), &origin);

    g_autoptr(UserFiles) files = user_files_new(origin.context);
    SubmitFiles reader = user_files_for_submit(files);
    DagDescription dag = {.cluster = 1, .context = context_ref(origin.context)};
    int result = dag_request_parse(line->str, here, &dag.request, error);
    if (result == 0)
        result = prepares
                     ? dag_load(files, &dag, error)
                     : dag_plan_read(&(DagSource){dag.request.path, dag.request.directory, NULL},
                                     &reader, &dag.plan, error);
    if (result == 0)
        preview(dag.plan, files, warnings);
    dag_description_clear(&dag);
    return result;
}

static int send_dag(const char *tree, const DagOptions *options, Submitted *submitted,
                    GString *warnings, GError **error)
{
    g_autofree char *log = g_strconcat(options->file, ".dagman.log", NULL);
    g_autoptr(GString) line = request_line(options);
    g_autoptr(GString) ids = g_string_new(NULL);
    g_autofree char *own_log = NULL;
    gint64 offset = follow_end_of(log);

    if (strchr(line->str, '\n'))
        return refuse(error, EINVAL, "a DAG file's path cannot hold a newline");

    int result = submit_send_dag(tree, g_string_append_c(line, '\n'), ids, warnings, error);
    if (result == 0)
        result = submitted_parse(ids, submitted, error);
    if (result != 0)
        return result;

    /* An appended line may have sent its events elsewhere. */
    g_autofree char *file = g_strdup_printf("jobs/%s/UserLog", job_id_text(submitted->first).text);
    if (client_read_value(tree, file, &own_log, NULL) < 0 ||
        g_str_has_suffix(own_log, ".dagman.log"))
        follow_until_submitted(log, offset, submitted->first);
    if (is_plain_file(options->file, NULL))
        read_here(options, false, warnings, NULL);
    return 0;
}

bool description_runs_dagman(const GString *text)
{
    return g_regex_match_simple(DAGMAN_LINE, text->str, LINE_FLAGS, 0);
}

static int read_arguments(char **words, DagOptions *options, GError **error)
{
    for (char **word = words; word && *word; word++) {
        bool has_value = word[1] != NULL;
        if (has_value && g_ascii_strcasecmp(*word, "-Dag") == 0 && options->file)
            return refuse(error, EINVAL, "one DAGMan job runs one DAG file here");
        if (has_value && g_ascii_strcasecmp(*word, "-Dag") == 0)
            options->file = *++word;
        else if (has_value && g_ascii_strcasecmp(*word, "-MaxJobs") == 0)
            options->max_jobs = g_ascii_strtoll(*++word, NULL, 10);
        else if (has_value && g_ascii_strcasecmp(*word, "-MaxIdle") == 0)
            options->max_idle = g_ascii_strtoll(*++word, NULL, 10);
        else if (g_ascii_strcasecmp(*word, "-UseDagDir") == 0)
            options->uses_own_directory = true;
    }
    return options->file ? 0 : refuse(error, EINVAL, "condor_dagman's arguments name no -Dag file");
}

int description_submit_dag(const char *tree, const GString *text, const SubmitHeader *header,
                           Submitted *submitted, GString *warnings, GError **error)
{
    g_auto(GStrv) lines = g_strsplit_set(text->str, "\r\n", -1);
    g_auto(GStrv) around = g_regex_split_simple(ARGUMENTS_LINE, text->str, LINE_FLAGS, 0);
    g_autoptr(GString) arguments = g_string_new(g_strv_length(around) > 1 ? around[1] : "");
    g_autoptr(GPtrArray) appended = g_ptr_array_new();
    g_auto(GStrv) words = NULL;
    DagOptions options = {.appended = appended};
    char **const lists[] = {header->prepended, lines, header->appended};

    for (guint i = 0; i < G_N_ELEMENTS(lists); i++)
        for (char **line = lists[i]; *line; line++)
            if (!g_regex_match_simple(OWN_LINE, *line, LINE_FLAGS, 0))
                g_ptr_array_add(appended, *line);
    string_replace(arguments, "\"\"", "\"");
    string_replace(arguments, "$(DOLLAR)", "$");

    int result = arguments_split(arguments->str, &words, error);
    if (result == 0)
        result = read_arguments(words, &options, error);
    return result != 0 ? result : send_dag(tree, &options, submitted, warnings, error);
}

static int write_description(const DagOptions *options, GError **error)
{
    g_autofree char *path = g_strconcat(options->file, ".condor.sub", NULL);
    g_autofree char *dag = arguments_join((const char *const[]){options->file, NULL});
    g_autoptr(GString) quoted = g_string_new(dag);
    g_autoptr(GString) text = g_string_new(NULL);
    g_autoptr(GError) failure = NULL;

    string_replace(quoted, "\"", "\"\"");
    string_replace(quoted, "$", "$(DOLLAR)");
    g_string_printf(text,
                    "# Written by condor_submit_dag. Give it to condor_submit.\n"
                    "universe = scheduler\nexecutable = condor_dagman\n"
                    "arguments = \"-Dag %s -MaxJobs %d -MaxIdle %d%s\"\n",
                    quoted->str, (int)options->max_jobs, (int)options->max_idle,
                    options->uses_own_directory ? " -UseDagDir" : "");
    for (guint i = 0; i < options->appended->len; i++)
        g_string_append_printf(text, "%s\n", (char *)options->appended->pdata[i]);
    if (!g_file_set_contents(path, g_string_append(text, "queue\n")->str, -1, &failure))
        return refuse(error, EIO, "%s", failure->message);
    puts("\n" RULE);
    tool_say(stdout, "File for submitting this DAG to HTCondor           : %s", path);
    puts("\n-no_submit given, not submitting DAG to HTCondor.  You can do this with:");
    tool_say(stdout, "\"condor_submit %s\"", path);
    puts(RULE);
    return 0;
}

static int submit(const DagOptions *options, GString *warnings, GError **error)
{
    g_autofree char *tree = NULL;
    Submitted submitted = {0};
    int result = client_find_tree(&tree, error);

    if (result == 0)
        result = send_dag(tree, options, &submitted, warnings, error);
    if (result != 0)
        return result;
    puts("\n" RULE);
    tool_say(stdout, "Log of the life of condor_dagman itself            : %s.dagman.log",
             options->file);
    putchar('\n');
    submitted_print(submitted);
    puts(RULE);
    return 0;
}

static int condor_submit_dag(char **argv, GError **error)
{
    g_autoptr(GPtrArray) words = g_ptr_array_new();
    g_autoptr(GPtrArray) appended = g_ptr_array_new();
    g_autoptr(GString) warnings = g_string_new(NULL);
    DagOptions options = {.appended = appended};
    const char *batch_name = NULL;
    bool only_prepares = false;
    const Flag flags[] = {
        {"force", 1, "", flag_switch, &options.forces},
        {"maxjobs", 4, "N", flag_count, &options.max_jobs},
        {"maxidle", 4, "N", flag_count, &options.max_idle},
        {"append", 1, "LINE", flag_list, appended},
        {"no_submit", 4, "", flag_switch, &only_prepares},
        {"batch-name", 3, "NAME", flag_text, &batch_name},
        {"usedagdir", 3, "", flag_switch, &options.uses_own_directory},
        {"update_submit", 3, "", flag_always_so, NULL},
        {"suppress_notification", 3, "", flag_always_so, NULL},
        {"import_env", 3, "", flag_always_so, NULL},
        {0},
    };
    int result = flags_parse(argv, USAGE, flags, words, error);

    if (result == 0 && words->len != 1)
        return refuse(error, EINVAL, "usage: condor_submit_dag [FLAG...] " USAGE);
    if (result != 0)
        return result;

    g_autofree char *naming = batch_name ? batch_name_line(batch_name) : NULL;
    if (naming)
        g_ptr_array_add(appended, naming);
    options.file = words->pdata[0];
    result = only_prepares ? read_here(&options, true, warnings, error)
                           : submit(&options, warnings, error);
    if (result == 0 && only_prepares)
        result = write_description(&options, error);
    submit_print_warnings("WARNING: ", warnings);
    return result;
}

TOOL(condor_submit_dag)
