/* This machine as an ad. */
#pragma once

#include "exec/local/home.h"

Ad *machine_describe(const Home *home, const char *state_directory);
