/* The table of commands. One that just sets an attribute is in that attribute's row, in
 * conf/attributes.def; the others are here. Each has a line in docs/submit.md. */
#include "conf/submit/commands.h"

#include "conf/classad/name.h"

static CommandRule *const rules[] = {
    [SYNTAX_EXPR] = rule_expr,
    [SYNTAX_INT] = rule_int,
    [SYNTAX_BOOL] = rule_bool,
    [SYNTAX_COUNT] = rule_count,
    [SYNTAX_KIB] = rule_kib,
    [SYNTAX_MIB] = rule_mib,
    [SYNTAX_MEMORY] = rule_memory,
    [SYNTAX_STRING] = rule_string,
    [SYNTAX_LABEL] = rule_label,
    [SYNTAX_PATH] = rule_log,
    [SYNTAX_FILE_LIST] = rule_file_list,
    [SYNTAX_SIGNAL] = rule_signal,
    [SYNTAX_CRON] = rule_cron,
};

/* These run first, so that a plain command overrides what they set. */
static const SubmitCommand with_own_rules[] = {
    /* The process */
    {"executable", rule_executable, ATTR_Cmd, SUBMIT_ALWAYS, {"cmd"}},
    {"shell", rule_none, NULL, 0, {0}},
    {"arguments", rule_arguments, ATTR_Arguments, SUBMIT_ALWAYS, {"args"}},
    {"initialdir", rule_directory, ATTR_Iwd, SUBMIT_ALWAYS, {"initial_dir", "iwd", "job_iwd"}},
    {"environment", rule_environment, NULL, SUBMIT_ALWAYS, {"env"}},
    {"getenv", rule_none, NULL, 0, {0}},
    {"log", rule_log, ATTR_UserLog, 0, {ATTR_UserLog}},
    {"use_x509userproxy", rule_default_proxy, ATTR_x509userproxy, 0, {0}},
    {"use_scitokens", rule_default_token, ATTR_ScitokensFile, 0, {"use_scitoken"}},
    {"use_oauth_services", rule_oauth, ATTR_OAuthServicesNeeded, 0, {"use_oauth_service"}},

    /* Where and when it runs */
    {"universe", rule_universe, ATTR_JobUniverse, 0, {ATTR_JobUniverse}},
    {"hold", rule_hold, NULL, SUBMIT_ALWAYS, {0}},
    {"array", rule_none, ATTR_ArrayRange, SUBMIT_OURS | SUBMIT_INERT, {0}},
    {"transfer_container", rule_none, NULL, 0, {"container_is_common"}},
    {"retry_request_memory", rule_memory_steps, NULL, 0, {ATTR_RetryRequestMemory}},
    {"requirements", rule_requirements, ATTR_Requirements, SUBMIT_ALWAYS, {0}},

    /* Policy */
    {"on_exit_hold", rule_none, NULL, 0, {ATTR_OnExitHold}},
    {"on_exit_remove", rule_none, NULL, 0, {ATTR_OnExitRemove}},
    {"max_retries", rule_retries, ATTR_JobMaxRetries, SUBMIT_ALWAYS, {ATTR_JobMaxRetries}},
    {"retry_until", rule_none, NULL, 0, {0}},
    {"notification", rule_notification, ATTR_JobNotification, 0, {ATTR_JobNotification}},
    {"on_memory_exceeded",
     rule_on_memory_exceeded,
     ATTR_OnMemoryExceeded,
     SUBMIT_OURS,
     {ATTR_OnMemoryExceeded}},

    /* File transfer */
    {"should_transfer_files",
     rule_transfer,
     ATTR_ShouldTransferFiles,
     SUBMIT_ALWAYS,
     {ATTR_ShouldTransferFiles}},
    {"when_to_transfer_output", rule_none, NULL, 0, {ATTR_WhenToTransferOutput}},

    /* Refused, since the job would do something else without them */
    {"skip_if_dataflow", rule_only_false, NULL, 0, {0}},
    {"want_job_networking", rule_only_true, NULL, 0, {0}},
    {"remote_initialdir", rule_remote_directory, NULL, 0, {0}},
    {"primary_unix_group", rule_refuse, NULL, 0, {0}},
};

/* These are only reported. */
static const char ignored[] =
    "allow_arguments_v1 append_files aws_access_key_id_file aws_secret_access_key_file "
    "buffer_block_size buffer_files buffer_size checkpoint_destination concurrency_limits_expr "
    "container_service_names copy_to_spool cuda_version dagman_log docker_pull_policy "
    "dont_encrypt_input_files dont_encrypt_output_files email_attributes "
    "encrypt_execute_directory encrypt_input_files encrypt_output_files gpus_minimum_runtime "
    "grid_resource image_size jar_files java_vm_args job_ad_information_attrs job_machine_attrs "
    "job_machine_attrs_history_length keep_claim_idle load_profile log_xml machine_count manifest "
    "manifest_dir match_list_length max_transfer_input_mb "
    "max_transfer_output_mb nice_user public_input_files retry_request_disk run_as_owner "
    "skip_filechecks starter_debug starter_log stream_input submit_event_notes transfer_error "
    "transfer_input transfer_output transfer_plugins ulog_execute_attrs "
    "vm_disk vm_memory vm_type want_io_proxy";

typedef struct {
    GArray *in_order;
    GHashTable *by_name;
} Commands;

static void add_command_of(const Attribute *row, GArray *all)
{
    SubmitCommand command = {
        row->command.name, rules[row->command.syntax], row->name, row->flags, {row->name}};

    if (!(row->flags & SUBMIT_BY_NAME))
        memcpy(command.aliases, row->command.aliases, sizeof command.aliases);
    g_array_append_val(all, command);
}

/* Ours come last, when it is known which names the description uses as macros. */
static int compare_turns(gconstpointer a, gconstpointer b)
{
    const int late = SUBMIT_INERT | SUBMIT_OURS;

    return ((int)((const SubmitCommand *)a)->flags & late) -
           ((int)((const SubmitCommand *)b)->flags & late);
}

static gpointer gather(gpointer unused G_GNUC_UNUSED)
{
    Commands *commands = g_new(Commands, 1);
    GArray *all = commands->in_order = g_array_new(TRUE, TRUE, sizeof(SubmitCommand));
    g_autofree char **names = g_strsplit(ignored, " ", -1);

    g_array_append_vals(all, with_own_rules, G_N_ELEMENTS(with_own_rules));
    for (const Attribute *row = attribute_table; row->name; row++)
        if (row->command.syntax != SYNTAX_OWN)
            add_command_of(row, all);
    for (char **name = names; *name; name++)
        g_array_append_vals(all, &(SubmitCommand){*name, rule_none, NULL, SUBMIT_INERT, {0}}, 1);
    g_array_sort(all, compare_turns);
    commands->by_name = g_hash_table_new(name_hash, name_equal);
    for (SubmitCommand *command = (void *)all->data; command->name; command++)
        g_hash_table_insert(commands->by_name, (char *)command->name, command);
    return commands;
}

static const Commands *the_commands(void)
{
    static GOnce once = G_ONCE_INIT;

    return g_once(&once, gather, NULL);
}

const SubmitCommand *submit_commands(void)
{
    return (void *)the_commands()->in_order->data;
}

const SubmitCommand *submit_command_named(const char *name)
{
    return g_hash_table_lookup(the_commands()->by_name, name);
}

const char *submit_command_nearest(const char *name)
{
    Nearest nearest = {.typed = name};

    for (const SubmitCommand *command = submit_commands(); command->rule; command++)
        nearest_offer(&nearest, command->name);
    return nearest.best;
}
