/* The `machine` and `slots` parts of the configuration. */
#pragma once

#include "conf/config/setting.h"

extern const Key config_machine_keys[];

/* Needs `machine` to have been read. */
SettingReader config_read_slots;

/* Each sets attributes of an Ad: the key's own to a string, or one for each member of a group. */
SettingReader config_read_string_attribute;
SettingReader config_read_attributes;

/* Sets up and clears the members of Config that these two fill. */
void config_machine_init(Config *config);
void config_machine_clear(Config *config);

/* Appends an entry of one static slot, which lasts until the next is added. */
SlotConfig *config_add_slot(Config *config);
