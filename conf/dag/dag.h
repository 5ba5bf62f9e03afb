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

/* What a script's argument may stand for. Those from WORD_RETURN on are unknown to a PRE script. */
typedef enum {
    WORD_PLAIN,
    WORD_NODE,
    WORD_RETRY,
    WORD_MAX_RETRIES,
    WORD_DAG_STATUS,
    WORD_DAGID,
    WORD_NODE_COUNT,
    WORD_QUEUED_COUNT,
    WORD_DONE_COUNT,
    WORD_FAILED_COUNT,
    WORD_FUTILE_COUNT,
    WORD_RETURN,
    WORD_PRE_SCRIPT_RETURN,
    WORD_JOBID,
    WORD_CLUSTERID,
    WORD_JOB_COUNT,
    WORD_JOB_ABORT_COUNT,
    WORD_SUCCESS,
    WORD_EXIT_CODES,
    WORD_EXIT_CODE_COUNTS,
    WORD_EXIT_CODE_LIST,
    WORD_COUNT,
} DagWord;

DagWord dag_script_word(const char *argument, bool is_pre);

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
    bool is_service; /* runs beside the others, and does not count */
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
    const DagScript *hold;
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
    GPtrArray *settings;  /* SET_JOB_ATTR, as lines of a submit description */
    GPtrArray *variables; /* ENV SET, as NAME=value */
    GString *warnings;    /* lines; users' text in them is not escaped */
    /* A stored format: the files as they were read, so that later edits to them change nothing. */
    GBytes *encoded;
    gsize bytes; /* of memory, by estimate */

    GPtrArray *scripts;
    GStringChunk *strings;
} DagPlan;

/* Only `files->read` is used. A refusal names the file and line. */
int dag_plan_read(const DagSource *source, const SubmitFiles *files, DagPlan **plan,
                  GError **error);
DagPlan *dag_plan_ref(DagPlan *plan);
void dag_plan_unref(DagPlan *plan);

int dag_plan_decode(GBytes *bytes, DagPlan **plan, GError **error);

/* The names of its parents, with commas between. It stops growing once past `most` bytes. */
char *dag_node_parents(const DagNode *node, gsize most);

/* What a node's description is told of its DAG. */
typedef struct {
    guint32 dag;
    int retry;
    int status;
    guint failed;
} DagMacros;

/* A reader of the node's description, which has been given all of it. `setup` lacks only what the
 * node says. Fails if the submit file cannot be read. */
int dag_node_reader(const DagNode *node, DagMacros macros, SubmitSetup setup, SubmitReader **reader,
                    GError **error);

/* A line of the `dag` file: `[OPTION...] PATH`. */
typedef struct {
    char *path; /* absolute; NULL for a blank line or a comment */
    char *directory;
    bool force;
    int max_jobs; /* these two are 0 for no limit */
    int max_idle;
    GPtrArray *appended; /* lines of a submit description for the DAG's own job; or NULL */
} DagRequest;

int dag_request_parse(const char *line, const char *directory, DagRequest *request, GError **error);
void dag_request_clear(DagRequest *request);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(DagPlan, dag_plan_unref)
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(DagRequest, dag_request_clear)
