/* What makes two shell commands alike, for learning how much memory they need. */
#pragma once

#include <glib.h>

/* From the closest to the loosest. */
typedef enum {
    LIKE_EXACT,   /* the same but for blanks, quoting, and wrappers such as nice and time */
    LIKE_SHAPE,   /* the same but for numbers, file names, the directory and the environment */
    LIKE_PROGRAM, /* the same programs, and the same scripts for those that run one */
    LIKE_COUNT,
} Likeness;

/* Two commands are alike in a way if their texts for it are equal. */
typedef struct {
    GString *text[LIKE_COUNT];
} Traits;

void traits_of_command(const char *command, Traits *traits);
void traits_clear(Traits *traits);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Traits, traits_clear)
