#include "sched/why/clauses.h"

#include "conf/text.h"
#include "sched/edit.h"
#include "sched/user/attributes.h"
#include "sched/why/say.h"

#define CLAUSES_SHOWN_MAX 40
#define NAMES_SHOWN_MAX 12
#define SLOTS_SHOWN_MAX 3

/* One clause, over all the slots that it applies to. */
typedef struct {
    char *text;
    guint ruled_out;
    guint undefined;
    GPtrArray *seen;     /* lines on what it saw: on slots that it rules out, if there are any */
    GPtrArray *unknowns; /* lines on names that nothing defines */
} Finding;

typedef struct {
    const Job *job;
    const Ad *my;
    const Ad *target;
    GString *values;
    GPtrArray *names;
    Finding *finding;
} Probe;

static void finding_free(gpointer data)
{
    Finding *finding = data;

    g_free(finding->text);
    g_ptr_array_unref(finding->seen);
    g_ptr_array_unref(finding->unknowns);
    g_free(finding);
}

static bool add_once(GPtrArray *lines, char *line)
{
    bool is_new = !g_ptr_array_find_with_equal_func(lines, line, g_str_equal, NULL);

    if (is_new)
        g_ptr_array_add(lines, line);
    else
        g_free(line);
    return is_new;
}

static void offer_name(const char *name, Expr *expr G_GNUC_UNUSED, void *nearest)
{
    if (name[0] != '.')
        nearest_offer(nearest, name);
}

static char *describe_unknown(const Probe *probe, Scope scope, const char *name)
{
    const Ad *other = scope == SCOPE_MY ? probe->target : probe->my;
    Nearest nearest = {.typed = name};

    if (scope != SCOPE_ANY && ad_defined(other, name))
        return g_strdup_printf("%s.%s is undefined; did you mean %s.%s?",
                               scope == SCOPE_MY ? "MY" : "TARGET", name,
                               scope == SCOPE_MY ? "TARGET" : "MY", name);
    if (attribute_named(job_sched(probe->job), name))
        return g_strdup_printf("%s is undefined so far", name);

    ad_each(probe->target, offer_name, &nearest);
    ad_each(probe->my, offer_name, &nearest);
    const char *meant = nearest.best ? nearest.best : attribute_nearest(name, NULL);
    if (meant)
        return g_strdup_printf("%s is undefined in the job and the slot; did you mean %s?", name,
                               meant);
    return g_strdup_printf("%s is undefined in the job and the slot", name);
}

static void probe_name(Scope scope, const char *name, void *data)
{
    Probe *probe = data;
    bool is_mine = scope == SCOPE_MY || (scope == SCOPE_ANY && ad_get(probe->my, name));
    const Ad *home = is_mine ? probe->my : probe->target;
    const char *prefix = scope == SCOPE_ANY ? "" : scope == SCOPE_MY ? "MY." : "TARGET.";

    if (probe->names->len >= NAMES_SHOWN_MAX || g_ascii_strcasecmp(name, "CurrentTime") == 0 ||
        !add_once(probe->names, g_strconcat(prefix, name, NULL)))
        return;

    g_auto(Value) value = ad_eval(home, name, is_mine ? probe->target : probe->my,
                                  sched_now_s(job_sched(probe->job)));
    g_autoptr(GString) printed = g_string_new(NULL);
    value_print(&value, printed);
    g_string_append_printf(probe->values, "%s%s%s = %.80s", probe->values->len ? ", " : "", prefix,
                           name, printed->str);

    const Expr *definition = ad_defined(home, name);
    if (!definition)
        add_once(probe->finding->unknowns, describe_unknown(probe, scope, name));
    else if (is_mine)
        expr_each_reference(definition, probe_name, probe);
}

static Finding *finding_for(GPtrArray *findings, const Expr *clause)
{
    g_autofree char *text = expr_text(clause);

    for (guint i = 0; i < findings->len; i++)
        if (strcmp(((Finding *)findings->pdata[i])->text, text) == 0)
            return findings->pdata[i];

    Finding *finding = g_new0(Finding, 1);
    finding->text = g_steal_pointer(&text);
    finding->seen = g_ptr_array_new_with_free_func(g_free);
    finding->unknowns = g_ptr_array_new_with_free_func(g_free);
    g_ptr_array_add(findings, finding);
    return finding;
}

static void record_clause(Probe probe, const Slot *slot, const Expr *clause, const Value *value)
{
    Finding *finding = probe.finding;
    bool passes = value_is_true(value);

    if (!passes && finding->ruled_out++ == 0)
        g_ptr_array_set_size(finding->seen, 0);
    finding->undefined += value->type == VALUE_UNDEFINED;
    if (passes ? finding->ruled_out > 0 || finding->seen->len > 0
               : finding->ruled_out > SLOTS_SHOWN_MAX)
        return;

    g_autoptr(GString) values = g_string_new(NULL);
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    probe.values = values;
    probe.names = names;
    expr_each_reference(clause, probe_name, &probe);
    if (value->type == VALUE_ERROR || value->type == VALUE_STRING)
        g_string_append(values,
                        values->len ? "; the result is an error" : "the result is an error");
    if (values->len > 0)
        g_ptr_array_add(finding->seen, g_strdup_printf("on %s: %s", slot->name, values->str));
}

static void try_policy(Probe probe, const Slot *slot, const char *policy, GPtrArray *findings)
{
    Expr *expr = ad_get(probe.my, policy);

    if (expr_is_literal(expr) && expr_holds(expr, NULL, NULL, 0))
        return;

    g_autoptr(GPtrArray) clauses = expr_clauses(expr);
    guint passed = 0;
    for (guint i = 0; i < clauses->len && findings->len < CLAUSES_SHOWN_MAX; i++) {
        g_auto(Value) value =
            expr_eval(clauses->pdata[i], probe.my, probe.target, sched_now_s(job_sched(probe.job)));
        /* In a long list, those that pass must not crowd out the one that does not. */
        if (value_is_true(&value) && ++passed > CLAUSES_SHOWN_MAX / 2)
            continue;
        probe.finding = finding_for(findings, clauses->pdata[i]);
        record_clause(probe, slot, clauses->pdata[i], &value);
    }
}

static void say_findings(GString *out, const char *heading, const GPtrArray *findings, guint slots)
{
    if (findings->len > 0)
        say(out, "%s", heading);
    for (guint i = 0; i < findings->len; i++) {
        const Finding *finding = findings->pdata[i];
        say(out, "  %.300s: rules out %u of %u slot%s%s", finding->text, finding->ruled_out, slots,
            slots == 1 ? "" : "s", finding->undefined ? ", being undefined" : "");
        for (guint line = 0; line < finding->seen->len; line++)
            say(out, "    %s", (char *)finding->seen->pdata[line]);
        for (guint line = 0; finding->ruled_out > 0 && line < finding->unknowns->len; line++)
            say(out, "    %s", (char *)finding->unknowns->pdata[line]);
    }
}

void clauses_explain(const Job *job, View view, GString *out)
{
    const Machine *machine = job_sched(job)->machine;
    g_autoptr(GPtrArray) of_job = g_ptr_array_new_with_free_func(finding_free);
    g_autoptr(GPtrArray) of_slots = g_ptr_array_new_with_free_func(finding_free);

    for (guint i = 0; i < machine->slots->len; i++) {
        Slot *slot = machine->slots->pdata[i];
        const Ad *offer = slot_view(machine, slot, view);
        try_policy((Probe){.job = job, .my = job->ad, .target = offer}, slot, "Requirements",
                   of_job);
        try_policy((Probe){.job = job, .my = offer, .target = job->ad}, slot, "Start", of_slots);
    }
    say_findings(out, "Its Requirements, clause by clause:", of_job, machine->slots->len);
    say_findings(out, "The slots' Start, clause by clause:", of_slots, machine->slots->len);
}

void clauses_warn_of_memory(const Job *job, GString *out)
{
    g_auto(References) references = {0};

    references_add_expr(&references, job->ad, ad_get(job->ad, "Requirements"));
    if (!references_contain(&references, "Memory") || job_expr(job, "Memory") ||
        references_contain(&references, "RequestMemory"))
        return;
    say(out, "Warning: Requirements tests Memory, which chooses a slot but gives the job nothing.");
    say(out, "What it gets is its RequestMemory, so that is probably what you meant to set.");
}
