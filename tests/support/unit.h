/* What the unit tests share. Each file of tests/unit defines unit_tests() and gets its main(). */
#pragma once

#include <check.h>

void unit_tests(TCase *tests);
