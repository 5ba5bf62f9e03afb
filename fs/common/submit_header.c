/* A header is words with blanks between: the length, then KEY=VALUE with URI escapes. */
#include "fs/common/submit_header.h"

#include <string.h>

#include "conf/backport.h"
#include "conf/refusal.h"
#include "conf/text.h"

static void append_word(GString *line, const char *key, const char *value)
{
    if (!value)
        return;
    g_string_append_printf(line, " %s=", key);
    g_string_append_uri_escaped(line, value, NULL, FALSE);
}

char *submit_header_format(const SubmitHeader *header, gsize length)
{
    GString *line = g_string_new(NULL);

    g_string_printf(line, SUBMIT_HEADER_MARK "%zu", length);
    append_word(line, "file", header->file_name);
    append_word(line, "queue", header->queue);
    for (char **each = header->prepended; each && *each; each++)
        append_word(line, "prepend", *each);
    for (char **each = header->appended; each && *each; each++)
        append_word(line, "append", *each);
    for (char **each = header->sbatch; each && *each; each++)
        append_word(line, "sbatch", *each);
    g_string_append_c(line, '\n');
    return g_string_free(line, FALSE);
}

int submit_header_parse(const char *line, SubmitHeader *header, gsize *length, GError **error)
{
    g_auto(GStrv) words = g_strsplit(line + strlen(SUBMIT_HEADER_MARK), " ", -1);
    g_autoptr(GPtrArray) prepended = strv_new();
    g_autoptr(GPtrArray) appended = strv_new();
    g_autoptr(GPtrArray) sbatch = strv_new();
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
        else if (value && g_str_has_prefix(*word, "sbatch="))
            strv_add(sbatch, value);
        else if (value && g_str_has_prefix(*word, "file=") && !header->file_name)
            header->file_name = g_steal_pointer(&value);
        else if (value && g_str_has_prefix(*word, "queue=") && !header->queue)
            header->queue = g_steal_pointer(&value);
        else
            return refuse(error, EINVAL, "\"%.80s\" does not belong in a parcel's label", *word);
    }
    header->prepended = strv_end(prepended);
    header->appended = strv_end(appended);
    header->sbatch = strv_end(sbatch);
    *length = number;
    return 0;
}

void submit_header_clear(SubmitHeader *header)
{
    g_free(header->file_name);
    g_strfreev(header->prepended);
    g_strfreev(header->appended);
    g_strfreev(header->sbatch);
    g_free(header->queue);
    *header = (SubmitHeader){0};
}

SubmitSetup submit_header_setup(const SubmitHeader *header, const Origin *origin, guint32 cluster,
                                UserFiles *files)
{
    return (SubmitSetup){
        .cluster = cluster,
        .directory = origin->directory,
        .file_name = header->file_name,
        .environment = (const char *const *)origin->context->environment,
        .prepended = (const char *const *)header->prepended,
        .appended = (const char *const *)header->appended,
        .queue = header->queue,
        .for_pool = header->for_pool,
        .now = g_get_real_time() / G_USEC_PER_SEC,
        .files = user_files_for_submit(files),
        .sbatch = (const char *const *)header->sbatch,
        .user = header->user,
        .site = header->site,
    };
}

void submit_header_append_warnings(GString *out, const char *prefix, const SubmitReader *reader)
{
    g_auto(GStrv) lines = g_strsplit(submit_reader_warnings(reader), "\n", -1);

    for (char **each = lines; *each; each++)
        text_append_line(out, prefix, *each);
}
