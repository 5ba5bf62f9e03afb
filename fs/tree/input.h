/* Files that take a stream, which may be split anywhere. Half a line never acts.
 *
 * To add one, define an InputOps in a file of your own and give it a row, as `run` has in root.c:
 *
 *     {"submit", MODE_OPEN_TO_ALL, ENTRY_FRESH, .input = &submit_input},
 *
 * Each open gets an Input at its first write. The operations return 0, a refusal, or INPUT_PARKED;
 * refusals reach the `error` file by themselves. orders.c has the shortest examples. */
#pragma once

#include "exec/worker.h"
#include "fs/tree/handle.h"

/* A pipe or stdio hands text over in blocks of this size. */
#define INPUT_BLOCK 4096
#define INPUT_LINE_MAX (256 * 1024)

/* The answer comes later, through input_resume(). Until then the input stays, gets no other call,
 * and the text that it was given is gone: copy what is needed. Only for files of the root. */
#define INPUT_PARKED 1

struct InputOps {
    /* `write` gets every write as it comes. Otherwise it gets whole lines only, as a string with
     * no NUL inside, and an unended last line at the last close, unless that was cut off. */
    bool raw;
    /* Reading gives what input_add_job() was told, and the file cannot seek. */
    bool reads_ids;
    /* Each write has its own origin. */
    bool follows_writer;
    /* No transaction is open. */
    int (*write)(Input *input, const Call *call, const char *text, gsize size, GError **error);
    /* The last close, if anything was written. Only `error` can tell of a refusal. May be NULL. */
    int (*close)(Input *input, const Call *call, GError **error);
    /* For input_await(): makes the worker end soon. */
    void (*interrupt)(void *state);
    /* Frees `state` if it is set. At an unmount this is the only call, even for a parked input:
     * the main loop has ended by then, and input_resume() must not follow. */
    GDestroyNotify free_state;
};

struct Input {
    void *state;       /* the file's own */
    gsize state_bytes; /* what that holds, for the opener's budget */
    guint64 received;  /* bytes, with those of the write in hand */
    /* Set it to refuse all later writes, for input that makes no sense after a gap. The first
     * refusal stays in `error`, and `close` is not called. */
    bool broken;

    /* The process that wrote first, or last with `follows_writer`, with the opener's identity. Only
     * where `reads_ids` is set. */
    Origin origin;

    /* The rest is input.c's. */
    Handle *handle;
    pid_t session;
    GString *partial;
    JobId newest;   /* of the jobs that the operation in hand has made */
    GString *added; /* their ids, if they can be read back */
    char *culprit;
    guint interruption_timer;
    bool mid_line;
    enum {
        INPUT_OPEN,
        INPUT_ENDING,
        INPUT_CLOSED,
    } stage;
};

/* A job that the operation in hand has made. If that succeeds, the id can be read back and `last`
 * leads to the job. */
void input_add_job(Input *input, JobId id);

/* The text that `error` is to quote for the coming refusal, in place of the whole write. */
void input_blame(Input *input, const char *text);

/* Whether the input so far stops where a writer that was cut off would have stopped. */
bool input_was_cut(const Input *input);
/* The refusal for a tail that is dropped because of that. */
int input_refuse_tail(Input *input, const char *tail, GError **error);

/* Takes the next line off `*text`, without its line end. NULL if there is none. */
char *input_next_line(const char **text);
/* Applies each line of `text`, without its line end, all in one transaction. */
typedef int (*InputLine)(Input *input, const Call *call, const char *line, GError **error);
int input_each_line(Input *input, const Call *call, const char *text, InputLine apply,
                    GError **error);

/* For a worker that has been started on the writer's files. Gives INPUT_PARKED, or 0 if the work
 * has ended already, and then its `done` is not called. */
int input_await(Input *input, Worker *worker);
/* Refuses with what that worker met. Takes over `failure`. */
int input_refuse_reading(GError *failure, GError **error);
/* Ends an operation that gave INPUT_PARKED; call it from the main loop. `error` is set if `result`
 * is negative, and stays the caller's. This may free the input. */
void input_resume(Input *input, int result, const GError *error);

/* For writing.c. Write and close report their refusals, and may give INPUT_PARKED. */
Input *input_new(Handle *handle, pid_t writer);
/* Before each write but the first. */
void input_follow_writer(Input *input, pid_t writer);
int input_write(Input *input, const Call *call, const char *text, gsize size);
int input_close(Input *input);
gsize input_bytes(const Input *input);
void input_free(Input *input);
