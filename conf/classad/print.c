/* Printing expressions, values and ads. Strings and names come out as valid UTF-8 without control
 * characters. */
#include "conf/classad/print.h"
#include "conf/classad/clock.h"
#include "conf/classad/lexer.h"
#include "conf/classad/value.h"
#include "conf/decimal.h"
#include "conf/text.h"

#include <math.h>

#define MAX_INDENT 48 /* or deep nesting would multiply the length */

/* The length of the character at `at` if it may be shown as it is, else 0. */
static gsize printable_length(const char *at)
{
    if ((guchar)*at < 0x80)
        return g_ascii_isprint(*at) ? 1 : 0;
    return text_is_shown_raw(g_utf8_get_char_validated(at, -1)) ? (gsize)(g_utf8_next_char(at) - at)
                                                                : 0;
}

static void print_escape(guchar byte, GString *out)
{
    static const char meanings[] = "\a\b\f\n\r\t\v\\\"'", letters[] = "abfnrtv\\\"'";
    const char *meaning = strchr(meanings, byte);

    g_string_append_c(out, '\\');
    if (meaning)
        g_string_append_c(out, letters[meaning - meanings]);
    else
        for (int shift = 6; shift >= 0; shift -= 3)
            g_string_append_c(out, (char)('0' + (byte >> shift & 7)));
}

static void print_quoted(const char *text, char quote, GString *out)
{
    g_string_append_c(out, quote);
    while (*text) {
        const char *run = text;

        for (gsize length; *text != quote && *text != '\\' && (length = printable_length(text));)
            text += length;
        g_string_append_len(out, run, text - run);
        if (*text)
            print_escape((guchar)*text++, out);
    }
    g_string_append_c(out, quote);
}

static void print_name(const char *name, GString *out)
{
    if (lexer_is_plain_name(name))
        g_string_append(out, name);
    else
        print_quoted(name, '\'', out);
}

/* Every job has times, which are whole thousandths. They come out as "%.15g" would give them. */
static bool print_thousandths(double real, GString *out)
{
    double thousandths = round(real * 1000);

    if (signbit(real) || thousandths >= 1e14 || thousandths / 1000 != real)
        return false;

    gint64 fraction = (gint64)thousandths % 1000;
    decimal_append(out, (gint64)thousandths / 1000);
    g_string_append_c(out, '.');
    do {
        g_string_append_c(out, (char)('0' + fraction / 100));
        fraction = fraction % 100 * 10;
    } while (fraction > 0);
    return true;
}

static void print_real(double real, Style style, GString *out)
{
    static const char *const formats[] = {"%.15g", "%.16g", "%.17g"};
    char text[G_ASCII_DTOSTR_BUF_SIZE];

    if (!isfinite(real)) {
        g_string_append_printf(out, "real(\"%s\")",
                               isnan(real) ? "NaN"
                               : real > 0  ? "INF"
                                           : "-INF");
        return;
    }
    if (!style.htcondor && print_thousandths(real, out))
        return;
    if (style.htcondor && real != 0)
        g_ascii_formatd(text, sizeof text, "%.15E", real);
    else
        for (guint i = 0; i < G_N_ELEMENTS(formats); i++)
            if (g_ascii_strtod(g_ascii_formatd(text, sizeof text, formats[i], real), NULL) == real)
                break;
    g_string_append(out, text);
    if (!strpbrk(text, ".e"))
        g_string_append(out, ".0");
}

static void print_new_line(int indent, GString *out)
{
    g_string_append_printf(out, "\n%*s", MIN(indent, MAX_INDENT), "");
}

/* Moves the indent of `style` to what follows the bracket. */
static void print_bracket(char bracket, Style *style, GString *out)
{
    bool opens = bracket == '{' || bracket == '[';
    int step = (bracket == '{' || bracket == '}' ? 3 : 4) * (opens ? 1 : -1);
    bool spaced = style->htcondor && !style->on_lines;

    if (style->on_lines)
        print_new_line(style->indent + step, out);
    style->indent += 2 * step;
    if (spaced && !opens)
        g_string_append_c(out, ' ');
    g_string_append_c(out, bracket);
    if (spaced && opens)
        g_string_append_c(out, ' ');
}

static void print_comma(guint index, Style style, GString *out)
{
    if (index > 0)
        g_string_append(out, style.htcondor ? "," : ", ");
}

static void print_attribute(const char *name, const Expr *expr, Style style, GString *out)
{
    print_name(name, out);
    g_string_append(out, " = ");
    print_expr(expr, style, out);
}

static int shorter_first(gconstpointer a, gconstpointer b)
{
    return (int)strlen(*(const char *const *)a) - (int)strlen(*(const char *const *)b);
}

static void print_ad(const Ad *ad, Style style, GString *out)
{
    g_autoptr(GPtrArray) names = style.htcondor ? ad_sorted_names(ad) : NULL;

    if (names)
        g_ptr_array_sort(names, shorter_first); /* a stable sort */
    print_bracket('[', &style, out);
    for (guint i = 0; i < ad_own_count(ad); i++) {
        const char *name = names ? names->pdata[i] : ad_name_at(ad, i);

        if (i > 0)
            g_string_append(out, "; ");
        if (style.on_lines)
            print_new_line(style.indent, out);
        print_attribute(name, names ? ad_get(ad, name) : ad_expr_at(ad, i), style, out);
    }
    print_bracket(']', &style, out);
}

static void print_items(const Expr *expr, Style style, GString *out)
{
    for (guint i = 0; i < as_branch(expr)->count; i++) {
        print_comma(i, style, out);
        if (style.on_lines && expr->kind == NODE_LIST)
            print_new_line(style.indent, out);
        print_expr(operand(expr, i), style, out);
    }
}

static void print_operations(const Branch *branch, Style style, GString *out)
{
    for (guint i = 0; i < branch->count; i++) {
        Operator op = branch->operands[i].op;

        if (i > 0 || (style.htcondor && op != OP_NONE))
            g_string_append_c(out, ' ');
        if (style.htcondor && (op == OP_IS || op == OP_ISNT))
            g_string_append(out, op == OP_IS ? "is" : "isnt");
        else
            g_string_append(out, operator_syntax[op].text);
        if (i > 0)
            g_string_append_c(out, ' ');
        print_expr(branch->operands[i].expr, style, out);
    }
}

/* In `form`, a digit stands for that operand, * for all of them, and n for the name. */
static void print_form(const char *form, const Expr *expr, Style style, GString *out)
{
    for (; *form; form++) {
        if (g_ascii_isdigit(*form))
            print_expr(operand(expr, (guint)(*form - '0')), style, out);
        else if (*form == '*')
            print_items(expr, style, out);
        else if (*form == 'n')
            print_name(as_branch(expr)->name, out);
        else if (*form == '{' || *form == '}')
            print_bracket(*form, &style, out);
        else
            g_string_append_c(out, *form);
    }
}

void print_expr(const Expr *expr, Style style, GString *out)
{
    static const char *const forms[] = {
        [NODE_REFERENCE] = "n",      [NODE_ABSOLUTE] = ".n", [NODE_SELECT] = "0.n",
        [NODE_SUBSCRIPT] = "0[1]",   [NODE_PARENS] = "(0)",  [NODE_CONDITIONAL] = "0 ? 1 : 2",
        [NODE_FALLBACK] = "0 ? : 1", [NODE_CALL] = "n(*)",   [NODE_LIST] = "{*}",
    };

    if (expr->kind == NODE_AD) {
        print_ad(as_branch(expr)->ad, style, out);
    } else if (expr->kind == NODE_UNARY || expr->kind == NODE_CHAIN) {
        print_operations(as_branch(expr), style, out);
    } else if (expr->kind == NODE_SELECT && operand(expr, 0)->kind == NODE_INT) {
        print_form("0 .n", expr, style, out); /* or the dot would be a decimal point */
    } else if (expr->kind < G_N_ELEMENTS(forms) && forms[expr->kind]) {
        print_form(forms[expr->kind], expr, style, out);
    } else {
        Value literal = value_borrow_literal(expr);
        print_value(&literal, style, out);
    }
}

static void print_list(const ValueList *list, Style style, GString *out)
{
    if (list->source) {
        print_expr(list->source, style, out);
        return;
    }
    print_bracket('{', &style, out);
    for (guint i = 0; i < list->count; i++) {
        print_comma(i, style, out);
        print_value(&list->items[i], style, out);
    }
    print_bracket('}', &style, out);
}

static void print_absolute_time(const Value *time, GString *out)
{
    if (time->zone % 60) { /* a date's text has no room for the seconds of a zone */
        g_string_append_printf(out, "absTime(%" G_GINT64_FORMAT ", %d)", time->integer, time->zone);
        return;
    }
    g_string_append(out, "absTime(\"");
    clock_print(time, out);
    g_string_append(out, "\")");
}

void print_value(const Value *value, Style style, GString *out)
{
    switch (value->type) {
    case VALUE_UNDEFINED:
        g_string_append(out, "undefined");
        break;
    case VALUE_ERROR:
        g_string_append(out, "error");
        break;
    case VALUE_BOOL:
        g_string_append(out, value->boolean ? "true" : "false");
        break;
    case VALUE_INT:
        decimal_append(out, value->integer);
        break;
    case VALUE_REAL:
        print_real(value->real, style, out);
        break;
    case VALUE_STRING:
        print_quoted(value->string, '"', out);
        break;
    case VALUE_LIST:
        print_list(value->list, style, out);
        break;
    case VALUE_AD: {
        g_autoptr(Ad) flat = ad_flattened(value->ad);
        print_ad(flat, style, out);
        break;
    }
    case VALUE_ABSTIME:
        print_absolute_time(value, out);
        break;
    case VALUE_RELTIME:
        g_string_append(out, "relTime(");
        print_real(value->real, style, out);
        g_string_append_c(out, ')');
        break;
    }
}

void value_print(const Value *value, GString *out)
{
    print_value(value, STYLE_EXACT, out);
}

void expr_print(const Expr *expr, GString *out)
{
    print_expr(expr, STYLE_EXACT, out);
}

char *expr_text(const Expr *expr)
{
    GString *out = g_string_new(NULL);

    expr_print(expr, out);
    return g_string_free(out, FALSE);
}

void ad_print(const Ad *ad, GString *out)
{
    print_ad(ad, STYLE_EXACT, out);
}

void ad_print_long(const Ad *ad, GString *out)
{
    g_autoptr(Ad) flat = ad_flattened(ad);
    g_autoptr(GPtrArray) names = ad_sorted_names(flat);

    for (guint i = 0; i < names->len; i++) {
        print_attribute(names->pdata[i], ad_get(flat, names->pdata[i]), STYLE_EXACT, out);
        g_string_append_c(out, '\n');
    }
}
