/* HTCondor's `Arguments` attribute: words part at blanks, single quotes group, and '' inside
 * them is one quote. */
#pragma once

#include <glib.h>

int arguments_split(const char *text, char ***words, GError **error);
char *arguments_join(const char *const *words);
