/* Calls that newer GLib and glibc have, and those of Debian 11 lack. */
#pragma once

#include <glib.h>

/* A copy, for g_free(). NULL if there is nothing to copy. */
void *memory_dup(const void *memory, size_t size);

/* Replaces every `old`, which is not empty. */
void string_replace(GString *text, const char *old, const char *replacement);

/* Building a list of strings. They are copied in, and strv_end() takes them out. */
GPtrArray *strv_new(void);
void strv_add(GPtrArray *list, const char *word);
void strv_add_all(GPtrArray *list, const char *const *words);
#define strv_add_many(list, ...) strv_add_all(list, (const char *[]){__VA_ARGS__, NULL})
char **strv_end(GPtrArray *list);

/* Closes every descriptor from `first` on. Safe between fork() and exec(). */
void close_from(int first);

/* Such as "TERM". NULL for a number that has no name. */
const char *signal_abbreviation(int signal);
