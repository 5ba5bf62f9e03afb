/* A line of the `dag` file. All that follows the options is the path, blanks included. */
#include <string.h>

#include "conf/dag/reading.h"
#include "conf/text.h"

static int take_max_jobs(char **rest, DagRequest *request, GError **error)
{
    const char *word = dag_word(rest);
    gint64 most;

    if (!word || !g_ascii_string_to_signed(word, 10, 0, G_MAXINT, &most, NULL))
        return refuse(error, EINVAL, "-maxjobs needs a whole number from 0 up");
    request->max_jobs = (int)most;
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
            result = take_max_jobs(&rest, request, error);
        else
            result = refuse_with_cure(error, EINVAL, "there are -force, -maxjobs N and -usedagdir",
                                      "\"%.100s\" is no option", option);
    }
    if (result < 0)
        return result;
    if (!*rest)
        return refuse(error, EINVAL, "the path of a DAG file must follow the options");
    request->path = g_canonicalize_filename(rest, directory);
    request->directory =
        uses_own_directory ? g_path_get_dirname(request->path) : g_strdup(directory);
    return 0;
}

void dag_request_clear(DagRequest *request)
{
    g_free(request->path);
    g_free(request->directory);
    *request = (DagRequest){0};
}
