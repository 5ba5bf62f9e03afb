/* The inside of sched/pool/. */
#pragma once

#include "exec/pool/bundle/bundle.h"
#include "sched/core/edit.h"
#include "sched/pool/hooks.h"

enum {
    NEED_CPUS,
    NEED_MEMORY,
    NEED_GPUS,
    NEED_DISK,
    NEED_COUNT,
};

typedef struct {
    const char *name; /* a machine's, for what is free */
    const char *total;
    const char *request;
    const char *provisioned;
    const char *unit;
} NeedKind;

extern const NeedKind need_kinds[NEED_COUNT];

struct PoolLink {
    Pool *pool;
    const ExecListener *started; /* for runs that have started */
    GHashTable *pending;         /* Owner to a GSequence of those not yet handed over */
    GHashTable *places;          /* JobId to its place in one */
    GHashTable *hopeless;        /* JobId: those kept back because no machine fits them */
    GHashTable *foreign;         /* an engine's id to the JobId of a foreign job */
    GHashTable *machines;        /* a slot's name to its Ad */
    GHashTable *run_times;       /* USER/KIND to its seconds; NULL until bundles need it */
    gint64 most[NEED_COUNT];     /* that any machine has; G_MAXINT64 if that is not known */
};

static inline PoolFacts pool_facts_of(const Job *job)
{
    return pool_facts(job_sched(job)->pool->pool);
}

/* machines.c */
typedef enum {
    FITS,
    FITS_NO_PARTITION,
    FITS_NO_SIZE,
    FITS_NO_REQUIREMENTS,
} Fitting;

gint64 pool_need(const Job *job, guint kind);
/* Whether some machine could take it, were that empty. FITS while none is known. */
Fitting pool_fit(const Job *job);
void pool_take_machines(Sched *sched);
/* A name for a new slot on that machine. */
char *pool_new_slot_name(const Sched *sched, const char *machine);

/* pending.c */
void pending_init(PoolLink *link);
void pending_join(Job *job);
void pending_leave(const Job *job);
guint pending_ahead(const Job *job);

/* handover.c */
void pool_hand_over(Job *job);
void pool_make_wait(Job *job);
/* The job has changed since the hand-over, so that a run which has started must not count. */
bool pool_run_is_outdated(const Job *job);
/* Holds it until it asks for something else, or is released. */
void pool_hold_refused(Job *job, const char *reason);

/* bundling.c */
/* At the hand-over: marks the job as one that may share, unless it is likely to be long. */
void bundling_offer(Job *job, const char *kind);
/* After a run that went to its end. */
void bundling_learn(const Job *job);
BundleFacts bundling_facts(const Job *job);

/* reports.c */
extern const PoolListener pool_listener;
void pool_take_place(Job *job, const RunPlace *place);

/* foreign.c */
void foreign_hear(void *data, const ForeignReport *report);
/* Turns what a person has done to it into orders for the engine. */
void foreign_settle(Job *job);
void foreign_steer(const Job *job);
int foreign_check_order(const Job *job, JobEvent event, GError **error);
