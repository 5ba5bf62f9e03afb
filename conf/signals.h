/* Signals by name, and which of a job's processes one is for. */
#pragma once

#include <stdbool.h>

/* Added to a signal's number. With neither, it goes where signals to a job usually go. */
#define SIGNAL_TO_MAIN 0x100  /* the job's first process alone, even if that is a shell */
#define SIGNAL_TO_STEPS 0x200 /* all that srun has started in it */
#define SIGNAL_TARGETS (SIGNAL_TO_MAIN | SIGNAL_TO_STEPS)
/* The name of the process that a step's tasks descend from. */
#define STEP_PROGRAM "srun"

typedef struct {
    char text[16];
} SignalName;

/* TERM, SIGTERM, term or 15. */
bool signal_parse(const char *text, int *signal);
/* The same, perhaps after main:, steps: or all:. */
bool signal_parse_with_target(const char *text, int *signal);
/* It leaves out the target. */
SignalName signal_name(int signal);
