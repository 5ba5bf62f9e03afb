/* A line that bash would only split into words runs with no shell. Whatever is in doubt, and every
 * failure, goes to bash, so that the result is the same either way. */
#include "exec/keeper/command.h"

#include <ctype.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "exec/keeper/heap.h"

#define BLANKS " \t"
#define SPECIAL "|&;()<>$`\\*?[{}~#!\n"
#define SCRIPT_HEAD_BYTES 4096

/* `true` and `false` are programs too, with the same result. */
static const char builtins[] =
    " . : [ [[ ]] alias bg bind break builtin caller case cd command compgen complete compopt"
    " continue coproc declare dirs disown do done echo elif else enable esac eval exec exit export"
    " fc fg fi for function getopts hash help history if in jobs kill let local logout mapfile popd"
    " printf pushd pwd read readarray readonly return select set shift shopt source suspend test"
    " then time times trap type typeset ulimit umask unalias unset until wait while ";
/* These run the script that follows them. */
static const char starters[] = " . source sh bash zsh exec time nice nohup ";

static bool is_among(const char *list, const char *word)
{
    size_t length = strlen(word);

    for (const char *at = list; length > 0 && (at = strstr(at + 1, word));)
        if (at[-1] == ' ' && at[length] == ' ')
            return true;
    return false;
}

/* The words up to the first thing that only a shell understands, at which `*line` is left. */
static char **take_words(const char **line)
{
    char **words = must_resize(NULL, strlen(*line) / 2 + 2, sizeof *words);
    char *to = must_resize(NULL, strlen(*line) + 1, 1);
    const char *at = *line;
    size_t count = 0;

    while (*(*line = at += strspn(at, BLANKS))) {
        words[count] = to;
        while (*at && !strchr(BLANKS SPECIAL, *at)) {
            const char *end = *at == '\''  ? strchr(at + 1, '\'')
                              : *at == '"' ? strpbrk(at + 1, "\"$`\\")
                                           : at;
            if (!end || *end != *at)
                break;
            to = end == at ? mempcpy(to, at, 1) : mempcpy(to, at + 1, (size_t)(end - at - 1));
            at = end + 1;
        }
        if (at == *line)
            break;
        *to++ = '\0';
        count++;
    }
    words[count] = NULL;
    return words;
}

static bool names_a_program(char *const *words)
{
    char function[256];

    snprintf(function, sizeof function, "BASH_FUNC_%s%%%%", words[0]);
    if (words[1] && is_among(" true false ", words[0]))
        return false;
    if (is_among(builtins, words[0]) || strpbrk(words[0], "=%") || getenv(function))
        return false;
    /* As the bash of Red Hat 7 spells it. */
    snprintf(function, sizeof function, "BASH_FUNC_%s()", words[0]);
    return !getenv(function);
}

/* Only the soft limit, because raising a hard one again takes a privilege. */
void command_execute(int (*exec)(const char *, char *const *), const char *file, char *const *argv,
                     rlim_t address_bytes)
{
    struct rlimit before;
    bool limits = address_bytes != RLIM_INFINITY && getrlimit(RLIMIT_AS, &before) == 0;

    if (limits) {
        rlim_t soft = address_bytes < before.rlim_max ? address_bytes : before.rlim_max;
        setrlimit(RLIMIT_AS, &(struct rlimit){soft, before.rlim_max});
    }
    exec(file, argv);
    if (limits)
        setrlimit(RLIMIT_AS, &before);
}

/* Not execvp(), which gives a script with no #! line to sh, and goes on past a broken one. */
static void try_program(char *const *words, rlim_t address_bytes)
{
    char path[PATH_MAX];

    if (strchr(words[0], '/')) {
        command_execute(execv, words[0], words, address_bytes);
        return;
    }
    for (const char *at = getenv("PATH"); at; at = strchr(at, ':') ? strchr(at, ':') + 1 : NULL) {
        int length = (int)strcspn(at, ":");

        if (snprintf(path, sizeof path, "%.*s%s%s", length, at, length ? "/" : "", words[0]) >=
            (int)sizeof path)
            return;
        if (access(path, F_OK) == 0) {
            command_execute(execv, path, words, address_bytes);
            return;
        }
    }
}

/* Without --norc, bash may take itself for the command of an ssh connection and read ~/.bashrc. */
#define SHELL_WORDS "bash\0--norc\0-c"

void command_execute_line(const char *line, rlim_t address_bytes)
{
    const char *rest = line;
    char **words = take_words(&rest);
    char *argv[] = {"bash", "--norc", "-c", (char *)line, NULL};

    if (!*rest && words[0] && names_a_program(words))
        try_program(words, address_bytes);
    /* Bash would become its last command, but at a prompt $$ is always a shell. */
    if (strstr(line, "$$") && asprintf(&argv[3], "%s\n\n#", line) < 0)
        return;
    command_execute(execv, "/bin/bash", argv, address_bytes);
    command_execute(execvp, "bash", argv, address_bytes);
    command_execute(execv, "/bin/sh", (char *[]){"/bin/sh", "-c", (char *)line, NULL},
                    address_bytes);
}

bool command_is_our_shell(pid_t pid)
{
    char start[sizeof SHELL_WORDS + 1] = "";

    sysfile_read(AT_FDCWD, proc_path(pid, "cmdline").text, start, sizeof start);
    return memcmp(start, SHELL_WORDS, sizeof SHELL_WORDS) == 0;
}

const char *command_find_directive(const char *text)
{
    static const char *const directives[] = {"#SBATCH", "#PBS", "#BSUB"};

    for (const char *at = text; at; at = strchr(at, '\n') ? strchr(at, '\n') + 1 : NULL)
        for (size_t i = 0; i < sizeof directives / sizeof *directives; i++) {
            size_t length = strlen(directives[i]);
            if (strncmp(at, directives[i], length) == 0 && isblank((unsigned char)at[length]))
                return directives[i];
        }
    return NULL;
}

bool command_check_script(char *const *argv, char *warning, size_t size)
{
    char head[SCRIPT_HEAD_BYTES];
    struct stat status;
    bool is_executed = true;

    *warning = '\0';
    for (; *argv && argv[1] && is_among(starters, basename(*argv)); argv++)
        is_executed = is_among(" exec time nice nohup ", basename(*argv));
    if (!*argv || stat(*argv, &status) != 0 || !S_ISREG(status.st_mode) ||
        !sysfile_read(AT_FDCWD, *argv, head, sizeof head))
        return false;

    const char *directive = command_find_directive(head);
    if (strncmp(head, "#!", 2) == 0 && head[strcspn(head, "\r\n")] == '\r')
        snprintf(
            warning, size,
            "%s of %.100s %s in a carriage return (Windows line ends): convert it with dos2unix",
            is_executed ? "the #! line" : "the lines", *argv, is_executed ? "ends" : "end");
    else if (directive)
        snprintf(warning, size, "%.100s: " DIRECTIVE_WARNING, *argv, directive);
    return heap_mentions_jvm(head);
}

bool command_check_line(const char *line, char *warning, size_t size)
{
    bool starts_jvm = false;

    *warning = '\0';
    /* Each command of a list, as far as it is plain. */
    for (int count = 0; line && !*warning && count < 8; count++) {
        char **words = take_words(&line);

        while (*words && strchr(*words, '='))
            words++;
        if (*words && (strchr(*words, '/') || is_among(starters, *words)))
            starts_jvm |= command_check_script(words, warning, size);
        if ((line = strpbrk(line, ";&|(\n")))
            line += strspn(line, ";&|(\n");
    }
    return starts_jvm;
}
