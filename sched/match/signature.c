#include "sched/match/signature.h"

#include "sched/core/shared.h"

/* NULL past the last. */
static const char *name_at(const Signature *signature, const Machine *machine, guint index)
{
    guint roots = references_count(&machine->matched);

    if (index < roots)
        return machine->matched.names->pdata[index];
    return index - roots < references_count(&signature->further)
               ? signature->further.names->pdata[index - roots]
               : NULL;
}

static bool inherits_all(const Signature *signature, const Job *job)
{
    for (guint i = 0; i < ad_own_count(job->ad); i++)
        if (ad_get_own(signature->names, ad_name_at(job->ad, i)))
            return false;
    return true;
}

/* The jobs of a cluster mostly inherit all that counts, and a parent never changes. */
static bool is_shared_by(Signature *signature, const Job *job)
{
    const Machine *machine = job_sched(job)->machine;
    Ad *parent = ad_parent(job->ad);

    if (signature->owner != job->owner || signature->is_opaque)
        return false;
    if (parent && parent == signature->parent && inherits_all(signature, job))
        return true;
    for (guint i = 0; i < signature->exprs->len; i++)
        if (!expr_equal(signature->exprs->pdata[i],
                        ad_get(job->ad, name_at(signature, machine, i))))
            return false;
    if (!signature->names) {
        signature->names = ad_new(NULL);
        for (guint i = 0; i < signature->exprs->len; i++)
            ad_set_bool(signature->names, name_at(signature, machine, i), true);
    }
    if (parent != signature->parent && inherits_all(signature, job)) {
        ad_unref(signature->parent);
        signature->parent = ad_ref(parent);
    }
    return true;
}

/* Only what differs from the defaults is spelt out. So when a slot starts to read an attribute,
 * the jobs that lack it keep their text. */
static void add_attributes(Signature *signature, const Job *job)
{
    const Sched *sched = job_sched(job);
    const char *name;

    for (guint i = 0; (name = name_at(signature, sched->machine, i)); i++) {
        Expr *expr = ad_get(job->ad, name);
        g_ptr_array_add(signature->exprs, expr_ref(expr));
        if (!expr || expr_equal(expr, ad_get(shared_defaults(sched), name)))
            continue;
        g_string_append_c(g_string_append(g_string_append_c(signature->text, '\n'), name), '=');
        expr_print(expr, signature->text);
        if (i < references_count(&sched->machine->matched))
            references_add_expr(&signature->further, job->ad, expr);
    }
}

void signature_take(Signature *signature, const Job *job)
{
    const Machine *machine = job_sched(job)->machine;
    const References *further = &signature->further;

    if (is_shared_by(signature, job))
        return;
    signature_clear(signature);
    signature->owner = job->owner;
    signature->exprs = g_ptr_array_new_full(16, (GDestroyNotify)expr_unref);
    signature->text = g_string_sized_new(64);
    g_string_append_printf(signature->text, "%u", job->owner->uid);
    add_attributes(signature, job);

    signature->is_opaque = further->is_opaque || machine->referenced.is_opaque;
    signature->is_volatile =
        further->is_volatile || machine->referenced.is_volatile || signature->is_opaque;
    for (guint kind = 0; kind < machine->kind_count; kind++)
        signature->depends_on_load |=
            references_contain(further, machine->kinds[kind].name) ||
            references_contain(&machine->referenced, machine->kinds[kind].name);
    if (signature->is_opaque)
        g_string_append_printf(signature->text, "\n%s", job_id_text(job->id).text);
}

void signature_clear(Signature *signature)
{
    if (signature->text)
        g_string_free(signature->text, TRUE);
    g_clear_pointer(&signature->exprs, g_ptr_array_unref);
    ad_unref(signature->names);
    ad_unref(signature->parent);
    references_clear(&signature->further);
    *signature = (Signature){0};
}
