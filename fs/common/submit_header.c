/* A header's label is words that blanks part: the length, then KEY=VALUE with URI escapes. */
#include "fs/common/submit_header.h"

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

char *submit_header_label(const SubmitHeader *submit_header, gsize length)
{
    GString *label = g_string_new(NULL);

    g_string_printf(label, SUBMIT_HEADER_MARK "%zu", length);
    append_word(label, "file", submit_header->file_name);
    append_word(label, "queue", submit_header->queue);
    for (char **line = submit_header->prepended; line && *line; line++)
        append_word(label, "prepend", *line);
    for (char **line = submit_header->appended; line && *line; line++)
        append_word(label, "append", *line);
    g_string_append_c(label, '\n');
    return g_string_free(label, FALSE);
}

int submit_header_parse(const char *label, SubmitHeader *submit_header, gsize *length,
                        GError **error)
{
    g_auto(GStrv) words = g_strsplit(label + strlen(SUBMIT_HEADER_MARK), " ", -1);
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
        else if (value && g_str_has_prefix(*word, "file=") && !submit_header->file_name)
            submit_header->file_name = g_steal_pointer(&value);
        else if (value && g_str_has_prefix(*word, "queue=") && !submit_header->queue)
            submit_header->queue = g_steal_pointer(&value);
        else
            return refuse(error, EINVAL, "\"%.80s\" does not belong in a parcel's label", *word);
    }
    submit_header->prepended = strv_end(prepended);
    submit_header->appended = strv_end(appended);
    *length = number;
    return 0;
}

void submit_header_clear(SubmitHeader *submit_header)
{
    g_free(submit_header->file_name);
    g_strfreev(submit_header->prepended);
    g_strfreev(submit_header->appended);
    g_free(submit_header->queue);
    *submit_header = (SubmitHeader){0};
}

SubmitSetup submit_header_setup(const SubmitHeader *submit_header, const Origin *origin,
                                guint32 cluster, UserFiles *files)
{
    return (SubmitSetup){
        .cluster = cluster,
        .directory = origin->directory,
        .file_name = submit_header->file_name,
        .environment = (const char *const *)origin->context->environment,
        .prepended = (const char *const *)submit_header->prepended,
        .appended = (const char *const *)submit_header->appended,
        .queue = submit_header->queue,
        .for_pool = submit_header->for_pool,
        .now = g_get_real_time() / G_USEC_PER_SEC,
        .files = user_files_for_submit(files),
    };
}

void submit_header_append_warnings(GString *out, const char *prefix, const SubmitReader *reader)
{
    g_auto(GStrv) lines = g_strsplit(submit_reader_warnings(reader), "\n", -1);

    for (char **line = lines; *line; line++) {
        g_string_append(out, prefix);
        text_append_safe(out, *line);
        g_string_append_c(out, '\n');
    }
}
