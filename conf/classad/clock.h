/* Absolute and relative times, and their text. */
#pragma once

#include "conf/classad/value.h"

#define DAY 86400

/* `error` outside the years 1 to 9999, or for a zone that is a day or more from UTC. */
Value clock_absolute(gint64 seconds, gint64 zone);
/* `error` for what is too long to count in milliseconds. */
Value clock_relative(double seconds);
/* The calendar date of an absolute time, in its own zone. */
struct tm clock_calendar(const Value *time);

/* 2003-01-25T09:00:00-06:00, or 1+02:03:04.500 */
void clock_print(const Value *time, GString *out);
/* Like 1:02:03, with at least `first_digits` before the first colon. */
void clock_print_interval(gint64 span, int first_digits, GString *out);
