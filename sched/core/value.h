/* The text of attribute files, as jobs and slots share it. Errors start with `name`. */
#pragma once

#include "sched/core/model.h"

/* Trims what was written, and refuses what is too long or, unless allowed, has several lines. */
int value_tidy(const char *name, const char *text, bool several_lines, char **value,
               GError **error);
/* Also refuses a function that does not exist. */
int value_parse_expr(const char *name, const char *text, Expr **expr, GError **error);
int value_check_functions(const char *name, const Expr *expr, GError **error);
/* A number or boolean only if it reads back the same; otherwise a string. */
Expr *value_of_custom(const char *text);
/* A string without its quotes, anything else as it is written; `expr` may be NULL. */
void value_print_plain(const Expr *expr, GString *out);

bool value_is_custom_name(const char *name);
/* `holder` is "a job" or "a slot"; `nearest` may be NULL. */
int value_refuse_name(const char *holder, const char *name, const char *nearest, int code,
                      GError **error);
/* For g_ptr_array_sort(). */
int value_compare_names(gconstpointer a, gconstpointer b);
