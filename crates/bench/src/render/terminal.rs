//! Plain tables, printed as each experiment ends.

use super::words::{self, Table};
use crate::report::{Report, Section};

pub fn preamble(report: &Report) -> String {
    let mut lines = vec![words::machine(&report.machine)];
    lines.extend([&report.spatedb].into_iter().chain(&report.postgres).map(|server| plain(&server.version)));
    lines.push(String::new());
    lines.push(columns(&[words::settings(report)], |_, _| false));
    lines.extend(report.postgres.as_ref().map(|_| words::RATIO.to_owned()));
    lines.push(words::WAITS.to_owned());
    lines.extend(report.warnings.iter().map(|warning| format!("Warning: {warning}")));
    lines.join("\n") + "\n"
}

pub fn section(section: &Section) -> String {
    let tables: Vec<Table> = section.figures.iter().map(words::results).collect();
    let is_number = |column, count| column > 0 && column + 1 < count;
    format!("\n== {} ==\n\n{}", section.title, columns(&tables, is_number))
}

pub fn waits(report: &Report) -> String {
    words::waits(report).map_or_else(String::new, |table| format!("\n{}", columns(&[table], |_, _| false)))
}

/// Tables one under another, with their columns in line.
fn columns(tables: &[Table], is_number: fn(usize, usize) -> bool) -> String {
    let width = |column: usize| tables.iter().flatten().map(|row| row[column].chars().count()).max().unwrap_or(0);
    let line = |row: &Vec<String>| {
        let cells = row.iter().enumerate().map(|(column, cell)| match (plain(cell), width(column)) {
            (cell, width) if is_number(column, row.len()) => format!("{cell:>width$}"),
            (cell, width) => format!("{cell:width$}"),
        });
        cells.collect::<Vec<_>>().join("   ").trim_end().to_owned() + "\n"
    };
    tables.iter().map(|table| table.iter().map(line).collect()).collect::<Vec<String>>().join("\n")
}

/// What a server says of itself must not steer the terminal.
fn plain(text: &str) -> String {
    text.replace(char::is_control, " ")
}
