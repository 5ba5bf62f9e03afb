/* Trees as HTCondor's schedds: each goes by the name of its host, or by its path. */
#pragma once

#include "fs/clients/cli/client.h"

/* The tree that -name means; with a NULL name, the usual one. */
int tree_named(const char *name, char **tree, GError **error);
/* Its path if it has no slot to ask. */
char *tree_machine(const char *tree);
/* Adds each slot's ad to an array that owns them. */
int tree_slots(const char *tree, GPtrArray *ads, GError **error);
