/* The root's `submit` file. */
#pragma once

#include "fs/tree/input.h"

extern const InputOps submit_input;
