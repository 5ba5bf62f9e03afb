#pragma once

#include "sched/core/transaction.h"
#define periodic_deadline_us run_deadline_us
