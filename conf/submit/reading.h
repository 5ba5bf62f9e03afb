/* What the parts of a reader share: the macros, the submitter's files, and the warnings. */
#pragma once

#include "conf/submit/macros.h"

typedef struct {
    Macros macros;
    SubmitFiles files;
    bool for_pool;
    gsize text_bytes; /* of the description and all that it has read */
    guint includes;
    GStringChunk *file_names; /* for places */
    GString *warnings;
    guint warning_count;
} Reading;

void reading_init(Reading *reading, const SubmitSetup *setup);
void reading_clear(Reading *reading);

/* Counts text towards SUBMIT_TEXT_MAX. */
int reading_count(Reading *reading, gsize length, GError **error);
/* Feeds `source` the whole of a file, or of a command's output. */
int reading_load(Reading *reading, const char *name, bool is_command, Source *source,
                 GError **error);
int reading_glob(Reading *reading, const char *pattern, char ***paths, GError **error);

/* A warning is given once, and only the first few are kept. */
void reading_warn(Reading *reading, Place place, const char *format, ...) G_GNUC_PRINTF(3, 4);
bool reading_can_warn(const Reading *reading);

/* Removes the final | that marks a command, and tells whether there was one. */
bool take_pipe_mark(char *name);
