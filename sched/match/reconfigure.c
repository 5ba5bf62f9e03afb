/* Changes to a live machine: edits to its slots, and a new configuration. */
#include "sched/core/edit.h"
#include "sched/core/index.h"
#include "sched/core/transaction.h"
#include "sched/match/claim.h"
#include "sched/match/group.h"
#include "sched/match/machine.h"
#include "sched/slot.h"
#include "sched/store/store.h"

static void note_every_slot(Sched *sched)
{
    g_autoptr(GPtrArray) names = slot_names(sched);

    for (guint i = 0; i < names->len; i++)
        slot_touch(sched, names->pdata[i]);
}

static bool reads_more(const References *now, const References *before)
{
    for (guint i = 0; i < references_count(now); i++)
        if (!references_contain(before, now->names->pdata[i]))
            return true;
    return now->is_opaque != before->is_opaque;
}

/* `old` is the machine that the jobs were grouped for, which may be the same one. */
static void policy_changed(Sched *sched, Machine *old)
{
    g_autoptr(GPtrArray) running = claim_holders(sched);
    g_auto(References) matched_before = old->matched;

    old->matched = (References){0};
    machine_analyse(sched->machine);
    groups_outdate(sched, reads_more(&sched->machine->matched, &matched_before));
    for (guint i = 0; i < running->len; i++)
        job_unsettle(running->pdata[i]);
}

static char *configured_text(const Slot *slot, const char *name)
{
    const Expr *expr = ad_get(slot->configured, name);

    return expr ? expr_text(expr) : g_strdup("");
}

static void put_edit(Slot *slot, const char *name, Expr *expr)
{
    g_autofree char *beside = g_strconcat(NOTE_CONFIGURED, name, NULL);
    g_autofree char *configured = configured_text(slot, name);

    if (expr) {
        ad_set(slot->edits, name, expr);
        ad_set_string(slot->edits, beside, configured);
    } else {
        ad_remove(slot->edits, name);
        ad_remove(slot->edits, beside);
    }
}

static void begin_editing(Slot *slot)
{
    if (!slot->edits_before)
        slot->edits_before = ad_copy(slot->edits);
}

void machine_edit(Sched *sched, Slot *slot, const char *name, Expr *expr)
{
    slot_touch(sched, slot->name);
    for (guint i = 0; i < slot->jobs->len; i++)
        slot_touch(sched, job_slot(slot->jobs->pdata[i]));
    begin_editing(slot);
    put_edit(slot, name, expr);
    policy_changed(sched, sched->machine);
}

static void carry_edit(Slot *slot, const Ad *edits, const char *name)
{
    g_autofree char *beside = g_strconcat(NOTE_CONFIGURED, name, NULL);
    g_autofree char *configured = configured_text(slot, name);

    if (g_strcmp0(ad_string(edits, beside), configured) == 0)
        put_edit(slot, name, expr_ref(ad_get(edits, name)));
}

static void carry_edits(Sched *sched, const char *name, const Ad *edits)
{
    Slot *slot = machine_slot(sched->machine, name);
    g_autofree char *key = g_strconcat(RECORD_SLOT, name, NULL);
    g_autoptr(GString) kept = g_string_new(NULL);

    if (slot) {
        for (guint i = 0; i < ad_own_count(edits); i++)
            carry_edit(slot, edits, ad_name_at(edits, i));
        ad_print(slot->edits, kept);
    }
    if (ad_own_count(edits) != (slot ? ad_own_count(slot->edits) : 0))
        transaction_put_record(sched, key, slot ? kept->str : NULL);
}

bool machine_restore_edits(Sched *sched, const char *slot, const char *text)
{
    g_autoptr(Ad) edits = NULL;

    if (ad_parse(text, &edits, NULL) < 0)
        return false;
    carry_edits(sched, slot, edits);
    machine_analyse(sched->machine);
    return true;
}

void machine_replace(Sched *sched, Machine *machine)
{
    g_autoptr(GPtrArray) running = claim_holders(sched);
    Machine *old = sched->machine;

    note_every_slot(sched);
    for (guint i = 0; i < machine->slots->len; i++)
        slot_touch(sched, ((Slot *)machine->slots->pdata[i])->name);
    for (guint i = 0; i < running->len; i++)
        claim_detach(running->pdata[i]);

    sched->machine = machine;
    for (guint i = 0; i < old->slots->len; i++) {
        const Slot *slot = old->slots->pdata[i];
        carry_edits(sched, slot->name, slot->edits);
    }
    for (guint i = 0; i < running->len; i++)
        job_reindex(running->pdata[i]);
    policy_changed(sched, old);
    machine_free(old);
}

bool machine_has_edits(const Machine *machine)
{
    for (guint i = 0; i < machine->slots->len; i++)
        if (((Slot *)machine->slots->pdata[i])->edits_before)
            return true;
    return false;
}

void machine_save_edits(Sched *sched)
{
    for (guint i = 0; i < sched->machine->slots->len; i++) {
        const Slot *slot = sched->machine->slots->pdata[i];
        if (slot->edits_before) {
            g_autofree char *key = g_strconcat(RECORD_SLOT, slot->name, NULL);
            g_autoptr(GString) text = g_string_new(NULL);
            ad_print(slot->edits, text);
            store_put_record(sched->store, key, text->str);
        }
    }
}

void machine_keep_edits(Machine *machine)
{
    for (guint i = 0; i < machine->slots->len; i++)
        g_clear_pointer(&((Slot *)machine->slots->pdata[i])->edits_before, ad_unref);
}

void machine_undo_edits(Sched *sched)
{
    if (!machine_has_edits(sched->machine))
        return;
    for (guint i = 0; i < sched->machine->slots->len; i++) {
        Slot *slot = sched->machine->slots->pdata[i];
        if (slot->edits_before) {
            ad_unref(slot->edits);
            slot->edits = g_steal_pointer(&slot->edits_before);
        }
    }
    policy_changed(sched, sched->machine);
}

void slot_touch(Sched *sched, const char *slot)
{
    if (!g_hash_table_contains(sched->transaction->slots, slot))
        g_hash_table_insert(sched->transaction->slots, g_strdup(slot),
                            GINT_TO_POINTER(slot_exists(sched, slot)));
}

void machine_note_editor(Sched *sched, uid_t user, const char *slot, const char *name)
{
    g_autofree char *note = g_strconcat(NOTE_EDITOR, name, NULL);
    bool is_trusted = user == 0 || user == sched->daemon_owner;

    machine_edit(sched, machine_slot(sched->machine, slot), note,
                 is_trusted ? NULL : expr_new_int(user));
}

void machine_hide_edits(const Job *job, Ad *slot_ad)
{
    const Ad *edits = ad_parent(slot_ad);

    for (guint i = 0; edits && i < ad_own_count(edits); i++) {
        const char *note = ad_name_at(edits, i);
        if (!g_str_has_prefix(note, NOTE_EDITOR) || ad_int(edits, note, 0) == job->owner->uid)
            continue;

        const char *name = note + strlen(NOTE_EDITOR);
        Expr *configured = ad_get(ad_parent(edits), name);
        if (!ad_get_own(slot_ad, name))
            ad_set(slot_ad, name, configured ? expr_ref(configured) : expr_new_undefined());
    }
}
