#include "fs/compat/listing.h"

#include <jansson.h>
#include <stdio.h>

#include "conf/refusal.h"

/* Only the escaped slash tells an expression from a string that looks like one, and a JSON parser
 * drops the escape. So the mark first becomes a NUL, which no string holds. */
#define EXPR_OPENING "\"\\/Expr("
#define EXPR_OPENING_KEPT "\"\\u0000"
#define EXPR_CLOSING ")/"

static Ad *ad_of(json_t *object);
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
    g_autoptr(Ad) ad = ad_of(object);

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

static Ad *ad_of(json_t *object)
{
    Ad *ad = ad_new(NULL);
    const char *name;
    json_t *value;

    json_object_foreach(object, name, value) ad_set(ad, name, expr_of(value));
    return ad;
}

static bool visit_object(GString *text, AdVisitor visit, void *data)
{
    g_string_replace(text, EXPR_OPENING, EXPR_OPENING_KEPT, 0);
    json_auto_t *object = json_loads(text->str, JSON_ALLOW_NUL | JSON_DISABLE_EOF_CHECK, NULL);

    if (!json_is_object(object))
        return false;

    /* These two are the listing's own, and a job's `ad` lacks them. */
    json_object_del(object, "JobId");
    json_object_del(object, "State");
    g_autoptr(Ad) ad = ad_of(object);
    visit(ad, data);
    return true;
}

/* An object's braces each start a line, and no other line starts with one. */
static bool visit_objects(FILE *stream, AdVisitor visit, void *data)
{
    g_autoptr(GString) text = g_string_new(NULL);
    g_autofree char *line = NULL;
    gsize size = 0;

    while (getline(&line, &size, stream) > 0) {
        if (*line == '{')
            g_string_truncate(text, 0);
        g_string_append(text, line);
        if (*line == '}' && !visit_object(text, visit, data))
            return false;
    }
    return !ferror(stream) && g_str_has_suffix(text->str, "]\n");
}

int listing_each(const char *tree, const char *file, AdVisitor visit, void *data, GError **error)
{
    g_autofree char *path = g_build_filename(tree, file, NULL);
    FILE *stream = fopen(path, "re");

    if (!stream)
        return refuse_errno(error, "%s", path);

    bool is_whole = visit_objects(stream, visit, data);
    fclose(stream);
    return is_whole ? 0 : refuse(error, EIO, "%s could not be read to its end", path);
}
