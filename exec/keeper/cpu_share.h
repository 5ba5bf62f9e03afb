/* Shares CPU time by request. It is set up late, so that a short run costs nothing more. */
#pragma once

#include "exec/keeper/protocol.h"

/* Safe to repeat. Without a cpu controller it does nothing. */
void cpu_share_apply(const Record *record);
void cpu_share_remove(const Record *record);
