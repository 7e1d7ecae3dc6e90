//! Configuration files, in the syntax of `postgresql.conf`.

use std::fmt::Write;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use spatedb_engine::{Access, Disk};
use spatedb_error::{Error, Result, SqlState};

const MAX_FILE_BYTES: u64 = 1 << 20;
const MAX_INCLUDE_DEPTH: usize = 10;
const FORMAT_PREFIX: &str = "# SpateDB settings, format ";
const FORMAT: u32 = 1;

/// One assignment in a file.
#[derive(Clone)]
pub struct Line {
    pub name: String,
    pub value: String,
    pub file: PathBuf,
    pub number: u32,
}

impl Line {
    pub fn blame(&self, error: Error) -> Error {
        error.context(format!("line {} of configuration file \"{}\"", self.number, self.file.display()))
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum IfMissing {
    Fail,
    Skip,
}

/// The assignments of a file and of those that it includes, in order.
pub fn read(disk: &dyn Disk, path: &Path, if_missing: IfMissing) -> Result<Vec<Line>> {
    read_nested(disk, path, if_missing, 0)
}

fn read_nested(disk: &dyn Disk, path: &Path, if_missing: IfMissing, depth: usize) -> Result<Vec<Line>> {
    if depth > MAX_INCLUDE_DEPTH {
        return Err(fault(format!("configuration files include each other more than {MAX_INCLUDE_DEPTH} deep")));
    }
    let text = match disk.read(path, MAX_FILE_BYTES) {
        Err(cause) if is_absence(&cause) && if_missing == IfMissing::Skip => return Ok(Vec::new()),
        other => other.map_err(failed("read configuration file", path))?,
    };
    let mut lines = Vec::new();
    for line in parse(&String::from_utf8_lossy(&text), path)? {
        let included = path.with_file_name(&line.value);
        let (paths, if_missing) = match line.name.as_str() {
            "include" => (vec![included], IfMissing::Fail),
            "include_if_exists" => (vec![included], IfMissing::Skip),
            "include_dir" => (files_in(disk, &included).map_err(|error| line.blame(error))?, IfMissing::Fail),
            _ => {
                lines.push(line);
                continue;
            }
        };
        for path in paths {
            lines.extend(read_nested(disk, &path, if_missing, depth + 1).map_err(|error| line.blame(error))?);
        }
    }
    Ok(lines)
}

fn is_absence(cause: &io::Error) -> bool {
    matches!(cause.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory)
}

fn files_in(disk: &dyn Disk, dir: &Path) -> Result<Vec<PathBuf>> {
    let mut names = disk.list(dir).map_err(failed("read configuration directory", dir))?;
    names.retain(|name| name.ends_with(".conf") && !name.starts_with('.'));
    names.sort();
    Ok(names.into_iter().map(|name| dir.join(name)).collect())
}

fn parse(text: &str, path: &Path) -> Result<Vec<Line>> {
    let text = text.trim_start_matches('\u{feff}');
    let format = text.lines().next().and_then(|first| first.strip_prefix(FORMAT_PREFIX)?.parse::<u32>().ok());
    if format.is_some_and(|format| format > FORMAT) {
        return Err(fault(format!("file \"{}\" was written by a newer version of SpateDB", path.display())));
    }
    let mut lines = Vec::new();
    for (text, number) in text.lines().map(str::trim).zip(1..).filter(|(text, _)| !is_blank(text)) {
        // The line is not quoted, since it may hold a password.
        let (name, value) = assignment(text).ok_or_else(|| {
            fault(format!("syntax error in line {number} of configuration file \"{}\"", path.display()))
                .hint("Write name = value, with the value in single quotes unless it is one word or number.")
        })?;
        lines.push(Line { name: name.to_ascii_lowercase(), value, file: path.to_owned(), number });
    }
    Ok(lines)
}

fn is_blank(text: &str) -> bool {
    text.trim_start().chars().next().is_none_or(|first| first == '#')
}

/// `name [=] value [# comment]`
fn assignment(text: &str) -> Option<(&str, String)> {
    let (name, rest) = text.split_at(text.find(|c: char| c.is_whitespace() || c == '=')?);
    let rest = rest.trim_start();
    let rest = rest.strip_prefix('=').unwrap_or(rest).trim_start();
    let (value, rest) = match rest.strip_prefix('\'') {
        Some(quoted) => unquote(quoted)?,
        None => {
            let end = rest.find(|c: char| c.is_whitespace() || "#'\"=".contains(c)).unwrap_or(rest.len());
            (end > 0).then(|| (rest[..end].to_owned(), &rest[end..]))?
        }
    };
    (!name.is_empty() && is_blank(rest)).then_some((name, value))
}

/// The value up to its closing quote, and what follows that.
fn unquote(text: &str) -> Option<(String, &str)> {
    let (mut value, mut rest) = (String::new(), text.chars());
    loop {
        match rest.next()? {
            '\'' if rest.as_str().starts_with('\'') => value.extend(rest.next()),
            '\'' => return Some((value, rest.as_str())),
            '\\' => value.push(match rest.next()? {
                'n' => '\n',
                'r' => '\r',
                't' => '\t',
                other => other,
            }),
            other => value.push(other),
        }
    }
}

fn print<'a>(assignments: impl IntoIterator<Item = (&'a str, &'a str)>) -> String {
    let mut text = format!("{FORMAT_PREFIX}{FORMAT}\n# ALTER SYSTEM rewrites this file.\n");
    for (name, value) in assignments {
        _ = writeln!(text, "{name} = '{}'", value.replace('\\', "\\\\").replace('\'', "''"));
    }
    text
}

/// Replaces a file, so that a crash leaves either the old one or the new.
pub fn write<'a>(
    disk: &dyn Disk,
    path: &Path,
    assignments: impl IntoIterator<Item = (&'a str, &'a str)>,
) -> Result<()> {
    let (text, draft) = (print(assignments), path.with_extension("new"));
    if text.len() as u64 > MAX_FILE_BYTES {
        let message = format!("configuration file \"{}\" would be larger than 1 MB", path.display());
        return Err(Error::new(SqlState::PROGRAM_LIMIT_EXCEEDED, message));
    }
    let replace = || {
        let file = disk.create(&draft, Access::Cached)?;
        file.write_at(0, text.as_bytes())?;
        file.sync()?;
        disk.rename(&draft, path)?;
        disk.sync_dir(path.parent().unwrap_or(path))
    };
    replace().map_err(failed("write configuration file", path))
}

fn fault(message: String) -> Error {
    Error::new(SqlState::CONFIG_FILE_ERROR, message)
}

fn failed<'a>(action: &'a str, path: &'a Path) -> impl FnOnce(io::Error) -> Error + 'a {
    move |cause| Error::io(format_args!("{action} \"{}\"", path.display()), &cause)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parsed(text: &str) -> Result<Vec<String>> {
        let lines = parse(text, Path::new("f"))?;
        Ok(lines.iter().map(|line| format!("{}:{}={}", line.number, line.name, line.value)).collect())
    }

    #[test]
    fn reads_postgresqls_syntax() {
        let text = "\u{feff}# Note\r\n\r\n Work_Mem=4MB#more\r\nport 5433\na.b = 'it''s \\'# so\\\\' # 'x\nc.d = ''";
        assert_eq!(parsed(text).unwrap(), ["3:work_mem=4MB", "4:port=5433", "5:a.b=it's '# so\\", "6:c.d="]);
        for bad in ["port", "port =", "= 1", "a = b c", "a = 'b", "a = 'b' c", "a = \"b\"", "a = = b", "a = 'b\\"] {
            assert_eq!(parsed(bad).unwrap_err().state(), SqlState::CONFIG_FILE_ERROR, "{bad}");
        }
    }

    #[test]
    fn what_is_written_reads_back_unless_it_is_newer() {
        let text = print([("a.b", "\\n ' # \\")]);
        assert_eq!(parsed(&text).unwrap(), ["3:a.b=\\n ' # \\"]);
        assert!(parsed(&text.replace("format 1", "format 2")).unwrap_err().to_string().contains("newer version"));
    }
}
