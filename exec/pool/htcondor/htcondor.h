/* The inside of the HTCondor engine. A batch is one cluster, whose jobs bear the token in an
 * attribute and write one event log in the spool. A job's index is its ProcId. */
#pragma once

#include "conf/attributes.h"
#include "conf/refusal.h"
#include "exec/pool/engine.h"

#define HTCONDOR_TOKEN "JobfsToken"
#define HTCONDOR_LOG "events.log"
#define HTCONDOR_SCRIPT "jobfs-%s.sh"
#define HTCONDOR_NOT_RUN_STATUS 127

/* syntax.c: HTCondor's older ClassAd syntax, and the text of a submit file. */
/* Whether condor_submit can be told this text, and the schedd leaves it alone. */
bool htcondor_can_spell(const char *text);
/* Appends text that it can spell, so that no macro in it is expanded. */
void htcondor_append_value(GString *out, const char *text);
char *htcondor_expr_text(const Expr *expr);
/* Adds the ads of a `-long` listing, without the attributes that do not parse. */
void htcondor_parse_ads(char *text, GPtrArray *ads);

/* settings.c: what a job asks for, as submit commands. */
typedef struct {
    char *command;
    char *value;
    bool is_the_clusters; /* every job of a cluster must have the same */
} Setting;

/* With only what describe() gets, it leaves out the process's. */
GArray *htcondor_settings(const EngineJob *job);
/* Whether the script must open the job's directory and files, as HTCondor cannot be told them. */
bool htcondor_hides_paths(const EngineJob *job);
/* The absolute path of a program that goes with the job, or NULL. */
char *htcondor_travelling_program(const EngineJob *job);

/* description.c */
int htcondor_describe(const EngineJob *job, const GPtrArray *machines, GString *out,
                      GError **error);
bool htcondor_may_join(const EngineJob *first, const EngineJob *other);
int htcondor_submit_file(const EngineBatch *batch, GString *out, GError **error);

/* script.c: the executable that HTCondor runs. If it cannot start the job, it leaves
 * `HOLD_CODE REASON` in the file `complaint` and exits with HTCONDOR_NOT_RUN_STATUS. */
char *htcondor_script(const EngineJob *job, const char *complaint);
bool htcondor_is_the_nodes(const EngineJob *job, const char *variable);

/* log.c: `jobs` has an empty ad for each ProcId of interest. Those that the log mentions get the
 * attributes that condor_q would have shown. */
void htcondor_parse_log(char *text, GHashTable *jobs);

/* status.c: from an ad of condor_q or of the log. */
extern const char htcondor_queue_attributes[];
void htcondor_judge(const Ad *job, EngineStatus *status);
/* Whether it is the hold of a job that cannot go on as it was submitted. */
bool htcondor_hold_ends_it(const Ad *job);

/* query.c */
/* The ads of those of the owner's jobs that are ours, and that fit the constraint. */
int htcondor_queue(EngineCall *call, const char *constraint, GPtrArray *ads, GError **error);
int htcondor_query(EngineCall *call, EngineStatus *const *jobs, guint count, GError **error);
int htcondor_read_spool(EngineCall *call, EngineStatus *const *jobs, guint count, GError **error);
char *htcondor_complaint_path(const char *spool, guint index);

/* tools.c: runs one of HTCondor's commands. A refusal has the gist of its words, on one line. */
int htcondor_run(EngineCall *call, const char *directory, const char *const *argv, char **output,
                 GError **error);

/* foreign.c */
int htcondor_list_foreign(EngineCall *call, const char *const *followed, bool measures,
                          GPtrArray *jobs, GError **error);
int htcondor_order_foreign(EngineCall *call, const ForeignOrder *order, const char *const *ids,
                           GError **error);

/* slots.c */
Ad *htcondor_slot_as_machine(const Ad *slot);
