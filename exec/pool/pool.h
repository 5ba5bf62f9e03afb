/* The executor that hands jobs to a pool's engine, and what it offers beyond exec.h. A run that has
 * been started may wait in the engine's queue for long. Of ExecOps it has only what is about runs,
 * `facts` and `configure`. */
#pragma once

#include "conf/attributes.h"
#include "exec/exec.h"

/* Marks a job as the pool's, and names its +Attributes, with commas between. */
#define NOTE_POOL_CUSTOM ".PoolCustom"
#define NOTE_POOL_FOREIGN ".PoolForeign" /* it was submitted without jobfs */
#define NOTE_POOL_NAME ".PoolName"       /* what the engine is to call it */

typedef struct Pool Pool;
typedef struct Engine Engine;

typedef enum {
    PLACE_WAITING,
    PLACE_HELD,
    PLACE_RUNNING,
    PLACE_REMOVED, /* and not by us; `ended` follows */
} PlaceState;

/* Where a run stands with the engine. Any of the strings may be NULL. */
typedef struct {
    PlaceState state;
    const char *id;
    const char *reason;
    const char *machine;
    bool is_hopeless;
    int hold_code;
    gint64 started_us;
} RunPlace;

/* News of a job that was submitted without jobfs. */
typedef struct {
    RunPlace place;
    const Ad *ad;           /* what it runs and asks for; NULL if the engine has forgotten it */
    const Outcome *outcome; /* its usage counts in any case */
    bool has_ended;
    bool lingers;        /* it is held, but the engine counts it as finished */
    const char *refusal; /* the engine's, of the last order */
} ForeignReport;

typedef struct {
    ExecListener runs; /* `exceeded` comes only of a task in a bundle */
    /* When it changes, and once after `adopt`. PLACE_RUNNING comes before any usage or exit. */
    void (*placed)(void *data, RunId run, const RunPlace *place);
    void (*machines_changed)(void *data);
    /* Whether a job is kept from the engine until the machines change. */
    bool (*awaits_machines)(void *data);
    /* When one changes or appears, and after orders for it; never while an order is to come. */
    void (*found)(void *data, const ForeignReport *report);
} PoolListener;

typedef struct {
    const char *title;
    bool can_suspend;
    bool can_signal;
    bool matches; /* see Engine */
    /* Ads, as Engine describes them, sorted by Name. Empty until the engine has answered. */
    const GPtrArray *machines;
} PoolFacts;

/* By PoolEngine; NULL for POOL_NONE. */
extern const Engine *const pool_engines[];

/* Gives NULL if `engine` is. In either case it refuses a state directory that has jobs with another
 * engine. `local` outlives it. */
int pool_new(const Engine *engine, const Config *config, const char *state_directory,
             Executor *local, Pool **pool, GError **error);
void pool_free(Pool *pool);

/* By default, the local and scheduler universes do, such as a DAG's scripts. */
static inline bool pool_runs_here(const Ad *job)
{
    gint64 universe = ad_int(job, ATTR_JobUniverse, 0);

    return ad_bool(job, ATTR_RunLocally,
                   universe == UNIVERSE_SCHEDULER || universe == UNIVERSE_LOCAL);
}

Executor *pool_executor(Pool *pool);
void pool_listen(Pool *pool, const PoolListener *listener, void *data);
PoolFacts pool_facts(const Pool *pool);
/* `key value` lines for the `status` file. */
void pool_print_status(const Pool *pool, GString *out);
/* Why the owner's jobs cannot be followed just now, or else handed over; or NULL. */
const char *pool_problem(const Pool *pool, uid_t owner, bool is_with_engine);
/* Asks for the machines again if the list is old, as it gets while there are no jobs. */
void pool_refresh_machines(Pool *pool);
/* The sum of an attribute over the machines. */
gint64 pool_total(const Pool *pool, const char *attribute);

/* Whether the machine, were it empty, would meet the job's Requirements. */
bool pool_machine_meets(const Ad *machine, const Ad *job, gint64 now_s);

/* Appends what the engine would be asked for a job with this ad, which has MemoryProvisioned and
 * the like, or refuses the job. */
int pool_describe(const Pool *pool, const Ad *ad, GString *out, GError **error);

/* The run ends with END_STOPPED, unless it has started. */
void pool_withdraw(Pool *pool, RunId id);
/* Lifts a PLACE_HELD. The next `placed` tells whether that worked. */
void pool_release(Pool *pool, RunId id);

/* Follows a foreign job. `orders` has a line for each since its last report, such as `hold` or
 * `memory 2048`; those that were given before are not repeated. */
void pool_follow(Pool *pool, RunId id, const char *engine_id, const char *orders);
