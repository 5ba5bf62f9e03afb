/* libconfig 1.5 wraps an integer past 32 bits unless it ends in L, takes an unclosed comment or
 * string for the end of the file, and opens whatever @include names. This pass sees to all that. */
#include "conf/config/source.h"

#include "conf/refusal.h"
#include "conf/text.h"

#define WORD_LETTERS G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "_-+.*"

/* 0 if the string or comment at `at` is never closed. */
static size_t token_length(const char *at)
{
    if (*at == '"') {
        const char *end = at + 1;
        while (*end && *end != '"')
            end += *end == '\\' && end[1] ? 2 : 1;
        return *end ? (size_t)(end + 1 - at) : 0;
    }
    if (g_str_has_prefix(at, "/*")) {
        const char *end = strstr(at + 2, "*/");
        return end ? (size_t)(end + 2 - at) : 0;
    }
    if (*at == '#' || g_str_has_prefix(at, "//"))
        return strcspn(at, "\r\n");
    return text_blank_at(at) ?: MAX(1, strspn(at, WORD_LETTERS));
}

static int append_number(GString *out, const char *word, GError **error)
{
    bool hexadecimal = g_ascii_strncasecmp(word, "0x", 2) == 0;
    char *end = NULL;

    errno = 0;
    gint64 integer = g_ascii_strtoll(word, &end, hexadecimal ? 16 : 10);
    if (end[strspn(end, "L")] == '\0') {
        if (errno == ERANGE)
            return refuse(error, EINVAL, "the number %.80s is too large", word);
        g_string_append_printf(out, "%" G_GINT64_FORMAT "L", integer);
        return 0;
    }
    g_ascii_strtod(word, &end);
    if (*end) {
        g_autofree char *cure = g_strdup_printf("put it in quotes: \"%.80s\"", word);
        return refuse_with_cure(error, EINVAL, cure, "%.80s is not a number", word);
    }
    g_string_append(out, word);
    return 0;
}

static int append_token(GString *out, const char *token, GError **error)
{
    if (*token == '@')
        return refuse_with_cure(error, EINVAL, "put the settings in this file",
                                "@include is not supported");
    if (g_ascii_isdigit(token[*token == '-' || *token == '+']))
        return append_number(out, token, error);
    if (*token != '#' && !g_str_has_prefix(token, "//"))
        g_string_append(out, text_blank_at(token) > 1 ? " " : token);
    return 0;
}

int config_source_prepare(const char *text, GString *out, guint *line, GError **error)
{
    *line = 1;
    for (const char *at = text_after_mark(text); *at;) {
        size_t length = token_length(at);
        if (length == 0)
            return refuse(error, EINVAL, "a %s is never closed", *at == '"' ? "string" : "comment");

        g_autofree char *token = g_strndup(at, length);
        int result = append_token(out, token, error);
        if (result < 0)
            return result;
        for (; length > 0; length--)
            *line += *at++ == '\n';
    }
    return 0;
}
