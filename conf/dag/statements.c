/* From files to statements: comments, continued lines, inline descriptions and INCLUDE. */
#include "conf/dag/reading.h"
#include "conf/text.h"

/* A statement takes time however short it is. */
#define STATEMENT_BYTES_LEAST 24
/* How often it may be copied while it is carried out. */
#define STATEMENT_COPIES 6

typedef struct {
    DagReading *reading;
    const char *file;
    const char *next;
    guint line;
    gsize borrowed_bytes; /* of the reading's memory, for the present statement */
} Cursor;

static int blame(const DagStatement *statement, int result, GError **error)
{
    if (result >= 0 || !error)
        return result;

    g_autoptr(GError) cause = g_steal_pointer(error);
    return refuse_with_cure(error, -result, refusal_cure(cause), "%s, line %u: %s", statement->file,
                            statement->line, cause->message);
}

static int count_text(const DagScope *scope, gsize bytes, GError **error)
{
    DagReading *reading = scope->reading;

    reading->text_bytes += scope->pass == 0 ? bytes : 0;
    if (reading->text_bytes > DAG_TEXT_MAX)
        return refuse(error, EFBIG, "a DAG's files hold at most %d MiB, at %d bytes or more a line",
                      DAG_TEXT_MAX >> 20, STATEMENT_BYTES_LEAST);
    return 0;
}

static int fetch(const DagScope *scope, const char *path, Cursor *cursor, GError **error)
{
    DagReading *reading = scope->reading;
    char *text = g_hash_table_lookup(reading->texts, path);

    cursor->file = dag_reading_keep(reading, path);
    if (!text) {
        gsize length;
        int result = reading->files->read(
            reading->files->data, path, DAG_TEXT_MAX - reading->text_bytes, &text, &length, error);
        if (result < 0)
            return result;
        g_hash_table_insert(reading->texts, (char *)cursor->file, text);
        if (strlen(text) != length)
            return refuse_with_cure(error, EINVAL, "save it as UTF-8",
                                    "%s holds a NUL byte, so it is not text", path);
    }
    if (scope->pass == 0 && ++reading->file_count > DAG_FILES_MAX)
        return refuse(error, EFBIG, "a DAG reads at most %d files", DAG_FILES_MAX);
    cursor->next = text_after_mark(text);
    return count_text(scope, strlen(text), error);
}

/* Trimmed; NULL at the end, and if there is no memory for it. */
static char *next_line(Cursor *cursor)
{
    gsize length = strcspn(cursor->next, "\r\n");

    if (!*cursor->next)
        return NULL;
    cursor->borrowed_bytes += STATEMENT_COPIES * (length + 1);
    if (dag_reading_charge(cursor->reading, STATEMENT_COPIES * (length + 1), NULL) < 0)
        return NULL;

    g_autofree char *line = g_strndup(cursor->next, length);
    cursor->next += length;
    cursor->next += *cursor->next == '\r';
    cursor->next += *cursor->next == '\n';
    cursor->line++;
    return text_trimmed(line);
}

/* Text pasted from a web page has no-break spaces between its words. */
static void replace_no_break_spaces(GString *text)
{
    bool is_quoted = false;
    gsize kept = 0;

    for (const char *at = text->str; *at; at++) {
        bool is_space = !is_quoted && at[0] == '\xc2' && at[1] == '\xa0';
        is_quoted ^= *at == '"' && (kept == 0 || text->str[kept - 1] != '\\');
        text->str[kept++] = (char)(is_space ? ' ' : *at);
        at += is_space;
    }
    g_string_truncate(text, kept);
}

static char *join_continued(Cursor *cursor, const char *first)
{
    GString *text = g_string_new(first);

    while (text->len > 0 && text->str[text->len - 1] == '\\') {
        g_autofree char *line = next_line(cursor);
        if (line && *line == '#')
            continue;
        g_string_truncate(text, text->len - 1);
        g_string_append(text, line ? line : "");
    }
    if (strchr(text->str, '\xc2'))
        replace_no_break_spaces(text);
    return g_string_free(text, FALSE);
}

/* What ends the inline description that the statement opens, or NULL if it opens none. */
static char *block_closer(const char *text)
{
    static const char *const openers[] = {"JOB",     "NODE",        "FINAL",
                                          "SERVICE", "PROVISIONER", "SUBMIT-DESCRIPTION"};
    g_autofree char *copy = g_strdup(text);
    char *rest = copy;
    const char *keyword = dag_word(&rest);
    const char *third = dag_word(&rest) ? dag_word(&rest) : NULL;

    for (guint i = 0; third && i < G_N_ELEMENTS(openers); i++) {
        if (dag_word_is(keyword, openers[i]) && strcmp(third, "{") == 0)
            return g_strdup("}");
        if (dag_word_is(keyword, openers[i]) && g_str_has_prefix(third, "@="))
            return g_strconcat("@", third + 2, NULL);
    }
    return NULL;
}

/* Words after the closer, such as DIR, belong to the statement. */
static int read_block(Cursor *cursor, DagStatement *statement, const char *closer, GError **error)
{
    g_autoptr(GString) block = g_string_new(NULL);

    for (;;) {
        g_autofree char *line = next_line(cursor);
        if (dag_reading_charge(cursor->reading, 0, error) < 0)
            return -EFBIG;
        if (!line)
            return refuse(error, EINVAL, "no line with %.100s ends this description", closer);
        if (g_str_has_prefix(line, closer) && strchr(" \t", line[strlen(closer)])) {
            g_autofree char *start = statement->text;
            statement->text = g_strconcat(start, line + strlen(closer), NULL);
            statement->block = g_strdup(block->str);
            return 0;
        }
        g_string_append_c(g_string_append(block, line), '\n');
    }
}

static int complete(DagScope *scope, Cursor *cursor, DagStatement *statement, guint depth,
                    GError **error)
{
    g_autofree char *closer = strpbrk(statement->text, "{@") ? block_closer(statement->text) : NULL;
    char *rest = statement->text;

    if (closer)
        return read_block(cursor, statement, closer, error);
    if (!dag_take_keyword(&rest, "INCLUDE"))
        return 0;

    g_autofree char *words = g_strdup(rest);
    rest = words;
    const char *name = dag_word(&rest);
    if (!name || dag_word(&rest))
        return refuse(error, EINVAL, "INCLUDE takes the name of one file");

    g_autofree char *path = g_canonicalize_filename(name, scope->directory);
    return dag_statements_read(scope, path, depth + 1, error);
}

static int take_statement(DagScope *scope, Cursor *cursor, const char *first, guint depth,
                          GError **error)
{
    DagStatement statement = {.file = cursor->file, .line = cursor->line};

    statement.text = join_continued(cursor, first);

    int result = dag_reading_charge(scope->reading, 0, error);
    if (result == 0)
        result =
            count_text(scope, STATEMENT_BYTES_LEAST - strnlen(first, STATEMENT_BYTES_LEAST), error);
    if (result == 0)
        result = complete(scope, cursor, &statement, depth, error);
    if (result == 0)
        result = dag_statement_carry_out(scope, &statement, error);
    g_free(statement.text);
    g_free(statement.block);
    return blame(&statement, result, error);
}

int dag_statements_read(DagScope *scope, const char *path, guint depth, GError **error)
{
    Cursor cursor = {scope->reading, .next = ""};

    if (depth > DAG_DEPTH_MAX)
        return refuse_with_cure(error, EFBIG, "see whether a file includes or splices itself",
                                "files are nested more than %d deep", DAG_DEPTH_MAX);

    int result = fetch(scope, path, &cursor, error);
    while (result == 0 && *cursor.next) {
        DagStatement place = {.file = cursor.file, .line = cursor.line + 1};
        g_autofree char *line = next_line(&cursor);
        if (line && *line && *line != '#')
            result = take_statement(scope, &cursor, line, depth, error);
        if (result == 0)
            result = blame(&place, dag_reading_charge(scope->reading, 0, error), error);
        scope->reading->memory_bytes -= cursor.borrowed_bytes;
        cursor.borrowed_bytes = 0;
    }
    return result;
}
