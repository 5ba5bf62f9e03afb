/* The `machine` and `slots` parts of the configuration. */
#pragma once

#include "conf/config/setting.h"

extern const Key config_machine_keys[];

/* Needs `machine` to have been read. */
SettingReader config_read_slots;

/* Sets up and clears the members of Config that these two fill. */
void config_machine_init(Config *config);
void config_machine_clear(Config *config);

/* Appends an entry of one static slot, which lasts until the next is added. */
SlotConfig *config_add_slot(Config *config);
