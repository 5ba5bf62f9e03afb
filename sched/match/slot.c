/* Slots as users see and change them. */
#include "sched/slot.h"

#include "conf/text.h"
#include "sched/core/edit.h"
#include "sched/core/placement.h"
#include "sched/core/state.h"
#include "sched/core/value.h"
#include "sched/match/claim.h"
#include "sched/match/fit.h"
#include "sched/match/host.h"

static const char *const policy_files[] = {ATTR_Start, ATTR_Rank, ATTR_Preempt, NULL};
static const char *const fact_files[] = {
    ATTR_SlotType,  ATTR_Name,        "Cpus",         ATTR_Memory,  "Disk",
    ATTR_TotalCpus, ATTR_TotalMemory, "Arch",         ATTR_Machine, ATTR_RequestMemory,
    ATTR_ImageSize, ATTR_MemoryUsage, ATTR_TotalDisk, "OpSys",      ATTR_FreeMemory,
    ATTR_LoadAvg,
};

static Job *holder(const Sched *sched, const char *name)
{
    return g_hash_table_lookup(sched->machine->claims, name);
}

/* The configured slot that `name` is, or is a part of. */
static Slot *parent_slot(const Sched *sched, const char *name)
{
    Slot *slot = machine_slot(sched->machine, name);

    return slot || !holder(sched, name) ? slot : holder(sched, name)->claim->slot;
}

static GHashTable *remote_machines(const Sched *sched)
{
    return sched->placements[0]->machines ? sched->placements[0]->machines(sched) : NULL;
}

static Ad *remote_machine(const Sched *sched, const char *name)
{
    return remote_machines(sched) ? g_hash_table_lookup(remote_machines(sched), name) : NULL;
}

static void add_name(gpointer name, gpointer value G_GNUC_UNUSED, gpointer names)
{
    if (*(char *)name != POOL_WAITING_MARK)
        g_ptr_array_add(names, g_strdup(name));
}

GPtrArray *slot_names(Sched *sched)
{
    const Machine *machine = sched->machine;
    GPtrArray *names = g_ptr_array_new_with_free_func(g_free);

    g_hash_table_foreach(machine->claims, add_name, names);
    if (remote_machines(sched))
        g_hash_table_foreach(remote_machines(sched), add_name, names);
    for (guint i = 0; !remote_machines(sched) && i < machine->slots->len; i++) {
        char *name = ((Slot *)machine->slots->pdata[i])->name;
        if (!holder(sched, name))
            add_name(name, NULL, names);
    }
    g_ptr_array_sort(names, value_compare_names);
    return names;
}

bool slot_exists(Sched *sched, const char *slot)
{
    return machine_slot(sched->machine, slot) || remote_machine(sched, slot) ||
           (holder(sched, slot) && *slot != POOL_WAITING_MARK);
}

Job *slot_job(Sched *sched, const char *slot)
{
    const Slot *configured = machine_slot(sched->machine, slot);

    if (holder(sched, slot) || !configured)
        return holder(sched, slot);

    /* A reload may have made a static slot of one that had several jobs. */
    Job *oldest = sched->machine->whole;
    for (guint i = 0; !configured->partitionable && i < configured->jobs->len; i++) {
        Job *job = configured->jobs->pdata[i];
        oldest = oldest && oldest->id < job->id ? oldest : job;
    }
    return oldest;
}

const char *slot_state(Sched *sched, const char *slot)
{
    const Slot *parent = parent_slot(sched, slot);
    const Ad *remote = remote_machine(sched, slot);
    bool has_job = slot_job(sched, slot) != NULL;

    if (remote && g_strcmp0(ad_string(remote, ATTR_State), "Drained") == 0)
        return "drained";
    if (remote)
        return g_strcmp0(ad_string(remote, ATTR_State), "Claimed") == 0 ? "claimed" : "unclaimed";
    if (holder(sched, slot) && placement_of(holder(sched, slot))->is_remote)
        return "claimed";
    if (!parent || parent->is_draining)
        return has_job || (parent && parent->jobs->len > 0) ? "draining" : "drained";
    return has_job ? "claimed" : "unclaimed";
}

static Ad *slot_ad(Sched *sched, const char *name)
{
    Slot *slot = machine_slot(sched->machine, name);
    const Job *job = slot_job(sched, name);

    host_sample(sched, HOST_FRESH_US);
    if (!slot)
        return job ? placement_of(job)->slot_ad(job) : ad_ref(remote_machine(sched, name));

    Ad *ad = ad_copy(slot_view(sched->machine, slot, slot->partitionable ? VIEW_FREE : VIEW_EMPTY));
    if (job)
        claim_describe_job(job, ad);
    for (guint kind = RESOURCE_GPUS; job && kind < sched->machine->kind_count; kind++) {
        const char *assigned = sched->machine->kinds[kind].assigned;
        if (job_expr(job, assigned))
            ad_set(ad, assigned, expr_ref(job_expr(job, assigned)));
    }
    return ad;
}

Ad *slot_public_ad(Sched *sched, const char *slot)
{
    g_autoptr(Ad) ad = slot_ad(sched, slot);

    return ad_without_notes(ad);
}

static GPtrArray *built_in_files(const Machine *machine)
{
    GPtrArray *names = g_ptr_array_new_with_free_func(g_free);

    for (guint i = 0; i < G_N_ELEMENTS(fact_files); i++)
        g_ptr_array_add(names, g_strdup(fact_files[i]));
    for (guint i = 0; policy_files[i]; i++)
        g_ptr_array_add(names, g_strdup(policy_files[i]));
    for (guint kind = RESOURCE_GPUS; kind < machine->kind_count; kind++) {
        if (machine->total.of[kind] > 0) {
            g_ptr_array_add(names, g_strdup(machine->kinds[kind].name));
            g_ptr_array_add(names, g_strdup(machine->kinds[kind].assigned));
        }
    }
    return names;
}

static bool is_built_in(const Machine *machine, const char *name)
{
    static const char *const of_jobs[] = {
        ATTR_State,       ATTR_Activity,           ATTR_JobId,
        "JobStart",       "RemoteOwner",           ATTR_DiskUsage,
        ATTR_DynamicSlot, "EnteredCurrentState",   ATTR_ResidentSetSize,
        "GPUs",           "EnteredCurrentActivity"};
    g_autoptr(GPtrArray) files = NULL;

    /* Scripts may feed slots figures of their own under these names. */
    if (references_is_of_host(name))
        return false;
    if (ad_get(((Slot *)machine->slots->pdata[0])->facts, name))
        return true;
    for (guint i = 0; i < G_N_ELEMENTS(of_jobs); i++)
        if (g_ascii_strcasecmp(name, of_jobs[i]) == 0)
            return true;
    files = built_in_files(machine);
    for (guint i = 0; i < files->len; i++)
        if (g_ascii_strcasecmp(name, files->pdata[i]) == 0)
            return true;
    return false;
}

typedef struct {
    const Machine *machine;
    const Ad *ad;
    GPtrArray *names;
} Listing;

static void list_if_custom(const char *name, Expr *expr, void *data)
{
    const Listing *listing = data;
    const Ad *configured = ad_parent(listing->ad);

    if (configured && ad_parent(configured) && expr == ad_get(ad_parent(configured), name))
        return;
    if (*name != '.' && !is_built_in(listing->machine, name) && ad_defined(listing->ad, name))
        g_ptr_array_add(listing->names, g_strconcat("+", name, NULL));
}

GPtrArray *slot_attributes(Sched *sched, const char *slot)
{
    const Slot *parent = parent_slot(sched, slot);
    const Ad *edits = remote_machine(sched, slot);

    if (!edits)
        edits = (parent ? parent : (Slot *)sched->machine->slots->pdata[0])->edits;

    Listing listing = {sched->machine, edits, built_in_files(sched->machine)};

    ad_each(edits, list_if_custom, &listing);
    return listing.names;
}

int slot_attribute_find(Sched *sched, const char *slot, const char *name, AttributeFile *file,
                        GError **error)
{
    g_autoptr(GPtrArray) files =
        name[0] == '+' ? slot_attributes(sched, slot) : built_in_files(sched->machine);
    bool is_configured = machine_slot(sched->machine, slot) != NULL;
    Nearest nearest = {.typed = name};

    *file = (AttributeFile){.custom = name[0] == '+'};
    for (guint i = 0; i < files->len && !file->exists; i++) {
        const char *listed = files->pdata[i];
        file->exists =
            file->custom ? g_ascii_strcasecmp(name, listed) == 0 : text_same_name(name, listed);
        g_strlcpy(file->name, file->exists ? listed : name, sizeof file->name);
    }
    file->writable = is_configured && (file->custom || g_strv_contains(policy_files, file->name));
    if (file->exists ||
        (file->custom && value_is_custom_name(name + 1) && !is_built_in(sched->machine, name + 1)))
        return 0;

    g_autoptr(GPtrArray) all = slot_attributes(sched, slot);
    for (guint i = 0; i < all->len; i++)
        nearest_offer(&nearest, all->pdata[i]);
    return value_refuse_name("a slot", name, nearest.best, ENOENT, error);
}

void slot_attribute_read(Sched *sched, const char *slot, const char *name, GString *out)
{
    g_autoptr(Ad) ad = slot_ad(sched, slot);
    g_autoptr(GString) raw = g_string_new(NULL);

    value_print_plain(ad_get(ad, name + (name[0] == '+')), raw);
    text_append_safe(out, raw->str);
}

static int check_administrator(const Sched *sched, uid_t user, GError **error)
{
    if (sched_is_administrator(sched, user))
        return 0;
    return refuse(error, EACCES, "only an administrator may change a slot");
}

static int refuse_dynamic(const Sched *sched, const char *slot, int code, GError **error)
{
    const Slot *parent = parent_slot(sched, slot);
    g_autofree char *cure = parent ? g_strdup_printf("change %s instead", parent->name) : NULL;

    if (remote_machine(sched, slot))
        return refuse(error, EACCES, "%s is the pool's, and only its engine changes it", slot);
    return refuse_with_cure(error, code, cure, "%s lasts only as long as its job", slot);
}

int slot_attribute_write(Sched *sched, uid_t user, const char *slot, const char *name,
                         const char *text, GError **error)
{
    g_autoptr(GString) current = g_string_new(NULL);
    g_autofree char *value = NULL;
    Slot *configured = machine_slot(sched->machine, slot);
    AttributeFile file;
    Expr *expr = NULL;

    int result = check_administrator(sched, user, error);
    if (result == 0)
        result = slot_attribute_find(sched, slot, name, &file, error);
    if (result == 0)
        result = value_tidy(file.name, text, false, &value, error);
    if (result != 0)
        return result;

    slot_attribute_read(sched, slot, file.name, current);
    if (file.exists && strcmp(current->str, value) == 0)
        return 0;
    if (!configured)
        return refuse_dynamic(sched, slot, EACCES, error);
    if (!file.writable)
        return refuse_with_cure(error, EACCES, "change the configuration file, then reload",
                                "%s of a slot is read-only", file.name);
    if (file.custom)
        expr = value_of_custom(value);
    else if ((result = value_parse_expr(file.name, value, &expr, error)) < 0)
        return result;
    machine_edit(sched, configured, file.name + file.custom, expr);
    machine_note_editor(sched, user, slot, file.name + file.custom);
    return 0;
}

int slot_attribute_unlink(Sched *sched, uid_t user, const char *slot, const char *name,
                          GError **error)
{
    Slot *configured = machine_slot(sched->machine, slot);
    int result = check_administrator(sched, user, error);

    if (result < 0 || name[0] != '+' || is_built_in(sched->machine, name + 1))
        return result;
    if (!configured)
        return refuse_dynamic(sched, slot, EACCES, error);
    machine_note_editor(sched, user, slot, name + 1);
    machine_edit(sched, configured, name + 1,
                 ad_get(configured->configured, name + 1) ? expr_new_undefined() : NULL);
    return 0;
}

static void evict_from(Sched *sched, const char *name)
{
    const Slot *slot = machine_slot(sched->machine, name);
    g_autoptr(GPtrArray) jobs = slot ? g_ptr_array_copy(slot->jobs, NULL, NULL) : g_ptr_array_new();
    g_autofree char *reason = g_strdup_printf("an administrator cleared %s", name);

    if (slot_job(sched, name))
        g_ptr_array_add(jobs, slot_job(sched, name));
    for (guint i = 0; i < jobs->len; i++)
        job_apply(jobs->pdata[i], EVENT_EVICT,
                  (Cause){.reason = reason, .hold_code = VACATE_DRAINING});
}

int slot_order(Sched *sched, uid_t user, const char *slot, const char *line, GError **error)
{
    g_autofree char *trimmed = text_trimmed(line);
    g_autofree char *word = g_ascii_strdown(trimmed, -1);
    bool drains = g_strv_contains((const char *[]){"drain", "draining", "drained", NULL}, word);
    Slot *configured = machine_slot(sched->machine, slot);
    int result = check_administrator(sched, user, error);

    if (result < 0 || !*word || strcmp(word, slot_state(sched, slot)) == 0)
        return result;
    if (strcmp(word, "evict") == 0) {
        evict_from(sched, slot);
        return 0;
    }
    if (!drains && !g_strv_contains((const char *[]){"resume", "unclaimed", NULL}, word))
        return refuse_with_cure(error, EINVAL, "a slot takes drain, resume or evict",
                                "\"%.100s\" is no order for a slot", trimmed);
    if (!configured)
        return refuse_dynamic(sched, slot, EINVAL, error);
    if (drains != configured->is_draining)
        machine_edit(sched, configured, NOTE_DRAINING, drains ? expr_new_bool(true) : NULL);
    return 0;
}
