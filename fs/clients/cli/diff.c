/* `jobfs diff`: what a job gets that differs from what the same command would get by hand. */
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "conf/attributes.h"
#include "conf/backport.h"
#include "conf/text.h"
#include "exec/context.h"
#include "fs/clients/cli/client.h"
#include "fs/common/command.h"

#define EXIT_DIFFERENT 1

static int compare_names(gconstpointer a, gconstpointer b, void *data G_GNUC_UNUSED)
{
    return strcmp(a, b);
}

/* Each line is a name, `separator` and a value. The first of a name counts. */
static GTree *settings_from(const char *text, char separator)
{
    g_auto(GStrv) entries = g_strsplit(text, "\n", 0);
    GTree *settings = g_tree_new_full(compare_names, NULL, g_free, g_free);

    for (guint i = g_strv_length(entries); i-- > 0;) {
        const char *end = strchr(entries[i], separator);
        if (end)
            g_tree_insert(settings, g_strndup(entries[i], (gsize)(end - entries[i])),
                          g_strdup(end + 1));
    }
    return settings;
}

static void print_side(GString *out, const char *side, const char *value)
{
    text_append_line(out, side, !value ? "(not set)" : *value ? value : "(empty)");
}

static void print_difference(GString *out, const char *prefix, const char *name, const char *in_job,
                             const char *here)
{
    if (g_strcmp0(in_job, here) == 0)
        return;
    text_append_line(out, prefix, name);
    print_side(out, "  job  ", in_job);
    print_side(out, "  here ", here);
}

static int compare_directory(const char *tree, const char *job, GString *out, GError **error)
{
    g_autofree char *file = g_build_filename(job, ATTR_Iwd, NULL);
    g_autofree char *in_job = NULL, *here = g_get_current_dir();
    struct stat jobs, ours;
    int result = client_read_value(tree, file, &in_job, error);

    if (result == 0 && (stat(in_job, &jobs) < 0 || stat(".", &ours) < 0 ||
                        jobs.st_dev != ours.st_dev || jobs.st_ino != ours.st_ino))
        print_difference(out, "", "directory", in_job, here);
    return result;
}

/* Escaped as the `env` file is. */
static GTree *own_variables(void)
{
    g_autoptr(GString) lines = g_string_new(NULL);

    for (char **entry = environ; *entry; entry++)
        text_append_line(lines, "", *entry);
    return settings_from(lines->str, '=');
}

/* Shells rewrite these for every command, or jobfs adds them, so they would always differ. */
static bool is_bookkeeping(const char *name)
{
    static const char *const names[] = {"_", "OLDPWD", "PWD", "SHLVL", "JOBFS_JOB", NULL};

    return g_strv_contains(names, name) || g_str_has_prefix(name, "_CONDOR_Assigned") ||
           strcmp(name, "_CONDOR_SCRATCH_DIR") == 0;
}

static gboolean add_name(gpointer name, gpointer value G_GNUC_UNUSED, gpointer names)
{
    strv_add(names, name);
    return FALSE;
}

static char **names_of(GTree *settings)
{
    g_autoptr(GPtrArray) names = strv_new();

    g_tree_foreach(settings, add_name, names);
    return strv_end(names);
}

static int compare_environment(const char *tree, const char *job, GString *out, GError **error)
{
    g_autofree char *file = g_build_filename(job, "env", NULL);
    g_autofree char *text = NULL;
    int result = client_read_value(tree, file, &text, error);

    if (result < 0)
        return result;

    g_autoptr(GTree) in_job = settings_from(text, '=');
    g_autoptr(GTree) here = own_variables();
    g_auto(GStrv) own_names = names_of(here);
    for (char **name = own_names; *name; name++)
        if (!g_tree_lookup(in_job, *name))
            g_tree_insert(in_job, g_strdup(*name), NULL);

    g_auto(GStrv) names = names_of(in_job);
    /* Every job is told its size, which makes a difference only through the counts of threads. */
    const char *cpus = g_tree_lookup(in_job, "JOBFS_CPUS");
    bool counts_threads = cpus && g_strcmp0(g_tree_lookup(in_job, "TF_NUM_THREADS"), cpus) == 0;
    for (guint i = 0; names[i]; i++) {
        const char *name = names[i];
        bool is_size = strcmp(name, "JOBFS_CPUS") == 0 || strcmp(name, "JOBFS_MEMORY_MIB") == 0;
        if (is_size ? counts_threads : !is_bookkeeping(name))
            print_difference(out, "$", name, g_tree_lookup(in_job, name),
                             g_tree_lookup(here, name));
    }
    return 0;
}

/* The job's file also has its cgroup's limits, which a shell has nothing to compare with. */
static int compare_limits(const char *tree, const char *job, GString *out, GError **error)
{
    g_autofree char *file = g_build_filename(job, "limits", NULL);
    g_autoptr(GString) own_text = g_string_new(NULL);
    g_autofree char *job_text = NULL;
    g_auto(Origin) origin = {0};
    int result = client_read_value(tree, file, &job_text, error);

    if (result < 0)
        return result;
    origin_capture(getpid(), geteuid(), getegid(), &origin);
    context_print_limits(origin.context, own_text);

    g_autoptr(GTree) in_job = settings_from(job_text, ' ');
    g_autoptr(GTree) here = settings_from(own_text->str, ' ');
    g_auto(GStrv) names = names_of(here);
    for (guint i = 0; names[i]; i++) {
        const char *name = names[i];
        print_difference(out, strcmp(name, "umask") == 0 ? "" : "rlimit ", name,
                         g_tree_lookup(in_job, name), g_tree_lookup(here, name));
    }
    return 0;
}

static int diff_main(int argc, char **argv)
{
    g_autoptr(GString) out = g_string_new(NULL);
    g_autofree char *tree = NULL, *job = NULL;
    g_autoptr(GError) error = NULL;

    if (!command_parse(NULL, 1, &argc, &argv))
        return EXIT_USAGE;
    if (client_find_tree(&tree, &error) < 0 || client_find_job(tree, argv[1], &job, &error) < 0 ||
        compare_directory(tree, job, out, &error) < 0 ||
        compare_environment(tree, job, out, &error) < 0 ||
        compare_limits(tree, job, out, &error) < 0) {
        command_fail(error);
        return EXIT_TROUBLE;
    }
    fputs(out->str, stdout);
    return out->len ? EXIT_DIFFERENT : 0;
}

COMMAND(diff_main, "diff", "JOB",
        "Prints how a job's directory, environment, umask and rlimits differ from this shell's.")
