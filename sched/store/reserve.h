/* Room that is set aside on the store's disk, so that jobs can be stopped and dropped when the disk
 * is full. It is a file, which is given up a slice at a time, since whatever filled the disk takes
 * what a commit leaves. Private to store/. */
#pragma once

#include <stdbool.h>

/* False if there is nothing left to give. */
bool reserve_spend(const char *path);
/* False if the disk has no room for all of it. */
bool reserve_refill(const char *path);
/* Whether the disk is full, as far as it tells: a quota shows only when a write fails. */
bool reserve_is_all_that_is_left(const char *path);
