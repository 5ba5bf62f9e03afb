/* machine/, concurrency/ and `limits`: what administrators set for the whole queue. */
#pragma once

#include "fs/tree/entry.h"

extern const Directory machine_directory;
extern const Directory concurrency_directory;
int limits_show(const Call *call, GString *out, GError **error);
