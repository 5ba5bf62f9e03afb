/* The macro functions. Most take either the name of a macro or the text itself. */
#include "conf/submit/functions.h"

#include "conf/refusal.h"
#include "conf/text.h"

typedef struct {
    Macros *macros;
    const char *name;
    char **arguments;
    guint count;
    const char *subject; /* the first argument, or the value of the macro that it names */
} Call;

char **split_at_commas(const char *text)
{
    GPtrArray *parts = g_ptr_array_new();
    const char *start = text;
    bool quoted = false;
    int depth = 0;

    for (const char *c = text;; c++) {
        if (!*c || (*c == ',' && !quoted && depth <= 0)) {
            g_ptr_array_add(parts, g_strstrip(g_strndup(start, (gsize)(c - start))));
            start = c + 1;
        }
        if (!*c)
            break;
        if (*c == '"')
            quoted = !quoted;
        else if (quoted)
            c += *c == '\\' && c[1];
        else
            depth += (strchr("([{", *c) != NULL) - (strchr(")]}", *c) != NULL);
    }
    g_ptr_array_add(parts, NULL);
    return (char **)g_ptr_array_free(parts, FALSE);
}

static int resolve(Macros *macros, const char *argument, char **value, GError **error)
{
    int result = macros_lookup(macros, argument, value, error);

    if (result == 0 && !*value)
        *value = g_strdup(argument);
    return result;
}

static int integer_argument(const Call *call, guint index, gint64 *number, GError **error)
{
    g_autofree char *text = NULL;

    if (index >= call->count)
        return 0;
    int result = resolve(call->macros, call->arguments[index], &text, error);
    return result < 0 ? result : macros_evaluate_int(call->macros, text, number, error);
}

static const char *next_conversion(const char *format)
{
    while ((format = strchr(format, '%')) && format[1] == '%')
        format += 2;
    return format;
}

static const char *after_width(const char *text)
{
    return text + MIN(strspn(text, G_CSET_DIGITS), 3);
}

/* The user's format, if it has just one conversion and that is among `letters`, with `size` as its
 * length modifier: so it is safe to give to printf. */
static int checked_format(const Call *call, const char *fallback, const char *letters,
                          const char *size, char **checked, GError **error)
{
    const char *format = call->count > 1 ? call->arguments[1] : fallback;
    const char *start = next_conversion(format);

    if (start) {
        const char *end = after_width(start + 1 + strspn(start + 1, "-+ #0"));
        end = *end == '.' ? after_width(end + 1) : end;
        const char *letter = end + strspn(end, "l");

        if (*letter && strchr(letters, *letter) && !next_conversion(letter)) {
            *checked = g_strdup_printf("%.*s%s%s", (int)(end - format), format, size, letter);
            return 0;
        }
    }
    return refuse(error, EINVAL, "\"%.80s\" is not a format like %s", format, fallback);
}

static int call_int(const Call *call, char **value, GError **error)
{
    g_autofree char *format = NULL;
    gint64 number;
    int result = macros_evaluate_int(call->macros, call->subject, &number, error);

    if (result == 0)
        result = checked_format(call, "%d", "diuoxX", "ll", &format, error);
    if (result == 0)
        *value = g_strdup_printf(format, (long long)number);
    return result;
}

static int call_real(const Call *call, char **value, GError **error)
{
    g_autofree char *format = NULL;
    g_auto(Value) number = {0};
    double real;

    if (macros_evaluate(call->macros, call->subject, &number, NULL) < 0 ||
        !value_as_real(&number, &real))
        return refuse(error, EINVAL, "\"%.80s\" does not give a number", call->subject);
    int result = checked_format(call, "%.16G", "eEfFgG", "", &format, error);
    if (result < 0)
        return result;

    /* HTCondor makes sure that a formatted real reads as one. */
    g_autofree char *text = g_strdup_printf(format, real);
    *value = g_strconcat(text, call->count > 1 && !strchr(text, '.') ? ".0" : "", NULL);
    return 0;
}

static int call_string(const Call *call, char **value, GError **error)
{
    g_autofree char *format = NULL;
    g_auto(Value) string = {0};
    int result = checked_format(call, "%s", "s", "", &format, error);

    macros_evaluate(call->macros, call->subject, &string, NULL);
    if (result == 0)
        *value =
            g_strdup_printf(format, string.type == VALUE_STRING ? string.string : call->subject);
    return result;
}

static int call_eval(const Call *call, char **value, GError **error)
{
    g_auto(Value) answer = {0};
    int result = macros_evaluate(call->macros, call->subject, &answer, error);

    if (result < 0)
        return result;
    GString *text = g_string_new(NULL);
    if (answer.type == VALUE_STRING)
        g_string_append(text, answer.string);
    else
        value_print(&answer, text);
    *value = g_string_free(text, FALSE);
    return 0;
}

static int call_env(const Call *call, char **value, G_GNUC_UNUSED GError **error)
{
    g_autofree char *body = g_strjoinv(",", call->arguments);
    g_auto(GStrv) parts = g_strsplit(body, ":", 2);
    const char *found = *parts ? g_environ_getenv(call->macros->environment, parts[0]) : "";

    *value = g_strdup(found ? found : parts[1] ? parts[1] : "UNDEFINED");
    return 0;
}

static int call_substr(const Call *call, char **value, GError **error)
{
    g_autofree char *text = NULL;
    gint64 start = 0;
    gint64 length = G_MAXINT32;
    int result = macros_lookup(call->macros, call->arguments[0], &text, error);

    if (result == 0)
        result = integer_argument(call, 1, &start, error);
    if (result == 0)
        result = integer_argument(call, 2, &length, error);
    if (result < 0)
        return result;

    gint64 size = text ? (gint64)strlen(text) : 0;
    start = start < 0 ? MAX(size + start, 0) : MIN(start, size);
    length = length < 0 ? MAX(size - start + length, 0) : MIN(length, size - start);
    *value = g_strndup(text ? text + start : "", (gsize)length);
    return 0;
}

/* The arguments from `first` on; a lone one may name a macro that holds the list. */
static int choices(const Call *call, guint first, char ***list, GError **error)
{
    g_autofree char *text = NULL;

    if (call->count > first + 1) {
        *list = g_strdupv(call->arguments + first);
        return 0;
    }
    int result = resolve(call->macros, call->arguments[first], &text, error);
    *list = split_at_commas(text ? text : "");
    return result;
}

static int call_choice(const Call *call, char **value, GError **error)
{
    g_auto(GStrv) list = NULL;
    gint64 index = 0;
    int result = choices(call, 1, &list, error);

    if (result == 0)
        result = integer_argument(call, 0, &index, error);
    if (result < 0)
        return result;
    if (index < 0 || index >= g_strv_length(list))
        return refuse(error, EINVAL, "there is no choice %" G_GINT64_FORMAT ", only 0 to %u", index,
                      g_strv_length(list) - 1);
    *value = g_strdup(list[index]);
    return 0;
}

static int call_random_choice(const Call *call, char **value, GError **error)
{
    g_auto(GStrv) list = NULL;
    int result = choices(call, 0, &list, error);

    call->macros->varied = true;
    if (result == 0)
        *value = g_strdup(list[g_random_int_range(0, (gint32)g_strv_length(list))]);
    return result;
}

static int call_random_integer(const Call *call, char **value, GError **error)
{
    gint64 numbers[] = {0, 0, 1};

    for (guint i = 0; i < G_N_ELEMENTS(numbers); i++) {
        int result = integer_argument(call, i, &numbers[i], error);
        if (result < 0)
            return result;
    }
    if (numbers[0] > numbers[1] || numbers[2] < 1)
        return refuse(error, EINVAL, "it takes the least, the greatest, and a step of 1 or more");

    guint64 last = ((guint64)numbers[1] - (guint64)numbers[0]) / (guint64)numbers[2];
    guint64 random = (guint64)g_random_int() << 32 | g_random_int();
    guint64 steps = last == G_MAXUINT64 ? random : random % (last + 1);
    *value = g_strdup_printf("%" G_GINT64_FORMAT,
                             (gint64)((guint64)numbers[0] + steps * (guint64)numbers[2]));
    call->macros->varied = true;
    return 0;
}

static char *unquoted(const char *text)
{
    gsize length = strlen(text);

    if (length >= 2 && strchr("\"'", text[0]) && text[length - 1] == text[0])
        return g_strndup(text + 1, length - 2);
    return g_strdup(text);
}

/* Where the folders that the options p, d, dd... ask for start. */
static const char *folders_start(const char *path, const char *name, const char *options)
{
    const char *start = name;

    if (!strchr(options, 'd'))
        return strchr(options, 'p') ? path : name;
    for (const char *d = options; (d = strchr(d, 'd')); d++)
        for (start -= start > path; start > path && start[-1] != '/';)
            start--;
    return start;
}

/* From the first part that is asked for to the last: folders, name (n), extension (x). */
static char *path_part(const char *path, const char *options)
{
    const char *slash = strrchr(path, '/');
    const char *name = slash ? slash + 1 : path;
    const char *dot = strrchr(name, '.');
    const char *extension = dot && dot > name ? dot : name + strlen(name);
    bool bare = strchr(options, 'b');

    if (!strpbrk(options, "pdnx"))
        return g_strdup(path);
    if (!strpbrk(options, "pdn"))
        return g_strdup(extension + (bare && *extension));

    const char *start = folders_start(path, name, options);
    if (strchr(options, 'x'))
        return g_strdup(start);
    const char *end = strchr(options, 'n') ? extension : name - (bare && name > start);
    return g_strndup(start, (gsize)(end - start));
}

static char *file_part(const Call *call, const char *options)
{
    g_autofree char *given = unquoted(call->subject);
    g_autofree char *path =
        strchr(options, 'f') ? path_from(call->macros->directory, given) : g_strdup(given);
    const char *quote = !strchr(options, 'q') ? "" : strchr(options, 'a') ? "'" : "\"";

    if (strchr(options, 'u'))
        g_strdelimit(path, "\\", '/');
    g_autofree char *part = path_part(path, options);
    if (strchr(options, 'w'))
        g_strdelimit(part, "/", '\\');
    return g_strconcat(quote, part, quote, NULL);
}

static int call_file(const Call *call, char **value, G_GNUC_UNUSED GError **error)
{
    g_autofree char *options = g_ascii_strdown(call->name + 1, -1);

    *value = file_part(call, options);
    return 0;
}

static int call_dirname(const Call *call, char **value, G_GNUC_UNUSED GError **error)
{
    *value = file_part(call, "p");
    return 0;
}

static int call_basename(const Call *call, char **value, G_GNUC_UNUSED GError **error)
{
    *value = file_part(call, "nx");
    if (call->count > 1 && g_str_has_suffix(*value, call->arguments[1]))
        (*value)[strlen(*value) - strlen(call->arguments[1])] = '\0';
    return 0;
}

typedef struct {
    const char *name;
    int (*run)(const Call *call, char **value, GError **error);
    guint least;
    guint most;
    bool has_subject;
} Function;

static const Function functions[] = {
    {"F", call_file, 1, 1, true},
    {"INT", call_int, 1, 2, true},
    {"REAL", call_real, 1, 2, true},
    {"STRING", call_string, 1, 2, true},
    {"EVAL", call_eval, 1, 1, true},
    {"DIRNAME", call_dirname, 1, 1, true},
    {"BASENAME", call_basename, 1, 2, true},
    {"ENV", call_env, 1, G_MAXUINT, false},
    {"SUBSTR", call_substr, 2, 3, false},
    {"CHOICE", call_choice, 2, G_MAXUINT, false},
    {"RANDOM_CHOICE", call_random_choice, 1, G_MAXUINT, false},
    {"RANDOM_INTEGER", call_random_integer, 2, 3, false},
};

static const Function *find_function(const char *name)
{
    if (name[0] == 'F' && !name[1 + strspn(name + 1, "fpdnxbqauwFPDNXBQAUW")])
        name = "F";
    for (gsize i = 0; i < G_N_ELEMENTS(functions); i++)
        if (strcmp(functions[i].name, name) == 0)
            return &functions[i];
    return NULL;
}

int macros_call(Macros *macros, const char *name, const char *body, char **value, GError **error)
{
    const Function *function = find_function(name);
    g_autofree char *expanded = NULL;
    g_autofree char *subject = NULL;

    if (!function)
        return 0;
    int result = macros_expand(macros, body, &expanded, error);
    if (result < 0)
        return result;

    g_auto(GStrv) arguments = split_at_commas(expanded);
    guint count = g_strv_length(arguments);
    if (count < function->least || count > function->most)
        return refuse(error, EINVAL, "$%s(%.80s) has too %s arguments", name, body,
                      count < function->least ? "few" : "many");
    if (function->has_subject && (result = resolve(macros, arguments[0], &subject, error)) < 0)
        return result;
    result = function->run(&(Call){macros, name, arguments, count, subject}, value, error);
    if (result == -EINVAL)
        g_prefix_error(error, "$%s(%.80s): ", name, body);
    return result;
}
