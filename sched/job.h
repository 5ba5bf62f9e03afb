/* One job: reading it, editing it and giving it orders. */
#pragma once

#include "conf/eventlog.h"
#include "sched/sched.h"

/* A value or a command is at most this long. The kernel passes no argument above 128 KiB. */
#define JOB_VALUE_MAX 120000
#define JOB_ENVIRONMENT_MAX (2 * 1024 * 1024)

const char *job_state_name(JobState state);
bool job_state_parse(const char *text, JobState *state);
bool job_state_is_finished(JobState state);

JobId job_id(const Job *job);
JobState job_state(const Job *job);
uid_t job_owner(const Job *job);
/* NULL if it has none. */
const char *job_name(const Job *job);
bool job_is_listed(const Job *job);
bool job_is_dag(const Job *job);
gint64 job_modified_us(const Job *job);
/* True from its start until the last process is gone, which may be after `hold` or `remove`.
 * A DAG counts those of its nodes. */
bool job_has_processes(const Job *job);
/* Whether wait/ may answer: finished, held or suspended, with nothing of it still being written. */
bool job_is_at_rest(const Job *job);
/* The name of its slot, or NULL. */
const char *job_slot(const Job *job);
/* The memory that the executor holds a run to, which MemoryProvisioned shows. */
gint64 job_limit_mib(const Job *job);
/* What the accounts of its slot, the machine and its owner hold for it: at most its limit. It is
 * asked again as the job's state, limit or usage changes. A start needs room for all the limit. */
gint64 job_charge_mib(const Job *job);

/* For evaluation. It also has the scheduler's own notes, whose names start with a dot. */
const Ad *job_ad(const Job *job);
/* The same, with the times of a run that is under way added to the totals. */
Ad *job_current_ad(const Job *job);
/* A flat copy of that without the notes, for showing. From its first start it has the implied
 * attributes too. */
Ad *job_public_ad(const Job *job);
/* False for a note, and for what is undefined or implied. */
bool job_shows_attribute(const char *name, const Expr *expr);

/* EACCES unless `user` owns the job or is an administrator. */
int job_check_access(const Sched *sched, uid_t user, const Job *job, GError **error);

/* This job's "+Custom" files, sorted. The array owns them. */
GPtrArray *job_custom_attributes(const Job *job);

typedef struct {
    char name[NAME_MAX + 1]; /* the listed spelling */
    bool custom;
    bool exists; /* false for a custom attribute that a write would create */
    bool writable;
} AttributeFile;

/* Resolves any spelling of a file's name. ENOENT, with the nearest name as the cure, if it is no
 * attribute's. */
int job_attribute_find(const Job *job, const char *name, AttributeFile *file, GError **error);
/* Appends what the file reads, without the newline. */
void job_attribute_read(Sched *sched, const Job *job, const char *name, GString *out);
/* `text` is what was written, less one final newline. */
int job_attribute_write(Sched *sched, uid_t user, Job *job, const char *name, const char *text,
                        GError **error);
/* Removes a custom attribute. */
int job_attribute_unlink(Sched *sched, uid_t user, Job *job, const char *name, GError **error);
/* One line of the `ad` file: `Name = expression`, a comment or a blank. */
int job_ad_write_line(Sched *sched, uid_t user, Job *job, const char *line, GError **error);

/* As a shell would take it, without a final newline. Empty if the job has none. */
char *job_command(const Job *job);
/* The same for a job that has left the queue, of which only the ad remains. */
char *command_of_ad(const Ad *ad);
int job_command_write(Sched *sched, uid_t user, Job *job, const char *text, GError **error);

const Context *job_context(const Job *job);
/* Cheaper, but its environment may be that of another of the owner's jobs. */
const Context *job_identity(const Job *job);
/* What the job gets: its context's, and what its slot and the executor add. */
char **job_environment(const Job *job);
int job_environment_write(Sched *sched, uid_t user, Job *job, const char *const *environment,
                          GError **error);
/* The `limits` file. */
void job_print_limits(const Job *job, GString *out);
/* The absolute path of the real file. */
char *job_output_path(Sched *sched, const Job *job, Stream stream);
/* The numbers, as guint32, of the attempts whose output may have been set aside; and its path, or
 * NULL. */
GArray *job_earlier_attempts(const Job *job);
char *job_earlier_output(Sched *sched, const Job *job, Stream stream, guint32 attempt);

/* What is written to a job's `ctl` or `state`: a verb with its argument, or the state wanted. */
int job_order(Sched *sched, uid_t user, Job *job, const char *line, GError **error);

/* The `why` file, and a few words for the `queue` table. Users' text in both is made safe. */
void job_why(const Job *job, GString *out);
void job_why_short(const Job *job, GString *out);
/* Without a word of the DAG that it may belong to. */
void job_why_alone(const Job *job, GString *out);

/* LogEntry, oldest first. Entries are only ever added. The array owns their facts. */
GArray *job_log_from(const Job *job, guint64 from);
/* How many entries it has had. A long log loses old ones, and has a generic one in their place. */
guint64 job_log_length(const Job *job);

/* How many of the newest entries have yet to reach the file that UserLog names. Until none has,
 * the job is not at rest and stays in the queue. */
guint job_log_unwritten(const Job *job);
/* The oldest `count` of those have been written, or given up on because of `problem`, which `why`
 * then repeats. Call it from the main loop, outside a transaction and outside an observer. */
void job_log_written(Job *job, guint count, const char *problem);

/* The most that was used between the sample before and this one. */
typedef struct {
    gint64 time_us;
    guint32 attempt;
    gint64 memory_kib;
    gint64 request_mib;
    gint64 limit_mib;
    gint64 cpu_us; /* so far in this attempt */
} Sample;

#define JOB_SAMPLES_MAX 512

/* Sample, oldest first. Neighbours are merged to stay within JOB_SAMPLES_MAX. */
GArray *job_samples(Sched *sched, const Job *job);

/* The job's ad, with the built-in attributes as its last run had them. */
Ad *given_ad(const Job *job);
/* The `given` file. */
bool given_is_recorded(const Job *job);
void given_print(const Job *job, GString *out);

/* A job's environment is for its owner and administrators, also where its ad repeats it. */

bool secrets_are_open_to(const Sched *sched, uid_t user, uid_t owner);
/* Whether this attribute, or attribute file, is one. */
bool secrets_include(const char *name);
bool secrets_are_in(const Ad *ad);
/* A reference to the ad as strangers have it, to read or to evaluate: secrets are undefined. */
Ad *secrets_hidden(const Ad *ad);
/* job_current_ad() and job_public_ad(), as that user has them. */
Ad *job_ad_seen_by(const Job *job, uid_t user);
Ad *job_public_ad_seen_by(const Job *job, uid_t user);

/* Jobs that get no further until a person acts. */

/* One look through the queue. It remembers its answers, so a long chain is followed once. */
typedef struct StuckSearch StuckSearch;

StuckSearch *stuck_search_new(void);
void stuck_search_free(StuckSearch *search);
/* `*culprit` is the job that a person must see to: this one, one that it waits for however
 * indirectly, or NULL. -EAGAIN after a little work: ask again, to go on from there. */
int stuck_search(StuckSearch *search, const Job *job, const Job **culprit);
/* The same at once. It gives up, with NULL, after some thousands of jobs. */
const Job *job_culprit(const Job *job);

/* The first line of the job's `why`. */
char *job_why_line(const Job *job);
/* Whether it has been submitted, and could not start as things stand even if it were released. */
bool job_never_starts(const Job *job);
/* Whether job_never_starts() is worth asking of a new job. Most of a large cluster are alike. */
bool job_stands_for_others(const Job *job);
/* Whether that is only because a slot's Start is plain `false`, as when a queue is paused. */
bool job_meets_closed_slot(const Job *job);
/* What to tell whoever submitted such a job. */
char *job_never_warning(const Job *job);
