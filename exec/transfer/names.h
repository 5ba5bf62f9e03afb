/* What the entries of a job's transfer lists mean. Nothing here touches a file. */
#pragma once

#include <glib.h>
#include <stdbool.h>

bool transfer_stays_below(const char *entry);
/* "./a//b/" is "a/b". */
char *transfer_tidied(const char *name);
/* What an entry is called once it has arrived. Empty if only its contents are to go. */
char *transfer_arrival_name(const char *entry, const char *path, bool preserves_paths);
GPtrArray *transfer_split_list(const char *list);
/* Reads one `FROM = TO;` of TransferOutputRemaps. Either may be empty. */
void transfer_take_remap(const char **text, char **from, char **to);
