/* batches/, and the directory of one batch. */
#pragma once

#include "fs/tree/entry.h"

extern const Directory batches_directory;
/* Whether the file in that directory reads differently since this was last asked. */
bool batch_max_running_is_news(Node *directory);
