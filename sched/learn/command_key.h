/* What makes two shell commands alike, for learning how much memory they need. */
#pragma once

#include <glib.h>

/* From the closest to the loosest. */
typedef enum {
    KEY_EXACT,   /* the same but for blanks, quoting, and wrappers such as nice and time */
    KEY_SHAPE,   /* the same but for numbers, file names, the directory and the environment */
    KEY_PROGRAM, /* the same programs, and the same scripts for those that run one */
    KEY_LEVELS,
} KeyLevel;

/* Two commands are alike at a level if their keys for it are equal. */
typedef struct {
    GString *text[KEY_LEVELS];
} CommandKeys;

/* A command that starts with this is a name, and is like none but those of the same name. */
#define KEY_NAMED "\x1e"

/* That name, or the command's programs and scripts, with blanks between them. Never empty. */
char *command_key_name(const char *command);
void command_keys_of(const char *command, CommandKeys *keys);
void command_keys_clear(CommandKeys *keys);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(CommandKeys, command_keys_clear)
