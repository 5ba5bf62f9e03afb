/* Taking a statement apart, and saying what is wrong with it. */
#include "conf/dag/reading.h"

#define WARNINGS_MAX 20

char *dag_word(char **rest)
{
    char *word = *rest + strspn(*rest, " \t");
    char *closing = *word == '"' ? strchr(word + 1, '"') : NULL;
    char *end = closing ? closing : word + strcspn(word, " \t");

    if (!*word)
        return NULL;
    *rest = *end ? end + 1 : end;
    *end = '\0';
    return closing ? word + 1 : word;
}

bool dag_word_is(const char *word, const char *keyword)
{
    if (!word)
        return false;
    for (; *keyword; word++, keyword++)
        if (g_ascii_toupper(*word) != *keyword && !(*keyword == '-' && *word == '_') &&
            !(*keyword == '_' && *word == '-'))
            return false;
    return !*word;
}

bool dag_take_keyword(char **rest, const char *keyword)
{
    char *start = *rest + strspn(*rest, " \t");
    gsize length = strcspn(start, " \t");
    g_autofree char *word = length == strlen(keyword) ? g_strndup(start, length) : NULL;

    if (!dag_word_is(word, keyword))
        return false;
    *rest = start + length;
    return true;
}

int dag_line_misused(const DagLine *line)
{
    g_autofree char *cure = g_strdup_printf("write %s %s", line->keyword, line->usage);

    return refuse_with_cure(line->error, EINVAL, cure, "cannot make sense of \"%.200s\"",
                            line->statement->text);
}

int dag_line_number(DagLine *line, int least, int *number)
{
    const char *word = dag_word(&line->rest);
    gint64 value;

    if (!word)
        return dag_line_misused(line);
    if (!g_ascii_string_to_signed(word, 10, MAX(least, -G_MAXINT), G_MAXINT, &value, NULL))
        return refuse(line->error, EINVAL, "%s needs a whole number%s, not \"%.100s\"",
                      line->keyword,
                      least < 0 ? ""
                      : least   ? " above 0"
                                : " from 0 up",
                      word);
    *number = (int)value;
    return 0;
}

int dag_line_mention(DagLine *line, guint count)
{
    line->scope->reading->mentions += count;
    if (line->scope->reading->mentions <= DAG_MENTIONS_MAX)
        return dag_reading_charge(line->scope->reading, 0, line->error);
    return refuse(line->error, EFBIG, "a DAG's commands mention nodes at most %d times",
                  DAG_MENTIONS_MAX);
}

void dag_line_warn(const DagLine *line, const char *format, ...)
{
    DagReading *reading = line->scope->reading;
    GString *warnings = reading->plan->warnings;
    va_list values;

    if (++reading->warning_count == WARNINGS_MAX + 1)
        g_string_append(warnings, "there are more warnings than these\n");
    if (reading->warning_count > WARNINGS_MAX)
        return;
    g_string_append_printf(warnings, "%s, line %u: ", line->statement->file, line->statement->line);
    va_start(values, format);
    g_string_append_vprintf(warnings, format, values);
    va_end(values);
    g_string_append_c(warnings, '\n');
}

int dag_reading_charge(DagReading *reading, gsize bytes, GError **error)
{
    reading->memory_bytes += bytes;
    if (reading->memory_bytes <= DAG_MEMORY_MAX)
        return budget_hold(reading->files->budget, &reading->charged, reading->memory_bytes, error);
    return refuse_with_cure(error, EFBIG, "split it with SUBDAG EXTERNAL",
                            "a DAG takes at most %d MiB of memory beside its text",
                            DAG_MEMORY_MAX >> 20);
}

const char *dag_reading_keep(DagReading *reading, const char *text)
{
    char *kept = g_hash_table_lookup(reading->kept, text);

    if (!kept) {
        kept = g_string_chunk_insert(reading->plan->strings, text);
        g_hash_table_add(reading->kept, kept);
        reading->memory_bytes += BYTES_OF_SMALL + strlen(text);
    }
    return kept;
}

const char *dag_line_keep(const DagLine *line, const char *text)
{
    return dag_reading_keep(line->scope->reading, text);
}

const char *dag_line_scoped(const DagLine *line, const char *name)
{
    g_autofree char *scoped = g_strconcat(line->scope->prefix, name, NULL);

    return dag_line_keep(line, scoped);
}

int dag_line_add(DagLine *line, GPtrArray **list, const void *item)
{
    gsize bytes = *list ? BYTES_OF_ITEM : BYTES_OF_LIST;

    if (!*list)
        *list = g_ptr_array_sized_new(1);
    g_ptr_array_add(*list, (void *)item);
    return dag_reading_charge(line->scope->reading, bytes, line->error);
}
