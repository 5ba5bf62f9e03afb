/* `jobfs shell-init`: the tree can read only the environment that a writer was started with, so
 * these functions have a new process do a shell's writing. */
#include <stdio.h>

#include "fs/common/command.h"

/* The files that take jobs always have the size 0, on any mount, and a test for that needs no
 * process. To any other empty file, `cat` writes the same bytes. */
static const char functions[] =
    "function _jobfs_write {\n"
    "    if [[ -f /dev/fd/1 && ! -s /dev/fd/1 && \"$1${2-}\" != printf-v* ]]; then\n"
    "        builtin \"$@\" | command -p cat\n"
    "        set -- \"${PIPESTATUS[@]-}\" \"${pipestatus[@]-}\"\n"
    "        [[ \"$*\" != *[1-9]* ]]\n"
    "    else\n"
    "        builtin \"$@\"\n"
    "    fi\n"
    "}\n"
    "function echo { _jobfs_write echo \"$@\"; }\n"
    "function printf { _jobfs_write printf \"$@\"; }\n";

static int shell_init_main(int argc, char **argv)
{
    if (!command_parse(NULL, 0, &argc, &argv))
        return EXIT_USAGE;
    return fputs(functions, stdout) < 0 || fflush(stdout) != 0;
}

COMMAND(shell_init_main, "shell-init", "",
        "Prints code for bash or zsh, with which echo gives a job the present environment.")
