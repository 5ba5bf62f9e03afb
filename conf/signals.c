#include "conf/signals.h"

#include <signal.h>

#include "conf/backport.h"

bool signal_parse(const char *text, int *signal)
{
    const char *name = g_ascii_strncasecmp(text, "SIG", 3) == 0 ? text + 3 : text;
    gint64 number;

    if (g_ascii_string_to_signed(text, 10, 1, NSIG - 1, &number, NULL)) {
        *signal = (int)number;
        return true;
    }
    for (*signal = 1; *signal < NSIG; ++*signal)
        if (signal_abbreviation(*signal) &&
            g_ascii_strcasecmp(name, signal_abbreviation(*signal)) == 0)
            return true;
    return false;
}

bool signal_parse_with_target(const char *text, int *signal)
{
    int target = g_str_has_prefix(text, "main:")    ? SIGNAL_TO_MAIN
                 : g_str_has_prefix(text, "steps:") ? SIGNAL_TO_STEPS
                 : g_str_has_prefix(text, "all:")   ? SIGNAL_TARGETS
                                                    : 0;

    if (!signal_parse(target ? strchr(text, ':') + 1 : text, signal))
        return false;
    *signal |= target;
    return true;
}

SignalName signal_name(int signal)
{
    SignalName name;

    signal &= ~SIGNAL_TARGETS;
    if (signal_abbreviation(signal))
        g_snprintf(name.text, sizeof name.text, "SIG%s", signal_abbreviation(signal));
    else
        g_snprintf(name.text, sizeof name.text, "%d", signal);
    return name;
}
