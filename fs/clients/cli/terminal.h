/* Drawing on a terminal, for the commands that show something live. */
#pragma once

#include <glib.h>

typedef struct {
    guint columns, rows;
} TerminalSize;

/* 80 by 24 if it cannot be told. */
TerminalSize terminal_size(int fd);

/* Appends `text`, made safe, cut to at most `columns` cells. Returns how many it takes. */
guint terminal_append_fitted(GString *out, const char *text, guint columns);

/* `[###---   ]`, with `cells` inside: filled to the share `full`, and dashed on to `reached`. */
void terminal_append_bar(GString *out, guint cells, double full, double reached);

/* How long to rest after a redraw that began at `started_us` on the monotonic clock: `least_us`,
 * or longer if the queue is so large that watching it would load the daemon. */
gint64 terminal_pause_us(gint64 started_us, gint64 least_us);
