/* An open file or directory, with the one request that may be parked on it. A parked request gets
 * exactly one answer: its result, EINTR, or an error when the daemon ends. */
#pragma once

#include <fuse_lowlevel.h>

#include "fs/tree/node.h"

/* How long one turn of the loop may spend on a long piece of work. */
#define SLICE_US 1000

typedef struct Input Input;
typedef void (*Continuation)(Handle *handle, fuse_req_t request, size_t size, off_t offset);

struct Handle {
    Tree *tree;
    Node *node;
    Caller opener;
    int flags;
    bool is_waiter;
    gsize charged; /* to the opener's budget */
    bool created;  /* this open made the file */

    /* Reading. Text is made once, so that reads are not torn. */
    GString *text;
    off_t start;    /* the offset of `text` in the file */
    off_t position; /* in a file that is read in order */
    guint64 cursor; /* the source's own, as is `state` */
    void *state;
    GPtrArray *names; /* of a directory */
    guint version;    /* the node's, when the text was made */
    bool rendered;
    bool exhausted; /* the source has no more */
    bool at_end;    /* the reader has been told so */
    struct fuse_pollhandle *poll;

    /* Writing */
    bool written;
    bool is_cut;
    GString *block; /* a value that stdio may have split */
    Input *input;

    struct {
        fuse_req_t request;
        size_t size;
        off_t offset;
        Continuation go_on;
        guint timer;
        guint interruption;
    } parked;
};

Handle *handle_new(const Call *call, int flags);
/* Like handle_new(), with the checks and the source's part that open() needs. */
int handle_open(const Call *call, int flags, Handle **handle, GError **error);
void handle_free(Handle *handle);
/* A call with the opener's authority. */
int handle_call(const Handle *handle, Call *call);
bool handle_reads_ids(const Handle *handle);
/* Charges the text that it holds to the opener's budget. */
void handle_count(Handle *handle);
/* That, and then EDQUOT unless there is room for `more`. */
int handle_check_room(Handle *handle, gsize more, GError **error);

/* `size` and `offset` are kept for the answer. */
void handle_park(Handle *handle, fuse_req_t request, size_t size, off_t offset);
/* Lets a signal end the parked request. Not for a write, which has already acted. */
void handle_allow_interrupt(Handle *handle);
/* Parks a read until other requests have had their turn. */
void handle_go_on_later(Handle *handle, fuse_req_t request, size_t size, off_t offset,
                        Continuation go_on);
fuse_req_t handle_unpark(Handle *handle);

/* reading.c. Each of these two answers its request, at once or later. */
void handle_read(Handle *handle, fuse_req_t request, size_t size, off_t offset);
void handle_poll(Handle *handle, fuse_req_t request, struct fuse_pollhandle *poll);
/* The source may have more: tells whoever waits in read() or poll(). */
void handle_wake(Handle *handle);
/* After a commit. */
void handles_wake_pollers(Tree *tree);

/* writing.c. Answers the request, at once or later. */
void handle_write(Handle *handle, fuse_req_t request, Caller writer, const char *text, size_t size,
                  off_t offset);
/* The last close. Frees the handle, at once or later. */
void handle_release(Handle *handle);
/* As if the file were opened, written once and closed. Reports a refusal. */
int handle_write_whole(const Call *call, const GString *text);
/* After a commit: answers the orders whose jobs have stopped. */
void handles_settle(Tree *tree);
