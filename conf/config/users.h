/* `per_user` and `users`: what each user may have running. */
#pragma once

#include "conf/config/setting.h"

extern const Key config_user_keys[];
/* After `per_user`, from which each entry starts. */
SettingReader config_read_users;
