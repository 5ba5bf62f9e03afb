/* How a command hands `submit` a description of any size, to be taken whole or not at all. A first
 * line gives its length and what the command line adds to it; the text follows. The tree then reads
 * back the warnings too, each after SUBMIT_HEADER_WARNING. */
#pragma once

#include "exec/userfile.h"

#define SUBMIT_HEADER_MARK "#jobfs-parcel "
#define SUBMIT_HEADER_WARNING "# "

/* The fields are SubmitSetup's. Any may be NULL. */
typedef struct {
    char *file_name;
    char **prepended;
    char **appended;
    char *queue;
    bool for_pool; /* the daemon's to say, so no label has it */
} SubmitHeader;

/* The first line, with its newline. */
char *submit_header_label(const SubmitHeader *submit_header, gsize length);
/* Reads that line, without its newline. */
int submit_header_parse(const char *label, SubmitHeader *submit_header, gsize *length,
                        GError **error);
void submit_header_clear(SubmitHeader *submit_header);

/* For a reader of the header's text, on behalf of `origin`. */
SubmitSetup submit_header_setup(const SubmitHeader *submit_header, const Origin *origin,
                                guint32 cluster, UserFiles *files);
/* The reader's warnings, each made safe and on a line that starts with `prefix`. */
void submit_header_append_warnings(GString *out, const char *prefix, const SubmitReader *reader);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(SubmitHeader, submit_header_clear)
