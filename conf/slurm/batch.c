#include "conf/slurm/batch.h"

#include "conf/arguments.h"
#include "conf/array.h"
#include "conf/attributes.h"
#include "conf/backport.h"
#include "conf/refusal.h"
#include "conf/slurm/script.h"
#include "conf/slurm/values.h"
#include "conf/text.h"

/* The script travels in the environment, which is private, is stored once for all the jobs that
 * have it, and reaches a pool's machines. The kernel takes no variable above 128 KiB. Each run
 * writes it out anew. That is bash's work, since dash would drop exported functions such as
 * `module`. */
#define SCRIPT_VARIABLE "JOBFS_SCRIPT_"
#define SCRIPT_PART_BYTES 100000
#define LAUNCH_VARIABLE "JOBFS_LAUNCH"
#define LAUNCH                                                                                     \
    "set -- \"${_CONDOR_SCRATCH_DIR:-$(command -p mktemp -d)}/slurm_script\" \"$@\"; "             \
    "for JOBFS_LAUNCH in \"${!JOBFS_SCRIPT_@}\"; do printf %s \"${!JOBFS_LAUNCH}\" || exit; done " \
    ">\"$1\" && command -p chmod 700 \"$1\" && unset JOBFS_LAUNCH \"${!JOBFS_SCRIPT_@}\" && "      \
    "exec \"$@\""

/* A login shell's profile sets PATH anew, and Slurm's commands would be lost or another Slurm's.
 * Functions outlast that. */
#define LOGIN_SHELL "\\A#![^\n]*bash[ \t]+(--login|-[a-z]*l)"
#define KEEP_COMMANDS                                                                              \
    "for JOBFS_LAUNCH in sbatch srun squeue scancel sacct sinfo scontrol; do "                     \
    "type -P $JOBFS_LAUNCH >/dev/null && "                                                         \
    "eval \"$JOBFS_LAUNCH() { $(printf %q \"$(type -P $JOBFS_LAUNCH)\") \\\"\\$@\\\"; }\" && "     \
    "export -f $JOBFS_LAUNCH; done; "

struct Sbatch {
    guint32 cluster;
    char *directory;
    char *file_name;
    char *user;
    char **submitter; /* its environment */
    char **words;
    bool has_submit_lines;
    bool is_checked;
    gint64 now;
    SlurmSite site;

    Options options;
    Array array; /* without tasks unless it is one */
    Ad *parent;
    Ad *job;
    char **environment;
    guint made;
};

Sbatch *sbatch_new(const SubmitSetup *setup)
{
    Sbatch *batch = g_new(Sbatch, 1);
    bool has_words = setup->sbatch && *setup->sbatch;

    *batch = (Sbatch){
        .cluster = setup->cluster,
        .directory = g_strdup(setup->directory),
        .file_name = g_strdup(setup->file_name),
        .user = g_strdup(setup->user ?: ""),
        .submitter = g_strdupv((char **)setup->environment),
        .words = has_words ? g_strdupv((char **)setup->sbatch + 1) : g_new0(char *, 1),
        .has_submit_lines = setup->queue || (setup->prepended && *setup->prepended) ||
                            (setup->appended && *setup->appended),
        .now = setup->now,
        .site = setup->site,
    };
    return batch;
}

void sbatch_free(Sbatch *batch)
{
    if (!batch)
        return;
    g_free(batch->directory);
    g_free(batch->file_name);
    g_free(batch->user);
    g_strfreev(batch->submitter);
    g_strfreev(batch->words);
    options_free(&batch->options);
    array_clear(&batch->array);
    g_clear_pointer(&batch->parent, ad_unref);
    g_clear_pointer(&batch->job, ad_unref);
    g_strfreev(batch->environment);
    g_free(batch);
}

static const char *script_path(const Sbatch *batch)
{
    return batch->options.operands->len > 0 ? batch->options.operands->pdata[0] : batch->file_name;
}

static int read_array(Sbatch *batch, GError **error)
{
    const char *text = option_get(&batch->options, "array");
    g_autoptr(GError) problem = NULL;

    if (!text)
        return 0;

    /* Slurm overlooks brackets around it, and a comma at its end. */
    g_autofree char *list = g_strdup(text + (*text == '['));
    if (g_str_has_suffix(list, *text == '[' ? "]" : ","))
        list[strlen(list) - 1] = '\0';
    if (array_parse(list, &batch->array, &problem) < 0)
        return refuse(error, ERANGE, "Invalid job array specification: %s", problem->message);

    const GArray *tasks = batch->array.tasks;
    if (g_array_index(tasks, guint32, tasks->len - 1) > SLURM_TASK_MAX)
        return refuse(error, ERANGE, "Invalid job array specification: no index is above %d",
                      SLURM_TASK_MAX);
    if (batch->array.max_running > 0)
        ad_set_int(batch->parent, ATTR_MaxRunning, batch->array.max_running);
    return 0;
}

static void add_array_variables(Sbatch *batch)
{
    const guint32 *tasks = (const guint32 *)batch->array.tasks->data;
    guint count = batch->array.tasks->len;
    guint32 step = count > 1 ? tasks[1] - tasks[0] : 1;
    char **all = batch->environment;

    for (guint i = 2; i < count; i++)
        step = tasks[i] - tasks[i - 1] == step ? step : 1;
    all = environment_set_number(all, "SLURM_ARRAY_TASK_COUNT", count);
    all = environment_set_number(all, "SLURM_ARRAY_TASK_MIN", tasks[0]);
    all = environment_set_number(all, "SLURM_ARRAY_TASK_MAX", tasks[count - 1]);
    batch->environment = environment_set_number(all, "SLURM_ARRAY_TASK_STEP", step);
}

static void describe_environment(Sbatch *batch, const SlurmRequest *request)
{
    const Options *options = &batch->options;
    char **all = slurm_export(option_get(options, "export"), (const char *const *)batch->submitter);

    if (batch->site.engine != POOL_SLURM)
        all = slurm_job_environment(all, options, request,
                                    ad_string(batch->parent, ATTR_SlurmJobName), batch->user,
                                    batch->directory);
    /* mpirun starts so many. Without a number of tasks, it is as many as fit. */
    if (batch->site.engine == POOL_NONE && batch->site.cpus > 0 &&
        ad_bool(batch->parent, ATTR_RequiresWholeMachine, false) &&
        !g_environ_getenv(all, "SLURM_NTASKS"))
        all = environment_set_number(all, "SLURM_TASKS_PER_NODE",
                                     batch->site.cpus / request->cpus_per_task);
    batch->environment = g_environ_setenv(all, "ENVIRONMENT", "BATCH", TRUE);
    if (batch->array.tasks)
        add_array_variables(batch);
}

static void add_script(Sbatch *batch, const GString *script, GPtrArray *arguments)
{
    const GPtrArray *operands = batch->options.operands;
    g_autofree char *path = path_from(batch->directory, script_path(batch) ?: "");
    g_autoptr(GString) command = g_string_new(path);
    bool logs_in = g_regex_match_simple(LOGIN_SHELL, script->str, G_REGEX_RAW, 0);

    for (gsize i = 0; i * SCRIPT_PART_BYTES < script->len; i++) {
        g_autofree char *name = g_strdup_printf(SCRIPT_VARIABLE "%zu", i);
        g_autofree char *part =
            g_strndup(script->str + i * SCRIPT_PART_BYTES, MIN(script->len, SCRIPT_PART_BYTES));
        batch->environment = g_environ_setenv(batch->environment, name, part, TRUE);
    }
    batch->environment = g_environ_setenv(batch->environment, LAUNCH_VARIABLE,
                                          logs_in ? KEEP_COMMANDS LAUNCH : LAUNCH, TRUE);
    strv_add_many(arguments, "--norc", "-c", "eval \"$JOBFS_LAUNCH\"",
                  script_path(batch) ?: "sbatch");
    for (guint i = 1; i < operands->len; i++) {
        strv_add(arguments, operands->pdata[i]);
        g_string_append_printf(command, " %s", (char *)operands->pdata[i]);
    }
    if (script_path(batch))
        ad_set_string(batch->parent, ATTR_SlurmCommand, command->str);
}

static int describe_process(Sbatch *batch, const GString *script, GError **error)
{
    const char *wrap = option_get(&batch->options, "wrap");
    const char *chdir = option_get(&batch->options, "chdir");
    g_autofree char *directory = chdir ? g_canonicalize_filename(chdir, batch->directory) : NULL;
    g_autoptr(GPtrArray) list = strv_new();

    if (wrap && batch->options.operands->len > 0)
        return refuse(error, ERANGE, "Script arguments not permitted with --wrap option");
    if (wrap)
        strv_add_many(list, "-c", wrap);
    else
        add_script(batch, script, list);

    g_auto(GStrv) words = strv_end(list);
    g_autofree char *arguments = arguments_join((const char *const *)words);
    if (strlen(arguments) > SUBMIT_VALUE_MAX)
        return refuse(error, EFBIG, "A command line is at most %d bytes", SUBMIT_VALUE_MAX);
    ad_set_string(batch->parent, ATTR_Cmd, wrap ? "/bin/sh" : "/bin/bash");
    ad_set_string(batch->parent, ATTR_Arguments, arguments);
    ad_set_string(batch->parent, ATTR_Iwd, directory ?: batch->directory);
    return 0;
}

static void describe_name(Sbatch *batch, const GString *script)
{
    const char *wrap = option_get(&batch->options, "wrap");
    g_autofree char *file = script_path(batch) ? g_path_get_basename(script_path(batch)) : NULL;
    const char *name = option_get(&batch->options, "job-name") ?: file;
    g_autofree char *kind =
        slurm_kind(name, option_get(&batch->options, "comment"), wrap ?: script->str);

    ad_set_string(batch->parent, ATTR_SlurmJobName, name ?: wrap ? "wrap" : "sbatch");
    /* Without a Kind, a wrapped command is still known by its words. */
    if (kind)
        ad_set_string(batch->parent, ATTR_Kind, kind);
}

static int describe_ending(Sbatch *batch, GError **error)
{
    static const char *const answers[] = {"no", "yes", NULL};
    const char *answer = option_get(&batch->options, "kill-on-invalid-dep") ?: "no";
    int kills = text_choice(answer, answers, NULL);

    if (kills < 0)
        return refuse(error, EINVAL, "Invalid --kill-on-invalid-dep specification: %.80s", answer);
    slurm_describe_ending(&batch->options, kills, batch->parent);
    return 0;
}

static int read_options(Sbatch *batch, const char *script, SlurmRequest *request, GString *warnings,
                        GError **error)
{
    if (batch->has_submit_lines)
        return refuse_with_cure(error, EINVAL, "give options to sbatch instead",
                                "a batch script takes no lines of a submit file");
    options_free(&batch->options);
    return batch_options_read(script, (const char *const *)batch->submitter,
                              (const char *const *)batch->words, &batch->options, warnings, error)
               ?: slurm_request_read(&batch->options, request, error);
}

int sbatch_check(Sbatch *batch, const GString *text, GError **error)
{
    g_autoptr(GString) warnings = g_string_new(NULL);
    SlurmRequest request;

    if (batch->is_checked || !batch_directives_are_over(text))
        return 0;
    batch->is_checked = true;

    g_autofree char *lines = g_strndup(text->str, (gsize)(strrchr(text->str, '\n') - text->str));
    return read_options(batch, text_after_mark(lines), &request, warnings, error)
               ?: slurm_request_check(&request, &batch->site, error);
}

static int begin(Sbatch *batch, GString *script, GString *warnings, GError **error)
{
    const Options *options = &batch->options;
    SlurmRequest request;
    int result = batch_script_tidy(script, error)
                     ?: read_options(batch, script->str, &request, warnings, error)
                     ?: slurm_request_check(&request, &batch->site, error);

    batch->parent = ad_new(NULL);
    if (result != 0)
        return result;
    describe_name(batch, script);
    result = slurm_request_describe(options, &request, &batch->site, batch->now, batch->parent, error)
                 ?: read_array(batch, error)
                 ?: describe_ending(batch, error);
    if (result != 0)
        return result;
    if (option_get(options, "no-requeue"))
        ad_set_bool(batch->parent, ATTR_SlurmRequeue, false);
    if (option_get(options, "mail-type") && batch->site.engine != POOL_SLURM)
        g_string_append(warnings, "--mail-type has no effect here: no mail is sent\n");
    if (strstr(script->str, "\n#PBS ") && !option_get(options, "ignore-pbs"))
        g_string_append(warnings, "its #PBS lines are not read\n");
    if (warnings->len > 0)
        ad_set_string(batch->parent, ATTR_SubmitWarnings, warnings->str);
    describe_environment(batch, &request);
    return describe_process(batch, script, error);
}

static void describe_streams(const Sbatch *batch, guint32 index, Ad *ad)
{
    bool is_task = batch->array.tasks;
    FilePattern with = {slurm_job_number(job_id_make(batch->cluster, index), is_task),
                        batch->cluster, is_task ? (gint64)index : -1,
                        .name = ad_string(ad, ATTR_SlurmJobName), .user = batch->user};
    const char *output = option_get(&batch->options, "output")
                             ?: is_task ? "slurm-%A_%a.out"
                                        : "slurm-%j.out";
    const char *const streams[][2] = {
        {ATTR_In, option_get(&batch->options, "input")},
        {ATTR_Out, output},
        {ATTR_Err, option_get(&batch->options, "error") ?: output},
    };

    for (guint i = 0; i < G_N_ELEMENTS(streams); i++) {
        g_autofree char *path = streams[i][1] ? slurm_file_name(streams[i][1], &with) : NULL;
        if (path)
            ad_set_string(ad, streams[i][0],
                          g_ascii_strcasecmp(path, "none") == 0 ? "/dev/null" : path);
    }
}

int sbatch_next(Sbatch *batch, GString *text, SubmitJob *job, GString *warnings, GError **error)
{
    int result = batch->parent ? 0 : begin(batch, text, warnings, error);
    const GArray *tasks = batch->array.tasks;

    if (result < 0 || batch->made == (tasks ? tasks->len : 1))
        return result;

    guint32 index = tasks ? g_array_index(tasks, guint32, batch->made) : 0;
    g_clear_pointer(&batch->job, ad_unref);
    batch->job = ad_new(batch->parent);
    if (tasks)
        ad_set_int(batch->job, ATTR_ArrayTask, index);
    describe_streams(batch, index, batch->job);
    *job =
        (SubmitJob){index, batch->job, (const char *const *)batch->environment, batch->made++ > 0};
    return slurm_dependency_describe(option_get(&batch->options, "dependency") ?: "", index,
                                     batch->job, error)
               ?: 1;
}
