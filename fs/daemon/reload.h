/* `reload` in the root `ctl`. A thread reads the file, which may be on a server that has stalled.
 */
#pragma once

#include "fs/daemon/options.h"
#include "fs/tree/input.h"

typedef struct Reload Reload;

Reload *reload_new(const Options *options);
void reload_free(Reload *reload);
/* May give INPUT_PARKED. */
int reload_start(Reload *reload, Input *input, GError **error);
