/* File transfer: which files go to a run's scratch directory, and which come back. */
#pragma once

#include "conf/classad/classad.h"

/* A note in the job's ad that counts its reruns. What was saved before one is not used after it. */
#define NOTE_RERUNS ".Reruns"
/* And one that is true if the job came from a submit file. */
#define NOTE_DESCRIBED ".Described"

typedef enum {
    RETURN_ON_EXIT,
    RETURN_ON_EXIT_OR_EVICT,
    RETURN_ON_SUCCESS,
} ReturnWhen;

typedef struct {
    bool is_wanted;
    bool takes_program;
    bool leaves_binary; /* a compiled program runs where it is, beside its libraries */
    bool lists_outputs; /* otherwise new and changed files come back */
    bool preserves_paths;
    ReturnWhen when;
    int success_code;
    int checkpoint_code; /* -1 if it has none */
    int reruns;
} TransferRules;

/* `ad` may be NULL. */
TransferRules transfer_rules(const Ad *ad);
/* Where Out or Err is written, once remaps and OutputDestination have moved it; NULL if unset. */
char *transfer_stream_path(const Ad *ad, const char *attribute);
/* Whether it is an http or https URL, and the name that such a file arrives under. */
bool transfer_is_web_url(const char *entry);
char *transfer_url_name(const char *url);

/* The first four are the job's attributes. A string that has no value is empty. */
typedef struct {
    const char *inputs;
    const char *outputs;
    const char *remaps;
    const char *destination;
    const char *scratch;
    const char *saved; /* the directory for what an eviction saves */
    const char *directory;
    const char *program;
    const char *in;
    const char *out;
    const char *err;
    char **environment;
    TransferRules rules;
    int catalog; /* a file in which the first step notes the inputs for the others */
} Transfer;

/* A step blocks, acts with the rights of its process, and takes over SIGTERM: give it a process of
 * its own. It copies all that it can, and then refuses with the first file that it could not. */
typedef int TransferStep(const Transfer *transfer, GError **error);

TransferStep transfer_inputs;
TransferStep transfer_outputs;
/* Copies the outputs so far to `saved`, for transfer_inputs() to give to the next run. */
TransferStep transfer_save;
