/* `jobfs submit --dry-run`: the jobs of a description as JSON. Nothing is printed unless all of it
 * is good. */
#include <jansson.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "conf/arguments.h"
#include "conf/attributes.h"
#include "exec/userfile.h"
#include "fs/clients/cli/submit.h"

#define CLUSTER 1

/* What the scheduler takes a job to have when its description is silent. */
#define DEFAULTS                                                                                   \
    "[JobStatus = 1; JobPrio = 0; JobUniverse = 5; RequestCpus = 1; In = \"/dev/null\"]"

typedef struct {
    Ad *ad;
    json_t *environment;
} Listed;

static void listed_clear(void *data)
{
    Listed *listed = data;

    ad_unref(listed->ad);
    json_decref(listed->environment);
}

static json_t *json_text(const char *text)
{
    g_autofree char *valid = g_utf8_make_valid(text, -1);

    return json_string(valid);
}

static void add_attribute(const char *name, Expr *expr, void *object);

/* NULL for a value that JSON has no form for. */
static json_t *json_value(const Value *value)
{
    json_t *json = NULL;

    switch (value->type) {
    case VALUE_UNDEFINED:
        return json_null();
    case VALUE_BOOL:
        return json_boolean(value->boolean);
    case VALUE_INT:
        return json_integer(value->integer);
    case VALUE_REAL:
        return json_real(value->real);
    case VALUE_STRING:
        return json_text(value->string);
    case VALUE_AD:
        ad_each(value->ad, add_attribute, json = json_object());
        return json;
    case VALUE_LIST:
        json = json_array();
        for (guint i = 0; json && i < value_list_length(value); i++)
            if (json_array_append_new(json, json_value(value_list_item(value, i))) < 0)
                g_clear_pointer(&json, json_decref);
        return json;
    default:
        return NULL;
    }
}

static void add_attribute(const char *name, Expr *expr, void *object)
{
    json_t *json = NULL;

    if (submit_expr_is_fixed(expr)) {
        g_auto(Value) value = expr_eval(expr, NULL, NULL, 0);
        json = json_value(&value);
    }
    if (!json) {
        g_autofree char *text = expr_text(expr);
        json = json_text(text);
    }
    json_object_set_new(object, name, json);
}

static json_t *json_environment(const char *const *entries)
{
    json_t *object = json_object();

    for (; *entries; entries++) {
        const char *sign = strchr(*entries, '=');
        g_autofree char *name = g_utf8_make_valid(*entries, sign - *entries);

        json_object_set_new(object, name, json_text(sign + 1));
    }
    return object;
}

static json_t *json_arguments(const Ad *ad)
{
    const char *arguments = ad_string(ad, ATTR_Arguments);
    g_auto(GStrv) words = NULL;
    json_t *array = json_array();

    if (arguments && arguments_split(arguments, &words, NULL) == 0)
        for (char **word = words; *word; word++)
            json_array_append_new(array, json_text(*word));
    return array;
}

static void print_jobs(const GArray *jobs)
{
    g_autoptr(Ad) defaults = NULL;

    ad_parse(DEFAULTS, &defaults, NULL);
    putchar('[');
    for (guint proc = 0; proc < jobs->len; proc++) {
        const Listed *job = &g_array_index(jobs, Listed, proc);
        json_auto_t *object = json_pack("{si si}", ATTR_ClusterId, CLUSTER, ATTR_ProcId, (int)proc);

        ad_each(defaults, add_attribute, object);
        ad_each(job->ad, add_attribute, object);
        json_object_set_new(object, "argv", json_arguments(job->ad));
        json_object_set(object, "env", job->environment);
        fputs(proc ? ",\n" : "\n", stdout);
        json_dumpf(object, stdout,
                   JSON_INDENT(2) | JSON_SORT_KEYS | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(15));
    }
    puts("\n]");
}

static void collect_job(const SubmitJob *job, void *data)
{
    GArray *jobs = data;
    Listed listed = {ad_ref(job->ad),
                     job->same_environment && jobs->len > 0
                         ? json_incref(g_array_index(jobs, Listed, jobs->len - 1).environment)
                         : json_environment(job->environment)};

    g_array_append_val(jobs, listed);
}

SubmitSetup submit_setup_here(const SubmitHeader *header, guint32 cluster, Origin *origin,
                              UserFiles **files)
{
    origin_capture(getpid(), geteuid(), getegid(), origin);
    origin->directory = origin->directory ?: g_get_current_dir();
    *files = user_files_new(origin->context);

    SubmitSetup setup = submit_header_setup(header, origin, cluster, *files);
    setup.user = g_getenv("USER") ?: "";
    return setup;
}

int submit_read_here(const SubmitHeader *header, const GString *text, SubmitVisitor visit,
                     void *data, GString *warnings, GError **error)
{
    g_auto(Origin) origin = {0};
    g_autoptr(UserFiles) files = NULL;
    SubmitSetup setup = submit_setup_here(header, CLUSTER, &origin, &files);
    g_autoptr(SubmitReader) reader = submit_read_whole(&setup, text->str, text->len);
    SubmitJob job;
    int result;

    while ((result = submit_reader_next(reader, &job, error)) > 0)
        visit(&job, data);
    if (result == 0)
        submit_header_append_warnings(warnings, "", reader);
    return result;
}

int submit_dry_run(const SubmitHeader *header, const GString *text, GString *warnings,
                   GError **error)
{
    g_autoptr(GArray) jobs = g_array_new(FALSE, FALSE, sizeof(Listed));

    g_array_set_clear_func(jobs, listed_clear);

    int result = submit_read_here(header, text, collect_job, jobs, warnings, error);
    if (result == 0)
        print_jobs(jobs);
    return result;
}
