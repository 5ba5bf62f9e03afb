/* sbatch. The tree reads the script and the options; they are read here too, for those that are
 * about this command itself, and since Slurm has an exit status of its own for a bad one. */
#include <unistd.h>

#include "conf/slurm/request.h"
#include "conf/slurm/script.h"
#include "fs/clients/cli/submit.h"
#include "fs/clients/slurm/jobs.h"

#define HELD_POLL_US 200000

static int load(const Options *line, GString *script, GError **error)
{
    const char *name = line->operands->len > 0 ? line->operands->pdata[0] : NULL;
    g_autofree char *found = name && access(name, F_OK) < 0 ? g_find_program_in_path(name) : NULL;

    if (option_get(line, "wrap")) {
        g_string_assign(script, "#!/bin/sh\n");
        return 0;
    }

    int result = submit_load(found ?: name ?: "-", script, error);
    if (result < 0)
        g_prefix_error(error, "Unable to open file ");
    return result ?: batch_script_tidy(script, error);
}

/* The highest of the jobs', where any other end than an exit is 1. */
static int wait_for(const char *tree, const char *cluster, GError **error)
{
    g_autofree char *file = g_build_filename("wait", cluster, NULL);

    for (;; g_usleep(HELD_POLL_US)) {
        g_autoptr(GPtrArray) jobs = ads_new();
        g_autofree char *states = NULL;
        bool have_ended = true;
        int status = 0;
        int result = client_read_value(tree, file, &states, error)
                         ?: slurm_find(tree, cluster, true, jobs, error);

        for (guint i = 0; i < jobs->len; i++) {
            const Ad *job = jobs->pdata[i];
            have_ended &= slurm_has_ended(job);
            if (slurm_state(job) != SLURM_COMPLETED)
                status = MAX(status, (int)MAX(ad_int(job, ATTR_ExitCode, 1), 1));
        }
        if (result < 0 || have_ended)
            return result ?: status;
    }
}

static void ignore_job(const SubmitJob *job G_GNUC_UNUSED, void *data G_GNUC_UNUSED)
{
}

static int send_script(char **argv, const Options *options, const GString *script, GError **error)
{
    const SubmitHeader header = {.sbatch = argv};
    g_autoptr(GString) ids = g_string_new(NULL);
    g_autoptr(GString) warnings = g_string_new(NULL);
    g_autofree char *tree = NULL;
    bool is_trial = option_get(options, "test-only");
    int result = is_trial ? submit_read_here(&header, script, ignore_job, NULL, warnings, error)
                          : client_find_tree(&tree, error) ?: submit_send(tree, &header, script, ids, warnings, error);

    if (result < 0) {
        g_prefix_error(error, "Batch job submission failed: ");
        return result;
    }
    g_string_truncate(ids, strcspn(ids->str, "."));
    if (is_trial)
        fputs("sbatch: the script and its options are valid; no job was submitted\n", stderr);
    else if (!option_get(options, "quiet"))
        printf("%s%s\n", option_get(options, "parsable") ? "" : "Submitted batch job ", ids->str);
    fflush(stdout);
    /* Managers merge both streams and take the last word for the id. The job's `why` has these. */
    if (isatty(STDERR_FILENO) || option_get(options, "verbose"))
        submit_print_warnings("sbatch: warning: ", warnings);
    return option_get(options, "wait") && !is_trial ? wait_for(tree, ids->str, error) : 0;
}

static int sbatch(char **argv, GError **error)
{
    const char *const *words = (const char *const *)argv + 1;
    g_auto(Options) line = options_new(sbatch_options);
    g_auto(Options) options = {0};
    g_autoptr(GString) script = g_string_new(NULL);
    g_autoptr(GString) warnings = g_string_new(NULL);
    g_autoptr(Ad) trial = ad_new(NULL);
    SlurmRequest request;

    if (options_parse(&line, words, true, error) < 0)
        return slurm_fail(EXIT_BAD_OPTION, error);
    slurm_answer_questions(&line, "[SCRIPT [ARGUMENT...]]");

    int result = load(&line, script, error);
    if (result < 0)
        return result;
    result = batch_options_read(script->str, (const char *const *)environ, words, &options, warnings, error)
                 ?: slurm_request_read(&options, &request, error)
                 ?: slurm_request_describe(&options, &request, &(SlurmSite){0}, time(NULL), trial, error);
    if (result < 0)
        return result == -EINVAL ? slurm_fail(EXIT_BAD_OPTION, error) : result;
    return send_script(argv, &options, script, error);
}

SLURM_TOOL(sbatch)
