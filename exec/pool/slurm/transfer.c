/* File transfer on a node, which sees the submitter's files: the calls that wrapper.sh makes. */
#include "exec/transfer.h"

#include "conf/attributes.h"
#include "conf/refusal.h"
#include "conf/text.h"
#include "exec/pool/shell.h"
#include "exec/pool/slurm/slurm.h"
#include "exec/transfer/names.h"

int slurm_check_transfer(const Ad *ad, GError **error)
{
    static const char *const lists[] = {ATTR_TransferInput, ATTR_TransferOutputRemaps,
                                        ATTR_OutputDestination};

    for (guint i = 0; transfer_rules(ad).is_wanted && i < G_N_ELEMENTS(lists); i++) {
        const char *text = ad_string_or_empty(ad, lists[i]);
        for (const char *at = text; (at = strstr(at, "://")); at++)
            if (at - text < 4 || !g_str_has_prefix(at - 4, "file:///"))
                return refuse(error, EINVAL,
                              "its %s has a URL, and with Slurm only file:///PATH ones work",
                              lists[i]);
    }
    return 0;
}

static char *locate(const EngineJob *job, const char *entry)
{
    char *path = g_filename_from_uri(entry, NULL, NULL);

    return path ? path : path_from(job->directory, entry);
}

static void append_inputs(const EngineJob *job, const TransferRules *rules, GString *out)
{
    g_autoptr(GPtrArray) entries =
        transfer_split_list(ad_string_or_empty(job->ad, ATTR_TransferInput));

    g_string_append(out, "fetch_inputs() {");
    for (guint i = 0; i < entries->len; i++) {
        g_autofree char *path = locate(job, entries->pdata[i]);
        g_autofree char *name =
            transfer_arrival_name(entries->pdata[i], path, rules->preserves_paths);
        shell_append_word(out, "\n    fetch ", path);
        shell_append_word(out, " ", name);
    }
    g_string_append_printf(out, "\n    fetch_program %s\n}\n",
                           !rules->takes_program  ? "never"
                           : rules->leaves_binary ? "script"
                                                  : "always");
}

static void append_remaps(const EngineJob *job, const char *destination, GString *out)
{
    g_string_append(out, "remap() {\n    case $1 in");
    for (const char *text = ad_string_or_empty(job->ad, ATTR_TransferOutputRemaps); *text;) {
        g_autofree char *from = NULL;
        g_autofree char *to = NULL;
        transfer_take_remap(&text, &from, &to);
        if (!*from || !*to)
            continue;

        g_autofree char *name = transfer_tidied(from);
        g_autofree char *path = strstr(to, "://") ? locate(job, to) : path_from(destination, to);
        shell_append_word(out, "\n    ", name);
        shell_append_word(out, ") target=", path);
        g_string_append(out, " ;;");
    }
    g_string_append(out, "\n    *) false ;;\n    esac\n}\n");
}

/* Descriptions often list them, but they are written in place. */
static bool is_stream(const EngineJob *job, const char *entry)
{
    const char *name = basename(entry);

    return strcmp(name, basename(job->out)) == 0 || strcmp(name, basename(job->err)) == 0;
}

static void append_outputs(const EngineJob *job, const TransferRules *rules, GString *out)
{
    g_autoptr(GPtrArray) entries =
        transfer_split_list(ad_string_or_empty(job->ad, ATTR_TransferOutput));

    g_string_append(out, "return_outputs() {\n    :");
    if (rules->when == RETURN_ON_SUCCESS)
        g_string_append_printf(out, "\n    [ \"$status\" = %d ] || return", rules->success_code);
    if (!rules->lists_outputs)
        g_string_append(out, "\n    deliver_news");
    for (guint i = 0; i < entries->len; i++) {
        const char *entry = entries->pdata[i];
        g_autofree char *listed = transfer_tidied(entry);
        g_autofree char *name = transfer_arrival_name(entry, entry, rules->preserves_paths);
        shell_append_word(out, is_stream(job, entry) ? "\n    deliver_if_there " : "\n    deliver ",
                          listed);
        shell_append_word(out, " ", name);
    }
    g_string_append(out, "\n}\n");
}

void slurm_append_transfer(const EngineJob *job, GString *out)
{
    TransferRules rules = transfer_rules(job->ad);

    g_string_append_printf(out, "transfers=%s\n", rules.is_wanted ? "yes" : "");
    if (!rules.is_wanted)
        return;

    g_autofree char *destination = locate(job, ad_string_or_empty(job->ad, ATTR_OutputDestination));
    shell_append_word(out, "destination=", destination);
    g_string_append_c(out, '\n');
    append_inputs(job, &rules, out);
    append_remaps(job, destination, out);
    append_outputs(job, &rules, out);
}
