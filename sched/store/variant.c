#include "sched/store/variant.h"

/* How many of the base's variables in a row may be missing before the rest goes unnoticed. */
#define LOOKAHEAD 8

GBytes *variant_encode(const Context *context, const Context *base, gint64 base_row)
{
    Context identity = *context;
    char **known = base->environment;
    guint next = 0;

    identity.environment = known;
    if (!context_equal(&identity, base))
        return NULL;

    g_autoptr(GString) out = g_string_new(NULL);
    g_string_printf(out, "%" G_GINT64_FORMAT "%c", base_row, '\0');
    for (char **wanted = context->environment; *wanted;) {
        guint first = next;
        guint count = 0;

        while (known[first] && first < next + LOOKAHEAD && strcmp(known[first], *wanted) != 0)
            first++;
        while (wanted[count] && g_strcmp0(known[first + count], wanted[count]) == 0)
            count++;
        if (count > 0) {
            g_string_append_printf(out, "%u %u%c", first, count, '\0');
            next = first + count;
        } else {
            g_string_append_printf(out, "+%s%c", *wanted, '\0');
        }
        wanted += MAX(count, 1);
    }
    return g_bytes_new(out->str, out->len);
}

gint64 variant_base_row(GBytes *variant)
{
    gsize size;
    const char *text = g_bytes_get_data(variant, &size);

    return size > 0 && text[size - 1] == '\0' ? g_ascii_strtoll(text, NULL, 10) : 0;
}

Context *variant_decode(GBytes *variant, const Context *base)
{
    g_autoptr(GPtrArray) variables = g_ptr_array_new();
    guint known = g_strv_length(base->environment);
    gsize size;
    const char *text = g_bytes_get_data(variant, &size);

    for (const char *at = text; (at += strlen(at) + 1) < text + size;) {
        if (*at == '+') {
            g_ptr_array_add(variables, (char *)at + 1);
            continue;
        }

        char *rest;
        guint64 first = g_ascii_strtoull(at, &rest, 10);
        guint64 count = g_ascii_strtoull(rest, &rest, 10);
        if (*rest || first > known || count > known - first)
            return NULL;
        while (count-- > 0)
            g_ptr_array_add(variables, base->environment[first++]);
    }
    g_ptr_array_add(variables, NULL);
    return context_with_environment(base, (const char *const *)variables->pdata);
}
