/* Reading squeue, and putting its reasons into plain words. */
#include <sys/wait.h>

#include "exec/pool/slurm/slurm.h"

#define FIELD_COUNT 7

typedef enum {
    PASSES,
    HOPELESS,
    HELD_BY_PERSON,
    HELD_BY_SLURM,
} Outlook;

/* The first pattern that matches counts. */
static const struct {
    const char *pattern;
    const char *words;
    Outlook outlook;
} reasons[] = {
    {"None", "it has not been considered yet", PASSES},
    {"Resources", "the nodes that fit it are busy", PASSES},
    {"Priority", "other jobs have a higher priority", PASSES},
    {"JobHeldUser", "it was held with scontrol", HELD_BY_PERSON},
    {"JobHeldAdmin", "an administrator held it", HELD_BY_PERSON},
    {"?ob requeued in held state", "it was requeued and held with scontrol", HELD_BY_PERSON},
    {"*held*", "it could not be started", HELD_BY_SLURM},
    {"BeginTime", "its earliest start time has not come", PASSES},
    {"DependencyNeverSatisfied", "a job that it depends on has failed", HOPELESS},
    {"Dependency", "it depends on another job", PASSES},
    {"Licenses", "the licences that it needs are in use", PASSES},
    {"Reservation", "its reservation has not begun", PASSES},
    {"ReqNodeNotAvail*", "the nodes that fit it are down, drained or reserved", PASSES},
    {"Nodes required*", "the nodes that fit it are down, drained or reserved", PASSES},
    {"NodeDown", "a node that it needs is down", PASSES},
    {"PartitionDown", "its partition is down", PASSES},
    {"PartitionInactive", "its partition starts no jobs", PASSES},
    {"PartitionTimeLimit", "its time limit is above its partition's", HOPELESS},
    {"Partition*", "its partition cannot give what it asks for", HOPELESS},
    {"MaxMemPerLimit", "it asks for more memory than its partition allows", HOPELESS},
    {"BadConstraints", "no node meets its constraints", HOPELESS},
    {"InvalidAccount", "its account is not valid", HOPELESS},
    {"InvalidQOS", "its QOS is not valid", HOPELESS},
    {"*NotAllowed", "its partition does not take its account or QOS", HOPELESS},
    {"*Max*PerJob*", "it asks for more than one job may have", HOPELESS},
    {"*Max*PerNode*", "it asks for more than a job may have of one node", HOPELESS},
    {"QOSMin*", "it asks for less than its QOS demands", HOPELESS},
    {"QOS*", "a limit of its QOS has been reached", PASSES},
    {"Assoc*", "a limit of its account has been reached", PASSES},
    {"Prolog", "its node is being prepared", PASSES},
};

/* A wait status in Slurm 22.05, and CODE:SIGNAL in later ones. */
static void parse_exit(const char *text, SlurmRow *row)
{
    char *end;
    int number = (int)g_ascii_strtoll(text, &end, 10);

    row->exit_signal = *end == ':' ? (int)g_ascii_strtoll(end + 1, NULL, 10) : WTERMSIG(number);
    row->exit_code = row->exit_signal ? -1 : *end == ':' ? number : WEXITSTATUS(number);
}

bool slurm_parse_row(char *line, SlurmRow *row)
{
    const char *fields[FIELD_COUNT];

    for (guint i = 0; i < FIELD_COUNT; i++) {
        char *field = i + 1 < FIELD_COUNT ? strsep(&line, "|") : line;
        if (!field)
            return false;
        fields[i] = g_strstrip(field);
    }

    const char *task = strchr(fields[1], '_');
    guint64 index = 0;
    if (!g_ascii_isdigit(*fields[1]) ||
        (task && !g_ascii_string_to_unsigned(task + 1, 10, 0, G_MAXINT32, &index, NULL)))
        return false;
    *row = (SlurmRow){.name = fields[0],
                      .id = fields[1],
                      .index = (guint)index,
                      .state = fields[2],
                      .started_us = CLAMP(g_ascii_strtoll(fields[4], NULL, 10), 0, G_MAXUINT32) *
                                    G_USEC_PER_SEC,
                      .node = fields[5],
                      .reason = fields[6]};
    parse_exit(fields[3], row);
    return true;
}

static void judge_waiting(const SlurmRow *row, EngineStatus *status)
{
    Outlook outlook = strcmp(row->state, "PENDING") == 0 ? PASSES : HELD_BY_SLURM;
    const char *words = NULL;

    for (guint i = 0; i < G_N_ELEMENTS(reasons) && !words; i++) {
        if (g_pattern_match_simple(reasons[i].pattern, row->reason)) {
            words = reasons[i].words;
            outlook = MAX(outlook, reasons[i].outlook);
        }
    }
    status->reason =
        g_strdup_printf("%s (%.200s)", words ? words : "Slurm gives its own reason", row->reason);
    status->state = outlook >= HELD_BY_PERSON ? ENGINE_HELD : ENGINE_WAITING;
    status->is_hopeless = outlook == HOPELESS;
    if (status->state == ENGINE_HELD)
        status->outcome.hold_code = outlook == HELD_BY_PERSON ? HOLD_BY_USER : HOLD_SYSTEM_POLICY;
}

static bool is_one_of(const SlurmRow *row, const char *const *states)
{
    return g_strv_contains(states, row->state);
}

/* A state that a later Slurm adds is taken for running, which loses nothing. */
bool slurm_judge_live(const SlurmRow *row, EngineStatus *status)
{
    if (is_one_of(row,
                  (const char *[]){"COMPLETED", "FAILED", "CANCELLED", "TIMEOUT", "NODE_FAIL",
                                   "PREEMPTED", "BOOT_FAIL", "DEADLINE", "OUT_OF_MEMORY", NULL}))
        return false;
    if (is_one_of(row, (const char *[]){"PENDING", "REQUEUE_HOLD", "SPECIAL_EXIT", "RESV_DEL_HOLD",
                                        NULL})) {
        judge_waiting(row, status);
    } else if (strcmp(row->state, "REVOKED") == 0) {
        status->state = ENGINE_WAITING;
        status->reason = g_strdup("another cluster of the federation has it (REVOKED)");
    } else if (is_one_of(row, (const char *[]){"CONFIGURING", "REQUEUED", "REQUEUE_FED", NULL})) {
        status->state = ENGINE_WAITING;
        status->reason = g_strdup_printf("its node is being prepared (%s)", row->state);
    } else {
        status->state = ENGINE_RUNNING;
        status->started_us = row->started_us;
        status->machine = g_strndup(row->node, strcspn(row->node, ","));
        if (is_one_of(row, (const char *[]){"SUSPENDED", "STOPPED", NULL}))
            status->reason = g_strdup("Slurm has suspended it");
    }
    return true;
}
