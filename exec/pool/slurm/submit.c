/* Submitting a batch with sbatch. */
#include "conf/backport.h"
#include "conf/refusal.h"
#include "exec/pool/slurm/slurm.h"

#define NAME_BYTES_MAX 60
/* When Slurm is full, sbatch says so and sleeps this long before it tries again. */
#define FIRST_RETRY_US G_USEC_PER_SEC

/* Runs sbatch, and ends it if it begins to retry, which it would do for two minutes. */
static const char impatient_sbatch[] =
    "exec 3>&1; { sh -c 'echo $$; exec sbatch \"$@\" 2>&1 >&3' sh \"$@\"; printf '\\n=%s\\n' $?; } "
    "2>/dev/null | { read -r pid; while read -r line; do case $line in\n"
    "=*) status=${line#=} ;; '') ;;\n"
    "*retrying) kill $pid; printf '%s\\n' \"$line\" >&2; exit 1 ;;\n"
    "*) printf '%s\\n' \"$line\" >&2 ;;\n"
    "esac; done; [ \"$status\" -lt 128 ] || echo sbatch ended with signal $((status - 128)) >&2\n"
    "exit \"$status\"; }";

static int write_files(EngineCall *call, const EngineBatch *batch, const char *wrapper,
                       GError **error)
{
    g_autoptr(GError) failure = NULL;
    int result =
        user_file_replace(call->files, wrapper, slurm_wrapper, strlen(slurm_wrapper), &failure);

    for (guint i = 0; result == 0 && i < batch->count; i++) {
        g_autofree char *path = g_strdup_printf("%s/%u.job", batch->spool, i);
        g_autofree char *text = slurm_job_file(&batch->jobs[i]);
        result = user_file_replace(call->files, path, text, strlen(text), &failure);
    }
    return result < 0 ? refuse(error, EAGAIN, "%s", failure->message) : 0;
}

/* Only letters that no listing of Slurm's takes for a separator. */
static char *batch_name(const EngineBatch *batch)
{
    const char *name = batch->jobs[0].name;
    g_autofree char *own = g_strndup(name, NAME_BYTES_MAX);
    bool has_others = false;

    for (guint i = 1; i < batch->count; i++)
        has_others |= strcmp(batch->jobs[i].name, name) != 0;
    g_strcanon(own, G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "_.-+@=", '_');
    return g_strconcat(own, has_others ? "+" : "", *own ? "." : "", batch->token, NULL);
}

static char **sbatch_words(const EngineBatch *batch, const char *wrapper)
{
    g_autoptr(GPtrArray) words = strv_new();
    g_auto(GStrv) options = g_strsplit(batch->jobs[0].description, "\n", -1);
    g_autoptr(GString) log = g_string_new(batch->spool);
    g_autofree char *array = g_strdup_printf("--array=0-%u", batch->count - 1);
    g_autofree char *name = batch_name(batch);

    string_replace(log, "%", "%%");
    g_string_append(log, batch->count > 1 ? "/%a.log" : "/0.log");
    /* The job's own come first: one that lacks its value then takes only an option of ours. */
    strv_add_many(words, "sh", "-c", impatient_sbatch, "sbatch");
    for (char **option = options; *option; option++)
        if (**option)
            strv_add(words, *option);
    /* Slurm cancels by number a job that it can neither launch nor requeue, and an array's last
     * task has the number of the whole array. The wrapper lets no task run twice. */
    strv_add_many(words, "--parsable", "--parsable",
                  batch->count > 1 ? "--requeue" : "--no-requeue", "--export=ALL", "--chdir=/",
                  "--open-mode=append", "--job-name", name, "--output", log->str,
                  batch->count > 1 ? array : NULL);
    strv_add_many(words, wrapper, batch->spool);
    return strv_end(words);
}

/* 0 if Slurm does not tell. */
static guint largest_array(EngineCall *call)
{
    g_autoptr(GRegex) limits =
        g_regex_new("(?:^MaxArraySize *= *|max_array_tasks=)(\\d+)", G_REGEX_MULTILINE, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    g_autofree char *config = NULL;
    guint64 least = 0;

    if (slurm_run(call, (const char *[]){"scontrol", "show", "config", NULL}, &config, NULL) < 0)
        return 0;
    for (g_regex_match(limits, config, 0, &match); g_match_info_matches(match);
         g_match_info_next(match, NULL)) {
        g_autofree char *digits = g_match_info_fetch(match, 1);
        guint64 limit = CLAMP(g_ascii_strtoull(digits, NULL, 10), 1, G_MAXINT);
        least = least ? MIN(least, limit) : limit;
    }
    return (guint)least;
}

static int explain_failure(EngineCall *call, const GError *failure, gint64 taken_us, GError **error)
{
    if (failure->code == E2BIG)
        call->largest_batch = largest_array(call);
    /* Its second try may have been under way. */
    if (g_str_has_suffix(failure->message, "retrying") && taken_us >= FIRST_RETRY_US)
        return refuse(error, EIO, "%s", failure->message);
    return refuse(error, failure->code, "%s%s", failure->message,
                  strstr(failure->message, "--mem") ? " (see the key pool.memory_option)" : "");
}

int slurm_submit(EngineCall *call, const EngineBatch *batch, char **ids, GError **error)
{
    g_autofree char *wrapper = g_build_filename(batch->spool, "wrapper.sh", NULL);
    g_auto(GStrv) words = sbatch_words(batch, wrapper);
    g_autoptr(GError) failure = NULL;
    g_autofree char *output = NULL;

    if (strchr(batch->spool, '\\'))
        return refuse(error, EINVAL, "it cannot write to %s, which has a backslash", batch->spool);
    if (write_files(call, batch, wrapper, error) < 0)
        return -EAGAIN;

    gint64 began_us = g_get_monotonic_time();
    if (slurm_run(call, (const char *const *)words, &output, &failure) < 0)
        return explain_failure(call, failure, g_get_monotonic_time() - began_us, error);

    /* ID or ID;CLUSTER, after anything that a site's filter has to say. */
    const char *line = strrchr(g_strchomp(output), '\n');
    guint64 number = g_ascii_strtoull(line ? line + 1 : output, NULL, 10);
    if (number == 0)
        return refuse(error, EIO, "sbatch gave no job id, but \"%.100s\"", output);
    for (guint i = 0; i < batch->count; i++)
        ids[i] = batch->count > 1 ? g_strdup_printf("%" G_GUINT64_FORMAT "_%u", number, i)
                                  : g_strdup_printf("%" G_GUINT64_FORMAT, number);
    return 0;
}
