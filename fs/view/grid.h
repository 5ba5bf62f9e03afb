/* A text table that is printed a slice at a time. Columns only ever widen from slice to slice. */
#pragma once

#include <glib.h>

#define GRID_COLUMNS_MAX 16

typedef struct {
    GString *text; /* of the slice's cells, row by row */
    GArray *cells;
    guint columns;
    guint widths[GRID_COLUMNS_MAX];
} Grid;

/* The headings end in NULL, and are its first row. */
Grid *grid_new(const char *const *headings);
void grid_free(Grid *grid);

/* Makes the text safe. NULL and "" show as a dash. */
void grid_add(Grid *grid, const char *text);
/* Prints the cells that have been added, and forgets them. */
void grid_flush(Grid *grid, GString *out);
