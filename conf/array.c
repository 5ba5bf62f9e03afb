#include "conf/array.h"

#include <stdbool.h>

#include "conf/refusal.h"
#include "conf/text.h"

#define CURE "write numbers and ranges, as in 1-500, 1,3,7-15:4, or 1-500%4 for four at a time"

static bool take_number(const char **at, guint32 *number)
{
    size_t digits = strspn(*at, G_CSET_DIGITS);
    guint64 value = g_ascii_strtoull(*at, NULL, 10);

    *at += digits;
    *number = (guint32)value;
    return digits > 0 && value <= G_MAXINT32;
}

static bool take(const char **at, char mark)
{
    bool is_there = **at == mark;

    *at += is_there;
    return is_there;
}

/* Gives what is wrong with it, or NULL. */
static const char *take_range(const char **at, GArray *tasks)
{
    guint32 first, last, step = 1;

    *at = text_after_blanks(*at);
    if (!take_number(at, &first))
        return "lacks a task number from 0 to 2147483647";
    last = first;
    if (take(at, '-') && (!take_number(at, &last) || (take(at, ':') && !take_number(at, &step))))
        return "has a range without an end or a step";
    if (last < first || step == 0)
        return "has a range that does not go upwards";
    if ((last - first) / step >= ARRAY_TASKS_MAX - tasks->len)
        return "has more than " G_STRINGIFY(ARRAY_TASKS_MAX) " tasks";
    for (guint32 task = first; task <= last; task += step)
        g_array_append_val(tasks, task);
    return NULL;
}

static int compare_tasks(gconstpointer a, gconstpointer b)
{
    return (int)*(const guint32 *)a - (int)*(const guint32 *)b;
}

static void sort_uniquely(GArray *tasks)
{
    guint32 *task = (void *)tasks->data;
    guint kept = 1;

    g_array_sort(tasks, compare_tasks);
    for (guint i = 1; i < tasks->len; i++)
        if (task[i] != task[kept - 1])
            task[kept++] = task[i];
    g_array_set_size(tasks, kept);
}

int array_parse(const char *text, Array *array, GError **error)
{
    const char *at = text, *problem;

    *array = (Array){.tasks = g_array_new(FALSE, FALSE, sizeof(guint32))};
    do
        problem = take_range(&at, array->tasks);
    while (!problem && take(&at, ','));
    if (!problem && take(&at, '%') && !take_number(&at, &array->max_running))
        problem = "lacks a number after %";
    if (!problem && *text_after_blanks(at))
        problem = "is no list of task numbers";
    if (problem) {
        array_clear(array);
        return refuse_with_cure(error, EINVAL, CURE, "the array \"%.100s\" %s", text, problem);
    }
    sort_uniquely(array->tasks);
    return 0;
}

void array_clear(Array *array)
{
    g_clear_pointer(&array->tasks, g_array_unref);
}
