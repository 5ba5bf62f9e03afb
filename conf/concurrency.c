#include "conf/concurrency.h"

#include "conf/refusal.h"

bool concurrency_is_name(const char *name)
{
    size_t length = strspn(name, G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "_.-");

    return length > 0 && !name[length] && length < sizeof(ConcurrencyLimit){0}.name && *name != '.';
}

int concurrency_parse(const char *text, ConcurrencyLimit limits[CONCURRENCY_LIMITS_MAX],
                      GError **error)
{
    g_autofree char *lower = g_ascii_strdown(text, -1);
    char *rest = NULL;
    int count = 0;

    for (char *word = strtok_r(lower, ", \t\"", &rest); word;
         word = strtok_r(NULL, ", \t\"", &rest)) {
        char *colon = strchr(word, ':'), *end = "";
        double amount = colon ? g_ascii_strtod(colon + 1, &end) : 1;
        int i = 0;

        if (colon)
            *colon = '\0';
        if (!concurrency_is_name(word) || *end || !(amount > 0 && amount <= G_MAXINT32))
            return refuse_with_cure(error, EINVAL, "write names, as in: database, licence:2",
                                    "ConcurrencyLimits: \"%.100s\" has a bad name or amount", text);
        while (i < count && strcmp(limits[i].name, word) != 0)
            i++;
        if (i == CONCURRENCY_LIMITS_MAX)
            return refuse(error, EINVAL, "ConcurrencyLimits: a job has at most %d", i);
        if (i == count)
            limits[count++] = (ConcurrencyLimit){0};
        g_strlcpy(limits[i].name, word, sizeof limits[i].name);
        limits[i].amount += amount;
    }
    return count;
}
