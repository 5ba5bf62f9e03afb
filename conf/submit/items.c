/* queue [count] [variables] [in|from|matching [files|dirs] [slice] list] */
#include "conf/submit/items.h"

#include "conf/refusal.h"
#include "conf/text.h"

#define BLANKS " \t\n"
#define SEPARATORS "," BLANKS
/* Scripts part fields with this when they hold blanks and commas. */
#define UNIT_SEPARATOR "\x1f"

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Source, source_clear)

/* Like after_keyword(), where a list or a slice may follow without a blank. */
static bool take_word(char **cursor, const char *word)
{
    gsize length = strlen(word);
    char *text = *cursor;

    if (g_ascii_strncasecmp(text, word, length) != 0 || !strchr(BLANKS "([", text[length]))
        return false;
    *cursor = text + length + strspn(text + length, BLANKS);
    return true;
}

/* Cuts `text` at its keyword, and returns what follows that. */
static char *take_kind(Items *items, char *text)
{
    static const char *const keywords[] = {
        [ITEMS_IN] = "in", [ITEMS_FROM] = "from", [ITEMS_MATCHING] = "matching"};

    for (char *word = text; *word; word += strspn(word, SEPARATORS)) {
        for (ItemsKind kind = ITEMS_IN; kind <= ITEMS_MATCHING; kind++) {
            char *rest = word;
            if (take_word(&rest, keywords[kind])) {
                items->kind = kind;
                *word = '\0';
                return rest;
            }
        }
        word += strcspn(word, SEPARATORS);
    }
    return NULL;
}

static int add_variables(Items *items, const char *names, GError **error)
{
    g_auto(GStrv) words = g_strsplit_set(names, SEPARATORS, -1);

    for (char **name = words; *name; name++) {
        Macro *macro;

        if (!**name)
            continue;
        int result = macros_declare(&items->reading->macros, *name, items->place, &macro, error);
        if (result < 0)
            return result;
        g_ptr_array_add(items->variables, macro);
    }
    return 0;
}

/* The variables are the names at the end; the count is whatever comes before them. */
static int take_variables(Items *items, char *text, GError **error)
{
    char *names = text + strlen(text);

    for (char *word = names; word > text;) {
        while (word > text && strchr(SEPARATORS, word[-1]))
            word--;
        names = word;
        while (word > text && (g_ascii_isalnum(word[-1]) || strchr("_.", word[-1])))
            word--;
        if (word == names || g_ascii_isdigit(*word) ||
            (word > text && !strchr(SEPARATORS, word[-1])))
            break;
        names = word;
    }
    int result = add_variables(items, names, error);
    *names = '\0';
    return result;
}

static int read_count(Items *items, const char *text, GError **error)
{
    if (*text && macros_evaluate_int(&items->reading->macros, text, &items->count, NULL) < 0)
        return refuse_with_cure(error, EINVAL,
                                "write `queue [COUNT] [NAMES in|from|matching LIST]`, with any "
                                "comment on a line of its own",
                                "\"%.80s\" is not a number of jobs", text);
    if (items->count < 0)
        return refuse(error, EINVAL, "the number of jobs is negative");
    items->count = MIN(items->count, SUBMIT_JOBS_MAX + 1);
    return 0;
}

/* [start:end:step], as in Python. Other brackets belong to a pattern. */
static int take_slice(Items *items, char **cursor, GError **error)
{
    char *text = *cursor;
    gsize length = *text == '[' ? strspn(text + 1, G_CSET_DIGITS ":- ") : 0;
    gint64 *bounds[] = {&items->start, &items->end, &items->step};

    if (!length || text[length + 1] != ']' ||
        (!memchr(text, ':', length + 1) && !strchr(BLANKS "(", text[length + 2])))
        return 0;
    g_autofree char *slice = g_strndup(text + 1, length);
    g_auto(GStrv) parts = g_strsplit(slice, ":", G_N_ELEMENTS(bounds));
    for (guint i = 0; i < G_N_ELEMENTS(bounds) && parts[i]; i++)
        if (*g_strstrip(parts[i]) &&
            !g_ascii_string_to_signed(parts[i], 10, bounds[i] == &items->step ? 1 : G_MININT32,
                                      G_MAXINT32, bounds[i], NULL))
            return refuse(error, EINVAL, "[%.80s] is not [start:end:step] with a step of 1 or more",
                          slice);
    *cursor = text + length + 2 + strspn(text + length + 2, BLANKS);
    return 0;
}

static int add_row(Items *items, const char *row, GError **error)
{
    if (items->is_table && items->variables->len == 0)
        return add_variables(items, row, error);
    if (items->rows->len >= SUBMIT_JOBS_MAX)
        return refuse(error, EFBIG, "the list has more than %d items", SUBMIT_JOBS_MAX);
    g_ptr_array_add(items->rows, g_string_chunk_insert(items->row_text, row));
    return budget_hold(items->reading->files.budget, &items->charged,
                       items->charged + strlen(row) + sizeof row, error);
}

static int add_matches(Items *items, const char *pattern, GError **error)
{
    g_auto(GStrv) paths = NULL;
    int result = reading_glob(items->reading, pattern, &paths, error);

    for (char **path = paths; result == 0 && *path; path++) {
        bool wanted = g_str_has_suffix(*path, "/") ? items->wants_folders : items->wants_files;

        result = reading_count(items->reading, strlen(*path), error);
        if (result == 0 && wanted && g_hash_table_add(items->matched, g_strdup(*path)))
            result = add_row(items, *path, error);
    }
    if (result == 0 && !*paths)
        reading_warn(items->reading, items->place, "nothing matches %s", pattern);
    return result;
}

static int add_text(Items *items, const char *text, GError **error)
{
    if (items->kind == ITEMS_FROM)
        return *text ? add_row(items, text, error) : 0;

    g_auto(GStrv) words = g_strsplit_set(text, SEPARATORS, -1);
    int result = 0;
    for (char **word = words; result == 0 && *word; word++)
        if (**word)
            result = (items->kind == ITEMS_IN ? add_row : add_matches)(items, *word, error);
    return result;
}

/* A file of items has no comments and no continued lines. */
static int add_file(Items *items, char *name, GError **error)
{
    g_auto(Source) file;

    source_init(&file, name, true);
    int result = reading_load(items->reading, name, take_pipe_mark(name), &file, error);
    if (result == 0 && strlen(file.text->str) != file.text->len)
        return refuse_with_cure(error, EINVAL, "save the file as UTF-8",
                                "%.200s has a NUL byte, so it is UTF-16 or not text", name);
    for (char *rest = file.text->str; result == 0 && rest;) {
        g_autofree char *row = text_trimmed(strsep(&rest, "\n"));
        result = add_text(items, row, error);
    }
    return result;
}

static gint64 within(gint64 index, gint64 length)
{
    return index < 0 ? MAX(index + length, 0) : MIN(index, length);
}

static int close_list(Items *items, GError **error)
{
    items->is_open = false;
    items->start = within(items->start, items->rows->len);
    items->end = within(items->end, items->rows->len);
    return items->variables->len > 0 ? 0 : add_variables(items, "Item", error);
}

static int read_list(Items *items, char *list, GError **error)
{
    int result;

    if (*list == '(') {
        char *last = list + strlen(list) - 1;

        items->is_open = *last != ')';
        if (!items->is_open)
            *last = '\0';
        result = add_text(items, g_strstrip(list + 1), error);
    } else if (items->kind == ITEMS_FROM) {
        result = add_file(items, list, error);
    } else {
        result = add_text(items, list, error);
    }
    return result < 0 || items->is_open ? result : close_list(items, error);
}

static void take_options(Items *items, char **list)
{
    if (items->kind == ITEMS_FROM && strpbrk(*list, BLANKS))
        items->is_table = take_word(list, "table");
    if (items->kind != ITEMS_MATCHING || take_word(list, "any"))
        return;
    items->wants_folders = !take_word(list, "files");
    items->wants_files = !take_word(list, "dirs");
}

int items_new(Reading *reading, Place place, const char *arguments, Items **items, GError **error)
{
    g_autofree char *text = NULL;

    *items = g_new(Items, 1);
    **items = (Items){
        .reading = reading,
        .place = place,
        .count = 1,
        .wants_files = true,
        .wants_folders = true,
        .variables = g_ptr_array_new(),
        .rows = g_ptr_array_new(),
        .row_text = g_string_chunk_new(4096),
        .matched = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
        .end = G_MAXINT32,
        .step = 1,
    };
    int result = macros_expand(&reading->macros, arguments, &text, error);
    if (result < 0)
        return result;

    char *list = take_kind(*items, g_strstrip(text));
    if (!list)
        return read_count(*items, text, error);
    take_options(*items, &list);
    result = take_variables(*items, text, error);
    if (result == 0)
        result = read_count(*items, text, error);
    if (result == 0)
        result = take_slice(*items, &list, error);
    return result < 0 ? result : read_list(*items, list, error);
}

void items_free(Items *items)
{
    if (!items)
        return;
    for (guint i = 0; i < items->variables->len; i++)
        ((Macro *)items->variables->pdata[i])->item = NULL;
    items->reading->macros.step = 0;
    items->reading->macros.item_index = 0;
    budget_hold(items->reading->files.budget, &items->charged, 0, NULL);
    g_ptr_array_unref(items->variables);
    g_ptr_array_unref(items->rows);
    g_string_chunk_free(items->row_text);
    g_hash_table_unref(items->matched);
    g_free(items->fields);
    g_free(items);
}

int items_add_line(Items *items, const char *line, GError **error)
{
    return *line == ')' ? close_list(items, error) : add_text(items, line, error);
}

guint64 items_job_count(const Items *items)
{
    gint64 rows = (MAX(items->end - items->start, 0) + items->step - 1) / items->step;

    return (guint64)(items->count * (items->kind == ITEMS_NONE ? 1 : rows));
}

/* The last variable takes the rest of the row. */
static void assign_fields(Items *items, const char *row)
{
    bool by_unit = strstr(row, UNIT_SEPARATOR);

    g_free(items->fields);
    char *field = items->fields = g_strdup(row);
    for (guint i = 0; i < items->variables->len; i++) {
        ((Macro *)items->variables->pdata[i])->item = field;
        if (i + 1 == items->variables->len && !by_unit)
            break;

        char *end = field + strcspn(field, by_unit ? UNIT_SEPARATOR : SEPARATORS);
        field = end + strspn(end, BLANKS);
        field += *field == (by_unit ? *UNIT_SEPARATOR : ',');
        field += strspn(field, BLANKS);
        *end = '\0';
    }
}

void items_select(Items *items, guint64 job)
{
    Macros *macros = &items->reading->macros;

    macros->step = (guint32)(job % (guint64)items->count);
    if (items->kind == ITEMS_NONE || macros->step > 0)
        return;
    macros->item_index = (guint32)(items->start + (gint64)job / items->count * items->step);
    assign_fields(items, items->rows->pdata[macros->item_index]);
}
