/* Splits and joins the `Arguments` attribute. Any list of words survives the round trip. */
#include "conf/arguments.h"

#include "conf/backport.h"
#include "conf/refusal.h"

#define BLANKS " \t\r\n"

/* Returns the end of the word, or NULL if a quote is left open. */
static const char *read_word(const char *at, GString *word)
{
    gboolean quoted = FALSE;

    for (; *at && (quoted || !strchr(BLANKS, *at)); at++) {
        if (*at != '\'')
            g_string_append_c(word, *at);
        else if (quoted && at[1] == '\'')
            g_string_append_c(word, *at++);
        else
            quoted = !quoted;
    }
    return quoted ? NULL : at;
}

int arguments_split(const char *text, char ***words, GError **error)
{
    g_autoptr(GPtrArray) builder = strv_new();
    g_autoptr(GString) word = g_string_new(NULL);

    while (*(text += strspn(text, BLANKS))) {
        const char *end = read_word(text, g_string_truncate(word, 0));
        if (!end)
            return refuse_with_cure(error, EINVAL,
                                    "close the quote; inside quotes, '' stands for one quote",
                                    "a single quote is never closed in: %.80s", text);
        strv_add(builder, word->str);
        text = end;
    }
    *words = strv_end(builder);
    return 0;
}

static void append_word(GString *out, const char *word)
{
    if (*word && !strpbrk(word, BLANKS "'")) {
        g_string_append(out, word);
        return;
    }
    g_string_append_c(out, '\'');
    for (; *word; word++) {
        if (*word == '\'')
            g_string_append_c(out, '\'');
        g_string_append_c(out, *word);
    }
    g_string_append_c(out, '\'');
}

char *arguments_join(const char *const *words)
{
    GString *out = g_string_new(NULL);

    for (const char *const *word = words; *word; word++) {
        if (word != words)
            g_string_append_c(out, ' ');
        append_word(out, *word);
    }
    return g_string_free(out, FALSE);
}
