/* The HTCondor engine: submitting, giving orders and listing machines. */
#include "conf/attributes.h"
#include "exec/pool/htcondor/htcondor.h"

#define SUBMIT_FILE "batch.sub"

static int write_file(EngineCall *call, const char *spool, const char *name, const char *text,
                      GError **error)
{
    g_autofree char *path = g_build_filename(spool, name, NULL);
    g_autoptr(GError) failure = NULL;

    if (user_file_replace(call->files, path, text, strlen(text), &failure) < 0)
        return refuse(error, EAGAIN, "%s", failure->message);
    return 0;
}

static int write_files(EngineCall *call, const EngineBatch *batch, GError **error)
{
    g_autoptr(GString) description = g_string_new(NULL);
    int result = htcondor_submit_file(batch, description, error);

    for (guint i = 0; result == 0 && i < batch->count; i++) {
        g_autofree char *index = g_strdup_printf("%u", i);
        g_autofree char *name = g_strdup_printf(HTCONDOR_SCRIPT, index);
        g_autofree char *complaint = htcondor_complaint_path(batch->spool, i);
        g_autofree char *script = htcondor_script(&batch->jobs[i], complaint);
        result = write_file(call, batch->spool, name, script, error);
    }
    return result < 0 ? result
                      : write_file(call, batch->spool, SUBMIT_FILE, description->str, error);
}

static bool has_left_no_trace(EngineCall *call, const EngineBatch *batch)
{
    EngineStatus status = {.token = batch->token, .spool = batch->spool};
    bool is_unknown = htcondor_query(call, (EngineStatus *[]){&status}, 1, NULL) == 0 && !status.id;

    g_free(status.id);
    g_free(status.reason);
    g_free(status.machine);
    return is_unknown;
}

/* condor_submit exits with 1 whatever went wrong, even if the schedd died just after the commit. */
static int judge_failure(EngineCall *call, const EngineBatch *batch, const GError *failure)
{
    if (failure->code != EINVAL)
        return EIO;
    if (g_regex_match_simple("^(Can't find address|Failed to connect to)", failure->message,
                             G_REGEX_RAW, 0))
        return EAGAIN;
    if (!has_left_no_trace(call, batch))
        return EIO;
    if (strstr(failure->message, "MAX_JOBS_PER_SUBMISSION"))
        return E2BIG;
    if (g_regex_match_simple("MAX_JOBS_(PER_OWNER|SUBMITTED)", failure->message, G_REGEX_RAW, 0))
        return EDQUOT;
    return strstr(failure->message, "ended with signal") ? EAGAIN : EINVAL;
}

static int submit(EngineCall *call, const EngineBatch *batch, char **ids, GError **error)
{
    static const char *const argv[] = {
        "/bin/sh", "-c", "chmod u+x jobfs-*.sh && exec condor_submit -terse " SUBMIT_FILE, NULL};
    g_autoptr(GError) failure = NULL;
    g_autofree char *output = NULL;
    int result = write_files(call, batch, error);

    if (result < 0)
        return result;
    if (htcondor_run(call, batch->spool, argv, &output, &failure) < 0)
        return refuse(error, judge_failure(call, batch, failure), "%s", failure->message);

    /* FIRST - LAST, after anything that a site's wrapper has to say. */
    const char *line = strrchr(g_strchomp(output), '\n');
    guint64 cluster = g_ascii_strtoull(line ? line + 1 : output, NULL, 10);
    if (cluster == 0)
        return refuse(error, EIO, "condor_submit gave no job id, but \"%.100s\"", output);
    for (guint i = 0; i < batch->count; i++)
        ids[i] = g_strdup_printf("%" G_GUINT64_FORMAT ".%u", cluster, i);
    return 0;
}

static int order(EngineCall *call, EngineOrder what, int signal G_GNUC_UNUSED,
                 const char *const *ids, GError **error)
{
    static const char *const tools[ENGINE_ORDER_COUNT] = {
        [ENGINE_CANCEL] = "condor_rm",         [ENGINE_WITHDRAW] = "condor_rm",
        [ENGINE_RELEASE] = "condor_release",   [ENGINE_SUSPEND] = "condor_suspend",
        [ENGINE_CONTINUE] = "condor_continue",
    };
    g_autofree char *list = g_strjoinv("\",\"", (char **)ids);
    g_autofree char *constraint = g_strdup_printf(
        "isString(" HTCONDOR_TOKEN ") && member(strcat(ClusterId, \".\", ProcId), {\"%s\"})%s",
        list, what == ENGINE_WITHDRAW ? " && (JobStatus == 1 || JobStatus == 5)" : "");
    const char *const argv[] = {tools[what], "-constraint", constraint, NULL};
    g_autoptr(GPtrArray) none = ads_new();
    g_autoptr(GError) failure = NULL;
    g_autofree char *output = NULL;

    if (htcondor_run(call, "/", argv, &output, &failure) == 0)
        return 0;
    /* They also fail if no job fits. */
    if (failure->code == EINVAL && !strstr(failure->message, "onnect"))
        return htcondor_queue(call, "false", none, error);
    return refuse(error, EIO, "%s", failure->message);
}

static int machines(EngineCall *call, GPtrArray *ads, GError **error)
{
    static const char *const argv[] = {"condor_status", "-long", "-constraint",
                                       "DynamicSlot =!= true", NULL};
    g_autoptr(GPtrArray) slots = ads_new();
    g_autofree char *output = NULL;
    int result = htcondor_run(call, "/", argv, &output, error);

    if (result == 0)
        htcondor_parse_ads(output, slots);
    for (guint i = 0; i < slots->len; i++)
        if (ad_string(slots->pdata[i], ATTR_Name) && ad_string(slots->pdata[i], ATTR_Machine))
            g_ptr_array_add(ads, htcondor_slot_as_machine(slots->pdata[i]));
    return result;
}

const Engine htcondor_engine = {
    .title = "HTCondor",
    .program = "condor_submit",
    .variables = (const char *const[]){"CONDOR_", "_CONDOR_", "_condor_", "X509_", "BEARER_TOKEN",
                                       "KRB5", "TZ=", NULL},
    .can_suspend = true,
    .mixes_batches = true,
    .may_join = htcondor_may_join,
    .matches = true,
    .describe = htcondor_describe,
    .submit = submit,
    .query = htcondor_query,
    .read_spool = htcondor_read_spool,
    .order = order,
    .machines = machines,
    .is_the_nodes = htcondor_is_the_nodes,
    .list_foreign = htcondor_list_foreign,
    .order_foreign = htcondor_order_foreign,
};
