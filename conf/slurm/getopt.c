#include "conf/slurm/getopt.h"

#include "conf/refusal.h"

Options options_new(const Option *table)
{
    gsize rows = 0;

    while (table[rows].name)
        rows++;
    return (Options){table, g_new0(char *, rows), g_ptr_array_new_with_free_func(g_free)};
}

void options_free(Options *options)
{
    if (!options->table)
        return;
    for (gsize i = 0; options->table[i].name; i++)
        g_free(options->values[i]);
    g_free(options->values);
    g_ptr_array_unref(options->operands);
}

static char **value_of(const Options *options, const char *name)
{
    for (gsize i = 0; options->table[i].name; i++)
        if (strcmp(options->table[i].name, name) == 0)
            return &options->values[i];
    g_error("there is no option --%s", name);
}

const char *option_get(const Options *options, const char *name)
{
    return *value_of(options, name);
}

void option_set(Options *options, const char *name, const char *value)
{
    char **place = value_of(options, name);
    char *old = *place;

    *place = g_strdup(value);
    g_free(old);
}

int option_count(const Options *options, const char *name, gint64 least, gint64 *count,
                 GError **error)
{
    const char *text = option_get(options, name);

    if (text && !g_ascii_string_to_signed(text, 10, least, G_MAXINT32, count, NULL))
        return refuse(error, ERANGE, "Invalid numeric value \"%.80s\" for --%s", text, name);
    return 0;
}

static int take(Options *options, const Option *option, const char *value, GError **error)
{
    const char *old = option->flags & OPTION_LIST ? option_get(options, option->name) : NULL;
    g_autofree char *joined = old ? g_strconcat(old, ",", value, NULL) : NULL;

    if (option->flags & OPTION_UNSUPPORTED)
        return refuse(error, EINVAL, "the option --%s is not supported by jobfs", option->name);
    option_set(options, option->name, joined ?: value);
    return 0;
}

/* `joined` is the value within the option's own word, or NULL. */
static int take_with_value(Options *options, const Option *option, const char *joined,
                           const char *const **rest, GError **error)
{
    if (joined || !(option->flags & OPTION_VALUE))
        return take(options, option, joined ?: "", error);
    if (!**rest)
        return refuse(error, EINVAL, "option '--%s' requires an argument", option->name);
    return take(options, option, *(*rest)++, error);
}

static bool takes_value(const Option *option)
{
    return option->flags & (OPTION_VALUE | OPTION_MAY_HAVE_VALUE | OPTION_UNSUPPORTED);
}

static int parse_long(Options *options, const char *word, const char *const **rest, GError **error)
{
    gsize length = strcspn(word, "=");
    const Option *found = NULL;
    guint count = 0;

    for (const Option *option = options->table; option->name; option++) {
        if (strncmp(option->name, word, length) != 0)
            continue;
        found = option;
        count = option->name[length] ? count + 1 : 1;
        if (!option->name[length])
            break;
    }
    if (count == 0)
        return refuse(error, EINVAL, "unrecognized option '--%.80s'", word);
    if (count > 1)
        return refuse(error, EINVAL, "option '--%.80s' is ambiguous", word);
    if (word[length] && !takes_value(found))
        return refuse(error, EINVAL, "option '--%s' doesn't allow an argument", found->name);
    return take_with_value(options, found, word[length] ? word + length + 1 : NULL, rest, error);
}

static int parse_letters(Options *options, const char *letters, const char *const **rest,
                         GError **error)
{
    for (; *letters; letters++) {
        const Option *option = options->table;

        while (option->name && option->letter != *letters)
            option++;
        if (!option->name)
            return refuse(error, EINVAL, "invalid option -- '%c'", *letters);
        if (takes_value(option))
            return take_with_value(options, option, letters[1] ? letters + 1 : NULL, rest, error);
        option_set(options, option->name, "");
    }
    return 0;
}

int options_parse(Options *options, const char *const *words, bool options_first, GError **error)
{
    bool has_ended = false;
    int result = 0;

    while (result == 0 && *words) {
        const char *word = *words++;

        if (has_ended || word[0] != '-' || !word[1]) {
            g_ptr_array_add(options->operands, g_strdup(word));
            has_ended |= options_first;
        } else if (strcmp(word, "--") == 0) {
            has_ended = true;
        } else {
            result = word[1] == '-' ? parse_long(options, word + 2, &words, error)
                                    : parse_letters(options, word + 1, &words, error);
        }
    }
    return result;
}

static bool means_no(const char *value)
{
    return *value && g_ascii_strcasecmp(value, "yes") != 0 && !g_ascii_strtoll(value, NULL, 10);
}

int options_read_environment(Options *options, const char *prefix, const char *const *environment,
                             GError **error)
{
    int result = 0;

    for (const Option *option = options->table; result == 0 && option->name; option++) {
        g_autofree char *name = g_strconcat(prefix, option->variable, NULL);
        const char *value =
            option->variable && environment ? g_environ_getenv((char **)environment, name) : NULL;

        if (value && (takes_value(option) || !means_no(value)))
            result = take(options, option, takes_value(option) ? value : "", error);
        if (result < 0)
            g_prefix_error(error, "%s: ", name);
    }
    return result;
}
