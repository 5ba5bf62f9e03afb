/* The subcommands of `jobfs`. Each file that defines one registers it with COMMAND(). */
#pragma once

#include <glib.h>

#define EXIT_USAGE 2

typedef struct {
    const char *name;
    const char *arguments;
    const char *summary;               /* NULL hides it: jobfs starts it, not people */
    int (*run)(int argc, char **argv); /* argv[0] is the name; returns the exit status */
} Command;

void command_register(const Command *command);
const Command *command_find(const char *name);
void command_list(GString *out);

/* Parses and removes the options, which end at the first other word if `options_first`. Handles
 * --help. Returns FALSE after printing what is wrong. */
gboolean command_parse_options(const GOptionEntry *options, gboolean options_first, int *argc,
                               char ***argv);
/* The same, for a command that takes exactly so many operands. */
gboolean command_parse(const GOptionEntry *options, int operands, int *argc, char ***argv);

/* Each prints to stderr and returns the exit status. */
int command_usage(const char *name);
int command_fail(const GError *error);

#define COMMAND(function, name, arguments, summary)                                                \
    __attribute__((constructor)) static void register_##function(void)                             \
    {                                                                                              \
        static const Command command = {name, arguments, summary, function};                       \
        command_register(&command);                                                                \
    }
