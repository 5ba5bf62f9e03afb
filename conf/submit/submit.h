/* HTCondor's submit language: a pure reader that is fed text in pieces and yields jobs one at a
 * time. One reader is one cluster. It blocks only in the caller's SubmitFiles, and may move from
 * thread to thread between calls. Given a script with #SBATCH lines, it yields that one's jobs. */
#pragma once

#include <glib.h>
#include <stdbool.h>

#include "conf/budget.h"
#include "conf/classad/classad.h"
#include "conf/slurm/request.h"

/* The HTCondor whose language this is. */
#define SUBMIT_VERSION 25, 7, 2
#define SUBMIT_VERSION_DATE "2026-03-16"

/* Past any of these the reader refuses with EFBIG. */
#define SUBMIT_LINE_MAX (1 << 20)      /* bytes in a line, continuations included */
#define SUBMIT_TEXT_MAX (256 << 20)    /* bytes in a description and all that it reads */
#define SUBMIT_VALUE_MAX 120000        /* bytes in an expanded value */
#define SUBMIT_MACROS_MAX 10000        /* names defined */
#define SUBMIT_DEFINED_MAX (16 << 20)  /* bytes in their definitions */
#define SUBMIT_REFERENCES_MAX 100000   /* macros expanded for one line or one job */
#define SUBMIT_NESTING_MAX 64          /* macros in macros, and `if` in `if` */
#define SUBMIT_INCLUDE_DEPTH_MAX 20    /* includes in includes */
#define SUBMIT_INCLUDES_MAX 1000       /* includes in all */
#define SUBMIT_JOBS_MAX 2000000        /* jobs in a cluster, and items in a list */
#define SUBMIT_JOBS_SIZE_MAX (1 << 30) /* bytes in the values of all the jobs */

/* How the reader reaches the submitter's files. Paths and directories are absolute. With a NULL
 * function, a description that needs it is refused. */
typedef struct {
    /* `*text` ends in a NUL that `*length` does not count. EFBIG past `most` bytes. */
    int (*read)(void *data, const char *path, gsize most, char **text, gsize *length,
                GError **error);
    /* The sorted matches, spelt as the pattern spells them; directories end in a slash. */
    int (*glob)(void *data, const char *directory, const char *pattern, char ***paths,
                GError **error);
    /* A command's standard output, as `read` gives a file's. It must exit with 0. */
    int (*run)(void *data, const char *directory, const char *const *argv, gsize most, char **text,
               gsize *length, GError **error);
    void *data;
    Budget *budget; /* the submitter's, charged with what the reader makes of them; may be NULL */
} SubmitFiles;

/* Everything is copied. Lists end in NULL, and may be NULL. */
typedef struct {
    guint32 cluster;
    const char *directory;          /* absolute; relative paths start here */
    const char *file_name;          /* for messages and $(SUBMIT_FILE); may be NULL */
    const char *const *environment; /* the submitter's, for `getenv` and $ENV() */
    /* Lines read before the text, which may override them: `key=value` arguments, VARS PREPEND. */
    const char *const *prepended;
    /* Lines read before each `queue`, which override the text: `-append`, VARS APPEND. */
    const char *const *appended;
    /* A `queue` statement for a text that has none, as `condor_submit -queue` gives; or NULL. */
    const char *queue;
    gint64 now;    /* seconds since 1970, for $(SUBMIT_TIME) and time() */
    bool for_pool; /* containers and URLs are then the engine's to provide, or to refuse */
    SubmitFiles files;
    /* For a batch script. If sbatch's command line is given, the text is taken to be one. */
    const char *const *sbatch;
    const char *user; /* the submitter's name; with NULL, no text is taken for one */
    SlurmSite site;
} SubmitSetup;

/* Lasts until the next call on the reader; take a reference to keep the ad. */
typedef struct {
    guint32 proc;
    /* As Description in sched/queue.h takes it. The parent, which never changes, holds what the
     * jobs share. Iwd and UserLog are absolute, and so is Cmd unless TransferExecutable is false.
     * Other paths are as written, relative to Iwd. */
    Ad *ad;
    const char *const *environment; /* NAME=value: all that the description gives the job */
    bool same_environment;          /* as the job before */
} SubmitJob;

typedef struct SubmitReader SubmitReader;

SubmitReader *submit_reader_new(const SubmitSetup *setup);
void submit_reader_free(SubmitReader *reader);

/* Adds text, which may be cut anywhere. Half a line waits for the rest, or for the end. */
void submit_reader_feed(SubmitReader *reader, const char *text, gsize length);
/* No more text will come. A description without a `queue` statement is then refused. */
void submit_reader_end(SubmitReader *reader);
/* A new reader that has been fed all of its text. */
SubmitReader *submit_read_whole(const SubmitSetup *setup, const char *text, gsize length);

/* Returns 1 and the next job; 0 if the text so far has no more; or a refusal that names the line,
 * which every later call repeats. */
int submit_reader_next(SubmitReader *reader, SubmitJob *job, GError **error);

/* Lines about likely typos and commands with no effect here, so far; empty if none. Each job has
 * those known when it was made, as SubmitWarnings. Users' text in them is not escaped. */
const char *submit_reader_warnings(const SubmitReader *reader);

/* Whether the last line of `text`, ended or not, completes a `queue` statement. */
bool submit_text_ends_in_queue(const char *text, gsize length);
/* True only of whole lines that expand no macro, call no function and read no file, provided that
 * it was true of all before them. */
bool submit_text_is_plain(const char *text, gsize length);

/* Whether an expression has the same value in any ad, at any time. */
bool submit_expr_is_fixed(const Expr *expr);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(SubmitReader, submit_reader_free)
