/* The `why` of a DAG: how far it is, and what is the matter with which node. */
#include "conf/text.h"
#include "sched/dag/model.h"
#include "sched/why/held.h"
#include "sched/why/idle.h"
#include "sched/why/say.h"

#define NODES_EXPLAINED 5
#define MEMBERS_JUDGED_MAX 10000

static const char *const step_names[] = {"PRE script", "job", "POST script"};

static void quote_why(const Job *job, GString *out)
{
    g_autoptr(GString) why = g_string_new(NULL);

    job_why_alone(job, why);

    g_auto(GStrv) lines = g_strsplit(why->str, "\n", -1);
    for (char **line = lines; *line; line++)
        if (**line)
            g_string_append_printf(out, "  %s\n", *line);
}

static void explain_held_node(const Node *node, GString *out)
{
    const Job *job = members_first_stuck(node);

    if (!job)
        return;
    say(out, "Node %s waits for its %s, %s:", node->plan->name, step_names[node->record.step],
        job_id_text(job->id).text);
    quote_why(job, out);
}

void dag_add_awaited(const Job *job, guint most, GPtrArray *jobs)
{
    static const Shown under_way[] = {SHOWN_HELD, SHOWN_IDLE, SHOWN_RUNNING, SHOWN_PRE, SHOWN_POST};
    const Dag *dag = job_is_dag(job) ? dag_find(job_sched(job), job->id) : NULL;

    for (guint i = 0; dag && i < G_N_ELEMENTS(under_way); i++)
        for (const GList *each = dag->shown[under_way[i]].head; each && most > 0; each = each->next)
            for (Job *member = NULL; most > 0 && (member = members_next(each->data, member));
                 most--)
                g_ptr_array_add(jobs, member);
}

/* Held nodes are explained elsewhere. This is for those that only seem to be on their way. */
static void explain_idle_culprits(const Job *dag, GString *out)
{
    g_autoptr(GPtrArray) members = g_ptr_array_new();
    guint count = 0;

    dag_add_awaited(dag, MEMBERS_JUDGED_MAX, members);
    for (guint i = 0; i < members->len && count < NODES_EXPLAINED; i++) {
        const Job *member = members->pdata[i];
        const Node *node = node_of(member);
        bool is_under_way = member->state == JOB_IDLE || member->state == JOB_RUNNING;

        if (!is_under_way || !job_culprit(member))
            continue;
        say(out, "Node %s needs a person, for its %s, %s:", node->plan->name,
            step_names[node->record.step], job_id_text(member->id).text);
        quote_why(member, out);
        count++;
        while (i + 1 < members->len && node_of(members->pdata[i + 1]) == node)
            i++;
    }
}

static void explain_failed_node(const Node *node, GString *out)
{
    const NodeRecord *record = &node->record;
    const Job *job = queue_find(node->dag->sched, (JobId)record->culprit);
    const char *step = step_names[record->step];
    g_autofree char *tries =
        record->attempt ? g_strdup_printf(" in all %" N " attempts", record->attempt + 1) : NULL;
    g_autofree char *start = g_strconcat("Node ", node->plan->name, " failed", tries, NULL);

    if (record->value == RETURN_NOT_SUBMITTED)
        say(out, "%s: its %s could not be queued.", start, step);
    else if (record->value == RETURN_REMOVED)
        say(out, "%s: its %s was removed.", start, step);
    else
        say(out, "%s: its %s %s %" N ".", start, step,
            record->value < 0 ? "was killed by signal" : "exited with", ABS(record->value));
    if (record->problem)
        say(out, "  %s", record->problem);
    if (job) {
        g_autofree char *why = job_file(job, "why");
        say(out, "  See %s", why);
    }
}

static void explain_nodes(const GQueue *nodes, void (*explain)(const Node *, GString *),
                          GString *out)
{
    const GList *each = nodes->head;

    for (guint i = 0; each && i < NODES_EXPLAINED; i++, each = each->next)
        explain(each->data, out);
    if (each)
        say(out, "So it is with %u more: see graph.dot.", nodes->length - NODES_EXPLAINED);
}

static void say_state(const Job *job, GString *out)
{
    const char *reason =
        ad_string(job->ad, job->state == JOB_HELD ? ATTR_HoldReason : ATTR_RemoveReason);

    if (dag_is_stuck(job))
        say(out, "held: this DAG has stopped, because all that could run is held.");
    else if (job->state == JOB_HELD || job->state == JOB_REMOVED)
        say(out, "%s: %s", job_state_name(job->state), reason ? reason : "");
    else if (job->state == JOB_IDLE)
        say(out, "idle: this DAG waits for the jobs of After.");
    else if (job->state == JOB_RUNNING && job_culprit(job))
        say(out, "running: this is the DAG %s. It will never finish as things stand.",
            job_dag_plan(job)->source.path);
    else
        say(out, "%s: this is the DAG %s.", job_state_name(job->state),
            job_dag_plan(job)->source.path);
}

static void say_progress(const Dag *dag, GString *out)
{
    const GQueue *shown = dag->shown;

    say(out, "Nodes done: %u of %u.", shown[SHOWN_DONE].length, dag_total(dag));
    if (shown[SHOWN_FUTILE].length > 0)
        say(out, "Nodes that cannot run, because one before them failed: %u.",
            shown[SHOWN_FUTILE].length);
    if (shown[SHOWN_READY].length > dag->launching)
        say(out, "Nodes that wait their turn, for MAXJOBS or the like: %u.",
            shown[SHOWN_READY].length - dag->launching);
    if (shown[SHOWN_IDLE].length == 0)
        return;

    const Node *node = shown[SHOWN_IDLE].head->data;
    const Job *job = members_next(node, NULL);
    g_autofree char *why = job ? job_file(job, "why") : NULL;
    say(out, "Nodes that wait for a slot: %u. For %s, see %s", shown[SHOWN_IDLE].length,
        node->plan->name, why ? why : "nodes/");
}

static void say_files(const Dag *dag, GString *out)
{
    const Ad *ad = dag_job(dag)->ad;
    g_autofree char *lines =
        g_strconcat(dag->plan->warnings->str, "\n", ad_string(ad, NOTE_DAG_WARNINGS), NULL);
    g_auto(GStrv) warnings = g_strsplit(lines, "\n", -1);

    if (dag->plan->source.rescue)
        say(out, "It started from the rescue file %s.", dag->plan->source.rescue);
    if (ad_string(ad, NOTE_DAG_RESCUE))
        say(out, "What is done is noted in %s.", ad_string(ad, NOTE_DAG_RESCUE));
    if (ad_string(ad, NOTE_DAG_RESCUE_PROBLEM))
        say(out, "It has no rescue file: %s", ad_string(ad, NOTE_DAG_RESCUE_PROBLEM));
    for (char **warning = warnings; *warning; warning++)
        if (**warning)
            say(out, "Warning from %s", *warning);
}

static void say_halt(const Job *job, GString *out)
{
    g_autofree char *path = dag_halt_file(job_dag_plan(job));
    g_autofree char *word = text_shell_word(path);

    say(out, "The file %s halted it: no other node starts.", path);
    say_command(out, "Delete that before it is rerun:", g_strconcat("rm -f ", word, NULL));
}

static void say_way_on(const Job *job, GString *out)
{
    if (job_int(job, NOTE_DAG_CUT) == DAG_HALTED)
        say_halt(job, out);
    if (dag_is_stuck(job))
        say(out, "The DAG carries on by itself as soon as a node is released.");
    else if (job->state == JOB_HELD)
        held_say_cures(job, out);
    else if (job->state == JOB_SUSPENDED)
        say_command(out, "To let it carry on:", job_echo(job, "continue", "ctl"));
    else if (job->state == JOB_REMOVED && job_has_processes(job))
        say(out, "Its nodes are still stopping, or its FINAL node runs.");
    else if ((job->state == JOB_FAILED || job->state == JOB_REMOVED) && !node_of(job))
        say_command(out, "To run the nodes that are not done:", job_echo(job, "rerun", "ctl"));
}

void dag_explain(const Job *job, GString *out)
{
    const Dag *dag = dag_find(job_sched(job), job->id);
    const char *aborter = ad_string(job->ad, NOTE_DAG_ABORTER);

    say_state(job, out);
    if (aborter)
        say(out, "Node %s aborted it, by ABORT-DAG-ON.", aborter);
    say_progress(dag, out);
    if (job->state == JOB_RUNNING || job->state == JOB_REMOVED || dag_is_stuck(job))
        explain_nodes(&dag->shown[SHOWN_HELD], explain_held_node, out);
    if (job->state == JOB_RUNNING && job_culprit(job))
        explain_idle_culprits(job, out);
    explain_nodes(&dag->shown[SHOWN_FAILED], explain_failed_node, out);
    say_files(dag, out);
    say_culprit(job, out);
    say_way_on(job, out);
}

void dag_explain_briefly(const Job *job, GString *out)
{
    g_string_append_printf(out, "DAG: %" N "/%" N " done", job_int(job, ATTR_DAG_NodesDone),
                           job_int(job, ATTR_DAG_NodesTotal));
    if (job_int(job, ATTR_DAG_JobsHeld) > 0)
        g_string_append_printf(out, ", %" N " held", job_int(job, ATTR_DAG_JobsHeld));
    if (job_int(job, ATTR_DAG_NodesFailed) > 0)
        g_string_append_printf(out, ", %" N " failed", job_int(job, ATTR_DAG_NodesFailed));
}

void dag_explain_member(const Job *job, GString *out)
{
    const char *name = ad_string(job->ad, ATTR_DAGNodeName);

    if (name && job_expr(job, ATTR_DAGManJobId))
        say(out, "It belongs to node %s of the DAG %" N ".0.", name,
            job_int(job, ATTR_DAGManJobId));
}
