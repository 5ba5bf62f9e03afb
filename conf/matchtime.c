#include "conf/matchtime.h"

#include "conf/refusal.h"

#define OPENING "$$("
#define REPLACEMENTS_MAX 100
#define EXPANDED_BYTES_MAX 500000

static Value look_up(const char *inside, const Ad *job, const Ad *slot, gint64 now)
{
    g_autoptr(Expr) expr = NULL;

    if (*inside != '[') {
        Value of_slot = ad_eval(slot, inside, job, now);
        return of_slot.type != VALUE_UNDEFINED ? of_slot : ad_eval(job, inside, slot, now);
    }

    g_autofree char *text = g_strndup(inside + 1, strlen(inside) - 2);
    return expr_parse(text, &expr, NULL) == 0 ? expr_eval(expr, job, slot, now) : (Value){0};
}

static int replace(char *inside, const Ad *job, const Ad *slot, gint64 now, GString *out,
                   GError **error)
{
    char *fallback = *inside == '[' ? NULL : strchr(inside, ':');

    if (fallback)
        *fallback++ = '\0';

    g_auto(Value) value = look_up(inside, job, slot, now);
    if (g_ascii_strcasecmp(inside, "DOLLARDOLLAR") == 0)
        g_string_append(out, "$$");
    else if (value.type == VALUE_STRING)
        g_string_append(out, value.string);
    else if (value.type != VALUE_UNDEFINED && value.type != VALUE_ERROR)
        value_print(&value, out);
    else if (fallback)
        g_string_append(out, fallback);
    else
        return refuse(error, EINVAL, "$$(%.100s) has no value on its slot", inside);
    return 0;
}

int match_time_expand(const char *text, const Ad *job, const Ad *slot, gint64 now, GString *out,
                      GError **error)
{
    const char *opening;

    for (int count = 0; (opening = strstr(text, OPENING)); count++) {
        const char *start = opening + strlen(OPENING);
        const char *closing = *start == '[' ? strstr(start, "])") : strchr(start, ')');
        if (!closing)
            break;
        if (count == REPLACEMENTS_MAX || out->len > EXPANDED_BYTES_MAX)
            return refuse(error, EFBIG,
                          "$$(...) is used more than %d times, or gives too much text",
                          REPLACEMENTS_MAX);
        closing += *start == '[';

        g_autofree char *inside = g_strndup(start, (gsize)(closing - start));
        g_string_append_len(out, text, opening - text);
        int result = replace(inside, job, slot, now, out, error);
        if (result < 0)
            return result;
        text = closing + 1;
    }
    g_string_append(out, text);
    return 0;
}
