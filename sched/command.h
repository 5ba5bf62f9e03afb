/* For jobs that have left the queue, of which only the ad remains. */
#pragma once

#include "conf/classad/classad.h"

/* As job_command() gives it. */
char *command_of_ad(const Ad *ad);
