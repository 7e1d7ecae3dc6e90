//! The two spellings of a connection string. No message repeats a value, since it may be a password.

use std::iter::Peekable;
use std::str::Chars;

use percent_encoding::percent_decode_str;

use crate::{Error, Result};

/// Names and values. Of two with one name, the later counts.
pub type Settings = Vec<(String, String)>;

/// Reads a URL, `name=value` pairs, or the bare name of a database.
pub fn parse(text: &str) -> Result<Settings> {
    if let Some(rest) = text.strip_prefix("postgresql://").or_else(|| text.strip_prefix("postgres://")) {
        url(rest)
    } else if text.contains('=') {
        pairs(text)
    } else {
        Ok(vec![("dbname".to_owned(), text.to_owned())])
    }
}

fn url(text: &str) -> Result<Settings> {
    let (login, text) = match text.split('/').next().and_then(|authority| authority.find('@')) {
        Some(at) => (&text[..at], &text[at + 1..]),
        None => ("", text),
    };
    let (user, password) = login.split_once(':').unwrap_or((login, ""));
    let (text, query) = text.split_once('?').unwrap_or((text, ""));
    let (servers, database) = text.split_once('/').unwrap_or((text, ""));
    let (hosts, ports): (Vec<_>, Vec<_>) = servers.split(',').map(host_and_port).unzip();
    let (hosts, ports) = (hosts.join(","), ports.join(","));

    let mut parts =
        vec![("user", user), ("password", password), ("host", &hosts), ("port", &ports), ("dbname", database)];
    for pair in query.split('&').filter(|pair| !pair.is_empty()) {
        parts.push(match pair.split_once('=') {
            Some(("ssl", "true")) => ("sslmode", "require"),
            Some(pair) => pair,
            None => return Err(Error::cannot_connect("missing \"=\" in a parameter of the connection URL")),
        });
    }
    parts
        .into_iter()
        .filter(|(_, value)| !value.is_empty())
        .map(|(name, value)| Ok((decode(name)?, decode(value)?)))
        .collect()
}

fn host_and_port(server: &str) -> (&str, &str) {
    match server.strip_prefix('[').and_then(|rest| rest.split_once(']')) {
        Some((address, port)) => (address, port.trim_start_matches(':')),
        None => server.split_once(':').unwrap_or((server, "")),
    }
}

fn decode(text: &str) -> Result<String> {
    let decoded = percent_decode_str(text).decode_utf8();
    decoded.map(String::from).map_err(|_| Error::cannot_connect("invalid percent-encoding in the connection URL"))
}

fn pairs(text: &str) -> Result<Settings> {
    let skip_spaces = |rest: &mut Peekable<Chars>| while rest.next_if(|c| c.is_whitespace()).is_some() {};
    let mut rest = text.trim().chars().peekable();
    let mut settings = Settings::new();
    while rest.peek().is_some() {
        let name = std::iter::from_fn(|| rest.next_if(|&c| c != '=' && !c.is_whitespace())).collect();
        skip_spaces(&mut rest);
        if rest.next() != Some('=') {
            return Err(Error::cannot_connect("missing \"=\" after a name in the connection string"));
        }
        skip_spaces(&mut rest);
        settings.push((name, value(&mut rest)?));
        skip_spaces(&mut rest);
    }
    Ok(settings)
}

fn value(rest: &mut Peekable<Chars>) -> Result<String> {
    let quoted = rest.next_if_eq(&'\'').is_some();
    let mut value = String::new();
    loop {
        match rest.next() {
            None if quoted => return Err(Error::cannot_connect("unterminated quotes in the connection string")),
            None => return Ok(value),
            Some('\'') if quoted => return Ok(value),
            Some(c) if c.is_whitespace() && !quoted => return Ok(value),
            Some('\\') => value.extend(rest.next()),
            Some(c) => value.push(c),
        }
    }
}

#[cfg(test)]
mod tests {
    fn parsed(text: &str) -> String {
        match super::parse(text) {
            Ok(settings) => settings.iter().map(|(name, value)| format!("{name}={value};")).collect(),
            Err(error) => error.message,
        }
    }

    #[test]
    fn urls() {
        assert_eq!(parsed("postgresql://"), "");
        assert_eq!(
            parsed("postgres://ann:p%40ss@db:6543/shop?sslmode=require"),
            "user=ann;password=p@ss;host=db;port=6543;dbname=shop;sslmode=require;"
        );
        assert_eq!(parsed("postgresql://[::1]:1,other/a"), "host=::1,other;port=1,;dbname=a;");
        assert_eq!(parsed("postgresql:///a?host=%2Frun&user=b@c"), "dbname=a;host=/run;user=b@c;");
        assert_eq!(parsed("postgresql://h?secret"), "missing \"=\" in a parameter of the connection URL");
    }

    #[test]
    fn pairs() {
        assert_eq!(parsed("shop"), "dbname=shop;");
        assert_eq!(parsed(r" host = a password='x \'y' port=1 "), "host=a;password=x 'y;port=1;");
        assert_eq!(parsed("password='x"), "unterminated quotes in the connection string");
    }
}
