/* Reads and spells sizes. The arithmetic is exact, so 0.5G is 512 MiB and never 513. */
#include "conf/size.h"

#include "conf/refusal.h"
#include "conf/text.h"

#define SIZE_BYTES_MAX ((gint64)1 << 60)
#define FRACTION_SCALE_MAX 1000000000000000
#define SIZE_CURE "write a size such as 2048, 512M, 2G or 1.5GiB"

typedef unsigned __int128 Wide;

static bool starts_like_size(const char *text)
{
    text += *text == '-' || *text == '+';
    return g_ascii_isdigit(text[*text == '.']);
}

/* 0 if it is no unit. */
static gint64 bytes_of_unit(const char *unit)
{
    static const char prefixes[] = "KMGTP";
    const char *prefix = strchr(prefixes, g_ascii_toupper(*unit));

    if (g_ascii_strcasecmp(unit, "B") == 0)
        return 1;
    g_autofree char *rest = g_ascii_strup(unit + 1, -1);
    if (!prefix || !g_strv_contains((const char *[]){"", "B", "I", "IB", NULL}, rest))
        return 0;
    return KIB << (10 * (prefix - prefixes));
}

/* Reads the number as whole + fraction / scale, and returns what follows it. */
static const char *read_decimal(const char *at, Wide *whole, Wide *fraction, Wide *scale)
{
    for (; g_ascii_isdigit(*at); at++)
        *whole = MIN(*whole * 10 + (guint)g_ascii_digit_value(*at), (Wide)SIZE_BYTES_MAX + 1);
    if (*at != '.')
        return at;
    for (at++; g_ascii_isdigit(*at); at++) {
        if (*scale < FRACTION_SCALE_MAX) {
            *fraction = *fraction * 10 + (guint)g_ascii_digit_value(*at);
            *scale *= 10;
        }
    }
    return at;
}

static Wide divide_up(Wide dividend, Wide divisor)
{
    return (dividend + divisor - 1) / divisor;
}

int size_parse(const char *text, gint64 unit_bytes, gint64 *size, GError **error)
{
    g_autofree char *typed = text_trimmed(text);
    Wide whole = 0, fraction = 0, scale = 1;

    if (!starts_like_size(typed))
        return refuse_with_cure(error, EINVAL, SIZE_CURE, "\"%.80s\" is not a size", typed);

    const char *digits = typed + (*typed == '-' || *typed == '+');
    g_autofree char *unit = text_trimmed(read_decimal(digits, &whole, &fraction, &scale));
    Wide factor = (Wide)(*unit ? bytes_of_unit(unit) : unit_bytes);
    if (!factor)
        return refuse_with_cure(error, EINVAL, SIZE_CURE, "\"%.80s\" has no known unit", typed);

    Wide bytes = whole * factor + divide_up(fraction * factor, scale);
    if (*typed == '-' && bytes > 0)
        return refuse_with_cure(error, EINVAL, SIZE_CURE, "\"%.80s\" is negative", typed);
    if (bytes > SIZE_BYTES_MAX)
        return refuse_with_cure(error, EINVAL, SIZE_CURE, "\"%.80s\" is above the limit of 1024P",
                                typed);
    *size = (gint64)divide_up(bytes, (Wide)unit_bytes);
    return 0;
}

static bool is_plain_number(const char *text)
{
    return text[1 + strspn(text + 1, G_CSET_DIGITS ".")] == '\0';
}

int size_parse_expr(const char *text, gint64 unit_bytes, Expr **expr, GError **error)
{
    g_autofree char *typed = text_trimmed(text);
    g_autoptr(GError) size_error = NULL;
    gint64 size = 0;

    if (*typed && !starts_like_size(typed))
        return expr_parse(typed, expr, error);

    int result = size_parse(typed, unit_bytes, &size, &size_error);
    if (result == 0) {
        *expr = expr_new_int(size);
        return 0;
    }
    if (*typed && !is_plain_number(typed) && expr_parse(typed, expr, NULL) == 0)
        return 0;
    g_propagate_error(error, g_steal_pointer(&size_error));
    return result;
}

SizeText size_text(gint64 mib)
{
    const char *unit = "MGTP";
    SizeText spelling;

    for (; mib != 0 && mib % 1024 == 0 && unit[1]; unit++)
        mib /= 1024;
    g_snprintf(spelling.text, sizeof spelling.text, "%" G_GINT64_FORMAT "%c", mib, *unit);
    return spelling;
}
