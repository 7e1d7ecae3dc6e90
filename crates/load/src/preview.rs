//! `--dry-run`: the table and its first rows, as they would be loaded.

use spatedb_error::Result;

use crate::console::shortened;
use crate::encode::Encoder;
use crate::input::{Origin, Reader, Record};
use crate::options::Options;
use crate::plan::Plan;
use crate::survey::Survey;
use crate::transfer::{Counts, at_row};

const SHOWN_ROWS: usize = 10;
const SHOWN_CHARS: usize = 40;

#[derive(Default)]
pub struct Preview {
    rows: Vec<Vec<String>>,
    pub counts: Counts,
}

impl Preview {
    /// Rewrites every row, so that whatever the load would refuse on this side is refused here too.
    pub fn add_file(
        &mut self,
        reader: &mut dyn Reader,
        plan: &Plan,
        file: usize,
        survey: &Survey,
        options: &Options,
    ) -> Result<()> {
        let (mut encoder, mut record) = (Encoder::new(&options.spelling), Record::default());
        while reader.next(&mut record).map_err(|error| error.context(&survey.name))? {
            self.counts.read += 1;
            match record.fault.take().map_or_else(|| self.add_row(&record, plan, file, &mut encoder), Err) {
                Err(_) if options.rejects.is_some() => self.counts.rejected += 1,
                outcome => outcome.map_err(|error| at_row(error, survey, record.line))?,
            }
        }
        Ok(())
    }

    fn add_row(&mut self, record: &Record, plan: &Plan, file: usize, encoder: &mut Encoder<'_>) -> Result<()> {
        let missing = |has_default| if has_default { "DEFAULT" } else { "NULL" }.to_owned();
        let mut shown = (self.rows.len() < SHOWN_ROWS)
            .then(|| plan.columns.iter().map(|column| missing(column.has_default)).collect::<Vec<_>>());
        for step in &plan.files[file].steps {
            let cell = record.cell(step.field);
            let value = encoder.value(cell, step, &plan.files[file].nulls);
            let value = value.map_err(|error| error.column(&plan.columns[step.column].name))?;
            if let Some(shown) = shown.as_mut().filter(|_| cell.origin != Origin::Absent) {
                shown[step.column] =
                    value.map_or(missing(false), |value| shortened(&String::from_utf8_lossy(value), SHOWN_CHARS));
            }
        }
        self.rows.extend(shown);
        Ok(())
    }

    pub fn render(&self, plan: &Plan) -> String {
        let names = plan.columns.iter().map(|column| shortened(&column.name, SHOWN_CHARS)).collect();
        let types = plan.columns.iter().map(|column| shortened(&column.sql_type, SHOWN_CHARS)).collect();
        let rows: Vec<&Vec<String>> = [&names, &types].into_iter().chain(&self.rows).collect();
        let width = |column: usize| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or_default();
        let widths: Vec<_> = (0..plan.columns.len()).map(width).collect();
        let line = |row: &&Vec<String>| {
            let cells: Vec<_> = row.iter().zip(&widths).map(|(cell, &width)| format!("{cell:width$}")).collect();
            cells.join(" | ").trim_end().to_owned()
        };
        let mut lines: Vec<_> = rows.iter().map(line).collect();
        lines.insert(2, widths.iter().map(|&width| "-".repeat(width)).collect::<Vec<_>>().join("-+-"));
        lines.join("\n")
    }
}
