/* The attributes that jobfs knows. Each is a row of attributes.def, which says how it behaves and
 * gives it a constant, such as ATTR_JobPrio, so that a misspelt name does not compile. */
#pragma once

#define ATTRIBUTE(name, ...) extern const char ATTR_##name[];
#include "conf/attributes.def"

/* HTCondor's numbers; it has no drafts. */
typedef enum {
    STATUS_DRAFT = 0,
    STATUS_IDLE = 1,
    STATUS_RUNNING = 2,
    STATUS_REMOVED = 3,
    STATUS_COMPLETED = 4,
    STATUS_HELD = 5,
    STATUS_SUSPENDED = 7,
    STATUS_COUNT,
} JobStatus;

/* Of HoldReasonCode: HTCondor's numbers, and two of our own. */
typedef enum {
    HOLD_BY_USER = 1,
    HOLD_JOB_POLICY = 3,
    HOLD_CANNOT_RUN = 6,
    HOLD_OUTPUT = 7,
    HOLD_INPUT = 8,
    HOLD_TRANSFER_OUTPUT = 12,
    HOLD_TRANSFER_INPUT = 13,
    HOLD_DIRECTORY = 14,
    HOLD_SUBMITTED = 15,
    HOLD_DEFERRAL = 20,
    HOLD_SLOT_POLICY = 21,
    HOLD_SYSTEM_POLICY = 26,
    HOLD_OUTPUT_SIZE = 33,
    HOLD_MEMORY = 34,
    HOLD_JOB_DURATION = 46,
    HOLD_EXECUTE_DURATION = 47,
    HOLD_AFTER = 1100,
    HOLD_DAG_NODES = 1101,
} HoldCode;

#define HOLD_SUBCODE_MEMORY 102
#define HOLD_SUBCODE_DISK 104

#define UNIVERSE_SCHEDULER 7
#define UNIVERSE_LOCAL 12

typedef enum {
    KIND_OTHER,  /* not a job's */
    KIND_UNKEPT, /* HTCondor would set it, and jobfs never does */
    KIND_CUSTOM, /* it has a meaning, but takes any value, and its file is +Name */
    /* The rest are built in: every job has such a file. */
    KIND_MEASURED, /* set by jobfs alone */
    KIND_MEMORY,   /* these three are requests: a size or count, or an expression */
    KIND_DISK,
    KIND_COUNT,
    KIND_FIXED_MEMORY,
    KIND_INTEGER,
    KIND_SECONDS,
    KIND_BOOL,
    KIND_STRING,
    KIND_DIRECTORY,
    KIND_ARGUMENTS,
    KIND_SIGNAL,
    KIND_ACTION,
    KIND_EXPR,
    KIND_NAME,
    KIND_AFTER,
    KIND_TIME,
    KIND_ARRAY,
} AttributeKind;

typedef enum {
    IS_LISTED = 1 << 0,       /* in every job's directory */
    IS_FIXED = 1 << 1,        /* while the job runs or is suspended */
    IS_ADMINISTERED = 1 << 2, /* administrators may write it, beside the owner and root */
    IS_SECRET = 1 << 3,       /* only the owner and administrators may read it */
    IS_LABEL = 1 << 4,        /* no part of what a run was given */
    IS_NEEDED = 1 << 5,       /* only a draft may lack it */
    IS_NEVER_ZERO = 1 << 6,   /* a count of CPUs */
    IS_PROCESS = 1 << 7,      /* a change takes a waiting job back from its pool */
    IS_REPEATED = 1 << 8,     /* evaluated again and again, so it may not be costly */
    IS_POLICY = 1 << 9,       /* `why` warns if it reads what is not kept */
    IS_OF_HOLD = 1 << 10,     /* a description sets it to submit its job on hold */
    IS_OF_RUN = 1 << 11,      /* forgotten at each start, and by a rerun */
    IS_PEAK = 1 << 12,        /* forgotten with the job's usage, as by a rerun */
    IS_RESET_BY_RERUN = 1 << 13,
    SUBMIT_BY_NAME = 1 << 14, /* its own name is an alias of its command */
    SUBMIT_INERT = 1 << 15,   /* its command warns that it has no effect here */
    SUBMIT_OURS = 1 << 16,    /* its command is not HTCondor's, and may name a macro instead */
    SUBMIT_IGNORES = 1 << 17, /* +Name, which old recipes set as a seed, only gets a warning */
    SUBMIT_ALWAYS = 1 << 18,  /* the rule of a command runs even when it is not set */
    HTCONDOR_TAKES = 1 << 19, /* it is passed on as its command; the next four say how */
    HTCONDOR_OF_CLUSTER = 1 << 20,
    HTCONDOR_WITH_TRANSFER = 1 << 21, /* only for a job that transfers files */
    HTCONDOR_IN_QUOTES = 1 << 22,
    HTCONDOR_UNLESS_ZERO = 1 << 23, /* which leaves the pool's default */
    HTCONDOR_TRANSFER = 1 << 24,    /* it goes into the transfer commands */
    IS_BARE = 1 << 25,              /* custom, but every job also has its file without the + */
    IS_NEVER_NEGATIVE = 1 << 26,
} AttributeFlag;

/* What a write does beside storing the value (sched/edit/write.c). */
typedef enum {
    EFFECT_NONE,
    EFFECT_NAME,    /* takes the name from a finished job that has it */
    EFFECT_AFTER,   /* makes the job wait for others */
    EFFECT_MEMORY,  /* ends the guessing, and resizes or releases the job */
    EFFECT_CEILING, /* changes how far the job may grow */
    EFFECT_ACTION,  /* counts as the owner's choice */
    EFFECT_COMMAND, /* voids the guess of its memory */
    EFFECT_DISK,    /* releases a job that outgrew its scratch directory */
    EFFECT_TIME,    /* turns a time as people write it into seconds since 1970 */
} AttributeEffect;

/* How a submit file writes the value (conf/submit/commands.c). */
typedef enum {
    SYNTAX_OWN, /* the command, if there is one, has a row and a rule of its own there */
    SYNTAX_EXPR,
    SYNTAX_INT,
    SYNTAX_BOOL,
    SYNTAX_COUNT,
    SYNTAX_KIB,
    SYNTAX_MIB,
    SYNTAX_MEMORY,
    /* The rest are text. */
    SYNTAX_STRING,
    SYNTAX_LABEL, /* it may be in quotes */
    SYNTAX_PATH,
    SYNTAX_FILE_LIST,
    SYNTAX_SIGNAL,
    SYNTAX_CRON,
} SubmitSyntax;

typedef struct {
    const char *name;
    AttributeKind kind;
    AttributeFlag flags;
    AttributeEffect effect;
    struct {
        const char *name; /* a built-in attribute's file answers to it too */
        SubmitSyntax syntax;
        const char *aliases[3];
    } command;
    /* What every job inherits. Stored jobs rely on it, so it never changes. */
    const char *initial;
    /* An expression over the rows above it, which is never stored. It is no literal, so that it is
     * not taken for a value that was set. */
    const char *implied;
} Attribute;

/* Ends at a row without a name. */
extern const Attribute attribute_table[];

/* In any case; NULL if there is no such row. */
const Attribute *attribute_find(const char *name);
/* The rows that have this one flag, and then NULL. They are in the table's order, but the listed
 * ones in that of their names. */
const Attribute *const *attributes_with(AttributeFlag flag);
/* The flags of its row, or none. */
AttributeFlag attribute_flags(const char *name);
