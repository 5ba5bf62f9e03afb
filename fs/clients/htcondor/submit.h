/* What condor_submit and condor_submit_dag share. */
#pragma once

#include "conf/jobid.h"
#include "fs/clients/cli/submit.h"

typedef struct {
    JobId first;
    guint count;
} Submitted;

int submitted_parse(const GString *ids, Submitted *submitted, GError **error);
void submitted_print(Submitted submitted);
/* A line of a submit description. */
char *batch_name_line(const char *name);

/* For FILE.condor.sub, as `condor_submit_dag -no_submit` writes it. */
bool description_runs_dagman(const GString *text);
int description_submit_dag(const char *tree, const GString *text, const SubmitHeader *header,
                           Submitted *submitted, GString *warnings, GError **error);
