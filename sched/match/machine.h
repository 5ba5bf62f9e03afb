/* The machine and its configured slots. */
#pragma once

#include "sched/core/model.h"
#include "sched/core/references.h"

enum {
    RESOURCE_CPUS,
    RESOURCE_MEMORY,
    RESOURCE_DISK,
    RESOURCE_GPUS, /* the first of those that have ids */
    RESOURCE_MAX = 12,
};

typedef struct {
    gint64 of[RESOURCE_MAX];
} Resources;

/* A resource's attribute names, such as Memory, RequestMemory and MemoryProvisioned. */
typedef struct {
    char *name;
    char *request;
    char *provisioned;
    char *assigned;
    const char *unit;
    char **ids;
} ResourceKind;

/* So many of a slot's jobs hold exactly this. */
typedef struct {
    Resources each;
    guint jobs;
} Holding;

typedef struct {
    char *name;
    bool partitionable;
    Resources total;
    Resources used;
    Resources first_id; /* its share of each kind's ids starts here */
    GPtrArray *jobs;
    GArray *holdings;
    GByteArray *numbers; /* for each of its dynamic slots, from the first: whether it exists */

    /* Each inherits from the one before. */
    Ad *facts;
    Ad *configured;
    Ad *edits;
    Ad *views[3]; /* by View; made when needed */
    Resources free_in_view;
    bool is_draining;
    Ad *edits_before; /* NULL unless edited since the last commit */

    /* Left by the last pass of the matchmaker. */
    JobId reserved_for;
    Resources slack; /* what others may take without delaying that job */
} Slot;

struct Machine {
    GPtrArray *slots;
    ResourceKind kinds[RESOURCE_MAX];
    guint kind_count;
    gint64 given_cpus, given_mib; /* what it was made from; 0 for what the host has */
    Resources total;
    Resources used;
    GHashTable *claims; /* a slot's name, dynamic or not, to its job */
    guint paused_count;
    guint outer_count;
    guint parked_count;
    Job *whole; /* the job that holds every slot */

    References referenced; /* by the slots' policies */
    References matched;    /* those, and all else of a job that every match reads */
    bool is_ranked;        /* some slot prefers some jobs */

    guint64 judgements; /* how often a job was held against a slot: the measure of work done */
};

int machine_new(const Config *config, Executor *executor, Machine **machine, GError **error);
void machine_free(Machine *machine);
/* Running jobs and live edits move over to the new machine. */
void machine_replace(Sched *sched, Machine *machine);
Slot *machine_slot(const Machine *machine, const char *name);
bool machine_is_draining(const Machine *machine);
/* Call after any slot's policy has changed. */
void machine_analyse(Machine *machine);

bool resources_fit(const Resources *need, const Resources *room);
void resources_add(Resources *sum, const Resources *part, gint64 sign);

/* Call before the slot changes, appears or goes. */
void slot_touch(Sched *sched, const char *slot);
/* A live edit lasts, also over a restart, until the configuration of that attribute changes.
 * Takes over `expr`. */
void machine_edit(Sched *sched, Slot *slot, const char *name, Expr *expr);
/* Notes in a slot who has last changed one of its attributes. */
void machine_note_editor(Sched *sched, uid_t user, const char *slot, const char *name);
/* Takes back, in an ad from claim_slot_ad(), the edits that may not reach the job's arguments. */
void machine_hide_edits(const Job *job, Ad *slot_ad);
bool machine_restore_edits(Sched *sched, const char *slot, const char *text);
bool machine_has_edits(const Machine *machine);
void machine_save_edits(Sched *sched);
void machine_keep_edits(Machine *machine);
void machine_undo_edits(Sched *sched);
