#include "fs/view/grid.h"

#include "conf/text.h"

#define PADDED_MAX 48
#define GAP 2

typedef struct {
    guint bytes;
    guint width;
} Cell;

Grid *grid_new(const char *const *headings)
{
    Grid *grid = g_new(Grid, 1);

    *grid = (Grid){.text = g_string_new(NULL), .cells = g_array_new(FALSE, FALSE, sizeof(Cell))};
    grid->columns = g_strv_length((char **)headings);
    while (*headings)
        grid_add(grid, *headings++);
    return grid;
}

void grid_free(Grid *grid)
{
    g_string_free(grid->text, TRUE);
    g_array_unref(grid->cells);
    g_free(grid);
}

void grid_add(Grid *grid, const char *text)
{
    guint *widest = &grid->widths[grid->cells->len % grid->columns];
    gsize start = grid->text->len;
    guint plain = 0;

    text = text && *text ? text : "-";
    while (g_ascii_isprint(text[plain]))
        plain++;
    g_string_append_len(grid->text, text, plain);

    Cell cell = {plain, plain};
    if (text[plain]) {
        text_append_safe(grid->text, text + plain);
        cell = (Cell){(guint)(grid->text->len - start),
                      (guint)g_utf8_strlen(grid->text->str + start, -1)};
    }
    g_array_append_val(grid->cells, cell);
    *widest = MAX(*widest, MIN(cell.width, PADDED_MAX));
}

void grid_flush(Grid *grid, GString *out)
{
    const char *text = grid->text->str;

    for (guint i = 0; i < grid->cells->len; i++) {
        Cell cell = g_array_index(grid->cells, Cell, i);
        gboolean is_last = i % grid->columns == grid->columns - 1;
        gsize padding =
            is_last ? 1 : MAX(grid->widths[i % grid->columns], cell.width) - cell.width + GAP;
        gsize start = out->len;

        g_string_set_size(out, start + cell.bytes + padding);
        memset(mempcpy(out->str + start, text, cell.bytes), is_last ? '\n' : ' ', padding);
        text += cell.bytes;
    }
    g_string_truncate(grid->text, 0);
    g_array_set_size(grid->cells, 0);
}
