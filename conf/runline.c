/* Parts a line of `run` into its attributes and its command, which is left for the shell. */
#include "conf/runline.h"

#include "conf/arguments.h"
#include "conf/backport.h"
#include "conf/refusal.h"
#include "conf/text.h"

#define NAME_LETTERS G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "_"
#define ARGV_WORD "Argv="

/* Byte-order marks too, or the command could be one that trims to nothing. */
static const char *after_blanks(const char *at)
{
    while (text_blank_at(at) || text_after_mark(at) != at)
        at = text_after_mark(at + text_blank_at(at));
    return at;
}

static bool ends_word(const char *at)
{
    return !*at || text_blank_at(at);
}

static int read_word(const char **cursor, char **word, GError **error)
{
    g_autoptr(GString) read = g_string_new(NULL);
    const char *at = *cursor;
    char quote = '\0';

    for (; *at && (quote || !ends_word(at)); at++) {
        bool escapes =
            *at == '\\' && at[1] && (!quote || (quote == '"' && strchr("\"\\$`", at[1])));
        if (escapes)
            g_string_append_c(read, *++at);
        else if (*at == quote)
            quote = '\0';
        else if (!quote && (*at == '\'' || *at == '"'))
            quote = *at;
        else
            g_string_append_c(read, *at);
    }
    if (quote)
        return refuse_with_cure(error, EINVAL, "close the quote, or put a backslash before it",
                                "the quote %c is never closed in: %.80s", quote, *cursor);
    *word = g_string_free(g_steal_pointer(&read), FALSE);
    *cursor = after_blanks(at);
    return 0;
}

int shell_word_next(const char **cursor, char **word, GError **error)
{
    *word = NULL;
    *cursor = after_blanks(*cursor);
    return **cursor ? read_word(cursor, word, error) : 0;
}

/* The length of the name if `word` sets an attribute, else 0. */
static size_t attribute_name_length(const char *word, bool may_be_variable)
{
    bool custom = *word == '+';
    bool named_like_one = !may_be_variable || custom || g_str_has_prefix(word, "request_") ||
                          (g_ascii_isupper(word[0]) && g_ascii_islower(word[1]));
    size_t length = custom ? strcspn(word, "= \t\r\n") : strspn(word, NAME_LETTERS);

    return named_like_one && word[length] == '=' ? length : 0;
}

static int read_attributes(const char **cursor, RunLine *line, GError **error)
{
    size_t length;

    while ((length = attribute_name_length(*cursor, !line->argv))) {
        char *value = NULL;
        const char *name = *cursor;
        *cursor += length + 1;
        int result = read_word(cursor, &value, error);
        if (result < 0)
            return result;
        g_ptr_array_add(line->names, g_strndup(name, length));
        g_ptr_array_add(line->values, value);
    }
    if (g_str_has_prefix(*cursor, "--") && ends_word(*cursor + 2))
        *cursor = after_blanks(*cursor + 2);
    return 0;
}

static int unescape(const char *text, GString *out, GError **error)
{
    for (; *text; text++) {
        bool is_escape = *text == '\\';
        if (is_escape && (!*++text || !strchr("nr\\", *text)))
            return refuse_with_cure(error, EINVAL, "write \\\\ for a backslash",
                                    "Argv has a backslash that is not of \\n, \\r or \\\\");
        g_string_append_c(out, !is_escape || *text == '\\' ? *text : *text == 'n' ? '\n' : '\r');
    }
    return 0;
}

static int read_argv(const char **cursor, RunLine *line, GError **error)
{
    g_autoptr(GString) text = g_string_new(NULL);
    g_autofree char *word = NULL;

    *cursor += strlen(ARGV_WORD);

    int result = read_word(cursor, &word, error);
    if (word)
        result = unescape(word, text, error) ?: arguments_split(text->str, &line->argv, error);
    if (line->argv && !(line->argv[0] && *line->argv[0]))
        return refuse(error, EINVAL, "Argv names no program");
    return result;
}

/* Trailing blanks go, but for one that a backslash makes part of the last word. */
static char *command_from(const char *text)
{
    char *command = text_trimmed(text);
    size_t length = strlen(command), backslashes = 0;

    while (backslashes < length && command[length - 1 - backslashes] == '\\')
        backslashes++;
    if (backslashes % 2 == 0 || text[length] != ' ')
        return command;
    g_free(command);
    return g_strndup(text, length + 1);
}

/* In a file with only CR between its lines, a first line that is a comment would hide the rest. */
static int check_line_ends(const char *text, GError **error)
{
    g_autofree char *trimmed = text_trimmed(text);

    if (strchr(trimmed, '\r'))
        return refuse_with_cure(error, EINVAL, "save the file with Unix or Windows line ends",
                                "there is a carriage return inside the line");
    return 0;
}

int run_line_parse(const char *text, RunLine *line, GError **error)
{
    const char *cursor = after_blanks(text);

    *line = (RunLine){g_ptr_array_new_with_free_func(g_free),
                      g_ptr_array_new_with_free_func(g_free), NULL, NULL};
    int result = check_line_ends(cursor, error);
    if (result == 0 && g_str_has_prefix(cursor, ARGV_WORD))
        result = read_argv(&cursor, line, error);
    if (result == 0)
        result = read_attributes(&cursor, line, error);

    bool has_command = result == 0 && *cursor && *cursor != '#';
    if (has_command && line->argv)
        result = refuse_with_cure(error, EINVAL, "put all the program's words in Argv, in quotes",
                                  "only attributes may follow Argv, unlike: %.80s", cursor);
    else if (has_command)
        line->command = command_from(cursor);
    else if (result == 0 && !line->argv && line->names->len > 0)
        result = refuse_with_cure(error, EINVAL,
                                  "put the command after them, as in: RequestMemory=2G ./program",
                                  "the line sets attributes but has no command");
    if (result < 0)
        run_line_clear(line);
    return result;
}

void run_line_clear(RunLine *line)
{
    g_clear_pointer(&line->names, g_ptr_array_unref);
    g_clear_pointer(&line->values, g_ptr_array_unref);
    g_clear_pointer(&line->command, g_free);
    g_clear_pointer(&line->argv, g_strfreev);
}

/* Double quotes, since Arguments may be full of single ones, and a line has a limit. */
static void append_quoted(GString *out, const char *text)
{
    g_string_append_c(out, '"');
    for (; *text; g_string_append_c(out, *text++))
        if (*text == '"' || *text == '\\')
            g_string_append_c(out, '\\');
    g_string_append_c(out, '"');
}

int run_line_format(const char *const *argv, const char *const *assignments, GString *out,
                    GError **error)
{
    g_autofree char *joined = arguments_join(argv);
    g_autoptr(GString) escaped = g_string_new(joined);

    string_replace(escaped, "\\", "\\\\");
    string_replace(escaped, "\n", "\\n");
    string_replace(escaped, "\r", "\\r");
    append_quoted(g_string_append(out, ARGV_WORD), escaped->str);
    for (; *assignments; assignments++) {
        int length = (int)strspn(*assignments, NAME_LETTERS "+");
        if (length == 0 || (*assignments)[length] != '=')
            return refuse_with_cure(error, EINVAL, "write it as in JobPrio=5 or +Tag=blue",
                                    "\"%s\" does not set an attribute", *assignments);

        g_autofree char *value = text_trimmed(*assignments + length + 1);
        if (strpbrk(value, "\r\n"))
            return refuse_with_cure(error, EINVAL, "write one value, on one line",
                                    "%.*s: the text has several lines", length, *assignments);
        g_string_append_printf(out, " %.*s=", length, *assignments);
        append_quoted(out, value);
    }
    g_string_append_c(out, '\n');
    return 0;
}
