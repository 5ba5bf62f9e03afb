/* A job's `command` and `env`: streams in which all that one open has written is one value. */
#pragma once

#include "fs/tree/input.h"

extern const InputOps command_input;
extern const InputOps environment_input;

int command_show(const Call *call, GString *out, GError **error);
int environment_show(const Call *call, GString *out, GError **error);
