/* Picks the subcommand. */
#include <locale.h>
#include <stdio.h>
#include <sys/auxv.h>

#include "conf/text.h"
#include "exec/pool/bundle/bundle.h"
#include "exec/userfile.h"
#include "fs/common/command.h"

#define LINKS_MAX 40

COMMAND(bundle_serve, BUNDLE_COMMAND, "", NULL)
COMMAND(user_file_serve, USER_FILE_COMMAND, "", NULL)

static void print_help(FILE *stream)
{
    g_autoptr(GString) text = g_string_new("jobfs: a job scheduler that is a filesystem\n\n");

    command_list(text);
    g_string_append(text, "\nAfter `jobfs mount DIR`, `cat DIR/help` shows how to use the tree.\n");
    fputs(text->str, stream);
}

/* HTCondor's commands are links to this program, and people make their own links to those. */
static const Command *find_by_link(void)
{
    g_autofree char *path = g_strdup((const char *)getauxval(AT_EXECFN));
    char *target;

    for (int depth = 0; path && depth < LINKS_MAX && (target = g_file_read_link(path, NULL));
         depth++) {
        g_autofree char *name = g_path_get_basename(path);
        g_autofree char *folder = g_path_get_dirname(path);
        const Command *command = strcmp(name, "jobfs") != 0 ? command_find(name) : NULL;

        g_free(path);
        path = g_build_filename(*target == '/' ? "" : folder, target, NULL);
        g_free(target);
        if (command && !command->summary)
            return command;
    }
    return NULL;
}

int main(int argc, char **argv)
{
    /* Only the character set: numbers are read and written the same way everywhere. */
    setlocale(LC_CTYPE, "");

    const Command *linked = find_by_link();
    if (linked) {
        argv[0] = (char *)linked->name;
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
