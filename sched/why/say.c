#include "sched/why/say.h"

#include "conf/text.h"

void say(GString *out, const char *format, ...)
{
    va_list values;

    va_start(values, format);
    g_autofree char *line = g_strdup_vprintf(format, values);
    va_end(values);
    text_append_line(out, "", line);
}

void say_command(GString *out, const char *introduction, char *command)
{
    say(out, "%s", introduction);
    say(out, "  %s", command);
    g_free(command);
}
