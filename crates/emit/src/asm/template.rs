//! Puts the operands into the template of inline assembly.

use defuse_mir::{Error, Result};

/// `template` with the text of `operand` for each `$0` and `${0:x}`, `unique` for `${:uid}`, and the
/// first of each `$(a$|b$)`.
pub(super) fn expand(
    template: &str,
    unique: usize,
    operand: impl Fn(usize, Option<char>) -> Option<String>,
) -> Result<String> {
    let (mut text, mut rest) = (String::with_capacity(template.len()), template);
    let mut has_alternatives = false;
    while let Some((before, after)) = rest.split_once('$') {
        text.push_str(before);
        let digits = after.bytes().take_while(u8::is_ascii_digit).count();
        let reference;
        (reference, rest) = match after.as_bytes().first() {
            Some(b'{') => after[1..].split_once('}').unwrap_or((after, "")),
            Some(b'|') if has_alternatives => (")", after.split_once("$)").map_or("", |parts| parts.1)),
            Some(b'$' | b'|' | b'(' | b')') => after.split_at(1),
            _ => after.split_at(digits),
        };
        let (number, modifier) = reference.split_once(':').unwrap_or((reference, ""));
        match (number, modifier) {
            ("$" | "|", "") => text.push_str(number),
            ("(" | ")", "") => has_alternatives = number == "(",
            ("", "uid") => text.push_str(&unique.to_string()),
            _ => {
                let index = number.parse().ok().filter(|_| modifier.len() <= 1);
                text.push_str(&index.and_then(|index| operand(index, modifier.chars().next())).ok_or_else(
                    || {
                        let shown: String = reference.chars().take(32).flat_map(char::escape_debug).collect();
                        Error::new(format!(
                            "inline assembly: `${{{shown}}}` names no operand that can be spelt so"
                        ))
                    },
                )?);
            }
        }
    }
    Ok(text + rest)
}
