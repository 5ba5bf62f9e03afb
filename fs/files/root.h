/* The tree with all its files, and the rows that one table takes from another. */
#pragma once

#include "fs/tree/tree.h"

Tree *root_new(const TreeSetup *setup, Sched *sched);
/* After tree_stop(), and after the scheduler is closed. */
void root_free(Tree *tree);

extern const Entry job_entry;
extern const Directory slots_directory;

/* Adds the files of the slot `directory` that read differently since this was last asked. The names
 * are newly allocated. */
void slot_changed_files(Node *directory, GPtrArray *names);
