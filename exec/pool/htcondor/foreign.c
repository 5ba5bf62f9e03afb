/* The user's jobs that were submitted with HTCondor's own tools. */
#include "conf/attributes.h"
#include "conf/backport.h"
#include "exec/pool/htcondor/htcondor.h"

#define RECALLED_MAX 500
#define HISTORY_SCANNED "100000"
#define SHOWN                                                                                      \
    "QDate,Cmd,Arguments,Args,Iwd,Out,Err,JobBatchName,RequestCpus,RequestMemory,RequestGPUs,"     \
    "RequestDisk"

/* A request may be an expression of the job's usage. */
static void copy_values(Ad *theirs, Ad *ours)
{
    g_auto(GStrv) names = g_strsplit(SHOWN, ",", -1);

    for (char **name = names; *name; name++) {
        g_auto(Value) value = ad_eval(theirs, *name, NULL, g_get_real_time() / G_USEC_PER_SEC);
        const char *ours_name = strcmp(*name, "Args") == 0 ? ATTR_Arguments : *name;
        double number;

        if (value.type == VALUE_STRING && *value.string)
            ad_set_string(ours, ours_name, value.string);
        else if (value_as_real(&value, &number) && number >= 0 && number < 0x1p50)
            ad_set_int(ours, ours_name, (gint64)number);
    }
    ad_set_int(theirs, ATTR_RequestMemory, ad_int(ours, ATTR_RequestMemory, 0));
}

static void add_job(Ad *theirs, GPtrArray *jobs)
{
    ForeignJob *job = foreign_job_add(
        jobs, g_strdup_printf("%" G_GINT64_FORMAT ".%" G_GINT64_FORMAT,
                              ad_int(theirs, ATTR_ClusterId, 0), ad_int(theirs, ATTR_ProcId, 0)));
    EngineStatus *status = &job->status;

    copy_values(theirs, job->ad);
    htcondor_judge(theirs, status);
    if (ad_int(theirs, ATTR_JobStatus, 0) != STATUS_HELD)
        return;
    status->state = ENGINE_HELD;
    if (status->outcome.cause == END_MEMORY)
        status->outcome.hold_code = HOLD_MEMORY;
}

/* `tool` is the start of a command line. */
static int list(EngineCall *call, const char *const *tool, const char *constraint, GPtrArray *jobs,
                GError **error)
{
    g_autoptr(Expr) owner = expr_new_string(g_get_user_name());
    g_autofree char *owner_text = htcondor_expr_text(owner);
    g_autofree char *foreign = g_strdup_printf(
        "Owner == %s && !isString(" HTCONDOR_TOKEN ") && (%s)", owner_text, constraint);
    g_autofree char *attributes =
        g_strconcat(htcondor_queue_attributes, ",MemoryUsage," SHOWN, NULL);
    g_autoptr(GPtrArray) words = strv_new();
    g_autoptr(GPtrArray) ads = ads_new();
    g_autofree char *output = NULL;

    strv_add_all(words, (const char **)tool);
    strv_add_many(words, "-long", "-attributes", attributes, "-constraint", foreign);

    g_auto(GStrv) argv = strv_end(words);
    int result = htcondor_run(call, "/", (const char *const *)argv, &output, error);
    if (result == 0)
        htcondor_parse_ads(output, ads);
    for (guint i = 0; i < ads->len; i++)
        if (ad_get(ads->pdata[i], ATTR_ClusterId))
            add_job(ads->pdata[i], jobs);
    return result;
}

static char *constraint_for(const char *const *ids)
{
    g_autofree char *list = g_strjoinv("\",\"", (char **)ids);

    return g_strdup_printf("member(strcat(ClusterId, \".\", ProcId), {\"%s\"})", list);
}

int htcondor_list_foreign(EngineCall *call, const char *const *followed,
                          bool measures G_GNUC_UNUSED, GPtrArray *jobs, GError **error)
{
    g_autoptr(GHashTable) listed = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GPtrArray) missing = strv_new();
    int result = list(call, (const char *[]){"condor_q", NULL}, "true", jobs, error);

    for (guint i = 0; i < jobs->len; i++)
        g_hash_table_add(listed, ((ForeignJob *)jobs->pdata[i])->status.id);
    for (; *followed && missing->len < RECALLED_MAX; followed++)
        if (!g_hash_table_contains(listed, *followed))
            strv_add(missing, *followed);
    if (result < 0 || missing->len == 0)
        return result;

    g_autofree char *count = g_strdup_printf("%u", missing->len);
    g_auto(GStrv) ids = strv_end(missing);
    g_autofree char *constraint = constraint_for((const char *const *)ids);
    /* A pool may keep no history. */
    list(call,
         (const char *[]){"condor_history", "-limit", count, "-scanlimit", HISTORY_SCANNED, NULL},
         constraint, jobs, NULL);
    return 0;
}

int htcondor_order_foreign(EngineCall *call, const ForeignOrder *order, const char *const *ids,
                           GError **error)
{
    static const char *const tools[] = {"hold=condor_hold",        "release=condor_release",
                                        "evict=condor_vacate_job", "remove=condor_rm",
                                        "suspend=condor_suspend",  "continue=condor_continue",
                                        "memory=condor_qedit",     NULL};
    g_autofree char *constraint = constraint_for(ids);
    g_autofree char *mib = g_strdup_printf("%" G_GINT64_FORMAT, order->number);
    const char *const argv[] = {g_environ_getenv((char **)tools, order->verb),
                                "-constraint",
                                constraint,
                                strcmp(order->verb, "memory") == 0 ? ATTR_RequestMemory : NULL,
                                mib,
                                NULL};
    g_autoptr(GError) failure = NULL;
    g_autofree char *output = NULL;

    if (!argv[0])
        return refuse(error, EINVAL, "HTCondor has no such order");
    if (htcondor_run(call, "/", argv, &output, &failure) == 0)
        return 0;
    return refuse(error,
                  failure->code == EINVAL && !strstr(failure->message, "onnect") ? EINVAL : EIO,
                  "%s", failure->message);
}
