/* Divides the machine into slots, as the configuration says. */
#include "sched/match/machine.h"

#include "sched/match/fit.h"

#define UNSPECIFIED (-1)

bool resources_fit(const Resources *need, const Resources *room)
{
    for (guint kind = 0; kind < RESOURCE_MAX; kind++)
        if (need->of[kind] > 0 && need->of[kind] > room->of[kind])
            return false;
    return true;
}

void resources_add(Resources *sum, const Resources *part, gint64 sign)
{
    for (guint kind = 0; kind < RESOURCE_MAX; kind++)
        sum->of[kind] += sign * part->of[kind];
}

static void slot_free(gpointer data)
{
    Slot *slot = data;

    slot_forget_views(slot);
    g_clear_pointer(&slot->edits_before, ad_unref);
    g_clear_pointer(&slot->edits, ad_unref);
    g_clear_pointer(&slot->configured, ad_unref);
    g_clear_pointer(&slot->facts, ad_unref);
    g_ptr_array_unref(slot->jobs);
    g_array_unref(slot->holdings);
    g_byte_array_unref(slot->numbers);
    g_free(slot->name);
    g_free(slot);
}

void machine_free(Machine *machine)
{
    if (!machine)
        return;
    for (guint i = 0; i < machine->kind_count; i++) {
        ResourceKind *kind = &machine->kinds[i];
        g_free(kind->name);
        g_free(kind->request);
        g_free(kind->provisioned);
        g_free(kind->assigned);
        g_strfreev(kind->ids);
    }
    g_ptr_array_unref(machine->slots);
    g_hash_table_destroy(machine->claims);
    references_clear(&machine->referenced);
    references_clear(&machine->matched);
    g_free(machine);
}

Slot *machine_slot(const Machine *machine, const char *name)
{
    guint64 number = name && g_str_has_prefix(name, "slot") ? strtoull(name + 4, NULL, 10) : 0;
    Slot *slot =
        number > 0 && number <= machine->slots->len ? machine->slots->pdata[number - 1] : NULL;

    return slot && strcmp(slot->name, name) == 0 ? slot : NULL;
}

bool machine_is_draining(const Machine *machine)
{
    for (guint i = 0; i < machine->slots->len; i++)
        if (((Slot *)machine->slots->pdata[i])->is_draining)
            return true;
    return false;
}

static guint add_kind(Machine *machine, const char *name, const char *unit, gint64 total)
{
    machine->kinds[machine->kind_count] = (ResourceKind){
        .name = g_strdup(name),
        .request = g_strconcat("Request", name, NULL),
        .provisioned = g_strconcat(name, "Provisioned", NULL),
        .assigned = g_strconcat("Assigned", name, NULL),
        .unit = unit,
    };
    machine->total.of[machine->kind_count] = total;
    return machine->kind_count++;
}

static int add_kinds(Machine *machine, const Config *config, const Ad *host, GError **error)
{
    add_kind(machine, ATTR_Cpus, "", config->cpus ? config->cpus : ad_int(host, ATTR_TotalCpus, 1));
    add_kind(machine, ATTR_Memory, " MiB",
             config->memory_mib ? config->memory_mib : ad_int(host, ATTR_TotalMemory, 0));
    add_kind(machine, ATTR_Disk, " KiB",
             config->disk_kib ? config->disk_kib : ad_int(host, ATTR_TotalDisk, 0));
    add_kind(machine, ATTR_GPUs, "", 0);

    for (guint i = 0; i < config->resources->len; i++) {
        const ResourceConfig *resource = &g_array_index(config->resources, ResourceConfig, i);
        bool is_gpus = g_ascii_strcasecmp(resource->name, ATTR_GPUs) == 0;
        if (!is_gpus && machine->kind_count == RESOURCE_MAX)
            return refuse(error, EINVAL, "machine.resources: at most %d kinds besides GPUs",
                          RESOURCE_MAX - RESOURCE_GPUS - 1);

        guint kind = is_gpus ? RESOURCE_GPUS : add_kind(machine, resource->name, "", 0);
        g_strfreev(machine->kinds[kind].ids);
        machine->kinds[kind].ids = g_strdupv(resource->ids);
        machine->total.of[kind] = g_strv_length(resource->ids);
    }
    return 0;
}

static Slot *slot_new(const Machine *machine, const Config *config, const SlotConfig *entry)
{
    Slot *slot = g_new0(Slot, 1);
    const gint64 given[] = {entry->cpus, entry->memory_mib, entry->disk_kib};

    slot->name = g_strdup_printf("slot%u", machine->slots->len + 1);
    slot->partitionable = entry->partitionable;
    slot->jobs = g_ptr_array_new();
    slot->holdings = g_array_new(FALSE, FALSE, sizeof(Holding));
    slot->numbers = g_byte_array_new();
    for (guint kind = 0; kind < machine->kind_count; kind++) {
        if (kind < G_N_ELEMENTS(given))
            slot->total.of[kind] = given[kind] > 0 ? given[kind] : UNSPECIFIED;
        else
            slot->total.of[kind] = ad_int(entry->resources, machine->kinds[kind].name, UNSPECIFIED);
    }

    slot->facts = ad_new(NULL);
    slot->configured = ad_new(slot->facts);
    slot->edits = ad_new(slot->configured);
    ad_set(slot->configured, ATTR_Start, expr_ref(config->start));
    ad_set(slot->configured, ATTR_Rank, expr_ref(config->rank));
    ad_set(slot->configured, ATTR_Preempt, expr_ref(config->preempt));
    ad_each(config->attributes, ad_copy_attribute, slot->configured);
    ad_each(entry->attributes, ad_copy_attribute, slot->configured);
    return slot;
}

static int share_out(Machine *machine, guint kind, bool may_exceed, GError **error)
{
    const ResourceKind *names = &machine->kinds[kind];
    gint64 left = machine->total.of[kind];
    gint64 sharers = 0;
    gint64 given = 0;

    for (guint i = 0; i < machine->slots->len; i++) {
        gint64 amount = ((Slot *)machine->slots->pdata[i])->total.of[kind];
        sharers += amount == UNSPECIFIED;
        left -= MAX(amount, 0);
    }

    gint64 least = kind <= RESOURCE_MEMORY ? sharers : 0;
    if (left < least && !may_exceed)
        return refuse_with_cure(error, EINVAL, "make the slots smaller, or the machine larger",
                                "slots: they need %" G_GINT64_FORMAT "%s of %s, and the machine has"
                                " %" G_GINT64_FORMAT,
                                machine->total.of[kind] - left + least, names->unit, names->name,
                                machine->total.of[kind]);
    left = MAX(left, least);
    for (guint i = 0; i < machine->slots->len; i++) {
        Slot *slot = machine->slots->pdata[i];
        if (slot->total.of[kind] == UNSPECIFIED && sharers > 0) {
            slot->total.of[kind] = (left + sharers - 1) / sharers;
            left -= slot->total.of[kind];
            sharers--;
        }
        slot->first_id.of[kind] = given;
        given += slot->total.of[kind];
    }
    machine->total.of[kind] = given;
    return 0;
}

static void describe_slot(const Machine *machine, Slot *slot, guint number, const Ad *host)
{
    Ad *ad = slot->facts;
    g_autofree char *name = g_strconcat(slot->name, "@", ad_string(host, ATTR_Machine), NULL);

    ad_each(host, ad_copy_attribute, ad);
    ad_set_string(ad, ATTR_MyType, "Machine");
    ad_set_string(ad, ATTR_Name, name);
    ad_set_int(ad, ATTR_SlotID, number);
    ad_set_int(ad, ATTR_TotalSlots, machine->slots->len);
    ad_set_string(ad, ATTR_SlotType, slot->partitionable ? "Partitionable" : "Static");
    ad_set_bool(ad, ATTR_PartitionableSlot, slot->partitionable);
    ad_set_bool(ad, ATTR_HasFileTransfer, true);
    for (guint kind = 0; kind < machine->kind_count; kind++) {
        g_autofree char *of_machine = g_strconcat("Total", machine->kinds[kind].name, NULL);
        g_autofree char *of_slot = g_strconcat("TotalSlot", machine->kinds[kind].name, NULL);
        ad_set_int(ad, of_machine, machine->total.of[kind]);
        ad_set_int(ad, of_slot, slot->total.of[kind]);
    }
}

int machine_new(const Config *config, Executor *executor, Machine **machine, GError **error)
{
    const Ad *host = executor->ops->facts(executor)->machine;
    Machine *made = g_new0(Machine, 1);

    made->given_cpus = config->cpus;
    made->given_mib = config->memory_mib;
    made->slots = g_ptr_array_new_with_free_func(slot_free);
    made->claims = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);

    int result = add_kinds(made, config, host, error);
    for (guint i = 0; result == 0 && i < config->slots->len; i++) {
        const SlotConfig *entry = &g_array_index(config->slots, SlotConfig, i);
        for (guint copy = 0; copy < entry->count; copy++)
            g_ptr_array_add(made->slots, slot_new(made, config, entry));
    }
    /* More slots than cores only slows jobs down, and free disk changes from day to day. */
    for (guint kind = 0; result == 0 && kind < made->kind_count; kind++)
        result = share_out(made, kind,
                           (kind == RESOURCE_CPUS && !config->cpus) ||
                               (kind == RESOURCE_DISK && !config->disk_kib),
                           error);
    if (result < 0) {
        machine_free(made);
        return result;
    }

    for (guint i = 0; i < made->slots->len; i++)
        describe_slot(made, made->slots->pdata[i], i + 1, host);
    machine_analyse(made);
    *machine = made;
    return 0;
}

static void note_references(const char *name, Expr *expr, void *data)
{
    Machine *machine = data;

    if (g_ascii_strcasecmp(name, ATTR_Preempt) != 0)
        references_add_expr(&machine->referenced, NULL, expr);
    if (g_ascii_strcasecmp(name, ATTR_Rank) == 0 && !expr_is_literal(expr))
        machine->is_ranked = true;
}

void machine_analyse(Machine *machine)
{
    static const char *const always[] = {ATTR_Requirements, ATTR_Rank, ATTR_RequiresWholeMachine};

    references_clear(&machine->referenced);
    references_clear(&machine->matched);
    machine->is_ranked = false;
    for (guint i = 0; i < machine->slots->len; i++) {
        Slot *slot = machine->slots->pdata[i];
        slot_forget_views(slot);
        slot->is_draining = ad_bool(slot->edits, NOTE_DRAINING, false);
        ad_each(slot->edits, note_references, machine);
    }
    for (guint i = 0; i < G_N_ELEMENTS(always); i++)
        references_add_name(&machine->matched, NULL, always[i]);
    for (guint kind = 0; kind < machine->kind_count; kind++)
        references_add_name(&machine->matched, NULL, machine->kinds[kind].request);
    for (guint i = 0; i < references_count(&machine->referenced); i++)
        references_add_name(&machine->matched, NULL, machine->referenced.names->pdata[i]);
    machine->matched.is_opaque = machine->referenced.is_opaque;
}
