/* Text to expressions and ads, by recursive descent.
 *
 * The first failure ends the input, and `error` stands in for whatever is then missing. So every
 * function returns a whole tree, and only the entry points look for failure. */
#include "conf/classad/bounds.h"
#include "conf/classad/lexer.h"
#include "conf/refusal.h"
#include "conf/text.h"

#include <math.h>

#define QUOTED_BYTES 24

typedef struct {
    const char *text;
    Lexer token;
    GArray *pending; /* the operands of the unfinished branches; made when it is first needed */
    gsize tokens_left;
    guint depth;
    GError *error;
} Parser;

static Expr *parse_expression(Parser *parser);
static Expr *parse_unary(Parser *parser);

static Expr *give_up(Parser *parser)
{
    parser->token.kind = TOKEN_END;
    return expr_new_error();
}

static Expr *exceed(Parser *parser, int limit, const char *what)
{
    if (!parser->error)
        refuse_with_cure(&parser->error, EFBIG, "shorten it, or move parts into attributes",
                         "the expression has more than %d %s", limit, what);
    return give_up(parser);
}

static const char *cure_for(const Parser *parser)
{
    const char *at = parser->token.start, *word = parser->token.text->str;

    if (*at == '=')
        return "compare with ==, !=, <=, >=, =?= or =!=";
    if (parser->token.kind == TOKEN_NAME && at > parser->text && g_ascii_isdigit(at[-1]))
        return "numbers in an expression have no unit: write 2 * 1024 for 2G of memory";
    if (text_same_name(word, "and") || text_same_name(word, "or"))
        return "write && for and, and || for or";
    return NULL;
}

static Expr *fail(Parser *parser, const char *problem)
{
    if (parser->error)
        return give_up(parser);
    g_autofree char *rest = g_strndup(parser->token.start, QUOTED_BYTES);
    g_autofree char *safe = text_safe(rest);
    g_autofree char *place =
        *rest ? g_strdup_printf("column %td (\"%s\")", parser->token.start - parser->text + 1, safe)
              : g_strdup("the end");
    refuse_with_cure(&parser->error, EINVAL, cure_for(parser), "syntax error at %s: %s", place,
                     problem);
    return give_up(parser);
}

static void advance(Parser *parser)
{
    if (parser->error)
        return;
    lexer_advance(&parser->token);
    if (parser->token.kind == TOKEN_BAD)
        fail(parser, parser->token.problem);
    else if (parser->tokens_left-- == 0 && parser->token.kind != TOKEN_END)
        exceed(parser, EXPR_MAX_TOKENS, "tokens");
}

static bool at_mark(const Parser *parser, char mark)
{
    return parser->token.kind == TOKEN_MARK && *parser->token.start == mark;
}

static Operator at_operator(const Parser *parser)
{
    return parser->token.kind == TOKEN_OPERATOR ? parser->token.op : OP_NONE;
}

static bool take(Parser *parser, char mark)
{
    bool found = at_mark(parser, mark);

    if (found)
        advance(parser);
    return found;
}

static void expect(Parser *parser, char mark)
{
    if (!take(parser, mark)) {
        g_autofree char *problem = g_strdup_printf("expected '%c'", mark);
        fail(parser, problem);
    }
}

static char *take_name(Parser *parser)
{
    if (parser->token.kind != TOKEN_NAME)
        fail(parser, "expected a name");
    char *name = g_strdup(parser->token.text->str);
    advance(parser);
    return name;
}

static Expr *within_height(Parser *parser, Expr *expr)
{
    if (expr->height <= EXPR_MAX_NESTING)
        return expr;
    expr_unref(expr);
    return exceed(parser, EXPR_MAX_NESTING, "levels of nesting");
}

/* Bounds the stack before any node exists to be measured. The slack is for what folds into a
 * literal, so that only the height decides, and what was accepted once always reads back. */
static Expr *descend(Parser *parser, Expr *(*parse)(Parser *))
{
    if (parser->depth > EXPR_MAX_NESTING + 2)
        return exceed(parser, EXPR_MAX_NESTING, "levels of nesting");
    parser->depth++;
    Expr *expr = parse(parser);
    parser->depth--;
    return expr;
}

static GArray *pending_of(Parser *parser)
{
    if (!parser->pending)
        parser->pending = g_array_sized_new(FALSE, FALSE, sizeof(Operand), 8);
    return parser->pending;
}

static void push(Parser *parser, Operator op, Expr *expr)
{
    Operand pending = {expr, op};

    g_array_append_val(pending_of(parser), pending);
}

/* Makes a branch of the last `count` operands pushed. */
static Expr *reduce(Parser *parser, NodeKind kind, const char *name, guint count)
{
    guint first = pending_of(parser)->len - count;
    Expr *expr =
        expr_new_branch(kind, name, &g_array_index(parser->pending, Operand, first), count);

    g_array_set_size(parser->pending, first);
    return within_height(parser, expr);
}

static void push_nested(Parser *parser)
{
    push(parser, OP_NONE, descend(parser, parse_expression));
}

static guint push_items(Parser *parser, char close)
{
    guint count = 0;

    if (take(parser, close))
        return 0;
    do {
        push_nested(parser);
        count++;
    } while (take(parser, ',') || (close == ')' && take(parser, ';')));
    expect(parser, close);
    return count;
}

static Ad *parse_attributes(Parser *parser)
{
    Ad *ad = ad_new(NULL);

    while (!parser->error && !take(parser, ']')) {
        if (take(parser, ';'))
            continue;
        g_autofree char *name = take_name(parser);
        expect(parser, '=');
        ad_set(ad, name, descend(parser, parse_expression));
        if (!at_mark(parser, ']') && !take(parser, ';'))
            fail(parser, "expected ';' or ']'");
    }
    return ad;
}

/* The reals that have no digits are printed as calls, and must read back as literals. */
static Expr *fold_call(Expr *call)
{
    if (call->kind != NODE_CALL || as_branch(call)->count != 1 ||
        strcmp(as_branch(call)->name, "real") != 0)
        return call;
    const char *text = expr_string(operand(call, 0));
    if (!text || !g_strv_contains((const char *[]){"INF", "-INF", "NaN", NULL}, text))
        return call;
    Expr *literal = expr_new_real(g_ascii_strtod(text, NULL));
    expr_unref(call);
    return literal;
}

static Expr *parse_named(Parser *parser)
{
    g_autofree char *name = take_name(parser);

    if (take(parser, '('))
        return fold_call(reduce(parser, NODE_CALL, name, push_items(parser, ')')));
    return reduce(parser, NODE_REFERENCE, name, 0);
}

static bool at_lowest_integer(const Parser *parser)
{
    return parser->token.kind == TOKEN_INT && parser->token.magnitude > G_MAXINT64;
}

static Expr *current_literal(Parser *parser)
{
    switch (parser->token.kind) {
    case TOKEN_INT:
        if (at_lowest_integer(parser))
            return fail(parser, "the integer does not fit in 64 bits");
        return expr_new_int((gint64)parser->token.magnitude);
    case TOKEN_REAL:
        return expr_new_real(parser->token.real);
    case TOKEN_STRING:
        return expr_new_string(parser->token.text->str);
    case TOKEN_CONSTANT:
        return parser->token.constant;
    default:
        return fail(parser, "expected a value");
    }
}

static Expr *parse_primary(Parser *parser)
{
    if (parser->token.kind == TOKEN_NAME)
        return parse_named(parser);
    if (take(parser, '{'))
        return reduce(parser, NODE_LIST, NULL, push_items(parser, '}'));
    if (take(parser, '['))
        return within_height(parser, expr_new_ad(parse_attributes(parser)));
    if (take(parser, '(')) {
        push_nested(parser);
        expect(parser, ')');
        return reduce(parser, NODE_PARENS, NULL, 1);
    }
    if (take(parser, '.')) {
        g_autofree char *name = take_name(parser);
        return reduce(parser, NODE_ABSOLUTE, name, 0);
    }
    Expr *literal = current_literal(parser);
    advance(parser);
    return literal;
}

static Expr *parse_postfix(Parser *parser)
{
    Expr *expr = parse_primary(parser);

    while (at_mark(parser, '.') || at_mark(parser, '[')) {
        push(parser, OP_NONE, expr);
        if (take(parser, '.')) {
            g_autofree char *name = take_name(parser);
            expr = reduce(parser, NODE_SELECT, name, 1);
        } else {
            advance(parser);
            push_nested(parser);
            expect(parser, ']');
            expr = reduce(parser, NODE_SUBSCRIPT, NULL, 2);
        }
    }
    if (at_operator(parser) != OP_ELVIS)
        return expr;
    advance(parser);
    push(parser, OP_NONE, expr);
    push(parser, OP_ELVIS, descend(parser, parse_unary));
    return reduce(parser, NODE_CHAIN, NULL, 2);
}

/* NULL unless `expr` is a number without a sign. */
static Expr *negative_of(const Expr *expr)
{
    if (expr->kind == NODE_INT && as_number(expr)->integer >= 0)
        return expr_new_int(-as_number(expr)->integer);
    if (expr->kind == NODE_REAL && !signbit(as_number(expr)->real))
        return expr_new_real(-as_number(expr)->real);
    return NULL;
}

static Expr *parse_unary(Parser *parser)
{
    Operator op = at_operator(parser);

    if (op != OP_MINUS && op != OP_PLUS && op != OP_NOT && op != OP_BIT_NOT)
        return parse_postfix(parser);
    advance(parser);
    if (op == OP_MINUS && at_lowest_integer(parser)) {
        advance(parser);
        return expr_new_int(G_MININT64);
    }
    Expr *inner = descend(parser, parse_unary);
    Expr *negative = op == OP_MINUS ? negative_of(inner) : NULL;
    if (negative) {
        expr_unref(inner);
        return negative;
    }
    push(parser, op, inner);
    return reduce(parser, NODE_UNARY, NULL, 1);
}

static int at_precedence(const Parser *parser)
{
    return operator_syntax[at_operator(parser)].precedence;
}

static Expr *parse_binary(Parser *parser, int lowest)
{
    Expr *expr = parse_unary(parser);

    for (int precedence; (precedence = at_precedence(parser)) >= lowest;) {
        guint count = 1;

        push(parser, OP_NONE, expr);
        for (; at_precedence(parser) == precedence; count++) {
            Operator op = at_operator(parser);
            advance(parser);
            push(parser, op, parse_binary(parser, precedence + 1));
        }
        expr = reduce(parser, NODE_CHAIN, NULL, count);
    }
    return expr;
}

static Expr *parse_expression(Parser *parser)
{
    Expr *expr = parse_binary(parser, 1);

    if (!take(parser, '?'))
        return expr;
    push(parser, OP_NONE, expr);
    if (take(parser, ':')) {
        push_nested(parser);
        return reduce(parser, NODE_FALLBACK, NULL, 2);
    }
    push_nested(parser);
    expect(parser, ':');
    push_nested(parser);
    return reduce(parser, NODE_CONDITIONAL, NULL, 3);
}

static Parser parser_start(const char *text, gsize max_tokens)
{
    Parser parser = {
        .text = text,
        .token = {.end = text, .text = g_string_new(NULL)},
        .tokens_left = max_tokens,
    };

    advance(&parser);
    return parser;
}

static int parser_finish(Parser *parser, GError **error)
{
    if (parser->token.kind != TOKEN_END)
        fail(parser, "expected an operator or the end");
    g_string_free(parser->token.text, TRUE);
    g_clear_pointer(&parser->pending, g_array_unref);
    if (!parser->error)
        return 0;
    int code = parser->error->code;
    g_propagate_error(error, parser->error);
    return -code;
}

int expr_parse(const char *text, Expr **expr, GError **error)
{
    Parser parser = parser_start(text, EXPR_MAX_TOKENS);

    if (strlen(text) > EXPR_MAX_BYTES)
        exceed(&parser, EXPR_MAX_BYTES, "bytes");
    g_autoptr(Expr) parsed = descend(&parser, parse_expression);
    int status = parser_finish(&parser, error);
    *expr = status ? NULL : g_steal_pointer(&parsed);
    return status;
}

int ad_parse(const char *text, Ad **ad, GError **error)
{
    Parser parser = parser_start(text, G_MAXSIZE);

    expect(&parser, '[');
    g_autoptr(Ad) parsed = parse_attributes(&parser);
    int status = parser_finish(&parser, error);
    *ad = status ? NULL : g_steal_pointer(&parsed);
    return status;
}
