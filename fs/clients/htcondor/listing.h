/* Reads queue.json and history.json back into ads, one at a time. */
#pragma once

#include "conf/classad/classad.h"

/* Take a reference to keep the ad. */
typedef void (*AdVisitor)(Ad *ad, void *data);

int listing_each(const char *tree, const char *file, AdVisitor visit, void *data, GError **error);
