/* Picks the subcommand. */
#include <errno.h>
#include <locale.h>
#include <stdio.h>

#include "conf/text.h"
#include "fs/cli/command.h"

static void print_help(FILE *stream)
{
    g_autoptr(GString) text = g_string_new("jobfs: a job scheduler that is a filesystem\n\n");

    command_list(text);
    g_string_append(text, "\nAfter `jobfs mount DIR`, `cat DIR/help` shows how to use the tree.\n");
    fputs(text->str, stream);
}

int main(int argc, char **argv)
{
    /* Only the character set: numbers are read and written the same way everywhere. */
    setlocale(LC_CTYPE, "");

    /* HTCondor's commands are links to this program. */
    const Command *linked = command_find(program_invocation_short_name);
    if (linked && !linked->summary && strcmp(linked->name, "jobfs") != 0) {
        argv[0] = program_invocation_short_name;
        return linked->run(argc, argv);
    }

    if (argc < 2) {
        print_help(stderr);
        return EXIT_USAGE;
    }
    if (g_strv_contains((const char *[]){"--help", "-h", "help", NULL}, argv[1])) {
        print_help(stdout);
        return 0;
    }
    if (strcmp(argv[1], "--version") == 0) {
        puts("jobfs " JOBFS_VERSION);
        return 0;
    }

    const Command *command = command_find(argv[1]);
    if (!command) {
        g_autofree char *name = text_safe(argv[1]);
        fprintf(stderr, "jobfs: there is no command \"%s\"; see jobfs --help\n", name);
        return EXIT_USAGE;
    }
    return command->run(argc - 1, argv + 1);
}
