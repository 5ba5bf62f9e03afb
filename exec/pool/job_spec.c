/* Turning a launch into what an engine needs to know. */
#include "conf/attributes.h"
#include "conf/text.h"
#include "exec/pool/core.h"

static int compare_names(gconstpointer a, gconstpointer b)
{
    return g_ascii_strcasecmp(*(char *const *)a, *(char *const *)b);
}

typedef struct {
    Ad *ad;
    GPtrArray *custom;
} Defaulting;

static void add_default(const char *name, Expr *expr, void *data)
{
    const Defaulting *defaulting = data;

    if (ad_defined(defaulting->ad, name))
        return;
    ad_set(defaulting->ad, name, expr_ref(expr));
    g_ptr_array_add(defaulting->custom, g_strdup(name));
}

/* The part that describe() gets. */
static EngineJob request_of(const Pool *pool, const Ad *ad)
{
    g_autofree char **names = g_strsplit(ad_string(ad, NOTE_POOL_CUSTOM), ",", -1);
    Defaulting defaulting = {ad_new(NULL), g_ptr_array_new()};

    for (char **name = names; *name; name++)
        g_ptr_array_add(defaulting.custom, *name);
    ad_each(ad, ad_copy_attribute, defaulting.ad);
    ad_each(pool->config.attributes, add_default, &defaulting);
    g_ptr_array_sort(defaulting.custom, compare_names);
    g_ptr_array_add(defaulting.custom, NULL);
    return (EngineJob){
        .run.job = job_id_make((guint32)ad_int(ad, ATTR_ClusterId, 0),
                               (guint32)ad_int(ad, ATTR_ProcId, 0)),
        .ad = defaulting.ad,
        .custom = (const char *const *)g_ptr_array_free(defaulting.custom, FALSE),
        .memory_mib = ad_int(ad, ATTR_MemoryProvisioned, 1),
        .cpus = ad_int(ad, ATTR_CpusProvisioned, 1),
        .gpus = ad_int(ad, ATTR_GPUsProvisioned, 0),
        .disk_kib = ad_int(ad, ATTR_DiskProvisioned, 0),
        .memory_option = pool->config.memory_option,
    };
}

static void job_clear(EngineJob *job)
{
    ad_unref((Ad *)job->ad);
    g_strfreev((char **)job->custom);
    g_strfreev((char **)job->argv);
    g_strfreev((char **)job->environment);
    g_free((char *)job->description);
    g_free((char *)job->directory);
    g_free((char *)job->in);
    g_free((char *)job->out);
    g_free((char *)job->err);
}

int pool_describe(const Pool *pool, const Ad *ad, GString *out, GError **error)
{
    EngineJob job = request_of(pool, ad);
    int result = pool->engine->describe(&job, NULL, out, error);

    job_clear(&job);
    return result;
}

static char *output_path(Pool *pool, const Launch *launch, Stream stream)
{
    const char *named = stream == STREAM_OUT ? launch->out : launch->err;

    if (named)
        return path_from(launch->directory, named);
    return pool->local->ops->kept_output(pool->local, launch->run.job, stream,
                                         launch->context->uid);
}

static char **whole_environment(const Launch *launch)
{
    char **environment = g_strdupv(launch->context->environment);

    for (const char *const *added = launch->environment; added && *added; added++) {
        g_auto(GStrv) parts = g_strsplit(*added, "=", 2);
        environment = g_environ_setenv(environment, parts[0], parts[1], TRUE);
    }
    return environment;
}

int job_spec_new(Pool *pool, const Launch *launch, JobSpec **spec, GError **error)
{
    EngineJob job = request_of(pool, launch->ad);
    GString *description = g_string_new(NULL);
    int result = pool->engine->describe(&job, pool->machines, description, error);

    job.run = launch->run;
    job.name = ad_string_or_empty(job.ad, NOTE_POOL_NAME);
    job.description = g_string_free(description, FALSE);
    job.argv = (const char *const *)g_strdupv((char **)launch->argv);
    job.environment = (const char *const *)whole_environment(launch);
    job.umask = launch->context->umask;
    job.directory = g_strdup(launch->directory);
    job.in = launch->in ? path_from(launch->directory, launch->in) : NULL;
    job.out = output_path(pool, launch, STREAM_OUT);
    job.err = output_path(pool, launch, STREAM_ERR);

    Context *identity = context_with_environment(launch->context, NULL);
    *spec = g_new(JobSpec, 1);
    **spec = (JobSpec){job, identity, context_encode(identity)};
    return result;
}

void job_spec_free(JobSpec *spec)
{
    if (!spec)
        return;
    job_clear(&spec->job);
    context_unref(spec->identity);
    g_bytes_unref(spec->identity_bytes);
    g_free(spec);
}
