/* What the parts of the DAG reader share. Private to conf/dag/. */
#pragma once

#include "conf/dag/dag.h"
#include "conf/refusal.h"

typedef struct {
    DagPlan *plan;
    const SubmitFiles *files;
    GHashTable *categories; /* by name */
    GHashTable *texts;      /* of each file that was read, by path */
    GHashTable *kept;       /* the plan's strings */
    gsize memory_bytes;
    gsize charged; /* of those, to the budget */
    gsize text_bytes;
    gsize directory_bytes;
    guint file_count;
    guint mentions;
    guint warning_count;
    bool is_stored; /* it has been accepted before */
} DagReading;

typedef struct {
    const char *file;
    guint line;
    char *text;
    char *block; /* the inline description that it brings, or NULL */
} DagStatement;

/* These last as long as the plan. */
typedef struct {
    const char *place;
    const char *text;
} DagInline;

/* A file is gone through once for each, so its lines may come in any order. */
typedef enum {
    PASS_DESCRIPTIONS,
    PASS_NODES,
    PASS_SETTINGS,
    PASS_COUNT,
} DagPass;

/* The nodes through which a splice is joined to others. */
typedef struct {
    GPtrArray *first;
    GPtrArray *last;
} DagSplice;

/* A file with those that it includes. Each splice has its own. */
typedef struct {
    DagReading *reading;
    const char *prefix;
    const char *directory;
    guint depth;
    bool is_rescue;
    DagPass pass;
    GPtrArray *nodes; /* what ALL_NODES stands for */
    GHashTable *splices;
    GHashTable *descriptions; /* a name to its DagInline */
} DagScope;

/* A statement that is being carried out. */
typedef struct {
    DagScope *scope;
    const DagStatement *statement;
    const char *keyword;
    const char *usage;
    char *rest; /* the words yet to be taken */
    GError **error;
} DagLine;

/* Reads a file in a scope of which the members up to `is_rescue` are set. */
int dag_scope_read(DagScope *scope, const char *path, GError **error);
/* Carries out a file's statements, with those of each INCLUDE in its place. */
int dag_statements_read(DagScope *scope, const char *path, guint depth, GError **error);
/* Does nothing unless the statement belongs to the scope's present pass. */
int dag_statement_carry_out(DagScope *scope, const DagStatement *statement, GError **error);

/* What things cost in memory, with the allocator's share and that of the tables that hold them. */
enum {
    BYTES_OF_ITEM = 16, /* in a list */
    BYTES_OF_LIST = 80,
    BYTES_OF_SMALL = 64, /* a string, beside its letters; any small struct */
    BYTES_OF_NODE = sizeof(DagNode) + 56,
};

/* Counts that many bytes more, and refuses once the reading has taken too many. */
int dag_reading_charge(DagReading *reading, gsize bytes, GError **error);
/* It lasts as long as the plan. Its cost is counted, for the next charge to check. */
const char *dag_reading_keep(DagReading *reading, const char *text);

/* Cuts the next word off `*rest`; NULL if there is none. Double quotes group. */
char *dag_word(char **rest);
bool dag_word_is(const char *word, const char *keyword);
/* Takes the next word only if it is that keyword. */
bool dag_take_keyword(char **rest, const char *keyword);
int dag_line_misused(const DagLine *line);
int dag_line_number(DagLine *line, int least, int *number);
int dag_line_mention(DagLine *line, guint count);
void dag_line_warn(const DagLine *line, const char *format, ...) G_GNUC_PRINTF(2, 3);
/* These last as long as the plan. */
const char *dag_line_keep(const DagLine *line, const char *text);
const char *dag_line_scoped(const DagLine *line, const char *name);

/* The commands that define things, in nodes.c. */
int dag_define_description(DagLine *line);
int dag_define_job(DagLine *line);
int dag_define_final(DagLine *line);
int dag_define_subdag(DagLine *line);
int dag_define_splice(DagLine *line);
int dag_define_service(DagLine *line);
int dag_define_provisioner(DagLine *line);
/* Adds the nodes that a name, or ALL_NODES, stands for. */
int dag_line_find(DagLine *line, const char *name, GPtrArray *nodes);

/* Those that say more about nodes, in settings.c. */
int dag_set_vars(DagLine *line);
int dag_set_retry(DagLine *line);
int dag_set_abort(DagLine *line);
int dag_set_pre_skip(DagLine *line);
int dag_set_priority(DagLine *line);
int dag_set_category(DagLine *line);
int dag_set_max_jobs(DagLine *line);
int dag_set_done(DagLine *line);
int dag_set_job_attribute(DagLine *line);
int dag_set_environment(DagLine *line);

/* In script.c. */
int dag_set_script(DagLine *line);

/* In links.c. */
int dag_link(DagLine *line);
int dag_check_cycles(const DagPlan *plan, GError **error);

/* Makes the list if need be. */
int dag_line_add(DagLine *line, GPtrArray **list, const void *item);
