/* What HTCondor's commands share: single-dash flags that may be cut short, and exit status 1 for
 * every kind of failure. */
#pragma once

#include <stdbool.h>
#include <stdio.h>

#include "conf/refusal.h"
#include "fs/common/command.h"

/* A flag that is being read. */
typedef struct {
    const char *name;
    const char *modifiers; /* what follows its colon, or "" */
    char **rest;           /* the words after it */
} FlagUse;

typedef int (*FlagTake)(FlagUse *use, void *target, GError **error);

/* The first row that fits a word wins. A table ends in a row of zeroes. */
typedef struct {
    const char *name;
    guint shortest; /* abbreviation */
    /* For -help. Modifiers are allowed only where this starts with "[:". */
    const char *arguments;
    FlagTake take;
    void *target;
} Flag;

int flag_switch(FlagUse *use, void *boolean, GError **error);
int flag_text(FlagUse *use, void *string, GError **error);
/* Adds to a GPtrArray, which does not own the word. */
int flag_list(FlagUse *use, void *array, GError **error);
/* A gint64 that is not negative. */
int flag_count(FlagUse *use, void *number, GError **error);
/* For a flag that asks for what is always done here. */
int flag_always_so(FlagUse *use, void *unused, GError **error);

/* Adds the words that belong to no flag to `operands`. Exits after -help or -version. */
int flags_parse(char **argv, const char *usage, const Flag *flags, GPtrArray *operands,
                GError **error);

/* Each prints one line, whatever its arguments hold. */
void tool_say(FILE *stream, const char *format, ...) G_GNUC_PRINTF(2, 3);
/* The cause and the cure, on stderr. */
void tool_report(const GError *error);

/* Returns an exit status, or refuses. */
typedef int (*Tool)(char **argv, GError **error);
int tool_run(Tool tool, char **argv, void (*report)(const GError *));

/* Makes a function the hidden subcommand of the same name. mk/compat.mk lists the names. */
#define TOOL(tool)                                                                                 \
    static int tool##_main(int argc G_GNUC_UNUSED, char **argv)                                    \
    {                                                                                              \
        return tool_run(tool, argv, tool_report);                                                  \
    }                                                                                              \
    COMMAND(tool##_main, #tool, "", NULL)
