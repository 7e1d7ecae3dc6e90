//! A report as text, as a page with plots, and as JSON.

mod html;
mod plot;
pub mod terminal;
mod words;

use std::fs;
use std::path::Path;

use spatedb_error::{Error, Result};

use crate::report::Report;

pub const PAGE: &str = "report.html";

/// The page holds its plots. Each is also a file, for other documents to use.
pub fn save(report: &Report, directory: &Path) -> Result<()> {
    let write = |name: &str, content: &str| {
        let path = directory.join(name);
        fs::write(&path, content).map_err(|cause| Error::io(format_args!("write \"{}\"", path.display()), &cause))
    };
    let json = serde_json::to_string_pretty(report).map_err(|cause| Error::internal(cause.to_string()))?;
    write("results.json", &json)?;
    for figure in report.sections.iter().flat_map(|section| &section.figures) {
        write(&format!("{}.svg", figure.name), &plot::figure(figure)?)?;
    }
    let summary = plot::summary(report)?;
    summary.iter().try_for_each(|summary| write("summary.svg", summary))?;
    write(PAGE, &html::page(report, summary.as_deref())?)
}
