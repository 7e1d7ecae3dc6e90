//! The wording and the tables that the terminal and the page share.

use spatedb_os::WaitClass;

use crate::machine::Machine;
use crate::report::{Figure, Measurement, Report, Row, Unit};

pub const RATIO: &str = "A ratio above 1 means that SpateDB did better.";
pub const WAITS: &str = "Each of SpateDB's top waits comes with the average number of clients that were in it.";

/// The first row is the heading.
pub type Table = Vec<Vec<String>>;

/// To three significant digits: 0.0421, 4.21, 4.21k, 42.1M.
pub fn number(value: f64) -> String {
    let (scaled, suffix) = match value {
        999_500.0.. => (value / 1e6, "M"),
        999.5.. => (value / 1e3, "k"),
        _ => (value, ""),
    };
    let decimals = [99.95, 9.995, 0.9995, 0.09995].iter().take_while(|&&limit| scaled < limit).count();
    format!("{scaled:.decimals$}{suffix}")
}

pub fn ratio(ratio: f64) -> String {
    format!("{ratio:.*}x", if ratio < 1.0 { 2 } else { 1 })
}

impl Unit {
    pub(super) fn symbol(self) -> &'static str {
        match self {
            Self::TransactionsPerSecond => "tps",
            Self::RowsPerSecond => "rows/s",
            Self::Milliseconds => "ms",
        }
    }
}

fn quantity(value: f64, unit: Unit) -> String {
    match (unit, value) {
        (Unit::Milliseconds, 999.5..) => format!("{} s", number(value / 1000.0)),
        _ => format!("{} {}", number(value), unit.symbol()),
    }
}

pub fn machine(machine: &Machine) -> String {
    let Machine { processor, cores, memory_bytes, kernel, file_system, sync_ms } = machine;
    let parts = [
        Some(format!("{cores} {}", if *cores == 1 { "core" } else { "cores" })),
        processor.clone(),
        memory_bytes.map(|bytes| format!("{:.1} GiB of memory", bytes as f64 / f64::from(1 << 30))),
        kernel.clone(),
        file_system.clone(),
        Some(format!("{} ms a sync", number(*sync_ms))),
    ];
    parts.into_iter().flatten().collect::<Vec<_>>().join(", ")
}

pub fn settings(report: &Report) -> Table {
    let servers = [("SpateDB", Some(&report.spatedb)), ("PostgreSQL", report.postgres.as_ref())];
    let mut table = vec![vec!["Setting".to_owned()]];
    table.extend(report.spatedb.settings.iter().map(|setting| vec![setting.name.to_owned()]));
    for (name, server) in servers {
        let Some(server) = server else { continue };
        table[0].push(name.to_owned());
        for (row, setting) in table[1..].iter_mut().zip(&server.settings) {
            let value = setting.value.as_deref().map_or("n/a", |value| if value.is_empty() { "none" } else { value });
            row.push(value.to_owned());
        }
    }
    table
}

/// What the waits that the report names are for. `None` if it names none.
pub fn waits(report: &Report) -> Option<Table> {
    let rows = || report.sections.iter().flat_map(|section| &section.figures).flat_map(|figure| &figure.rows);
    let is_named = |name| rows().flat_map(|row| &row.spatedb.top_waits).any(|wait| wait.name == name);
    let named = WaitClass::ALL.iter().filter(|class| is_named(class.name()));
    let lines = [["Wait", "For"]].into_iter().chain(named.map(|class| [class.name(), class.description()]));
    Some(lines.map(|line| line.map(str::to_owned).into()).collect()).filter(|table: &Table| table.len() > 1)
}

/// The columns between the first and the last are numbers.
pub fn results(figure: &Figure) -> Table {
    let is_compared = figure.rows.iter().any(|row| row.postgres.is_some());
    let compared = |cells: [String; 2]| cells.into_iter().filter(|_| is_compared);
    let line = |first: &str, ours: String, theirs: [String; 2], last: String| {
        [first.to_owned(), ours].into_iter().chain(compared(theirs)).chain([last]).collect()
    };
    let cells = |row: &Row| {
        let value = |measurement: &Measurement| quantity(measurement.value, row.unit);
        let theirs = [row.postgres.as_ref().map(value), row.ratio.map(ratio)].map(Option::unwrap_or_default);
        let waits: Vec<_> =
            row.spatedb.top_waits.iter().map(|wait| format!("{} {:.2}", wait.name, wait.clients)).collect();
        line(&row.label, value(&row.spatedb), theirs, waits.join(", "))
    };
    let heading = line(&figure.title, "SpateDB".into(), ["PostgreSQL".into(), "Ratio".into()], "Top waits".into());
    [heading].into_iter().chain(figure.rows.iter().map(cells)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_time_changes_its_unit() {
        assert_eq!([999.4, 1350.0].map(|time| quantity(time, Unit::Milliseconds)), ["999 ms", "1.35 s"]);
        assert_eq!(quantity(1350.0, Unit::RowsPerSecond), "1.35k rows/s");
    }

    #[test]
    fn numbers_keep_three_digits_across_rounding() {
        let shown = [0.04213, 0.5, 9.996, 42.13, 999.4, 999.6, 42_130.0, 999_600.0, 4.2e9].map(number);
        assert_eq!(shown, ["0.0421", "0.500", "10.0", "42.1", "999", "1.00k", "42.1k", "1.00M", "4200M"]);
    }
}
