/* The jobs of a batch script. The submit reader hands over to this when it is given one. */
#pragma once

#include "conf/submit/submit.h"

typedef struct Sbatch Sbatch;

/* Copies what it needs of `setup`, but reads nothing yet. */
Sbatch *sbatch_new(const SubmitSetup *setup);
void sbatch_free(Sbatch *batch);

/* Refuses what is wrong with the directives of a script that has yet to end. */
int sbatch_check(Sbatch *batch, const GString *text, GError **error);
/* As submit_reader_next(), once the text is whole. Appends lines to `warnings`. */
int sbatch_next(Sbatch *batch, GString *text, SubmitJob *job, GString *warnings, GError **error);
