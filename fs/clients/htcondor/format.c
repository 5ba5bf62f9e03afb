#include "fs/clients/htcondor/format.h"

#include <math.h>

#include "conf/backport.h"
#include "conf/refusal.h"
#include "conf/text.h"

/* Only these pieces ever reach printf, so a user's format cannot misuse it. */
#define PLAIN "((?:[^%]|%%)*+)"
#define GRAMMAR                                                                                    \
    "^" PLAIN "(?:(%[-+ #0]{0,5}\\d{0,4}(?:\\.\\d{0,3})?)l{0,2}([diouxXeEfgGsvVr])" PLAIN ")?\\z"

struct Format {
    char *before, *after;
    char *specification; /* from the % to the precision */
    char conversion;     /* 0 if there is none */
};

void format_value(const Value *value, bool quoted, GString *out)
{
    if (value->type == VALUE_STRING && !quoted) {
        text_append_safe(out, value->string);
    } else if (value->type == VALUE_REAL && isfinite(value->real)) {
        gsize start = out->len;
        g_string_append_printf(out, "%.16G", value->real);
        g_string_append(out, strpbrk(out->str + start, ".E") ? "" : ".0");
    } else {
        value_print(value, out);
    }
}

static char *plain_text(const GMatchInfo *match, int group)
{
    g_autofree char *piece = g_match_info_fetch(match, group);
    GString *text = g_string_new(piece);

    string_replace(text, "%%", "%");
    return g_string_free(text, FALSE);
}

int format_parse(const char *text, Format **format, GError **error)
{
    g_autoptr(GRegex) grammar = g_regex_new(GRAMMAR, G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    bool ends_in_escape = g_regex_match_simple("(?<!\\\\)(\\\\\\\\)*\\\\\\z", text, G_REGEX_RAW, 0);
    g_autofree char *unescaped = ends_in_escape ? NULL : g_strcompress(text);

    if (!unescaped || !g_regex_match(grammar, unescaped, 0, &match))
        return refuse_with_cure(error, EINVAL, "use one of %d %x %f %g %s %v %V %r, at most once",
                                "\"%s\" is no format for one value", text);

    g_autofree char *conversion = g_match_info_fetch(match, 3);
    *format = g_new(Format, 1);
    **format = (Format){plain_text(match, 1), plain_text(match, 4), g_match_info_fetch(match, 2),
                        *(conversion ? conversion : "")};
    return 0;
}

void format_free(Format *format)
{
    if (!format)
        return;
    g_free(format->before);
    g_free(format->after);
    g_free(format->specification);
    g_free(format);
}

static char *convert_number(const Format *format, const Value *value)
{
    bool is_whole = strchr("diouxX", format->conversion);
    g_autofree char *conversion =
        g_strdup_printf("%s%s%c", format->specification, is_whole ? "ll" : "", format->conversion);
    double number;

    if (!value_as_real(value, &number))
        return NULL;
    if (!is_whole)
        return g_strdup_printf(conversion, number);
    if (value->type == VALUE_INT)
        return g_strdup_printf(conversion, (long long)value->integer);
    return fabs(number) < 0x1p63 ? g_strdup_printf(conversion, (long long)number) : NULL;
}

static char *convert_text(const Format *format, const Value *value, const Expr *source)
{
    g_autofree char *conversion = g_strconcat(format->specification, "s", NULL);
    g_autoptr(GString) text = g_string_new(NULL);

    if (format->conversion == 's' && value->type == VALUE_UNDEFINED)
        return NULL;
    if (format->conversion == 'r')
        expr_print(source, text);
    else
        format_value(value, format->conversion == 'V', text);
    return g_strdup_printf(conversion, text->str);
}

static char *convert(const Format *format, const Value *value, const Expr *source)
{
    if (!format->conversion)
        return g_strdup("");
    return strchr("svVr", format->conversion) ? convert_text(format, value, source)
                                              : convert_number(format, value);
}

static int width_of(const Format *format)
{
    return (int)strtol(format->specification + strspn(format->specification, "%-+ #0"), NULL, 10);
}

void format_apply(const Format *format, const Value *value, const Expr *source, GString *out)
{
    g_autofree char *converted = convert(format, value, source);

    if (converted)
        g_string_append_printf(out, "%s%s%s", format->before, converted, format->after);
    else
        g_string_append_printf(out, "%*s", width_of(format), "");
}
