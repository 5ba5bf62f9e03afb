/* The commands of the language, as a table of rules that each set some of a job's attributes. */
#pragma once

#include "conf/attributes.h"
#include "conf/refusal.h"
#include "conf/submit/reading.h"
#include "conf/text.h"

/* A job under construction. */
typedef struct {
    Reading *reading;
    Ad *ad;
    char **environment;
    Place queue;
    const Macro *blamed; /* the command read last, which a refusal or a warning then names */
    gsize bytes;         /* of the values read */
    bool warns;
} Build;

typedef struct SubmitCommand SubmitCommand;

/* `value` is expanded and trimmed; NULL if it is unset or empty. */
typedef int CommandRule(Build *build, const SubmitCommand *command, const char *value,
                        GError **error);

struct SubmitCommand {
    const char *name;
    CommandRule *rule;
    const char *attribute;
    AttributeFlag flags; /* the SUBMIT_ ones */
    const char *aliases[3];
};

/* In the order that they run. Ends at a row without a rule. */
const SubmitCommand *submit_commands(void);

int submit_command_run(Build *build, const SubmitCommand *command, GError **error);
const SubmitCommand *submit_command_named(const char *name);
/* The command that a misspelt name was likely meant for, or NULL. */
const char *submit_command_nearest(const char *name);

/* Macros that their names make commands: +Attribute, MY.Attribute and request_RESOURCE. */
bool custom_is_one(const Macro *macro);
int custom_run(Build *build, Macro *macro, GError **error);
/* Once the job is made: keeps it off slots that lack a resource which it requests. */
int custom_require(Build *build, const Macro *macro, GError **error);

/* For rules. Values are as a rule gets them. */
int build_macro_value(Build *build, Macro *macro, char **value, GError **error);
int build_value(Build *build, const char *command, char **value, GError **error);
int build_bool(Build *build, const char *text, bool *value, GError **error);
/* These two read an expression as users write it, and the third as expr_print() does. */
int build_parse(Build *build, const char *text, Expr **expr, GError **error);
int build_expr(Build *build, const char *attribute, const char *text, GError **error);
int build_printed_expr(Build *build, const char *attribute, const char *text, GError **error);
/* Adds a clause to the Requirements so far. */
int build_require(Build *build, const char *clause, GError **error);
Place build_place(const Build *build);
void build_warn(Build *build, const char *format, ...) G_GNUC_PRINTF(2, 3);
/* The text inside one pair of double quotes, if it has them. */
char *without_quotes(const char *text);

/* build.c */
CommandRule rule_none, rule_string, rule_label, rule_expr, rule_int, rule_bool, rule_refuse,
    rule_only_true, rule_only_false;
/* process.c */
CommandRule rule_executable, rule_arguments, rule_environment, rule_directory, rule_log,
    rule_signal, rule_remote_directory;
/* credentials.c */
CommandRule rule_default_proxy, rule_default_token, rule_oauth;
/* resources.c */
CommandRule rule_count, rule_mib, rule_kib, rule_memory, rule_memory_steps, rule_on_memory_exceeded;
/* policy.c */
CommandRule rule_universe, rule_hold, rule_requirements, rule_retries, rule_notification, rule_cron;
/* transfer.c */
CommandRule rule_transfer, rule_file_list;
/* The first URL in the transfer commands that cannot be used here, or NULL. */
int transfer_foreign_url(Build *build, char **url, GError **error);
