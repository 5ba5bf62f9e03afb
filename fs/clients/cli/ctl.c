/* `jobfs ctl`: a line for the `ctl` of the root or of a batch. */
#include <string.h>
#include <unistd.h>

#include "conf/refusal.h"
#include "conf/text.h"
#include "fs/clients/cli/client.h"
#include "fs/common/command.h"

/* Each word stays one word, up to a condition. A single word is the whole line. */
static char *line_of(char **words)
{
    GString *line = g_string_new(words[0]);
    bool is_condition = false;

    while (*++words) {
        bool is_plain = is_condition || (**words && !strpbrk(*words, " \t'\"\\"));
        g_autofree char *word = is_plain ? g_strdup(*words) : text_shell_word(*words);
        g_string_append_printf(line, " %s", word);
        is_condition |= strcmp(*words, "where") == 0;
    }
    return g_string_free(line, FALSE);
}

/* A path that is missing leaves nothing new in `error`. */
static int check_batch(const char *tree, const char *batch, GError **error)
{
    g_autofree char *path = g_build_filename(tree, "batches", batch, NULL);

    if (*batch && *batch != '.' && !strchr(batch, '/') && access(path, F_OK) == 0)
        return 0;
    return refuse_with_cure(error, ENOENT, "give its name as batches/ lists it",
                            "there is no batch \"%s\"", batch);
}

static int ctl_main(int argc, char **argv)
{
    g_autoptr(GError) error = NULL;
    g_autofree char *tree = NULL, *batch = NULL;
    const GOptionEntry entries[] = {
        {"batch", 'b', 0, G_OPTION_ARG_FILENAME, &batch,
         "Give it to this batch, as in: -b sweep rerun failed", "NAME"},
        {0},
    };

    if (!command_parse_options(entries, TRUE, &argc, &argv))
        return EXIT_USAGE;
    if (argc < 2 || !*argv[1])
        return command_usage("ctl");
    for (int i = 1; i < argc && !error; i++)
        if (strchr(argv[i], '\n'))
            refuse(&error, EINVAL, "an order is one line, but \"%.100s\" has more", argv[i]);

    g_autofree char *line = line_of(argv + 1);
    g_autofree char *file = batch ? g_strdup_printf("batches/%s/ctl", batch) : g_strdup("ctl");
    if (error || client_find_tree(&tree, &error) < 0 ||
        (batch && check_batch(tree, batch, &error) < 0) ||
        client_write(tree, file, line, &error) < 0)
        return command_fail(error);
    return 0;
}

COMMAND(ctl_main, "ctl", "[-b BATCH] VERB [SELECTOR...] [where EXPR]",
        "Gives an order, such as hold, release, remove, rerun or set ATTRIBUTE=VALUE.")
