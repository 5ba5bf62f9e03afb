/* Values as -autoformat and -format print them. Control characters are always escaped. */
#pragma once

#include "conf/classad/classad.h"

/* A string is quoted only if `quoted`. */
void format_value(const Value *value, bool quoted, GString *out);

/* A printf format with at most one conversion, and C's backslash escapes. */
typedef struct Format Format;

int format_parse(const char *text, Format **format, GError **error);
void format_free(Format *format);
/* `source` is the expression behind the value. A value that the conversion cannot take prints
 * only blanks to its width, without the text around it. */
void format_apply(const Format *format, const Value *value, const Expr *source, GString *out);
