/* Picks jobs as HTCondor's commands do: those of any id, cluster or user that is named, which also
 * meet every constraint. Drafts are never picked. */
#pragma once

#include "conf/attributes.h"
#include "conf/jobid.h"
#include "fs/clients/htcondor/tool.h"
#include "fs/clients/htcondor/trees.h"

typedef struct {
    const char *tree_name; /* -name */
    GArray *ids;           /* JobId */
    GArray *clusters;      /* guint32 */
    GPtrArray *users;
    GPtrArray *constraints; /* Expr */
    bool with_nodes;        /* naming a DAG names its nodes, at any depth */
} Query;

Query query_new(void);
void query_clear(Query *query);

/* An id, a cluster or a user. The word must outlast the query. */
int query_add(Query *query, const char *word, GError **error);
int query_add_each(Query *query, const GPtrArray *words, GError **error);
int query_constrain(Query *query, const char *text, GError **error);
int flag_constraint(FlagUse *use, void *query, GError **error);

#define QUERY_FLAGS(query)                                                                         \
    {"name", 1, "MACHINE|PATH", flag_text, &(query).tree_name},                                    \
    {                                                                                              \
        "constraint", 1, "EXPR", flag_constraint, &(query)                                         \
    }

/* How many ids, clusters and users it names. */
guint query_names(const Query *query);
bool query_constraints_hold(const Query *query, const Ad *ad);

/* Each adds ads to an array from ads_new(). Unfinished jobs come in the order of their ids. */
int query_queue(const Query *query, const char *tree, GPtrArray *jobs, GError **error);
int query_history(const Query *query, const char *tree, GPtrArray *jobs, GError **error);

/* Before an edit: refuses if there is no job, or one that was named by its id is missing. */
int query_check_found(const Query *query, const GPtrArray *jobs, GError **error);

/* Writes the order for all of them to the tree's `ctl`, in few transactions. The tree skips the
 * jobs that it cannot apply to, so look at them again afterwards. */
void jobs_order_all(const char *tree, const char *order, const GPtrArray *jobs);
/* Writes to a file of the job. */
int queued_write(const char *tree, const Ad *job, const char *file, const char *text,
                 GError **error);

/* The caller, as Owner spells it. */
const char *query_my_name(void);

JobId queued_id(const Ad *job);
JobStatus queued_status(const Ad *job);
bool queued_is_dag(const Ad *job);
bool queued_is_mine(const Ad *job);
/* Of two pointers to ads. */
int queued_compare_ids(gconstpointer a, gconstpointer b);
/* Evaluates the attribute. */
double queued_number(const Ad *ad, const char *name, double fallback);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Query, query_clear)
