#include "bench/csv.h"

#include "conf/backport.h"
#include "conf/refusal.h"
#include "conf/text.h"

#define FIGURE_MAX 1e12

typedef struct {
    const char *const *columns;
    guint required;
    char separator;
    guint field_count; /* 0 until the heading is read */
    GArray *places;    /* of each column; `field_count` if it is missing */
} Heading;

static char **split_fields(const char *line, char separator)
{
    g_autoptr(GPtrArray) fields = strv_new();
    g_autoptr(GString) field = g_string_new(NULL);
    bool quoted = false;

    do {
        if (*line == '"' && quoted && line[1] == '"') {
            g_string_append_c(field, *line++);
        } else if (*line == '"') {
            quoted = !quoted;
        } else if (*line && (quoted || *line != separator)) {
            g_string_append_c(field, *line);
        } else {
            g_autofree char *trimmed = text_trimmed(field->str);
            strv_add(fields, trimmed);
            g_string_truncate(field, 0);
        }
    } while (*line++);
    return strv_end(fields);
}

static int read_heading(Heading *heading, const char *line, GError **error)
{
    heading->separator = line[strcspn(line, ",;\t")];
    g_auto(GStrv) names = split_fields(line, heading->separator);

    heading->field_count = g_strv_length(names);
    for (guint i = 0; heading->columns[i]; i++) {
        guint place = 0;
        while (names[place] &&
               !text_same_name(g_strdelimit(names[place], " ", '_'), heading->columns[i]))
            place++;
        if (!names[place] && i < heading->required)
            return refuse(error, EINVAL, "the heading has no column %s", heading->columns[i]);
        g_array_append_val(heading->places, place);
    }
    return 0;
}

static int read_row(const Heading *heading, const char *line, CsvRow take, void *data,
                    GError **error)
{
    g_auto(GStrv) fields = split_fields(line, heading->separator);
    char **wanted = g_newa(char *, heading->places->len);

    if (g_strv_length(fields) != heading->field_count)
        return refuse(error, EINVAL, "%u fields, and the heading has %u", g_strv_length(fields),
                      heading->field_count);
    for (guint i = 0; i < heading->places->len; i++)
        wanted[i] = fields[g_array_index(heading->places, guint, i)] ?: "";
    return take(wanted, data, error);
}

int csv_read(const char *path, const char *const *columns, guint required, CsvRow take, void *data,
             GError **error)
{
    g_autoptr(GArray) places = g_array_new(FALSE, FALSE, sizeof(guint));
    Heading heading = {columns, required, .places = places};
    g_autofree char *text = NULL;
    gsize length;
    guint number = 1;

    if (!g_file_get_contents(path, &text, &length, error))
        return -EIO;
    if (strlen(text) < length)
        return refuse(error, EINVAL, "%s: it is compressed, or UTF-16, or no text at all", path);

    const char *line_end = strchr(text, '\n') ? "\n" : "\r";
    for (char *rest = text; rest; number++) {
        const char *line = text_after_mark(strsep(&rest, line_end));
        if (line[strspn(line, ",; \t\r")] == '\0' || *line == '#')
            continue;
        if ((heading.field_count ? read_row(&heading, line, take, data, error)
                                 : read_heading(&heading, line, error)) < 0) {
            g_prefix_error(error, "%s:%u: ", path, number);
            return -EINVAL;
        }
    }
    return 0;
}

int csv_figure(const char *column, const char *text, double *figure, GError **error)
{
    char *end = NULL;

    *figure = *text ? g_ascii_strtod(text, &end) : -1;
    if ((end && *end) || !(*figure <= FIGURE_MAX))
        return refuse(error, EINVAL, "%s \"%s\" is not a number", column, text);
    return 0;
}
