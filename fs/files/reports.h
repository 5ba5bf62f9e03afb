/* reports/PERIOD/ */
#pragma once

#include "fs/tree/entry.h"

extern const Directory reports_directory;
