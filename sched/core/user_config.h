/* What the configuration says of an owner. */
#pragma once

#include "sched/core/model.h"

static inline const UserConfig *owner_config(const Owner *owner)
{
    return config_of_user(owner->sched->config, owner->name, owner->uid);
}
