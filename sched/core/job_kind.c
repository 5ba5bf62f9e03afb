#include "sched/core/job_kind.h"

#include "conf/attributes.h"
#include "sched/learn/command_key.h"

#define NAME_MAX_BYTES 200

/* NULL if it has none. Any value will do, since Kind is also the custom attribute +Kind. */
static char *given_kind(const Ad *ad)
{
    if (!ad_defined(ad, ATTR_Kind))
        return NULL;

    g_auto(Value) value = ad_eval(ad, ATTR_Kind, NULL, 0);
    if (value.type == VALUE_STRING)
        return *value.string ? g_strdup(value.string) : NULL;
    return expr_text(ad_get(ad, ATTR_Kind));
}

char *job_kind_key(const Ad *ad)
{
    g_autofree char *kind = given_kind(ad);

    return kind ? g_strconcat(KEY_NAMED, kind, NULL) : command_of_ad(ad);
}

char *job_kind_name(const Ad *ad)
{
    g_autofree char *key = job_kind_key(ad);
    char *name = command_key_name(key);
    gsize length = MIN(strlen(name), NAME_MAX_BYTES);

    while (length > 1 && (name[length] & 0xc0) == 0x80)
        length--;
    name[length] = '\0';
    return name;
}
