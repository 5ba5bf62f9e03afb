#include "fs/compat/output.h"

#include <time.h>

#include "conf/text.h"
#include "fs/compat/format.h"
#include "fs/compat/query.h"

#define MODIFIERS "jlhVr,tng"

typedef struct {
    const char *text;
    Expr *expr;
    Format *format; /* NULL under -autoformat */
} Field;

static void field_free(void *data)
{
    Field *field = data;

    expr_unref(field->expr);
    format_free(field->format);
    g_free(field);
}

Output output_new(void)
{
    return (Output){.modifiers = g_string_new(NULL),
                    .fields = g_ptr_array_new_with_free_func(field_free)};
}

void output_clear(Output *output)
{
    g_string_free(output->modifiers, TRUE);
    g_ptr_array_unref(output->fields);
}

static int add_field(Output *output, const char *text, const char *format, GError **error)
{
    const Field *first = output->fields->len ? output->fields->pdata[0] : NULL;
    Expr *expr = NULL;

    if (first && !first->format != !format)
        return refuse(error, EINVAL, "-format and -autoformat cannot be mixed");
    if (expr_parse(text, &expr, error) < 0) {
        g_prefix_error(error, "%s: ", text);
        return -EINVAL;
    }

    Field *field = g_new(Field, 1);
    *field = (Field){text, expr, NULL};
    g_ptr_array_add(output->fields, field);
    return format ? format_parse(format, &field->format, error) : 0;
}

int flag_autoformat(FlagUse *use, void *output, GError **error)
{
    const char *unknown = use->modifiers + strspn(use->modifiers, MODIFIERS);
    int result = 0;

    if (*unknown)
        return refuse(error, EINVAL, "-%s takes the modifiers " MODIFIERS ", not \"%s\"", use->name,
                      unknown);
    if (!*use->rest || **use->rest == '-')
        return refuse(error, EINVAL, "-%s requires at least one attribute", use->name);
    g_string_append(((Output *)output)->modifiers, use->modifiers);
    while (result == 0 && *use->rest && **use->rest != '-')
        result = add_field(output, *use->rest++, NULL, error);
    return result;
}

int flag_format(FlagUse *use, void *output, GError **error)
{
    char **words = use->rest;

    if (!words[0] || !words[1])
        return refuse(error, EINVAL, "-format requires a format and an attribute");
    use->rest += 2;
    return add_field(output, words[1], words[0], error);
}

bool output_is_chosen(const Output *output)
{
    return output->is_long || output->is_json || output->fields->len > 0;
}

static bool has(const Output *output, char modifier)
{
    return strchr(output->modifiers->str, modifier);
}

typedef struct {
    char **names;
    Ad *ad;
} Projection;

static void keep_if_listed(const char *name, Expr *expr, void *data)
{
    const Projection *projection = data;

    for (char **listed = projection->names; *listed; listed++)
        if (g_ascii_strcasecmp(*listed, name) == 0)
            ad_set(projection->ad, name, expr_ref(expr));
}

static Ad *project(const Output *output, Ad *ad)
{
    if (!output->attributes)
        return ad_ref(ad);

    g_auto(GStrv) names = g_strsplit_set(output->attributes, ", ", -1);
    Projection projection = {names, ad_new(NULL)};
    ad_each(ad, keep_if_listed, &projection);
    return projection.ad;
}

static void print_whole_ads(const Output *output, const GPtrArray *ads)
{
    for (guint i = 0; i < ads->len; i++) {
        g_autoptr(Ad) ad = project(output, ads->pdata[i]);
        g_autoptr(GString) text = g_string_new(NULL);

        if (output->is_json)
            ad_print_json(ad, g_string_append(text, i ? ",\n" : "[\n"));
        else
            ad_print_long(ad, text);
        puts(text->str);
    }
    if (output->is_json && ads->len > 0)
        puts("]");
}

static void append_field(const Output *output, const Field *field, const Ad *ad, GString *out)
{
    g_auto(Value) value = expr_eval(field->expr, ad, NULL, time(NULL));
    const Expr *source = ad_get(ad, field->text);
    g_autoptr(Expr) undefined = expr_new_undefined();

    if (!source)
        source = value.type == VALUE_UNDEFINED ? undefined : field->expr;
    if (field->format)
        format_apply(field->format, &value, source, out);
    else if (has(output, 'r'))
        expr_print(source, out);
    else
        format_value(&value, has(output, 'V'), out);
}

static void print_formatted(const Output *output, const GPtrArray *ads)
{
    for (guint i = 0; i < ads->len; i++) {
        g_autoptr(GString) text = g_string_new(NULL);

        for (guint field = 0; field < output->fields->len; field++)
            append_field(output, output->fields->pdata[field], ads->pdata[i], text);
        fputs(text->str, stdout);
    }
}

static void add_headings(const Output *output, GPtrArray *cells)
{
    if (has(output, 'j'))
        g_ptr_array_add(cells, g_strdup(" ID"));
    for (guint i = 0; i < output->fields->len; i++)
        g_ptr_array_add(cells, text_safe(((Field *)output->fields->pdata[i])->text));
}

static char *id_cell(const Output *output, JobId id)
{
    if (has(output, 'h'))
        return g_strdup_printf("%4u.%-3u", job_id_cluster(id), job_id_proc(id));
    return g_strconcat(has(output, 'l') ? "ID = " : "", job_id_text(id).text, NULL);
}

static void add_cells(const Output *output, const Ad *ad, GPtrArray *cells)
{
    if (has(output, 'j'))
        g_ptr_array_add(cells, id_cell(output, queued_id(ad)));
    for (guint i = 0; i < output->fields->len; i++) {
        const Field *field = output->fields->pdata[i];
        GString *cell = g_string_new(NULL);

        if (has(output, 'l')) {
            text_append_safe(cell, field->text);
            g_string_append(cell, " = ");
        }
        append_field(output, field, ad, cell);
        g_ptr_array_add(cells, g_string_free(cell, FALSE));
    }
}

static bool comes_after(const Output *output, char modifier, char rival)
{
    const char *place = strrchr(output->modifiers->str, modifier);

    return place && !strchr(place, rival);
}

static char *separator(const Output *output)
{
    const char *after = comes_after(output, 'n', ',') ? "\n" : has(output, ',') ? "," : "";
    const char *before = comes_after(output, 't', 'g') ? "\t" : has(output, 'g') ? "" : " ";

    return g_strconcat(after, before, NULL);
}

static void widen(GArray *widths, const GPtrArray *cells)
{
    g_array_set_size(widths, cells->len);
    for (guint i = 0; i < cells->len; i++)
        g_array_index(widths, glong, i) =
            MAX(g_array_index(widths, glong, i), g_utf8_strlen(cells->pdata[i], -1));
}

static void print_cells(const Output *output, const GPtrArray *cells, const GArray *widths)
{
    g_autofree char *between = separator(output);

    fputs(has(output, 'g') ? "\n" : "", stdout);
    for (guint i = 0; i < cells->len; i++) {
        glong width = has(output, 'h') ? g_array_index(widths, glong, i) : 0;
        glong padding = MAX(0, width - g_utf8_strlen(cells->pdata[i], -1));

        printf("%s%*s%s", (char *)cells->pdata[i], (int)padding, "",
               i + 1 == cells->len ? "\n" : between);
    }
}

static GPtrArray *add_row(GPtrArray *rows)
{
    GPtrArray *cells = g_ptr_array_new_with_free_func(g_free);

    g_ptr_array_add(rows, cells);
    return cells;
}

static void print_automatic(const Output *output, const GPtrArray *ads)
{
    g_autoptr(GPtrArray) rows = g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);
    g_autoptr(GArray) widths = g_array_new(FALSE, TRUE, sizeof(glong));

    if (has(output, 'h') && ads->len > 0)
        add_headings(output, add_row(rows));
    for (guint i = 0; i < ads->len; i++)
        add_cells(output, ads->pdata[i], add_row(rows));
    for (guint i = 0; i < rows->len; i++)
        widen(widths, rows->pdata[i]);
    for (guint i = 0; i < rows->len; i++)
        print_cells(output, rows->pdata[i], widths);
}

void output_print(const Output *output, const GPtrArray *ads)
{
    if (output->is_long || output->is_json)
        print_whole_ads(output, ads);
    else if (((Field *)output->fields->pdata[0])->format)
        print_formatted(output, ads);
    else
        print_automatic(output, ads);
}
