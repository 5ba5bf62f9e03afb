/* Whole numbers as text. printf() takes ten times as long, and a queue prints millions. */
#pragma once

#include <glib.h>

#define DECIMAL_DIGITS_MAX 20

/* Writes no NUL, and gives the end. */
char *decimal_write(char *out, guint64 number);
void decimal_append(GString *out, gint64 number);
