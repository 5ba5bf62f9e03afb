/* What the fuzz targets share. A target aborts when a property fails. */
#pragma once

#include <glib.h>
#include <stdbool.h>

#include "conf/classad/classad.h"

#define FUZZ_NOW 1700000000

/* Each target defines this. A NUL follows the `length` bytes, which may hold NULs too. */
void fuzz_one(const char *text, gsize length);

/* Asserts the error convention: an error, with a cause and the same code, just if `result` is
 * negative. Returns whether it is. */
bool fuzz_refused(int result, const GError *error);

/* These assert that what is printed is one line, and parses back equal. */
void fuzz_check_expr(const Expr *expr);
void fuzz_check_ad(const Ad *ad);
