#include "fs/clients/htcondor/listing.h"

#include <jansson.h>
#include <stdio.h>

#include "conf/backport.h"
#include "conf/refusal.h"

/* Only the escaped slash tells an expression from a string that looks like one, and a JSON parser
 * drops the escape. So the mark first becomes a NUL, which no string holds. */
#define EXPR_OPENING "\"\\/Expr("
#define EXPR_OPENING_KEPT "\"\\u0000"
#define EXPR_CLOSING ")/"
/* JobId and State, which a job's `ad` lacks, and the closing brace. */
#define LINES_AFTER_AD 3
/* Each read is a request to the daemon. */
#define BUFFER_BYTES (256 * 1024)

static void add_members(Ad *ad, json_t *object);
static Expr *expr_of(json_t *json);

static Expr *parsed(const char *text)
{
    Expr *expr = NULL;

    return expr_parse(text, &expr, NULL) == 0 ? expr : expr_new_undefined();
}

static Expr *expr_of_string(const char *text, gsize length)
{
    if (*text || length <= strlen(EXPR_CLOSING))
        return expr_new_string(text);

    g_autofree char *inner = g_strndup(text + 1, length - 1 - strlen(EXPR_CLOSING));
    return parsed(inner);
}

static Expr *expr_of_array(json_t *array)
{
    g_autoptr(GString) text = g_string_new("{");

    for (gsize i = 0; i < json_array_size(array); i++) {
        g_autoptr(Expr) item = expr_of(json_array_get(array, i));
        expr_print(item, g_string_append(text, i ? "," : ""));
    }
    return parsed(g_string_append_c(text, '}')->str);
}

static Expr *expr_of_object(json_t *object)
{
    g_autoptr(GString) text = g_string_new(NULL);
    g_autoptr(Ad) ad = ad_new(NULL);

    add_members(ad, object);
    ad_print(ad, text);
    return parsed(text->str);
}

static Expr *expr_of(json_t *json)
{
    switch (json_typeof(json)) {
    case JSON_STRING:
        return expr_of_string(json_string_value(json), json_string_length(json));
    case JSON_INTEGER:
        return expr_new_int(json_integer_value(json));
    case JSON_REAL:
        return expr_new_real(json_real_value(json));
    case JSON_TRUE:
    case JSON_FALSE:
        return expr_new_bool(json_is_true(json));
    case JSON_ARRAY:
        return expr_of_array(json);
    case JSON_OBJECT:
        return expr_of_object(json);
    default:
        return expr_new_undefined();
    }
}

static void add_members(Ad *ad, json_t *object)
{
    const char *name;
    json_t *value;

    json_object_foreach(object, name, value) ad_set(ad, name, expr_of(value));
}

static bool add_any_member(Ad *ad, const char *line)
{
    g_autoptr(GString) text = g_string_new("{");

    g_string_append_c(g_string_append(text, line), '}');
    string_replace(text, EXPR_OPENING, EXPR_OPENING_KEPT);

    json_auto_t *object = json_loadb(text->str, text->len, JSON_ALLOW_NUL, NULL);
    if (object)
        add_members(ad, object);
    return object != NULL;
}

/* Counts and strings without escapes, which are nearly all that sets a job apart, would spend most
 * of condor_q's time in the parser. The line is left alone if it is no such member. */
static bool add_plain_member(Ad *ad, char *line)
{
    char *name = strchr(line, '"');
    char *colon = name && !strchr(line, '\\') ? strchr(++name, '"') : NULL;
    guint64 count;

    if (!colon || strncmp(colon, "\": ", 3) != 0)
        return false;

    char *value = colon + 3;
    char *quote = *value == '"' ? strchr(value + 1, '"') : NULL;
    if (!quote && !g_ascii_string_to_unsigned(value, 10, 0, G_MAXINT64, &count, NULL))
        return false;
    *colon = '\0';
    if (quote)
        *quote = '\0';
    ad_set(ad, name, quote ? expr_new_string(value + 1) : expr_new_int((gint64)count));
    return true;
}

/* Each member is a newline, its text and a comma. NULL if one is not JSON. */
static Ad *parse_members(const char *members, gsize length)
{
    g_autoptr(Ad) ad = ad_new(NULL);
    g_autofree char *text = g_strndup(members, length);

    for (char *line = text; line < text + length;) {
        char *end = strchrnul(line + 1, '\n');
        end[-1] = '\0';
        if (!add_plain_member(ad, line) && !add_any_member(ad, line))
            return NULL;
        line = end;
    }
    return g_steal_pointer(&ad);
}

/* The jobs of a cluster begin with the same lines, which are parsed once, into a parent ad. */
typedef struct {
    GString *previous; /* the members of the last job */
    gsize common;      /* the length of those that are in `parent` */
    Ad *parent;
} Reader;

static gsize count_common(const GString *previous, gsize known, const char *members, gsize length)
{
    gsize end = MIN(previous->len, length);
    gsize same = known <= end && memcmp(previous->str, members, known) == 0 ? known : 0;

    while (same < end && previous->str[same] == members[same])
        same++;
    while (same > 0 && (members[same] != '\n' || previous->str[same] != '\n'))
        same--;
    return same;
}

/* Each member starts with a newline. */
static Ad *read_members(Reader *reader, const char *members, gsize length)
{
    gsize common = count_common(reader->previous, reader->common, members, length);

    if (common != reader->common) {
        ad_unref(reader->parent);
        reader->parent = parse_members(members, common);
    }
    reader->common = common;
    g_string_append_len(g_string_truncate(reader->previous, 0), members, (gssize)length + 1);

    Ad *ad = parse_members(members + common, length - common);
    if (ad)
        ad_set_parent(ad, reader->parent);
    return ad;
}

static bool visit_object(Reader *reader, const GString *text, AdVisitor visit, void *data)
{
    const char *opening = strchr(text->str, '{');
    const char *end = opening ? text->str + text->len : NULL;

    for (int i = 0; end && i < LINES_AFTER_AD; i++)
        end = memrchr(opening, '\n', (gsize)(end - opening));

    g_autoptr(Ad) ad = end ? read_members(reader, opening + 1, (gsize)(end - opening - 1)) : NULL;

    if (ad)
        visit(ad, data);
    return ad != NULL;
}

/* An object's closing brace starts a line, and no other does. */
static bool visit_objects(FILE *stream, AdVisitor visit, void *data)
{
    g_autoptr(GString) text = g_string_new(NULL);
    g_autoptr(GString) previous = g_string_new(NULL);
    g_autofree char *part = NULL;
    Reader reader = {.previous = previous};
    bool is_sound = true;
    gsize size = 0;

    for (gssize length; is_sound && (length = getdelim(&part, &size, '}', stream)) > 0;) {
        g_string_append_len(text, part, length);
        if (text->len > 1 && strcmp(text->str + text->len - 2, "\n}") == 0) {
            is_sound = visit_object(&reader, text, visit, data);
            g_string_truncate(text, 0);
        }
    }
    ad_unref(reader.parent);
    return is_sound && !ferror(stream) && g_str_has_suffix(text->str, "]\n");
}

int listing_each(const char *tree, const char *file, AdVisitor visit, void *data, GError **error)
{
    g_autofree char *path = g_build_filename(tree, file, NULL);
    FILE *stream = fopen(path, "re");

    if (!stream)
        return refuse_errno(error, "%s", path);

    static char buffer[BUFFER_BYTES];
    setvbuf(stream, buffer, _IOFBF, sizeof buffer);

    bool is_whole = visit_objects(stream, visit, data);
    fclose(stream);
    return is_whole ? 0 : refuse(error, EIO, "%s could not be read to its end", path);
}
