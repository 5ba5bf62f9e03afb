#include "fs/clients/cli/terminal.h"

#include <math.h>
#include <sys/ioctl.h>

#include "conf/text.h"

#define REST_PER_WORK 10

TerminalSize terminal_size(int fd)
{
    struct winsize size = {0};

    if (ioctl(fd, TIOCGWINSZ, &size) < 0 || size.ws_col == 0 || size.ws_row == 0)
        return (TerminalSize){80, 24};
    return (TerminalSize){size.ws_col, size.ws_row};
}

guint terminal_append_fitted(GString *out, const char *text, guint columns)
{
    g_autofree char *safe = text_safe(text);
    const char *end = safe;
    guint taken = 0;

    for (; *end; end = g_utf8_next_char(end)) {
        gunichar letter = g_utf8_get_char(end);
        guint cells = g_unichar_iszerowidth(letter) ? 0 : g_unichar_iswide(letter) ? 2 : 1;
        if (taken + cells > columns)
            break;
        taken += cells;
    }
    g_string_append_len(out, safe, end - safe);
    return taken;
}

void terminal_append_bar(GString *out, guint cells, double full, double reached)
{
    g_string_append_c(out, '[');
    for (guint i = 0; i < cells; i++)
        g_string_append_c(out, i < round(full * cells)      ? '#'
                               : i < round(reached * cells) ? '-'
                                                            : ' ');
    g_string_append_c(out, ']');
}

gint64 terminal_pause_us(gint64 started_us, gint64 least_us)
{
    gint64 worked_us = g_get_monotonic_time() - started_us;

    return MAX(least_us, worked_us * REST_PER_WORK);
}
