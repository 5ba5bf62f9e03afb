/* This machine as an ad. */
#pragma once

#include "exec/local/base_cgroup.h"

Ad *machine_describe(const Home *home, const char *state_directory);
