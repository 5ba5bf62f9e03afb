/* The directory of one job. */
#include "sched/job.h"
#include "conf/attributes.h"
#include "conf/refusal.h"
#include "conf/text.h"
#include "fs/files/jobs.h"
#include "fs/files/root.h"
#include "fs/view/usage.h"

static int show_state(const Call *call, GString *out, GError **error G_GNUC_UNUSED)
{
    g_string_append_printf(out, "%s\n", job_state_name(job_state(call->job)));
    return 0;
}

static int store_order(const Call *call, const char *text, GError **error)
{
    return job_order(call->sched, call->caller.user, call->job, text, error);
}

static int show_why(const Call *call, GString *out, GError **error G_GNUC_UNUSED)
{
    job_why(call->job, out);
    return 0;
}

static int show_ad(const Call *call, GString *out, GError **error G_GNUC_UNUSED)
{
    g_autoptr(Ad) ad = job_public_ad_seen_by(call->job, call->caller.user);

    ad_print_long(ad, out);
    return 0;
}

static int show_ad_json(const Call *call, GString *out, GError **error G_GNUC_UNUSED)
{
    g_autoptr(Ad) ad = job_public_ad_seen_by(call->job, call->caller.user);

    ad_print_json(ad, out);
    if (!g_str_has_suffix(out->str, "\n"))
        g_string_append_c(out, '\n');
    return 0;
}

static int show_limits(const Call *call, GString *out, GError **error G_GNUC_UNUSED)
{
    job_print_limits(call->job, out);
    return 0;
}

static int show_output(const Call *call, GString *out, GError **error)
{
    Stream stream = strcmp(call->node->name, "stdout") == 0 ? STREAM_OUT : STREAM_ERR;
    g_autofree char *path = job_output_path(call->sched, call->job, stream);

    if (!path)
        return refuse(error, EIO, "the file for the job's output cannot be made");
    g_string_append(out, path);
    return 0;
}

/* For the names stdout.ATTEMPT and stderr.ATTEMPT; else NULL. */
static char *earlier_output(const Call *call, const char *name)
{
    bool is_out = g_str_has_prefix(name, "stdout.");
    guint64 attempt;

    if (!(is_out || g_str_has_prefix(name, "stderr.")) ||
        !g_ascii_string_to_unsigned(strchr(name, '.') + 1, 10, 1, G_MAXUINT32, &attempt, NULL))
        return NULL;
    return job_earlier_output(call->sched, call->job, is_out ? STREAM_OUT : STREAM_ERR,
                              (guint32)attempt);
}

static bool has_earlier_output(const Call *call)
{
    g_autofree char *path = earlier_output(call, call->node->name);

    return path != NULL;
}

static int show_earlier_output(const Call *call, GString *out, GError **error)
{
    g_autofree char *path = earlier_output(call, call->node->name);

    if (!path)
        return refuse(error, ENOENT, "the output of that attempt is no longer kept");
    g_string_append(out, path);
    return 0;
}

static void grow_log(const Call *call, guint64 *cursor, GString *out)
{
    g_autoptr(GArray) log = out ? job_log_from(call->job, *cursor) : NULL;

    for (guint i = 0; log && i < log->len; i++)
        log_entry_print(&g_array_index(log, LogEntry, i), call->node->job, out);
    *cursor = job_log_length(call->job);
}

static int show_log(const Call *call, GString *out, GError **error G_GNUC_UNUSED)
{
    grow_log(call, &(guint64){0}, out);
    return 0;
}

static int show_usage(const Call *call, GString *out, GError **error G_GNUC_UNUSED)
{
    g_autoptr(GArray) samples = job_samples(call->sched, call->job);

    usage_print_table(samples, out);
    return 0;
}

static int show_plot(const Call *call, GString *out, GError **error G_GNUC_UNUSED)
{
    g_autoptr(GArray) samples = job_samples(call->sched, call->job);
    g_autoptr(GArray) log = job_log_from(call->job, 0);
    g_autofree char *title = node_name_of_job(call->node->job, job_name(call->job));

    usage_print_plot(title, samples, log, out);
    return 0;
}

static int show_attempts(const Call *call, GString *out, GError **error G_GNUC_UNUSED)
{
    g_autoptr(GArray) log = job_log_from(call->job, 0);

    usage_print_attempts(log, out);
    return 0;
}

static bool has_given(const Call *call)
{
    return given_is_recorded(call->job);
}

static int show_given(const Call *call, GString *out, GError **error G_GNUC_UNUSED)
{
    given_print(call->job, out);
    return 0;
}

static bool has_slot(const Call *call)
{
    return job_slot(call->job) != NULL;
}

static int show_slot(const Call *call, GString *out, GError **error G_GNUC_UNUSED)
{
    link_print(call, "slots", job_slot(call->job), out);
    return 0;
}

#define ON_ANYTHING (ON_STATE | ON_ATTRIBUTE)
/* Unsized, because telling where kept output is creates the file. */
#define OUTPUT_FLAGS (ENTRY_CACHED | ENTRY_PRIVATE | ENTRY_UNSIZED)

/* A row with a condition must not be ENTRY_CACHED. */
static const Entry rows[] = {
    {"state", MODE_WRITABLE, ENTRY_CACHED | ENTRY_ORDERS, ON_STATE, .show = show_state,
     .store = store_order},
    {"ctl", MODE_WRITABLE, ENTRY_CACHED | ENTRY_ORDERS, .store = store_order},
    {"command", MODE_WRITABLE, ENTRY_CACHED, ON_COMMAND, .show = command_show,
     .input = &command_input},
    {"why", MODE_READ_ONLY, ENTRY_CACHED, ON_ANYTHING, .show = show_why},
    {"ad", MODE_WRITABLE, ENTRY_CACHED, ON_ANYTHING, .show = show_ad, .input = &ad_input},
    {"ad.json", MODE_READ_ONLY, ENTRY_CACHED, ON_ANYTHING, .show = show_ad_json},
    {"env", S_IFREG | 0600, ENTRY_CACHED | ENTRY_PRIVATE, ON_CONTEXT, .show = environment_show,
     .input = &environment_input},
    {"limits", S_IFREG | 0400, ENTRY_CACHED | ENTRY_PRIVATE, ON_STATE, .show = show_limits},
    {"stdout", MODE_LINK, OUTPUT_FLAGS, .show = show_output},
    {"stderr", MODE_LINK, OUTPUT_FLAGS, .show = show_output},
    {"log", MODE_READ_ONLY, ENTRY_CACHED, ON_LOG, .show = show_log, .grow = grow_log},
    {"usage", MODE_READ_ONLY, ENTRY_CACHED, ON_SAMPLE, .show = show_usage},
    {"usage.svg", MODE_READ_ONLY, ENTRY_CACHED, ON_SAMPLE | ON_LOG, .show = show_plot},
    {"attempts", MODE_READ_ONLY, ENTRY_CACHED, ON_STATE, .show = show_attempts},
    {"given", MODE_READ_ONLY, 0, ON_ATTRIBUTE | ON_CONTEXT, has_given, .show = show_given},
    {"slot", MODE_LINK, .present = has_slot, .show = show_slot},
    {"nodes", MODE_DIRECTORY, .present = dag_is_present, .directory = &dag_nodes_directory},
    {"progress", MODE_READ_ONLY, 0, ON_ANYTHING, dag_is_present, .show = dag_show_progress},
    /* Unsized, or each notice of a change would have the whole graph drawn. */
    {"graph.dot", MODE_READ_ONLY, ENTRY_UNSIZED, ON_ANYTHING, dag_is_present,
     .source = &dag_graph_source},
    {0},
};

static bool attribute_exists(const Call *call)
{
    AttributeFile file;

    return job_attribute_find(call->job, call->node->name, &file, NULL) == 0 && file.exists;
}

static void append_attribute(const Call *call, GString *out)
{
    gsize start = out->len;

    job_attribute_read(call->sched, call->job, call->node->name, out);
    if (!call_is_owners(call)) {
        g_autofree char *raw = g_strdup(out->str + start);
        text_append_safe(g_string_truncate(out, start), raw);
    }
}

static int show_attribute(const Call *call, GString *out, GError **error)
{
    int result = secrets_include(call->node->name) ? entry_check_change(call, error) : 0;

    if (result < 0)
        return result;
    append_attribute(call, out);
    g_string_append_c(out, '\n');
    return 0;
}

static int store_attribute(const Call *call, const char *text, GError **error)
{
    if (!call_is_owners(call) && attribute_exists(call)) {
        g_autoptr(GString) shown = g_string_new(NULL);
        append_attribute(call, shown);
        if (strchr(text, '\\') && strcmp(text, shown->str) == 0)
            return entry_check_change(call, error);
    }
    return job_attribute_write(call->sched, call->caller.user, call->job, call->node->name, text,
                               error);
}

static int find_attribute(const Call *call, const char *name, Node **node, GError **error)
{
    static const Entry writable = {NULL, MODE_WRITABLE, ENTRY_CACHED, .show = show_attribute,
                                   .store = store_attribute};
    /* It takes writes all the same: the scheduler accepts the present value, and explains others.
     */
    static const Entry read_only = {NULL, MODE_READ_ONLY, ENTRY_CACHED, .show = show_attribute,
                                    .store = store_attribute};
    static const Entry custom = {NULL,
                                 MODE_WRITABLE,
                                 ENTRY_CUSTOM,
                                 .present = attribute_exists,
                                 .show = show_attribute,
                                 .store = store_attribute};
    static const Entry earlier = {NULL, MODE_LINK, ENTRY_PRIVATE | ENTRY_UNSIZED,
                                  .present = has_earlier_output, .show = show_earlier_output};
    g_autofree char *path = earlier_output(call, name);
    AttributeFile file;

    if (path) {
        *node = node_get(call->node, &earlier, call->node->job, name);
        return 0;
    }

    int result = job_attribute_find(call->job, name, &file, error);
    if (result < 0)
        return result;

    const Entry *built_in = file.writable ? &writable : &read_only;
    *node = node_get(call->node, file.custom ? &custom : built_in, call->node->job, file.name);
    return 0;
}

static void list_attributes(const Call *call, GPtrArray *names)
{
    g_autoptr(GArray) attempts = job_earlier_attempts(call->job);

    for (guint i = 0; i < attempts->len * 2; i++) {
        g_autofree char *name = g_strdup_printf("%s.%u", i % 2 ? "stderr" : "stdout",
                                                g_array_index(attempts, guint32, i / 2));
        g_autofree char *path = earlier_output(call, name);

        if (path)
            g_ptr_array_add(names, g_steal_pointer(&name));
    }
    for (const Attribute *const *row = attributes_with(IS_LISTED); *row; row++)
        g_ptr_array_add(names, g_strdup((*row)->name));
    g_ptr_array_extend_and_steal(names, job_custom_attributes(call->job));
}

static int unlink_attribute(const Call *call, GError **error)
{
    return job_attribute_unlink(call->sched, call->caller.user, call->job, call->node->name, error);
}

static const Directory directory = {rows, find_attribute, list_attributes,
                                    .unlink = unlink_attribute};

const Entry job_entry = {NULL, MODE_DIRECTORY, ENTRY_EVICTABLE | ENTRY_JOB,
                         .directory = &directory};
