/* A line of the `dag` file. All that follows the options is the path, blanks included. */
#include "conf/dag/reading.h"
#include "conf/runline.h"
#include "conf/text.h"

#define OPTIONS "there are -force, -maxjobs N, -maxidle N, -append 'LINE' and -usedagdir"

static int take_count(char **rest, const char *option, int *count, GError **error)
{
    const char *word = dag_word(rest);
    gint64 most;

    if (!word || !g_ascii_string_to_signed(word, 10, 0, G_MAXINT, &most, NULL))
        return refuse(error, EINVAL, "%s needs a whole number from 0 up", option);
    *count = (int)most;
    return 0;
}

/* One word, quoted as for a shell. */
static int take_line(char **rest, DagRequest *request, GError **error)
{
    const char *end = *rest;
    char *line;

    if (shell_word_next(&end, &line, NULL) < 0 || !line)
        return refuse(error, EINVAL, "-append needs a line of a submit description, in quotes");
    if (!request->appended)
        request->appended = g_ptr_array_new_with_free_func(g_free);
    g_ptr_array_add(request->appended, line);
    *rest += end - *rest;
    return 0;
}

int dag_request_parse(const char *line, const char *directory, DagRequest *request, GError **error)
{
    g_autofree char *text = text_trimmed(line);
    char *rest = text;
    bool uses_own_directory = false;
    int result = 0;

    if (!*text || *text == '#')
        return 0;
    for (; result == 0 && *rest == '-'; rest += strspn(rest, " \t")) {
        const char *option = dag_word(&rest);
        if (dag_word_is(option, "-FORCE"))
            request->force = true;
        else if (dag_word_is(option, "-USEDAGDIR"))
            uses_own_directory = true;
        else if (dag_word_is(option, "-MAXJOBS"))
            result = take_count(&rest, "-maxjobs", &request->max_jobs, error);
        else if (dag_word_is(option, "-MAXIDLE"))
            result = take_count(&rest, "-maxidle", &request->max_idle, error);
        else if (dag_word_is(option, "-APPEND"))
            result = take_line(&rest, request, error);
        else
            result = refuse_with_cure(error, EINVAL, OPTIONS, "\"%.100s\" is no option", option);
    }
    if (result == 0 && !*rest)
        result = refuse(error, EINVAL, "the path of a DAG file must follow the options");
    if (result < 0) {
        dag_request_clear(request);
        return result;
    }
    request->path = g_canonicalize_filename(rest, directory);
    request->directory =
        uses_own_directory ? g_path_get_dirname(request->path) : g_strdup(directory);
    return 0;
}

void dag_request_clear(DagRequest *request)
{
    g_free(request->path);
    g_free(request->directory);
    g_clear_pointer(&request->appended, g_ptr_array_unref);
    *request = (DagRequest){0};
}
