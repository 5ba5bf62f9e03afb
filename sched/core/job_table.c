/* A tree of pages, where a tree of jobs would cost three times the memory and a cache miss at each
 * level. A page knows its states and its owner, so that a filtered walk skips it whole. */
#include "sched/core/job_table.h"

#define PAGE_JOBS 256

typedef struct {
    JobId id;
    Job *job;
} Entry;

typedef struct Page {
    JobId floor; /* it has the ids from here up to the next page's floor */
    struct Page *next;
    const Owner *owner; /* NULL if it has had several */
    guint listed[ANY_STATE + 1];
    GArray *entries;
} Page;

struct JobTable {
    GTree *pages;
    Page *recent;
    guint listed[ANY_STATE + 1];
};

static Entry *entry_at(const Page *page, guint place)
{
    return &g_array_index(page->entries, Entry, place);
}

static Page *page_add(JobTable *table, Page *before, JobId floor)
{
    Page *page = g_new0(Page, 1);

    page->floor = floor;
    page->entries = g_array_sized_new(FALSE, FALSE, sizeof(Entry), PAGE_JOBS);
    if (before) {
        page->next = before->next;
        before->next = page;
    }
    g_tree_insert(table->pages, &page->floor, page);
    return page;
}

static void page_free(gpointer page)
{
    g_array_unref(((Page *)page)->entries);
    g_free(page);
}

static int compare_floors(gconstpointer a, gconstpointer b, gpointer data G_GNUC_UNUSED)
{
    return job_id_compare(a, b);
}

JobTable *job_table_new(void)
{
    JobTable *table = g_new0(JobTable, 1);

    table->pages = g_tree_new_full(compare_floors, NULL, NULL, page_free);
    table->recent = page_add(table, NULL, JOB_ID_NONE);
    return table;
}

static bool page_covers(const Page *page, JobId id)
{
    return page->floor <= id && (!page->next || id < page->next->floor);
}

/* A page's key is its first member. */
static int seek_page(gconstpointer page, gconstpointer id)
{
    JobId wanted = *(const JobId *)id;

    return page_covers(page, wanted) ? 0 : wanted < ((const Page *)page)->floor ? -1 : 1;
}

static Page *page_of(JobTable *table, JobId id)
{
    if (!page_covers(table->recent, id))
        table->recent = g_tree_search(table->pages, seek_page, &id);
    return table->recent;
}

void job_table_free(JobTable *table, GDestroyNotify free_job)
{
    for (const Page *page = page_of(table, JOB_ID_NONE); page; page = page->next)
        for (guint i = 0; i < page->entries->len; i++)
            free_job(entry_at(page, i)->job);
    g_tree_destroy(table->pages);
    g_free(table);
}

static guint place_above(const Page *page, JobId id)
{
    guint low = 0;
    guint high = page->entries->len;

    while (low < high) {
        guint middle = (low + high) / 2;
        if (entry_at(page, middle)->id > id)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

static void count(guint *listed, JobState state, int step)
{
    listed[state] += (guint)step;
    listed[ANY_STATE] += (guint)step;
}

/* Moves the entries from `place` on to a new page, which starts at `floor`. */
static void split(JobTable *table, Page *page, guint place, JobId floor)
{
    Page *later = page_add(table, page, floor);

    later->owner = page->owner;
    for (guint i = place; i < page->entries->len; i++) {
        const Entry *entry = entry_at(page, i);
        g_array_append_vals(later->entries, entry, 1);
        if (entry->job->indexed_listed) {
            count(page->listed, entry->job->indexed_state, -1);
            count(later->listed, entry->job->indexed_state, 1);
        }
    }
    g_array_set_size(page->entries, place);
}

void job_table_add(JobTable *table, Job *job)
{
    Page *page = page_of(table, job->id);

    /* Ids mostly come in order, so splitting where the job goes leaves full pages behind. */
    if (page->entries->len == PAGE_JOBS) {
        guint place = MAX(place_above(page, job->id), PAGE_JOBS / 2);
        split(table, page, place, place == PAGE_JOBS ? job->id : entry_at(page, place)->id);
        page = page_of(table, job->id);
    }
    page->owner = page->entries->len == 0 || page->owner == job->owner ? job->owner : NULL;
    g_array_insert_vals(page->entries, place_above(page, job->id), &(Entry){job->id, job}, 1);
}

void job_table_remove(JobTable *table, const Job *job)
{
    Page *page = page_of(table, job->id);

    g_array_remove_index(page->entries, place_above(page, job->id) - 1);
    if (page->entries->len == 0 && page->floor != JOB_ID_NONE) {
        page_of(table, page->floor - 1)->next = page->next;
        g_tree_remove(table->pages, &page->floor);
    }
}

void job_table_count(JobTable *table, const Job *job, JobState state, int step)
{
    count(page_of(table, job->id)->listed, state, step);
    count(table->listed, state, step);
}

Job *job_table_find(JobTable *table, JobId id)
{
    const Page *page = page_of(table, id);
    guint place = place_above(page, id);

    return place > 0 && entry_at(page, place - 1)->id == id ? entry_at(page, place - 1)->job : NULL;
}

Job *job_table_next(JobTable *table, JobId after)
{
    const Page *page = page_of(table, after);
    guint place = place_above(page, after);

    if (place < page->entries->len)
        return entry_at(page, place)->job;
    return page->next ? entry_at(page->next, 0)->job : NULL;
}

static bool page_may_have(const Page *page, JobState state, uid_t owner)
{
    return page->listed[state] > 0 &&
           (owner == ANY_OWNER || !page->owner || page->owner->uid == owner);
}

Job *job_table_next_listed(JobTable *table, JobId after, JobState state, uid_t owner)
{
    Page *page = table->listed[state] > 0 ? page_of(table, after) : NULL;

    for (; page; page = page->next) {
        if (!page_may_have(page, state, owner))
            continue;
        for (guint place = place_above(page, after); place < page->entries->len; place++) {
            Job *job = entry_at(page, place)->job;
            if (job->indexed_listed && (state == ANY_STATE || job->indexed_state == state) &&
                (owner == ANY_OWNER || job->owner->uid == owner)) {
                table->recent = page;
                return job;
            }
        }
    }
    return NULL;
}

guint job_table_listed(const JobTable *table, JobState state)
{
    return table->listed[state];
}
