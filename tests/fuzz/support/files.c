#include "tests/fuzz/support/files.h"

#include "conf/backport.h"
#include "conf/refusal.h"

static const char *text_end(const GString *input, const char *start)
{
    const char *end = input->str + input->len;
    const char *feed = memchr(start, '\f', (gsize)(end - start));

    return feed ? feed : end;
}

gsize fuzz_first_length(const GString *input)
{
    return (gsize)(text_end(input, input->str) - input->str);
}

static int serve(const GString *input, const char *name, gsize most, char **text, gsize *length,
                 GError **error)
{
    int number = *name ? g_ascii_digit_value(name[strlen(name) - 1]) : -1;
    const char *start = input->str, *end = text_end(input, start);

    for (; number > 0 && end < input->str + input->len; number--) {
        start = end + 1;
        end = text_end(input, start);
    }
    if (number != 0)
        return refuse(error, ENOENT, "there is no such text");
    *length = (gsize)(end - start);
    if (*length > most)
        return refuse(error, EFBIG, "the text is too long");
    *text = g_string_free(g_string_new_len(start, end - start), FALSE);
    return 0;
}

static int serve_file(void *input, const char *path, gsize most, char **text, gsize *length,
                      GError **error)
{
    g_assert_true(g_path_is_absolute(path));
    return serve(input, path, most, text, length, error);
}

/* The matches are the lines of the text. */
static int serve_matches(void *input, const char *directory, const char *pattern, char ***paths,
                         GError **error G_GNUC_UNUSED)
{
    g_autofree char *text = NULL;
    gsize length;

    g_assert_true(g_path_is_absolute(directory));
    serve(input, pattern, G_MAXSIZE, &text, &length, NULL);

    g_auto(GStrv) lines = g_strsplit(text ? text : "", "\n", -1);
    g_autoptr(GPtrArray) matches = strv_new();
    for (char **line = lines; *line; line++)
        if (**line)
            strv_add(matches, *line);
    *paths = strv_end(matches);
    return 0;
}

static int serve_output(void *input, const char *directory, const char *const *argv, gsize most,
                        char **text, gsize *length, GError **error)
{
    g_assert_true(g_path_is_absolute(directory));
    g_assert_nonnull(argv[0]);
    return serve(input, argv[g_strv_length((char **)argv) - 1], most, text, length, error);
}

SubmitFiles fuzz_files(const GString *input)
{
    return (SubmitFiles){serve_file, serve_matches, serve_output, (void *)input, NULL};
}
