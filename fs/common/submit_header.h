/* How a command hands `submit` a description of any size, to be taken whole or not at all. A first
 * line gives its length and what the command line adds to it; the text follows. The tree then reads
 * back the warnings too, each after SUBMIT_HEADER_WARNING. */
#pragma once

#include "exec/userfile.h"

/* Commands of other releases send this word, and so the refusals use it too. */
#define SUBMIT_HEADER_MARK "#jobfs-parcel "
#define SUBMIT_HEADER_WARNING "# "

/* The fields are SubmitSetup's. Any may be NULL. */
typedef struct {
    char *file_name;
    char **prepended;
    char **appended;
    char *queue;
    char **sbatch;
    /* The daemon's to say, so they are never sent. */
    bool for_pool;
    const char *user;
    SlurmSite site;
} SubmitHeader;

/* The first line, with its newline. */
char *submit_header_format(const SubmitHeader *header, gsize length);
/* Reads that line, without its newline. */
int submit_header_parse(const char *line, SubmitHeader *header, gsize *length, GError **error);
void submit_header_clear(SubmitHeader *header);

/* For a reader of the text after the header, on behalf of `origin`. */
SubmitSetup submit_header_setup(const SubmitHeader *header, const Origin *origin, guint32 cluster,
                                UserFiles *files);
/* The reader's warnings, each made safe and on a line that starts with `prefix`. */
void submit_header_append_warnings(GString *out, const char *prefix, const SubmitReader *reader);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(SubmitHeader, submit_header_clear)
