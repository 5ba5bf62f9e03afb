/* A parcel's label is words that blanks part: the length, then KEY=VALUE with URI escapes. */
#include "fs/tree/submit_header.h"

#include <string.h>

#include "conf/backport.h"
#include "conf/refusal.h"
#include "conf/text.h"

static void append_word(GString *label, const char *key, const char *value)
{
    if (!value)
        return;
    g_string_append_printf(label, " %s=", key);
    g_string_append_uri_escaped(label, value, NULL, FALSE);
}

char *parcel_label(const Parcel *parcel, gsize length)
{
    GString *label = g_string_new(NULL);

    g_string_printf(label, PARCEL_MARK "%zu", length);
    append_word(label, "file", parcel->file_name);
    append_word(label, "queue", parcel->queue);
    for (char **line = parcel->prepended; line && *line; line++)
        append_word(label, "prepend", *line);
    for (char **line = parcel->appended; line && *line; line++)
        append_word(label, "append", *line);
    g_string_append_c(label, '\n');
    return g_string_free(label, FALSE);
}

int parcel_parse(const char *label, Parcel *parcel, gsize *length, GError **error)
{
    g_auto(GStrv) words = g_strsplit(label + strlen(PARCEL_MARK), " ", -1);
    g_autoptr(GPtrArray) prepended = strv_new();
    g_autoptr(GPtrArray) appended = strv_new();
    guint64 number;

    if (!words[0] || !g_ascii_string_to_unsigned(words[0], 10, 0, G_MAXSSIZE, &number, NULL))
        return refuse(error, EINVAL, "the parcel's label gives no length");
    for (char **word = words + 1; *word; word++) {
        const char *sign = strchr(*word, '=');
        g_autofree char *value = sign ? g_uri_unescape_string(sign + 1, NULL) : NULL;

        if (value && g_str_has_prefix(*word, "prepend="))
            strv_add(prepended, value);
        else if (value && g_str_has_prefix(*word, "append="))
            strv_add(appended, value);
        else if (value && g_str_has_prefix(*word, "file=") && !parcel->file_name)
            parcel->file_name = g_steal_pointer(&value);
        else if (value && g_str_has_prefix(*word, "queue=") && !parcel->queue)
            parcel->queue = g_steal_pointer(&value);
        else
            return refuse(error, EINVAL, "\"%.80s\" does not belong in a parcel's label", *word);
    }
    parcel->prepended = strv_end(prepended);
    parcel->appended = strv_end(appended);
    *length = number;
    return 0;
}

void parcel_clear(Parcel *parcel)
{
    g_free(parcel->file_name);
    g_strfreev(parcel->prepended);
    g_strfreev(parcel->appended);
    g_free(parcel->queue);
    *parcel = (Parcel){0};
}

SubmitSetup parcel_setup(const Parcel *parcel, const Origin *origin, guint32 cluster,
                         UserFiles *files)
{
    return (SubmitSetup){
        .cluster = cluster,
        .directory = origin->directory,
        .file_name = parcel->file_name,
        .environment = (const char *const *)origin->context->environment,
        .prepended = (const char *const *)parcel->prepended,
        .appended = (const char *const *)parcel->appended,
        .queue = parcel->queue,
        .for_pool = parcel->for_pool,
        .now = g_get_real_time() / G_USEC_PER_SEC,
        .files = user_files_for_submit(files),
    };
}

void parcel_append_warnings(GString *out, const char *prefix, const SubmitReader *reader)
{
    g_auto(GStrv) lines = g_strsplit(submit_reader_warnings(reader), "\n", -1);

    for (char **line = lines; *line; line++) {
        g_string_append(out, prefix);
        text_append_safe(out, *line);
        g_string_append_c(out, '\n');
    }
}
