/* One screen of `jobfs top`. */
#pragma once

#include "fs/clients/cli/terminal.h"

/* A size of G_MAXUINT leaves that direction unbounded. */
int frame_print(const char *tree, TerminalSize size, GString *out, GError **error);
