/* The formats of squeue and sinfo: "%.18i %j" for --format, "jobid:.18,name" for --Format. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* A table ends in a row of zeroes. */
typedef struct {
    char letter;
    const char *name;
    const char *heading;
    int field;          /* the command's own */
    const char *absent; /* shown if there is no value */
} Column;

typedef struct {
    const Column *column; /* NULL if there is only the text */
    int width;            /* 0 for what the value needs */
    bool to_right;
    char *text; /* follows it */
} Cell;

/* Each gives an array of Cell. */
int format_parse_letters(const Column *columns, const char *text, GArray **cells, GError **error);
int format_parse_names(const Column *columns, const char *text, GArray **cells, GError **error);

typedef char *(*CellText)(const void *row, int field);
/* With a NULL row, the headings. */
void format_print(const GArray *cells, CellText text, const void *row);
/* The value made safe, and cut or padded to the width. */
void format_print_cell(const char *value, int width, bool to_right, char cut_mark);
