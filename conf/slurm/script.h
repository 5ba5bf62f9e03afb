/* Batch scripts: their #SBATCH lines, and what sbatch's command line and variables add. */
#pragma once

#include "conf/slurm/getopt.h"

#define BATCH_SCRIPT_MAX 1000000

extern const Option sbatch_options[];

typedef enum {
    TEXT_UNDECIDED, /* so far it has only a #! line and comments */
    TEXT_BATCH_SCRIPT,
    TEXT_OTHER,
} TextKind;

/* Tells a batch script from a submit file, by the text so far. */
TextKind batch_text_kind(const GString *text);
/* Whether it has a whole line that is a command. */
bool batch_directives_are_over(const GString *text);

/* Takes out a byte-order mark and other systems' line ends. Refuses what is no script. */
int batch_script_tidy(GString *script, GError **error);

/* The command line overrides the variables, and they the script. `words` are those after the
 * command's name; its operands are the script's name and arguments. Appends lines to `warnings`. */
int batch_options_read(const char *script, const char *const *environment, const char *const *words,
                       Options *options, GString *warnings, GError **error);
