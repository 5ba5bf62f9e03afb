/* Testing the type of a value, and converting it. */
#include "conf/classad/functions/function.h"

static Value has_type(const Call *call)
{
    return value_bool(call->args[0].type == (ValueType)call->variant);
}

bool convert_to_real(const Value *value, double *number)
{
    char *end;

    switch (value->type) {
    case VALUE_STRING:
        *number = g_ascii_strtod(value->string, &end);
        return end != value->string;
    case VALUE_ABSTIME:
        *number = (double)value->integer;
        return true;
    case VALUE_RELTIME:
        *number = value->real;
        return true;
    default:
        return value_as_real(value, number);
    }
}

static Value to_real(const Call *call)
{
    double number;

    return convert_to_real(call->args, &number) ? value_real(number) : ERROR_VALUE;
}

static Value to_int(const Call *call)
{
    double number;

    if (call->args[0].type == VALUE_INT)
        return call->args[0];
    return convert_to_real(call->args, &number) ? value_int(integer_of_real(number)) : ERROR_VALUE;
}

static Value to_bool(const Call *call)
{
    const Value *value = call->args;

    if (value->type == VALUE_RELTIME)
        return value_bool(value->real != 0);
    if (value->type != VALUE_STRING)
        return value_is_number(value) ? value_bool(value_is_true(value)) : ERROR_VALUE;
    if (g_ascii_strcasecmp(value->string, "true") == 0)
        return value_bool(true);
    return g_ascii_strcasecmp(value->string, "false") == 0 ? value_bool(false) : UNDEFINED_VALUE;
}

static Value first_argument(const Call *call)
{
    return value_steal(call->args);
}

const Function conversion_functions[] = {
    {"isUndefined", has_type, 1, 1, 0, VALUE_UNDEFINED},
    {"isError", has_type, 1, 1, 0, VALUE_ERROR},
    {"isBoolean", has_type, 1, 1, 0, VALUE_BOOL},
    {"isInteger", has_type, 1, 1, 0, VALUE_INT},
    {"isReal", has_type, 1, 1, 0, VALUE_REAL},
    {"isString", has_type, 1, 1, 0, VALUE_STRING},
    {"isList", has_type, 1, 1, 0, VALUE_LIST},
    {"isClassAd", has_type, 1, 1, 0, VALUE_AD},
    {"isAbsTime", has_type, 1, 1, 0, VALUE_ABSTIME},
    {"isRelTime", has_type, 1, 1, 0, VALUE_RELTIME},
    {"int", to_int, 1, 1, STRICT, 0},
    {"real", to_real, 1, 1, STRICT, 0},
    {"bool", to_bool, 1, 1, STRICT, 0},
    {"string", first_argument, 1, 1, STRICT | AS_TEXT, 0},
    {"debug", first_argument, 1, 1, 0, 0},
    {0},
};
