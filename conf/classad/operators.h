/* The operators that need all their operands. */
#pragma once

#include "conf/classad/value.h"

Value operate_unary(Operator op, const Value *value);
/* Any binary operator but &&, || and ?:. The result owns nothing. */
Value operate(Operator op, const Value *left, const Value *right);
/* A value as a condition: a boolean, `undefined` or `error`. */
Value condition_of(const Value *value);
