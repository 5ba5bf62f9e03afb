/* Rescue files, FILE.rescue001 and up: finding the newest, setting them aside, writing the next. */
#include <malloc.h>

#include "conf/text.h"
#include "sched/dag/model.h"

#define NUMBER_DIGITS 3

/* Oldest first. */
static int list(UserFiles *files, const char *dag_path, char ***paths, GError **error)
{
    g_autoptr(GString) pattern = g_string_new(NULL);

    for (const char *letter = dag_path; *letter; letter++)
        g_string_append_printf(pattern, strchr("*?[\\", *letter) ? "\\%c" : "%c", *letter);
    g_string_append(pattern, ".rescue[0-9][0-9][0-9]");
    return user_file_glob(files, "/", pattern->str, paths, error);
}

static const char *newest(char **paths)
{
    return *paths ? paths[g_strv_length(paths) - 1] : NULL;
}

int rescue_set_aside(UserFiles *files, const char *dag_path, GError **error)
{
    g_auto(GStrv) paths = NULL;
    int result = list(files, dag_path, &paths, error);

    for (char **path = paths; result == 0 && *path; path++) {
        g_autofree char *old = g_strconcat(*path, ".old", NULL);
        result = user_file_rename(files, *path, old, error);
    }
    return result;
}

int rescue_read_plan(UserFiles *files, const DagRequest *request, DagPlan **plan, GError **error)
{
    g_auto(GStrv) rescues = NULL;
    SubmitFiles reader = user_files_for_submit(files);
    int result = list(files, request->path, &rescues, error);

    if (result < 0)
        return result;

    DagSource source = {request->path, request->directory, request->force ? NULL : newest(rescues)};
    result = dag_plan_read(&source, &reader, plan, error);
    /* The allocator would keep all that was read up to the limit. */
    if (result == -EFBIG)
        malloc_trim(0);
    return result;
}

char *rescue_text(const Dag *dag)
{
    g_autofree char *path = text_safe(dag->plan->source.path);
    GString *out = g_string_new(NULL);

    g_string_printf(out,
                    "# Rescue DAG file for %s, from job %s.\n"
                    "# Submitting that DAG again skips the nodes below.\n#\n"
                    "# Total number of Nodes: %u\n"
                    "# Nodes premarked DONE: %u\n"
                    "# Nodes that failed: %u\n",
                    path, job_id_text(dag->id).text, dag_total(dag), dag->shown[SHOWN_DONE].length,
                    dag->shown[SHOWN_FAILED].length);
    for (const GList *each = dag->shown[SHOWN_FAILED].head; each; each = each->next)
        g_string_append_printf(out, "#   %s\n", ((const Node *)each->data)->plan->name);
    g_string_append_c(out, '\n');
    for (guint i = 0; i < dag_size(dag); i++) {
        const Node *node = &dag->nodes[i];
        /* Quotes keep a final backslash from joining the next line to this one. */
        if (node->shown == SHOWN_DONE && node->plan != dag->plan->final)
            g_string_append_printf(
                out, g_str_has_suffix(node->plan->name, "\\") ? "DONE \"%s\"\n" : "DONE %s\n",
                node->plan->name);
    }
    return g_string_free(out, FALSE);
}

int rescue_write(UserFiles *files, const char *dag_path, const char *text, char **path,
                 GError **error)
{
    g_auto(GStrv) rescues = NULL;
    int result = list(files, dag_path, &rescues, error);

    if (result < 0)
        return result;

    const char *last = newest(rescues);
    gint64 number = last ? g_ascii_strtoll(last + strlen(last) - NUMBER_DIGITS, NULL, 10) : 0;
    *path = g_strdup_printf("%s.rescue%0*d", dag_path, NUMBER_DIGITS,
                            (int)number + (number < DAG_RESCUES_MAX));
    return user_file_replace(files, *path, text, strlen(text), error);
}
