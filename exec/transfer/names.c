#include "exec/transfer/names.h"

#include <string.h>

bool transfer_stays_below(const char *entry)
{
    g_autofree char *padded = g_strconcat("/", entry, "/", NULL);

    return *entry != '/' && !strstr(entry, "://") && !strstr(padded, "/../");
}

char *transfer_tidied(const char *name)
{
    g_autofree char *rooted = g_canonicalize_filename(name, "/");

    return g_strdup(rooted + (*name != '/'));
}

char *transfer_arrival_name(const char *entry, const char *path, bool preserves_paths)
{
    g_autofree char *base = g_path_get_basename(path);

    if (preserves_paths && transfer_stays_below(entry))
        return transfer_tidied(entry);
    if (g_str_has_suffix(entry, "/") || strcmp(base, ".") == 0 || strcmp(base, "..") == 0)
        return g_strdup("");
    return g_steal_pointer(&base);
}

GPtrArray *transfer_split_list(const char *list)
{
    g_auto(GStrv) parts = g_strsplit_set(list, ",\n", -1);
    GPtrArray *entries = g_ptr_array_new_with_free_func(g_free);

    for (char **part = parts; *part; part++)
        if (*g_strstrip(*part))
            g_ptr_array_add(entries, g_strdup(*part));
    return entries;
}

/* The text up to the first of `ends` that has no backslash before it. */
static char *take_field(const char **text, const char *ends)
{
    GString *field = g_string_new(NULL);

    for (; **text && !strchr(ends, **text); ++*text) {
        if (**text == '\\' && (*text)[1] && strchr(";=\\", (*text)[1]))
            ++*text;
        g_string_append_c(field, **text);
    }
    return g_strstrip(g_string_free(field, FALSE));
}

void transfer_take_remap(const char **text, char **from, char **to)
{
    *from = take_field(text, "=;");
    *text += **text == '=';
    *to = take_field(text, ";");
    *text += **text == ';';
}
