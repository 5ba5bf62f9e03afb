/* How a command hands `submit` a description of any size, to be taken whole or not at all. A first
 * line gives its length and what the command line adds to it; the text follows. The tree then reads
 * back the warnings too, each after PARCEL_WARNING. */
#pragma once

#include "exec/userfile.h"

#define PARCEL_MARK "#jobfs-parcel "
#define PARCEL_WARNING "# "

/* The fields are SubmitSetup's. Any may be NULL. */
typedef struct {
    char *file_name;
    char **prepended;
    char **appended;
    char *queue;
    bool for_pool; /* the daemon's to say, so no label has it */
} Parcel;

/* The first line, with its newline. */
char *parcel_label(const Parcel *parcel, gsize length);
/* Reads that line, without its newline. */
int parcel_parse(const char *label, Parcel *parcel, gsize *length, GError **error);
void parcel_clear(Parcel *parcel);

/* For a reader of the parcel's text, on behalf of `origin`. */
SubmitSetup parcel_setup(const Parcel *parcel, const Origin *origin, guint32 cluster,
                         UserFiles *files);
/* The reader's warnings, each made safe and on a line that starts with `prefix`. */
void parcel_append_warnings(GString *out, const char *prefix, const SubmitReader *reader);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Parcel, parcel_clear)
