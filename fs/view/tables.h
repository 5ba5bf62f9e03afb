/* `queue`, `history` and their JSON forms. They are made a slice at a time, as they are read. */
#pragma once

#include "fs/tree/entry.h"

extern const Source queue_table;
extern const Source queue_json;
extern const Source history_table;
extern const Source history_json;
extern const Source activity_table;
extern const Source activity_json;
