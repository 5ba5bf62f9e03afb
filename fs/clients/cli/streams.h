/* The descriptors that `jobfs run --wait` gives its job. Most are the caller's own. For a terminal
 * the job gets a pseudo-terminal, which it can have as its controlling one. */
#pragma once

#include <glib.h>
#include <poll.h>
#include <stdbool.h>

typedef struct Streams Streams;

/* Takes note of every descriptor that a program started from here would inherit. */
int streams_open(Streams **streams, GError **error);
/* Passes on what is left of the job's output, and gives the terminal back. */
int streams_close(Streams *streams, GError **error);

/* As exec/keeper/caller_streams.h describes it. False with errno set. */
bool streams_send(Streams *streams, int socket);
/* For a job that starts again. Refuses if input would be lost, or output repeated. */
int streams_rewind(Streams *streams, const char *command, GError **error);

#define STREAMS_POLLED 3

/* Fills in what to wait for, and gives the timeout for poll(). */
int streams_prepare(Streams *streams, struct pollfd *polled);
void streams_relay(Streams *streams, const struct pollfd *polled);

void streams_resize(const Streams *streams);
/* Until the next streams_prepare(). */
void streams_release_terminal(Streams *streams);
/* Whether the last key that the job's terminal got was the one for this signal. */
bool streams_typed_signal(const Streams *streams, int signal);
