/* The words, numbers, strings and operators of the language. */
#include "conf/classad/lexer.h"

#define DIGITS "0123456789"
#define INTEGER_DIGITS_MAX 19

const OperatorSyntax operator_syntax[OP_COUNT] = {
    [OP_NONE] = {"", 0},
    [OP_OR] = {"||", 1},
    [OP_AND] = {"&&", 2},
    [OP_BIT_OR] = {"|", 3},
    [OP_BIT_XOR] = {"^", 4},
    [OP_BIT_AND] = {"&", 5},
    [OP_IS] = {"=?=", 6},
    [OP_ISNT] = {"=!=", 6},
    [OP_EQUAL] = {"==", 6},
    [OP_UNEQUAL] = {"!=", 6},
    [OP_LESS] = {"<", 7},
    [OP_AT_MOST] = {"<=", 7},
    [OP_GREATER] = {">", 7},
    [OP_AT_LEAST] = {">=", 7},
    [OP_SHIFT_LEFT] = {"<<", 8},
    [OP_SHIFT_RIGHT] = {">>", 8},
    [OP_SHIFT_UNSIGNED] = {">>>", 8},
    [OP_PLUS] = {"+", 9},
    [OP_MINUS] = {"-", 9},
    [OP_TIMES] = {"*", 10},
    [OP_DIVIDE] = {"/", 10},
    [OP_MODULO] = {"%", 10},
    [OP_NOT] = {"!", 0},
    [OP_BIT_NOT] = {"~", 0},
    [OP_ELVIS] = {"?:", 0},
};

static TokenKind bad(Lexer *lexer, const char *problem)
{
    lexer->problem = problem;
    return TOKEN_BAD;
}

static const char *after_word(const char *at)
{
    while (g_ascii_isalnum(*at) || *at == '_')
        at++;
    return at;
}

/* Stops at a comment that is not closed. */
static const char *after_blanks(const char *at)
{
    for (const char *close;;) {
        if (g_ascii_isspace(*at) || *at == '\v')
            at++;
        else if (at[0] == '/' && at[1] == '/')
            at = strchrnul(at, '\n');
        else if (at[0] == '/' && at[1] == '*' && (close = strstr(at + 2, "*/")))
            at = close + 2;
        else
            return at;
    }
}

static TokenKind read_number(Lexer *lexer)
{
    const char *digits_end = lexer->start + strspn(lexer->start, DIGITS), *at = digits_end;

    if (at[0] == '.' && g_ascii_isdigit(at[1]))
        at += 1 + strspn(at + 1, DIGITS);
    if (*at == 'e' || *at == 'E') {
        const char *exponent = at + 1 + (at[1] == '+' || at[1] == '-');
        if (g_ascii_isdigit(*exponent))
            at = exponent + strspn(exponent, DIGITS);
    }
    lexer->end = at;
    if (at == digits_end && *at == '.')
        return bad(lexer, "a decimal point needs a digit after it");
    if (at != digits_end) {
        lexer->real = g_ascii_strtod(lexer->start, NULL);
        return TOKEN_REAL;
    }
    if (*lexer->start == '0' && at - lexer->start > 1)
        return bad(lexer, "an integer cannot begin with 0");
    lexer->magnitude = 0;
    for (const char *digit = lexer->start; digit < at; digit++)
        lexer->magnitude = lexer->magnitude * 10 + (guint64)(*digit - '0');
    if (at - lexer->start > INTEGER_DIGITS_MAX || lexer->magnitude > (guint64)G_MAXINT64 + 1)
        return bad(lexer, "the integer does not fit in 64 bits");
    return TOKEN_INT;
}

/* `*at` follows a backslash, and is moved past the escape. */
static char read_escape(const char **at)
{
    static const char letters[] = "abfnrtv", meanings[] = "\a\b\f\n\r\t\v";
    char first = *(*at)++;
    const char *letter = strchr(letters, first);

    if (letter)
        return meanings[letter - letters];
    if (first < '0' || first > '7')
        return first;
    int code = first - '0';
    for (int more = first <= '3' ? 2 : 1; more > 0 && **at >= '0' && **at <= '7'; more--)
        code = code * 8 + *(*at)++ - '0';
    return (char)code;
}

/* Strings that follow each other are one string. */
static TokenKind read_quoted(Lexer *lexer)
{
    const char quote = *lexer->start, stops[] = {quote, '\\', '\0'};
    const char *at = lexer->start + 1;

    for (;;) {
        gsize run = strcspn(at, stops);

        g_string_append_len(lexer->text, at, (gssize)run);
        at += run;
        if (*at == quote) {
            lexer->end = at + 1;
            at = after_blanks(at + 1);
            if (quote == '\'' || *at++ != quote)
                return quote == '"' ? TOKEN_STRING : TOKEN_NAME;
        } else if (!*at || !*++at) {
            return bad(lexer, "the quote is never closed");
        } else {
            char byte = read_escape(&at);
            if (!byte)
                return bad(lexer, "a string cannot hold \\0");
            g_string_append_c(lexer->text, byte);
        }
    }
}

static TokenKind classify_word(Lexer *lexer, const char *word)
{
    if (!strchr("itfue", *word | ' '))
        return TOKEN_NAME;

    bool is = g_ascii_strcasecmp(word, "is") == 0;
    bool truth = g_ascii_strcasecmp(word, "true") == 0;

    if (is || g_ascii_strcasecmp(word, "isnt") == 0) {
        lexer->op = is ? OP_IS : OP_ISNT;
        return TOKEN_OPERATOR;
    }
    if (truth || g_ascii_strcasecmp(word, "false") == 0)
        lexer->constant = expr_new_bool(truth);
    else if (g_ascii_strcasecmp(word, "undefined") == 0)
        lexer->constant = expr_new_undefined();
    else if (g_ascii_strcasecmp(word, "error") == 0)
        lexer->constant = expr_new_error();
    else
        return TOKEN_NAME;
    return TOKEN_CONSTANT;
}

static TokenKind read_symbol(Lexer *lexer)
{
    gsize longest = 0;

    if (lexer->start[0] == '/' && lexer->start[1] == '*')
        return bad(lexer, "the comment is never closed");
    /* What fills a stored ad need not be held against each operator. */
    bool is_mark =
        strchr("[];", *lexer->start) || (lexer->start[0] == '=' && lexer->start[1] == ' ');
    for (Operator op = OP_NONE + 1; !is_mark && op < OP_COUNT; op++) {
        const char *text = operator_syntax[op].text;

        if (*text == *lexer->start && strlen(text) > longest &&
            strncmp(lexer->start, text, strlen(text)) == 0) {
            longest = strlen(text);
            lexer->op = op;
        }
    }
    lexer->end = lexer->start + MAX(longest, 1);
    return longest ? TOKEN_OPERATOR : TOKEN_MARK;
}

static TokenKind read_token(Lexer *lexer)
{
    const char *at = lexer->start;

    if (!*at)
        return TOKEN_END;
    if (g_ascii_isdigit(*at) || (*at == '.' && g_ascii_isdigit(at[1])))
        return read_number(lexer);
    if (*at == '"' || *at == '\'')
        return read_quoted(lexer);
    lexer->end = after_word(at);
    if (lexer->end == at)
        return read_symbol(lexer);
    g_string_append_len(lexer->text, at, lexer->end - at);
    return classify_word(lexer, lexer->text->str);
}

void lexer_advance(Lexer *lexer)
{
    lexer->start = lexer->end = after_blanks(lexer->end);
    g_string_truncate(lexer->text, 0);
    lexer->kind = read_token(lexer);
}

bool lexer_is_plain_name(const char *name)
{
    return *name && !g_ascii_isdigit(*name) && !*after_word(name) &&
           classify_word(&(Lexer){0}, name) == TOKEN_NAME;
}
