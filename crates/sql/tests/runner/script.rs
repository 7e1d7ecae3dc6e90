//! Cuts a script into statements and backslash commands.

pub enum Step<'a> {
    /// A blank line or a comment.
    Remark,
    Command {
        name: &'a str,
        arguments: &'a str,
    },
    Statement {
        sql: &'a str,
        copy_data: &'a str,
    },
}

/// Takes the next step off the script, and returns it with the text to echo.
pub fn next_step<'a>(script: &mut &'a str) -> Option<(&'a str, Step<'a>)> {
    let line = script.split_inclusive('\n').next()?;
    if line.trim().is_empty() || line.starts_with("--") {
        return Some((take(script, line.len()), Step::Remark));
    }
    if let Some(command) = line.trim_end().strip_prefix('\\') {
        let (name, arguments) = command.split_once(' ').unwrap_or((command, ""));
        return Some((take(script, line.len()), Step::Command { name, arguments }));
    }
    let text = take(script, statement_length(script));
    let data_length = if text.to_ascii_lowercase().contains("from stdin") { copy_data_length(script) } else { None };
    let copy_data = data_length.map_or("", |length| &take(script, length + END_OF_DATA.len())[..length]);
    Some((text, Step::Statement { sql: text.trim_end(), copy_data }))
}

const END_OF_DATA: &str = "\\.\n";

/// `None` if no data follows, as after a COPY that is meant to fail at once.
fn copy_data_length(script: &str) -> Option<usize> {
    let mut length = 0;
    for line in script.split_inclusive('\n') {
        if line == END_OF_DATA {
            return Some(length);
        }
        if line.to_ascii_lowercase().contains("from stdin") {
            break;
        }
        length += line.len();
    }
    None
}

fn take<'a>(script: &mut &'a str, length: usize) -> &'a str {
    let (taken, rest) = script.split_at(length);
    *script = rest;
    taken
}

/// Up to the end of the first line whose last token is a semicolon.
fn statement_length(script: &str) -> usize {
    let (mut at, mut after_semicolon) = (0, false);
    while let Some(character) = script[at..].chars().next() {
        let rest = &script[at..];
        let through =
            |opener: usize, closer: &str| rest[opener..].find(closer).map_or(rest.len(), |n| opener + n + closer.len());
        at += match character {
            '\n' if after_semicolon => return at + 1,
            '-' if rest.starts_with("--") => {
                at += rest.find('\n').unwrap_or(rest.len());
                continue;
            }
            '/' if rest.starts_with("/*") => through(2, "*/"),
            '\'' | '"' => through(1, &rest[..1]),
            'e' | 'E' if rest[1..].starts_with('\'') && !script[..at].ends_with(char::is_alphanumeric) => {
                escape_string_length(rest)
            }
            '$' => dollar_tag(rest).map_or(1, |tag| through(tag.len(), tag)),
            _ => character.len_utf8(),
        };
        after_semicolon = character == ';' || after_semicolon && character == ' ';
    }
    script.len()
}

fn escape_string_length(text: &str) -> usize {
    let (bytes, mut at) = (text.as_bytes(), 2);
    while at < bytes.len() {
        match &bytes[at..] {
            [b'\\', ..] | [b'\'', b'\'', ..] => at += 2,
            [b'\'', ..] => return at + 1,
            _ => at += 1,
        }
    }
    text.len()
}

fn dollar_tag(text: &str) -> Option<&str> {
    let length = text[1..].find(|character: char| !character.is_alphabetic() && character != '_')?;
    text[1 + length..].starts_with('$').then(|| &text[..length + 2])
}
