/* The daemon's own state: `status` for people and scripts, `metrics` for Prometheus. */
#pragma once

#include "fs/tree/entry.h"

int status_show(const Call *call, GString *out, GError **error);
int metrics_show(const Call *call, GString *out, GError **error);
