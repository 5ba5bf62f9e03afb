/* Drives the local executor with real processes, in a folder of its own. */
#pragma once

#include "exec/exec.h"
#include "tests/support/unit.h"

/* What the listener has heard of one run. */
typedef struct {
    RunId id;
    Limits limits;
    Usage usage;
    int exceeded;
    bool grows; /* `exceeded` is answered with a larger limit */
    bool ended;
    Outcome outcome;
} Heard;

typedef struct {
    char *root;
    char *state;
    Config *config;
    Executor *executor;
    Context *context;
    GPtrArray *heard;
} Rig;

/* The test's working directory is the jobs' too. */
extern Rig rig;

#define EXEC(operation, ...) rig.executor->ops->operation(rig.executor, ##__VA_ARGS__)

/* Returns false, after saying that the test is skipped, if it asks for cgroups and there are none.
 * Everything is ended and removed when the test exits. */
bool rig_open(Enforcement enforcement);
void rig_disconnect(void);
/* A new executor, which adopts the runs that have not ended. */
void rig_reconnect(void);

Heard *rig_expect(void);
/* Fills in the run, the context and the directory, and a limit if it has none. */
Heard *rig_launch(Launch launch);
Heard *rig_shell(const char *command, gint64 memory_mib, AtLimit at_limit);
/* Returns once its process waits for a FIFO, short of its exec(). */
Heard *rig_launch_stuck(void);
const Outcome *rig_outcome(Heard *heard);
void rig_assert_exits(Heard *heard, int exit_code);
/* It lasts until the next call. */
const char *rig_read(const char *path);
const char *rig_output(const Heard *heard);
pid_t rig_await_pid(const char *path);
void rig_create(const char *path);
bool rig_exists(const char *path);
bool rig_is_gone(pid_t pid);

/* Runs the main loop for a moment. Check's timeout is the deadline. */
void rig_turn(void);
#define AWAIT(condition)                                                                           \
    while (!(condition))                                                                           \
    rig_turn()
