/* Reads libconfig's settings into a struct, by a table of keys. */
#pragma once

#include <libconfig.h>

#include "conf/config.h"

typedef struct {
    Config *config;
    const config_setting_t *at; /* the setting being read, and so the one at fault */
} Reading;

typedef struct Key Key;

/* Reads `reading->at` into `field`. */
typedef int SettingReader(Reading *reading, const Key *key, void *field, GError **error);

struct Key {
    const char *name; /* NULL ends a table */
    SettingReader *read;
    size_t offset;
    gint64 least, most; /* of a count, size or time; a `most` of 0 leaves it open */
    const char *const *choices;
    const Key *members;    /* of a group */
    const char *attribute; /* for a key that stands for an attribute or a resource */
};

/* Reads the members in the order of `key->members`, whatever their order in the file. */
SettingReader setting_read_group;

SettingReader setting_read_bool;
SettingReader setting_read_choice; /* fills an enum */
/* These four fill a gint64. */
SettingReader setting_read_count;
SettingReader setting_read_mib;
SettingReader setting_read_kib;
SettingReader setting_read_seconds;
/* These three fill an Expr pointer. */
SettingReader setting_read_policy;
SettingReader setting_read_reason;
SettingReader setting_read_request;
/* Fills a string vector, from one string or number or a list of them. */
SettingReader setting_read_words;

/* A string without its outer blanks, or a number or boolean as ClassAd text. */
int setting_text(const config_setting_t *setting, char **text, GError **error);
/* Calls `read` for each member of the group `reading->at`. */
int setting_each_member(Reading *reading, SettingReader *read, void *field, GError **error);

/* As in `slots[1].memory`. */
void setting_print_path(const config_setting_t *setting, GString *out);
