#include "conf/decimal.h"

char *decimal_write(char *out, guint64 number)
{
    char *end = out + 1;

    for (guint64 rest = number / 10; rest > 0; rest /= 10)
        end++;
    for (char *at = end; at > out; number /= 10)
        *--at = (char)('0' + number % 10);
    return end;
}

void decimal_append(GString *out, gint64 number)
{
    char digits[DECIMAL_DIGITS_MAX];
    const char *end = decimal_write(digits, number < 0 ? -(guint64)number : (guint64)number);

    if (number < 0)
        g_string_append_c(out, '-');
    g_string_append_len(out, digits, end - digits);
}
