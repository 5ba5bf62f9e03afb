/* Reading and changing a job's ad. Every change goes through here, so that it can be undone. */
#pragma once

#include "sched/core/model.h"

/* A draft that the next commit stores. Takes over the references to `common` and `context`. */
Job *job_new(Owner *owner, JobId id, Shared *common, Shared *context);
void job_free(Job *job);
void snapshot_free(Sched *sched, Snapshot *snapshot);

/* Call before changing a job by other means than those below. */
void job_touch(Job *job);
/* Has its policies looked at again before the next commit. */
void job_unsettle(Job *job);

/* Gives it another parent ad. */
void job_set_common(Job *job, Shared *common);

/* These do nothing if the job has that value already. job_set() takes over `expr`. */
void job_set(Job *job, const char *name, Expr *expr);
void job_set_int(Job *job, const char *name, gint64 integer);
void job_set_real(Job *job, const char *name, double real);
void job_set_bool(Job *job, const char *name, bool boolean);
void job_set_string(Job *job, const char *name, const char *string);
/* Back to the default, if the attribute has one. */
void job_unset(Job *job, const char *name);
/* `expr` is borrowed, and may be NULL. */
void job_set_or_unset(Job *job, const char *name, Expr *expr);
void job_count(Job *job, const char *name);
void job_rename_attribute(Job *job, const char *from, const char *to);

/* A flat copy of what users may see. */
Ad *ad_without_notes(const Ad *ad);

Expr *job_expr(const Job *job, const char *name);
gint64 job_int(const Job *job, const char *name);
bool job_flag(const Job *job, const char *name);
Value job_eval(const Job *job, const Expr *expr, const Ad *target);
/* Evaluates it, rounding up; `fallback` unless that gives a number. */
gint64 job_number(const Job *job, const char *name, const Ad *target, gint64 fallback);
bool job_holds(const Job *job, const Expr *expr);

/* What its directory is called. */
char *job_label(const Job *job);
/* The path of one of its files, quoted for a shell. */
char *job_file(const Job *job, const char *file);
/* `echo TEXT > PATH`, to paste into a shell, and the same for one of the job's files. */
char *shell_echo(const char *text, const char *path);
char *job_echo(const Job *job, const char *text, const char *file);

/* What runs a script given after -c: sh, or the interpreter of its #! line. NULL if that one takes
 * no -c. */
char *command_interpreter(const char *script);

/* Today's number, always positive. `slot` may be NULL. */
gint64 request_memory_mib(const Job *job, const Ad *slot);
OnExceeded request_action(const Job *job);
/* What the configuration gives a job that has none. */
gint64 request_default_mib(const Job *job);
