/* A line of the `run` file: leading Attribute=value words, then a shell command. Or Argv=WORDS,
 * for a program that gets exactly those, and then only attributes. */
#pragma once

#include <glib.h>

typedef struct {
    GPtrArray *names;  /* as typed, a leading + included */
    GPtrArray *values; /* without their shell quotes */
    char *command;     /* both are NULL for a blank or # line */
    char **argv;
} RunLine;

/* Attributes without a command are refused. */
int run_line_parse(const char *text, RunLine *line, GError **error);
void run_line_clear(RunLine *line);
/* With its newline. Each assignment is NAME=VALUE, with a value of one line. */
int run_line_format(const char *const *argv, const char *const *assignments, GString *out,
                    GError **error);

/* Reads the word at `*cursor` with shell quoting but no expansion, and moves past it and the
 * blanks after it. `*word` is NULL at the end of the text. */
int shell_word_next(const char **cursor, char **word, GError **error);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(RunLine, run_line_clear)
