//! One page that needs no other file, and has no script.

use spatedb_error::Result;

use super::plot;
use super::words::{self, Table};
use crate::report::{Report, Section};

const HEAD: &str = concat!(
    "<!DOCTYPE html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n",
    "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n",
    "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; style-src 'unsafe-inline'\">\n",
    "<title>SpateDB benchmark</title>\n<style>\n",
    include_str!("report.css"),
    "</style>\n",
);

pub fn page(report: &Report, summary: Option<&str>) -> Result<String> {
    let title = if report.postgres.is_some() { "SpateDB beside PostgreSQL" } else { "SpateDB benchmark" };
    let mut page = HEAD.to_owned() + &element("h1", title);
    page += &element(
        "p",
        &format!("Measured by spatedb bench at {} on {}.", report.started, words::machine(&report.machine)),
    );
    for warning in &report.warnings {
        page += &format!("<p class=\"warning\">{}</p>\n", escape(warning));
    }

    page += "<div class=\"figure\">\n";
    page += summary.unwrap_or_default();
    page += "<div>\n";
    page += &table(&words::settings(report), "settings");
    for server in [&report.spatedb].into_iter().chain(&report.postgres) {
        page += &format!("<p class=\"version\">{}</p>\n", escape(&server.version));
    }
    page += "</div></div>\n";
    let ratio = if report.postgres.is_some() { words::RATIO } else { "" };
    page += &element("p", &format!("{ratio} {} The clients ran on the same cores as SpateDB.", words::WAITS));

    for section in &report.sections {
        page += &self::section(section)?;
    }
    if let Some(waits) = words::waits(report) {
        page += &(element("h2", "What the waits are") + &table(&waits, "waits"));
    }
    Ok(page)
}

fn section(section: &Section) -> Result<String> {
    let mut text = element("h2", section.title) + &element("p", &section.method);
    for figure in &section.figures {
        let (plot, table) = (plot::figure(figure)?, table(&words::results(figure), "results"));
        text += &format!("<div class=\"figure\">\n{plot}{table}</div>\n");
    }
    Ok(text)
}

fn table(table: &Table, class: &str) -> String {
    let rows = table.iter().enumerate().map(|(position, row)| {
        let cells: String = row.iter().map(|cell| element(if position == 0 { "th" } else { "td" }, cell)).collect();
        format!("<tr>{cells}</tr>\n")
    });
    format!("<table class=\"{class}\">\n{}</table>\n", rows.collect::<String>())
}

fn element(name: &str, text: &str) -> String {
    format!("<{name}>{}</{name}>\n", escape(text))
}

/// For an element's content. No text from outside goes into an attribute.
fn escape(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::report::{Figure, Row, Unit};

    #[test]
    fn labels_stay_text_in_tables_and_plots() {
        let row = Row::new("<script>&", Unit::RowsPerSecond, vec![2.0.into()], vec![0.0.into()]);
        let figures = vec![Figure::new("name", "</svg><script>", vec![row])];
        let text = section(&Section { title: "Title", method: "<script>".to_owned(), figures }).unwrap();
        assert!(!text.contains("<script"));
        assert_eq!(text.matches("&lt;script&gt;&amp;").count(), 2);
    }
}
