/* The recent peaks of one kind of command, and the request that they call for. */
#pragma once

#include <glib.h>
#include <stdbool.h>

#define PEAKS_MAX 64

/* All zeroes is an empty history. */
typedef struct {
    guint32 mib[PEAKS_MAX]; /* oldest first */
    guint32 count;
    guint32 headroom; /* in ten-thousandths; it rises while requests prove too small */
    gint64 request_mib;
} Peaks;

/* Returns whether anything changed. */
bool peaks_add(Peaks *peaks, gint64 peak_mib);

/* A stored format: the headroom and then the peaks, with a blank between them. */
char *peaks_encode(const Peaks *peaks);
bool peaks_decode(const char *text, Peaks *peaks);
