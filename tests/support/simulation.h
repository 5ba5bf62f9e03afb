/* The real scheduler on a simulated clock and executor, so that a day passes in a moment.
 *
 * A job's custom attributes say what its program does:
 *   +Seconds      how long it works (10)
 *   +FirstMiB     what it uses at first (1), rising in steps to
 *   +PeakMiB      what it uses for the last quarter of its work
 *   +Status       its exit status (0)
 *   +StopSeconds  how long it takes to heed a signal other than SIGKILL (0)
 *   +FailsToPark, +FailsToResume   if true
 *
 * The program aborts if a run is started twice, or if the scheduler never comes to rest. */
#pragma once

#include "exec/pool/pool.h"
#include "sched/job.h"
#include "sched/queue.h"

#define SIM_ADMINISTRATOR 0
#define SIM_FIRST_USER 61000

/* What a program uses, up to that much of its work. */
typedef struct {
    gint64 until_us;
    gint64 mib;
} SimStep;

typedef struct {
    RunId id;
    Ad *ad; /* the job's, when it started */
    Limits limits;
    char *gpus; /* CUDA_VISIBLE_DEVICES, or NULL */

    GArray *curve; /* SimStep */
    gint64 work_us;
    gint64 done_us;
    gint64 stop_at_us;
    guint step;
    gint64 memory_mib;
    gint64 peak_mib;
    bool is_paused;
    bool is_suspended;
    bool wants_parking; /* the last order */
    bool is_parked;     /* it holds no memory, though memory_mib stays */
    gint64 moved_at_us; /* when parking or coming back is done; 0 if neither is under way */
    bool has_news;      /* the scheduler has yet to hear how it stands */
    bool has_ended;
    Outcome outcome;
} SimRun;

typedef struct {
    Executor executor;
    ExecFacts facts;
    Sched *sched;
    const Engine *engine; /* these two are NULL on one machine */
    Pool *pool;
    char *config;
    char *directory; /* of the store; NULL if nothing is kept */
    gint64 parking_room_mib;
    bool parks_in_turn; /* all runs share the 500 MiB a second */
    GHashTable *curves; /* by JobId */
    struct {
        guint exits;
        guint parkings;
        gint64 lost_us; /* the work of runs that were cut short */
    } totals;
    gint64 now_us;
    gint64 step_us; /* how far the wall clock has been set ahead of that */
    const char *boot;
    gint64 wake_us;
    GPtrArray *runs;     /* SimRun, until forgotten */
    GHashTable *started; /* every run there has been */
} Simulation;

Simulation *sim_new(const char *config);
/* With a real store file, which sim_restart() needs. */
Simulation *sim_new_stored(const char *config);
/* Stored too. The pool runs on the real clock, from the default main context. */
Simulation *sim_new_pooled(const char *config, const Engine *engine);
void sim_free(Simulation *sim);
void sim_restart(Simulation *sim);
int sim_reload(Simulation *sim, const char *config);

/* Parking is "none" until this gives it room. It moves 500 MiB a second each way. */
void sim_set_parking(Simulation *sim, gint64 room_mib);

/* Before the job starts: SimSteps in place of its attributes, unseen by the scheduler. */
void sim_set_curve(Simulation *sim, const Job *job, GArray *curve);
/* What the runs hold of the machine's memory. One that is on its way in or out counts whole. */
gint64 sim_resident_mib(const Simulation *sim);

/* Does all that is due now. */
void sim_settle(Simulation *sim);
/* Goes on to the next moment at which anything happens. If there is none up to `until_us`, goes
 * there (unless that is SCHED_NEVER) and returns false. */
bool sim_advance(Simulation *sim, gint64 until_us);
void sim_pass(Simulation *sim, gint64 seconds);

/* A line of `run` without its command, inside a transaction of the caller's. */
int sim_add(Simulation *sim, uid_t user, const char *words, Job **job);
/* Each of these is a transaction. */
Job *sim_submit(Simulation *sim, uid_t user, const char *format, ...) G_GNUC_PRINTF(3, 4);
int sim_order(Simulation *sim, Job *job, const char *line);
int sim_write(Simulation *sim, Job *job, const char *name, const char *text);
int sim_queue_order(Simulation *sim, const char *line);
int sim_slot_order(Simulation *sim, const char *slot, const char *line);
int sim_slot_write(Simulation *sim, const char *slot, const char *name, const char *text);

/* What the attribute's file reads, as a number; 0 if it is undefined. */
gint64 sim_number(Simulation *sim, const Job *job, const char *name);
char *sim_why(Simulation *sim, const Job *job);
/* Everything that users can read of the jobs and slots. */
char *sim_picture(Simulation *sim);

#define SIM_EACH_JOB(sim, job, state)                                                              \
    for (Job * (job) = queue_next((sim)->sched, JOB_ID_NONE, state, ANY_OWNER); job;               \
         (job) = queue_next((sim)->sched, job_id(job), state, ANY_OWNER))

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Simulation, sim_free)

/* The executor, for simulation.c. */
extern const ExecOps sim_executor_ops;
void sim_run_free(gpointer data);
gint64 sim_run_due_us(const Simulation *sim, const SimRun *run);
void sim_run_work(SimRun *run, gint64 elapsed_us);
/* Call when it is due. */
void sim_run_act(Simulation *sim, SimRun *run);
