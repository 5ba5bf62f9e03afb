/* Random machines and jobs for the scheduler's property tests, and what must hold of them.
 * The checks work out what fits from the tests' own record of the machine and the executor's. */
#pragma once

#include "tests/support/simulation.h"

#define WORLD_SLOTS_MAX 4
#define WORLD_OWNERS 3
/* A Start that refuses the jobs with +Banned=true. */
#define WORLD_PICKY_START "TARGET.Banned =!= true"

enum {
    CPUS,
    MIB_OF_MEMORY,
    GPUS,
    AMOUNTS
};

typedef struct {
    gint64 of[AMOUNTS];
} Amounts;

typedef struct {
    Amounts size;
    bool partitionable;
    int colour; /* jobs may require one */
} WorldSlot;

typedef struct {
    GRand *random;
    Simulation *sim;
    WorldSlot slots[WORLD_SLOTS_MAX];
    guint slot_count;
    Amounts in_use; /* at the last check */
    Amounts in_slots[WORLD_SLOTS_MAX];
} World;

World *world_new(guint32 seed, bool is_stored);
void world_free(World *world);
/* Reloads with another random machine. */
void world_rebuild(World *world);

/* From `low` to `high`, both included. */
int world_between(World *world, int low, int high);
bool world_one_in(World *world, int times);
uid_t world_some_owner(World *world);
/* Words for a job with random needs, which may be impossible. It keeps within its request. */
GString *world_some_needs(World *world);

/* Whether the job could start if nothing else ran and nothing were drained. */
bool world_could_run(World *world, const Job *job);
/* All that must hold whenever the scheduler is at rest. */
void world_check(World *world);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(World, world_free)
