/* `jobfs submit`: hands a description to the tree, or shows what it would make. */
#include "fs/clients/cli/submit.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "conf/attributes.h"
#include "conf/refusal.h"
#include "conf/text.h"
#include "exec/userfile.h"
#include "fs/clients/cli/client.h"
#include "fs/common/command.h"

#define FIRST_NODES_PATIENCE_US 500000
#define FIRST_NODES_POLL_US 5000

int submit_load(const char *path, GString *text, GError **error)
{
    if (strcmp(path, "-") == 0)
        return user_file_slurp(STDIN_FILENO, "standard input", SUBMIT_TEXT_MAX, text, error);

    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return refuse_errno(error, "%s", path);
    int result = user_file_slurp(fd, path, SUBMIT_TEXT_MAX, text, error);
    close(fd);
    return result;
}

static void sort_answer(char *answer, GString *ids, GString *warnings)
{
    for (char *line; (line = strsep(&answer, "\n")) && *line;) {
        if (g_str_has_prefix(line, SUBMIT_HEADER_WARNING))
            g_string_append_printf(warnings, "%s\n", line + strlen(SUBMIT_HEADER_WARNING));
        else
            g_string_append_printf(ids, "%s\n", line);
    }
}

int submit_exchange(const char *tree, const char *file, const GString *text, GString *ids,
                    GString *warnings, GError **error)
{
    g_autofree char *path = g_build_filename(tree, file, NULL);
    g_autoptr(GString) answer = g_string_new(NULL);
    int fd = open(path, O_RDWR | O_CLOEXEC);

    if (fd < 0)
        return refuse_errno(error, "%s", path);
    int result = client_write_all(fd, text->str, text->len)
                     ? user_file_slurp(fd, path, G_MAXSSIZE, answer, error)
                     : client_refusal(tree, file, error);
    close(fd);
    sort_answer(answer->str, ids, warnings);
    return result;
}

int submit_send(const char *tree, const SubmitHeader *header, const GString *text, GString *ids,
                GString *warnings, GError **error)
{
    g_autofree char *line = submit_header_format(header, text->len);
    g_autoptr(GString) whole = g_string_new(line);

    g_string_append_len(whole, text->str, (gssize)text->len);
    return submit_exchange(tree, "submit", whole, ids, warnings, error);
}

void submit_warn_if_never(const char *tree, const char *id, GString *warnings)
{
    static const char *const marks[] = {"will never start as things stand: ",
                                        "held: it comes After"};
    g_autofree char *file = g_build_filename("jobs", id, "why", NULL);
    g_autofree char *why = NULL;

    if (client_read_value(tree, file, &why, NULL) < 0)
        return;
    for (guint i = 0; i < G_N_ELEMENTS(marks); i++) {
        const char *mark = strstr(why, marks[i]);
        const char *cause = mark ? strstr(mark, ": ") + 2 : NULL;
        if (!cause)
            continue;
        int length = (int)strcspn(cause, "\n");
        g_string_append_printf(warnings, "%s %s will never start as things stand: %.*s; see ",
                               strstr(why, ": this is the DAG ") ? "a node of DAG" : "job", id,
                               length - (length > 0 && cause[length - 1] == '.'), cause);
        text_append_safe(warnings, tree);
        g_string_append_printf(warnings, "/%s\n", file);
        return;
    }
}

/* A node's submit file is read just after the DAG has been accepted. */
static void await_first_nodes(const char *tree, const char *id)
{
    g_autofree char *file = g_build_filename("jobs", id, "ad", NULL);
    gint64 until_us = g_get_monotonic_time() + FIRST_NODES_PATIENCE_US;

    for (; g_get_monotonic_time() < until_us; g_usleep(FIRST_NODES_POLL_US)) {
        g_autoptr(Ad) ad = NULL;
        if (client_read_ad(tree, file, &ad, NULL) < 0 || ad_int(ad, ATTR_DAG_NodesReady, 0) == 0 ||
            ad_int(ad, ATTR_DAG_NodesQueued, 0) + ad_int(ad, ATTR_DAG_NodesPrerun, 0) > 0)
            return;
    }
}

int submit_send_dag(const char *tree, const GString *line, GString *ids, GString *warnings,
                    GError **error)
{
    int result = submit_exchange(tree, "dag", line, ids, warnings, error);
    g_autofree char *id = g_strndup(ids->str, strcspn(ids->str, "\n"));

    if (result == 0 && *id) {
        await_first_nodes(tree, id);
        submit_warn_if_never(tree, id, warnings);
    }
    return result;
}

void submit_print_warnings(const char *prefix, const GString *warnings)
{
    g_auto(GStrv) lines = g_strsplit(warnings->str, "\n", -1);

    fflush(stdout);
    for (char **line = lines; *line && **line; line++)
        fprintf(stderr, "%s%s\n", prefix, *line);
}

static int submit_file(const char *path, const SubmitHeader *header, bool dry_run, GError **error)
{
    g_autoptr(GString) text = g_string_new(NULL);
    g_autoptr(GString) ids = g_string_new(NULL);
    g_autoptr(GString) warnings = g_string_new(NULL);
    g_autofree char *tree = NULL;
    int result = dry_run ? 0 : client_find_tree(&tree, error);

    if (result == 0)
        result = submit_load(path, text, error);
    if (result == 0)
        result = dry_run ? submit_dry_run(header, text, warnings, error)
                         : submit_send(tree, header, text, ids, warnings, error);
    if (result == 0 && (fputs(ids->str, stdout) < 0 || fflush(stdout) != 0 || ferror(stdout)))
        result = refuse_errno(error, dry_run ? "standard output"
                                             : "the jobs are submitted, but their ids are lost");
    submit_print_warnings("jobfs: warning: ", warnings);
    return result;
}

static int submit_main(int argc, char **argv)
{
    g_auto(SubmitHeader) header = {0};
    gboolean dry_run = FALSE;
    const GOptionEntry entries[] = {
        {"dry-run", 'n', 0, G_OPTION_ARG_NONE, &dry_run,
         "Print the jobs as JSON instead; needs no mount", NULL},
        {"append", 'a', 0, G_OPTION_ARG_FILENAME_ARRAY, &header.appended,
         "Read this line before each `queue`, to override the file; may be repeated", "LINE"},
        {"queue", 'q', 0, G_OPTION_ARG_FILENAME, &header.queue,
         "The `queue` statement for a file that has none", "ARGUMENTS"},
        {0},
    };
    g_autoptr(GError) error = NULL;

    if (!command_parse_options(entries, FALSE, &argc, &argv))
        return EXIT_USAGE;
    if (argc < 2)
        return command_usage("submit");
    for (int i = 2; i < argc; i++)
        if (!strchr(argv[i], '='))
            return command_usage("submit");

    header.file_name = strcmp(argv[1], "-") == 0 ? NULL : g_strdup(argv[1]);
    header.prepended = g_strdupv(argv + 2);
    return submit_file(argv[1], &header, dry_run, &error) < 0 ? command_fail(error) : 0;
}

COMMAND(submit_main, "submit", "[--dry-run] [-a LINE] [-q ARGUMENTS] FILE [NAME=VALUE...]",
        "Submits an HTCondor submit file or an #SBATCH script, all of it or nothing, and prints "
        "the new ids.")
