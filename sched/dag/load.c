/* Reading a DAG, and what its own job is to be like. All of it blocks. */
#include "sched/dag/model.h"

void dag_description_clear(void *data)
{
    DagDescription *description = data;

    dag_request_clear(&description->request);
    g_clear_pointer(&description->context, context_unref);
    g_clear_pointer(&description->plan, dag_plan_unref);
    g_clear_pointer(&description->ad, ad_unref);
}

char *dag_halt_file(const DagPlan *plan)
{
    return g_strconcat(plan->source.path, ".halt", NULL);
}

bool dag_halt_file_exists(UserFiles *files, const DagPlan *plan)
{
    g_autofree char *path = dag_halt_file(plan);

    return user_file_exists(files, path);
}

/* One that an earlier run has left must not halt this one. */
static int set_halt_file_aside(UserFiles *files, const DagPlan *plan, GError **error)
{
    g_autofree char *path = dag_halt_file(plan);
    g_autofree char *old = g_strconcat(path, ".old", NULL);

    return dag_halt_file_exists(files, plan) ? user_file_rename(files, path, old, error) : 0;
}

static void set_variables(DagDescription *description, const char *const *entries, guint count)
{
    if (count == 0)
        return;

    g_autoptr(Context) before = description->context;
    g_auto(GStrv) environment = g_strdupv(before->environment);
    for (guint i = 0; i < count; i++) {
        g_auto(GStrv) parts = g_strsplit(entries[i], "=", 2);
        environment = g_environ_setenv(environment, parts[0], parts[1], TRUE);
    }
    description->context = context_with_environment(before, (const char *const *)environment);
}

static void append_line(void *line, void *text)
{
    g_string_append_c(g_string_append(text, line), '\n');
}

static int read_settings(UserFiles *files, DagDescription *description, GError **error)
{
    g_autoptr(GString) text = g_string_new(NULL);
    SubmitJob job;

    g_ptr_array_foreach(description->plan->settings, append_line, text);
    if (description->request.appended)
        g_ptr_array_foreach(description->request.appended, append_line, text);
    if (text->len == 0)
        return 0;

    SubmitSetup setup = {
        .cluster = description->cluster,
        .directory = description->request.directory,
        .file_name = "the settings of the DAG's own job",
        .environment = (const char *const *)description->context->environment,
        .prepended = (const char *const[]){"executable = /bin/true", NULL},
        .queue = "queue",
        .now = g_get_real_time() / G_USEC_PER_SEC,
        .files = user_files_for_submit(files),
    };
    g_autoptr(SubmitReader) reader = submit_read_whole(&setup, text->str, text->len);

    int result = submit_reader_next(reader, &job, error);
    if (result <= 0)
        return result;
    ad_each(job.ad, ad_copy_attribute, description->ad);
    set_variables(description, job.environment, g_strv_length((char **)job.environment));
    return 0;
}

int dag_load(UserFiles *files, DagDescription *description, GError **error)
{
    const DagRequest *request = &description->request;
    g_autofree char *log = g_strconcat(request->path, ".dagman.log", NULL);
    Ad *ad = description->ad = ad_new(NULL);
    int result = rescue_read_plan(files, request, &description->plan, error);

    ad_set_string(ad, ATTR_UserLog, log);
    if (result == 0)
        result = read_settings(files, description, error);
    if (result != 0)
        return result;
    ad_set_string(ad, ATTR_Cmd, request->path);
    ad_set_string(ad, ATTR_Iwd, request->directory);
    ad_set_int(ad, ATTR_JobUniverse, UNIVERSE_SCHEDULER);
    set_variables(description, (const char *const *)description->plan->variables->pdata,
                  description->plan->variables->len);
    result = request->force ? rescue_set_aside(files, request->path, error) : 0;
    return result < 0 ? result : set_halt_file_aside(files, description->plan, error);
}
