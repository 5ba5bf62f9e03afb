/* The notifier's own process, which acts each notice out. */
#pragma once

#include <glib.h>

/* What is mounted there, or 0. This sends the daemon no request, so the daemon may ask it too. */
guint64 actor_device_at(const char *path);
