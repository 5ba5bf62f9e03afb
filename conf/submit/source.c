/* Logical lines, and the places that messages name. */
#include "conf/submit/source.h"

#include "conf/refusal.h"
#include "conf/submit/submit.h"
#include "conf/text.h"

#define LOOK_AHEAD_BYTES 65536

char *place_text(Place place)
{
    if (!place.line)
        return g_strdup(place.file ? place.file : "the description");
    return g_strdup_printf("%s%sline %u", place.file ? place.file : "", place.file ? " " : "",
                           place.line);
}

int place_blame(Place place, int result, GError **error)
{
    if (result < 0) {
        g_autofree char *text = place_text(place);
        g_prefix_error(error, "%s: ", text);
    }
    return result;
}

void source_init(Source *source, const char *name, bool numbered)
{
    *source = (Source){
        .place.file = name,
        .numbered = numbered,
        .text = g_string_new(NULL),
        .line = g_string_new(NULL),
    };
}

void source_clear(Source *source)
{
    g_string_free(source->text, TRUE);
    g_string_free(source->line, TRUE);
}

void source_feed(Source *source, const char *text, gsize length)
{
    g_string_erase(source->text, 0, (gssize)source->offset);
    source->offset = 0;
    g_string_append_len(source->text, text, (gssize)length);
}

static int next_physical_line(Source *source, char **line, GError **error)
{
    const char *start = source->text->str + source->offset;
    gsize left = source->text->len - source->offset;
    const char *newline = memchr(start + source->searched, '\n', left - source->searched);
    gsize length = newline ? (gsize)(newline - start) : left;

    if (left == 0)
        return 0;
    if (!source->continued) {
        source->place.line = source->numbered ? source->lines_read + 1 : 0;
        g_string_truncate(source->line, 0);
    }
    if (source->line->len + length > SUBMIT_LINE_MAX)
        return refuse(error, EFBIG, "the line is longer than %d bytes", SUBMIT_LINE_MAX);
    if (memchr(start + source->searched, '\0', length - source->searched))
        return refuse_with_cure(error, EINVAL, "save the file as UTF-8",
                                "there is a NUL byte, so this is UTF-16 or not text");
    if (!newline && !source->ended) {
        source->searched = length;
        return 0;
    }

    g_autofree char *raw = g_strndup(start, length);
    *line = text_trimmed(raw);
    if (strchr(*line, '\r'))
        return refuse_with_cure(error, EINVAL, "save the file with Unix or Windows line ends",
                                "there is a carriage return inside the line");
    source->offset += length + (newline != NULL);
    source->searched = 0;
    source->lines_read++;
    return 1;
}

/* A comment inside a continued line is left out, but its own backslash carries the line on. */
static void join(Source *source, const char *line)
{
    bool is_comment = line[0] == '#';

    if (is_comment && !source->continued)
        return;
    source->continued = g_str_has_suffix(line, "\\");
    if (!is_comment)
        g_string_append_len(source->line, line, (gssize)(strlen(line) - source->continued));
}

int source_next(Source *source, const char **line, GError **error)
{
    for (;;) {
        g_autofree char *physical = NULL;
        int result = next_physical_line(source, &physical, error);

        if (result < 0)
            return place_blame(source->place, result, error);
        if (result == 0 && !(source->ended && source->continued))
            return 0;
        join(source, physical ? physical : "");
        if (!source->continued && *g_strchomp(source->line->str)) {
            *line = source->line->str;
            return 1;
        }
    }
}

bool source_mentions(const Source *source, const char *word)
{
    g_autofree char *ahead = g_strndup(source->text->str + source->offset,
                                       MIN(source->text->len - source->offset, LOOK_AHEAD_BYTES));
    return strcasestr(ahead, word) != NULL;
}

const char *after_keyword(const char *text, const char *keyword)
{
    gsize length = strlen(keyword);

    if (g_ascii_strncasecmp(text, keyword, length) != 0)
        return NULL;
    const char *rest = text_after_blanks(text + length);
    return !*rest || rest > text + length ? rest : NULL;
}
