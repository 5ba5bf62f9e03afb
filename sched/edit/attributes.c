#include "sched/edit/attributes.h"

#include "conf/text.h"
#include "sched/match/machine.h"

static bool is_built_in(const Attribute *row)
{
    return row && row->kind >= KIND_MEASURED;
}

typedef bool (*SameName)(const char *a, const char *b);

/* The machine's named resources bring three attributes each. A row lasts until the next call. */
static const Attribute *of_resource(const Machine *machine, const char *name, SameName same)
{
    static Attribute row;

    for (guint i = RESOURCE_GPUS + 1; i < machine->kind_count; i++) {
        const ResourceKind *kind = &machine->kinds[i];
        if (same(name, kind->request))
            row = (Attribute){
                .name = kind->request, .kind = KIND_COUNT, .flags = IS_FIXED | IS_ADMINISTERED};
        else if (same(name, kind->assigned))
            row = (Attribute){.name = kind->assigned, .kind = KIND_MEASURED};
        else if (same(name, kind->provisioned))
            row = (Attribute){.name = kind->provisioned, .kind = KIND_MEASURED};
        else
            continue;
        return &row;
    }
    return NULL;
}

static bool same_but_for_case(const char *a, const char *b)
{
    return (a[0] | 0x20) == (b[0] | 0x20) && g_ascii_strcasecmp(a, b) == 0;
}

const Attribute *attribute_named(const Sched *sched, const char *name)
{
    const Attribute *row = attribute_find(name);

    return is_built_in(row) ? row : of_resource(sched->machine, name, same_but_for_case);
}

const Attribute *attribute_spelt(const Sched *sched, const char *name)
{
    const Attribute *attribute = attribute_named(sched, name);

    for (const Attribute *row = attribute_table; !attribute && name[0] != '_' && row->name; row++)
        if (is_built_in(row) && (text_same_name(name, row->name) ||
                                 (row->command.name && text_same_name(name, row->command.name))))
            attribute = row;
    return attribute ? attribute : of_resource(sched->machine, name, text_same_name);
}

const char *attribute_nearest(const char *name, guint *distance)
{
    Nearest nearest = {.typed = name};

    /* Of two that are as near, a listed one wins. */
    for (const Attribute *const *row = attributes_with(IS_LISTED); *row; row++)
        nearest_offer(&nearest, (*row)->name);
    for (const Attribute *row = attribute_table; row->name; row++)
        if (is_built_in(row) && !(row->flags & IS_LISTED))
            nearest_offer(&nearest, row->name);
    if (distance)
        *distance = nearest.distance;
    return nearest.best;
}
