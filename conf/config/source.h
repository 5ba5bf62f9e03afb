/* The text of a configuration file, made fit for libconfig. */
#pragma once

#include <glib.h>

/* Keeps every line's number. On failure `*line` is the line at fault. */
int config_source_prepare(const char *text, GString *out, guint *line, GError **error);
