/* DAGMan's language: a pure reader that turns a file, and those it names, into a plan. */
#pragma once

#include "conf/submit/submit.h"

/* Past any of these the reader refuses with EFBIG. */
#define DAG_TEXT_MAX (128 << 20) /* bytes in all files, each counted as often as it is used */
#define DAG_DIRECTORIES_MAX (128 << 20) /* bytes in what each DIR names, made absolute */
#define DAG_MEMORY_MAX                                                                             \
    (128 << 20)              /* bytes that reading them takes beside the text, by estimate         \
                              */
#define DAG_FILES_MAX 100000 /* uses of INCLUDE and SPLICE */
#define DAG_DEPTH_MAX 20     /* files in files */
#define DAG_NODES_MAX 500000
#define DAG_MENTIONS_MAX 10000000 /* of nodes by commands, with ALL_NODES and splices spelt out */
#define DAG_NAME_MAX 255          /* bytes, with the splices' names; a slash counts as three */

#define DAG_NO_VALUE G_MININT
#define DAG_RESCUES_MAX 100

typedef struct {
    char **words; /* the program, then its arguments */
    int defer_status;
    int defer_s;
} DagScript;

typedef struct {
    guint index;
    const char *name;
    int most; /* negative for no limit */
} DagCategory;

/* One PARENT line. Keeping it whole makes a thousand parents of a thousand children cheap. */
typedef struct {
    guint index;
    GPtrArray *parents; /* DagNode */
    GPtrArray *children;
} DagLink;

typedef struct {
    guint index;
    const char *name;
    const char *directory; /* absolute */
    const char *file;      /* as written; for an inline description, where it stands */
    const char *text;      /* an inline description, or NULL */
    bool is_subdag;
    bool is_noop;
    bool is_done;
    bool is_rescued; /* done, says the rescue file */

    /* Each of these four may be NULL. */
    GPtrArray *prepended; /* VARS, as lines of a submit description */
    GPtrArray *appended;
    GPtrArray *above; /* DagLink, in which it is a child */
    GPtrArray *below;

    const DagScript *pre;
    const DagScript *post;
    const DagCategory *category;
    int priority;
    int retries;
    int unless_exit; /* this and the next three may be DAG_NO_VALUE */
    int pre_skip;
    int abort_on;
    int abort_return;
} DagNode;

typedef struct {
    const char *path;      /* absolute, as are the next two */
    const char *directory; /* where relative paths start */
    const char *rescue;    /* or NULL */
} DagSource;

/* It never changes, so threads may share it. */
typedef struct {
    DagSource source;
    GPtrArray *nodes;
    GPtrArray *links;
    GPtrArray *categories;
    GHashTable *by_name;
    const DagNode *final; /* or NULL */
    GString *warnings;    /* lines; users' text in them is not escaped */
    /* A stored format: the files as they were read, so that later edits to them change nothing. */
    GBytes *encoded;

    GPtrArray *scripts;
    GStringChunk *strings;
} DagPlan;

/* Only `files->read` is used. A refusal names the file and line. */
int dag_plan_read(const DagSource *source, const SubmitFiles *files, DagPlan **plan,
                  GError **error);
DagPlan *dag_plan_ref(DagPlan *plan);
void dag_plan_unref(DagPlan *plan);

int dag_plan_decode(GBytes *bytes, DagPlan **plan, GError **error);

/* A line of the `dag` file: `[-force] [-usedagdir] [-maxjobs N] PATH`. */
typedef struct {
    char *path; /* absolute; NULL for a blank line or a comment */
    char *directory;
    bool force;
    int max_jobs; /* 0 for no limit */
} DagRequest;

int dag_request_parse(const char *line, const char *directory, DagRequest *request, GError **error);
void dag_request_clear(DagRequest *request);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(DagPlan, dag_plan_unref)
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(DagRequest, dag_request_clear)
