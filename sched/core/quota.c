#include "sched/core/quota.h"

#include <sys/resource.h>
#include <unistd.h>

#include "conf/backport.h"
#include "conf/size.h"
#include "conf/text.h"
#include "sched/core/index.h"
#include "sched/core/shared.h"

#define DEFAULT_MIB 1024
#define DEFAULT_SHARE_OF_MEMORY 8

struct Allowance {
    Sched *sched;
    GHashTable *parts; /* Owner to Part */
};

typedef struct {
    gsize set_aside;
    gssize used_before; /* the step in hand */
} Part;

static gint64 default_mib(void)
{
    static gint64 mib;
    struct rlimit data, space;

    if (mib == 0 && getrlimit(RLIMIT_DATA, &data) == 0 && getrlimit(RLIMIT_AS, &space) == 0) {
        guint64 memory = (guint64)sysconf(_SC_PHYS_PAGES) * (guint64)sysconf(_SC_PAGESIZE);
        memory = MIN(memory, MIN(data.rlim_cur, space.rlim_cur));
        mib = (gint64)CLAMP(memory / DEFAULT_SHARE_OF_MEMORY / MIB, 1, DEFAULT_MIB);
    }
    return mib;
}

static Budget *budget_of(Owner *owner)
{
    gint64 mib = owner->sched->config->bytes_per_user_mib ?: default_mib();
    bool is_exempt =
        mib > BUDGET_UNLIMITED / MIB || sched_is_administrator(owner->sched, owner->uid);

    __atomic_store_n(&owner->budget.limit, is_exempt ? BUDGET_UNLIMITED : mib * MIB,
                     __ATOMIC_RELAXED);
    return &owner->budget;
}

Budget *quota_budget(Sched *sched, uid_t user)
{
    return budget_of(owner_get(sched, user));
}

static int compare_owners(gconstpointer a, gconstpointer b)
{
    return strcmp(((const Owner *)a)->name, ((const Owner *)b)->name);
}

void quota_print(Sched *sched, GString *out)
{
    g_autoptr(GList) owners = NULL;

    for (guint i = 0; i < index_owners(sched)->len; i++)
        owners = g_list_insert_sorted(owners, index_owners(sched)->pdata[i], compare_owners);

    g_string_append(out, "user\tused_bytes\tlimit_bytes\n");
    for (const GList *each = owners; each; each = each->next) {
        const Budget *budget = budget_of(each->data);
        text_append_safe(out, ((Owner *)each->data)->name);
        g_string_append_printf(out, "\t%zd\t", budget_used(budget));
        if (budget->limit == BUDGET_UNLIMITED)
            g_string_append(out, "-\n");
        else
            g_string_append_printf(out, "%zd\n", budget->limit);
    }
}

void quota_count(Job *job)
{
    Budget *budget = &job->owner->budget;
    gsize charged = job->bytes;

    budget_charge(budget, &charged,
                  job->dropped ? 0 : sizeof *job + ad_bytes(job->ad) + job->log_bytes);
    job->bytes = (guint32)charged;
    shared_charge(job->common, budget);
    shared_charge(job->context, budget);
}

int quota_check(Job *job, gsize more, GError **error)
{
    Owner *owner = job->owner;

    quota_count(job);
    if (budget_used(&owner->budget) + (gssize)more <= owner->allowed_bytes)
        return 0;
    return budget_check(budget_of(owner), more, error);
}

Allowance *allowance_new(Sched *sched)
{
    return memory_dup(&(Allowance){sched, g_hash_table_new_full(NULL, NULL, NULL, g_free)},
                      sizeof(Allowance));
}

static void give_back(gpointer owner, gpointer part, gpointer unused G_GNUC_UNUSED)
{
    budget_charge(&((Owner *)owner)->budget, &((Part *)part)->set_aside, 0);
}

void allowance_free(Allowance *allowance)
{
    g_hash_table_foreach(allowance->parts, give_back, NULL);
    g_hash_table_unref(allowance->parts);
    g_free(allowance);
}

void allowance_begin(Allowance *allowance, bool is_trial)
{
    for (guint i = 0; i < index_owners(allowance->sched)->len; i++) {
        Owner *owner = index_owners(allowance->sched)->pdata[i];
        Part *part = g_hash_table_lookup(allowance->parts, owner);
        if (!part)
            g_hash_table_insert(allowance->parts, owner, part = g_new0(Part, 1));
        part->used_before = budget_used(&owner->budget);
        /* Running jobs may have filled the budget since the order was accepted. */
        if (!is_trial)
            owner->allowed_bytes = part->used_before + (gssize)part->set_aside;
    }
}

void allowance_end(Allowance *allowance, bool is_trial)
{
    GHashTableIter parts;
    Owner *owner;
    Part *part;

    g_hash_table_iter_init(&parts, allowance->parts);
    while (g_hash_table_iter_next(&parts, (gpointer *)&owner, (gpointer *)&part)) {
        gssize change = budget_used(&owner->budget) - part->used_before;
        gsize taken = (gsize)MAX(change, 0);
        budget_charge(&owner->budget, &part->set_aside,
                      is_trial ? part->set_aside + taken
                               : part->set_aside - MIN(taken, part->set_aside));
        owner->allowed_bytes = 0;
    }
}
