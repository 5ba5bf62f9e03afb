/* Ads as JSON, in the form that HTCondor's tools write and read. */
#include "conf/classad/node.h"

#include <jansson.h>
#include <math.h>

static void print_json(const Expr *expr, GString *out);

/* The JSON string for `text`, in ASCII so that no control character reaches a terminal, and
 * without its quotes. Jansson cannot write the \/ that marks an expression, so it gets only these
 * pieces. */
static void print_characters(const char *text, GString *out)
{
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    json_t *string = json_string(valid);
    char *quoted = json_dumps(string, JSON_ENCODE_ANY | JSON_ENSURE_ASCII);

    for (const char *c = quoted + 1; c[1]; c++) {
        if (*c == '\x7f')
            g_string_append(out, "\\u007F");
        else
            g_string_append_c(out, *c);
    }
    free(quoted);
    json_decref(string);
}

static bool needs_no_escape(const char *text)
{
    while (*text >= ' ' && *text <= '~' && *text != '"' && *text != '\\')
        text++;
    return !*text;
}

static void print_between(const char *open, const char *text, const char *close, GString *out)
{
    g_string_append(out, open);
    if (needs_no_escape(text))
        g_string_append(out, text);
    else
        print_characters(text, out);
    g_string_append(out, close);
}

void ad_print_json_member(const char *name, const Expr *expr, GString *out)
{
    print_between("\"", name, "\": ", out);
    print_json(expr, out);
}

static void print_object(const Ad *ad, bool on_lines, GString *out)
{
    g_autoptr(GPtrArray) names = ad_sorted_names(ad);

    g_string_append_c(out, '{');
    for (guint i = 0; i < names->len; i++) {
        if (i > 0)
            g_string_append(out, on_lines ? "," : ", ");
        g_string_append(out, on_lines ? "\n  " : "");
        ad_print_json_member(names->pdata[i], ad_get(ad, names->pdata[i]), out);
    }
    g_string_append(out, on_lines ? "\n}" : "}");
}

static void print_array(const Expr *list, GString *out)
{
    g_string_append_c(out, '[');
    for (guint i = 0; i < as_branch(list)->count; i++) {
        if (i > 0)
            g_string_append(out, ", ");
        print_json(operand(list, i), out);
    }
    g_string_append_c(out, ']');
}

static void print_json(const Expr *expr, GString *out)
{
    if (expr->kind == NODE_UNDEFINED) {
        g_string_append(out, "null");
    } else if (expr->kind == NODE_BOOL || expr->kind == NODE_INT ||
               (expr->kind == NODE_REAL && isfinite(as_number(expr)->real))) {
        expr_print(expr, out);
    } else if (expr->kind == NODE_STRING) {
        print_between("\"", expr_string(expr), "\"", out);
    } else if (expr->kind == NODE_LIST) {
        print_array(expr, out);
    } else if (expr->kind == NODE_AD) {
        print_object(as_branch(expr)->ad, false, out);
    } else {
        g_autofree char *text = expr_text(expr);
        print_between("\"\\/Expr(", text, ")\\/\"", out);
    }
}

void ad_print_json(const Ad *ad, GString *out)
{
    g_autoptr(Ad) flat = ad_flattened(ad);

    print_object(flat, true, out);
}
