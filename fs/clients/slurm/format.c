#include "fs/clients/slurm/format.h"

#include <stdio.h>

#include "conf/refusal.h"
#include "conf/text.h"

#define NAMED_WIDTH 20
#define WIDTH_MAX 10000

static void cell_clear(void *cell)
{
    g_free(((Cell *)cell)->text);
}

static GArray *cells_new(void)
{
    GArray *cells = g_array_new(FALSE, FALSE, sizeof(Cell));

    g_array_set_clear_func(cells, cell_clear);
    return cells;
}

/* [.][WIDTH] */
static const char *read_width(const char *at, Cell *cell)
{
    cell->to_right = *at == '.';
    at += cell->to_right;
    if (g_ascii_isdigit(*at))
        cell->width = (int)MIN(g_ascii_strtoull(at, NULL, 10), WIDTH_MAX);
    return at + strspn(at, G_CSET_DIGITS);
}

/* What %all stands for. */
static char *every_letter(const Column *columns)
{
    GString *text = g_string_new(NULL);

    for (const char *letter = G_CSET_a_2_z G_CSET_A_2_Z; *letter; letter++)
        for (const Column *column = columns; column->name; column++)
            if (column->letter == *letter)
                g_string_append_printf(text, text->len ? "|%%%c" : "%%%c", *letter);
    return g_string_free(text, FALSE);
}

int format_parse_letters(const Column *columns, const char *text, GArray **cells, GError **error)
{
    g_autofree char *all = strcmp(text, "%all") == 0 ? every_letter(columns) : NULL;
    g_auto(GStrv) parts = g_strsplit(all ?: text, "%", -1);

    *cells = cells_new();
    for (char **part = parts; *part; part++) {
        Cell cell = {0};
        const char *at = *part;

        if (part > parts && *at) {
            at = read_width(at + (*at == '-'), &cell);
            for (cell.column = columns; cell.column->name && (!*at || cell.column->letter != *at);)
                cell.column++;
            if (!cell.column->name)
                return refuse(error, EINVAL, "Invalid or unsupported format: %%%s", *part);
            at++;
        }
        cell.text = g_strdup(at);
        g_array_append_val(*cells, cell);
    }
    return 0;
}

int format_parse_names(const Column *columns, const char *text, GArray **cells, GError **error)
{
    g_auto(GStrv) items = g_strsplit(text, ",", -1);

    *cells = cells_new();
    for (char **item = items; *item; item++) {
        g_auto(GStrv) parts = g_strsplit(*item, ":", 2);
        Cell cell = {columns, *parts && parts[1] ? 0 : NAMED_WIDTH, false, NULL};

        if (!*parts)
            continue;
        while (cell.column->name && g_ascii_strcasecmp(cell.column->name, *parts) != 0)
            cell.column++;
        if (!cell.column->name)
            return refuse(error, EINVAL, "Invalid or unsupported format: %s", *parts);
        cell.text = g_strdup(parts[1] ? read_width(parts[1], &cell) : "");
        g_array_append_val(*cells, cell);
    }
    return 0;
}

void format_print_cell(const char *value, int width, bool to_right, char cut_mark)
{
    g_autofree char *safe = text_safe(value);
    int padding = width - (int)g_utf8_strlen(safe, -1);

    if (width > 0 && padding < 0) {
        char *end = g_utf8_offset_to_pointer(safe, width - (cut_mark != '\0'));
        end[0] = cut_mark;
        end[1] = '\0';
    }
    padding = MAX(padding, 0);
    printf("%*s%s%*s", to_right ? padding : 0, "", safe, to_right ? 0 : padding, "");
}

void format_print(const GArray *cells, CellText text, const void *row)
{
    for (guint i = 0; i < cells->len; i++) {
        const Cell *cell = &g_array_index(cells, Cell, i);
        g_autofree char *value = cell->column && row ? text(row, cell->column->field) : NULL;

        if (cell->column)
            format_print_cell(row ? value ?: cell->column->absent : cell->column->heading,
                              cell->width, cell->to_right, '\0');
        fputs(cell->text, stdout);
    }
    putchar('\n');
}
