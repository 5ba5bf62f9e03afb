/* Cuts the text of an expression into tokens. */
#pragma once

#include "conf/classad/node.h"

typedef enum {
    TOKEN_END,
    TOKEN_BAD,
    TOKEN_INT,
    TOKEN_REAL,
    TOKEN_STRING,
    TOKEN_CONSTANT,
    TOKEN_NAME,
    TOKEN_OPERATOR,
    TOKEN_MARK, /* one character of punctuation, at `start` */
} TokenKind;

/* Holds the current token. */
typedef struct {
    TokenKind kind;
    const char *start;
    const char *end;
    GString *text; /* of a string or a name */
    union {
        guint64 magnitude; /* at most 2^63, which fits only after a minus sign */
        double real;
        Expr *constant;
        Operator op;
        const char *problem;
    };
} Lexer;

/* Reads the token that follows `end`. */
void lexer_advance(Lexer *lexer);

/* Whether `name` reads as a name without quotes. */
bool lexer_is_plain_name(const char *name);
