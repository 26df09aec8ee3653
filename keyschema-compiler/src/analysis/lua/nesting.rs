//! Refuses a script that is nested deeper than the server accepts, before a parser recurses into it.
//!
//! Lua 5.1 counts a level for each block and for each expression in progress, which includes every
//! operator that still waits for its right operand. This counts the same from the tokens.

use full_moon::{
    LuaVersion,
    tokenizer::{Lexer, LexerResult, Symbol, Token, TokenType},
};

use super::{Refusal, resolve::token_span};

/// `LUAI_MAXCCALLS`.
const MAX_LEVELS: usize = 200;

/// A block or a pair of brackets.
struct Frame {
    /// The token that ends this frame.
    closer: Symbol,
    /// The levels of everything that encloses this frame, plus one if it is a block.
    outer_levels: usize,
    in_expression: bool,
    /// The right priority of each operator that still waits for its right operand.
    operators: Vec<u8>,
}

impl Frame {
    fn levels(&self) -> usize {
        self.outer_levels + usize::from(self.in_expression) + self.operators.len()
    }

    fn is_block(&self) -> bool {
        matches!(self.closer, Symbol::End | Symbol::Until)
    }

    fn start(&mut self, in_expression: bool) {
        self.in_expression = in_expression || !self.is_block();
        self.operators.clear();
    }
}

/// The tokens that are not white space or comments.
fn tokens(code: &str) -> Result<Vec<Token>, Refusal> {
    let (mut lexer, mut tokens, mut end) = (Lexer::new_lazy(code, LuaVersion::lua51()), Vec::new(), 0);
    // The lexer panics on a token that starts with a backtick.
    while code.as_bytes().get(end) != Some(&b'`') {
        match lexer.process_next() {
            None => return Ok(tokens),
            Some(LexerResult::Ok(token)) => {
                end = token_span(&token).end;
                if !token.token_type().is_trivia() {
                    tokens.push(token);
                }
            }
            Some(LexerResult::Fatal(errors) | LexerResult::Recovered(_, errors)) => {
                return Err(super::resolve::syntax_error(
                    errors.into_iter().map(full_moon::Error::TokenizerError),
                ));
            }
        }
    }
    Err(Refusal {
        span: (end..end + 1).into(),
        message: "invalid Lua 5.1: unexpected backtick".into(),
        help: None,
    })
}

pub(super) fn check(code: &str) -> Result<(), Refusal> {
    let mut frame =
        Frame { closer: Symbol::End, outer_levels: 1, in_expression: false, operators: Vec::new() };
    let (mut outer, mut after_operand) = (Vec::new(), false);
    for token in &tokens(code)? {
        let symbol = if let TokenType::Symbol { symbol } = token.token_type() { Some(*symbol) } else { None };
        if symbol == Some(frame.closer)
            && let Some(enclosing) = outer.pop()
        {
            frame = enclosing;
            after_operand = symbol != Some(Symbol::Until);
            if !after_operand {
                frame.start(true);
            }
            continue;
        }
        let closer = step(&mut frame, token, symbol, &mut after_operand);
        if let Some(closer) = closer {
            let is_block = matches!(closer, Symbol::End | Symbol::Until);
            let in_expression = !is_block || symbol == Some(Symbol::If);
            // A condition is outside the block that follows it, but never deeper than that.
            let inner = Frame {
                closer,
                outer_levels: frame.levels() + usize::from(is_block),
                in_expression,
                operators: Vec::new(),
            };
            outer.push(std::mem::replace(&mut frame, inner));
        }
        // Allow one more level where the count may be one too high: brackets that turn out to be empty, and a
        // condition, which was counted inside its block.
        let may_be_overcounted =
            closer.is_some() || frame.is_block() && frame.in_expression && frame.operators.is_empty();
        if frame.levels() > MAX_LEVELS + usize::from(may_be_overcounted) {
            return Err(Refusal {
                span: token_span(token),
                message: format!(
                    "the script is nested deeper than the {MAX_LEVELS} levels that the server accepts"
                ),
                help: Some(
                    "move inner parts into local variables or functions; each `..` in a row is a level too",
                ),
            });
        }
    }
    Ok(())
}

/// Updates `frame` for a token that does not close it. If the token opens a frame, returns that frame's
/// closer.
fn step(
    frame: &mut Frame,
    token: &Token,
    symbol: Option<Symbol>,
    after_operand: &mut bool,
) -> Option<Symbol> {
    use Symbol::*;
    const UNARY_PRIORITY: u8 = 8;

    let follows_operand =
        std::mem::replace(after_operand, matches!(symbol, None | Some(Nil | True | False | Ellipsis)));
    // The left and right priorities of Lua 5.1's operators.
    let (left, right) = match symbol {
        Some(Not | Hash) => (u8::MAX, UNARY_PRIORITY),
        Some(Minus) if !follows_operand => (u8::MAX, UNARY_PRIORITY),
        Some(Or) => (1, 1),
        Some(And) => (2, 2),
        Some(LessThan | GreaterThan | LessThanEqual | GreaterThanEqual | TildeEqual | TwoEqual) => (3, 3),
        Some(TwoDots) => (5, 4),
        Some(Plus | Minus) => (6, 6),
        Some(Star | Slash | Percent) => (7, 7),
        Some(Caret) => (10, 9),
        Some(LeftParen) => return Some(RightParen),
        Some(LeftBrace) => return Some(RightBrace),
        Some(LeftBracket) => return Some(RightBracket),
        _ => {
            let is_new_statement = follows_operand
                && (symbol == Some(Function) || matches!(token.token_type(), TokenType::Identifier { .. }));
            match symbol {
                Some(Equal | Return | In | While | ElseIf) => frame.start(true),
                Some(Comma) => frame.operators.clear(),
                Some(Do | If | Repeat | Then | Else | Local | For | Semicolon | Break) => frame.start(false),
                _ if is_new_statement => frame.start(false),
                _ => {}
            }
            return match symbol {
                Some(Function | Do | If) => Some(End),
                Some(Repeat) => Some(Until),
                _ => None,
            };
        }
    };
    while frame.operators.last().is_some_and(|&waiting| waiting >= left) {
        frame.operators.pop();
    }
    frame.operators.push(right);
    None
}
