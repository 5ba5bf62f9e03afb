#include "sched/why/clauses.h"

#include "conf/size.h"
#include "sched/core/edit.h"
#include "sched/core/placement.h"
#include "sched/edit/attributes.h"
#include "sched/match/claim.h"
#include "sched/why/say.h"

#define CLAUSES_SHOWN_MAX 40
#define MEMORY_SOUGHT_MAX_MIB (1 << 30)
#define NAMES_SHOWN_MAX 12
#define SLOTS_SHOWN_MAX 4

/* One clause, over all the slots that it applies to. */
typedef struct {
    char *text;
    guint ruled_out;
    guint undefined;
    GPtrArray *seen;     /* what it saw, each once: on slots that it rules out, if there are any */
    GPtrArray *seen_on;  /* for each of those, the slots' names */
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
    g_ptr_array_unref(finding->seen_on);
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

static char *describe_unknown(const Probe *probe, Scope scope, const char *name)
{
    g_autofree char *meant = name_meant(probe->my, probe->target, scope, name);
    const char *where = scope == SCOPE_ANY ? " in the job and the slot" : "";

    if (attribute_named(job_sched(probe->job), name) && !ad_defined(probe->job->ad, name))
        return g_strdup_printf("%s is undefined so far", name);
    if (meant)
        return g_strdup_printf("%s%s is undefined%s; did you mean %s?", scope_prefix(scope), name,
                               where, meant);
    return g_strdup_printf("%s%s is undefined%s", scope_prefix(scope), name, where);
}

static void probe_name(Scope scope, const char *name, void *data)
{
    Probe *probe = data;
    bool is_mine = scope == SCOPE_MY || (scope == SCOPE_ANY && ad_get(probe->my, name));
    const Ad *home = is_mine ? probe->my : probe->target;
    const char *prefix = scope_prefix(scope);

    if (probe->names->len >= NAMES_SHOWN_MAX || g_ascii_strcasecmp(name, ATTR_CurrentTime) == 0 ||
        !add_once(probe->names, g_strconcat(prefix, name, NULL)))
        return;

    /* Everyone may read `why`. */
    g_autoptr(Ad) my = secrets_hidden(home);
    g_autoptr(Ad) target = secrets_hidden(is_mine ? probe->target : probe->my);
    g_auto(Value) value = ad_eval(my, name, target, sched_date_s(job_sched(probe->job)));
    g_autoptr(GString) printed = g_string_new(NULL);
    if (secrets_include(name) && ad_defined(home, name))
        g_string_append(printed, "(private)");
    else
        value_print(&value, printed);
    g_string_append_printf(probe->values, "%s%s%s = %.80s", probe->values->len ? ", " : "", prefix,
                           name, printed->str);

    const Expr *definition = ad_defined(home, name);
    if (!definition)
        add_once(probe->finding->unknowns, describe_unknown(probe, scope, name));
    else if (is_mine && !secrets_include(name))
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
    finding->seen_on = g_ptr_array_new_with_free_func(g_free);
    finding->unknowns = g_ptr_array_new_with_free_func(g_free);
    g_ptr_array_add(findings, finding);
    return finding;
}

static void record_values(Finding *finding, const Slot *slot, const char *values)
{
    guint index;

    if (g_ptr_array_find_with_equal_func(finding->seen, values, g_str_equal, &index)) {
        g_autofree char *names = finding->seen_on->pdata[index];
        finding->seen_on->pdata[index] = g_strconcat(names, ", ", slot->name, NULL);
    } else {
        g_ptr_array_add(finding->seen, g_strdup(values));
        g_ptr_array_add(finding->seen_on, g_strdup(slot->name));
    }
}

static void record_clause(Probe probe, const Slot *slot, const Expr *clause, const Value *value)
{
    Finding *finding = probe.finding;
    bool passes = value_is_true(value);

    if (!passes && finding->ruled_out++ == 0) {
        g_ptr_array_set_size(finding->seen, 0);
        g_ptr_array_set_size(finding->seen_on, 0);
    }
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
        record_values(finding, slot, values->str);
}

static void try_policy(Probe probe, const Slot *slot, const char *policy, GPtrArray *findings)
{
    Expr *expr = ad_get(probe.my, policy);

    if (expr_is_literal(expr) && expr_holds(expr, NULL, NULL, 0))
        return;

    g_autoptr(GPtrArray) clauses = expr_clauses(expr);
    guint passed = 0;
    for (guint i = 0; i < clauses->len && findings->len < CLAUSES_SHOWN_MAX; i++) {
        g_auto(Value) value = expr_eval(clauses->pdata[i], probe.my, probe.target,
                                        sched_date_s(job_sched(probe.job)));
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
            say(out, "    on %s: %s", (char *)finding->seen_on->pdata[line],
                (char *)finding->seen->pdata[line]);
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
        try_policy((Probe){.job = job, .my = job->ad, .target = offer}, slot, ATTR_Requirements,
                   of_job);
        try_policy((Probe){.job = job, .my = offer, .target = fit_asking(job, view)}, slot,
                   ATTR_Start, of_slots);
    }
    say_findings(out, "Its Requirements, clause by clause:", of_job, machine->slots->len);
    say_findings(out, "The slots' Start, clause by clause:", of_slots, machine->slots->len);
}

/* The least Memory with which the first slot would meet Requirements; 0 if no amount is enough. */
static gint64 memory_required_mib(const Job *job)
{
    const Machine *machine = job_sched(job)->machine;
    Condition condition = condition_requirements(job, machine->slots->pdata[0], VIEW_EMPTY);
    g_autoptr(Ad) slot = ad_copy(condition.target);
    gint64 too_little = 0;

    for (gint64 step = MEMORY_SOUGHT_MAX_MIB / 2; step > 0; step /= 2) {
        ad_set_int(slot, ATTR_Memory, too_little + step);
        if (!expr_holds(condition.expr, job->ad, slot, condition.now))
            too_little += step;
    }
    return too_little + 1 < MEMORY_SOUGHT_MAX_MIB ? too_little + 1 : 0;
}

void clauses_warn_of_memory(const Job *job, GString *out)
{
    g_auto(References) references = {0};

    references_add_expr(&references, job->ad, ad_get(job->ad, ATTR_Requirements));
    if (!references_contain(&references, ATTR_Memory) || job_expr(job, ATTR_Memory) ||
        references_contain(&references, ATTR_RequestMemory))
        return;
    say(out, "Warning: Requirements tests Memory, which chooses a slot but gives the job nothing.");
    say(out, "What it gets is its RequestMemory, so that is probably what you meant to set.");

    gint64 mib = memory_required_mib(job);
    gint64 most = job_is_active(job) && !placement_of(job)->is_remote
                      ? claim_room_mib(job)
                      : placement_of(job)->largest_slot_mib(job);
    if (mib > request_memory_mib(job, NULL) && mib <= most && !job_state_is_finished(job->state))
        say_command(
            out, "To ask for that much:", job_echo(job, size_text(mib).text, ATTR_RequestMemory));
}
