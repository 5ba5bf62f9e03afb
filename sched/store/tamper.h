/* Notices a store that is deleted, replaced or cut short while it is open, which SQLite does not:
 * it would go on writing to files that nobody can find again. Private to store/. */
#pragma once

#include <glib.h>

typedef struct TamperCheck TamperCheck;

/* `claim` is one more file that must stay, or NULL. Gives NULL, with errno set, if it fails. */
TamperCheck *tamper_new(const char *path, const char *claim);
/* Only once SQLite has closed the store: closing any descriptor of a file drops its locks. */
void tamper_free(TamperCheck *tamper);

/* Fails if the files are not the ones that were opened, or if the log is below `log_bytes`. */
int tamper_check(TamperCheck *tamper, gint64 log_bytes, GError **error);

/* Around each checkpoint, on any thread. Nothing else should change the database file. */
void tamper_pause(TamperCheck *tamper);
void tamper_resume(TamperCheck *tamper);
