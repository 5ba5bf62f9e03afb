/* A tree of pages, where a tree of jobs would cost three times the memory and a cache miss at each
 * level. A page knows its states and its owner, so that a filtered walk skips it whole. */
#include "sched/core/job_table.h"

#define PAGE_JOBS 256

typedef struct {
    JobId id;
    Job *job;
} Line;

typedef struct Page {
    JobId floor; /* it has the ids from here up to the next page's floor */
    struct Page *next;
    const Owner *owner; /* NULL if it has had several */
    guint listed[ANY_STATE + 1];
    GArray *lines;
} Page;

struct Roll {
    GTree *pages;
    Page *recent;
    guint listed[ANY_STATE + 1];
};

static Line *line_at(const Page *page, guint place)
{
    return &g_array_index(page->lines, Line, place);
}

static Page *page_add(Roll *roll, Page *before, JobId floor)
{
    Page *page = g_new0(Page, 1);

    page->floor = floor;
    page->lines = g_array_sized_new(FALSE, FALSE, sizeof(Line), PAGE_JOBS);
    if (before) {
        page->next = before->next;
        before->next = page;
    }
    g_tree_insert(roll->pages, &page->floor, page);
    return page;
}

static void page_free(gpointer page)
{
    g_array_unref(((Page *)page)->lines);
    g_free(page);
}

static int compare_floors(gconstpointer a, gconstpointer b, gpointer data G_GNUC_UNUSED)
{
    return job_id_compare(a, b);
}

Roll *roll_new(void)
{
    Roll *roll = g_new0(Roll, 1);

    roll->pages = g_tree_new_full(compare_floors, NULL, NULL, page_free);
    roll->recent = page_add(roll, NULL, JOB_ID_NONE);
    return roll;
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

static Page *page_of(Roll *roll, JobId id)
{
    if (!page_covers(roll->recent, id))
        roll->recent = g_tree_search(roll->pages, seek_page, &id);
    return roll->recent;
}

void roll_free(Roll *roll, GDestroyNotify free_job)
{
    for (const Page *page = page_of(roll, JOB_ID_NONE); page; page = page->next)
        for (guint i = 0; i < page->lines->len; i++)
            free_job(line_at(page, i)->job);
    g_tree_destroy(roll->pages);
    g_free(roll);
}

static guint place_above(const Page *page, JobId id)
{
    guint low = 0;
    guint high = page->lines->len;

    while (low < high) {
        guint middle = (low + high) / 2;
        if (line_at(page, middle)->id > id)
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

/* Moves the lines from `place` on to a new page, which starts at `floor`. */
static void split(Roll *roll, Page *page, guint place, JobId floor)
{
    Page *later = page_add(roll, page, floor);

    later->owner = page->owner;
    for (guint i = place; i < page->lines->len; i++) {
        const Line *line = line_at(page, i);
        g_array_append_vals(later->lines, line, 1);
        if (line->job->indexed_listed) {
            count(page->listed, line->job->indexed_state, -1);
            count(later->listed, line->job->indexed_state, 1);
        }
    }
    g_array_set_size(page->lines, place);
}

void roll_add(Roll *roll, Job *job)
{
    Page *page = page_of(roll, job->id);

    /* Ids mostly come in order, so splitting where the job goes leaves full pages behind. */
    if (page->lines->len == PAGE_JOBS) {
        guint place = MAX(place_above(page, job->id), PAGE_JOBS / 2);
        split(roll, page, place, place == PAGE_JOBS ? job->id : line_at(page, place)->id);
        page = page_of(roll, job->id);
    }
    page->owner = page->lines->len == 0 || page->owner == job->owner ? job->owner : NULL;
    g_array_insert_vals(page->lines, place_above(page, job->id), &(Line){job->id, job}, 1);
}

void roll_remove(Roll *roll, const Job *job)
{
    Page *page = page_of(roll, job->id);

    g_array_remove_index(page->lines, place_above(page, job->id) - 1);
    if (page->lines->len == 0 && page->floor != JOB_ID_NONE) {
        page_of(roll, page->floor - 1)->next = page->next;
        g_tree_remove(roll->pages, &page->floor);
    }
}

void roll_count(Roll *roll, const Job *job, JobState state, int step)
{
    count(page_of(roll, job->id)->listed, state, step);
    count(roll->listed, state, step);
}

Job *roll_find(Roll *roll, JobId id)
{
    const Page *page = page_of(roll, id);
    guint place = place_above(page, id);

    return place > 0 && line_at(page, place - 1)->id == id ? line_at(page, place - 1)->job : NULL;
}

Job *roll_next(Roll *roll, JobId after)
{
    const Page *page = page_of(roll, after);
    guint place = place_above(page, after);

    if (place < page->lines->len)
        return line_at(page, place)->job;
    return page->next ? line_at(page->next, 0)->job : NULL;
}

static bool page_may_have(const Page *page, JobState state, uid_t owner)
{
    return page->listed[state] > 0 &&
           (owner == ANY_OWNER || !page->owner || page->owner->uid == owner);
}

Job *roll_next_listed(Roll *roll, JobId after, JobState state, uid_t owner)
{
    Page *page = roll->listed[state] > 0 ? page_of(roll, after) : NULL;

    for (; page; page = page->next) {
        if (!page_may_have(page, state, owner))
            continue;
        for (guint place = place_above(page, after); place < page->lines->len; place++) {
            Job *job = line_at(page, place)->job;
            if (job->indexed_listed && (state == ANY_STATE || job->indexed_state == state) &&
                (owner == ANY_OWNER || job->owner->uid == owner)) {
                roll->recent = page;
                return job;
            }
        }
    }
    return NULL;
}

guint roll_listed(const Roll *roll, JobState state)
{
    return roll->listed[state];
}
