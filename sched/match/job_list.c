#include "sched/match/job_list.h"

#define PAGE_JOBS 128

int job_list_compare(const Job *left, const Job *right)
{
    if (left->priority != right->priority)
        return left->priority > right->priority ? -1 : 1;
    return (left->id > right->id) - (left->id < right->id);
}

static const Job *job_itself(const void *job)
{
    return job;
}

static const Job *last_on(const void *item)
{
    const GPtrArray *page = item;

    return page->pdata[page->len - 1];
}

/* How many of the items come before the job. New jobs mostly go last, so that is tried first. */
static guint count_before(const GPtrArray *items, const Job *(*job_of)(const void *),
                          const Job *job)
{
    guint low = 0;
    guint high = items->len;

    for (guint tried = high - 1; low < high; tried = (low + high) / 2) {
        if (job_list_compare(job_of(items->pdata[tried]), job) < 0)
            low = tried + 1;
        else
            high = tried;
    }
    return low;
}

static void add_page(GPtrArray *pages, guint number, void *const *jobs, guint count)
{
    GPtrArray *page = g_ptr_array_sized_new(count);

    for (guint i = 0; i < count; i++)
        g_ptr_array_add(page, jobs[i]);
    g_ptr_array_insert(pages, (gint)number, page);
}

static void add_to_pages(GPtrArray *pages, Job *job)
{
    guint number = count_before(pages, last_on, job);
    GPtrArray *page = pages->len ? pages->pdata[MIN(number, pages->len - 1)] : NULL;

    if (!page || (number == pages->len && page->len == PAGE_JOBS)) {
        add_page(pages, number, (void *[]){job}, 1);
        return;
    }
    if (page->len == PAGE_JOBS) {
        add_page(pages, number + 1, page->pdata + PAGE_JOBS / 2, PAGE_JOBS / 2);
        g_ptr_array_set_size(page, PAGE_JOBS / 2);
        page = pages->pdata[count_before(pages, last_on, job)];
    }
    g_ptr_array_insert(page, (gint)count_before(page, job_itself, job), job);
}

void job_list_add(JobList *list, Job *job)
{
    Job *later = job;

    if (!list->first || job_list_compare(job, list->first) < 0) {
        later = list->first;
        list->first = job;
    }
    if (later && !list->pages)
        list->pages = g_ptr_array_new_full(1, (GDestroyNotify)g_ptr_array_unref);
    if (later)
        add_to_pages(list->pages, later);
    list->count++;
}

void job_list_remove(JobList *list, const Job *job)
{
    bool is_first = job == list->first;

    if (--list->count == 0) {
        job_list_clear(list);
        return;
    }

    guint number = is_first ? 0 : count_before(list->pages, last_on, job);
    GPtrArray *page = list->pages->pdata[number];
    Job *taken = g_ptr_array_remove_index(page, is_first ? 0 : count_before(page, job_itself, job));
    if (is_first)
        list->first = taken;
    if (page->len == 0)
        g_ptr_array_remove_index(list->pages, number);
    if (list->count == 1)
        g_clear_pointer(&list->pages, g_ptr_array_unref);
}

guint job_list_count_before(const JobList *list, const Job *job)
{
    if (job_list_compare(list->first, job) >= 0)
        return 0;
    if (!list->pages)
        return 1;

    guint number = count_before(list->pages, last_on, job);
    if (number == list->pages->len)
        return list->count;

    guint count = 1 + count_before(list->pages->pdata[number], job_itself, job);
    for (guint i = 0; i < number; i++)
        count += ((GPtrArray *)list->pages->pdata[i])->len;
    return count;
}

void job_list_clear(JobList *list)
{
    g_clear_pointer(&list->pages, g_ptr_array_unref);
    *list = (JobList){0};
}
