/* The streams that act line by line: `run`, the root `ctl`, and a job's `ad`. */
#pragma once

#include "fs/tree/input.h"

extern const InputOps run_input;
extern const InputOps control_input;
extern const InputOps ad_input;
