/* The hidden command that the daemon starts to touch a user's files. */
#include "exec/userfile.h"
#include "fs/clients/cli/command.h"

COMMAND(user_file_serve, USER_FILE_COMMAND, "", NULL)
