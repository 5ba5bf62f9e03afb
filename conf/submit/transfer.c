/* The rules for file transfer: whether, when, and which files. */
#include "conf/submit/commands.h"

enum {
    TRANSFER_YES,
    TRANSFER_NO,
    TRANSFER_IF_NEEDED,
    TRANSFER_MODES
};
enum {
    ON_EXIT,
    ON_EXIT_OR_EVICT,
    ON_SUCCESS
};

/* `true` and `false` stand for the first two. */
static const char *const modes[] = {"YES", "NO", "IF_NEEDED", "true", "false", NULL};
static const char *const times[] = {"ON_EXIT", "ON_EXIT_OR_EVICT", "ON_SUCCESS", NULL};

/* Names are parted by commas, and may hold blanks. */
int rule_file_list(Build *build, const SubmitCommand *command, const char *value, GError **error)
{
    g_autofree char *bare = without_quotes(value);
    g_auto(GStrv) names = g_strsplit_set(bare, ",\n", -1);
    g_autoptr(GString) list = g_string_new(NULL);

    for (char **name = names; *name; name++)
        if (*g_strstrip(*name))
            g_string_append_printf(list, "%s%s", list->len ? "," : "", *name);
    return rule_string(build, command, list->str, error);
}

static int names_files(Build *build, bool *found, GError **error)
{
    g_autofree char *files = NULL;
    int result = build_value(build, "transfer_input_files", &files, error);

    if (result == 0 && !files)
        result = build_value(build, "transfer_output_files", &files, error);
    *found = files && strcmp(files, "\"\"") != 0;
    return result;
}

/* A description that says nothing of transfer gets none of these attributes. */
int rule_transfer(Build *build, const SubmitCommand *command, const char *value, GError **error)
{
    g_autofree char *when = NULL;
    bool has_files = false;
    int mode = !value                                 ? TRANSFER_IF_NEEDED
               : !g_ascii_strcasecmp(value, "ALWAYS") ? TRANSFER_YES
               : !g_ascii_strcasecmp(value, "NEVER")  ? TRANSFER_NO
                                                      : text_choice(value, modes, error);
    int result = mode < 0 ? mode : names_files(build, &has_files, error);

    if (result == 0)
        result = build_value(build, "when_to_transfer_output", &when, error);
    if (result < 0 || (!value && !when && !has_files))
        return result;
    int time = when ? text_choice(when, times, error) : ON_EXIT;
    if (time < 0)
        return time;

    mode = !value && time == ON_EXIT_OR_EVICT ? TRANSFER_YES : mode % TRANSFER_MODES;
    if ((mode == TRANSFER_NO && (when || has_files)) ||
        (mode == TRANSFER_IF_NEEDED && time == ON_EXIT_OR_EVICT))
        return refuse_with_cure(error, EINVAL, "write `should_transfer_files = YES`",
                                "this contradicts should_transfer_files = %s", modes[mode]);
    if (mode != TRANSFER_NO)
        ad_set_string(build->ad, ATTR_WhenToTransferOutput, times[time]);
    return rule_string(build, command, modes[mode], error);
}

static char *foreign_url(const char *text, bool is_input)
{
    for (const char *mark = text; (mark = strstr(mark, "://")); mark++) {
        const char *start = mark;

        while (start > text && !strchr(",;=\" \t\n", start[-1]) && start[-1] != '/')
            start--;
        const char *scheme = g_uri_peek_scheme(start);
        bool is_web = !g_strcmp0(scheme, "http") || !g_strcmp0(scheme, "https");
        if (scheme && strcmp(scheme, "file") != 0 && !(is_input && is_web))
            return g_strndup(start, strcspn(start, ",;\" \t\n"));
    }
    return NULL;
}

int transfer_foreign_url(Build *build, char **url, GError **error)
{
    static const char *const commands[] = {"transfer_input_files", "transfer_output_remaps",
                                           "output_destination", "executable", "input"};
    int result = 0;

    for (gsize i = 0; result == 0 && !*url && i < G_N_ELEMENTS(commands); i++) {
        g_autofree char *value = NULL;

        result = build_value(build, commands[i], &value, error);
        *url = value ? foreign_url(value, !strstr(commands[i], "output")) : NULL;
    }
    return result;
}
