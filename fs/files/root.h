/* The tree with all its files, and the rows that one table takes from another. */
#pragma once

#include "fs/tree/input.h"
#include "fs/tree/tree.h"

Tree *root_new(const TreeSetup *setup, Sched *sched);
/* After tree_stop(), and after the scheduler is closed. */
void root_free(Tree *tree);

extern const Entry job_entry;
extern const Directory slots_directory;

/* Adds the files of the slot `directory` that read differently since this was last asked. The names
 * are newly allocated. */
void slot_changed_files(Node *directory, GPtrArray *names);

/* orders.c, submit.c and dag.c */
extern const InputOps run_input;
extern const InputOps control_input;
/* Whole lines of the root `ctl`. */
int control_give_orders(Input *input, const Call *call, const char *text, GError **error);
extern const InputOps ad_input;
extern const InputOps submit_input;
extern const InputOps dag_input;

/* dag_files.c */
extern const Directory dag_nodes_directory;
bool dag_is_present(const Call *call);
int dag_show_progress(const Call *call, GString *out, GError **error);
extern const Source dag_graph_source;

/* whole_value.c */
extern const InputOps command_input;
extern const InputOps environment_input;
int command_show(const Call *call, GString *out, GError **error);
int environment_show(const Call *call, GString *out, GError **error);

/* changes.c */
void changes_observe(Tree *tree);
