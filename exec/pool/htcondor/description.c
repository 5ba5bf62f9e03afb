/* The submit file of a batch. It has one `queue`, since HTCondor is dropping support for several;
 * a value that differs between the jobs comes from a macro for each. */
#include "conf/text.h"
#include "exec/pool/htcondor/htcondor.h"

static const Setting *setting_at(const GArray *settings, guint index)
{
    return &g_array_index(settings, Setting, index);
}

static int check_value(const char *command, const char *value, GError **error)
{
    g_autofree char *safe = text_safe(value);

    if (htcondor_can_spell(value))
        return 0;
    return refuse(error, EINVAL,
                  "a submit file cannot say %s = \"%.200s\", which has a control character, $$ or "
                  "$(DOLLAR), or a blank or backslash at an end",
                  command, safe);
}

static int check(const GArray *settings, GError **error)
{
    int result = 0;

    for (guint i = 0; result == 0 && i < settings->len; i++) {
        const char *command = setting_at(settings, i)->command;
        if (command[strspn(command, G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "_.")])
            return refuse(error, EINVAL, "HTCondor cannot have an attribute called \"%s\"",
                          command);
        result = check_value(command, setting_at(settings, i)->value, error);
    }
    return result;
}

static void append_line(GString *out, const char *name, const char *value)
{
    g_string_append_printf(out, "%s = ", name);
    htcondor_append_value(out, value);
    g_string_append_c(out, '\n');
}

int htcondor_describe(const EngineJob *job, const GPtrArray *machines G_GNUC_UNUSED, GString *out,
                      GError **error)
{
    g_autoptr(GArray) settings = htcondor_settings(job);

    for (guint i = 0; i < settings->len; i++)
        append_line(out, setting_at(settings, i)->command, setting_at(settings, i)->value);
    return check(settings, error);
}

/* A job that lacked a command would inherit the value of the cluster's first. */
bool htcondor_may_join(const EngineJob *first, const EngineJob *other)
{
    g_autoptr(GArray) ours = htcondor_settings(first);
    g_autoptr(GArray) theirs = htcondor_settings(other);

    for (guint i = 0; ours->len == theirs->len && i < ours->len; i++) {
        const Setting *a = setting_at(ours, i);
        const Setting *b = setting_at(theirs, i);
        if (strcmp(a->command, b->command) != 0 ||
            (a->is_the_clusters && strcmp(a->value, b->value) != 0))
            return false;
    }
    return ours->len == theirs->len;
}

static void append_setting(GString *out, const GPtrArray *jobs, guint index)
{
    const Setting *first = setting_at(jobs->pdata[0], index);
    guint alike = 1;

    while (alike < jobs->len &&
           strcmp(setting_at(jobs->pdata[alike], index)->value, first->value) == 0)
        alike++;
    if (alike == jobs->len) {
        append_line(out, first->command, first->value);
        return;
    }
    for (guint job = 0; job < jobs->len; job++) {
        g_autofree char *macro = g_strdup_printf("value_%u_%u", index, job);
        append_line(out, macro, setting_at(jobs->pdata[job], index)->value);
    }
    g_string_append_printf(out, "%s = $(value_%u_$(Process))\n", first->command, index);
}

int htcondor_submit_file(const EngineBatch *batch, GString *out, GError **error)
{
    g_autoptr(GPtrArray) jobs = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);
    g_autofree char *log = g_build_filename(batch->spool, HTCONDOR_LOG, NULL);
    int result = check_value("log", log, error);

    for (guint i = 0; result == 0 && i < batch->count; i++) {
        g_ptr_array_add(jobs, htcondor_settings(&batch->jobs[i]));
        result = check(jobs->pdata[i], error);
    }
    if (result < 0)
        return result;

    g_string_append_printf(out, "executable = " HTCONDOR_SCRIPT "\n", "$(Process)");
    g_string_append_printf(out, "MY." HTCONDOR_TOKEN " = \"%s\"\n", batch->token);
    g_string_append(out, "batch_name = jobfs\nnotification = never\nlog_xml = false\n");
    append_line(out, "log", log);
    for (guint i = 0; i < ((GArray *)jobs->pdata[0])->len; i++)
        append_setting(out, jobs, i);
    g_string_append_printf(out, "queue %u\n", batch->count);
    return 0;
}
