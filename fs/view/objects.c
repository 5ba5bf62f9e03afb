#include "fs/view/objects.h"

#include "conf/attributes.h"
#include "sched/job.h"

typedef struct {
    gsize start, end;
    bool is_overridden; /* by the job in hand */
} Member;

static void print_member(const Objects *objects, const char *name, Expr *expr, GString *out)
{
    if (!job_shows_attribute(name, expr) || g_ascii_strcasecmp(name, ATTR_State) == 0 ||
        g_ascii_strcasecmp(name, ATTR_JobId) == 0 ||
        (!objects->shows_secrets && secrets_include(name)))
        return;
    ad_print_json_member(name, expr, g_string_append(out, "\n  "));
    g_string_append_c(out, ',');
}

static void note_inherited(const char *name, Expr *expr, void *data)
{
    Objects *objects = data;
    Member member = {.start = objects->text->len};

    ad_set_int(objects->places, name, objects->inherited->len);
    print_member(objects, name, expr, objects->text);
    member.end = objects->text->len;
    g_array_append_val(objects->inherited, member);
}

static void adopt_parent(Objects *objects, const Ad *parent, bool shows_secrets)
{
    objects_clear(objects);
    *objects = (Objects){parent, shows_secrets, g_string_new(NULL),
                         g_array_new(FALSE, FALSE, sizeof(Member)), ad_new(NULL)};
    if (parent)
        ad_each(parent, note_inherited, objects);
}

static void print_inherited(Objects *objects, const Ad *ad, GString *out)
{
    gsize start = 0;

    for (guint i = 0; i < ad_own_count(ad); i++) {
        gint64 place = ad_int(objects->places, ad_name_at(ad, i), -1);
        if (place >= 0)
            g_array_index(objects->inherited, Member, place).is_overridden = true;
    }
    for (guint i = 0; i < objects->inherited->len; i++) {
        Member *member = &g_array_index(objects->inherited, Member, i);
        if (member->is_overridden) {
            g_string_append_len(out, objects->text->str + start, (gssize)(member->start - start));
            start = member->end;
            member->is_overridden = false;
        }
    }
    g_string_append(out, objects->text->str + start);
}

void objects_print(Objects *objects, JobId id, JobState state, const Ad *ad, bool shows_secrets,
                   GString *out)
{
    if (!objects->text || objects->parent != ad_parent(ad) ||
        objects->shows_secrets != shows_secrets)
        adopt_parent(objects, ad_parent(ad), shows_secrets);
    print_inherited(objects, ad, g_string_append_c(out, '{'));
    for (guint i = 0; i < ad_own_count(ad); i++)
        print_member(objects, ad_name_at(ad, i), ad_expr_at(ad, i), out);
    /* JobStatus does not tell a draft, or a failed job from a completed one. */
    g_string_append(g_string_append(out, "\n  \"JobId\": \""), job_id_text(id).text);
    g_string_append(g_string_append(out, "\",\n  \"State\": \""), job_state_name(state));
    g_string_append(out, "\"\n}");
}

void objects_clear(Objects *objects)
{
    if (!objects->text)
        return;
    g_string_free(g_steal_pointer(&objects->text), TRUE);
    g_array_unref(objects->inherited);
    ad_unref(objects->places);
}
