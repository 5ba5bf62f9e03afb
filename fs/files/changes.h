/* Turns the scheduler's commits into changes of the tree, for inotify, poll() and parked requests.
 * A job or slot that the kernel does not hold costs a few table lookups. */
#pragma once

#include "fs/tree/entry.h"

void changes_observe(Tree *tree);
