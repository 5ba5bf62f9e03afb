/* The tree as tables. One row drives lookup, listing, stat, read and write for one name, so a new
 * file costs a row in root.c, job.c or slot.c. For a file that takes a stream, see input.h. */
#pragma once

#include <sys/stat.h>

#include "sched/job.h"
#include "sched/queue.h"

typedef struct Tree Tree;
typedef struct Node Node;
typedef struct Handle Handle;
typedef struct Entry Entry;
typedef struct InputOps InputOps;

typedef struct {
    uid_t user;
    gid_t group;
    pid_t pid;
} Caller;

/* One operation on one node. It lasts until the operation returns or its transaction ends. */
typedef struct {
    Tree *tree;
    Sched *sched;
    Node *node;
    Job *job;         /* in a job's directory, and for a link to a job */
    const char *slot; /* in a slot's directory */
    Caller caller;    /* for an open file, whoever opened it */
} Call;

/* ENOENT if the node's job or slot has gone. */
int call_prepare(Call *call, Tree *tree, Node *node, Caller caller);
/* sched_begin() for a call on a job or slot. That first commits what the scheduler has pending,
 * which may take them away. */
int call_begin(const Call *call, GError **error);

typedef enum {
    /* The name always means this node, so the kernel need not ask again. */
    ENTRY_CACHED = 1 << 0,
    /* Each lookup gets a node of its own. A write holds its inode's lock until it is answered,
     * and what one caller sees must not be cached for another. */
    ENTRY_FRESH = 1 << 1,
    /* There can be any number of these, so the kernel is made to forget the oldest. */
    ENTRY_EVICTABLE = 1 << 2,
    ENTRY_PRIVATE = 1 << 3,   /* read only by the job's owner and administrators */
    ENTRY_UNSIZED = 1 << 4,   /* stat says 0, as in /proc, and does not call `show` */
    ENTRY_READ_ONCE = 1 << 5, /* one open calls `show` once, even after a seek to the start */
    ENTRY_ORDERS = 1 << 6,    /* a write may stop the job, and then waits a moment for that */
    ENTRY_CUSTOM = 1 << 7,    /* can be created and unlinked */
    ENTRY_SLOT = 1 << 8,      /* the directory of the slot that it is named after */
    ENTRY_JOB = 1 << 9,       /* the directory of a job */
    ENTRY_SPARED = 1 << 10,   /* opens a few times past the limit, so that users can read why */
} EntryFlag;

/* The changes to a job after which one of its files reads differently. */
typedef enum {
    ON_STATE = 1 << 0,
    ON_ATTRIBUTE = 1 << 1,
    ON_COMMAND = 1 << 2,
    ON_LOG = 1 << 3,
    ON_SAMPLE = 1 << 4,
    ON_CONTEXT = 1 << 5,
} EntryTrigger;

/* Text that is too long to make at once, or that has to be waited for. */
typedef struct {
    /* It is read once, in order, and counts against the user's limit on waiters. */
    bool blocks;
    bool is_endless;
    int (*open)(Handle *handle, const Call *call, GError **error);
    /* Appends the next part, and sets handle->exhausted with the last. -EAGAIN parks the reader
     * until handle_wake(). One that does not block starts over when handle->cursor is 0. */
    int (*more)(Handle *handle, const Call *call, GString *out);
    void (*close)(Handle *handle);
} Source;

typedef struct {
    JobState state;            /* or ANY_STATE */
    uid_t owner;               /* or ANY_OWNER */
    const Where *where;        /* or NULL */
    const struct Batch *batch; /* or NULL */
} JobFilter;

/* Any member may be NULL. */
typedef struct {
    const Entry *rows; /* ends at a row without a name */
    /* For a name that is no row's. Gives a reference, from node_get(). */
    int (*find)(const Call *call, const char *name, Node **node, GError **error);
    /* Adds the names, newly allocated, that are listed after the rows. */
    void (*list)(const Call *call, GPtrArray *names);
    /* For a directory that lists jobs instead: narrows a filter that lets all through. */
    void (*filter)(const Call *call, JobFilter *filter);
    /* Removes an ENTRY_CUSTOM file, inside a transaction. The call is on the file. */
    int (*unlink)(const Call *call, GError **error);
    bool has_directories; /* the names that come and go in it are directories, and not links */
} Directory;

struct Entry {
    const char *name; /* NULL in a row that a directory's `find` gives out under many names */
    mode_t mode;
    guint flags;   /* EntryFlag */
    guint changes; /* EntryTrigger */
    /* The condition for the row to exist, if it has one. */
    bool (*present)(const Call *call);

    /* A file's text, or a link's target. A file with neither of these two reads empty. */
    int (*show)(const Call *call, GString *out, GError **error);
    /* With `show`, for a reader at the end to get what is new: adds the text that follows
     * `*cursor`, which starts at 0, and moves that on. With a NULL `out` it does only the latter.
     */
    void (*grow)(const Call *call, guint64 *cursor, GString *out);
    const Source *source;

    /* Takes one whole write, less its final newline, inside a transaction. */
    int (*store)(const Call *call, const char *text, GError **error);
    const InputOps *input;

    const Directory *directory;
    GDestroyNotify free_data; /* for node->data */
};

#define MODE_DIRECTORY (S_IFDIR | 0755)
#define MODE_LINK (S_IFLNK | 0777)
#define MODE_READ_ONLY (S_IFREG | 0444)
#define MODE_WRITABLE (S_IFREG | 0644)

/* Gives a reference to the node that `name` would be, even if it is not present. */
int directory_find(const Call *directory, const char *name, Node **node, GError **error);
/* Like directory_find(), for a node that is present; `found` is a call on it. */
int directory_lookup(const Call *directory, const char *name, Node **node, Call *found,
                     GError **error);
/* Every name in a directory that has no `filter`. The array owns them. */
GPtrArray *directory_names(const Call *directory);

bool entry_is_present(const Call *call);
void entry_stat_owner(const Call *call, struct stat *status);
bool entry_has_size(const Entry *entry);
/* 0 for a file that has none. */
off_t entry_size(const Call *call);
void entry_stat(const Call *call, struct stat *status);
int entry_check_read(const Call *call, GError **error);
/* Whether the caller may change the job or slot that the node belongs to, if it belongs to one. */
int entry_check_change(const Call *call, GError **error);
/* Only a job's owner gets its text raw: another's terminal would obey the control characters. */
bool call_is_owners(const Call *call);
/* Checks a whole write, and stores it in a transaction of its own. */
int entry_store(const Call *call, const char *text, gsize size, GError **error);

/* Appends the target for the link `call->node` to reach `folder`/`name` from the root. */
void link_print(const Call *call, const char *folder, const char *name, GString *out);
