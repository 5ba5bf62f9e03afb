#include "fs/clients/htcondor/output.h"

#include <time.h>

#include "conf/jobad.h"
#include "conf/text.h"
#include "fs/clients/htcondor/format.h"
#include "fs/clients/htcondor/query.h"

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
    return output->modifiers->len > 0 && strchr(output->modifiers->str, modifier);
}

typedef struct {
    char **names;
    Ad *ad;
} Projection;

static void keep_if_listed(const char *name, Expr *expr, void *data)
{
    const Projection *projection = data;
    bool is_listed = !projection->names;

    for (char **listed = projection->names; listed && *listed; listed++)
        is_listed |= g_ascii_strcasecmp(*listed, name) == 0;
    if (is_listed && expr != ad_get_own(jobad_implied(), name))
        ad_set(projection->ad, name, expr_ref(expr));
}

static Ad *project(const Output *output, Ad *ad)
{
    g_auto(GStrv) names = output->attributes ? g_strsplit_set(output->attributes, ", ", -1) : NULL;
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
    const Expr *source = ad_get(ad, field->text);
    g_auto(Value) value = expr_is_literal(source) ? expr_eval(source, NULL, NULL, 0)
                                                  : expr_eval(field->expr, ad, NULL, time(NULL));

    if (!field->format && !has(output, 'r')) {
        format_value(&value, has(output, 'V'), out);
        return;
    }

    g_autoptr(Expr) undefined = expr_new_undefined();
    if (!source)
        source = value.type == VALUE_UNDEFINED ? undefined : field->expr;
    if (field->format)
        format_apply(field->format, &value, source, out);
    else
        expr_print(source, out);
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

static void append_id(const Output *output, const Ad *ad, GString *out)
{
    JobId id = ad ? queued_id(ad) : JOB_ID_NONE;

    if (!ad)
        g_string_append(out, " ID");
    else if (has(output, 'h'))
        g_string_append_printf(out, "%4u.%-3u", job_id_cluster(id), job_id_proc(id));
    else
        g_string_append(g_string_append(out, has(output, 'l') ? "ID = " : ""),
                        job_id_text(id).text);
}

/* With -af:j the id is column 0. `ad` is NULL for the heading. */
static void append_cell(const Output *output, guint column, const Ad *ad, GString *out)
{
    if (has(output, 'j') && column-- == 0) {
        append_id(output, ad, out);
        return;
    }

    const Field *field = output->fields->pdata[column];
    if (!ad || has(output, 'l'))
        text_append_safe(out, field->text);
    if (ad)
        append_field(output, field, ad, has(output, 'l') ? g_string_append(out, " = ") : out);
}

typedef struct {
    const Output *output;
    const char *between;
    guint columns;
    glong *widths; /* NULL unless there is a heading */
    GString *line;
} Table;

static void widen(Table *table, const Ad *ad)
{
    for (guint i = 0; i < table->columns; i++) {
        append_cell(table->output, i, ad, g_string_truncate(table->line, 0));
        table->widths[i] = MAX(table->widths[i], g_utf8_strlen(table->line->str, -1));
    }
}

static void print_row(Table *table, const Ad *ad)
{
    GString *line = g_string_assign(table->line, has(table->output, 'g') ? "\n" : "");

    for (guint i = 0; i < table->columns; i++) {
        gsize start = line->len;
        append_cell(table->output, i, ad, line);
        while (table->widths && g_utf8_strlen(line->str + start, -1) < table->widths[i])
            g_string_append_c(line, ' ');
        g_string_append(line, i + 1 == table->columns ? "\n" : table->between);
    }
    fputs(line->str, stdout);
}

static void print_automatic(const Output *output, const GPtrArray *ads)
{
    guint columns = output->fields->len + has(output, 'j');
    g_autofree char *between = separator(output);
    g_autofree glong *widths = has(output, 'h') && ads->len > 0 ? g_new0(glong, columns) : NULL;
    g_autoptr(GString) line = g_string_new(NULL);
    Table table = {output, between, columns, widths, line};

    if (widths) {
        widen(&table, NULL);
        for (guint i = 0; i < ads->len; i++)
            widen(&table, ads->pdata[i]);
        print_row(&table, NULL);
    }
    for (guint i = 0; i < ads->len; i++)
        print_row(&table, ads->pdata[i]);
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
