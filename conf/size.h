/* Sizes as people write them: 2048, 2G, "2 GB", 1.5GiB, 512m. Every unit is a power of 1024. */
#pragma once

#include <glib.h>

#include "conf/classad/classad.h"

#define KIB ((gint64)1024)
#define MIB (KIB * 1024)

/* Gives the size in units of `unit_bytes`, rounded up; a bare number is in that unit already.
 * Refuses a negative size, an unknown unit, and one above 2^60 bytes. */
int size_parse(const char *text, gint64 unit_bytes, gint64 *size, GError **error);

/* A size, which becomes an integer literal, or else an expression. Text that starts like a size
 * and is no expression gets the size's error. */
int size_parse_expr(const char *text, gint64 unit_bytes, Expr **expr, GError **error);

typedef struct {
    char text[32];
} SizeText;

/* The shortest exact spelling of a size in MiB, to type back: 300M, 2G. */
SizeText size_text(gint64 mib);
