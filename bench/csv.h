/* Reads a trace: CSV with a heading, as a spreadsheet or a script saves it. */
#pragma once

#include <glib.h>

/* `fields` are in the order of the columns that were asked for, and empty where one is missing. */
typedef int (*CsvRow)(char *const *fields, void *data, GError **error);

/* `columns` ends in NULL, and the first `required` of them must be there. Errors name the line. */
int csv_read(const char *path, const char *const *columns, guint required, CsvRow take, void *data,
             GError **error);
/* An empty field gives -1. */
int csv_figure(const char *column, const char *text, double *figure, GError **error);
