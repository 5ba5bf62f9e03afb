/* The task numbers of a sweep, as Slurm writes them: 1-500%4, or 1,3,7-15:4. */
#pragma once

#include <glib.h>

#define ARRAY_TASKS_MAX 1000000

typedef struct {
    GArray *tasks;       /* guint32: ascending, and each once */
    guint32 max_running; /* the number after %, or 0 */
} Array;

int array_parse(const char *text, Array *array, GError **error);
void array_clear(Array *array);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Array, array_clear)
