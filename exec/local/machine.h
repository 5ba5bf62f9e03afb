/* This machine as an ad. */
#pragma once

#include "exec/local/base_cgroup.h"

Ad *machine_describe(const BaseCgroup *base, const char *state_directory);
