/* Editors' temporary files in the directory of a job or slot. They are kept in memory and mean
 * nothing until one is renamed onto a real file. */
#pragma once

#include "fs/tree/node.h"

bool tempfile_is_name(const char *name);

int tempfile_add(const Call *directory, const char *name, Node **node, GError **error);
/* A reference, or NULL. */
Node *tempfile_find(Node *directory, const char *name);
void tempfile_list(const Node *directory, GPtrArray *names);
void tempfile_discard(Node *node);
/* Removes those of one directory, or all if it is NULL. */
void tempfile_clear(Tree *tree, const Node *directory);

/* NULL for any other node. */
const GString *tempfile_text(const Node *node);
int tempfile_write(Node *node, const char *text, size_t size, off_t offset, GError **error);
/* Whether the call is on a temporary file that another user made. */
bool tempfile_is_anothers(const Call *call);
int tempfile_resize(Node *node, off_t size, GError **error);
