/* Where an engine's commands are looked for. */
#pragma once

#include <stdbool.h>

/* The daemon's PATH without the folder of our own Slurm commands, which would hand the jobs back to
 * the tree. The first call looks at each folder, so it is for the time before the loop runs. */
const char *engine_path(void);
/* Whether a folder of that has the program. */
bool engine_path_has(const char *program);
