/* The rows that one table of the tree takes from another. */
#pragma once

#include "fs/tree/entry.h"

extern const Entry root_entry;
extern const Entry job_entry;
extern const Directory slots_directory;

/* Adds the files of the slot `directory` that read differently since this was last asked. The names
 * are newly allocated. */
void slot_changed_files(Node *directory, GPtrArray *names);
