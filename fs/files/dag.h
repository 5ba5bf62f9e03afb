/* The root's `dag` file, and the files that only a DAG's directory has. */
#pragma once

#include "fs/tree/input.h"

extern const InputOps dag_input;

extern const Directory dag_nodes_directory;
bool dag_is_present(const Call *call);
int dag_show_progress(const Call *call, GString *out, GError **error);
extern const Source dag_graph_source;
