/* A job's ConcurrencyLimits: names, each with an amount if that is not 1, as in "db, licence:2". */
#pragma once

#include <glib.h>
#include <stdbool.h>

#define CONCURRENCY_LIMITS_MAX 32

typedef struct {
    char name[64]; /* in lower case */
    double amount;
} ConcurrencyLimit;

/* Fills `limits` and gives their number. The amounts of a name that is repeated are added up. */
int concurrency_parse(const char *text, ConcurrencyLimit limits[CONCURRENCY_LIMITS_MAX],
                      GError **error);
bool concurrency_is_name(const char *name);
