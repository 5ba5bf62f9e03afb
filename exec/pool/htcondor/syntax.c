/* HTCondor's tools use its older ClassAd syntax, in which a backslash escapes only a quote. */
#include "exec/pool/htcondor/htcondor.h"

static bool has_control_character(const char *text)
{
    for (; *text; text++)
        if (g_ascii_iscntrl(*text))
            return true;
    return false;
}

/* The schedd expands $$(...) in any attribute, and $(DOLLAR) is looked for again after it is made.
 * Blanks at the ends are dropped, and a last backslash joins the next line. */
bool htcondor_can_spell(const char *text)
{
    g_autofree char *capitals = g_ascii_strup(text, -1);
    gsize length = strlen(text);

    return !has_control_character(text) && !strstr(text, "$$") && !strstr(capitals, "$(DOLLAR") &&
           *text != ' ' && (length == 0 || !strchr(" \\", text[length - 1]));
}

void htcondor_append_value(GString *out, const char *text)
{
    for (; *text; text++) {
        g_string_append_c(out, *text);
        if (*text == '$')
            g_string_append(out, "(DOLLAR)");
    }
}

/* eval() reads the newer syntax, so any bytes can be given to it as octal escapes. */
static void append_string(GString *out, const char *string)
{
    bool is_plain = !has_control_character(string) && !strpbrk(string, "\\$");

    g_string_append(out, is_plain ? "\"" : "eval(\"\\\"");
    for (const char *at = string; *at; at++) {
        if (!is_plain && (g_ascii_iscntrl(*at) || strchr("\\$\"", *at)))
            g_string_append_printf(out, "\\%03o", *at);
        else if (*at == '"')
            g_string_append(out, "\\\"");
        else
            g_string_append_c(out, *at);
    }
    g_string_append(out, is_plain ? "\"" : "\\\"\")");
}

/* Of a string or a quoted name in what expr_print() wrote. */
static gsize quoted_length(const char *start)
{
    const char *at = start + 1;

    while (*at != *start)
        at += *at == '\\' ? 2 : 1;
    return (gsize)(at + 1 - start);
}

char *htcondor_expr_text(const Expr *expr)
{
    g_autofree char *text = expr_text(expr);
    GString *out = g_string_new(NULL);

    for (const char *at = text; *at;) {
        gsize length = strchr("\"'", *at) ? quoted_length(at) : strcspn(at, "\"'");
        g_autofree char *piece = g_strndup(at, length);
        g_autoptr(Expr) literal = NULL;

        if (*at == '"' && expr_parse(piece, &literal, NULL) == 0)
            append_string(out, expr_string(literal));
        else
            g_string_append(out, piece);
        at += length;
    }
    return g_string_free(out, FALSE);
}

static void parse_attribute(Ad *ad, char *line)
{
    g_autoptr(GString) text = g_string_new(NULL);
    char *sign = strstr(line, " = ");
    Expr *expr = NULL;

    if (!sign)
        return;
    *sign = '\0';
    for (const char *at = sign + strlen(" = "); *at; at++) {
        g_string_append_c(text, *at);
        if (*at == '\\' && !(at[1] == '"' && at[2]))
            g_string_append_c(text, '\\');
    }
    if (expr_parse(text->str, &expr, NULL) == 0)
        ad_set(ad, line, expr);
}

void htcondor_parse_ads(char *text, GPtrArray *ads)
{
    Ad *ad = NULL;

    while (text) {
        char *line = strsep(&text, "\n");
        if (!*line) {
            ad = NULL;
            continue;
        }
        if (!ad)
            g_ptr_array_add(ads, ad = ad_new(NULL));
        parse_attribute(ad, line);
    }
}
