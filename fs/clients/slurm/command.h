/* What Slurm's commands share: their options, and how they fail. */
#pragma once

#include "conf/slurm/getopt.h"
#include "fs/clients/htcondor/tool.h"

/* Scripts and managers choose their options by this. */
#define SLURM_VERSION "22.05.8"

/* Of sbatch and srun. */
#define EXIT_BAD_OPTION 255

#define SLURM_HELP_OPTIONS(letter)                                                                 \
    {"help", letter, 0, NULL}, {"usage", 0, 0, NULL}, {"version", 'V', 0, NULL},                   \
        {"verbose", 'v', 0, NULL}, {"local", 0, 0, NULL}, {"cluster", 0, OPTION_VALUE, NULL},      \
    {                                                                                              \
        "clusters", 'M', OPTION_VALUE, NULL                                                        \
    }

/* Exits after --help, --usage or --version. */
void slurm_answer_questions(const Options *options, const char *usage);
/* Reads the command line, and variables such as SQUEUE_FORMAT; then finds the tree, unless `tree`
 * is NULL. */
int slurm_start(Options *options, char **argv, const char *usage, char **tree, GError **error);
/* Whether an option that lists values with commas was left out, or has this one. */
bool option_admits(const Options *options, const char *name, const char *value);

/* A refusal that a tool returns makes its exit status 1. This reports one for another status. */
int slurm_fail(int status, GError **error);
int slurm_tool_run(Tool tool, char **argv);

/* As TOOL(). mk/compat.mk lists the names. */
#define SLURM_TOOL(tool)                                                                           \
    static int tool##_main(int argc G_GNUC_UNUSED, char **argv)                                    \
    {                                                                                              \
        return slurm_tool_run(tool, argv);                                                         \
    }                                                                                              \
    COMMAND(tool##_main, #tool, "", NULL)
