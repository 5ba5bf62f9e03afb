/* One command of the root `ctl`: reading it, finding its jobs, and acting on them. The last two
 * spend from a budget, give -EAGAIN when that runs out, and go on from there at the next call. */
#pragma once

#include "sched/edit/order.h"
#include "sched/queue.h"

typedef struct {
    Sched *sched;
    uid_t user;
    const Verb *verb; /* NULL for `set` */
    char *argument;
    GPtrArray *assignments;
    bool is_accepted;
    bool names_one_job; /* then a refusal is reported, not skipped */

    GArray *ranges;
    Where *condition; /* narrows all the ranges */
    guint ranges_done;
    guint64 visits;

    GArray *ids; /* in order, once all are found */
    bool is_unsorted;
    guint ids_done;
} CtlCommand;

/* `*command` is NULL for a blank line or a comment. */
int ctl_command_parse(Sched *sched, uid_t user, const char *text, CtlCommand **command,
                      GError **error);
/* For a command that has been accepted: a selector whose jobs have left since then selects none. */
CtlCommand *ctl_command_parse_again(Sched *sched, uid_t user, const char *text);
void ctl_command_free(CtlCommand *command);

/* Leaves out the jobs up to `after`, and those above `newest`. */
void ctl_command_narrow(CtlCommand *command, JobId after, JobId newest);
int ctl_command_select(CtlCommand *command, gint *budget, GError **error);
/* In a transaction. Skips a job that refuses with an errno that `is_excused` accepts, if given. */
int ctl_command_apply(CtlCommand *command, gint *budget, bool (*is_excused)(int code),
                      GError **error);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(CtlCommand, ctl_command_free)
