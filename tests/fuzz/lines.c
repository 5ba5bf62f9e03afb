/* The input goes to each of the parsers of one line or one word. */
#include "conf/arguments.h"
#include "conf/jobid.h"
#include "conf/runline.h"
#include "conf/size.h"
#include "conf/text.h"
#include "fs/common/submit_header.h"
#include "sched/learn/command_key.h"
#include "tests/fuzz/support/fuzz.h"

static void check_run_line(const char *text)
{
    g_auto(RunLine) line = {0}, again = {0};
    g_autoptr(GError) error = NULL;
    int result = run_line_parse(text, &line, &error);

    if (fuzz_refused(result, error) || !line.command)
        return;
    g_assert_cmpstr(line.command, !=, "");
    g_assert_nonnull(strstr(text, line.command));
    g_assert_cmpuint(line.names->len, ==, line.values->len);

    g_autoptr(GString) written = g_string_new(NULL);
    for (guint i = 0; i < line.names->len; i++) {
        g_string_append_printf(written, "%s=", (char *)line.names->pdata[i]);
        text_append_shell_word(written, line.values->pdata[i]);
        g_string_append_c(written, ' ');
    }
    g_string_append_printf(written, "-- %s", line.command);
    g_assert_cmpint(run_line_parse(written->str, &again, NULL), ==, 0);
    g_assert_cmpstr(again.command, ==, line.command);
    g_assert_cmpuint(again.values->len, ==, line.values->len);
    for (guint i = 0; i < line.values->len; i++)
        g_assert_cmpstr(again.values->pdata[i], ==, line.values->pdata[i]);
}

static void check_size(const char *text)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(Expr) expr = NULL;
    gint64 mib, kib, again;
    int result = size_parse(text, MIB, &mib, &error);

    if (!fuzz_refused(result, error)) {
        g_assert_true(mib >= 0 && mib <= (gint64)1 << 40);
        g_assert_cmpint(size_parse(size_text(mib).text, MIB, &again, NULL), ==, 0);
        g_assert_cmpint(again, ==, mib);
        /* A bare number is the same in any unit, and any other size is rounded up. */
        g_assert_cmpint(size_parse(text, KIB, &kib, NULL), ==, 0);
        g_assert_true(kib == mib || (kib + 1023) / 1024 == mib);
    }
    g_clear_error(&error);
    result = size_parse_expr(text, MIB, &expr, &error);
    if (!fuzz_refused(result, error))
        fuzz_check_expr(expr);
}

static void check_joined(char **words)
{
    g_autofree char *joined = arguments_join((const char *const *)words);
    g_auto(GStrv) again = NULL;

    g_assert_cmpint(arguments_split(joined, &again, NULL), ==, 0);
    g_assert_cmpstrv(words, again);
}

static void check_arguments(const char *text)
{
    g_auto(GStrv) words = NULL, any_words = g_strsplit(text, ",", -1);
    g_autoptr(GError) error = NULL;
    int result = arguments_split(text, &words, &error);

    if (!fuzz_refused(result, error))
        check_joined(words);
    check_joined(any_words);
}

static void check_job_id(const char *text)
{
    JobId id;

    if (!job_id_parse(text, &id))
        return;
    g_assert_cmpstr(job_id_text(id).text, ==, text);
    g_assert_true(job_id_cluster(id) >= 1 && job_id_cluster(id) <= JOB_ID_PART_MAX);
    g_assert_true(job_id_proc(id) <= JOB_ID_PART_MAX);
}

static void check_shell_words(const char *text)
{
    g_autoptr(GString) quoted = g_string_new(NULL);
    g_autofree char *again = NULL;

    text_append_shell_word(quoted, text);

    const char *cursor = quoted->str;
    g_autofree char *by_glib = g_shell_unquote(cursor, NULL);
    g_assert_cmpstr(by_glib, ==, text);
    g_assert_cmpint(shell_word_next(&cursor, &again, NULL), ==, 0);
    g_assert_cmpstr(again, ==, text);
    g_assert_cmpstr(cursor, ==, "");

    for (cursor = text;;) {
        g_autoptr(GError) error = NULL;
        g_autofree char *word = NULL;
        const char *before = cursor;
        int result = shell_word_next(&cursor, &word, &error);

        if (fuzz_refused(result, error) || !word)
            return;
        g_assert_true(cursor > before);
    }
}

static void check_text(const char *text)
{
    g_autofree char *safe = text_safe(text), *safe_again = text_safe(safe);
    g_autofree char *trimmed = text_trimmed(text);
    Nearest nearest = {.typed = text};

    g_assert_true(g_utf8_validate(safe, -1, NULL));
    for (const char *at = safe; *at; at = g_utf8_next_char(at))
        g_assert_false(g_unichar_iscntrl(g_utf8_get_char(at)));
    g_assert_cmpstr(safe, ==, safe_again);
    g_assert_nonnull(strstr(text, trimmed));
    g_assert_false(g_ascii_isspace(*trimmed));
    nearest_offer(&nearest, "request_memory");
    g_assert_true(nearest.best || !text_same_name(text, "RequestMemory"));
}

/* Blanks before a command change nothing. */
static void check_command_keys(const char *text)
{
    g_autofree char *indented = g_strconcat(" \t", text, NULL);
    g_auto(CommandKeys) keys, same;

    command_keys_of(text, &keys);
    command_keys_of(indented, &same);
    for (KeyLevel level = 0; level < KEY_LEVELS; level++)
        g_assert_cmpstr(keys.text[level]->str, ==, same.text[level]->str);
}

static void check_label_reads_back(const SubmitHeader *header, gsize length)
{
    g_autofree char *label = submit_header_format(header, length);
    g_auto(SubmitHeader) again = {0};
    gsize length_again;
    char *newline = strchr(label, '\n');

    g_assert_cmpstr(newline, ==, "\n");
    *newline = '\0';
    g_assert_cmpint(submit_header_parse(label, &again, &length_again, NULL), ==, 0);
    g_assert_cmpuint(length, ==, length_again);
    g_assert_cmpstr(header->file_name, ==, again.file_name);
    g_assert_cmpstr(header->queue, ==, again.queue);
    g_assert_cmpstrv(header->prepended, again.prepended);
    g_assert_cmpstrv(header->appended, again.appended);
}

static void check_submit_header(const char *text)
{
    g_autofree char *label = g_strconcat(SUBMIT_HEADER_MARK, text, NULL);
    g_auto(SubmitHeader) header = {0};
    g_autoptr(GError) error = NULL;
    char *lines[] = {label, NULL};
    gsize length;
    int result = submit_header_parse(label, &header, &length, &error);

    if (!fuzz_refused(result, error))
        check_label_reads_back(&header, length);
    check_label_reads_back(&(SubmitHeader){label, lines, lines + 1, NULL}, 1);
}

void fuzz_one(const char *text, gsize length G_GNUC_UNUSED)
{
    check_run_line(text);
    check_size(text);
    check_arguments(text);
    check_job_id(text);
    check_shell_words(text);
    check_text(text);
    check_command_keys(text);
    check_submit_header(text);
}
