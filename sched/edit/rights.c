#include "sched/edit/rights.h"

#include "conf/attributes.h"
#include "sched/core/edit.h"
#include "sched/edit/attributes.h"
#include "sched/match/claim.h"

/* In a slot's edits, before an attribute's name: the administrator who set it. A stored format. */
#define NOTE_EDITOR ".Editor."

/* Custom attributes never are: pools, transfers and the job itself give them meanings. */
static bool is_administered(const Sched *sched, const char *name)
{
    const Attribute *row = attribute_named(sched, name);

    return row && row->flags & IS_ADMINISTERED;
}

static bool expands_arguments(const Job *job)
{
    const char *arguments = ad_string(job->ad, ATTR_Arguments);

    return job_flag(job, ATTR_ExpandArguments) && arguments && strstr(arguments, "$$(");
}

int rights_check(uid_t user, const Job *job, const char *name, const Expr *expr, GError **error)
{
    if (user == 0 || user == job->owner->uid)
        return 0;
    if (!is_administered(job_sched(job), name))
        return refuse_with_cure(error, EACCES,
                                "an administrator may change requests, priorities and policies",
                                "only %s and root may change %.100s of job %s", job->owner->name,
                                name, job_id_text(job->id).text);
    if (expr && (!expr_is_literal(expr) || expr_string(expr)) && expands_arguments(job))
        return refuse_with_cure(error, EACCES, "write a plain number, true or false",
                                "%s could reach the arguments of job %s through $$(...)", name,
                                job_id_text(job->id).text);
    return 0;
}

void rights_note_slot_edit(Sched *sched, uid_t user, const char *slot, const char *name)
{
    g_autofree char *note = g_strconcat(NOTE_EDITOR, name, NULL);
    bool is_trusted = user == 0 || user == sched->daemon_owner;

    machine_edit(sched, machine_slot(sched->machine, slot), note,
                 is_trusted ? NULL : expr_new_int(user));
}

typedef struct {
    const Job *job;
    const Ad *edits;
    Ad *ad;
} Hiding;

static void hide_edit(const char *note, Expr *expr G_GNUC_UNUSED, void *data)
{
    const Hiding *hiding = data;

    if (!g_str_has_prefix(note, NOTE_EDITOR) ||
        ad_int(hiding->edits, note, 0) == hiding->job->owner->uid)
        return;

    const char *name = note + strlen(NOTE_EDITOR);
    Expr *configured = ad_get(ad_parent(hiding->edits), name);
    if (!ad_get_own(hiding->ad, name))
        ad_set(hiding->ad, name, configured ? expr_ref(configured) : expr_new_undefined());
}

void rights_hide_slot_edits(const Job *job, Ad *slot_ad)
{
    const Ad *edits = ad_parent(slot_ad);

    if (edits)
        ad_each_own(edits, hide_edit, &(Hiding){job, edits, slot_ad});
}
