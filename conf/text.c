#include "conf/text.h"

#include "conf/refusal.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define COMPARED_LETTERS_MAX 64

const char *text_after_mark(const char *text)
{
    return g_str_has_prefix(text, BYTE_ORDER_MARK) ? text + strlen(BYTE_ORDER_MARK) : text;
}

gsize text_blank_at(const char *text)
{
    if (g_ascii_isspace(*text))
        return 1;
    return strncmp(text, "\xc2\xa0", 2) == 0 ? 2 : 0;
}

const char *text_after_blanks(const char *text)
{
    while (text_blank_at(text))
        text += text_blank_at(text);
    return text;
}

char *text_trimmed(const char *text)
{
    const char *start = text_after_blanks(text_after_mark(text));
    const char *end = start;

    for (const char *at = start; *at;) {
        if (text_blank_at(at))
            at += text_blank_at(at);
        else
            end = ++at;
    }
    return g_strndup(start, (gsize)(end - start));
}

bool text_is_shown_raw(gunichar letter)
{
    bool turns_direction =
        (letter >= 0x202a && letter <= 0x202e) || (letter >= 0x2066 && letter <= 0x2069);
    bool ends_line = letter == 0x2028 || letter == 0x2029;
    bool barred_from_xml = letter == 0xfffe || letter == 0xffff;

    return g_unichar_validate(letter) && !g_unichar_iscntrl(letter) && !turns_direction &&
           !ends_line && !barred_from_xml;
}

void text_append_safe(GString *out, const char *text)
{
    while (*text) {
        if (g_ascii_isprint(*text)) {
            const char *run = text;
            while (g_ascii_isprint(*text))
                text++;
            g_string_append_len(out, run, text - run);
        } else if (text_is_shown_raw(g_utf8_get_char_validated(text, -1))) {
            const char *next = g_utf8_next_char(text);
            g_string_append_len(out, text, next - text);
            text = next;
        } else if (*text == '\n' || *text == '\t') {
            g_string_append(out, *text++ == '\n' ? "\\n" : "\\t");
        } else {
            g_string_append_printf(out, "\\x%02x", (guchar)*text++);
        }
    }
}

void text_append_line(GString *out, const char *prefix, const char *text)
{
    text_append_safe(g_string_append(out, prefix), text);
    g_string_append_c(out, '\n');
}

char *text_safe(const char *text)
{
    GString *out = g_string_new(NULL);

    text_append_safe(out, text);
    return g_string_free(out, FALSE);
}

void text_append_shell_word(GString *out, const char *word)
{
    static const char plain[] = G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "_-+.,/:@%";

    if (*word && word[strspn(word, plain)] == '\0') {
        g_string_append(out, word);
        return;
    }
    g_autofree char *quoted = g_shell_quote(word);
    g_string_append(out, quoted);
}

char *text_shell_word(const char *word)
{
    g_autofree char *shown = text_safe(word);
    GString *out = g_string_new(NULL);

    if (strcmp(shown, word) == 0) {
        text_append_shell_word(out, word);
        return g_string_free(out, FALSE);
    }
    g_string_append(out, "\"$(printf '");
    for (; *word; word++)
        g_string_append_printf(
            out, g_ascii_isalnum(*word) || strchr("/._", *word) ? "%c" : "\\%03o", (guchar)*word);
    return g_string_free(g_string_append(out, "')\""), FALSE);
}

int text_choice(const char *text, const char *const *choices, GError **error)
{
    for (int i = 0; choices[i]; i++)
        if (g_ascii_strcasecmp(text, choices[i]) == 0)
            return i;

    g_autofree char *list = g_strjoinv(", ", (char **)choices);
    refuse(error, EINVAL, "\"%.80s\" is not one of %s", text, list);
    return -EINVAL;
}

bool text_has_any_prefix(const char *text, const char *const *prefixes)
{
    for (; prefixes && *prefixes; prefixes++)
        if (**prefixes == *text && g_str_has_prefix(text, *prefixes))
            return true;
    return false;
}

char *path_from(const char *directory, const char *path)
{
    return g_path_is_absolute(path) ? g_strdup(path) : g_build_filename(directory, path, NULL);
}

bool text_same_name(const char *a, const char *b)
{
    for (;; a++, b++) {
        while (*a == '_')
            a++;
        while (*b == '_')
            b++;
        if (g_ascii_tolower(*a) != g_ascii_tolower(*b))
            return false;
        if (!*a)
            return true;
    }
}

static guint fold_name(const char *name, char folded[COMPARED_LETTERS_MAX])
{
    guint length = 0;

    for (; *name && length < COMPARED_LETTERS_MAX; name++)
        if (*name != '_')
            folded[length++] = g_ascii_tolower(*name);
    return length;
}

/* Insertions, deletions, changes and swaps of neighbours each cost one. */
static guint edit_distance(const char *a, guint a_length, const char *b, guint b_length)
{
    guint cost[COMPARED_LETTERS_MAX + 1][COMPARED_LETTERS_MAX + 1];

    for (guint i = 0; i <= a_length; i++) {
        for (guint j = 0; j <= b_length; j++) {
            if (i == 0 || j == 0) {
                cost[i][j] = i + j;
                continue;
            }
            guint best = MIN(cost[i - 1][j], cost[i][j - 1]) + 1;
            best = MIN(best, cost[i - 1][j - 1] + (a[i - 1] != b[j - 1]));
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
                best = MIN(best, cost[i - 2][j - 2] + 1);
            cost[i][j] = best;
        }
    }
    return cost[a_length][b_length];
}

/* A bit for each letter that it has; some letters share one. */
static guint64 letters_in(const char *name, guint length)
{
    guint64 letters = 0;

    for (guint i = 0; i < length; i++)
        letters |= (guint64)1 << ((guchar)name[i] % 64);
    return letters;
}

void nearest_offer(Nearest *nearest, const char *candidate)
{
    char typed[COMPARED_LETTERS_MAX] = "";
    char offered[COMPARED_LETTERS_MAX] = "";
    guint typed_length = fold_name(nearest->typed, typed);
    guint offered_length = fold_name(candidate, offered);
    guint most = MAX(1, typed_length / 3);

    /* An edit changes the length by one at most, and brings one new letter at most. */
    if (MAX(typed_length, offered_length) - MIN(typed_length, offered_length) > most ||
        (guint)__builtin_popcountll(letters_in(offered, offered_length) &
                                    ~letters_in(typed, typed_length)) > most)
        return;

    guint distance = edit_distance(typed, typed_length, offered, offered_length);
    if (distance <= most && (!nearest->best || distance < nearest->distance)) {
        nearest->best = candidate;
        nearest->distance = distance;
    }
}
