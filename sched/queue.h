/* The queue as a whole: finding, listing, selecting and adding jobs; events and history. */
#pragma once

#include "conf/budget.h"
#include "sched/sched.h"

#define ANY_STATE JOB_STATE_COUNT
#define ANY_OWNER ((uid_t)-1)
#define NO_OWNER ((uid_t)-2)

/* Unlisted clones too. */
Job *queue_find(Sched *sched, JobId id);
Job *queue_find_named(Sched *sched, uid_t owner, const char *name);
/* The job's name if, for that user, the name means this job; else NULL. */
const char *job_name_for(const Job *job, uid_t user);
/* By id or by name. A name means the user's own job, or else the only one that bears it. */
Job *queue_lookup(Sched *sched, uid_t user, const char *id_or_name);
/* The first listed job whose id is above `after`, so that a walk survives removals. */
Job *queue_next(Sched *sched, JobId after, JobState state, uid_t owner);
guint queue_count(const Sched *sched, JobState state);

/* The names of those who have jobs, sorted. The array owns them. */
GPtrArray *queue_owners(Sched *sched);
/* Also finds a user who has no jobs, after account_await_named(). */
bool queue_find_owner(Sched *sched, const char *name, uid_t *owner);
/* The same, but true too while the name service has yet to answer. */
bool queue_may_be_owner(Sched *sched, const char *name);

/* The work that one write may do at once. */
#define ORDER_BUDGET 4096

/* A line of the root `ctl`: `VERB SELECTOR...` or `set ATTRIBUTE=VALUE SELECTOR...`. EAGAIN, with
 * no `error`, if it takes more than is left of `*budget`: undo the write, and use
 * large_order_start(). */
int queue_order(Sched *sched, uid_t user, const char *text, gint *budget, GError **error);

/* The job belongs to `origin->context->uid`, and `origin->directory` must be set. `name` may be
 * NULL. EEXIST if it is taken. */
int queue_add_draft(Sched *sched, const Origin *origin, const char *name, Job **job,
                    GError **error);
/* A draft that is unlisted until it is first written to, and expires. */
int queue_add_clone(Sched *sched, const Origin *origin, Job **job, GError **error);
/* A large submission gives one to its source. Anyone else passes NULL. */
typedef struct Staging Staging;

/* A line of `run`. `*job` is NULL for a blank line or a comment. */
int queue_add_line(Sched *sched, const Origin *origin, const char *line, Staging *staging,
                   Job **job, GError **error);

/* In a large submission, a line or a draft with an ArrayRange gives only its first job at once.
 * This adds the next, or gives NULL if there is none. */
Job *queue_add_task(Sched *sched, Staging *staging);
bool job_is_array_draft(const Job *job);
int queue_stage_array(Sched *sched, uid_t user, JobId id, Staging *staging, GError **error);

/* A cluster number for a submit description; needs no transaction. Giving back one that no job
 * got lets the next job have it, if none later has been handed out. */
guint32 queue_reserve_cluster(Sched *sched);
void queue_return_cluster(Sched *sched, guint32 cluster);
/* The highest that has been handed out. */
guint32 queue_last_cluster(const Sched *sched);

/* A job from a submit description. */
typedef struct {
    JobId id;
    /* HTCondor's attributes. Jobs whose ads have the same parent share it in memory and on disk,
     * so it must not change afterwards. `JobStatus = 5` submits the job held, with HoldReason and
     * HoldReasonCode if given. `SubmitWarnings`, a string of lines, is repeated in `why`. */
    const Ad *ad;
    Context *context; /* pass the same one for jobs that have the same environment */
} Description;

/* For an array of those that hold a reference to their ad and their context. */
void description_clear(void *data);
int queue_add_description(Sched *sched, const Description *description, Staging *staging, Job **job,
                          GError **error);

/* Whether holds or releases are still passing down a long chain of After. A commit ends that. */
bool queue_is_following_after(const Sched *sched);

/* What rmdir does. EBUSY while the job has processes. */
int queue_drop(Sched *sched, uid_t user, Job *job, GError **error);

typedef struct {
    guint64 number; /* from 1, without gaps */
    gint64 time_us;
    JobId job;
    const char *name;   /* one word, such as "submitted", "started", "held" or "completed" */
    const char *detail; /* users' text, unescaped; may be empty */
} Event;

typedef void (*EventVisitor)(const Event *event, void *data);
guint64 queue_last_event(const Sched *sched);
/* Visits up to `most` committed events above number `after`. The first number tells of a gap. */
void queue_each_event(Sched *sched, guint64 after, guint most, EventVisitor visit, void *data);

/* `ad` is as job_public_ad() gives it. */
typedef void (*HistoryVisitor)(JobId id, JobState state, const Ad *ad, void *data);
/* The jobs that have left the queue, oldest first, `most` at a time. `after` is 0, or what the last
 * call gave; that is 0 once there are no more. */
guint64 queue_each_departed(Sched *sched, guint64 after, guint most, HistoryVisitor visit,
                            void *data);

/* Whether its LeaveJobInQueue is true. Once finished, it is then listed still, and not dropped. */
bool job_is_left_in_queue(const Job *job);

/* A condition that is tried on many jobs, as in where/ and `where` selectors. */

/* What a job's policy, or a condition on one job, may cost. An ordinary one takes under 100. */
#define STEPS_PER_JOB_MAX 5000

typedef struct {
    Expr *expr;
    bool reads_extras; /* State or JobId, which the JSON tables add to a job's ad */
} Where;

int where_parse(const char *text, Where **where, GError **error);
void where_free(Where *where);
/* EINVAL if it has a name that no job has, and that is likely a misspelling. `exempt` has the names
 * that are known to be meant, and may be NULL. Adds the jobs that it looked at to `*visits`. */
int where_check_spelling(Sched *sched, const Where *where, const Ad *exempt, guint64 *visits,
                         GError **error);
/* 1 if the condition holds for the job as `user` sees it, 0 if not, and -EFBIG if it is too costly
 * to try on all. */
int where_test(const Where *where, uid_t user, const Job *job, GError **error);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Where, where_free)

/* Writes that are too large for one transaction. They take many small ones, between which others
 * are served, and are still all or nothing: until a point of no return they can be refused without
 * a trace, and after it they are carried through, by the next daemon if need be.
 *
 * `done` is called once, from sched_tick(), unless the scheduler is closed first. If the disk fills
 * after that point, it is called early with success, and the rest follows when there is room. */

typedef struct Task Task;

/* More new jobs than this make a large submission. */
#define LARGE_SUBMIT_JOBS 256

typedef enum {
    SUPPLY_END,
    SUPPLY_MORE,
    SUPPLY_WAIT, /* nothing until task_wake() */
} Supply;

typedef struct {
    /* Adds at most one job, by queue_add_line() or queue_add_description(), in a transaction that
     * is open. Gives a Supply or a refusal. */
    int (*add)(void *data, Staging *staging, GError **error);
    void (*done)(void *data, int result, const GError *error);
} JobSource;

Task *large_submit_start(Sched *sched, const JobSource *source, void *data);
void task_wake(Task *task);

/* With a refusal, `line` is the one at fault. */
typedef void (*LargeOrderDone)(void *data, int result, const GError *error, const char *line);

/* Lines of the root `ctl` that queue_order() found to be too much. Takes over `lines`. */
void large_order_start(Sched *sched, uid_t user, char **lines, LargeOrderDone done, void *data);

/* Before the close: calls `done` of each that is past its point of no return. A writer who was told
 * of a failure would submit the same jobs again. */
void sched_answer_accepted(Sched *sched);

/* What is charged to the user, with an up-to-date limit. It lasts until the close. */
Budget *quota_budget(Sched *sched, uid_t user);
/* A table of every user's bytes. */
void quota_print(Sched *sched, GString *out);
/* A table of the owners in the order of their standing in fair share. */
void share_print(Sched *sched, GString *out);
