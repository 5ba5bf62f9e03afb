/* The `shares` file. */
#include "conf/text.h"
#include "sched/core/index.h"
#include "sched/core/user_config.h"
#include "sched/match/claim.h"
#include "sched/match/share.h"

typedef struct {
    const Owner *owner;
    double standing;
    guint jobs;
    Resources held;
} Row;

static int compare_rows(gconstpointer first, gconstpointer second)
{
    const Row *a = first, *b = second;

    return (a->standing > b->standing) - (a->standing < b->standing)
               ?: strcmp(a->owner->name, b->owner->name);
}

void share_print(Sched *sched, GString *out)
{
    g_autoptr(GArray) rows = g_array_new(FALSE, FALSE, sizeof(Row));
    g_autoptr(GPtrArray) holders = claim_holders(sched);

    for (guint i = 0; i < index_owners(sched)->len; i++) {
        Row row = {.owner = index_owners(sched)->pdata[i]};
        row.standing = share_standing(row.owner, 1);
        for (guint j = 0; j < holders->len; j++) {
            const Job *job = holders->pdata[j];
            if (job->owner == row.owner) {
                row.jobs++;
                resources_add(&row.held, &job->claim->held, 1);
            }
        }
        g_array_append_val(rows, row);
    }
    g_array_sort(rows, compare_rows);

    g_string_append(out, "user\tstanding\tweight\theld\tused\tjobs\tcpus\tmemory_mib\tgpus\n");
    for (guint i = 0; i < rows->len; i++) {
        const Row *row = &g_array_index(rows, Row, i);
        text_append_safe(out, row->owner->name);
        g_string_append_printf(out,
                               "\t%.3f\t%g\t%.3f\t%.3f\t%u\t%" G_GINT64_FORMAT "\t%" G_GINT64_FORMAT
                               "\t%" G_GINT64_FORMAT "\n",
                               row->standing, owner_config(row->owner)->weight,
                               row->owner->share_held, share_used(row->owner), row->jobs,
                               row->held.of[RESOURCE_CPUS], row->held.of[RESOURCE_MEMORY],
                               row->held.of[RESOURCE_GPUS]);
    }
}
